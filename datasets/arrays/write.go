package arrays

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
)

// Writer takes examples in order, a batch at a time. None appears before Commit.
type Writer struct {
	like    *datasets.Examples
	file    *atomicfile.File
	encode  func(dst []byte, example []float32) []byte
	buffer  []byte
	written int
}

// Create starts to write as many examples as like has, of its shape. It reads no values of those.
// The ending of path picks the format:
//
//   - .npy is float32, in the layout of like's file.
//   - .csv and .tsv have a row for each point, or for each step of a series, and any Labels in the last column.
//     Series that were rows stay so.
//
// Missing folders are made. A file is replaced on Commit, unless it is a .npy of other examples.
func Create(path string, like *datasets.Examples) (*Writer, error) {
	shape, err := fileShape(like)
	if err != nil {
		return nil, err
	}
	w := &Writer{like: like}
	var header []byte
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case ending == ".npy" && holdsOthers(path, shape):
		return nil, fmt.Errorf("%s exists and does not hold samples, so it may be a data set; remove it, or name another file", path)
	case ending == ".npy":
		header = w.startArray(shape)
	case ending == ".csv" && len(like.Shape) < 3:
		header = w.startTable(",")
	case ending == ".tsv" && len(like.Shape) < 3:
		header = w.startTable("\t")
	default:
		return nil, fmt.Errorf("%s: %w; end it with .npy or, for points and series, .csv or .tsv", path, datasets.ErrFormat)
	}
	if w.file, err = atomicfile.CreateAll(path); err != nil {
		return nil, err
	}
	w.buffer = header
	return w, nil
}

// Write adds the examples of a float32 tensor, whose channels come first.
func (w *Writer) Write(batch *tensor.Dense) error {
	size := w.like.Size()
	if batch == nil || batch.Dtype() != tensor.Float32 || batch.Dims() == 0 || !slices.Equal(batch.Shape()[1:], w.like.Shape) {
		return fmt.Errorf("the batch must be float32 examples of the shape %v", w.like.Shape)
	}
	if w.written+batch.Shape()[0] > w.like.Count {
		return fmt.Errorf("there are more than the %d examples that were to be written", w.like.Count)
	}
	for example := range slices.Chunk(batch.Materialize().(*tensor.Dense).Float32s(), size) {
		w.buffer = w.encode(w.buffer, example)
		w.written++
	}
	_, err := w.file.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

// Commit puts the file in place, once every example has been written.
func (w *Writer) Commit() error {
	if w.written < w.like.Count {
		return errors.Join(fmt.Errorf("only %d of %d examples were written", w.written, w.like.Count), w.Close())
	}
	return w.file.Commit()
}

// Close removes all traces. It does nothing after Commit, so it can be deferred.
func (w *Writer) Close() error { return w.file.Close() }

func holdsOthers(path string, shape []int) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	h, err := input.Read(context.Background(), path, ndarray.ReadNPYHeader)
	return err != nil || h.Dtype.Name != "float32" || len(h.Shape) == 0 || !slices.Equal(h.Shape[1:], shape[1:])
}

func (w *Writer) startArray(shape []int) (header []byte) {
	offsets := arrange(layoutOf(w.like), shape, false).offsets
	w.encode = func(dst []byte, example []float32) []byte {
		start := len(dst)
		dst = append(dst, make([]byte, 4*len(example))...)
		for i, value := range example {
			binary.LittleEndian.PutUint32(dst[start+4*offsets[i]:], math.Float32bits(value))
		}
		return dst
	}
	return ndarray.NPYHeader("<f4", shape...)
}

func (w *Writer) startTable(separator string) (header []byte) {
	e := w.like
	long := len(e.Shape) == 2 && layoutOf(e) != rowSeries
	names, width := e.Names, e.Shape[0]
	if layoutOf(e) == rowSeries {
		names, width = e.Form.Steps, e.Size()
	}
	rows := e.Size() / width
	w.encode = func(dst []byte, example []float32) []byte {
		for row := range rows {
			if long {
				dst = fmt.Append(dst, w.written, separator, row, separator)
			}
			for column := range width {
				if column > 0 {
					dst = append(dst, separator...)
				}
				dst = appendFloat(dst, example[column*rows+row])
			}
			if e.Labels != nil {
				dst = fmt.Append(dst, separator, celltext.Quote(e.ClassName(e.Labels[w.written])))
			}
			dst = append(dst, '\n')
		}
		return dst
	}
	if names == nil && !long && e.Labels == nil {
		return nil
	}
	names = columnNames(names, width)
	if long {
		names = append([]string{"series", "step"}, names...)
	}
	if e.Labels != nil {
		names = append(names, classColumn(e))
	}
	for i, name := range names {
		names[i] = celltext.Quote(name)
	}
	return []byte(strings.Join(names, separator) + "\n")
}

// appendFloat writes the fewest digits that read back as the same float32.
func appendFloat(dst []byte, value float32) []byte {
	if size := math.Abs(float64(value)); size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, float64(value), 'f', -1, 32)
	}
	return strconv.AppendFloat(dst, float64(value), 'g', -1, 32)
}

// columnNames returns a copy of some names, or else x0, x1 and so on.
func columnNames(names []string, count int) []string {
	if len(names) == count {
		return slices.Clone(names)
	}
	names = make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("x", i)
	}
	return names
}

func classColumn(e *datasets.Examples) string { return cmp.Or(e.Form.ClassColumn, "class") }
