package solve

// An initial value problem y' = f(t, y, θ) is solved together with its forward sensitivities s = ∂y/∂p, for each p that varies:
//
//	s' = ∂f/∂y·s + ∂f/∂p,  from s = ∂y₀/∂p - f·∂t₀/∂p
//
// The error of each step is controlled in both, as in Stan (Carpenter and others 2015, section 13).

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
)

// ODE is an initial value problem.
type ODE struct {
	// Derivative takes the time, the state and the parameters.
	Derivative        Function
	StartTime         lanes.Value
	Start, Parameters lanes.Array
	// Times are those that are asked for. They must not fall, and must come after the start.
	Times lanes.Array
	// These say whether a gradient may be taken by the start, its time, and the times. It always may by the parameters.
	StartVaries, StartTimeVaries, TimesVary bool

	// Stiff chooses backward differentiation from the start, and not only where Dormand and Prince's method proves too slow.
	Stiff bool
	// A step's error may be the absolute tolerance, plus the relative one times the state.
	RelativeTolerance, AbsoluteTolerance float64
	// MaxSteps bounds the steps from each time to the next.
	MaxSteps int
}

// system is an ODE with its sensitivities. Its state is a matrix: y, and then a row for each number that varies.
type system struct {
	*builder
	ODE
	n, rows    int
	parameters array // as constants
}

// method is a way to step a system.
type method interface {
	// attempt tries a step from t, and returns the time that is then reached: t if the step is rejected, or NaN if none can succeed.
	attempt(t, end value) value
	// interpolate sets a state at a time within the last step, which reached t.
	interpolate(z array, time, t value)
}

// Solve returns a row with the state at each of the times.
func (o ODE) Solve(b *lanes.Builder) lanes.Array {
	defer b.DoubtBranches()()
	n, count := o.Start.Cols, o.Times.Cols
	if n == 0 || count == 0 {
		return b.NewArray(count, n)
	}
	var varying []array
	if o.StartVaries {
		varying = append(varying, o.Start)
	}
	if o.StartTimeVaries {
		varying = append(varying, b.Scalar(o.StartTime))
	}
	by := linalg.Flat(b, append(varying, o.Parameters)...)
	s := system{b, o, n, 1 + by.Cols, join(b, o.Parameters)}
	times, states := join(b, o.Times), b.NewArray(count*s.rows, n)
	state := func(i index) array { return states.View(i.Times(s.rows), first, s.rows, n) }
	s.run(times, state)

	var rates array
	if o.TimesVary {
		rates = b.NewArray(count, n)
		b.Rolled(count, nil, func(i index, _ []value) { rates.Row(i).Fill(s.rate(times.Get(i), state(i).Row(first)).At) })
	}
	return b.DefineMatrix(count, n, func(i, j index) value {
		column := state(i).T().Row(j)
		y := withSlopes(b, column.Get(first), columns(column, 1, by.Cols), by)
		if !o.TimesVary {
			return y
		}
		return b.Primitive(y, []value{y, o.Times.Get(i)}, func(k int) value { return []value{b.Const(1), rates.At(i, j)}[k] })
	})
}

// run sets the states. A sampler's wilder proposals make almost any system stiff, and the explicit method would then take
// millions of steps. So a lane in which it gives up starts again with the implicit one, which needs tighter tolerances to do as well.
func (s system) run(times array, state func(i index) array) {
	const tighter = 0.01
	start, end := s.Detach(s.StartTime), times.Get(lanes.I(times.Cols-1))
	if s.Stiff {
		s.integrate(newBDF(s, start, end), start, times, state)
		return
	}
	explicit := newDormandPrince(s, start)
	s.integrate(explicit, start, times, state)
	s.Stiff, s.RelativeTolerance, s.AbsoluteTolerance = true, max(s.RelativeTolerance*tighter, 1e-12), s.AbsoluteTolerance*tighter
	s.When(explicit.gaveUp(), func() { s.run(times, state) })
}

