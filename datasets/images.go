package datasets

import (
	"errors"
	"fmt"
	"math"
	"os"
)

// MaxClasses is the most classes that a data set may have. Each costs the model an
// embedding row, and a larger label is more likely an identifier than a class.
const MaxClasses = 10_000

// Images is a set of images of one size, with or without labels.
type Images struct {
	Count, Height, Width, Channels int

	// Pixels is [Count][Height][Width][Channels]. It is nil for a large set from
	// [Open], which [Images.Read] reads from disk.
	Pixels  []uint8
	Labels  []int // nil when there are none; otherwise each in [0, Classes)
	Classes int

	ClassNames []string // nil, or one for each class
	Captions   []string // nil, or one for each image
	Files      []string // nil, or the path of each picture below its folder

	// Bits is the depth at which 16-bit pictures were read, or 0 if there were none. See [Options.Bits].
	Bits int

	spool *os.File
	rows  []int // where the spool has each image
}

// Check says how the fields disagree, if they do. It is for callers who fill them in themselves.
func (im *Images) Check() error {
	if im == nil {
		return errors.New("there are no images")
	}
	if err := (Shape{im.Count, im.Channels, im.Height, im.Width}).validate(); err != nil {
		return err
	}
	if want := product(im.Count, im.Height, im.Width, im.Channels); im.spool == nil && int64(len(im.Pixels)) != want {
		return fmt.Errorf("the Pixels slice holds %d values, but Count×Height×Width×Channels is %d", len(im.Pixels), want)
	}
	switch {
	case im.Labels == nil && im.Classes != 0:
		return fmt.Errorf("there are %d Classes but no Labels; set both or neither", im.Classes)
	case im.Labels != nil && len(im.Labels) != im.Count:
		return countMismatch(len(im.Labels), im.Count)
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

// product multiplies sizes that are not negative, and stops at math.MaxInt64.
func product(sizes ...int) int64 {
	total := int64(1)
	for _, size := range sizes {
		if size > 0 && total > math.MaxInt64/int64(size) {
			total = math.MaxInt64
		} else {
			total *= int64(size)
		}
	}
	return total
}
