package recur

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Rounding is how a careful algebra tells a real factor from a trace, in some rows of them.
type Rounding struct {
	// Sizes is that of all that has gone into each element.
	Sizes lanes.Array
	// The sources that no innovation has used up. When none is left, any factor
	// on them is rounding, however far small pivots have magnified it.
	all, infinite lanes.Value
}

// NewRounding returns that of rows that have no history, and whose innovations are all real, as observations' are.
func (a Algebra) NewRounding(rows, variances lanes.Array) *Rounding {
	if !a.Careful {
		return nil
	}
	count := func(least float64) lanes.Value {
		return a.Over(variances.Cols, lanes.Sum, func(j lanes.Index) lanes.Value { return a.reaches(variances.Get(j), least) })
	}
	return &Rounding{a.Magnitudes(rows), count(InfinitesimalBelow), count(InfiniteAbove)}
}

// Carry passes a rounding on to rows of those sizes that have no new infinite source. It stops
// counting the finite ones, since a state's innovation may be a trace that does no harm.
func (a Algebra) Carry(r *Rounding, sizes lanes.Array) *Rounding {
	return &Rounding{sizes, a.Const(math.MaxInt32), r.infinite}
}

// reaches returns 1 or 0.
func (a Algebra) reaches(v lanes.Value, least float64) lanes.Value {
	return a.Select(lanes.IsLess(v, a.Const(least)), a.Const(0), a.Const(1))
}

// spend counts an innovation, and returns 1 for each source that a later row may still have a factor on.
func (a Algebra) spend(r *Rounding, innovation lanes.Value, sources lanes.Array) lanes.Array {
	r.all, r.infinite = a.Sub(r.all, a.reaches(innovation, InfinitesimalBelow)), a.Sub(r.infinite, a.reaches(innovation, InfiniteAbove))
	some, someInfinite := a.reaches(r.all, 1), a.reaches(r.infinite, 1)
	return a.Vector(sources.Cols, func(j lanes.Index) lanes.Value {
		live := a.Select(a.Below(sources.Get(j), InfiniteAbove), some, someInfinite)
		return a.Select(a.Below(sources.Get(j), InfinitesimalBelow), a.Const(1), live)
	})
}
