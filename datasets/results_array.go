package datasets

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
)

// WriteArray writes values to a float64 .npy file, whole or not at all. Each entry of its first axis has the shape.
func WriteArray(path string, values []float64, shape ...int) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		return writeNPY(w, Layout{}, Result{Values: values, Shape: shape, PerSeries: true})
	})
}

func writeNPY(w io.Writer, l Layout, r Result) error {
	s, padded := Series{r.Values, l.Offsets, r.width()}, l.longest()
	shape := []int{s.Count(), padded}
	if r.PerSeries {
		s, padded = NewSeries(s.Dim, r.Values), 0
		shape = []int{s.Len(0)}
	}
	descr := "<f8"
	if r.Integer {
		descr = "<i4"
	}
	out := bufio.NewWriterSize(w, 256<<10) // It keeps the first error for Flush.
	put := func(values []float64) {
		if r.Integer {
			_, _ = out.Write(appendInt32s(out.AvailableBuffer(), values))
		} else {
			_, _ = out.Write(ndarray.BytesOf(values))
		}
	}
	const piece = 1 << 16
	padding := slices.Repeat([]float64{math.NaN()}, min(piece, padded*s.Dim))
	_, _ = out.Write(ndarray.NPYHeader(descr, append(shape, r.Shape...)...))
	for i := range s.Count() {
		for values := range slices.Chunk(s.At(i), piece) {
			put(values)
		}
		for left := (padded - s.Len(i)) * s.Dim; left > 0; left -= piece {
			put(padding[:min(left, piece)])
		}
	}
	return out.Flush()
}

func appendInt32s(b []byte, values []float64) []byte {
	b = slices.Grow(b, 4*len(values))
	for _, x := range values {
		if math.IsNaN(x) {
			x = -1
		}
		b = binary.LittleEndian.AppendUint32(b, uint32(int32(x)))
	}
	return b
}

func writeNPZ(w io.Writer, l Layout, results []Result) (err error) {
	archive := zip.NewWriter(w)
	add := func(name string, write func(member io.Writer) error) {
		var member io.Writer
		if err == nil {
			member, err = archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
		}
		if err == nil {
			err = write(member)
		}
	}
	s, longest := l.series(), l.longest()
	lengths := Result{Name: "lengths", Integer: true, PerSeries: true}
	for i := range s.Count() {
		lengths.Values = append(lengths.Values, float64(s.Len(i)))
	}
	for _, r := range append(slices.Clip(results), lengths) {
		add(r.Name, func(w io.Writer) error { return writeNPY(w, l, r) })
	}
	if l.SeriesNames != nil {
		add("series", func(w io.Writer) error { return writeStrings(w, Names(l.SeriesNames).At, s.Count()) })
	}
	paddedTime := func(i int) string {
		if series, step := i/longest, i%longest; step < s.Len(series) {
			return l.Index.At(l.Offsets[series] + step)
		}
		return ""
	}
	if l.timed() {
		add("times", func(w io.Writer) error { return writeStrings(w, paddedTime, s.Count(), longest) })
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

// writeStrings writes an array of NumPy's strings, which are UTF-32 padded to one length.
func writeStrings(w io.Writer, at func(i int) string, shape ...int) error {
	count, length := int(ndarray.Product(shape...)), 1
	for i := range count {
		length = max(length, utf8.RuneCountInString(at(i)))
	}
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	_, _ = out.Write(ndarray.NPYHeader(fmt.Sprint("<U", length), shape...))
	element := make([]rune, length)
	for i := range count {
		clear(element[copy(element, []rune(at(i))):])
		_ = binary.Write(out, binary.LittleEndian, element)
	}
	return out.Flush()
}
