package datasets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
)

// ImageSize returns the number of bytes in one image.
func (im *Images) ImageSize() int { return im.Format().Size() }

// Format returns the size of the images.
func (im *Images) Format() Format { return Format{im.Height, im.Width, im.Channels} }

// Read copies image i to the start of dst, from memory or from disk. It is safe for concurrent use.
func (im *Images) Read(dst []uint8, i int) error {
	size := im.ImageSize()
	if im.Store == nil {
		copy(dst[:size], im.Pixels[i*size:][:size])
	} else if _, err := im.Store.ReadAt(dst[:size], int64(i)*int64(size)); err != nil {
		return fmt.Errorf("cannot read image %d back from disk: %w", i, err)
	}
	return nil
}

// Subset returns a copy of some of the images, in memory.
func (im *Images) Subset(indices []int) (*Images, error) {
	size := im.ImageSize()
	if err := memory.Check(fmt.Sprintf("a set of %d images", len(indices)), ndarray.Product(len(indices), size)); err != nil {
		return nil, err
	}
	part := im.View(indices)
	part.Pixels, part.Store = make([]uint8, len(indices)*size), nil
	for i, index := range indices {
		if err := im.Read(part.Pixels[i*size:], index); err != nil {
			return nil, err
		}
	}
	return part, nil
}

// View returns some of the images without copying them: its Store reads from im.
func (im *Images) View(indices []int) *Images {
	part := *im
	part.Count, part.Pixels, part.Store = len(indices), nil, view{im, indices}
	part.Labels = pick(im.Labels, indices)
	part.Captions = pick(im.Captions, indices)
	part.Files = pick(im.Files, indices)
	return &part
}

type view struct {
	all     *Images
	indices []int
}

func (v view) ReadAt(dst []uint8, offset int64) (n int, err error) {
	size := int64(v.all.ImageSize())
	for n < len(dst) {
		at := offset + int64(n)
		if at/size >= int64(len(v.indices)) {
			return n, io.EOF
		}
		from := int64(v.indices[at/size])*size + at%size
		part := dst[n:min(len(dst), n+int(size-at%size))]
		if v.all.Store == nil {
			copy(part, v.all.Pixels[from:])
		} else if _, err := v.all.Store.ReadAt(part, from); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

func pick[T any](all []T, indices []int) []T {
	if all == nil {
		return nil
	}
	some := make([]T, len(indices))
	for i, index := range indices {
		some[i] = all[index]
	}
	return some
}

// Checksum returns a SHA-256 of all that a model learns from. Where the images
// are kept, and what their files are called, do not change it.
func (im *Images) Checksum(ctx context.Context) (string, error) {
	hash := sha256.New()
	hash.Write(fmt.Append(nil, im.Count, im.Height, im.Width, im.Channels, im.Classes, im.Labels))
	image := make([]uint8, im.ImageSize())
	for i := range im.Count {
		if err := cmp.Or(ctx.Err(), im.Read(image, i)); err != nil {
			return "", err
		}
		hash.Write(image)
	}
	for _, text := range slices.Concat(im.ClassNames, im.Captions) {
		hash.Write(fmt.Appendf(nil, "%d:%s", len(text), text))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
