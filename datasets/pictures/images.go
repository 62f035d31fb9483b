package pictures

import (
	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
)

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
	images, err := imagesOf(datasets.Shape{Count: im.Count + s.Count, Channels: im.Channels, Height: im.Height, Width: im.Width}, im.Count, batch)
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
