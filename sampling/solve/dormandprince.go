package solve

// Dormand and Prince's (1980) Runge-Kutta pair of orders 5 and 4, with the continuous extension of Hairer, Nørsett and
// Wanner (1993, section II.6). The steps are chosen by the rules that Stan's ode_rk45 has from Boost.Odeint, so
// that under a loose tolerance the two make the same errors:
//
//	error = max |estimate| / (absolute + relative·(|z| + h·|z'|)),  at the start of the step
//	above 1    reject, and multiply h by 0.9·error^(-1/3), but by at least 1/5
//	below 1/2  multiply h by 0.9·error^(-1/5), but by at most 4.5
//
// The last two stages are at one time, so their rates over their states estimate the largest eigenvalue λ. Where h·λ is near
// the edge of stability at 3.3, step after step, the system is stiff (Hairer and Wanner 1996, section IV.2).

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

const stages = 7

// The method gives up after this many steps whose h·λ is above nearEdge.
const mostAtEdge, nearEdge = 500, 2.5

// The tableau lacks the first stage. Its last row gives the step, and so the next step's first stage.
var (
	stageTimes = []float64{1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1}
	tableau    = []float64{
		1.0 / 5, 0, 0, 0, 0, 0,
		3.0 / 40, 9.0 / 40, 0, 0, 0, 0,
		44.0 / 45, -56.0 / 15, 32.0 / 9, 0, 0, 0,
		19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729, 0, 0,
		9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656, 0,
		35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84,
	}
	errorWeights = [stages]float64{71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40}
	// At the share θ of a step, each stage's weight is that of Hermite's cubic, plus θ²·(1 - θ)² times one of these lines.
	bulges = [stages][]float64{
		{-5 * 2558722523.0 / 11282082432, 5 * 31403016.0 / 11282082432},
		{0},
		{100 * 882725551.0 / 32700410799, -100 * 15701508.0 / 32700410799},
		{-25 * 443332067.0 / 1880347072, 25 * 31403016.0 / 1880347072},
		{32805 * 23143187.0 / 199316789632, -32805 * 3489224.0 / 199316789632},
		{-55 * 29972135.0 / 822651844, 55 * 7076736.0 / 822651844},
		{10 * 7414447.0 / 29380423, -10 * 829305.0 / 29380423},
	}
)

type dormandPrince struct {
	system
	before, after array // the states at the two ends of the last attempt
	rates         stack
	next, taken   word // the length of the next attempt; and of the last, or 0 if it was rejected
	atEdge        word // counts steps
}

func newDormandPrince(s system, start value) dormandPrince {
	const firstStep = 0.1
	word := func(x float64) word { return newWord(s.builder, s.Const(x)) }
	m := dormandPrince{s, s.initial(start), s.initial(start), s.newStack(stages), word(firstStep), word(1), word(0)}
	m.rates.Fill(func(_, _ index) value { return s.Const(0) })
	s.setRates(m.rates.state(lanes.I(stages-1)), start, m.after)
	return m
}

// weighted returns an element of a sum of the stages.
func (m dormandPrince) weighted(weights [stages]value, i, j index) value {
	sum := m.Const(0)
	for k, w := range weights {
		sum = m.MulAdd(w, m.rates.state(lanes.I(k)).At(i, j), sum)
	}
	return sum
}

