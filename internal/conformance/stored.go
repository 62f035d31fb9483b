package conformance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/x448/float16"

	"github.com/mote/mote/kernels"
)

// Storage is how a case gives its weights, as [kernels.Call.Weights].
type Storage struct {
	Type kernels.Element
	// Skew is how many bytes past an aligned address they start.
	Skew int
}

func (s Storage) String() string { return fmt.Sprintf("stored in %v, %d bytes off", s.Type, s.Skew) }

// Store returns the values, rounded to the type, between bytes that are NaN in every type.
func (s Storage) Store(values []float32, shape ...int) *kernels.Stored {
	const margin = 64
	raw := bytes.Repeat([]byte{0xff}, 2*margin+s.Skew+s.Type.Size()*len(values))[margin+s.Skew:][:0]
	for _, v := range values {
		switch s.Type {
		case kernels.ElementFloat32:
			raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(v))
		case kernels.ElementFloat16:
			raw = binary.LittleEndian.AppendUint16(raw, float16.Fromfloat32(v).Bits())
		case kernels.ElementBF16:
			raw = binary.LittleEndian.AppendUint16(raw, uint16(math.Float32bits(v)>>16))
		}
	}
	return &kernels.Stored{Type: s.Type, Shape: shape, Bytes: raw}
}

// store turns the random weights into stored ones, and leaves their values for the reference.
func (o *operands) store() {
	w, _ := kernels.StoredInputOf(o.Kernel)
	o.weights = o.Stored.Store(o.in[w.Input], w.Out, w.In, w.Taps)
	o.in[w.Input] = w.Held(*o.weights)
}

// stored returns each kernel that takes stored weights, in each type. Float16 has 10 bits of fraction here, which TF32 must keep.
func stored() (table []Case) {
	cases := []Case{
		{Kernel: kernels.Conv{Batch: 1, Height: 2, Width: 2, In: 1, Out: 1}},
		{Kernel: kernels.Conv{Batch: 3, Height: 5, Width: 6, In: 21, Out: 37}},
		{Kernel: kernels.Conv{Batch: 1, Height: 9, Width: 8, In: 72, Out: 136}, Transient: true},
		{Kernel: kernels.Conv{Batch: 2, Height: 9, Width: 13, In: 32, Out: 3}},
		{Kernel: kernels.Conv{Batch: 2, Height: 5, Width: 3, In: 19, Out: 20, Resample: kernels.Up}},
		{Kernel: kernels.Conv{Batch: 2, Height: 7, Width: 9, In: 4, Out: 40, Resample: kernels.Down}},
		{Kernel: kernels.Conv{Batch: 2, Height: 7, Width: 6, In: 17, Out: 18, Resample: kernels.DownUnpadded}},
		{Kernel: kernels.Linear{Rows: 1, In: kernels.Joined{320}, Out: 131}},
		{Kernel: kernels.Linear{Rows: 7, In: kernels.Joined{19, 5}, Out: 33}},
		{Kernel: kernels.Linear{Rows: 147, In: kernels.Joined{64, 32}, Out: 200}, Transient: true},
		{Kernel: kernels.Linear{Rows: 77, In: kernels.Joined{301}, Out: 70, NoBias: true}, Note: "subnormal in float16", Prepare: affine(2, 0x1p-15, 0)},
		{Kernel: kernels.Embedding{Rows: 5, Entries: 5, Size: 19}, Prepare: indices(4, 0, 3, 1, 4)},
		{Kernel: kernels.Embedding{Rows: 3, Entries: 4, Size: 64}, Note: "outside", Prepare: indices(4, 2, -1)},
	}
	for e, element := range []kernels.Element{kernels.ElementFloat16, kernels.ElementBF16, kernels.ElementFloat32} {
		for i, c := range cases {
			c.Stored = &Storage{Type: element, Skew: (i + e) % 4}
			if kernels.Addends(c.Kernel) > 0 {
				c.Addend = Addend((i + e) % 3)
			}
			table = append(table, c)
		}
	}
	return table
}