func (s system) integrate(m method, start value, times array, state func(i index) array) {
	const time, steps = 0, 1
	const mostRejected = 1000 // beyond one for each step
	end := times.Get(lanes.I(times.Cols - 1))
	s.Rolled(times.Cols, []value{start}, func(i index, reached []value) {
		wanted := times.Get(i)
		going := func(v []value) lanes.Test {
			return lanes.IsLess(nanUnless(s.builder, s.Below(v[steps], float64(s.MaxSteps)), v[time]), wanted)
		}
		t := s.While(2*min(s.MaxSteps, 1<<29)+mostRejected, []value{reached[0], s.Const(0)}, going, func(_ index, v []value) {
			next := m.attempt(v[time], end)
			v[time], v[steps] = next, s.Add(v[steps], s.Flag(lanes.IsLess(v[time], next)))
		})[time]
		reached[0] = nanUnless(s.builder, lanes.IsEqual(s.Max(wanted, t), t), t)
		m.interpolate(state(i), wanted, reached[0])
	})
}

// initial returns the state at the start.
func (s system) initial(t value) array {
	z, y, row := s.Map(s.rows, s.n, func(_, _ index) value { return s.Const(0) }), join(s.builder, s.Start), 1
	z.Row(first).Fill(y.At)
	if s.StartVaries {
		s.For(s.n, func(j index) { z.Set(j.Plus(lanes.I(1)), j, s.Const(1)) })
		row += s.n
	}
	if s.StartTimeVaries {
		rate := s.rate(t, y)
		z.Row(lanes.I(row)).Fill(func(_, j index) value { return s.Neg(rate.Get(j)) })
	}
	return z
}

func (s system) rate(t value, y array) array {
	return s.Derivative(join(s.builder, s.Scalar(t), y, s.parameters))
}

// setRates sets the derivative of a whole state, and returns ∂f/∂y if the method or the sensitivities need it.
func (s system) setRates(rates array, t value, z array) (byState array) {
	if s.rows == 1 && !s.Stiff {
		rates.Fill(s.rate(t, z).At)
		return byState
	}
	f, slopes := s.Jacobian(join(s.builder, s.Scalar(t), z.Row(first), s.parameters), s.n, s.Derivative)
	byState = columns(slopes, 1, s.n)
	rates.Row(first).Fill(f.At)
	carried := func(p, i index) value { return s.Dot(byState.Row(i), z.Row(p)) }
	from := s.rows - s.parameters.Cols
	rates.View(lanes.I(1), first, from-1, s.n).Fill(func(p, i index) value { return carried(p.Plus(lanes.I(1)), i) })
	rates.View(lanes.I(from), first, s.parameters.Cols, s.n).Fill(func(p, i index) value {
		return s.Add(carried(p.Plus(lanes.I(from)), i), slopes.At(i, p.Plus(lanes.I(1+s.n))))
	})
	return byState
}

// stack is some states, one above another.
type stack struct {
	array
	rows int
}

func (s system) newStack(states int) stack { return stack{s.NewArray(states*s.rows, s.n), s.rows} }
func (k stack) state(i index) array        { return k.View(i.Times(k.rows), first, k.rows, k.Cols) }

// tolerance returns the error that is allowed in a number of that size.
func (s system) tolerance(size value) value {
	return s.MulAdd(size, s.Const(s.RelativeTolerance), s.Const(s.AbsoluteTolerance))
}

// growth returns how much longer a step may be that had this error, in tolerances, if the error grows as that power of its length.
func (s system) growth(err, power value) value {
	const safety = 0.9
	return s.Mul(s.Exp(s.Neg(s.Div(s.Log(err), power))), s.Const(safety))
}

// orStalled returns the time that is reached, or NaN if the next step is too short to move it.
func (s system) orStalled(t, step value) value {
	return nanUnless(s.builder, lanes.IsLess(t, s.Add(t, step)), t)
}