func (m dormandPrince) attempt(t, end value) value {
	moved, firstRate, lastRate := m.Above(m.taken.get(), 0), m.rates.state(first), m.rates.state(lanes.I(stages-1))
	m.before.Fill(func(i, j index) value { return m.Select(moved, m.after.At(i, j), m.before.At(i, j)) })
	firstRate.Fill(func(i, j index) value { return m.Select(moved, lastRate.At(i, j), firstRate.At(i, j)) })

	inside := lanes.IsLess(m.Add(t, m.next.get()), end)
	h := m.Select(inside, m.next.get(), m.Sub(end, t))
	z, rates := m.NewArray(m.rows, m.n), m.newStack(stages) // No lane need be kept from changing these.
	rates.state(first).Fill(firstRate.At)
	m.For(stages-1, func(k index) {
		row, next := m.Data(tableau).View(first, k.Times(stages-1), 1, stages-1), k.Plus(lanes.I(1))
		z.Fill(func(i, j index) value {
			sum := m.UpTo(next, stages-1, []value{m.Const(0)}, func(l index, sum []value) {
				sum[0] = m.MulAdd(row.Get(l), rates.state(l).At(i, j), sum[0])
			})
			return m.MulAdd(h, sum[0], m.before.At(i, j))
		})
		m.setRates(rates.state(next), m.MulAdd(h, m.Data(stageTimes).Get(k), t), z)
	})
	m.after.Fill(z.At)
	m.For(stages, func(k index) { m.rates.state(k).Fill(rates.state(k).At) })

	var weights [stages]value
	for k, w := range errorWeights {
		weights[k] = m.Mul(h, m.Const(w))
	}
	err := largest(m.builder, m.rows, m.n, func(i, j index) value {
		return m.Div(m.weighted(weights, i, j), m.tolerance(m.MulAdd(h, m.Abs(firstRate.At(i, j)), m.Abs(m.before.At(i, j)))))
	})
	rejected := m.Above(err, 1)
	growth := m.Max(m.Const(0.2), m.Min(m.Const(4.5), m.growth(err, m.Select(rejected, m.Const(3), m.Const(5)))))
	next := m.Mul(h, m.Select(rejected, growth, m.Select(m.Below(err, 0.5), growth, m.Const(1))))
	m.next.set(next)
	m.taken.set(m.Select(rejected, m.Const(0), h))
	m.atEdge.set(m.Add(m.atEdge.get(), m.Select(rejected, m.Const(0), m.Flag(m.isAtEdge()))))
	reached := m.Select(rejected, m.orStalled(t, next), m.Select(inside, m.Add(t, h), end))
	return m.Select(m.gaveUp(), m.Const(math.NaN()), reached)
}

func (m dormandPrince) gaveUp() lanes.Test { return m.Above(m.atEdge.get(), mostAtEdge) }

// isAtEdge compares the gaps between the last two stages: of their rates, and of their states over h.
func (m dormandPrince) isAtEdge() lanes.Test {
	const width = stages - 1
	var ofRates, ofStates [stages]value
	for k := range width {
		ofRates[k], ofStates[k] = m.Const(0), m.Const(tableau[(width-1)*width+k]-tableau[(width-2)*width+k])
	}
	ofRates[width-1], ofRates[width], ofStates[width] = m.Const(-1), m.Const(1), m.Const(0)
	gap := func(weights [stages]value) value {
		return largest(m.builder, m.rows, m.n, func(i, j index) value { return m.weighted(weights, i, j) })
	}
	return lanes.IsLess(m.Mul(gap(ofStates), m.Const(nearEdge)), gap(ofRates))
}

func (m dormandPrince) interpolate(z array, time, t value) {
	h := m.taken.get()
	rest := m.Div(m.Sub(t, time), h)
	share := m.Sub(m.Const(1), rest)
	both := m.Mul(share, rest)
	rise := m.Mul(m.Mul(share, share), m.MulSub(share, m.Const(2), m.Const(3)))
	var weights [stages]value
	for k, bulge := range bulges {
		weights[k] = m.Mul(m.Mul(both, both), special.Polynomial(m.builder, share, bulge))
	}
	for k, w := range tableau[len(tableau)-(stages-1):] {
		weights[k] = m.MulAdd(rise, m.Const(w), weights[k])
	}
	weights[0], weights[stages-1] = m.MulAdd(both, rest, weights[0]), m.MulSub(both, share, weights[stages-1])
	z.Fill(func(i, j index) value { return m.MulAdd(h, m.weighted(weights, i, j), m.before.At(i, j)) })
}
