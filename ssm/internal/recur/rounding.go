package recur

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Rounding is how a careful algebra tells a real factor from a trace, in some rows of them.
type Rounding struct {
	// Sizes is that of all that has gone into each element.
	Sizes lanes.Array
	// Observed says that every innovation is real, and so uses up a source. Otherwise only the
	// infinite ones count, since a state's may be a trace that does no harm.
	Observed bool
}

// NewRounding returns that of rows that have no history.
func (a Algebra) NewRounding(rows lanes.Array) Rounding {
	if !a.Careful {
		return Rounding{}
	}
	return Rounding{Sizes: a.abs(rows)}
}

// rank counts the sources that no innovation has used up. When none is left, any
// factor on them is rounding, however far small pivots have magnified it.
type rank struct {
	Algebra
	all, infinite lanes.Value
}

func (a Algebra) newRank(variances lanes.Array, observed bool) rank {
	count := func(least float64) lanes.Value {
		return a.Over(variances.Cols, lanes.Sum, func(j lanes.Index) lanes.Value { return a.reaches(variances.Get(j), least) })
	}
	if !observed {
		return rank{a, a.Const(math.MaxInt32), count(InfiniteAbove)}
	}
	return rank{a, count(leastVariance), count(InfiniteAbove)}
}

// reaches returns 1 or 0.
func (a Algebra) reaches(v lanes.Value, least float64) lanes.Value {
	return a.Select(lanes.Test{X: v, Compare: lanes.Less, Y: a.Const(least)}, a.Const(0), a.Const(1))
}

// spend counts an innovation, and returns 1 for each source that a later row may still have a factor on.
func (r *rank) spend(innovation lanes.Value, sources lanes.Array) lanes.Array {
	r.all, r.infinite = r.Sub(r.all, r.reaches(innovation, leastVariance)), r.Sub(r.infinite, r.reaches(innovation, InfiniteAbove))
	some, someInfinite := r.reaches(r.all, 1), r.reaches(r.infinite, 1)
	return r.Vector(sources.Cols, func(j lanes.Index) lanes.Value {
		return r.Select(lanes.Test{X: sources.Get(j), Compare: lanes.Less, Y: r.Const(InfiniteAbove)}, some, someInfinite)
	})
}
