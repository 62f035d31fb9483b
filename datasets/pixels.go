package datasets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/internal/memory"
)

// ImageSize returns the number of bytes in one image.
func (im *Images) ImageSize() int { return im.Format().size() }

// Format returns the size of the images.
func (im *Images) Format() Format { return Format{im.Height, im.Width, im.Channels} }

// Read copies image i to the start of dst, from memory or from disk. It is safe for concurrent use.
func (im *Images) Read(dst []uint8, i int) error {
	size := im.ImageSize()
	if im.spool == nil {
		copy(dst[:size], im.Pixels[i*size:][:size])
	} else if _, err := im.spool.ReadAt(dst[:size], int64(im.rows[i])*int64(size)); err != nil {
		return fmt.Errorf("cannot read image %d back from disk: %w", i, err)
	}
	return nil
}

// write stores images from number i on, in a set that was just allocated.
func (im *Images) write(pixels []uint8, i int) error {
	size := im.ImageSize()
	if im.spool == nil {
		copy(im.Pixels[i*size:], pixels)
	} else if _, err := im.spool.WriteAt(pixels, int64(i)*int64(size)); err != nil {
		return spoolError(err)
	}
	return nil
}

// Subset returns a copy of some of the images, in memory.
func (im *Images) Subset(indices []int) (*Images, error) {
	size := im.ImageSize()
	if err := memory.Check(fmt.Sprintf("a set of %d images", len(indices)), product(len(indices), size)); err != nil {
		return nil, err
	}
	part := im.view(indices)
	part.Pixels, part.spool, part.rows = make([]uint8, len(indices)*size), nil, nil
	for i, index := range indices {
		if err := im.Read(part.Pixels[i*size:], index); err != nil {
			return nil, err
		}
	}
	return part, nil
}

// view returns some of the images, without any pixels that are in memory.
func (im *Images) view(indices []int) *Images {
	part := *im
	part.Count, part.Pixels, part.rows = len(indices), nil, pick(im.rows, indices)
	part.Labels, part.Captions, part.Files = pick(im.Labels, indices), pick(im.Captions, indices), pick(im.Files, indices)
	return &part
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

// allocate returns a copy of im with room for its pixels in a format: in memory or,
// for a large set, in a file. The file is read and not mapped, so that it does not
// count towards the memory of the process.
func (l *loader) allocate(im Images, f Format) (*Images, error) {
	im.Height, im.Width, im.Channels, im.Pixels, im.spool, im.rows = f.Height, f.Width, f.Channels, nil, nil, nil
	size := product(im.Count, f.Height, f.Width, f.Channels)
	if size <= l.mostInMemory {
		if err := memory.Check(fmt.Sprintf("a set of %d images of %v", im.Count, f), size); err != nil {
			return nil, fmt.Errorf("%w; use fewer or smaller images", err)
		}
		im.Pixels = memory.Bytes(size)
		return &im, nil
	}
	dir, err := cacheDir(l.Options) // the folder for temporary files is often in memory
	if err != nil || os.MkdirAll(dir, 0o777) != nil {
		dir = os.TempDir()
	}
	if free := freeSpace(dir); size > free {
		return nil, spoolError(fmt.Errorf("%s of %v need %s, and %s has %s free",
			counted(im.Count, "image"), f, humanize.Bytes(uint64(size)), dir, humanize.Bytes(uint64(free))))
	}
	if im.spool, err = os.CreateTemp(dir, ".mote-images-*"); err != nil {
		return nil, spoolError(err)
	}
	_ = os.Remove(im.spool.Name()) // so that a killed process leaves nothing; on Windows, Close does it
	l.spools = append(l.spools, im.spool)
	return &im, nil
}

// filled completes a set from allocate, once every image is written.
func (im *Images) filled() *Images {
	if im.spool != nil {
		im.rows = upTo(im.Count)
	}
	return im
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// spoolError does not wrap err, which would be taken for a fault of the file being read.
func spoolError(err error) error {
	return fmt.Errorf("cannot keep the images on disk (%s); use fewer or smaller images, or set MOTE_CACHE to a folder with room", err.Error())
}
