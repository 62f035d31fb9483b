package tensorfile

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"

	"github.com/edsrzf/mmap-go"
	"github.com/nlpodyssey/safetensors"

	"github.com/mote/mote/kernels"
)

// Mapping is the tensors of some files, which are read only as they are used.
// It does not look for NaN, which would mean reading all; a caller finds that in its results.
type Mapping struct {
	// Tensors holds the floats, and leaves out others, such as the position_ids of a text encoder.
	// A lone integer, as a LoRA's alpha may be, becomes a float.
	Tensors  map[string]kernels.Stored
	Metadata map[string]string
	regions  []mmap.MMap
}

// Map maps the files, which may be the shards of one model. Float64 is rounded to float32.
func Map(paths ...string) (*Mapping, error) {
	m := &Mapping{Tensors: map[string]kernels.Stored{}, Metadata: map[string]string{}}
	for _, path := range paths {
		if err := m.add(path); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}

var elements = map[safetensors.DType]kernels.Element{
	safetensors.F32: kernels.ElementFloat32, safetensors.F16: kernels.ElementFloat16, safetensors.BF16: kernels.ElementBF16,
}

func (m *Mapping) add(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return fmt.Errorf("%s: it is empty, or cannot be mapped (%w): %s", path, err, mend)
	}
	m.regions = append(m.regions, data)
	entries, metadata, err := list(data)
	if err == nil {
		err = verify(entries, metadata)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	maps.Copy(m.Metadata, metadata)
	for _, e := range entries {
		if _, twice := m.Tensors[e.name]; twice {
			return fmt.Errorf("%s: the tensor %q is in another of the model's files too", path, e.name)
		}
		if s, ok := e.stored(); ok {
			m.Tensors[e.name] = s
		} else if n, ok := e.integer(); ok {
			m.Tensors[e.name] = kernels.StoredFloats([]float32{float32(n)})
		}
	}
	return nil
}

// integer returns the value of a signed integer that has no dimensions.
func (e entry) integer() (int64, bool) {
	switch {
	case len(e.shape) > 0:
	case e.kind == safetensors.I64:
		return int64(binary.LittleEndian.Uint64(e.raw)), true
	case e.kind == safetensors.I32:
		return int64(int32(binary.LittleEndian.Uint32(e.raw))), true
	}
	return 0, false
}

// Close unmaps the files. Plans that use their tensors must be closed first.
func (m *Mapping) Close() {
	for _, region := range m.regions {
		_ = region.Unmap() // It fails only for memory that is not mapped.
	}
	m.Tensors, m.regions = nil, nil
}
