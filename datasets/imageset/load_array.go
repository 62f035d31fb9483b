package imageset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
)

// loadArrays reads a file of images, and the labels and test split beside it.
func (l *loader) loadArrays(ctx context.Context, path string) (err error) {
	read := func(path string) (*datasets.Images, error) {
		im, err := input.Read(ctx, path, l.decodeImages)
		if err == nil && isEMNIST(path) && !l.Legacy {
			err = transpose(im)
		}
		if labels := findLabels(ctx, path); err == nil && labels != "" && l.Labels == "" {
			return input.Read(ctx, labels, labelling(im))
		}
		return im, err
	}
	if l.Train, err = read(path); err != nil {
		return err
	}
	if test := findTestImages(ctx, path); test != "" && l.wantTest {
		l.offerTest(read(test))
	}
	return nil
}

// transpose swaps the rows and columns of each image, if they are square and grey.
func transpose(im *datasets.Images) error {
	if im.Height != im.Width || im.Channels != 1 {
		return nil
	}
	side, pixels := im.Width, make([]uint8, im.ImageSize())
	for i := range im.Count {
		if err := im.Read(pixels, i); err != nil {
			return err
		}
		for y := range side {
			for x := range y {
				pixels[y*side+x], pixels[x*side+y] = pixels[x*side+y], pixels[y*side+x]
			}
		}
		if err := write(im, pixels, i); err != nil {
			return err
		}
	}
	return nil
}

func decodeImages(in *input.File) (*datasets.Images, error) {
	return (&loader{mostInMemory: math.MaxInt64}).decodeImages(in)
}

func (l *loader) decodeImages(in *input.File) (*datasets.Images, error) {
	h, err := ndarray.ReadHeader(in, acceptImages)
	if errors.Is(err, ndarray.ErrNotArray) {
		err = fmt.Errorf("%w; %w", err, errUnsupported)
	}
	if err != nil {
		return nil, err
	}
	shape := append(slices.Clone(h.Shape), 1) // [N,H,W] has one channel
	im := &datasets.Images{Count: shape[0], Height: shape[1], Width: shape[2], Channels: shape[3]}
	if h.Bytes() <= l.mostInMemory || h.Fortran {
		a, err := h.Read(in)
		if err != nil {
			return nil, err
		}
		im.Pixels = a.Data
		return im, nil
	}
	if im, err = l.allocate(*im, im.Format()); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(writerFunc(func(p []byte) (int, error) {
		if _, err := im.Store.(io.Writer).Write(p); err != nil {
			return 0, spoolError(err)
		}
		return len(p), nil
	}), in, h.Bytes()); err != nil {
		return nil, err
	}
	return im, h.CheckEnd(in)
}

func acceptImages(h ndarray.Header) error {
	const mostColours = 4
	switch s := h.Shape; {
	case len(s) == 1, len(s) == 2 && s[1] == 1:
		return fmt.Errorf("shape %v looks like labels, not images; give the file of images as the data", s)
	case len(s) != 3 && len(s) != 4:
		return fmt.Errorf("images must have shape [N,H,W] or [N,H,W,C], not %v; reshape the array", s)
	case slices.Contains(s, 0):
		return fmt.Errorf("there are no images (shape %v); save at least one", s)
	case h.Dtype.IsFloat():
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.round().astype(np.uint8)", h.Dtype.Name)
	case h.Dtype.Name != "uint8":
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.astype(np.uint8)", h.Dtype.Name)
	case len(s) == 4 && s[1] <= mostColours && s[3] > mostColours:
		return fmt.Errorf("shape %v looks like [N,C,H,W], but channels go last; save x.transpose(0, 2, 3, 1)", s)
	}
	return nil
}
