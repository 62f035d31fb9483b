package nonlinear

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/special"
)

// With the state x = m + S·z, where z ~ N(0, I), each method replaces f(x, ε) by μ + G·z + N·w, with w ~ N(0, I) apart from z.
//
// The extended filter takes μ = f(m, 0), G = (∂f/∂x)·S and N = ∂f/∂ε.
//
// The unscented transform (Julier and Uhlmann 2004; Wan and van der Merwe 2000) has two sigma points along each axis j
// of z and ε, at ±c. Their weighted mean and covariance can be written with no negative weight. From
//
//	gⱼ = (f₊ - f₋)/2c,    dⱼ = (f₊ + f₋ - 2·f₀)/2c²,    D = Σ dⱼ,
//
// the mean is f₀ + D and the covariance is Σ gⱼ·gⱼᵀ + c²·Σ dⱼ·dⱼᵀ + (β - α²)·D·Dᵀ. Here α = 1, β = 2 and κ = 3 - n, so c² = 3.
// Where the noise is added, its points give exactly its covariance, so this is the usual filter for additive noise too.

// reach is c.
var reach = math.Sqrt(3)

// linear is μ, and the columns of G and N.
type linear struct {
	mean           []lanes.Value
	slopes, noises [][]lanes.Value
}

// linearise takes a state's mean and the columns of its root, of which the start has neither.
func (p *program) linearise(f dynamics.Function, mean []lanes.Value, root [][]lanes.Value) linear {
	if p.method == Unscented {
		return p.unscented(f, mean, root)
	}
	n, point := len(mean), slices.Concat(mean, p.zeros(f.Noises))
	l := linear{mean: f.Apply(p.step, mean, point[n:])}
	jacobian := make([][]lanes.Value, len(point)) // by columns
	for i := 0; i < len(l.mean) && len(point) > 0; i++ {
		x := p.List(point...)
		_, gradient := p.Gradient(x, func(t *lanes.Total) {
			at := x.Values()
			t.Term(f.Apply(p.step, at[:n], at[n:])[i])
		})
		for j, slope := range gradient.Values() {
			jacobian[j] = append(jacobian[j], slope)
		}
	}
	for _, column := range root {
		l.slopes = append(l.slopes, p.combine(p.zeros(len(l.mean)), jacobian[:n], column))
	}
	l.noises = jacobian[n:]
	return l
}

func (p *program) unscented(f dynamics.Function, mean []lanes.Value, root [][]lanes.Value) (l linear) {
	n, point := len(mean), slices.Concat(mean, p.zeros(f.Noises))
	centre := f.Apply(p.step, mean, point[n:])
	// change returns f - f₀ at a sigma point.
	change := func(axis []lanes.Value, length float64) []lanes.Value {
		at := p.combine(point, [][]lanes.Value{axis}, []lanes.Value{p.Const(length)})
		values := slices.Clone(f.Apply(p.step, at[:n], at[n:]))
		for i, v := range values {
			values[i] = p.Sub(v, centre[i])
			if v == centre[i] {
				values[i] = p.Const(0)
			} else if angle := angleOf(f, i); !angle.Continuous {
				values[i] = special.Wrap(p.Builder, values[i], angle.Period)
			}
		}
		return values
	}
	none := p.zeros(len(centre))
	shift := none
	for j := range point {
		axis := p.zeros(len(point))
		if j < n {
			copy(axis, root[j])
		} else {
			axis[j] = p.Const(1)
		}
		sides, half := [][]lanes.Value{change(axis, reach), change(axis, -reach)}, p.Const(0.5/reach)
		slope, bend := p.combine(none, sides, []lanes.Value{half, p.Neg(half)}), p.combine(none, sides, []lanes.Value{half, half})
		if j < n {
			l.slopes = append(l.slopes, slope)
		} else {
			l.noises = append(l.noises, slope)
		}
		l.noises = append(l.noises, bend)
		shift = p.combine(shift, [][]lanes.Value{bend}, []lanes.Value{p.Const(1 / reach)})
	}
	l.mean = p.combine(centre, [][]lanes.Value{shift}, []lanes.Value{p.Const(1)})
	l.noises = append(l.noises, shift)
	return l
}

func angleOf(f dynamics.Function, i int) dynamics.Angle {
	if f.Angles == nil {
		return dynamics.Angle{}
	}
	return f.Angles[i]
}

func (p *program) zeros(n int) []lanes.Value { return slices.Repeat([]lanes.Value{p.Const(0)}, n) }

// combine returns a vector plus a weighted sum of columns.
func (p *program) combine(start []lanes.Value, columns [][]lanes.Value, weights []lanes.Value) []lanes.Value {
	sum := slices.Clone(start)
	for j, column := range columns {
		for i, v := range column {
			sum[i] = p.MulAdd(v, weights[j], sum[i])
		}
	}
	return sum
}
