// Package drawing says which arrays are pictures.
package drawing

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"
)

// Possible reports whether images of that many channels can be drawn: grey, RGB or RGBA.
func Possible(channels int) bool { return channels == 1 || channels == 3 || channels == 4 }

// Check says why a named tensor is not some number of images of a size, with values from least to most.
func Check(name string, t *tensor.Dense, channels, height, width int, least, most float32) error {
	if t.Dtype() != tensor.Float32 || t.Dims() != 4 || t.Size() == 0 || !slices.Equal(t.Shape()[1:], []int{channels, height, width}) {
		return fmt.Errorf("%s must be float32 (N, %d, %d, %d), not %v %v", name, channels, height, width, t.Dtype(), t.Shape())
	}
	values := t.Materialize().(*tensor.Dense).Float32s()
	if i := slices.IndexFunc(values, func(v float32) bool { return !(v >= least && v <= most) }); i >= 0 {
		return fmt.Errorf("%s must lie from %g to %g, and number %d has %g", name, least, most, i/(len(values)/t.Shape()[0]), values[i])
	}
	return nil
}
