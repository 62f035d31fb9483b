package datasets

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"
)

// Shape is the number and size of all the images to be written.
type Shape struct{ Count, Channels, Height, Width int }

func (s Shape) validate() error {
	if min(s.Count, s.Channels, s.Height, s.Width) < 1 {
		return fmt.Errorf("every size of the images must be at least 1, not %+v", s)
	}
	return nil
}

// shapeOf returns the shape of a float32 tensor [N,C,H,W].
func shapeOf(batch *tensor.Dense) (Shape, error) {
	if batch == nil || batch.Dtype() != tensor.Float32 || batch.Dims() != 4 {
		return Shape{}, errors.New("images must be a float32 tensor [N,C,H,W]")
	}
	s := batch.Shape()
	return Shape{s[0], s[1], s[2], s[3]}, nil
}

// each calls visit with the number and values of each image of a batch that starts
// at image first, having checked that the batch belongs there.
func (s Shape) each(first int, batch *tensor.Dense, visit func(i int, values []float32) error) error {
	got, err := shapeOf(batch)
	if err != nil {
		return err
	}
	if got != (Shape{got.Count, s.Channels, s.Height, s.Width}) {
		return fmt.Errorf("the batch has shape %v, but the images are (N, %d, %d, %d)", batch.Shape(), s.Channels, s.Height, s.Width)
	}
	if first < 0 || first > s.Count-got.Count {
		return fmt.Errorf("a batch of %d at image %d does not fit in %d images", got.Count, first, s.Count)
	}
	if batch.RequiresIterator() {
		batch = batch.Materialize().(*tensor.Dense)
	}
	size := s.Channels * s.Height * s.Width
	for i := range got.Count {
		values := batch.Float32s()[i*size:][:size]
		if bad := slices.IndexFunc(values, notFinite); bad >= 0 {
			return fmt.Errorf("image %d holds %v; the model that drew it may have diverged", first+i, values[bad])
		}
		if err := visit(first+i, values); err != nil {
			return err
		}
	}
	return nil
}

func clamp(x float32) float32 { return min(max(x, -1), 1) }

// toByte rounds as diffusers does: in float32, and halves to even.
func toByte(x float32) uint8 {
	return uint8(math.RoundToEven(float64(float32(clamp(x)/2+0.5) * 255)))
}
