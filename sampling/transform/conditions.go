package transform

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Tolerance is how far from exact a sum, a length or a symmetry may be. It is Stan's.
const Tolerance = 1e-8

// Condition holds of a value if a measure of it is from Low to High.
type Condition struct {
	// Words follow the value's name, and have a verb for the measure.
	Words     string
	Measure   func(b *lanes.Builder, x lanes.Array) lanes.Value
	Low, High float64
}

var infinity = math.Inf(1)

// The conditions that functions ask of their arguments too.
var (
	Symmetric = near("must be symmetric, and differs from its transpose by %v", 0, func(b *builder, x array, i index) value {
		return farthest(b, x.Cols, 0, func(j index) value { return b.Sub(x.At(i, j), x.At(j, i)) })
	})
	UnitDiagonal = near("must have 1 on its diagonal, not %v", 1, func(_ *builder, x array, i index) value { return x.At(i, i) })

	PositiveDiagonal = &Condition{"must have a positive diagonal, and has %v there", func(b *builder, x array) value {
		return least(b, x.Cols, func(i index) value { return x.At(i, i) })
	}, math.SmallestNonzeroFloat64, infinity}

	LowerTriangular = &Condition{"must be lower triangular, and has %v above its diagonal", func(b *builder, x array) value {
		return farthest(b, x.Rows, 0, func(i index) value {
			return farthest(b, x.Cols, 0, func(j index) value { return b.Select(precedes(b, i, j), x.At(i, j), b.Const(0)) })
		})
	}, 0, 0}
)

var (
	positiveDefinite = &Condition{"must be positive definite, and its Cholesky factor has %v on the diagonal",
		func(b *builder, x array) value { return PositiveDiagonal.Measure(b, b.Cholesky(x)) }, math.SmallestNonzeroFloat64, infinity}

	notNegative = &Condition{"must have no negative element, and has %v", func(b *builder, x array) value {
		return least(b, x.Rows, func(i index) value { return least(b, x.Cols, x.Row(i).Get) })
	}, 0, infinity}

	rising = &Condition{"must rise from each element to the next, not by %v", func(b *builder, x array) value {
		return least(b, x.Cols-1, func(j index) value { return b.Sub(x.Get(j.Plus(lanes.I(1))), x.Get(j)) })
	}, math.SmallestNonzeroFloat64, infinity}
)

// near asks that a measure of each row is within the tolerance of a target.
func near(words string, target float64, measure func(b *builder, x array, row index) value) *Condition {
	return &Condition{words, func(b *builder, x array) value {
		return farthest(b, x.Rows, target, func(i index) value { return measure(b, x, i) })
	}, target - Tolerance, target + Tolerance}
}

func rowSum(b *builder, x array, i index) value     { return b.Sum(x.Cols, x.Row(i).Get) }
func rowSquares(b *builder, x array, i index) value { return b.Dot(x.Row(i), x.Row(i)) }

// ofColumns returns the condition for the transpose.
func (c Condition) ofColumns() *Condition {
	return &Condition{c.Words, func(b *builder, x array) value { return c.Measure(b, x.T()) }, c.Low, c.High}
}

func precedes(b *builder, i, j index) lanes.Test { return lanes.IsLess(b.Number(i), b.Number(j)) }

// worst returns the first of n values that is NaN, or else the one that is worse than all others, and than start.
func worst(b *builder, n int, start float64, at func(index) value, worse func(x, y value) lanes.Test) value {
	return b.Detach(b.Reduce(n, []value{b.Const(start)}, func(i index, v []value) {
		x := at(i)
		v[0] = b.Select(lanes.IsNaN(x), x, b.Select(worse(x, v[0]), x, v[0]))
	})[0])
}

func least(b *builder, n int, at func(index) value) value {
	return worst(b, n, infinity, at, lanes.IsLess)
}

func farthest(b *builder, n int, from float64, at func(index) value) value {
	distance := func(x value) value { return b.Abs(b.Sub(x, b.Const(from))) }
	return worst(b, n, from, at, func(x, y value) lanes.Test { return lanes.IsLess(distance(y), distance(x)) })
}
