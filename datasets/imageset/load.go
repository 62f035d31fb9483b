// Package imageset reads the images that a model learns from: a folder of pictures, IDX or .npy files, CIFAR-10's
// batches, or a published set, which it downloads. [Open] also takes the sources of package arrays.
// docs/data.md has the rules.
//
// Formats are told by content, and any file but a picture may be gzipped. A header is never trusted with an
// allocation: memory grows only with what the file really holds.
package imageset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/disk"
)

var errUnsupported = errors.New("the sources are mnist, fashion-mnist, cifar10, a folder of pictures " +
	"(PNG, JPEG, WebP, BMP or TIFF), CIFAR-10's binary batches, IDX files, .npy and tables")

// Options adjusts [Load] and [Open]. The zero value is ready to use.
type Options struct {
	// Labels is a file with a label for each image: .npy, IDX, or text with one
	// number a line. It replaces any labels that the source has.
	Labels string

	// Format is what the images of any source are resized, cropped and converted to.
	Format datasets.Format

	// Preferred stands in for the zero fields of Format, but only for a folder of
	// pictures, which has no one size of its own.
	Preferred datasets.Format

	// CaptionColumn is the column of a folder's metadata that holds the captions.
	// The default is text, caption or prompt, or else the only other column.
	CaptionColumn string

	// NoCaptions leaves a folder's captions out.
	NoCaptions bool

	// Bits is the least depth of the levels in 16-bit pictures, from 8 to 16. The set is read
	// at that depth or, if it is more, at the least of 8, 10, 12, 14 and 16 bits that holds
	// the brightest level in all its pictures. The top level of that depth is white.
	Bits int

	// Legacy reads a source as mote did when it wrote runs of formats 1 and 2, which resume only
	// on the same pixels and captions. It reads no captions from text files and all 16 bits
	// of a picture, and leaves Group 3 and 4 TIFF with BlackIsZero inverted and EMNIST transposed.
	Legacy bool

	// Floats lets [Open] read what bytes cannot hold, for [Set.Examples]: 16-bit pictures at
	// their full depth, and any source that [HoldsNumbers]. Array is for the latter.
	Floats bool
	Array  arrays.Options

	// Given is a second source, which [Open] pairs with the first: by name if both are folders, and otherwise in order.
	// The examples of [Set.Examples] then have it as their Given.
	Given string

	// KeepAll stops [Open] from holding out part of a source that has no test split.
	KeepAll bool

	// CacheDir keeps the published sets, and large sets while they are open.
	// The default is $MOTE_CACHE, or else
	// "mote" in [os.UserCacheDir].
	CacheDir string

	// Mirror is a base URL that replaces the usual ones. A file is sought at
	// Mirror/SET/FILE and then at Mirror/FILE. The default is $MOTE_MIRROR.
	Mirror string

	// Downloading, if set, is told how many bytes of images have been downloaded.
	// total is -1 if the server does not say. done starts afresh at each mirror.
	Downloading func(done, total int64)

	// Progress, if set, is told how many images have been decoded or resized,
	// from 0. Its calls do not overlap.
	Progress func(done, total int)
}

// Load reads all the training images that source names into memory:
//
//   - "" is the embedded [datasets.Digits].
//   - "mnist", "fashion-mnist" or "cifar10" is that set, downloaded once, unless a
//     local file or folder of that name holds a data set.
//   - A folder is searched for IDX files under their usual names, then for CIFAR-10's
//     batches, and then for pictures, with classes and captions.
//   - A file is a CIFAR-10 batch or archive, or IDX or .npy of uint8 [N,H,W] or [N,H,W,C].
//
// IDX images under a usual name get the labels that lie beside them. docs/data.md has the rules.
func Load(ctx context.Context, source string, opts Options) (*datasets.Images, error) {
	opts.Floats = false
	l := &loader{Options: opts, mostInMemory: math.MaxInt64}
	if err := l.load(ctx, source); err != nil {
		return nil, err
	}
	return l.Train, nil
}

// loader fills a set from a source.
type loader struct {
	Options
	Set
	mostInMemory      int64
	wantTest, hasTest bool
	decoded           func(images int) // reports progress

	deepTrain, deepHeld *datasets.Images // the levels of 16-bit pictures, for deepLevels
}

