package forecast

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// The exact likelihood of a stationary ARMA series without gaps needs no covariance matrix. From one step to the next that
// changes by a matrix of rank one, and the Chandrasekhar recursions carry only its factor l (Morf, Sidhu and Kailath 1974;
// Mélard 1984). With the autoregressive coefficients φ, the innovation v and its variance F, and g = (Kalman gain - φ)·F,
//
//	v = y - a₁,    aᵢ ← aᵢ₊₁ + φᵢ·y + gᵢ·v/F,
//	ρ = l₁/F,      gᵢ ← gᵢ - ρ·lᵢ₊₁,    lᵢ ← lᵢ₊₁ - ρ·gᵢ,    F ← F - ρ·l₁.
//
// So a step costs three products for each lag, where the Kalman filter's costs some for each pair of lags.
//
// The differences of ARIMA are such a series, and so are those of a structural model with dummy seasons. A gap is filled with
// any value and gets a regressor of its own, whose weight is diffuse. That leaves the exact likelihood of the other values
// (Gómez, Maravall and Peña 1999).

// arma is the process ar(B)·y = the sum of some independent noises.
type arma struct {
	ar     polynomial
	noises []noise
}

// noise is white noise, times a product of polynomials in the lag.
type noise struct {
	variance lanes.Value
	factors  []polynomial
}

// states returns the longest lag.
func (p arma) states() int {
	longest := max(len(p.ar)-1, 1)
	for _, n := range p.noises {
		degree := 0
		for _, factor := range n.factors {
			degree += len(factor) - 1
		}
		longest = max(longest, degree)
	}
	return longest
}

// autocovariances returns those of the sum of the noises, from the lag 0.
func (p arma) autocovariances(b *lanes.Builder) polynomial {
	sum := zeros(b, p.states()+1)
	for _, n := range p.noises {
		spectrum := polynomial{b.Const(1)}
		for _, factor := range n.factors {
			reversed := slices.Clone(factor)
			slices.Reverse(reversed)
			spectrum = spectrum.times(b, factor.times(b, reversed))
		}
		half := spectrum[len(spectrum)/2:]
		addScaled(b, sum[:len(half)], n.variance, half)
	}
	return sum
}

// recordChandrasekhar records a step on the differences of a row: of the gaps' regressors, the fixed ones and a value.
func recordChandrasekhar(b *lanes.Builder, k programKey) {
	columns := k.gaps + k.columns
	lane := newLane(b, k.shape.words(), columns)
	process := k.shape.differenced(b, lane.parameters)
	r := process.states()
	phi := process.ar.padded(b, r)[1:] // with the opposite sign
	variance, g, l, means := newState(b, 1, 1), newState(b, 1, r), newState(b, 1, r), newState(b, columns, r)
	b.When(lane.first, func() {
		f, gain := process.firstGain(b)
		variance.PutAll([]lanes.Value{f})
		l.PutAll(gain)
		for i, x := range gain {
			g.Put(lanes.I(i), b.MulAdd(phi[i], f, x))
		}
		wipe(b, means)
	})

	row, f := b.Read(dataSlot, 1, columns), variance.Get(lanes.I(0))
	precision := lane.weigh(f)
	after := func(x lanes.Array, i int) lanes.Value {
		if i+1 == r {
			return b.Const(0)
		}
		return x.Get(lanes.I(i + 1))
	}
	innovations := b.NewArray(1, columns)
	b.For(columns, func(c lanes.Index) {
		y, a := row.Get(c), means.Row(c)
		v := b.Sub(y, a.Get(lanes.I(0)))
		if k.gaps > 0 { // The effect of a gap dies away.
			v = flush(b, v)
		}
		innovations.Put(c, v)
		scaled := b.Mul(v, precision)
		for i := range r {
			a.Put(lanes.I(i), b.MulAdd(g.Get(lanes.I(i)), scaled, b.MulSub(phi[i], y, after(a, i))))
		}
	})
	lane.addRow(innovations, 0, columns, precision)

	lead := l.Get(lanes.I(0))
	rho := flush(b, b.Mul(lead, precision))
	variance.Put(lanes.I(0), b.MulSub(rho, lead, f))
	for i := range r {
		gain, next := g.Get(lanes.I(i)), after(l, i)
		g.Put(lanes.I(i), b.MulSub(rho, next, gain))
		l.Put(lanes.I(i), b.MulSub(rho, gain, next))
	}
}

// firstGain returns the variance γ₀ of the process, and a coefficient for each state of ar(z)·Σ γᵢ·zⁱ over i > 0,
// which are the first Kalman gain times γ₀. With the noises' spectrum c, both follow from the x with
//
//	ar(z)·x(1/z) + ar(1/z)·x(z) = c(z),    since x(z)/ar(z) = γ₀/2 + Σ γᵢ·zⁱ.
func (p arma) firstGain(b *lanes.Builder) (variance lanes.Value, gain []lanes.Value) {
	r, x := p.states(), p.autocovariances(b)
	if len(p.ar) == 1 {
		return x[0], x[1:]
	}
	ar := p.ar.padded(b, r)
	x = solveSymmetric(b, b.List(ar...), b.List(x...)).Values()
	for i := 1; i <= r; i++ {
		gain = append(gain, b.MulSub(x[0], ar[i], x[i]))
	}
	return b.Add(x[0], x[0]), gain
}

// solveSymmetric solves a(z)·x(1/z) + a(1/z)·x(z) = c(z) in the place of c, and destroys a (Tunnicliffe Wilson 1979). A reflection
// a ← a - k·zⁿ·a(1/z) lowers a's degree and leaves an equation that gives one coefficient. The same reflections then give x.
func solveSymmetric(b *lanes.Builder, a, c lanes.Array) lanes.Array {
	r, origin := a.Cols-1, lanes.I(0)
	pairs := make([]int, r+1) // of coefficients that a reflection mixes, by degree
	for n := range pairs {
		pairs[n] = n/2 + 1
	}
	reflect := func(p lanes.Array, n lanes.Index, k lanes.Value) {
		b.UpTo(b.DataIndex(pairs, n), pairs[r], nil, func(i lanes.Index, _ []lanes.Value) {
			j := n.Plus(i.Times(-1))
			low, high := p.Get(i), p.Get(j)
			p.Put(i, b.MulSub(k, high, low))
			p.Put(j, b.MulSub(k, low, high))
		})
	}
	reflections := b.NewArray(1, r+1)
	inverse := b.Rolled(r, []lanes.Value{b.Const(1)}, func(level lanes.Index, inverse []lanes.Value) {
		n := lanes.I(r).Plus(level.Times(-1))
		k := b.Mul(a.Get(n), inverse[0])
		reflections.Put(n, k)
		reflect(a, n, k)
		inverse[0] = b.Div(b.Const(1), a.Get(origin))
		top := b.Mul(c.Get(n), inverse[0])
		b.UpTo(n, r, nil, func(i lanes.Index, _ []lanes.Value) {
			j := n.Plus(i.Times(-1))
			c.Put(j, b.MulSub(top, a.Get(i), c.Get(j)))
		})
		c.Put(n, top)
	})[0]
	c.Put(origin, b.Mul(c.Get(origin), b.Mul(inverse, b.Const(0.5))))
	b.Loop(r, false, func(level lanes.Index) {
		n := level.Plus(lanes.I(1))
		reflect(c, n, reflections.Get(n))
	})
	return c
}
