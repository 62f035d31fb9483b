package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
)

// EditOptions start from pictures, as a [diffusion.Edit] does, or move between seeds, as a [diffusion.Walk] does.
type EditOptions struct {
	Image       []string // Pictures, or .npy files of them.
	Strength    *float64 // 0.4 by default, or 1 with a mask.
	Mask        []string // White where to repaint.
	Interpolate []uint64
	Frames      *int // N by default, or 8.
}

// walk returns the interpolation, if any.
func (o SampleJob) walk() (*diffusion.Walk, error) {
	const interpolate = option("Interpolate")
	switch {
	case o.Interpolate == nil && o.Frames != nil:
		return nil, advice.Usagef("%v belongs to %v: give two seeds or more", option("Frames"), interpolate)
	case o.Interpolate == nil:
		return nil, nil
	case o.Seed != nil:
		return nil, advice.Usagef("%v names its own seeds: leave %v out", interpolate, option("Seed"))
	}
	return &diffusion.Walk{Seeds: o.Interpolate, Frames: optional.Or(cmp.Or(o.Frames, o.N), 8)}, nil
}

// edit reads the pictures and masks, if any, at a model's size.
func (o EditOptions) edit(ctx context.Context, m *diffusion.Model) (edit *diffusion.Edit, err error) {
	if o.Image == nil {
		if o.Mask != nil || o.Strength != nil {
			err = advice.Usagef("%v and %v need a picture to edit: name one with %v", option("Mask"), option("Strength"), option("Image"))
		}
		return nil, err
	}
	f := formatOf(m)
	edit = &diffusion.Edit{Strength: optional.Or(o.Strength, 0.4)}
	if m.Floats {
		edit.Pictures, err = readFloats(ctx, o.Image, m)
	} else {
		edit.Pictures, err = readImages(o.Image, f, -m.Limit(), m.Limit(), func(path string) (*tensor.Dense, error) {
			return pictures.ReadOfDepth(ctx, path, f, m.Bits)
		})
	}
	if err != nil || o.Mask == nil {
		return edit, err
	}
	edit.Strength = optional.Or(o.Strength, 1)
	f.Channels = 1
	edit.Masks, err = readImages(o.Mask, f, 0, 1, func(path string) (*tensor.Dense, error) {
		return pictures.ReadMask(ctx, path, f.Height, f.Width)
	})
	if err != nil {
		return nil, err
	}
	if slices.Max(edit.Masks.Float32s()) == 0 {
		return nil, fmt.Errorf("%s is all black, so nothing would change: make it white where to repaint", o.Mask[0])
	}
	return edit, nil
}

type pictureReader = func(path string) (*tensor.Dense, error)

// readImages joins the images of several files. A .npy must have the format already, and values from least to most.
func readImages(paths []string, f datasets.Format, least, most float32, readPicture pictureReader) (*tensor.Dense, error) {
	var all []float32
	for _, path := range paths {
		read := readPicture
		if outputs.HasEnding(path, ".npy") {
			read = pictures.ReadFloats
		}
		images, err := read(path)
		if err != nil {
			return nil, err
		}
		if lacking := 4 - images.Dims(); lacking == 1 || lacking == 2 { // One image needs no axis, nor does one channel.
			images = tensor.New(tensor.WithShape(append([]int{1, 1}[:lacking], images.Shape()...)...), tensor.WithBacking(images.Float32s()))
		}
		if err := drawing.Check(path, images, f.Channels, f.Height, f.Width, least, most); err != nil {
			return nil, err
		}
		all = append(all, images.Float32s()...)
	}
	return imageTensor(f, all), nil
}

func formatOf(m *diffusion.Model) datasets.Format {
	s := m.Shape(1)
	return datasets.Format{Height: s.Height, Width: s.Width, Channels: s.Channels}
}

// imageTensor views values as images [N,C,H,W].
func imageTensor(f datasets.Format, values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(values)/f.Size(), f.Channels, f.Height, f.Width), tensor.WithBacking(values))
}
