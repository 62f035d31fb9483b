package datasets

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/phrase"
)

// Data is what a model learns from: [*Images] or [*Examples].
type Data interface{ Examples() *Examples }

// Reader holds examples elsewhere than in a slice, as on disk. It must be safe for concurrent use.
type Reader interface {
	// Read fills dst with example i.
	Read(dst []float32, i int) error
}

// Examples is a set of float arrays of one shape, in their own units.
type Examples struct {
	Count int
	// Shape is that of one example, channels first: [D] for a point, [C, L] for a series and [C, H, W] for a field.
	Shape []int

	// Values is [Count][Shape…]. It is nil if Store has them.
	Values []float32
	Store  Reader
	Places []int // where Values or Store has each example; nil if they are in order

	Names []string // nil, or one for each channel, which is a column of a table
	Form  Form

	Labels     []int // nil when there are none; otherwise each in [0, Classes)
	Classes    int
	ClassNames []string // nil, or one for each class
	Captions   []string // nil, or one for each example

	// Pictures says that the values are pixels in [-1, 1], and Bits is then as in [Images].
	Pictures bool
	Bits     int

	// Given, if set, pairs each example with one that the model sees beside it.
	Given *Examples
}

// Form says how a file held some examples, so that others can be written alike.
type Form struct {
	// Layout names the file's axes, as "NLC" does. If it is empty, the channels come first.
	Layout string `json:"layout,omitempty"`
	Table  bool   `json:"table,omitempty"`
	// Steps names the columns of a table whose rows are series, and ClassColumn the one of classes.
	Steps       []string `json:"steps,omitempty"`
	ClassColumn string   `json:"class_column,omitempty"`
}

// Examples implements [Data].
func (e *Examples) Examples() *Examples { return e }

// Examples returns a view of the images as [C, H, W] in [-1, 1].
func (im *Images) Examples() *Examples {
	if im == nil {
		return nil
	}
	return &Examples{
		Count: im.Count, Shape: []int{im.Channels, im.Height, im.Width}, Store: pixels{im}, Pictures: true, Bits: im.Bits,
		Labels: im.Labels, Classes: im.Classes, ClassNames: im.ClassNames, Captions: im.Captions,
	}
}

// pixels reads images as floats.
type pixels struct{ *Images }

func (p pixels) Read(dst []float32, i int) error {
	image, area := make([]uint8, p.ImageSize()), p.Height*p.Width
	err := p.Images.Read(image, i)
	for at, level := range image {
		dst[at%p.Channels*area+at/p.Channels] = float32(level)/127.5 - 1
	}
	return err
}

// Images returns the 8-bit images that the examples are a whole view of, or nil.
func (e *Examples) Images() *Images {
	if p, ok := e.Store.(pixels); ok && e.Places == nil && e.Count == p.Count {
		return p.Images
	}
	return nil
}

// Size returns the number of values in one example.
func (e *Examples) Size() int { return int(ndarray.Product(e.Shape...)) }

// Noun returns what one example is called: an image, a point, a series or a field.
func (e *Examples) Noun() string {
	if e.Pictures {
		return "image"
	}
	return []string{"point", "point", "series", "field"}[min(len(e.Shape), 3)]
}

// Extent returns the size of one example in words, such as "64 steps in 3 channels".
func (e *Examples) Extent() string {
	switch s := e.Shape; {
	case len(s) == 1:
		return phrase.Count(s[0], "value")
	case len(s) == 2:
		return phrase.Count(s[1], "step") + " in " + phrase.Count(s[0], "channel")
	case len(s) == 3 && e.Pictures:
		return fmt.Sprintf("%d×%d", s[2], s[1])
	case len(s) == 3:
		return fmt.Sprintf("%d×%d in %s", s[2], s[1], phrase.Count(s[0], "channel"))
	}
	return fmt.Sprint("the shape ", e.Shape)
}

// Describe says what the examples are, as in "points of 2 values".
func (e *Examples) Describe() string { return phrase.Plural(e.Noun()) + " of " + e.Extent() }

// ClassName returns the name of a class, or else its number.
func (e *Examples) ClassName(class int) string {
	if class < len(e.ClassNames) {
		return e.ClassNames[class]
	}
	return strconv.Itoa(class)
}

