package integrate

import (
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// builder is a [lanes.Builder] that knows where things lie in a lane's state.
type builder struct {
	*lanes.Builder
	source *source
	words  int
	place
}

// place is where a lane has got to. Its steps come in blocks, each of which has a number, for its random draws.
type place struct {
	item, within, taken field // the block, and the steps taken in it and in all
	block, steps        field // how many there are to be
}

func newBuilder(from *source) *builder {
	b := &builder{Builder: lanes.NewBuilder(1, false), source: from}
	b.Unroll, b.place = 8, place{b.field(1, 0), b.field(1, 0), b.field(1, 0), b.field(1, 0), b.field(1, 0)}
	return b
}

// begin starts a lane at a block.
func (p place) begin(state []float64, item, block, steps int) {
	state[p.item.offset], state[p.block.offset], state[p.steps.offset] = float64(item), float64(block), float64(steps)
}

// count ends a step, and returns the test for the end of a block.
func (b *builder) count() lanes.Test {
	within, taken := b.Add(b.within.get(0), b.Const(1)), b.Add(b.taken.get(0), b.Const(1))
	ends := b.Equals(b.Min(b.Sub(b.block.get(0), within), b.Sub(b.steps.get(0), taken)), 0)
	b.item.put(0, b.Add(b.item.get(0), b.Flag(ends)))
	b.within.put(0, b.Select(ends, b.Const(0), within))
	b.taken.put(0, taken)
	return ends
}

func (b *builder) newRandom(purpose philox.Purpose) *lanes.Random {
	from := b.source
	return b.NewRandomByModel(func(int) uint64 { return from.seed }, uint32(purpose), b.item.get(0), b.within.get(0))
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
