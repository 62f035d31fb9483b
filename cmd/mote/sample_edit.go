package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/drawing"
)

// editFlags start from pictures, or move between seeds.
type editFlags struct {
	Image       []string `sep:"none" placeholder:"FILE" help:"Start from this picture, or from the images in a .npy. Repeat it for several."`
	Strength    *float64 `placeholder:"S" help:"How far to stray from --image, from 0 to 1 (default: 0.4; with --mask, 1)."`
	Mask        []string `sep:"none" placeholder:"FILE" help:"Repaint --image only where this picture or .npy is white. Repeat it for several."`
	Interpolate []uint64 `placeholder:"SEED" help:"Move through the images of these seeds, a row for each walk."`
	Frames      *int     `placeholder:"N" help:"Images in each walk of --interpolate (default: --n, or 8)."`
}

// walk returns the interpolation, if any. count is --n.
func (f editFlags) walk(g *globals, count *int) (*diffusion.Walk, error) {
	switch {
	case f.Interpolate == nil && f.Frames != nil:
		return nil, usagef("--frames belongs to --interpolate: give its seeds, as in --interpolate 1,2")
	case f.Interpolate == nil:
		return nil, nil
	case g.Seed != nil:
		return nil, usagef("--interpolate names its own seeds: leave --seed out")
	}
	return &diffusion.Walk{Seeds: f.Interpolate, Frames: valueOr(cmp.Or(f.Frames, count), 8)}, nil
}

// edit reads the pictures and masks, if any, at a model's size.
func (f editFlags) edit(ctx context.Context, m *diffusion.Model) (edit *diffusion.Edit, err error) {
	if f.Image == nil {
		if f.Mask != nil || f.Strength != nil {
			err = usagef("--mask and --strength need a picture to edit: name one with --image")
		}
		return nil, err
	}
	s := m.Shape(1)
	edit = &diffusion.Edit{Strength: valueOr(f.Strength, 0.4)}
	edit.Pictures, err = readImages(f.Image, s, -m.Limit(), m.Limit(), func(path string) (*tensor.Dense, error) {
		return pictures.ReadOfDepth(ctx, path, datasets.Format{Height: s.Height, Width: s.Width, Channels: s.Channels}, m.Bits)
	})
	if err != nil || f.Mask == nil {
		return edit, err
	}
	edit.Strength, s.Channels = valueOr(f.Strength, 1), 1
	edit.Masks, err = readImages(f.Mask, s, 0, 1, func(path string) (*tensor.Dense, error) { return pictures.ReadMask(ctx, path, s.Height, s.Width) })
	if err != nil {
		return nil, err
	}
	if slices.Max(edit.Masks.Float32s()) == 0 {
		return nil, fmt.Errorf("%s is all black, so nothing would change: make it white where to repaint", f.Mask[0])
	}
	return edit, nil
}

// readImages joins the images of several files. A .npy must have the shape already, and values from least to most.
func readImages(paths []string, s datasets.Shape, least, most float32, readPicture func(path string) (*tensor.Dense, error)) (*tensor.Dense, error) {
	var all []float32
	for _, path := range paths {
		read := readPicture
		if hasEnding(path, ".npy") {
			read = pictures.ReadFloats
		}
		images, err := read(path)
		if err != nil {
			return nil, err
		}
		if err := drawing.Check(path, images, s.Channels, s.Height, s.Width, least, most); err != nil {
			return nil, err
		}
		all = append(all, images.Float32s()...)
	}
	return tensor.New(tensor.WithShape(len(all)/(s.Channels*s.Height*s.Width), s.Channels, s.Height, s.Width), tensor.WithBacking(all)), nil
}
