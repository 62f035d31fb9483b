package imageset

import (
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
)

// write stores images from number i on, in a set that was just allocated.
func write(im *datasets.Images, pixels []uint8, i int) error {
	size := im.ImageSize()
	if im.Store == nil {
		copy(im.Pixels[i*size:], pixels)
	} else if _, err := im.Store.(io.WriterAt).WriteAt(pixels, int64(i)*int64(size)); err != nil {
		return spoolError(err)
	}
	return nil
}

// allocate returns a copy of im with room for its pixels in a format: in memory or,
// for a large set, in a file. The file is read and not mapped, so that it does not
// count towards the memory of the process.
func (l *loader) allocate(im datasets.Images, f datasets.Format) (*datasets.Images, error) {
	im.Height, im.Width, im.Channels = f.Height, f.Width, f.Channels
	im.Pixels, im.Store, im.Places = nil, nil, nil
	size := ndarray.Product(im.Count, f.Height, f.Width, f.Channels)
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
	spool, err := os.CreateTemp(dir, ".mote-images-*")
	if err != nil {
		return nil, spoolError(err)
	}
	_ = os.Remove(spool.Name()) // so that a killed process leaves nothing; on Windows, Close does it
	l.spools = append(l.spools, spool)
	im.Store = spool
	return &im, nil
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
