package formula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

// nearestTurn moves each element of an outcome whose mean is an angle by whole turns, to where it is nearest to that mean.
func (m *modeller) nearestTurn(outcome, mean *term) *term {
	periods := graph.Periods(mean)
	if _, misfits := graph.Broadcast(outcome, mean); misfits != nil || floats.Sum(periods) == 0 {
		return outcome
	}
	rates := make([]float64, len(periods))
	for i, period := range periods {
		if period > 0 {
			rates[i] = 1 / period
		}
	}
	turns := m.Call("round", m.Call("*", m.Call("-", outcome, mean), graph.Data(mean.Shape, rates)))
	return m.IfMissing(mean, outcome, m.Call("-", outcome, m.Call("*", turns, graph.Data(mean.Shape, periods))))
}

// noiseRoots has the families that a Kalman filter can take. Each turns its second parameter into a root of its covariance.
var noiseRoots = map[string]func(b *lanes.Builder, n int, spread []lanes.Value) [][]lanes.Value{
	"normal": func(b *lanes.Builder, n int, sds []lanes.Value) [][]lanes.Value {
		return diagonal(n, sds, func(sd lanes.Value) lanes.Value { return b.Select(b.Below(sd, 0), b.Const(math.NaN()), sd) })
	},
	"von_mises": func(b *lanes.Builder, n int, concentrations []lanes.Value) [][]lanes.Value {
		return diagonal(n, concentrations, func(k lanes.Value) lanes.Value { return b.Div(b.Const(1), b.Sqrt(k)) })
	},
	"multi_normal": semidefiniteRoot,
}

// diagonal returns the rows of a root, each of which ends on the diagonal and leaves out its leading zeros.
func diagonal(n int, values []lanes.Value, f func(lanes.Value) lanes.Value) (rows [][]lanes.Value) {
	for i := range n {
		rows = append(rows, []lanes.Value{f(values[min(i, len(values)-1)])})
	}
	return rows
}

// semidefiniteRoot is the Cholesky factor of a covariance that may be singular, as it is when no time has passed.
func semidefiniteRoot(b *lanes.Builder, n int, covariance []lanes.Value) [][]lanes.Value {
	const rounding = 1e-13
	rows, zero := make([][]lanes.Value, n), b.Const(0)
	for i := range n {
		for j := range i + 1 {
			rest := covariance[i*n+j]
			for k := range j {
				rest = b.MulSub(rows[i][k], rows[j][k], rest)
			}
			if j < i {
				rows[i] = append(rows[i], b.Select(b.Equals(rows[j][j], 0), zero, b.Div(rest, rows[j][j])))
				continue
			}
			negligible := lanes.IsLess(b.Abs(rest), b.Mul(covariance[i*n+i], b.Const(rounding)))
			rows[i] = append(rows[i], b.Select(negligible, zero, b.Sqrt(rest)))
		}
	}
	return rows
}

// gaussian returns the process as functions of normal noise.
func (p *process) gaussian(faults *source.Faults) (dynamics.Gaussian, error) {
	for _, r := range slices.Concat(p.moves[starting], p.moves[moving], p.observations) {
		const mend = "use normal, multi_normal or von_mises, or run the model with mote particle"
		switch b := p.bound[r]; {
		case r.outcome == nil:
			faults.Fail(r.at, "a Kalman filter cannot take target += in a step; "+mend)
		case r.family == nil:
		case noiseRoots[r.family.Text] == nil:
			faults.Fail(r.family.At, "a Kalman filter needs normal noise, and not %s; "+mend, r.family.Text)
		case r.role == observing && b.args[1].Varies && !b.centre.Varies:
			faults.Fail(r.at, "the state changes only the spread of this observation, from which a Kalman filter learns nothing; "+
				"run the model with mote particle")
		}
	}
	if faults.Err != nil {
		return dynamics.Gaussian{}, faults.Err
	}
	return dynamics.Gaussian{
		Start:   p.function(p.moves[starting], nil, p.current),
		Move:    p.function(p.moves[moving], p.previous, p.current),
		Observe: p.function(p.observations, p.current, p.ys),
	}, nil
}

// function returns what some rules make of the terms of a state.
func (p *process) function(rules []*rule, from, results []*term) (f dynamics.Function) {
	angles := map[*term][]dynamics.Angle{}
	for _, r := range rules {
		b := p.bound[r]
		if r.family != nil {
			f.Noises += b.size()
		}
		periods, at := graph.Periods(b.centre), 0
		continuous := floats.Sum(graph.Periods(withoutWrap(b.centre))) == 0
		if r.family != nil && r.family.Text == "von_mises" && floats.Sum(periods) == 0 {
			periods = []float64{2 * math.Pi}
		}
		for _, given := range b.gives {
			for range given.Size() {
				own := min(at, len(periods)-1)
				angles[given] = append(angles[given], dynamics.Angle{Period: periods[own], Continuous: continuous})
				at++
			}
		}
	}
	for _, t := range results {
		f.Angles = append(f.Angles, angles[t]...)
	}
	f.Apply = func(s dynamics.Step, state, noise []lanes.Value) (values []lanes.Value) {
		p.record(s, nil, nil, func(e step) {
			e.terms.Give(from, state)
			for _, r := range rules {
				noise = e.perturb(r, noise)
			}
			values = e.terms.Values(results...)
		})
		return values
	}
	return f
}

// withoutWrap leaves the wrapping to a Kalman filter, for which a wide spread of angles must not fold onto itself.
func withoutWrap(t *term) *term {
	if t.Name == "wrap" && t.Kind == graph.ApplyTerm {
		return t.Args[0]
	}
	return t
}

// bindCentre makes a rule's first argument need its inputs.
func (m *modeller) bindCentre(r *rule, b *boundRule) {
	b.centre = b.args[0]
	b.args[0] = m.needingInputs(b.centre, r)
	b.unwrapped = b.args[0]
	if inner := withoutWrap(b.centre); inner != b.centre {
		b.unwrapped = m.needingInputs(inner, r)
	}
}

// perturb gives what a rule does, from the first of some noises. It returns the others.
func (e step) perturb(r *rule, noise []lanes.Value) []lanes.Value {
	b := e.bound[r]
	n := b.size()
	values := firstOf(e.Builder, nil, n, [][]lanes.Value{e.terms.Values(b.unwrapped)})
	if r.family != nil {
		for i, row := range noiseRoots[r.family.Text](e.Builder, n, e.terms.Values(b.args[1])) {
			for k, factor := range row {
				values[i] = e.MulAdd(factor, noise[i+1-len(row)+k], values[i])
			}
		}
		noise = noise[n:]
	}
	e.terms.Give(b.gives, values)
	return noise
}
