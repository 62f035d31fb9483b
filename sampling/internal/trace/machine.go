package trace

// An op or a kernel is defined once, as lane code. To apply it to known numbers, that code is compiled and run on one lane.

import (
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// Stream is the random numbers of one item, such as a draw's generated quantities. A graph keeps its first seed and purpose.
type Stream struct {
	Seed       uint64
	Purpose    uint32
	Item, Step int // Step counts the calls that have drawn.
}

type machineKey struct {
	code    code
	inputs  int
	reverse bool
}

// machine has as its state the inputs, two words that are a stream's item and step, and the outputs.
type machine struct {
	*cpu.Stepper
	state []float64
}

// record writes the code of an op or a kernel whose arguments lie one after another.
func (k kind) record(b *builder, r *lanes.Random, in lanes.Array) lanes.Array {
	if k.op != nil {
		x := make([]value, in.Cols)
		for i := range x {
			x[i] = in.Get(lanes.I(i))
		}
		return b.Scalar(k.op.apply(b, r, x))
	}
	args, first := make([]lanes.Array, len(k.shapes)), 0
	for n, shape := range k.shapes {
		args[n] = in.View(lanes.I(0), lanes.I(first), 1, shape[0]*shape[1]).Reshape(shape[0], shape[1])
		first += shape[0] * shape[1]
	}
	return k.kernel.Record(b, r, args)
}

func (op *Op) apply(b *builder, r *lanes.Random, x []value) value {
	if op.Draw != nil {
		return op.Draw(b, r, x...)
	}
	if op != fixedOps[selectCode] {
		defer b.PromiseFiniteBranches()()
	}
	return op.Lanes(b, x...)
}

func (k kind) outputs() int {
	if k.kernel != nil {
		return k.kernel.Outputs
	}
	return 1
}

// eachElement visits the elements of an array, with their places row by row.
func eachElement(b *builder, a lanes.Array, visit func(place lanes.Index, v value)) {
	b.For(a.Rows, func(i lanes.Index) {
		b.For(a.Cols, func(j lanes.Index) { visit(i.Times(a.Cols).Plus(j), a.At(i, j)) })
	})
}

func (g *Graph) machine(key machineKey, record func(b *builder)) *machine {
	if g.machines[key] == nil {
		b := lanes.NewBuilder(1, false)
		record(b)
		p := b.Finish()
		if p.Err() != nil {
			panic(p.Err())
		}
		g.machines[key] = &machine{cpu.NewStepper(p), make([]float64, len(p.State))}
	}
	return g.machines[key]
}

func (m *machine) set(inputs []Scalar) {
	for i, s := range inputs {
		m.state[i] = s.Float()
	}
}

func (m *machine) run() {
	m.Rewind(m.state)
	m.Step()
	m.State(m.state)
}

func state(b *builder, n int) lanes.Array { return b.State(1, n, lanes.Filled(n, 0)) }

// evaluate applies an op or a kernel to known numbers. The result lasts until the next call.
func (g *Graph) evaluate(c code, x []Scalar) []float64 {
	k, n := g.kinds[c], len(x)
	m := g.machine(machineKey{code: c, inputs: n}, func(b *builder) {
		in, counter, out := state(b, n), state(b, 2), state(b, k.outputs())
		var r *lanes.Random
		if k.impure() {
			r = b.NewRandom(g.Stream.Seed, g.Stream.Purpose, counter.Get(lanes.I(0)), counter.Get(lanes.I(1)))
		}
		eachElement(b, k.record(b, r, in), out.Put)
	})
	m.set(x)
	if k.impure() {
		m.state[n], m.state[n+1] = float64(g.Stream.Item), float64(g.Stream.Step)
		g.Stream.Step++
	}
	m.run()
	return m.state[n+2:]
}
