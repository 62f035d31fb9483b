package forecast

import "github.com/mote/mote/kernels/lanes"

// The augmented Kalman filter (de Jong 1991; Durbin and Koopman 2012, §5.7) serves harmonics, drifting weights, series
// with many gaps, and all forecasts, which are steps that are missing. For the model
//
//	y = Z·α + ε,    α ← T·α + η,    var ε = H,    var η = Q,    cov(η, ε) = S,
//
// a step is, with a mean a for each column,
//
//	v = y - Z·a,    F = Z·P·Zᵀ + H,    K = T·P·Zᵀ + S,    a ← T·a + K·v/F,    P ← T·P·Tᵀ + Q - K·Kᵀ/F.
//
// Unlike package kalman's, its matrices are functions of a few parameters in the lane's own state, so that
// a new point of a search costs a few words and no new table.

// system is a model's matrices at one step.
type system struct {
	loading    []lanes.Value      // Z
	irregular  lanes.Value        // H
	cross      []lanes.Value      // S
	variances  []lanes.Value      // Q is these on its diagonal,
	noises     [][2][]lanes.Value // and the outer product of each of these pairs.
	transition func(x []lanes.Value) []lanes.Value
	// start sets P₁, and a row for each diffuse direction. Both begin as zeros.
	start func(covariance, directions lanes.Array)
}

// shape is all that a filter's code depends on. It is comparable.
type shape interface {
	words() int   // of parameters
	diffuse() int // directions of the first state
	system(b *lanes.Builder, first lanes.Test, parameters, drifting []lanes.Value) system
	differenced(b *lanes.Builder, parameters []lanes.Value) arma // what [process.lags] leave
}

// recordFilter records a step on a row of drifting regressors, fixed regressors and a value. With writes, it gives
// the variance of the value's prediction, and then the innovations of the fixed regressors and the value, which
// is taken as 0 if it is missing. Those allow for what the earlier steps tell of the diffuse start.
func recordFilter(b *lanes.Builder, k programKey) {
	d, given := k.shape.diffuse(), k.columns-k.drifting
	lane, row := newLane(b, k.shape.words(), d+given), b.Read(dataSlot, 1, k.columns).Values()
	s := k.shape.system(b, lane.first, lane.parameters, row[:k.drifting])
	m := len(s.loading)
	covariance, means := newState(b, m, m), newState(b, d+given, m)
	b.When(lane.first, func() {
		wipe(b, covariance)
		wipe(b, means)
		s.start(covariance, means)
	})
	observe := func(x []lanes.Value) lanes.Value {
		sum := b.Const(0)
		for i, z := range s.loading {
			sum = b.MulAdd(z, x[i], sum)
		}
		return sum
	}

	half, projected := b.NewArray(m, m), b.NewArray(1, m) // P·Tᵀ and P·Zᵀ
	b.Loop(m, false, func(i lanes.Index) {
		x := covariance.Row(i).Values()
		projected.Put(i, observe(x))
		half.Row(i).PutAll(s.transition(x))
	})
	variance, gain := b.Add(observe(projected.Values()), s.irregular), s.transition(projected.Values())
	for i, v := range s.cross {
		gain[i] = b.Add(gain[i], v)
	}
	missing := lanes.IsNaN(row[k.columns-1])
	row[k.columns-1] = b.Select(missing, b.Const(0), row[k.columns-1])
	precision := b.Select(missing, b.Const(0), lane.weigh(b.Select(missing, b.Const(1), variance)))

	innovations := b.List(append(zeros(b, d), row[k.drifting:]...)...)
	b.Loop(d+given, false, func(c lanes.Index) {
		a := means.Row(c).Values()
		v := flush(b, b.Sub(innovations.Get(c), observe(a)))
		innovations.Put(c, v)
		means.Row(c).PutAll(addScaled(b, s.transition(a), b.Mul(v, precision), gain))
	})
	s.predictCovariance(b, covariance, half, gain, precision)

	var pivots lanes.Array
	if k.writes {
		pivots = b.Vector(d, func(i lanes.Index) lanes.Value { return lane.factor.At(i, i) })
	}
	weight := lane.addRow(innovations, 0, d, precision)
	if k.writes {
		unknown := b.Sum(d, func(i lanes.Index) lanes.Value {
			return b.Div(b.Mul(innovations.Get(i), innovations.Get(i)), pivots.Get(i))
		})
		b.Write(innovationSlot, b.List(append([]lanes.Value{b.Add(variance, unknown)}, innovations.Values()[d:]...)...))
	}
	lane.addRow(innovations, d, d+given, weight)
}

// predictCovariance sets P, given P·Tᵀ.
func (s system) predictCovariance(b *lanes.Builder, covariance, half lanes.Array, gain []lanes.Value, precision lanes.Value) {
	pairs := append([][2][]lanes.Value{{addScaled(b, zeros(b, len(gain)), b.Neg(precision), gain), gain}}, s.noises...)
	factors := make([]lanes.Array, len(pairs))
	for p, pair := range pairs {
		factors[p] = b.List(pair[0]...)
	}
	b.Loop(len(gain), false, func(i lanes.Index) {
		x := s.transition(half.T().Row(i).Values())
		for p, pair := range pairs {
			addScaled(b, x, factors[p].Get(i), pair[1])
		}
		covariance.Row(i).PutAll(x)
	})
	for i, v := range s.variances {
		if at := lanes.I(i); !b.Is(v, 0) {
			covariance.Set(at, at, b.Add(covariance.At(at, at), v))
		}
	}
}

// addScaled adds scale·x to dst, and returns it.
func addScaled(b *lanes.Builder, dst []lanes.Value, scale lanes.Value, x []lanes.Value) []lanes.Value {
	for i := range dst {
		dst[i] = b.MulAdd(scale, x[i], dst[i])
	}
	return dst
}
