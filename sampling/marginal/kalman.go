package marginal

// The Kalman filter's prediction error decomposition (Durbin and Koopman 2012, sections 4.3 and 7.2), for
//
//	x[t] = c + T·x[t-1] + noise of covariance Q        y[t] = d + Z·x[t] + noise of covariance H
//
// With the state's mean a and covariance P, L·Lᵀ = Z·P·Zᵀ + H, and [w W] = L⁻¹·[y - d - Z·a, Z·P]:
//
//	log p(y) = -|w|²/2 - Σ log L[i,i] - m·log √(2π)        a ← a + Wᵀ·w        P ← P - Wᵀ·W

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/special"
)

// Kalman is a linear Gaussian series. Only the lower triangles of its covariances are read.
type Kalman struct {
	Steps, States, Observed int
	// Mean and Covariance are those of the first step's state, before it is observed.
	Mean       func(i lanes.Index) lanes.Value
	Covariance func(i, j lanes.Index) lanes.Value
	// Transition is T, Process is Q, Design is Z and Noise is H.
	Transition, Process, Design, Noise func(t, i, j lanes.Index) lanes.Value
	// Drift is c, and Offset is d. Either may be nil.
	Drift, Offset func(t, i lanes.Index) lanes.Value
	// Observation is y, and is NaN where that is missing.
	Observation func(t, i lanes.Index) lanes.Value
}

// LogLikelihood returns that of the whole series. It is NaN if a step's observations have a singular covariance.
func (m Kalman) LogLikelihood(b *lanes.Builder) lanes.Value {
	f := filter{b, m, b.Vector(m.States, m.Mean), b.NewArray(m.States, m.States)}
	f.setCovariance(m.Covariance)
	return b.Total(func(total *lanes.Total) {
		if m.Steps > 0 {
			total.Term(f.update(lanes.I(0)))
		}
		b.Rolled(m.Steps-1, nil, func(before index, _ []value) {
			t := before.Plus(lanes.I(1))
			f.predict(t)
			total.Term(f.update(t))
		})
	})
}

type filter struct {
	*lanes.Builder
	model            Kalman
	mean, covariance array
}

func (f filter) setCovariance(lower func(i, j index) value) {
	n := f.model.States
	f.For(n, func(i index) {
		f.UpTo(i.Plus(lanes.I(1)), n, nil, func(j index, _ []value) {
			v := lower(i, j)
			f.covariance.Set(i, j, v)
			f.covariance.Set(j, i, v)
		})
	})
}

// times returns the product of a vector and a row of one of the model's matrices.
func (f filter) times(matrix func(t, i, j index) value, t, row index, x array) value {
	return f.Sum(x.Cols, func(k index) value { return f.Mul(matrix(t, row, k), x.Get(k)) })
}

func (f filter) plus(vector func(t, i index) value, t, i index, x value) value {
	if vector == nil {
		return x
	}
	return f.Add(x, vector(t, i))
}

func (f filter) predict(t index) {
	m, n := f.model, f.model.States
	f.mean.Fill(f.Define(n, func(i index) value { return f.plus(m.Drift, t, i, f.times(m.Transition, t, i, f.mean)) }).At)
	moved := f.DefineMatrix(n, n, func(i, j index) value { return f.times(m.Transition, t, i, f.covariance.Row(j)) })
	f.setCovariance(func(i, j index) value { return f.Add(f.times(m.Transition, t, j, moved.Row(i)), m.Process(t, i, j)) })
}

// update returns a step's log-likelihood. A missing value becomes an independent standard normal one at its mean.
func (f filter) update(t index) value {
	m, n, zero := f.model, f.model.States, f.Const(0)
	ifSeen := func(i index, v, otherwise value) value {
		return f.Select(lanes.IsNaN(m.Observation(t, i)), otherwise, v)
	}
	cross := f.DefineMatrix(m.Observed, n, func(i, j index) value { return ifSeen(i, f.times(m.Design, t, i, f.covariance.Row(j)), zero) })
	variance := f.NewArray(m.Observed, m.Observed)
	f.For(m.Observed, func(i index) {
		f.UpTo(i.Plus(lanes.I(1)), m.Observed, nil, func(j index, _ []value) {
			v, identity := f.Add(f.times(m.Design, t, j, cross.Row(i)), m.Noise(t, i, j)), f.Flag(lanes.IsEqual(f.Number(i), f.Number(j)))
			variance.Set(i, j, ifSeen(i, ifSeen(j, v, identity), identity))
		})
	})
	misses := f.Define(m.Observed, func(i index) value {
		return ifSeen(i, f.Sub(m.Observation(t, i), f.plus(m.Offset, t, i, f.times(m.Design, t, i, f.mean))), zero)
	})

	l := f.Cholesky(variance)
	white, gains := f.SolveLower(l, misses.T()).T(), f.SolveLower(l, cross).T()
	f.mean.Fill(func(_, i index) value { return f.Add(f.mean.Get(i), f.Dot(gains.Row(i), white)) })
	f.setCovariance(func(i, j index) value { return f.Sub(f.covariance.At(i, j), f.Dot(gains.Row(i), gains.Row(j))) })
	constant := f.Sum(m.Observed, func(i index) value { return ifSeen(i, f.Const(-special.LogSqrt2Pi), zero) })
	return f.MulSub(f.Dot(white, white), f.Const(0.5), f.Sub(constant, linalg.LogDiagonal(f.Builder, l)))
}
