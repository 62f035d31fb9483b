package pictures

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
)

// Read reads one picture as float32 [1,C,H,W] in [-1, 1], converted as the
// pictures of a folder are. The zero fields of the format are the picture's own.
func Read(ctx context.Context, path string, f datasets.Format) (*tensor.Dense, error) {
	return ReadOfDepth(ctx, path, f, 0)
}

// ReadOfDepth is [Read] on the scale of a set whose [datasets.Images.Bits] is depth.
func ReadOfDepth(ctx context.Context, path string, f datasets.Format, depth int) (*tensor.Dense, error) {
	picture, o, fit, err := openPicture(ctx, path, f, depth)
	if err != nil {
		return nil, err
	}
	return tensorOf(fit.Format, fit.Fit(picture, o), -1), nil
}

// ReadMask reads a picture as float32 [1,1,H,W], from 0 for black to 1 for white.
// What is transparent counts as white, unless all that is painted is white too.
// In a mask that has only the levels 0 and 1, as segmentation gives, 1 is white.
func ReadMask(ctx context.Context, path string, height, width int) (*tensor.Dense, error) {
	picture, o, fit, err := openPicture(ctx, path, datasets.Format{Height: height, Width: width, Channels: 1}, 0)
	if err != nil {
		return nil, err
	}
	pixels := fit.Fit(picture, o)
	if slices.Min(pixels) == 0xff {
		fit.Background = 0
		pixels = fit.Fit(picture, o)
	}
	if slices.Max(pixels) == 1 {
		for i := range pixels {
			pixels[i] *= 0xff
		}
	}
	return tensorOf(fit.Format, pixels, 0), nil
}

func openPicture(ctx context.Context, path string, f datasets.Format, depth int) (image.Image, decode.Orientation, *decode.Fitter, error) {
	info, err := decode.Inspect(ctx, path)
	if err != nil {
		return nil, 0, nil, err
	}
	f = f.Or(datasets.Format{Height: info.Height, Width: info.Width, Channels: decode.ChannelsOf(info)})
	if err := cmp.Or(decode.CheckFormat(f), decode.CheckBits(depth)); err != nil {
		return nil, 0, nil, fmt.Errorf("%s: %w", path, err)
	}
	picture, err := info.Decode(ctx, path)
	if err != nil {
		return nil, 0, nil, err
	}
	decode.ScaleLevels(picture, max(decode.BitsOf(picture), depth))
	return picture, info.Orientation, decode.NewFitter(f), nil
}

// tensorOf puts the channels of one image first, and its levels in [lowest, 1].
func tensorOf(f datasets.Format, pixels []uint8, lowest float32) *tensor.Dense {
	values := make([]float32, len(pixels))
	for i, level := range pixels {
		values[i%f.Channels*f.Height*f.Width+i/f.Channels] = float32(level)/(255/(1-lowest)) + lowest
	}
	return tensor.New(tensor.WithShape(1, f.Channels, f.Height, f.Width), tensor.WithBacking(values))
}
