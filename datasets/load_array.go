package datasets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// loadArrays reads a file of images, and the labels and test split beside it.
func (l *loader) loadArrays(ctx context.Context, path string) (err error) {
	read := func(path string) (*Images, error) {
		im, err := readFile(ctx, path, l.decodeImages)
		if err == nil && isEMNIST(path) && !l.Legacy {
			err = im.transpose()
		}
		if labels := findLabels(ctx, path); err == nil && labels != "" && l.Labels == "" {
			return readFile(ctx, labels, im.labelled)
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
func (im *Images) transpose() error {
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
		if err := im.write(pixels, i); err != nil {
			return err
		}
	}
	return nil
}

func decodeImages(in *input) (*Images, error) {
	return (&loader{mostInMemory: math.MaxInt64}).decodeImages(in)
}

func (l *loader) decodeImages(in *input) (*Images, error) {
	h, err := readHeader(in, acceptImages)
	if errors.Is(err, errNotArray) {
		err = fmt.Errorf("%w; %w", err, errUnsupported)
	}
	if err != nil {
		return nil, err
	}
	shape := append(slices.Clone(h.shape), 1) // [N,H,W] has one channel
	im := &Images{Count: shape[0], Height: shape[1], Width: shape[2], Channels: shape[3]}
	if h.bytes() <= l.mostInMemory || h.fortran {
		a, err := h.read(in)
		if err != nil {
			return nil, err
		}
		im.Pixels = a.data
		return im, nil
	}
	if im, err = l.allocate(*im, im.Format()); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(writerFunc(func(p []byte) (int, error) {
		if _, err := im.spool.Write(p); err != nil {
			return 0, spoolError(err)
		}
		return len(p), nil
	}), in, h.bytes()); err != nil {
		return nil, err
	}
	return im.filled(), h.checkEnd(in)
}

func acceptImages(h header) error {
	const mostColours = 4
	switch s := h.shape; {
	case len(s) == 1, len(s) == 2 && s[1] == 1:
		return fmt.Errorf("shape %v looks like labels, not images; give the file of images as the data", s)
	case len(s) != 3 && len(s) != 4:
		return fmt.Errorf("images must have shape [N,H,W] or [N,H,W,C], not %v; reshape the array", s)
	case slices.Contains(s, 0):
		return fmt.Errorf("there are no images (shape %v); save at least one", s)
	case h.dtype.isFloat():
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.round().astype(np.uint8)", h.dtype.name)
	case h.dtype.name != "uint8":
		return fmt.Errorf("images must be uint8, not %s; scale them to 0-255 and save x.astype(np.uint8)", h.dtype.name)
	case len(s) == 4 && s[1] <= mostColours && s[3] > mostColours:
		return fmt.Errorf("shape %v looks like [N,C,H,W], but channels go last; save x.transpose(0, 2, 3, 1)", s)
	}
	return nil
}
