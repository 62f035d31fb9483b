package datasets

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
)

func writeNPZ(w io.Writer, l Layout, results []Result) error {
	lengths := Result{Name: "lengths", Integer: true, PerSeries: true}
	for i := range l.series().Count() {
		lengths.Values = append(lengths.Values, float64(l.series().Len(i)))
	}
	archive := zip.NewWriter(w)
	for _, r := range append(slices.Clip(results), lengths) {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: r.Name + ".npy", Method: zip.Store})
		if err != nil {
			return err
		}
		if err := writeNPY(member, l, r); err != nil {
			return err
		}
	}
	count, longest := l.series().Count(), l.longest()
	if l.SeriesNames != nil {
		if err := addStrings(archive, "series", slices.Values(l.SeriesNames), count); err != nil {
			return err
		}
	}
	if l.timed() {
		if err := addStrings(archive, "times", l.paddedTimes(longest), count, longest); err != nil {
			return err
		}
	}
	return archive.Close()
}

// paddedTimes yields that many times for each series in turn, with "" past its end.
func (l Layout) paddedTimes(steps int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range l.series().Count() * steps {
			var time string
			if series, step := i/steps, i%steps; step < l.series().Len(series) {
				time = l.Index.At(l.Offsets[series] + step)
			}
			if !yield(time) {
				return
			}
		}
	}
}

// addStrings adds an array of NumPy's strings, which are UTF-32 padded to one length.
func addStrings(archive *zip.Writer, name string, texts iter.Seq[string], shape ...int) error {
	member, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
	if err != nil {
		return err
	}
	length := 1
	for text := range texts {
		length = max(length, utf8.RuneCountInString(text))
	}
	out := bufio.NewWriter(member) // it keeps the first error for Flush
	_, _ = out.Write(ndarray.NPYHeader(fmt.Sprint("<U", length), shape...))
	element := make([]byte, 4*length)
	for text := range texts {
		clear(element)
		for i, r := range []rune(text) {
			binary.LittleEndian.PutUint32(element[4*i:], uint32(r))
		}
		_, _ = out.Write(element)
	}
	return out.Flush()
}

// WriteArray writes values to a float64 .npy file, whole or not at all. Each entry of its first axis has the shape.
func WriteArray(path string, values []float64, shape ...int) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		return writeNPY(w, Layout{}, Result{Values: values, Shape: shape, PerSeries: true})
	})
}

func writeNPY(w io.Writer, l Layout, r Result) error {
	s := Series{r.Values, l.Offsets, r.width()}
	var shape []int
	var padded int
	if r.PerSeries {
		s = NewSeries(s.Dim, r.Values)
		shape = []int{s.Len(0)}
	} else {
		padded = l.longest()
		shape = []int{s.Count(), padded}
	}
	const piece = 1 << 16
	descr, encode := "<f8", ndarray.BytesOf
	if r.Integer {
		var encoded []byte
		descr, encode = "<i4", func(values []float64) []byte {
			encoded = appendInt32s(encoded[:0], values)
			return encoded
		}
	}

	out := bufio.NewWriterSize(w, 256<<10) // it keeps the first error for Flush
	_, _ = out.Write(ndarray.NPYHeader(descr, append(shape, r.Shape...)...))
	padding := slices.Repeat([]float64{math.NaN()}, min(piece, padded*s.Dim))
	put := func(values []float64) { _, _ = out.Write(encode(values)) }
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
	for _, x := range values {
		if math.IsNaN(x) {
			x = -1
		}
		b = binary.LittleEndian.AppendUint32(b, uint32(int32(x)))
	}
	return b
}
