package integrate

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/spread"
)

// builder is a [lanes.Builder] that knows where things lie in a lane's state.
type builder struct {
	*lanes.Builder
	words  int
	step   lanes.Value // that the lane has reached
	random *lanes.Random
}

// field is a vector in the state. All must be made before a caller's function can add state of its own.
type field struct {
	*lanes.Array
	offset int
}

func (b *builder) field(n int, initial float64) field {
	b.words += n
	return field{new(b.State(1, n, lanes.Filled(n, initial))), b.words - n}
}

func (f field) get(i int) lanes.Value    { return f.Get(lanes.I(i)) }
func (f field) put(i int, v lanes.Value) { f.Put(lanes.I(i), v) }

// of returns the field's part of a lane's state.
func (f field) of(state []float64) []float64 { return state[f.offset:][:f.Cols] }

// compile returns the job of a step. The first word of a lane's state is its number.
func (r *run) compile(purpose philox.Purpose, step func(b *builder)) *spread.Job {
	return spread.New(lanes.Compile(lanes.Step{Record: func(lb *lanes.Builder) {
		b := &builder{Builder: lb}
		counters := b.field(2, 0)
		b.step = counters.get(1)
		b.random = b.NewRandom(r.Seed, uint32(purpose), counters.get(0), b.step)
		counters.put(1, b.Add(b.step, b.Const(1)))
		step(b)
	}}, lanes.Many))
}

// program evaluates a problem at a design's points, and keeps only sums. Its vector at each step
// is the term, then the weight if that is to divide it, and then any controls or excess weight.
type program struct {
	*spread.Job
	placed
	sums      sums
	extremes  extremes // of the outputs, which start the vector
	monitored []monitorFields
	faults    field // the log-weight, the integrand and each given control, where one was not finite
	faultAt   field
	checks    []finiteCheck
	ends      field // holds [endSums]
	constant  bool  // the integrand is
}

func (r *run) record(b *builder, p *program) {
	*p = program{placed: r.design.points(b)}
	control, _ := r.design.(controlled)
	mean := slices.Repeat([]lanes.Value{b.Const(0)}, r.outputs()+control.count+min(len(p.weights), 1))
	p.sums, p.extremes = b.newSums(len(mean)), b.newExtremes(r.outputs())
	p.faults, p.faultAt = b.field(2+len(r.Controls), 0), b.field(r.space.dim, 0)
	p.ends = b.field(len(endSums{}), 0)
	for range r.monitors() {
		p.monitored = append(p.monitored, b.newMonitorFields())
	}
	_, free := r.design.(independent) // Other designs, and automatic controls, work through quantiles.
	for i, unit := range p.units {
		at := r.space.place(b, unit, free || len(r.Controls) > 0)
		z := append(r.evaluate(b, p, at), control.automatic(b.Builder, unit)...)
		if p.weights != nil {
			for k := range z {
				z[k] = b.Mul(z[k], p.weights[i])
			}
			z = append(z, b.Sub(p.weights[i], b.Const(1)))
		}
		for k, v := range z {
			mean[k] = b.MulAdd(v, b.Const(1/float64(len(p.units))), mean[k])
		}
	}
	p.sums.add(b, mean...)
	p.extremes.add(b, mean[:r.outputs()]...)
	p.noteFaults(b)
}

// evaluate returns the vector at a point, less any automatic controls.
func (r *run) evaluate(b *builder, p *program, at point) []lanes.Value {
	value, logFactor, logWeight := r.weighted(b.Builder, at)
	_, p.constant = b.Known(b.Add(value, b.Max(logFactor, b.Const(-math.MaxFloat64))))
	z := []lanes.Value{p.monitored[0].observe(b, r.terms.logScale, b.Sub(value, b.Const(r.centre)), b.Add(logWeight, logFactor))}
	if r.space.crowded {
		at.ends.add(b, p.ends, z[0])
	}
	if r.weights != nil {
		weight := p.monitored[1].observe(b, r.weights.logScale, b.Const(1), logWeight)
		z = append(z, weight)[:r.outputs()]
	}
	zero := b.Const(0)
	checked := []lanes.Value{b.Select(isNever(b.Builder, logWeight), zero, logWeight), value}
	for _, c := range r.Controls {
		v := b.Select(isNever(b.Builder, at.logWeight), zero, c.Function.Eval(b.Builder, at.x))
		checked = append(checked, v)
		z = append(z, b.MulAdd(v, b.Exp(at.logWeight), b.Const(-r.perVolume(c.Integral))))
	}
	p.checks = append(p.checks, finiteCheck{checked, at.x})
	return z
}

// finiteCheck is the values that must be finite at a point.
type finiteCheck struct {
	values []lanes.Value
	x      lanes.Array
}

// noteFaults comes after all the points of a step, since their work cannot overlap across a branch.
func (p *program) noteFaults(b *builder) {
	for _, c := range p.checks {
		suspect := b.Const(0)
		for _, v := range c.values {
			suspect = b.Add(suspect, b.Sub(v, v))
		}
		b.When(lanes.IsNaN(suspect), func() {
			for k, v := range c.values {
				p.faults.put(k, v)
			}
			p.faultAt.Fill(c.x.At)
		})
	}
}

// weighted returns the integrand at a point, as value·exp(logFactor), and the log of its whole weight.
// Where the weight is zero, the functions count for nothing, even if they are NaN.
func (r *run) weighted(b *lanes.Builder, at point) (value, logFactor, logWeight lanes.Value) {
	logWeight = at.logWeight
	if r.LogWeight != nil {
		logWeight = b.Select(isNever(b, logWeight), logWeight, b.Add(logWeight, r.LogWeight.Eval(b, at.x)))
	}
	if r.inLogs {
		logSize, sign := r.Integrand.(logarithmic).EvalLog(b, at.x)
		value = b.Select(b.Below(logSize, math.Inf(1)), sign, b.Mul(sign, logSize)) // A fault then shows in the value.
		logFactor = logSize
	} else {
		value, logFactor = r.Integrand.Eval(b, at.x), b.Const(0)
	}
	never := isNever(b, logWeight)
	return b.Select(never, b.Const(0), value), b.Select(never, b.Const(0), logFactor), logWeight
}

// fault returns the error of a lane that met a value that is not finite.
func (r *run) fault(state []float64) error {
	values, x := r.program.faults.of(state), r.program.faultAt.of(state)
	k := slices.IndexFunc(values, func(v float64) bool { return !numeric.Finite(v) })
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
