package datasets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/atomicfile"
)

// ErrFormat means that the ending of a path names no format that [Create] or
// [WriteResults] writes.
var ErrFormat = errors.New("unknown format")

// Writer takes images in order, a batch at a time. None appears before Commit, and
// any failure discards them all.
type Writer interface {
	// Write adds the images of a float32 tensor [N,C,H,W].
	Write(batch *tensor.Dense) error
	// Commit puts the output in place, once every image has been written.
	Commit() error
	// Discard removes all traces. It does nothing after Commit, so it can be deferred.
	Discard()
}

// Create starts to write images to path, whose ending picks the format:
//
//   - .png is one [Grid] with the given number of columns.
//   - .npy is float32 [N,C,H,W], with any number of channels. It keeps the values, where
//     a picture clamps them to [-1, 1].
//   - A slash, or an existing folder, gets 00000.png and so on at their true size.
//
// Missing folders are made. A file is replaced on Commit, but a folder that holds
// numbered images is refused, and so is a .npy that holds anything but such images.
func Create(path string, shape Shape, columns int) (Writer, error) {
	var open func() (sink, error)
	folder := filepath.Dir(path)
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case namesFolder(path):
		folder = filepath.Clean(path)
		open = func() (sink, error) { return newFolderSink(folder, shape) }
	case ending == ".png":
		open = func() (sink, error) { return newGridSink(path, shape, columns) }
	case ending == ".npy":
		open = func() (sink, error) { return newNPYSink(path, shape) }
	default:
		return nil, fmt.Errorf("%s: %w; end it with .png for a grid, .npy for an array, or / for a folder of PNGs", path, ErrFormat)
	}
	unmake, err := atomicfile.MakeFolder(folder)
	if err != nil {
		return nil, err
	}
	s, err := open()
	if err != nil {
		unmake()
		return nil, err
	}
	return &writer{path: path, shape: shape, sink: s, unmake: unmake}, nil
}

func namesFolder(path string) bool {
	return path != "" && os.IsPathSeparator(path[len(path)-1]) || isFolder(path)
}

// sink is one format of output. It is given each image once, in order.
type sink interface {
	add(first int, images [][]float32) error
	Commit() error
	Discard()
}

// writer does the counting and the cleaning up for every sink.
type writer struct {
	path    string
	shape   Shape
	sink    sink
	unmake  func()
	written int
	ended   error // why nothing more can be written
}

func (w *writer) Write(batch *tensor.Dense) error {
	if w.ended != nil {
		return w.ended
	}
	images, err := w.shape.images(w.written, batch)
	if err == nil {
		err = w.sink.add(w.written, images)
	}
	if err != nil {
		return w.fail(err)
	}
	w.written += batch.Shape()[0]
	return nil
}

func (w *writer) Commit() error {
	if w.ended != nil {
		return w.ended
	}
	if w.written < w.shape.Count {
		return w.fail(fmt.Errorf("%s: only %d of %d images were written", w.path, w.written, w.shape.Count))
	}
	if err := w.sink.Commit(); err != nil {
		return w.fail(err)
	}
	w.ended = w.closed()
	return nil
}

func (w *writer) Discard() {
	if w.ended == nil {
		_ = w.fail(w.closed())
	}
}

func (w *writer) closed() error { return fmt.Errorf("%s: %w", w.path, fs.ErrClosed) }

func (w *writer) fail(err error) error {
	w.ended = err
	w.sink.Discard()
	w.unmake()
	return err
}