// Check says how the fields disagree, if they do.
func (e *Examples) Check() error {
	if e == nil {
		return errors.New("there are no images or other examples")
	}
	if images := e.Images(); images != nil {
		if err := images.Check(); err != nil {
			return err
		}
	}
	switch {
	case e.Count < 1 || len(e.Shape) == 0 || slices.Min(e.Shape) < 1:
		return fmt.Errorf("the count and every size of the examples must be at least 1, not %d of %v", e.Count, e.Shape)
	case e.Store == nil && e.Places == nil && int64(len(e.Values)) != ndarray.Product(e.Count, e.Size()):
		return fmt.Errorf("the Values slice holds %d values, which are not %d examples of %v", len(e.Values), e.Count, e.Shape)
	case e.Places != nil && len(e.Places) != e.Count:
		return fmt.Errorf("there are %d Places for %d examples; give one for each", len(e.Places), e.Count)
	case e.Places != nil && (slices.Min(e.Places) < 0 || e.Store == nil && slices.Max(e.Places) >= len(e.Values)/e.Size()):
		return errors.New("one of the Places lies outside the Values")
	case e.Names != nil && len(e.Names) != e.Shape[0]:
		return fmt.Errorf("there are %d Names for %d channels; give one for each", len(e.Names), e.Shape[0])
	}
	err := checkLabels("example", e.Count, e.Labels, e.Classes, e.ClassNames, e.Captions)
	switch {
	case err != nil || e.Given == nil:
		return err
	case e.Given.Count != e.Count:
		return fmt.Errorf("there are %d examples and %d given ones: give one for each, in the same order", e.Count, e.Given.Count)
	}
	return e.Given.Check()
}

// Read copies example i to the start of dst, and refuses a value that is not finite. It is safe for concurrent use.
func (e *Examples) Read(dst []float32, i int) error {
	if e.Places != nil {
		i = e.Places[i]
	}
	dst = dst[:e.Size()]
	if e.Store == nil {
		copy(dst, e.Values[i*len(dst):])
	} else if err := e.Store.Read(dst, i); err != nil {
		return err
	}
	at := slices.IndexFunc(dst, numeric.NotFinite)
	if at < 0 {
		return nil
	}
	channel := at / (len(dst) / e.Shape[0])
	place := fmt.Sprint("channel ", channel)
	if e.Names != nil {
		place = e.Names[channel]
	}
	return fmt.Errorf("example %d, counting from 0, has %v in %s: drop the example, or fill in the value", i, dst[at], place)
}

// Gather returns the values of some of the examples, one after another.
func (e *Examples) Gather(indices []int) ([]float32, error) {
	size := e.Size()
	if err := memory.Check(fmt.Sprintf("a set of %d examples", len(indices)), ndarray.Product(4, len(indices), size)); err != nil {
		return nil, err
	}
	values := make([]float32, len(indices)*size)
	for i, index := range indices {
		if err := e.Read(values[i*size:], index); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Spread returns the indices of up to n examples, from all over the set.
func (e *Examples) Spread(n int) []int {
	indices := make([]int, min(n, e.Count))
	random := rand.New(rand.NewPCG(0, 0)) // A fixed step could keep time with a pattern in the order.
	for i := range indices {
		first, end := i*e.Count/len(indices), (i+1)*e.Count/len(indices)
		indices[i] = first + random.IntN(end-first)
	}
	return indices
}

// View returns some of the examples without copying them.
func (e *Examples) View(indices []int) *Examples {
	part := *e
	part.Count, part.Places = len(indices), slices.Clone(indices)
	if e.Places != nil {
		part.Places = lists.Pick(e.Places, indices)
	}
	part.Labels = lists.Pick(e.Labels, indices)
	part.Captions = lists.Pick(e.Captions, indices)
	if e.Given != nil {
		part.Given = e.Given.View(indices)
	}
	return &part
}

// Checksum returns a SHA-256 of all that a model learns from. That of a view of images is the images' own.
func (e *Examples) Checksum(ctx context.Context) (string, error) {
	sum, err := e.ownChecksum(ctx)
	if err != nil || e.Given == nil {
		return sum, err
	}
	given, err := e.Given.Checksum(ctx)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(sum+given))), err
}

func (e *Examples) ownChecksum(ctx context.Context) (string, error) {
	if images := e.Images(); images != nil {
		return images.Checksum(ctx)
	}
	hash := sha256.New()
	hash.Write(fmt.Appendf(nil, "%d %v %d %v %q %q", e.Count, e.Shape, e.Classes, e.Labels, e.ClassNames, e.Captions))
	example, encoded := make([]float32, e.Size()), make([]byte, 4*e.Size())
	for i := range e.Count {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if err := e.Read(example, i); err != nil {
			return "", err
		}
		if _, err := binary.Encode(encoded, binary.LittleEndian, example); err != nil {
			return "", err
		}
		hash.Write(encoded)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
