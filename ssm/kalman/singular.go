package kalman

import (
	"cmp"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Where observations have no noise, an innovation's variance F may be zero. Such a value adds nothing to the likelihood
// (D&K §6.4), and must be as predicted. The UD form then needs two more things.
//
// It must tell a zero from a trace of rounding, which would add about 37 to the log-likelihood. So its sums are careful:
// one that has all but cancelled is zero.
//
// With F = 0 there is no gain, so nothing checks the rounding of the mean, which may grow at each step. So each noise gets
// an infinitesimal variance. A value whose F is only that still adds nothing to the likelihood, but it corrects the state.

const (
	// lastPlaces is the share of its terms that rounding may leave of a sum: some dozens of units in their last place.
	lastPlaces = 1e-14
	// cancelled is the share of its terms below which a careful sum is zero. It leaves room for five digits of growth in rounding.
	cancelled = 1e-11
	// infinitesimal is that variance, for a noise of size 1. Sizes are taken to lie within a factor of widestScale of 1.
	infinitesimal, widestScale = 1e-230, 1e30
	// infinitesimalBelow is the variance below which one stands for zero.
	infinitesimalBelow = 1e-170
	// asPredicted is the share of its terms by which a value without variance may miss its prediction: half its digits.
	asPredicted = 1e-8
)

// infinitesimals returns one for each variable of Q or H, in that variable's units.
func (s *system) infinitesimals(id partID) []float64 {
	scaled := func(size float64) float64 {
		return infinitesimal * min(max(cmp.Or(size, 1), 1/widestScale), widestScale)
	}
	n := s.states
	states := make([]float64, n)
	for j := range states {
		states[j] = scaled(cmp.Or(s.parts[partQ][j*n+j], s.parts[partP1][j*n+j]))
	}
	if id == partQ {
		return states
	}
	observed := make([]float64, s.obsDim)
	for i := range observed {
		for j, loading := range s.parts[partZ][i*n:][:n] {
			observed[i] += loading * loading * states[j]
		}
		observed[i] = scaled(observed[i] / infinitesimal)
	}
	return observed
}

func (p *program) withoutInfinitesimals(spread lanes.Array) lanes.Array {
	return p.matrixOf(spread.Rows, spread.Cols, func(i, j lanes.Index) lanes.Value {
		return p.unless(p.Below(p.Abs(spread.At(i, j)), infinitesimalBelow), spread.At(i, j))
	})
}

// checkExactValues fails a step in which a value without variance is not as predicted. It returns the precisions with
// zeros for such values. An infinitesimal variance shows how far rounding may have grown while it went unchecked.
func (p *program) checkExactValues(tally *recur.Tally, s step, mean, innovations, precisions lanes.Array) lanes.Array {
	least := p.constant(1, p.obsDim, func(m *laneModel) []float64 { return m.infinitesimals(partH) })
	terms := p.apply(p.mapped(s.observation, p.Abs), p.magnitudes(mean))
	counted := p.Vector(p.obsDim, func(i lanes.Index) lanes.Value {
		return p.unless(p.Above(precisions.Get(i), 1/infinitesimalBelow), precisions.Get(i))
	})
	excess := p.Over(p.obsDim, lanes.Largest, func(i lanes.Index) lanes.Value {
		growth := p.Div(p.Const(lastPlaces/asPredicted), p.Sqrt(p.Mul(precisions.Get(i), least.Get(i))))
		growth = p.Max(p.unless(p.Equals(precisions.Get(i), 0), growth), p.Const(1))
		size := p.Mul(p.Add(p.Abs(s.y.Get(i)), terms.At(i, first)), growth)
		return p.unless(p.Above(counted.Get(i), 0), p.Abs(p.clean(innovations.At(i, first), size, asPredicted)))
	})
	tally.FailIf(p.Above(excess, 0))
	return counted
}

// watchTraces doubts an innovation's variance that is far below its noises' and yet not infinitesimal.
// It may be a trace of rounding, or finer than the data's digits.
func (p *program) watchTraces(d doubt, variances lanes.Array) {
	const leastShare = 1e-16 // A deviation then keeps half its digits.
	least := p.constant(1, p.obsDim, func(m *laneModel) []float64 {
		least := make([]float64, m.obsDim)
		for i := range least {
			least[i] = leastShare * m.freshVariance(i)
		}
		return least
	})
	d.raise(p.obsDim, func(i lanes.Index) lanes.Value {
		v := variances.Get(i)
		return p.Select(lanes.IsLess(v, least.Get(i)), p.Flag(p.Above(v, infinitesimalBelow)), p.Const(0))
	})
}

// rounding is how a careful Gram-Schmidt tells a real factor from a trace. A nil one does nothing.
type rounding struct {
	sizes lanes.Array // of all that has gone into each factor
	// If counting, sources is how many have a variance that no innovation has used up. When none is left,
	// any factor on them is rounding, however far small pivots have magnified it. live is 0 for those, and else 1.
	counting bool
	sources  lanes.Value
	live     lanes.Array
}

// newRounding returns that of rows that have no history. It counts the sources if it is given their variances.
func (a algebra) newRounding(rows, variances lanes.Array) *rounding {
	if !a.careful {
		return nil
	}
	r := &rounding{sizes: a.magnitudes(rows), counting: variances.Cols > 0}
	if r.counting {
		r.sources = a.Over(variances.Cols, lanes.Sum, func(j lanes.Index) lanes.Value {
			return a.Flag(a.Above(variances.Get(j), infinitesimalBelow))
		})
	}
	return r
}

// spend counts an innovation of that variance.
func (r *rounding) spend(a algebra, innovation lanes.Value, variances lanes.Array) {
	if r == nil || !r.counting {
		return
	}
	r.sources = a.Sub(r.sources, a.Flag(a.Above(innovation, infinitesimalBelow)))
	some := a.Flag(a.Above(r.sources, 0))
	r.live = a.Vector(variances.Cols, func(j lanes.Index) lanes.Value {
		return a.Select(a.Above(variances.Get(j), infinitesimalBelow), some, a.Const(1))
	})
}

// cleaned returns the new factor at (row, col), from which a multiple of the pivot row's factor was just taken.
func (r *rounding) cleaned(a algebra, value lanes.Value, row, pivotRow, col lanes.Index, multiple, pivot lanes.Value) lanes.Value {
	// mostInherited bounds how many times its own size the rounding of a pivot's factor is taken
	// to stem from. Unbounded, that compounds over the pivots until real factors look like traces.
	const mostInherited = 100
	if r == nil {
		return value
	}
	if !a.Is(multiple, 0) && !a.Is(pivot, 0) {
		inherited := a.Min(r.sizes.At(pivotRow, col), a.Mul(a.Abs(pivot), a.Const(mostInherited)))
		size := a.MulAdd(a.Abs(multiple), inherited, r.sizes.At(row, col))
		r.sizes.Set(row, col, size)
		value = a.clean(value, size, cancelled)
	}
	if r.counting {
		value = a.Mul(value, r.live.Get(col))
	}
	return value
}