func (l *loader) load(ctx context.Context, source string) (err error) {
	if err := decode.CheckBits(l.Bits); err != nil {
		return err
	}
	if l.Floats && HoldsNumbers(ctx, source, l.Array.Layout) {
		return l.loadNumbers(ctx, source)
	}
	name := cmp.Or(source, "the built-in set")
	if _, missing := disk.Stat(source); missing == nil || source == "" {
		if !isOfImages(l.Array.Layout) {
			return advice.Usagef("%s holds images, which have no layout %s: leave %v out", name, l.Array.Layout, advice.Option("Layout"))
		}
		if err := l.Array.CheckNoTable(name); err != nil {
			return err
		}
	}
	if set, ok := published(ctx, source); ok {
		err = l.loadPublished(ctx, set)
	} else if source == "" {
		l.Train = datasets.Digits()
	} else {
		err = l.loadLocal(ctx, source)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	l.labels = l.Labels
	if l.Labels != "" {
		if _, err := input.Read(ctx, l.Labels, labelling(l.Train)); err != nil {
			return err
		}
	}
	l.examples, l.heldExamples = atFullDepth(l.Train, l.deepTrain), atFullDepth(l.Held, l.deepHeld)
	return l.convertAll(ctx)
}

// published returns the set that source names, unless local data has that name.
func published(ctx context.Context, source string) (publishedSet, bool) {
	set, ok := publishedSets[strings.Replace(strings.ToLower(source), "cifar-10", "cifar10", 1)]
	if ok {
		_, err := locate(ctx, source)
		ok = errors.Is(err, errUnsupported)
	}
	return set, ok
}

// Absolute returns a source that means the same from any working directory.
func Absolute(ctx context.Context, source string) (string, error) {
	if _, ok := published(ctx, source); ok || source == "" {
		return source, nil
	}
	return disk.Abs(source)
}

func (l *loader) loadLocal(ctx context.Context, source string) error {
	read, err := locate(ctx, source)
	if err != nil {
		return err
	}
	return read(l)
}

// locate finds what a path holds, and returns the way to read it. Its error wraps
// errUnsupported if the path holds no data set.
func locate(ctx context.Context, source string) (read func(*loader) error, err error) {
	info, err := disk.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; %w", source, input.Explain(err), errUnsupported)
	case errors.Is(err, disk.ErrWasHeld):
		return nil, fmt.Errorf("%s: %w", source, disk.ErrWasHeld)
	case err == nil && info.IsDir():
		return locateInFolder(ctx, source)
	case err == nil && info.Mode().IsRegular(): // a pipe can be read only once
		return input.Read(ctx, source, func(in *input.File) (func(*loader) error, error) { return locateInFile(ctx, source, in) })
	}
	return func(l *loader) error { return l.loadArrays(ctx, source) }, nil
}

func locateInFile(ctx context.Context, path string, in *input.File) (func(*loader) error, error) {
	start, _ := in.Peek(32)
	switch {
	case decode.IsPicture(start):
		return nil, fmt.Errorf("this is one picture, so name the folder that holds it; %w", errUnsupported)
	case in.StartsWith("PK\x03\x04"):
		return nil, fmt.Errorf("a .zip or .npz must be unpacked first; %w", errUnsupported)
	case isTar(in):
		return func(l *loader) error {
			batches, err := input.Read(ctx, path, decodeCIFARArchive)
			if err != nil {
				return err
			}
			return l.takeCIFAR(batches)
		}, nil
	case isCIFARBatch(path, in):
		return func(l *loader) error { return l.loadCIFARFile(ctx, path) }, nil
	case !in.StartsWith(ndarray.NPYMagic) && !in.StartsWith(ndarray.IDXMagic):
		return nil, fmt.Errorf("%w; %w", ndarray.ErrNotArray, errUnsupported)
	}
	return func(l *loader) error { return l.loadArrays(ctx, path) }, nil
}

func locateInFolder(ctx context.Context, folder string) (func(*loader) error, error) {
	if file, err := findImages(ctx, folder); err != nil || file != "" {
		return func(l *loader) error { return l.loadArrays(ctx, file) }, err
	}
	files, err := listFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	if batches, err := findCIFAR(files); err != nil || batches != nil {
		return func(l *loader) error { return l.loadCIFARFiles(ctx, batches) }, err
	}
	if len(files.pictures) > 0 {
		return func(l *loader) error { return l.loadFolder(ctx, files) }, nil
	}
	if archive := findCIFARArchive(files); archive != "" {
		return locate(ctx, archive)
	}
	if isModelFolder(folder) {
		return nil, fmt.Errorf("%s: the folder holds a model or a run, so keep the data in another; %w", folder, errUnsupported)
	}
	return nil, fmt.Errorf("%s: the folder has no pictures, and no file like train-images-idx3-ubyte or data_batch_1.bin; "+
		"name the file itself; %w", folder, errUnsupported)
}
