package pictures

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
)

// shapeOf returns the shape of a float32 tensor [N,C,H,W].
func shapeOf(batch *tensor.Dense) (datasets.Shape, error) {
	if batch == nil || batch.Dtype() != tensor.Float32 || batch.Dims() != 4 {
		return datasets.Shape{}, errors.New("images must be a float32 tensor [N,C,H,W]")
	}
	s := batch.Shape()
	return datasets.Shape{Count: s[0], Channels: s[1], Height: s[2], Width: s[3]}, nil
}

// imagesOf returns the values of each image of a batch that starts at image first,
// having checked that the batch belongs there.
func imagesOf(s datasets.Shape, first int, batch *tensor.Dense) ([][]float32, error) {
	got, err := shapeOf(batch)
	if err != nil {
		return nil, err
	}
	if got != (datasets.Shape{Count: got.Count, Channels: s.Channels, Height: s.Height, Width: s.Width}) {
		return nil, fmt.Errorf("the batch has shape %v, but the images are (N, %d, %d, %d)", batch.Shape(), s.Channels, s.Height, s.Width)
	}
	if first < 0 || first > s.Count-got.Count {
		return nil, fmt.Errorf("a batch of %d at image %d does not fit in %d images", got.Count, first, s.Count)
	}
	if batch.RequiresIterator() {
		batch = batch.Materialize().(*tensor.Dense)
	}
	size := s.Channels * s.Height * s.Width
	images := slices.Collect(slices.Chunk(batch.Float32s()[:got.Count*size], max(size, 1)))
	for i, values := range images {
		if bad := slices.IndexFunc(values, numeric.NotFinite); bad >= 0 {
			return nil, fmt.Errorf("image %d holds %v; the model that drew it may have diverged", first+i, values[bad])
		}
	}
	return images, nil
}

// clamp limits a finite number to [-1, 1]. It works on the bits, which is faster than min and max.
func clamp(x float32) float32 {
	const sign, one = 1 << 31, 0x3f800000
	bits := math.Float32bits(x)
	return math.Float32frombits(bits&sign | min(bits&^sign, one))
}

// toByte rounds as diffusers does: in float32, and halves to even.
func toByte(x float32) uint8 {
	const whole = 1 << 23 // from here float32 has no fraction
	return uint8(math.Float32bits(float32(float32(clamp(x)/2+0.5)*255) + whole))
}

// AppendFloats adds a float32 batch [N,C,H,W] in [-1, 1] to images in memory, rounded as in
// a saved picture. The first batch decides their size. It adds no labels.
func AppendFloats(im *datasets.Images, batch *tensor.Dense) error {
	s, err := shapeOf(batch)
	if err != nil {
		return err
	}
	if im.Count == 0 {
		im.Channels, im.Height, im.Width = s.Channels, s.Height, s.Width
	}
	all := datasets.Shape{Count: im.Count + s.Count, Channels: im.Channels, Height: im.Height, Width: im.Width}
	images, err := imagesOf(all, im.Count, batch)
	area := im.Height * im.Width
	for _, values := range images {
		for pixel := range area {
			for channel := range im.Channels {
				im.Pixels = append(im.Pixels, toByte(values[channel*area+pixel]))
			}
		}
		im.Count++
	}
	return err
}

// Floats returns the images as a float32 tensor [N,C,H,W] in [-1, 1].
func Floats(im *datasets.Images) (*tensor.Dense, error) {
	if err := im.Check(); err != nil {
		return nil, err
	}
	area, pixels := im.Height*im.Width, make([]uint8, im.ImageSize())
	values := make([]float32, 0, im.Count*len(pixels))
	for i := range im.Count {
		if err := im.Read(pixels, i); err != nil {
			return nil, err
		}
		for channel := range im.Channels {
			for pixel := range area {
				values = append(values, float32(pixels[pixel*im.Channels+channel])/127.5-1)
			}
		}
	}
	return tensor.New(tensor.WithShape(im.Count, im.Channels, im.Height, im.Width), tensor.WithBacking(values)), nil
}
