package integrate

import (
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// builder is a [lanes.Builder] that knows where things lie in a lane's state.
type builder struct {
	*lanes.Builder
	words int
	item  field       // the lane's number, for its random draws
	step  lanes.Value // from 0
}

func newBuilder() *builder {
	b := &builder{Builder: lanes.NewBuilder(1, false)}
	b.Unroll, b.item = 8, b.field(1, 0)
	steps := b.field(1, 0)
	b.step = steps.get(0)
	steps.put(0, b.Add(b.step, b.Const(1)))
	return b
}

func (b *builder) newRandom(seed uint64, purpose philox.Purpose) *lanes.Random {
	return b.NewRandom(seed, uint32(purpose), b.item.get(0), b.step)
}

// field is a vector in the state. All must be made before a caller's function can add state of its own.
type field struct {
	lanes.Array
	offset int
}

func (b *builder) field(n int, initial float64) field {
	return field{b.State(1, n, lanes.Filled(n, initial)), b.reserve(n)}
}

// reserve returns where the next n words of the state start.
func (b *builder) reserve(n int) int {
	b.words += n
	return b.words - n
}

func (f field) get(i int) lanes.Value    { return f.Get(lanes.I(i)) }
func (f field) put(i int, v lanes.Value) { f.Put(lanes.I(i), v) }

// of returns the field's part of a lane's state.
func (f field) of(state []float64) []float64 { return state[f.offset:][:f.Cols] }
