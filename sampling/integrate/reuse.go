package integrate

import (
	"encoding/binary"
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/internal/sobol"
	"github.com/mote/mote/sampling/internal/spread"
)

// programs spares compiling when a problem comes again, even with another seed, other bounds or another Go function.
var programs spread.Shelf[key, source, *program]

// source is what may change between the runs of a program.
type source struct {
	seed      uint64
	cursor    sobol.Cursor
	bends     []float64
	axes      []*axis
	functions []Function
}

// The places of the functions.
const (
	theIntegrand = iota
	theLogWeight
	firstControl
)

func (p Problem) functions() []Function {
	functions := []Function{theIntegrand: p.Integrand, theLogWeight: p.LogWeight}
	for _, c := range p.Controls {
		functions = append(functions, c.Function)
	}
	return functions
}

func (r *run) source() source {
	s := source{seed: r.Seed, axes: r.space.axes, functions: r.functions()}
	if d, ok := r.design.(scrambled); ok {
		s.cursor, s.bends = *d.cursor, d.bends
	}
	return s
}

// table returns numbers of the i-th axis.
func (b *builder) table(i, rows, cols int, of func(*axis) []float64) lanes.Array {
	from := b.source
	return b.Param(rows, cols, func(int) []float64 { return of(from.axes[i]) })
}

// eval returns the i-th function at a point.
func (b *builder) eval(i int, x lanes.Array) lanes.Value {
	from := b.source
	if _, plain := from.functions[i].(Func); plain {
		return Func(func(x []float64) float64 { return from.functions[i].(Func)(x) }).Eval(b.Builder, x)
	}
	return from.functions[i].Eval(b.Builder, x)
}

// key is all that the code of a program depends on.
type key struct {
	things  any // nil, or a pair
	numbers string
}

type pair struct{ earlier, thing any }

// description is a key under construction.
type description struct {
	things  any
	numbers []byte
}

func (d *description) thing(thing any) { d.things = pair{d.things, thing} }

func (d *description) floats(values ...float64) {
	for _, v := range values {
		d.numbers = binary.LittleEndian.AppendUint64(d.numbers, math.Float64bits(v))
	}
}

func (d *description) ints(values ...int) {
	for _, v := range values {
		d.numbers = binary.AppendVarint(d.numbers, int64(v))
	}
}

// flags takes up to eight.
func (d *description) flags(values ...bool) {
	var bits byte
	for i, v := range values {
		if v {
			bits |= 1 << i
		}
	}
	d.numbers = append(d.numbers, bits)
}

func (d *description) distribution(of *dist.Distribution) {
	if d.flags(of != nil); of != nil {
		d.thing(of.Family)
		d.floats(of.Values...)
	}
}

// key is zero if a function is lane code of the caller's, which may record something else each time.
func (r *run) key(pilot bool) key {
	d := &description{numbers: make([]byte, 0, 128)}
	d.ints(len(r.Controls), len(r.space.axes))
	for _, f := range r.functions() {
		switch f.(type) {
		case Func:
			d.thing("in Go")
		case nil, *formula.Expression:
			d.thing(f)
		default:
			return key{}
		}
	}
	d.flags(pilot, r.SelfNormalise, r.weights != nil, r.space.crowded)
	for _, a := range r.space.axes {
		d.ints(a.size(), len(a.warps))
		d.flags(a.infinite(), finite(a.Low), finite(a.High), a.warps != nil && a.warps[0].light)
		for _, v := range append(a.spanRow(), a.warpRows()...) {
			d.flags(v == 0, v == 1) // these fold, and the length of the code decides the order of sums
		}
		d.distribution(a.Distribution)
		if d.distribution(a.Proposal); r.space.crowded {
			d.floats(a.blur())
		}
	}
	if !pilot {
		r.describeSums(d)
	}
	return key{d.things, string(d.numbers)}
}

func (r *run) describeSums(d *description) {
	d.floats(r.centre)
	for _, w := range r.watches() {
		d.floats(w.logScale)
	}
	for _, c := range r.Controls {
		d.floats(r.perVolume(c.Integral))
	}
	switch design := r.design.(type) {
	case *stratified:
		d.thing(Stratified)
		d.ints(design.cuts...)
	case scrambled:
		d.thing(Sobol)
		d.ints(design.count, design.length)
	default:
		d.thing(design)
	}
}
