package tensorfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"
)

func raw(kind, shape string, data ...byte) []byte {
	header := fmt.Sprintf(`{"x":{"dtype":%q,"shape":%s,"data_offsets":[0,%d]}}`, kind, shape, len(data))
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data)
}

var minusOneAndAHalf = [][]byte{
	raw("F16", "[1]", 0x00, 0xbe),
	raw("BF16", "[1]", 0xc0, 0xbf),
	raw("F32", "[1,1]", 0, 0, 0xc0, 0xbf),
	raw("F64", "[1]", 0, 0, 0, 0, 0, 0, 0xf8, 0xbf),
}

func TestFloatsAreConverted(t *testing.T) {
	for _, data := range minusOneAndAHalf {
		if f, err := parse(data); err != nil || !slices.Equal(f.Tensors["x"].Float32s(), []float32{-1.5}) {
			t.Errorf("%q: got %v, %v", data, f.Tensors, err)
		}
	}
}

func TestOthersAreRefused(t *testing.T) {
	for _, data := range [][]byte{raw("I32", "[1]", 1, 0, 0, 0), raw("F32", "[0]"), raw("F32", "[1000000000000]", 0, 0, 0, 0)} {
		if _, err := parse(data); err == nil {
			t.Errorf("%q was read", data)
		}
	}
	infinite := File{Tensors: map[string]*tensor.Dense{"x": tensor.New(tensor.WithBacking([]float32{1, float32(math.Inf(1))}))}}
	if infinite.Write(filepath.Join(t.TempDir(), "x")) == nil {
		t.Error("infinity was written")
	}
}

func FuzzParse(f *testing.F) {
	for _, data := range append(minusOneAndAHalf, raw("F32", "[]", 0, 0, 0, 0)) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, _ := parse(data)
		for name, values := range file.Tensors {
			if 2*values.Size() > len(data) {
				t.Errorf("%s has %d values, from %d bytes", name, values.Size(), len(data))
			}
		}
	})
}

func TestWritingHalves(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	write := func(values ...float32) error {
		return File{Tensors: map[string]*tensor.Dense{"x": tensor.New(tensor.WithBacking(values))}, Half: true}.Write(path)
	}
	if err := write(-1.5, 2049.1, 65504); err != nil {
		t.Fatal(err)
	}
	if write(1, 65520) == nil {
		t.Error("a value was rounded to infinity")
	}
	if f, err := Read(path); err != nil || !slices.Equal(f.Tensors["x"].Float32s(), []float32{-1.5, 2050, 65504}) {
		t.Errorf("got %v, %v", f.Tensors, err)
	}
}
