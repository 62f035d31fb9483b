package datasets

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
)

// MaxClasses is the most classes that a data set may have. Each costs the model an
// embedding row, and a larger label is more likely an identifier than a class.
const MaxClasses = 10_000

// Images is a set of images of one size, with or without labels.
type Images struct {
	Count, Height, Width, Channels int

	// Pixels is [Count][Height][Width][Channels]. It is nil if Store has them.
	Pixels []uint8
	// Store holds the same bytes elsewhere, as on disk for a large set. [Images.Read] reads from either.
	Store  io.ReaderAt
	Places []int // where Store has each image; nil if they are in order

	Labels  []int // nil when there are none; otherwise each in [0, Classes)
	Classes int

	ClassNames []string // nil, or one for each class
	Captions   []string // nil, or one for each image
	Files      []string // nil, or the path of each picture below its folder

	// Bits is the depth at which 16-bit pictures were read, or 0 if there were none.
	Bits int
}

// Check says how the fields disagree, if they do. It is for callers who fill them in themselves.
func (im *Images) Check() error {
	if im == nil {
		return errors.New("there are no images")
	}
	if err := (Shape{im.Count, im.Channels, im.Height, im.Width}).Check(); err != nil {
		return err
	}
	if want := ndarray.Product(im.Count, im.Height, im.Width, im.Channels); im.Store == nil && int64(len(im.Pixels)) != want {
		return fmt.Errorf("the Pixels slice holds %d values, but Count×Height×Width×Channels is %d", len(im.Pixels), want)
	}
	if im.Files != nil && len(im.Files) != im.Count {
		return fmt.Errorf("there are %d Files for %d images; give one for each image", len(im.Files), im.Count)
	}
	return checkLabels("image", im.Count, im.Labels, im.Classes, im.ClassNames, im.Captions)
}

// checkLabels is for so many images or other examples, as noun calls them.
func checkLabels(noun string, count int, labels []int, classes int, classNames, captions []string) error {
	switch {
	case labels == nil && classes != 0:
		return fmt.Errorf("there are %d Classes but no Labels; set both or neither", classes)
	case labels != nil && len(labels) != count:
		return fmt.Errorf("there are %d labels for %d %ss; give one for each %[3]s", len(labels), count, noun)
	case captions != nil && len(captions) != count:
		return fmt.Errorf("there are %d Captions for %d %ss; give one for each %[3]s", len(captions), count, noun)
	case classNames != nil && len(classNames) != classes:
		return fmt.Errorf("there are %d ClassNames for %d Classes; give one for each class", len(classNames), classes)
	case classes > MaxClasses:
		return fmt.Errorf("there are %d Classes, and the limit is %d", classes, MaxClasses)
	}
	for i, label := range labels {
		if label < 0 || label >= classes {
			return fmt.Errorf("%s %d has label %d, but labels must be at least 0 and below Classes, which is %d", noun, i, label, classes)
		}
	}
	return nil
}

// Shape is the number and size of all the images to be written.
type Shape struct{ Count, Channels, Height, Width int }

// Check refuses a shape with no pixels.
func (s Shape) Check() error {
	if min(s.Count, s.Channels, s.Height, s.Width) < 1 {
		return fmt.Errorf("every size of the images must be at least 1, not %+v", s)
	}
	return nil
}

// ImageSize returns the number of bytes in one image.
func (im *Images) ImageSize() int { return im.Format().Size() }

// Format returns the size of the images.
func (im *Images) Format() Format { return Format{im.Height, im.Width, im.Channels} }

// Read copies image i to the start of dst, from memory or from disk. It is safe for concurrent use.
func (im *Images) Read(dst []uint8, i int) error {
	size := im.ImageSize()
	if im.Places != nil {
		i = im.Places[i]
	}
	if im.Store == nil {
		copy(dst[:size], im.Pixels[i*size:][:size])
	} else if _, err := im.Store.ReadAt(dst[:size], int64(i)*int64(size)); err != nil {
		return fmt.Errorf("cannot read image %d back from disk: %w", i, err)
	}
	return nil
}

// Subset returns a copy of some of the images, in memory.
func (im *Images) Subset(indices []int) (*Images, error) {
	size := im.ImageSize()
	if err := memory.Check(fmt.Sprintf("a set of %d images", len(indices)), ndarray.Product(len(indices), size)); err != nil {
		return nil, err
	}
	part := im.View(indices)
	part.Pixels, part.Store, part.Places = make([]uint8, len(indices)*size), nil, nil
	for i, index := range indices {
		if err := im.Read(part.Pixels[i*size:], index); err != nil {
			return nil, err
		}
	}
	return part, nil
}

// View returns some of the images without copying them: its Store is the Store or the Pixels of im.
func (im *Images) View(indices []int) *Images {
	part := *im
	part.Count, part.Pixels = len(indices), nil
	if im.Store == nil {
		part.Store = bytes.NewReader(im.Pixels)
	}
	part.Places = slices.Clone(indices)
	if im.Places != nil {
		part.Places = lists.Pick(im.Places, indices)
	}
	part.Labels = lists.Pick(im.Labels, indices)
	part.Captions = lists.Pick(im.Captions, indices)
	part.Files = lists.Pick(im.Files, indices)
	return &part
}

// Checksum returns a SHA-256 of all that a model learns from. Where the images
// are kept, and what their files are called, do not change it.
func (im *Images) Checksum(ctx context.Context) (string, error) {
	hash := sha256.New()
	hash.Write(fmt.Append(nil, im.Count, im.Height, im.Width, im.Channels, im.Classes, im.Labels))
	image := make([]uint8, im.ImageSize())
	for i := range im.Count {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if err := im.Read(image, i); err != nil {
			return "", err
		}
		hash.Write(image)
	}
	for _, text := range slices.Concat(im.ClassNames, im.Captions) {
		hash.Write(fmt.Appendf(nil, "%d:%s", len(text), text))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
