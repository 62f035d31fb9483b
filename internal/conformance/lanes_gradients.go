package conformance

import (
	"math/rand/v2"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// DensityDim is the length of the point of a [RandomDensity].
const DensityDim = 20

// RandomDensity returns a function of a point that is made of nested loops, branches and arrays which it reads and writes.
// Every value in it stays small, so that finite differences are accurate.
func RandomDensity(seed int) func(t *lanes.Total, x lanes.Array) {
	return func(t *lanes.Total, x lanes.Array) {
		r := philox.Stream{Seed: uint64(seed), Purpose: philox.Testing, Item: 1}.Rand()
		places := make([]float64, DensityDim)
		for i := range places {
			places[i] = float64(r.IntN(DensityDim))
		}
		d := density{Total: t, x: x, places: t.Table(1, DensityDim, places), local: x.Get(lanes.I(0)), turns: 1500}
		d.memory = t.Vector(DensityDim, func(i lanes.Index) lanes.Value { return t.Mul(x.Get(i), t.Const(0.5)) })
		d.writes = true
		t.Term(d.value(r.Uint64(), 4))
		d.writes = seed%2 == 0
		t.Terms(DensityDim, func(i lanes.Index) lanes.Value { return d.in(i, DensityDim, x.Get(i)).value(uint64(seed), 2) })
		t.Terms(DensityDim, d.memory.Get)
	}
}

// density is a place in such a function. A body is a function of its seed, since it may be recorded more than once.
type density struct {
	*lanes.Total
	x, memory, places lanes.Array
	counter           lanes.Index // of the innermost loop
	local             lanes.Value // a value of that loop
	turns             int         // that further loops may take together
	writes            bool        // memory may be written
}

func (d density) in(counter lanes.Index, n int, local lanes.Value) density {
	d.counter, d.local = counter, local
	d.turns /= n
	return d
}

func (d density) index(r *rand.Rand) lanes.Index {
	backwards := lanes.I(DensityDim - 1).Plus(d.counter.Times(-1))
	return []lanes.Index{lanes.I(r.IntN(3)), d.counter, backwards, d.Indirect(d.places, d.counter)}[r.IntN(4)]
}

func (d density) value(seed uint64, depth int) lanes.Value {
	r := rand.New(rand.NewPCG(seed, 0))
	if depth == 0 {
		counter := d.Mul(d.Number(d.counter), d.Const(0.03))
		return []lanes.Value{d.x.Get(d.index(r)), d.memory.Get(d.index(r)), d.local, d.Add(d.local, counter)}[r.IntN(4)]
	}
	part := func(seed uint64) func(density) lanes.Value {
		return func(d density) lanes.Value { return d.value(seed, depth-1) }
	}
	v := d.combine(r, part(r.Uint64()), part(r.Uint64()))
	return d.Div(v, d.Sqrt(d.MulAdd(v, v, d.Const(1))))
}

func (d density) combine(r *rand.Rand, p, q func(density) lanes.Value) lanes.Value {
	n, half := min([]int{2, 3, 17, DensityDim}[r.IntN(4)], max(d.turns, 2)), d.Const(0.5)
	recur := func(i lanes.Index, s []lanes.Value) {
		s[0], s[1] = s[1], d.Mul(d.Add(s[0], q(d.in(i, n, s[1]))), half)
	}
	switch kind := r.IntN(13); {
	case kind == 0:
		v := d.Add(p(d), d.Const(-0.123))
		return d.Select(d.Above(v, 0), d.Mul(v, d.Sqrt(v)), q(d)) // The branch that is not taken has a NaN.
	case kind == 1:
		return d.MulAdd(d.Sum(n, func(i lanes.Index) lanes.Value { return p(d.in(i, n, d.local)) }), d.Const(0.2), q(d))
	case kind == 2:
		inner := d
		inner.writes = false
		v := d.Define(n, func(i lanes.Index) lanes.Value { return p(inner.in(i, n, d.local)) })
		return d.MulAdd(d.Over(n, lanes.Sum, v.Get), d.Const(0.2), d.Mul(v.Get(lanes.I(1)), q(d)))
	case kind == 3:
		return d.Reduce(n, []lanes.Value{d.local, p(d)}, recur)[r.IntN(2)]
	case kind == 4:
		return d.UpTo(d.Indirect(d.places, d.counter), n, []lanes.Value{d.local, p(d)}, recur)[1]
	case kind == 5: // Each lane takes its own number of turns.
		going := func(s []lanes.Value) lanes.Test { return d.Below(s[2], 1.0123) }
		return d.While(n, []lanes.Value{d.local, p(d), d.x.Get(d.counter)}, going, func(i lanes.Index, s []lanes.Value) {
			recur(i, s)
			s[2] = d.Add(s[2], d.Const(0.3))
		})[1]
	case kind == 6:
		d.When(d.Above(p(d), 0.0123), func() { d.Term(d.Log(d.Exp(q(d)))) })
		return d.Exp(d.local)
	case kind == 7:
		table := d.places.View(lanes.I(0), lanes.I(0), DensityDim, 1)
		return d.MulAdd(d.Lookup(table, d.Mul(p(d), d.Const(9))).Get(lanes.I(0)), d.Const(0.1), q(d))
	case kind < 10 && d.writes:
		d.memory.Put(d.index(r), p(d))
		return q(d)
	case kind == 10 && d.writes:
		at := d.index(r)
		d.When(d.Above(p(d), 0.0123), func() { d.memory.Put(at, q(d)) })
		return d.local
	case kind == 11 && d.writes:
		d.For(n, func(i lanes.Index) { d.memory.Put(i, p(d.in(i, n, d.local))) })
		return q(d)
	}
	return d.Mul(p(d), q(d))
}

// randomGradient writes the gradient of a random density, and keeps the density's sum.
func randomGradient(seed int) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: []int{1, 3}[seed%2]})
	sum, x := b.State(1, 1, lanes.Filled(1, 0)), b.Read(laneInput, 1, DensityDim)
	total, gradient := b.Gradient(x, func(t *lanes.Total) { RandomDensity(seed)(t, x) })
	sum.Put(lanes.I(0), b.Add(sum.Get(lanes.I(0)), total))
	b.Write(laneOutput, gradient)
	return b.Finish()
}
