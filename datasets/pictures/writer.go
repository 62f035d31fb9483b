// Package pictures moves images between tensors and files.
//
// A batch is a float32 tensor [N,C,H,W] in [-1, 1]. Values beyond that range are clamped, and values that are not
// finite are refused. No function keeps a tensor, so the caller may reuse its memory. [Create] streams batches to a
// grid, a folder or a .npy file, and [Animation] collects them into a GIF. Output appears whole or not at all.
// [Read] and [ReadMask] read one picture.
package pictures

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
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
	return CreateOfDepth(path, shape, columns, 0)
}

// CreateOfDepth is [Create] on the scale of a set whose [datasets.Images.Bits] is depth.
// Over 8 bits, a folder gets 16-bit pictures in which the top level of that depth is white.
func CreateOfDepth(path string, shape datasets.Shape, columns, depth int) (Writer, error) {
	return CreateWith(path, shape, Options{Columns: columns, Depth: depth})
}

// Options are all that [CreateWith] takes.
type Options struct {
	Columns, Depth int // as in [CreateOfDepth]
	// Bare writes a single image at its true size, and not as a grid of one.
	Bare bool
	// Parameters, if set, says how some images were made. Their PNG holds that as its text "parameters".
	Parameters func(first, count int) string
}

// CreateWith is [Create] with all its options.
func CreateWith(path string, shape datasets.Shape, o Options) (Writer, error) {
	if err := decode.CheckBits(o.Depth); err != nil {
		return nil, err
	}
	w := &writer{path: path, shape: shape, Options: o}
	var err error
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case atomicfile.NamesFolder(path):
		err = w.startFolder()
	case ending == ".png":
		err = w.startGrid()
	case ending == ".npy":
		err = w.startArray()
	default:
		err = fmt.Errorf("%s: %w; end it with .png for a grid, .npy for an array, or / for a folder of PNGs", path, datasets.ErrFormat)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// writer does the counting and the cleaning up for every format.
type writer struct {
	Options
	path    string
	shape   datasets.Shape
	output  atomicfile.Output
	add     func(images [][]float32) error // It is given each image once, in order.
	written int
	ended   error // why nothing more can be written
}

func (w *writer) Write(batch *tensor.Dense) error {
	if w.ended != nil {
		return w.ended
	}
	images, err := imagesOf(w.shape, w.written, batch)
	if err == nil {
		err = w.add(images)
	}
	if err != nil {
		return w.end(err)
	}
	w.written += len(images)
	return nil
}

func (w *writer) Commit() error {
	if w.ended != nil || w.written < w.shape.Count {
		return w.end(fmt.Errorf("%s: only %d of %d images were written", w.path, w.written, w.shape.Count))
	}
	if err := w.output.Commit(); err != nil {
		return w.end(err)
	}
	return w.Close()
}

func (w *writer) Close() error {
	_ = w.end(fmt.Errorf("%s: %w", w.path, fs.ErrClosed))
	return nil
}

// end removes what is not committed, and returns the first reason for that.
func (w *writer) end(reason error) error {
	if w.ended == nil {
		w.ended = reason
		_ = w.output.Close()
	}
	return w.ended
}

// startGrid paints one picture, and encodes it after the last image.
func (w *writer) startGrid() error {
	l, err := gridLayout(w.shape, w.Columns, gridSide)
	if w.Bare && w.shape.Count == 1 {
		l, err = layout{Shape: w.shape, columns: 1, rows: 1, scale: 1}, w.checkOne()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.path, err)
	}
	file, err := atomicfile.CreateAll(w.path)
	c := newCanvas(l)
	w.output = file
	w.add = func(images [][]float32) error {
		c.paint(w.written, images...)
		if len(images) == 0 || w.written+len(images) < w.shape.Count {
			return nil
		}
		return c.encode(w.recorded(file, 0, w.shape.Count))
	}
	return err
}

// startArray streams the images to a .npy file.
func (w *writer) startArray() error {
	if err := w.shape.Check(); err != nil {
		return fmt.Errorf("%s: %w", w.path, err)
	}
	if info, err := os.Stat(w.path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !holdsSamples(w.path) {
		return fmt.Errorf("%s exists and does not hold samples, so it may be a data set; remove it, or name another file", w.path)
	}
	file, err := atomicfile.CreateAll(w.path)
	if err != nil {
		return err
	}
	w.output = file
	w.add = func(images [][]float32) error {
		return binary.Write(file, binary.LittleEndian, slices.Concat(images...))
	}
	_, _ = file.Write(ndarray.NPYHeader("<f4", w.shape.Count, w.shape.Channels, w.shape.Height, w.shape.Width)) // It is only buffered.
	return nil
}

func holdsSamples(path string) bool {
	h, err := input.Read(context.Background(), path, ndarray.ReadNPYHeader)
	return err == nil && h.Dtype.Name == "float32" && len(h.Shape) == 4
}

var numberedImage = regexp.MustCompile(`(?i)^\d{5,}\.png$`)

// startFolder writes a PNG for each image.
func (w *writer) startFolder() error {
	if err := w.checkOne(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Clean(w.path), err)
	}
	digits := max(5, len(strconv.Itoa(w.shape.Count-1))) // All numbers are padded alike, so that the files sort in order.
	files := &atomicfile.Batch{
		Folder: filepath.Clean(w.path), Count: w.shape.Count, Noun: "images", Earlier: numberedImage,
		Name: func(i int) string { return fmt.Sprintf("%0*d.png", digits, i) },
	}
	w.output = files
	w.add = func(images [][]float32) error {
		return files.Failure(parallel.Try(len(images), func(i int) error {
			var file bytes.Buffer
			if err := w.encodeOne(w.recorded(&file, w.written+i, 1), images[i]); err != nil {
				return err
			}
			return os.WriteFile(files.Path(w.written+i), file.Bytes(), 0o666)
		}))
	}
	return files.Start()
}

// checkOne says why an image cannot be a PNG of its true size, if it cannot.
func (w *writer) checkOne() error {
	return cmp.Or(checkPicture(w.shape), memory.Check("each picture", ndarray.Product(w.shape.Height, w.shape.Width, 4)))
}

// encodeOne writes an image as a PNG of its true size.
func (w *writer) encodeOne(file io.Writer, values []float32) error {
	s := w.shape
	if !decode.IsDeep(w.Depth) {
		c := newCanvas(layout{Shape: s, columns: 1, rows: 1, scale: 1})
		c.paint(0, values)
		return c.encode(file)
	}
	bounds, area := image.Rect(0, 0, s.Width, s.Height), s.Height*s.Width
	var picture image.Image
	var pixels []uint8
	if s.Channels == 1 {
		pixels = make([]uint8, 2*area)
		picture = &image.Gray16{Pix: pixels, Stride: 2 * s.Width, Rect: bounds}
	} else {
		pixels = bytes.Repeat([]byte{0xff}, 8*area)
		picture = &image.NRGBA64{Pix: pixels, Stride: 8 * s.Width, Rect: bounds}
	}
	for i, value := range values {
		channel, top := i/area, 1<<w.Depth-1
		if channel == 3 { // Alpha has all 16 bits.
			top = math.MaxUint16
		}
		level := math.Round((float64(clamp(value)) + 1) / 2 * float64(top))
		binary.BigEndian.PutUint16(pixels[i%area*(len(pixels)/area)+2*channel:], uint16(level))
	}
	return png.Encode(file, picture)
}
