package imageset

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/semaphore"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
)

const pixelsAtOnce = 1 << 26 // that are being decoded, whatever the number of threads

// folderDecoder reads the pictures of all a folder's splits. It goes on past a picture that
// cannot be read, so that one error names them all.
type folderDecoder struct {
	paths  []string
	infos  []decode.Info
	faults []error
	room   *semaphore.Weighted
}

// decodeSplits fills Train with the pixels of train, and Held with those of any test split.
func (l *loader) decodeSplits(ctx context.Context, files *listing, train, test datasets.Images) (err error) {
	l.beginDecoding(train.Count + test.Count)
	d, err := newFolderDecoder(ctx, files, slices.Concat(train.Files, test.Files))
	if err != nil {
		return err
	}
	if cmp.Or(d.faults...) != nil {
		return d.findAllFaults(ctx)
	}
	format := l.Format.Or(l.Preferred).Or(defaultFormat(d.infos[:train.Count]))
	if err := decode.CheckFormat(format); err != nil {
		return err
	}
	least := l.Bits
	if l.Legacy {
		least = decode.FullBits
		for i := range d.infos {
			d.infos[i].Inverted = false
		}
	}
	depth, err := d.commonBits(ctx, least)
	if err != nil {
		return err
	}
	l.Notes = slices.Insert(l.Notes, 0, describeConversion(d.infos, format))
	if depth > 0 && depth < decode.FullBits {
		l.note("The 16-bit pictures hold levels of %d bits, so %d is white", depth, 1<<depth-1)
	}
	read := func(split datasets.Images, first int) (images, deep *datasets.Images, err error) {
		split.Bits = depth
		if l.Floats && decode.IsDeep(depth) {
			if deep, err = l.allocate(split, datasets.Format{Height: format.Height, Width: format.Width, Channels: 2 * format.Channels}); err != nil {
				return nil, nil, err
			}
		}
		images, err = l.fill(ctx, split, format, func(fit *decode.Fitter, i int) error {
			fit.Deep = deep != nil
			err := d.visit(ctx, first+i, func(picture image.Image) {
				decode.ScaleLevels(picture, depth)
				fit.Fit(picture, d.infos[first+i].Orientation)
			})
			if err != nil || deep == nil {
				return err
			}
			levels, err := binary.Append(nil, binary.LittleEndian, fit.Levels)
			return cmp.Or(err, write(deep, levels, i))
		})
		return images, deep, err
	}
	if l.Train, l.deepTrain, err = read(train, 0); err == nil && l.hasTest {
		l.Held, l.deepHeld, err = read(test, train.Count)
	}
	return cmp.Or(err, unreadable(d.faults))
}

// newFolderDecoder reads the header of every picture.
func newFolderDecoder(ctx context.Context, files *listing, pictures []string) (*folderDecoder, error) {
	n := len(pictures)
	d := &folderDecoder{make([]string, n), make([]decode.Info, n), make([]error, n), semaphore.NewWeighted(pixelsAtOnce)}
	return d, parallel.Try(n, func(i int) error {
		d.paths[i] = files.path(pictures[i])
		d.infos[i], d.faults[i] = decode.Inspect(ctx, d.paths[i])
		return ctx.Err()
	})
}

// visit decodes picture i for use, or records its fault. It fails only when the context ends.
func (d *folderDecoder) visit(ctx context.Context, i int, use func(image.Image)) error {
	if d.faults[i] != nil {
		return ctx.Err()
	}
	info := d.infos[i]
	weight := int64(min(info.Width*info.Height, pixelsAtOnce))
	if err := d.room.Acquire(ctx, weight); err != nil {
		return err
	}
	defer d.room.Release(weight)
	picture, err := info.Decode(ctx, d.paths[i])
	d.faults[i] = err
	if err == nil {
		use(picture)
	}
	return ctx.Err()
}

// findAllFaults returns the faults of the headers, with those that only decoding shows.
func (d *folderDecoder) findAllFaults(ctx context.Context) error {
	err := parallel.Try(len(d.paths), func(i int) error { return d.visit(ctx, i, func(image.Image) {}) })
	return cmp.Or(err, unreadable(d.faults))
}

// commonBits returns the bits, no fewer than least, that hold every 16-bit picture. It is 0 if there is none.
func (d *folderDecoder) commonBits(ctx context.Context, least int) (int, error) {
	needed := make([]int, len(d.infos))
	var full atomic.Bool // once a picture needs all 16, the rest need no decoding
	full.Store(least == decode.FullBits)
	err := parallel.Try(len(d.infos), func(i int) error {
		switch {
		case d.infos[i].Form != decode.DeepForm:
			return nil
		case full.Load():
			needed[i] = decode.FullBits
			return nil
		}
		return d.visit(ctx, i, func(picture image.Image) {
			needed[i] = max(decode.BitsOf(picture), least)
			full.CompareAndSwap(false, needed[i] == decode.FullBits)
		})
	})
	return slices.Max(needed), err
}

// mostNamed is the most files to name for one cause. More than that is no accident of
// single files, and their names would bury the cause.
const mostNamed = 1000

// FileError says why one file cannot be read.
type FileError = input.FileError

// UnreadableError names the files of a folder that cannot be read.
type UnreadableError struct {
	// Files has an error for each, in the order of the pictures.
	Files []*FileError
}

// unreadable gathers the faults that are not nil, each a *FileError. It is nil if there are none.
func unreadable(faults []error) error {
	e := new(UnreadableError)
	for _, fault := range faults {
		if file, ok := errors.AsType[*FileError](fault); ok {
			e.Files = append(e.Files, file)
		}
	}
	if e.Files == nil {
		return nil
	}
	return e
}

// Error is one line, in which the files are grouped by cause.
func (e *UnreadableError) Error() string {
	var causes []string
	paths := map[string][]string{}
	for _, file := range e.Files {
		cause := withMend(file.Err)
		if paths[cause] == nil {
			causes = append(causes, cause)
		}
		paths[cause] = append(paths[cause], file.Path)
	}
	groups := make([]string, len(causes))
	for i, cause := range causes {
		named := paths[cause]
		if more := len(named) - mostNamed; more > 0 {
			named = append(slices.Clip(named[:mostNamed]), fmt.Sprintf("and %d more", more))
		}
		groups[i] = strings.Join(named, ", ") + ": " + cause
	}
	if len(e.Files) == 1 {
		return groups[0]
	}
	return fmt.Sprintf("%s cannot be read. %s", phrase.Count(len(e.Files), "file"), strings.Join(groups, ". "))
}

// Unwrap returns the error of each file.
func (e *UnreadableError) Unwrap() []error {
	errs := make([]error, len(e.Files))
	for i, file := range e.Files {
		errs[i] = file
	}
	return errs
}

// withMend adds a second mend, or a first to an error of the system's.
func withMend(err error) string {
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		return err.Error() + "; make the file readable, or move it away"
	}
	return err.Error() + ", or move it away"
}
