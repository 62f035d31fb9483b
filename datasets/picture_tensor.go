package datasets

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"

	"gorgonia.org/tensor"
)

// ReadPicture reads one picture as float32 [1,C,H,W] in [-1, 1], converted as the
// pictures of a folder are. The zero fields of the format are the picture's own.
func ReadPicture(ctx context.Context, path string, f Format) (*tensor.Dense, error) {
	return ReadPictureOfDepth(ctx, path, f, 0)
}

// ReadPictureOfDepth is [ReadPicture] on the scale of a set whose [Images.Bits] is depth.
func ReadPictureOfDepth(ctx context.Context, path string, f Format, depth int) (*tensor.Dense, error) {
	picture, o, fit, err := openPicture(ctx, path, f, depth)
	if err != nil {
		return nil, err
	}
	return fit.tensor(fit.fit(picture, o), -1), nil
}

// ReadMask reads a picture as float32 [1,1,H,W], from 0 for black to 1 for white.
// What is transparent counts as white, unless all that is painted is white too.
// In a mask that has only the levels 0 and 1, as segmentation gives, 1 is white.
func ReadMask(ctx context.Context, path string, height, width int) (*tensor.Dense, error) {
	picture, o, fit, err := openPicture(ctx, path, Format{height, width, 1}, 0)
	if err != nil {
		return nil, err
	}
	pixels := fit.fit(picture, o)
	if slices.Min(pixels) == 0xff {
		fit.background = black
		pixels = fit.fit(picture, o)
	}
	if slices.Max(pixels) == 1 {
		for i := range pixels {
			pixels[i] *= 0xff
		}
	}
	return fit.tensor(pixels, 0), nil
}

func openPicture(ctx context.Context, path string, f Format, depth int) (image.Image, orientation, *fitter, error) {
	info, err := inspect(ctx, path)
	if err != nil {
		return nil, 0, nil, err
	}
	f = f.or(Format{info.height, info.width, channelsOf(info)})
	if err := cmp.Or(f.checkPicture(), checkBits(depth)); err != nil {
		return nil, 0, nil, fmt.Errorf("%s: %w", path, err)
	}
	picture, err := info.decode(ctx, path)
	if err != nil {
		return nil, 0, nil, err
	}
	scaleLevels(picture, max(bitsOf(picture), depth))
	return picture, info.orientation, newFitter(f), nil
}

// tensor puts the channels of one image first, and its levels in [lowest, 1].
func (f Format) tensor(pixels []uint8, lowest float32) *tensor.Dense {
	values := make([]float32, len(pixels))
	for i, level := range pixels {
		values[i%f.Channels*f.Height*f.Width+i/f.Channels] = float32(level)/(255/(1-lowest)) + lowest
	}
	return tensor.New(tensor.WithShape(1, f.Channels, f.Height, f.Width), tensor.WithBacking(values))
}
