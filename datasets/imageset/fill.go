package imageset

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
)

// beginDecoding starts to report progress.
func (l *loader) beginDecoding(total int) {
	var lock sync.Mutex // Calls of Progress do not overlap.
	done := 0
	l.decoded = func(n int) {
		lock.Lock()
		defer lock.Unlock()
		done += n
		if l.Progress != nil {
			l.Progress(done, total)
		}
	}
	l.decoded(0)
}

// convertAll brings both splits to the format that the options ask for.
func (l *loader) convertAll(ctx context.Context) (err error) {
	from, to := l.Train.Format(), l.Format.Or(l.Train.Format())
	if from == to {
		return nil
	}
	if err := cmp.Or(decode.CheckFormat(to), decode.CheckFormat(from)); err != nil {
		return err
	}
	l.note("Converted the images from %v to %v", from, to)
	convert := func(split *datasets.Images) (*datasets.Images, error) {
		return l.fill(ctx, *split, to, func(fit *decode.Fitter, i int) error {
			pixels := make([]uint8, from.Size())
			err := split.Read(pixels, i)
			fit.Fit(decode.AsPicture(pixels, from), decode.Upright)
			return err
		})
	}
	l.beginDecoding(l.Train.Count + cmp.Or(l.Held, &datasets.Images{}).Count)
	if l.Train, err = convert(l.Train); err == nil && l.Held != nil {
		l.Held, err = convert(l.Held)
	}
	return err
}

// fill returns a set like the given one, on all threads. draw leaves image i in the fitter.
func (l *loader) fill(
	ctx context.Context, like datasets.Images, f datasets.Format, draw func(fit *decode.Fitter, i int) error,
) (*datasets.Images, error) {
	im, err := l.allocate(like, f)
	if err != nil {
		return nil, err
	}
	err = parallel.Workers(im.Count, func() func(int) error {
		fit := decode.NewFitter(f)
		return func(i int) error {
			if err := draw(fit, i); err != nil {
				return err
			}
			l.decoded(1)
			return cmp.Or(write(im, fit.Pixels, i), ctx.Err())
		}
	})
	return im, cmp.Or(ctx.Err(), err)
}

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
			phrase.Count(im.Count, "image"), f, humanize.Bytes(uint64(size)), dir, humanize.Bytes(uint64(free))))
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

// spoolError does not wrap err, which would be taken for a fault of the file being read.
func spoolError(err error) error {
	return fmt.Errorf("cannot keep the images on disk (%s); use fewer or smaller images, or set MOTE_CACHE to a folder with room", err.Error())
}
