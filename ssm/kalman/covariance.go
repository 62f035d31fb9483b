package kalman

import "github.com/mote/mote/kernels/lanes"

// covarianceForm carries P itself, and computes the equations of filter.go as they are written (Kalman 1960).
// That costs a fraction of the UD form. But it subtracts, which leaves in each variance the rounding of the largest
// terms that ever went into it. So it watches how far they cancel, and a lane in doubt runs again in the UD form.
type covarianceForm struct{ *program }

// mostCancelled is how many times smaller than its terms a variance may be. It then has eleven digits left.
const mostCancelled = 1e5

const covarianceField = "covariance"

func (p covarianceForm) filter(s step) (u update) {
	n, m := p.states, p.obsDim
	covariance := p.state(covarianceField, n, n, func(m *laneModel) []float64 { return m.covariance })
	peaks := p.state("peaks", 1, n, nil) // the largest terms of each state's variance so far
	noise, process, floors := p.matrix(partH), p.matrix(partQ), p.varianceFloors()
	factors, filtered := p.kept(m, m+n), p.kept(n, n)
	u.unmix, u.gain, u.precisions = columnsOf(factors, 0, m).T(), columnsOf(factors, m, n).T(), p.kept(1, m)
	p.untilSteady(s, covariance, func() {
		p.raisePeaks(peaks, p.diagonal(covariance))

		// Each observed value has a row of F, and beside it a row of Z·P.
		rows := p.newMatrix(m, m+n)
		variance, cross := columnsOf(rows, 0, m), columnsOf(rows, m, n)
		p.setApplied(cross, s.observation, covariance, plain)
		p.setCongruent(variance, s.observation, cross, p.plus(noise))
		terms := p.termSizes(s.observation, peaks, p.diagonal(noise))
		if p.task == forecastTask {
			p.mirror(variance)
			u.observed = p.partOf(p.spread, variance)
			p.watch(s.doubt, p.diagonal(variance).At, terms)
		}

		// The Kalman gain, and the update.
		variances := p.eliminate(factors, u.precisions, rows, s.missing)
		p.watch(s.doubt, variances.At, p.Vector(m, func(i lanes.Index) lanes.Value {
			return p.unless(s.missing(i), p.Add(terms.Get(i), p.Const(leastVariance*mostCancelled)))
		}))
		p.setSymmetric(filtered, u.gain, cross.T(), p.takenFrom(covariance))
		if p.spread != MeansOnly {
			p.vetSpread(s.doubt, filtered, peaks, floors)
		}

		// The prediction.
		p.setCongruent(covariance, s.transition, p.apply(s.transition, filtered), p.plus(process))
		p.raisePeaks(peaks, p.termSizes(s.transition, p.diagonal(filtered), p.diagonal(process)))
	})
	u.filtered = filtered
	if p.filteredSpread() == Variances {
		u.filtered = p.diagonal(filtered)
	}
	return u
}

// eliminate factors F = L·D·Lᵀ by Gaussian elimination on the rows [F, Z·P], which it leaves as L⁻¹ times themselves.
// It sets scaled to [Lᵀ, the gains as rows] and precisions to 1/D, and returns D. Only the upper half of F is read.
func (p covarianceForm) eliminate(scaled, precisions, rows lanes.Array, missing func(lanes.Index) lanes.Test) lanes.Array {
	m := rows.Rows
	variances := p.NewArray(1, m)
	for i := range m {
		at, cols := lanes.I(i), rows.Cols-i
		pivot, out := block(rows, i, i, 1, cols), block(scaled, i, i, 1, cols)
		if i > 0 {
			p.multiply(out, block(scaled, 0, i, i, 1).T(), block(rows, 0, i, i, cols))
			p.subtractFrom(pivot, out)
		}
		variance := pivot.Get(first)
		precision := p.unless(missing(at), p.Div(p.Const(1), variance))
		variances.Put(at, p.unless(missing(at), variance))
		precisions.Put(at, precision)
		out.Fill(func(_, j lanes.Index) lanes.Value { return p.Mul(pivot.Get(j), precision) })
	}
	return variances
}

func (p covarianceForm) save(u update, _, innovations, filtered lanes.Array) {
	p.saveForDisturbanceSmoother(u, innovations, filtered)
}

func (p covarianceForm) smooth() { p.disturbanceSmoother() }

// partOf returns a copy of as much of a covariance as is wanted.
func (p *program) partOf(spread Spread, covariance lanes.Array) lanes.Array {
	if spread == Variances {
		return p.diagonal(covariance)
	}
	return p.copyOf(covariance)
}

func (p *program) raisePeaks(peaks, terms lanes.Array) {
	peaks.Fill(func(_, j lanes.Index) lanes.Value { return p.Max(peaks.Get(j), terms.Get(j)) })
}

// watch doubts a row of variances if one is NaN, or has cancelled too far below its terms.
func (p *program) watch(d doubt, variances element, terms lanes.Array) {
	d.raise(terms.Cols, func(j lanes.Index) lanes.Value {
		room := p.Sub(p.Mul(variances(first, j), p.Const(mostCancelled)), terms.Get(j))
		return p.unless(lanes.IsEqual(p.Abs(room), room), p.Const(1))
	})
}

// varianceFloors returns, for each state, the variance below which its own digits are not asked for.
// That is 0, unless exact observations make variances vanish. It is then the scale that the noises give the state.
func (p *program) varianceFloors() lanes.Array {
	if !p.exact {
		return p.matrixOf(1, p.states, p.zero)
	}
	return p.constant(1, p.states, func(m *laneModel) []float64 { return m.scales })
}

// vetSpread watches the variances of the states, and zeroes those that exact observations have left as mere rounding.
func (p *program) vetSpread(d doubt, spread, terms, floors lanes.Array) {
	variances := variancesIn(spread)
	p.watch(d, func(i, j lanes.Index) lanes.Value { return p.Add(variances(i, j), floors.Get(j)) }, terms)
	if !p.exact {
		return
	}
	p.For(spread.Cols, func(j lanes.Index) {
		i, variance := j.Times(min(spread.Rows-1, 1)), variances(first, j)
		spread.Set(i, j, p.unless(lanes.IsLess(variance, p.Mul(terms.Get(j), p.Const(lastPlaces))), variance))
	})
}
