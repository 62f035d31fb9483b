// Package pictures moves images between tensors and files.
//
// A batch is a float32 tensor [N,C,H,W] in [-1, 1]. Values beyond that range are clamped, and values that are not
// finite are refused. No function keeps a tensor, so the caller may reuse its memory. [Create] streams batches to a
// grid, a folder or a .npy file, and [Animation] collects them into a GIF. Output appears whole or not at all.
// [Read] and [ReadMask] read one picture.
package pictures

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
)

// Writer takes images in order, a batch at a time. None appears before Commit, and
// any failure discards them all.
type Writer interface {
	// Write adds the images of a float32 tensor [N,C,H,W].
	Write(batch *tensor.Dense) error
	// Commit puts the output in place, once every image has been written.
	Commit() error
	// Close removes all traces. It does nothing after Commit, so it can be deferred.
	Close() error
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
func Create(path string, shape datasets.Shape, columns int) (Writer, error) {
	var open func() (sink, error)
	folder := filepath.Dir(path)
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case atomicfile.NamesFolder(path):
		folder = filepath.Clean(path)
		open = func() (sink, error) { return newFolderSink(folder, shape) }
	case ending == ".png":
		open = func() (sink, error) { return newGridSink(path, shape, columns) }
	case ending == ".npy":
		open = func() (sink, error) { return newNPYSink(path, shape) }
	default:
		return nil, fmt.Errorf("%s: %w; end it with .png for a grid, .npy for an array, or / for a folder of PNGs", path, datasets.ErrFormat)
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

// sink is one format of output. It is given each image once, in order.
type sink interface {
	add(first int, images [][]float32) error
	Commit() error
	Close() error
}

// writer does the counting and the cleaning up for every sink.
type writer struct {
	path    string
	shape   datasets.Shape
	sink    sink
	unmake  func()
	written int
	ended   error // why nothing more can be written
}

func (w *writer) Write(batch *tensor.Dense) error {
	if w.ended != nil {
		return w.ended
	}
	images, err := imagesOf(w.shape, w.written, batch)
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

func (w *writer) Close() error {
	if w.ended == nil {
		_ = w.fail(w.closed())
	}
	return nil
}

func (w *writer) closed() error { return fmt.Errorf("%s: %w", w.path, fs.ErrClosed) }

func (w *writer) fail(err error) error {
	w.ended = err
	_ = w.sink.Close()
	w.unmake()
	return err
}
