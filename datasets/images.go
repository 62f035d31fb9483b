package datasets

import (
	"errors"
	"fmt"
	"io"

	"github.com/mote/mote/datasets/internal/ndarray"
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
	Store io.ReaderAt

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
	switch {
	case im.Labels == nil && im.Classes != 0:
		return fmt.Errorf("there are %d Classes but no Labels; set both or neither", im.Classes)
	case im.Labels != nil && len(im.Labels) != im.Count:
		return fmt.Errorf("there are %d labels for %d images; give one for each image", len(im.Labels), im.Count)
	case im.Captions != nil && len(im.Captions) != im.Count:
		return fmt.Errorf("there are %d Captions for %d images; give one for each image", len(im.Captions), im.Count)
	case im.Files != nil && len(im.Files) != im.Count:
		return fmt.Errorf("there are %d Files for %d images; give one for each image", len(im.Files), im.Count)
	case im.ClassNames != nil && len(im.ClassNames) != im.Classes:
		return fmt.Errorf("there are %d ClassNames for %d Classes; give one for each class", len(im.ClassNames), im.Classes)
	case im.Classes > MaxClasses:
		return fmt.Errorf("there are %d Classes, and the limit is %d", im.Classes, MaxClasses)
	}
	for i, label := range im.Labels {
		if label < 0 || label >= im.Classes {
			return fmt.Errorf("image %d has label %d, but labels must be at least 0 and below Classes, which is %d", i, label, im.Classes)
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
