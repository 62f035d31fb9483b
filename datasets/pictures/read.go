package pictures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
)

// Read reads one picture as float32 [1,C,H,W] in [-1, 1], converted as the
// pictures of a folder are. The zero fields of the format are the picture's own.
func Read(ctx context.Context, path string, f datasets.Format) (*tensor.Dense, error) {
	return ReadOfDepth(ctx, path, f, 0)
}

// ReadOfDepth is [Read] on the scale of a set whose [datasets.Images.Bits] is depth. Over 8 bits, it keeps all levels.
func ReadOfDepth(ctx context.Context, path string, f datasets.Format, depth int) (*tensor.Dense, error) {
	picture, info, f, err := open(ctx, path, f, depth)
	if err != nil {
		return nil, err
	}
	fitter := decode.NewFitter(f)
	fitter.Deep = decode.IsDeep(depth)
	pixels := fitter.Fit(picture, info.Orientation)
	if fitter.Deep {
		values := make([]float32, f.Size())
		decode.DeepFloats(values, f.Channels, func(at int) uint16 { return fitter.Levels[at] })
		return tensor.New(tensor.WithShape(1, f.Channels, f.Height, f.Width), tensor.WithBacking(values)), nil
	}
	return Floats(&datasets.Images{Count: 1, Height: f.Height, Width: f.Width, Channels: f.Channels, Pixels: pixels})
}

// ReadFormat returns the size and the channels that [Read] finds in a picture, and decodes no pixels.
func ReadFormat(ctx context.Context, path string) (datasets.Format, error) {
	info, err := decode.Inspect(ctx, path)
	if err != nil {
		return datasets.Format{}, err
	}
	return ownFormat(info), nil
}

func ownFormat(info decode.Info) datasets.Format {
	return datasets.Format{Height: info.Height, Width: info.Width, Channels: decode.ChannelsOf(info)}
}

// ReadMask reads a picture as float32 [1,1,H,W], from 0 for black to 1 for white.
// What is transparent counts as white, unless all that is painted is white too.
// In a mask that has only the levels 0 and 1, as segmentation gives, 1 is white.
func ReadMask(ctx context.Context, path string, height, width int) (*tensor.Dense, error) {
	picture, info, f, err := open(ctx, path, datasets.Format{Height: height, Width: width, Channels: 1}, 0)
	if err != nil {
		return nil, err
	}
	fitter := decode.NewFitter(f)
	pixels := fitter.Fit(picture, info.Orientation)
	if slices.Min(pixels) == 0xff {
		fitter.Background = 0
		pixels = fitter.Fit(picture, info.Orientation)
	}
	white, values := float32(0xff), make([]float32, len(pixels))
	if slices.Max(pixels) == 1 {
		white = 1
	}
	for i, level := range pixels {
		values[i] = float32(level) / white
	}
	return tensor.New(tensor.WithShape(1, 1, f.Height, f.Width), tensor.WithBacking(values)), nil
}

// open decodes a picture, and completes the format with the picture's own.
func open(ctx context.Context, path string, f datasets.Format, depth int) (image.Image, decode.Info, datasets.Format, error) {
	info, err := decode.Inspect(ctx, path)
	if err != nil {
		return nil, info, f, err
	}
	f = f.Or(ownFormat(info))
	if err := cmp.Or(decode.CheckFormat(f), decode.CheckBits(depth)); err != nil {
		return nil, info, f, fmt.Errorf("%s: %w", path, err)
	}
	picture, err := info.Decode(ctx, path)
	if err == nil {
		decode.ScaleLevels(picture, max(decode.BitsOf(picture), depth))
	}
	return picture, info, f, err
}

// ErrNotFloats is the error of [ReadFloats] for an array of another type.
var ErrNotFloats = errors.New("not float32")

// ReadFloats reads a .npy file of floats, of any shape, as a float32 tensor.
// It refuses an empty array and values that are not finite.
func ReadFloats(path string) (*tensor.Dense, error) {
	return input.Read(context.Background(), path, decodeFloats)
}

func decodeFloats(in *input.File) (*tensor.Dense, error) {
	const mend = "write it with np.save(path, x.astype(np.float32))"
	if !in.StartsWith(ndarray.NPYMagic) {
		return nil, errors.New("not a .npy file; " + mend)
	}
	a, err := ndarray.Read(in, func(h ndarray.Header) error {
		if !h.Dtype.IsFloat() {
			return fmt.Errorf("the array is %s, %w; %s", h.Dtype.Name, ErrNotFloats, mend)
		}
		if slices.Contains(h.Shape, 0) {
			return fmt.Errorf("the array is empty (shape %v); save one with values", h.Shape)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := memory.Check("the array", ndarray.Product(a.Len(), a.Dtype.Size+4)); err != nil {
		return nil, fmt.Errorf("%w; use less data", err)
	}
	values := make([]float32, a.Len())
	for i := range values {
		values[i] = float32(a.At(i))
	}
	if i := slices.IndexFunc(values, numeric.NotFinite); i >= 0 {
		return nil, fmt.Errorf("element %d is %v; every value must be a finite float32", i, a.At(i))
	}
	if len(a.Shape) == 0 {
		return tensor.New(tensor.FromScalar(values[0])), nil
	}
	return tensor.New(tensor.WithShape(a.Shape...), tensor.WithBacking(values)), nil
}

// ReadArray reads a .npy file of any type and shape, and keeps NaN.
func ReadArray(path string) (datasets.Variable, error) {
	return input.Read(context.Background(), path, func(in *input.File) (v datasets.Variable, err error) {
		if !in.StartsWith(ndarray.NPYMagic) {
			return v, errors.New("not a .npy file; write it with np.save")
		}
		a, err := ndarray.Read(in, func(h ndarray.Header) error {
			if slices.Contains(h.Shape, 0) {
				return fmt.Errorf("the array is empty (shape %v); save one with values", h.Shape)
			}
			return memory.Check("the array", ndarray.Product(append([]int{8}, h.Shape...)...))
		})
		if err != nil {
			return v, err
		}
		v.Shape, v.Values = a.Shape, make([]float64, a.Len())
		for i := range v.Values {
			v.Values[i] = a.At(i)
		}
		return v, nil
	})
}
