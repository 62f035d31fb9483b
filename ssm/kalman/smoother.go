package kalman

import "github.com/mote/mote/kernels/lanes"

// This is the disturbance smoother of D&K §4.5, with the state smoother of §4.4. It runs backwards from r = 0 and N = 0.
// With the gain K, and the filtered mean a and covariance P of filter.go, a step is
//
//	r̃ = Tᵀ·r                 M = Tᵀ·N·T
//	u = F⁻¹·v - Kᵀ·r̃         D = F⁻¹ + Kᵀ·M·K                          the smoothing error and its variance
//	α̂ = a + P·r̃              V = P - P·M·P                             the smoothed state
//	r ← Zᵀ·u + r̃             N ← M + Zᵀ·D·Z - Zᵀ·Kᵀ·M - M·K·Z
//
// It is the RTS smoother of ud.go in other terms, and inverts no P. The last line is that of D&K with their L = T - T·K·Z
// multiplied out, since L is dense even where T and Z are sparse.

// backStep is the quantities of a step of the smoother. Only those that the task needs are set.
type backStep struct {
	transition operator
	r, u       lanes.Array // r is as the step began
	smoothed   lanes.Array // α̂
	n, m       lanes.Array // N is as the step began
	filtered   lanes.Array // P
	unmix      lanes.Array // L
	// D, Kᵀ and Kᵀ·M are those of the sequential innovations, since D itself would cost the cube of the observed values.
	d, gain, gainM lanes.Array
}

const (
	rField = "r"
	nField = "N"
)

// smoothsStates reports whether the smoother needs α̂.
func (p *program) smoothsStates() bool {
	return p.task == smoothTask || p.wanted[partT] || p.wanted[partZ] || p.wanted[partMoments]
}

// smoothsVariances reports whether it needs N.
func (p *program) smoothsVariances() bool {
	if p.task != gradientTask {
		return p.spread != MeansOnly
	}
	return p.smoothsStates() || p.wanted[partQ] || p.wanted[partH] || p.wanted[partP1]
}

func (p *program) saveForDisturbanceSmoother(u update, innovations, filtered lanes.Array) {
	p.Write(innovationSlot, p.scaleRows(u.precisions, innovations))
	p.Write(gainSlot, u.gain.T())
	if p.obsDim > 1 {
		p.Write(unmixSlot, u.unmix.T())
	}
	if p.smoothsVariances() {
		p.Write(precisionSlot, u.precisions)
	}
	if p.smoothsStates() {
		p.Write(savedMeanSlot, filtered)
		p.Write(savedCovarianceSlot, u.filtered)
	}
}

// disturbanceSmoother records the reverse pass, for smoothed states or for a gradient.
func (p *program) disturbanceSmoother() {
	n, m := p.states, p.obsDim
	doubt, begun, sums := p.newDoubt(), p.newBegun(), p.newGradientSums()
	p.endSums()
	unknown := p.finalLeastSquares(begun)
	read := func(slot, rows int) lanes.Array {
		saved := p.Read(slot, rows, unknown.columns())
		if p.task == gradientTask {
			return unknown.standardise(saved)
		}
		return saved
	}
	s := backStep{transition: p.operator(partT), r: p.state(rField, n, unknown.columns(), nil), gain: p.Read(gainSlot, m, n)}
	back, loadings := s.transition.transposed(), p.operator(partZ).transposed()
	if m > 1 {
		s.unmix = p.Read(unmixSlot, m, m).T()
	}

	moved := p.apply(back, s.r)
	s.u = read(innovationSlot, m)
	p.subtractFrom(s.u, p.product(s.gain, moved))
	p.solveLowerTransposed(s.unmix, s.u)
	if p.smoothsStates() {
		s.filtered = p.Read(savedCovarianceSlot, n, n)
		s.smoothed = p.corrected(read(savedMeanSlot, n), p.product(s.filtered, moved))
	}
	if p.smoothsVariances() {
		p.smoothVariances(&s, back)
	}

	if p.task == gradientTask {
		p.addGradients(sums, s)
	} else {
		p.report(meanSlot, unknown, s.smoothed, p.smoothedSpread(s, doubt), nil)
	}

	p.setApplied(s.r, loadings, s.u, p.plus(moved))
	if p.smoothsVariances() {
		// With Y = D·Z/2 - Kᵀ·M, the new N is M + Zᵀ·Y + Yᵀ·Z.
		z := p.copyOf(p.matrix(partZ))
		p.solveLower(s.unmix, z)
		dz := p.product(s.d, z)
		y := p.matrixOf(m, n, func(i, j lanes.Index) lanes.Value { return p.Sub(p.Mul(dz.At(i, j), p.Const(0.5)), s.gainM.At(i, j)) })
		half := p.apply(loadings, p.mixed(s, y))
		s.n.Fill(func(i, j lanes.Index) lanes.Value { return p.Add(s.m.At(i, j), p.Add(half.At(i, j), half.At(j, i))) })
	}
	p.setStartGradients(s)
}

// smoothVariances finds M, Kᵀ·M and D.
func (p *program) smoothVariances(s *backStep, back operator) {
	n, m := p.states, p.obsDim
	s.n, s.m = p.state(nField, n, n, nil), p.newMatrix(n, n)
	p.setCongruent(s.m, back, p.apply(back, s.n), plain)
	s.gainM = p.product(s.gain, s.m)
	s.d = p.spreadOf(Covariances, s.gainM, s.gain, plain)
	precisions := p.Read(precisionSlot, 1, m)
	p.For(m, func(i lanes.Index) { s.d.Set(i, i, p.Add(s.d.At(i, i), precisions.Get(i))) })
}

// mixed returns L⁻ᵀ·x, which turns a row for each sequential innovation into one for each observed value.
func (p *program) mixed(s backStep, x lanes.Array) lanes.Array {
	x = p.copyOf(x)
	p.solveLowerTransposed(s.unmix, x)
	return x
}

// smoothedCovariance returns as much as is wanted of V.
func (p *program) smoothedCovariance(s backStep, spread Spread) lanes.Array {
	covariance := s.filtered // It is symmetric, so it can be read in whichever order suits the product.
	if spread == Covariances {
		covariance = covariance.T()
	}
	return p.spreadOf(spread, p.product(s.filtered, s.m), covariance, p.takenFrom(s.filtered))
}

// smoothedSpread returns V if it is wanted, and watches how far it cancels.
func (p *program) smoothedSpread(s backStep, d doubt) lanes.Array {
	if p.spread == MeansOnly {
		return lanes.Array{}
	}
	n := p.states
	peaks := p.state("peaks", 1, n, nil) // the largest terms of each diagonal element of M so far
	p.raisePeaks(peaks, p.termSizes(s.transition.transposed(), p.diagonal(s.n), p.matrixOf(1, n, p.zero)))
	spread := p.smoothedCovariance(s, p.spread)
	terms := p.termSizes(operator{rows: n, cols: n, dense: s.filtered.T()}, peaks, p.diagonal(s.filtered))
	p.vetSpread(d, spread, terms, p.varianceFloors())
	return spread
}
