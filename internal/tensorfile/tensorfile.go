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
	"unsafe"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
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
		if !finite(values) {
			return fmt.Errorf("cannot write %s: the tensor %s is not finite", path, name)
		}
		data := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values)) // mote runs on little-endian machines
		kind := safetensors.F32
		if f.Half {
			if kind, data = safetensors.F16, halves(values); !finite(decode(kind, data)) {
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

func parse(data []byte) (File, error) {
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return File{}, errors.New("this is a Git LFS pointer, not the weights: run `git lfs pull` in its repository")
	}
	headerLen, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return File{}, fmt.Errorf("it is cut short, or is no safetensors file (%w): %s", err, mend)
	}
	f := File{Tensors: map[string]*tensor.Dense{}, Metadata: header.Metadata()}
	infos, checksum := header.Tensors(), crc32.NewIEEE()
	names := slices.Sorted(maps.Keys(infos))
	raws, decoded := make([][]byte, len(names)), make([][]float32, len(names))
	if err := parallel.Try(len(names), func(i int) error {
		name, info := names[i], infos[names[i]]
		raws[i] = data[8+headerLen:][info.DataOffsets[0]:info.DataOffsets[1]]
		switch decoded[i] = decode(info.DType, raws[i]); {
		case len(decoded[i]) == 0:
			return fmt.Errorf("the tensor %q is %v of shape %v, where mote reads floats", name, info.DType, info.Shape)
		case !finite(decoded[i]):
			return fmt.Errorf("the tensor %q holds NaN or infinity: the file is corrupt, or its training diverged", name)
		}
		return nil
	}); err != nil {
		return File{}, err
	}
	for i, name := range names {
		checksum.Write(raws[i])
		f.Tensors[name] = tensor.New(tensor.WithShape(convert[int](infos[name].Shape)...), tensor.WithBacking(decoded[i]))
	}
	if want, ok := f.Metadata[checksumKey]; ok && want != fmt.Sprint(checksum.Sum32()) {
		return File{}, fmt.Errorf("it is corrupt, since its tensors do not match its %s: %s", checksumKey, mend)
	}
	return f, nil
}

// decode returns nothing for a type that is not a float. It may return raw's own memory.
func decode(kind safetensors.DType, raw []byte) []float32 {
	if start := unsafe.Pointer(unsafe.SliceData(raw)); kind == safetensors.F32 && len(raw) > 0 && uintptr(start)%4 == 0 {
		return unsafe.Slice((*float32)(start), len(raw)/4)
	}
	order := binary.LittleEndian
	element := map[safetensors.DType]func([]byte) float32{
		safetensors.F16:  func(b []byte) float32 { return float16.Frombits(order.Uint16(b)).Float32() },
		safetensors.BF16: func(b []byte) float32 { return math.Float32frombits(uint32(order.Uint16(b)) << 16) },
		safetensors.F32:  func(b []byte) float32 { return math.Float32frombits(order.Uint32(b)) },
		safetensors.F64:  func(b []byte) float32 { return float32(math.Float64frombits(order.Uint64(b))) },
	}[kind]
	if element == nil {
		return nil
	}
	size := int(kind.Size())
	values := make([]float32, len(raw)/size)
	for i := range values {
		values[i] = element(raw[i*size:])
	}
	return values
}

func finite(values []float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return v-v != 0 })
}

func convert[To, From int | uint64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
