package integrate

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/spread"
)

// program evaluates a problem at a design's points, and keeps only sums. Its vector at
// each step is the term, then the weight if that is to divide it, and then any controls or excess weight.
// At the end of a block it writes the largest size of each watched value.
type program struct {
	*spread.Job
	place       place
	begin       func(state []float64, l lane)
	points      int // at each step
	sums        sums
	least, most field           // of the outputs, which start the vector
	watched     [][]watchFields // [watch][point]
	tops        []float64       // what it writes
	faults      field           // the log-weight, the integrand and each given control, where one was not finite
	faultAt     field
	ends        field // holds [endSums]
	known       bool  // the integrand is a constant
}

func (r *run) build(from *source) *program {
	b := newBuilder(from)
	random := b.newRandom(philox.Points)
	step := r.design.points(b, random)
	units := step.units
	control, _ := r.design.(controlled)
	var excess []lanes.Value // of the step's weight over 1
	if !b.Is(step.weight, 1) {
		excess = append(excess, b.Sub(step.weight, b.Const(1)))
	}
	p := &program{
		place: b.place, begin: step.begin, points: len(units), sums: b.newSums(r.outputs() + control.count + len(excess)),
		watched: make([][]watchFields, len(r.watches())),
		least:   b.field(r.outputs(), math.Inf(1)), most: b.field(r.outputs(), math.Inf(-1)),
		faults: b.field(2+len(r.Controls), 0), faultAt: b.field(r.space.dim, 0), ends: b.field(len(endSums{}), 0),
	}
	for k := range p.watched {
		for range units {
			p.watched[k] = append(p.watched[k], b.newWatchFields())
		}
	}
	_, free := r.design.(independent) // other designs, and automatic controls, work through quantiles
	mean := slices.Repeat([]lanes.Value{b.Const(0)}, r.outputs()+control.count)
	for i, unit := range units {
		at := r.space.place(b, unit, random, free || len(r.Controls) > 0)
		for k, v := range append(r.evaluate(b, p, i, at), control.automatic(b.Builder, unit)...) {
			mean[k] = b.MulAdd(v, b.Mul(step.weight, b.Const(1/float64(len(units)))), mean[k])
		}
	}
	p.sums.add(b, append(mean, excess...)...)
	for k, v := range mean[:r.outputs()] {
		p.least.put(k, b.Min(p.least.get(k), v))
		p.most.put(k, b.Max(p.most.get(k), v))
	}
	ends := b.count()
	b.When(ends, func() {
		var tops []lanes.Value
		for i := range units {
			for _, fields := range p.watched {
				tops = append(tops, fields[i].top.get(0))
				fields[i].top.put(0, b.Const(0))
			}
		}
		b.Write(0, b.List(tops...))
	})
	b.Advance(ends)
	p.Job = spread.New(b.Finish())
	return p
}

// evaluate returns the vector at a step's i-th point, less any automatic controls.
func (r *run) evaluate(b *builder, p *program, i int, at point) []lanes.Value {
	value, logFactor, logWeight := b.weighted(at)
	_, p.known = b.Known(b.Add(value, b.Max(logFactor, b.Const(-math.MaxFloat64))))
	z := []lanes.Value{p.watched[0][i].observe(b, r.terms.logScale, b.Sub(value, b.Const(r.centre)), b.Add(logWeight, logFactor))}
	if r.space.crowded {
		at.ends.add(b, p.ends, z[0])
	}
	if r.weights != nil {
		if weight := p.watched[1][i].observe(b, r.weights.logScale, b.Const(1), logWeight); r.SelfNormalise {
			z = append(z, weight)
		}
	}
	zero := b.Const(0)
	checked := []lanes.Value{b.Select(isNever(b.Builder, logWeight), zero, logWeight), value}
	for k, c := range r.Controls {
		v := b.Select(isNever(b.Builder, at.logWeight), zero, b.eval(firstControl+k, at.x))
		checked, z = append(checked, v), append(z, b.MulAdd(v, b.Exp(at.logWeight), b.Const(-r.perVolume(c.Integral))))
	}
	suspect := zero
	for _, v := range checked {
		suspect = b.Add(suspect, b.Sub(v, v))
	}
	b.When(lanes.Missing(suspect), func() {
		for k, v := range checked {
			p.faults.put(k, v)
		}
		p.faultAt.Fill(at.x.At)
	})
	return z
}

// fault returns the error of a lane that met a value that is not finite.
func (r *run) fault(state []float64) error {
	values, x := r.program.faults.of(state), r.program.faultAt.of(state)
	k := slices.IndexFunc(values, func(v float64) bool { return !finite(v) })
	if k < 0 {
		return nil
	}
	e := &PointError{Function: fmt.Sprint("control ", k-1), Value: values[k], Names: r.names(), Point: slices.Clone(x)}
	if k < 2 {
		e.Function = []string{"the log-weight", integrandName}[k]
	}
	const far = 25 // where exp(x²) overflows
	for _, a := range r.space.axes {
		e.Far = e.Far || a.infinite() && slices.ContainsFunc(x[a.first:][:a.size()], func(x float64) bool { return math.Abs(x) > far })
	}
	return e
}
