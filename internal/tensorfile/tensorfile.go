// Package tensorfile reads and writes safetensors files of float tensors.
package tensorfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
)

// checksumKey holds the CRC-32 of the tensors' bytes, in the order of their names.
// The format has no check of its own, and a flipped bit would load as a wrong weight.
const checksumKey = "mote_crc32"

// File is float32 tensors by name, with notes.
type File struct {
	Tensors  map[string]*tensor.Dense
	Metadata map[string]string
	Half     bool // Write rounds the values to float16
}

// Write replaces the file at path, atomically. It refuses values that are not finite.
func (f File) Write(path string) error {
	views, checksum := map[string]safetensors.TensorView{}, crc32.NewIEEE()
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		values := f.Tensors[name].Float32s()
		if !numeric.AllFinite(values) {
			return fmt.Errorf("cannot write %s: the tensor %s is not finite", path, name)
		}
		data := kernels.StoredFloats(values).Bytes
		kind := safetensors.F32
		if f.Half {
			if kind, data = safetensors.F16, halves(values); !numeric.AllFinite(entry{kind: kind, raw: data}.floats()) {
				return fmt.Errorf("cannot write %s: the tensor %s is too large for float16", path, name)
			}
		}
		view, err := safetensors.NewTensorView(kind, convert[uint64](f.Tensors[name].Shape()), data)
		if err != nil {
			return err
		}
		views[name] = view
		checksum.Write(data)
	}
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	metadata[checksumKey] = fmt.Sprint(checksum.Sum32())
	return atomicfile.Replace(path, func(w io.Writer) error { return safetensors.SerializeToWriter(views, metadata, w) })
}

func halves(values []float32) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint16(data, float16.Fromfloat32(v).Bits())
	}
	return data
}

// Read returns the file at path, with F16, BF16 and F64 converted.
func Read(path string) (File, error) { return ReadFS(disk.FS, path) }

// ReadFS is [Read], from any file system.
func ReadFS(files fs.FS, path string) (File, error) {
	if info, err := fs.Stat(files, path); err == nil {
		if err := memory.Check("reading "+path, 3*info.Size()); err != nil {
			return File{}, err
		}
	}
	data, err := fs.ReadFile(files, path)
	if err != nil {
		return File{}, err
	}
	f, err := parse(data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

const mend = "replace it with a good copy"

// entry is a tensor of a file.
type entry struct {
	name  string
	kind  safetensors.DType
	shape []int
	raw   []byte
}

// list returns a file's tensors in the order of their names, and its notes.
func list(data []byte) (entries []entry, metadata map[string]string, err error) {
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return nil, nil, errors.New("this is a Git LFS pointer, not the weights: run `git lfs pull` in its repository")
	}
	headerLen, header, err := safetensors.ReadMetadata(data)
	if err != nil && strings.Contains(err.Error(), `"F8_`) { // The library knows no such type, and has no error of its own for that.
		return nil, nil, errors.New("it holds 8-bit floats, which mote does not read: use weights in float16, bfloat16 or float32")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("it is cut short, or is no safetensors file (%w): %s", err, mend)
	}
	infos := header.Tensors()
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		info := infos[name]
		entries = append(entries, entry{name, info.DType, convert[int](info.Shape), data[8+headerLen:][info.DataOffsets[0]:info.DataOffsets[1]]})
	}
	return entries, header.Metadata(), nil
}

// verify checks any checksum in a file's notes.
func verify(entries []entry, metadata map[string]string) error {
	want, ok := metadata[checksumKey]
	if !ok {
		return nil
	}
	checksum := crc32.NewIEEE()
	for _, e := range entries {
		checksum.Write(e.raw)
	}
	if want != fmt.Sprint(checksum.Sum32()) {
		return fmt.Errorf("it is corrupt, since its tensors do not match its %s: %s", checksumKey, mend)
	}
	return nil
}

func parse(data []byte) (File, error) {
	entries, metadata, err := list(data)
	if err != nil {
		return File{}, err
	}
	decoded := make([][]float32, len(entries))
	if err := parallel.Try(len(entries), func(i int) error {
		e := entries[i]
		switch decoded[i] = e.floats(); {
		case len(decoded[i]) == 0:
			return fmt.Errorf("the tensor %q is %v of shape %v, where mote reads floats", e.name, e.kind, e.shape)
		case !numeric.AllFinite(decoded[i]):
			return fmt.Errorf("the tensor %q holds NaN or infinity: the file is corrupt, or its training diverged", e.name)
		}
		return nil
	}); err != nil {
		return File{}, err
	}
	if err := verify(entries, metadata); err != nil {
		return File{}, err
	}
	f := File{Tensors: map[string]*tensor.Dense{}, Metadata: metadata}
	for i, e := range entries {
		f.Tensors[e.name] = tensor.New(tensor.WithShape(e.shape...), tensor.WithBacking(decoded[i]))
	}
	return f, nil
}

// stored returns the tensor, if it is of floats.
func (e entry) stored() (kernels.Stored, bool) {
	if e.kind == safetensors.F64 {
		values := make([]float32, len(e.raw)/8)
		for i := range values {
			values[i] = float32(math.Float64frombits(binary.LittleEndian.Uint64(e.raw[8*i:])))
		}
		return kernels.StoredFloats(values, e.shape...), true
	}
	element, ok := elements[e.kind]
	return kernels.Stored{Type: element, Shape: e.shape, Bytes: e.raw}, ok
}

// floats returns nothing for a type that is not a float. It may return the file's own memory.
func (e entry) floats() []float32 {
	s, ok := e.stored()
	if !ok || len(s.Bytes) == 0 {
		return nil
	}
	if start := unsafe.Pointer(&s.Bytes[0]); s.Type == kernels.ElementFloat32 && uintptr(start)%4 == 0 {
		return unsafe.Slice((*float32)(start), s.Len())
	}
	return s.Floats()
}

func convert[To, From int | uint64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
