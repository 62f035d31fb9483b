package kalman

import (
	"cmp"
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Where more values are observed exactly than there are noises, some have no variance, and so no gain.
// Nothing then checks the rounding of the state, which may grow at each step. So each noise gets an
// infinitesimal variance in the directions in which it has none, as a diffuse state has an infinite
// one. Those observations add nothing to the likelihood, as before, but they correct the state.

// asPredicted is the share of its terms by which an observation without variance may miss its prediction.
const asPredicted = 1e-8

// redundant reports whether an observation may go on having no variance.
func (m Model) redundant() bool {
	if m.sizes().seen == 1 && m.ObservationNoise.At(0, 0) > 0 { // the commonest case, without factoring
		return false
	}
	_, noise := recur.LDL(m.ObservationNoise)
	return slices.Min(noise) == 0 && !m.surprises(m.ProcessNoise)
}

// leastProcessNoise returns an infinitesimal variance for each state, in its own units.
func (m Model) leastProcessNoise() []float64 {
	least, known := diagonalOf(m.ProcessNoise), m.known()
	for i, v := range least {
		least[i] = infinitesimal(cmp.Or(v, known.At(i, i)))
	}
	return least
}

// leastObservationNoise returns one for each observed value: that of the states in it.
func (m Model) leastObservationNoise() []float64 {
	least, states := make([]float64, m.sizes().seen), m.leastProcessNoise()
	for i := range least {
		for j, loading := range m.Observation.RawRowView(i) {
			least[i] += loading * loading * states[j]
		}
		least[i] = infinitesimal(least[i] / recur.Infinitesimal)
	}
	return least
}

// infinitesimal follows a scale as far as it stays well within the range of such variances.
func infinitesimal(scale float64) float64 {
	const widest = 1e30
	return recur.Infinitesimal * min(max(cmp.Or(scale, 1), 1/widest), widest)
}

// checkPredicted fails a step in which an observation without variance is not as predicted. It returns the inverses
// of the variances with zeros for those. An infinitesimal variance shows how far rounding has grown while it went unchecked.
func (p *program) checkPredicted(tally *recur.Tally, y, errors, terms, inverses lanes.Array) lanes.Array {
	const rounding = 1e-14
	zero, least := p.Const(0), p.param(1, p.seen, Model.leastObservationNoise)
	counted := p.Vector(p.seen, func(j lanes.Index) lanes.Value {
		return p.unless(p.Above(inverses.Get(j), 1/recur.InfinitesimalBelow), inverses.Get(j))
	})
	excess := p.Over(p.seen, lanes.Largest, func(j lanes.Index) lanes.Value {
		size := p.Add(p.Abs(y.Get(j)), terms.Get(j))
		if p.redundant {
			growth := p.Div(p.Const(rounding/asPredicted), p.Sqrt(p.Mul(inverses.Get(j), least.Get(j))))
			size = p.Mul(size, p.Select(lanes.IsEqual(inverses.Get(j), zero), p.Const(1), p.Max(growth, p.Const(1))))
		}
		return p.Select(lanes.IsEqual(counted.Get(j), zero), p.Abs(p.Clean(errors.Get(j), size, asPredicted)), zero)
	})
	tally.FailIf(lanes.IsLess(zero, excess))
	return counted
}

// markLimits replaces the variances and covariances that stand for infinity or zero.
func markLimits(spreads []float64) {
	for i, v := range spreads {
		if math.Abs(v) > infiniteAbove {
			spreads[i] = math.Copysign(math.Inf(1), v)
		} else if math.Abs(v) < recur.InfinitesimalBelow {
			spreads[i] = 0
		}
	}
}
