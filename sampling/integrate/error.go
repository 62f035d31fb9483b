package integrate

import "math"

// A sample's variance is too small just when the sample has missed what matters: the far end of a skewed
// tail, or the thin side of a jump. The standard error allows for a few more points of such a kind,
// as the interval of Agresti and Coull (1998) does for a proportion. That costs little when there are many like them.

// extent is the range of some values.
type extent struct{ least, most float64 }

// asymmetry returns the square of how much further the values reach on one side of their mean than
// on the other, as a share of their sum of squares. It is near 1 if one value has all the variance.
func (e extent) asymmetry(mean, squares float64) float64 {
	if squares <= 0 {
		return 0
	}
	excess := (e.most - mean) - (mean - e.least)
	return min(excess*excess/squares, 1)
}

// asymmetry returns the greatest among a group's outputs.
func (t *tally) asymmetry(group int) (greatest float64) {
	m := t.groups[group]
	for i, e := range m.extents {
		greatest = max(greatest, e.asymmetry(t.origin[i]+m.mean[i], m.product(i, i)))
	}
	return greatest
}

// forSkew returns the share of a variance to add to it, for values that are so asymmetric. It is fitted so that intervals
// cover 95% for log-normals up to σ = 2, from a few hundred points. It is nothing for values with short or even tails.
func forSkew(asymmetry float64) float64 {
	return min(asymmetry*(5+70*asymmetry), 8)
}

// standardError returns that of a combination's mean, given the design's estimate.
func (r *run) standardError(a combination, e estimate) float64 {
	return max(math.Sqrt(e.variance+max(r.skewVariance(a, e), r.jumpVariance(a, e))), r.leastError())
}

// skewVariance allows for the far end of a tail.
func (r *run) skewVariance(a combination, e estimate) (sum float64) {
	t := r.tally
	switch d := r.design.(type) {
	case scrambled:
		// The scrambles' means show a tail that the nets leave, and the single values one that is too sparse for them.
		single := 0.0
		for _, w := range r.tailed() {
			single = max(single, w.tally.asymmetry(0))
		}
		const byChance = 0.02 // about the mean asymmetry of 32 normal values
		return (forSkew(max(d.asymmetry(t, a)-byChance, 0)) + forSkew(single)) * e.variance
	case *stratified:
		for g, m := range t.groups {
			sum += forSkew(t.asymmetry(g)) * m.estimate(a).variance
		}
		return sum / float64(d.groups()*d.groups())
	case controlled:
		// The residuals are not kept. They have the terms' tail unless the controls explain nearly all,
		// and what a line leaves of a curve is as asymmetric as a square is.
		const leastLeft, ofSquare = 0.25, 2
		m := t.groups[0]
		if plain := m.estimate(a).variance; plain > 0 {
			return forSkew(max(t.asymmetry(0)/max(e.variance/plain, leastLeft), ofSquare/m.n)) * e.variance
		}
	}
	return forSkew(t.asymmetry(0)) * e.variance
}

// jumpVariance allows for a jump with no point on its thin side.
func (r *run) jumpVariance(a combination, e estimate) (variance float64) {
	const points = 1.5    // as a standard error; twice it is the "rule of three"
	const agreeing = 1e-4 // of one point's effect, which only an accident or an exact symmetry gives
	onePoint := r.terms.width() / r.terms.count()
	if d, ok := r.design.(*stratified); ok {
		variance = d.edgeVariance(r.tally, a)
	}
	// Mirror images share one edge, at the centre, which nothing moves.
	if r.terms.stepped() || r.Method == Antithetic && math.Sqrt(e.variance) < agreeing*onePoint {
		variance = max(variance, onePoint*onePoint)
	}
	return points * points * variance
}

// leastError bounds rounding, of the terms and at the ends, and the far end of a tail, of which each scramble has one point.
func (r *run) leastError() float64 {
	w := r.terms
	if w.constant() {
		return 0
	}
	rounding := 0x1p-53*w.size/w.count() + 0x1p-50*w.width()
	if r.needsLogs() {
		_, logVolume := r.space.volume()
		rounding *= 1 + 2*(math.Abs(w.logScale)+math.Abs(logVolume))
	}
	if r.Method == Sobol && !r.SelfNormalise {
		return max(rounding, r.ends.blurred()/w.count(), w.tail().spread(float64(r.design.groups()))/w.count())
	}
	return rounding
}
