package transform

// For free numbers y, counted from 1:
//
//	ordered           x[1] = y[1], x[k] = x[k-1] + exp(y[k])                        log J = Σ y[k], over k > 1
//	positive_ordered  the same, from x[1] = exp(y[1])                               log J = Σ y[k]
//	unit_vector       x = y/|y|                                                     log J = -|y|²/2
//	sum_to_zero       x[k] = Σ w[i] over i ≥ k, less (k-1)·w[k-1]; w[i] = y[i]/√(i·(i+1))
//	simplex           x = softmax(sum_to_zero(y))                                   log J = Σ log x[k] + log √K
//
// The last two are the isometric log-ratio transform (Egozcue and others 2003). A matrix's free numbers go column by column.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
)

// The types whose rows or columns are constrained one by one.
var (
	Ordered         = ordered("ordered", 1, rising)
	PositiveOrdered = ordered("positive_ordered", 0, notNegative, rising)

	UnitVector = &Transform{
		Name: "unit_vector", Free: func(_, n int) int { return n },
		Constrain: func(b *builder, y array, _, n int) (array, value) {
			squares := b.Dot(y, y)
			return b.Define(n, func(j index) value { return b.Div(y.Get(j), b.Sqrt(squares)) }), b.Mul(squares, b.Const(-0.5))
		},
		Inverse:    func(_ *builder, x array) array { return x },
		Conditions: []*Condition{near("must have a length of 1, and its squares sum to %v", 1, rowSquares)},
	}

	SumToZeroVector = &Transform{
		Name: "sum_to_zero_vector", Free: func(_, n int) int { return n - 1 },
		Constrain:  func(b *builder, y array, _, _ int) (array, value) { return helmert(b, y), b.Const(0) },
		Inverse:    unhelmert,
		Conditions: []*Condition{near("must sum to 0, not %v", 0, rowSum)},
	}

	SumToZeroMatrix = &Transform{
		Name: "sum_to_zero_matrix", Free: func(rows, cols int) int { return (rows - 1) * (cols - 1) },
		Constrain: func(b *builder, y array, rows, cols int) (array, value) {
			return turned(b, helmert(b, turned(b, helmert(b, linalg.Reshape(b, y, cols-1, rows-1)), 1).T()), 1), b.Const(0)
		},
		Inverse: func(b *builder, x array) array {
			return linalg.Flat(b, unhelmert(b, turned(b, unhelmert(b, turned(b, x, x.Cols-1)).T(), x.Rows-1)))
		},
		Conditions: []*Condition{
			near("must have rows that sum to 0, not %v", 0, rowSum), near("must have columns that sum to 0, not %v", 0, rowSum).ofColumns(),
		},
	}

	Simplex = &Transform{
		Name: "simplex", Free: SumToZeroVector.Free,
		Constrain:  func(b *builder, y array, _, _ int) (array, value) { return simplexes(b, y) },
		Inverse:    logRatios,
		Conditions: []*Condition{near("must sum to 1, not %.10g", 1, rowSum), notNegative},
	}

	RowStochastic = &Transform{
		Name: "row_stochastic_matrix", Free: func(rows, cols int) int { return rows * (cols - 1) },
		Constrain: func(b *builder, y array, rows, cols int) (array, value) {
			return simplexes(b, linalg.Reshape(b, y, cols-1, rows).T())
		},
		Inverse:    func(b *builder, x array) array { return linalg.Flat(b, logRatios(b, x).T()) },
		Conditions: []*Condition{near("must have rows that sum to 1, not %.10g", 1, rowSum), notNegative},
	}

	ColumnStochastic = &Transform{
		Name: "column_stochastic_matrix", Free: func(rows, cols int) int { return (rows - 1) * cols },
		Constrain: func(b *builder, y array, rows, cols int) (array, value) {
			x, logJacobian := simplexes(b, linalg.Reshape(b, y, cols, rows-1))
			return x.T(), logJacobian
		},
		Inverse:    func(b *builder, x array) array { return linalg.Flat(b, logRatios(b, x.T())) },
		Conditions: []*Condition{near("must have columns that sum to 1, not %.10g", 1, rowSum).ofColumns(), notNegative},
	}
)

// ordered returns a type whose first few elements, 0 or 1 of them, are free as they stand.
func ordered(name string, plain int, conditions ...*Condition) *Transform {
	return &Transform{
		Name: name, Free: func(_, n int) int { return n }, Conditions: conditions,
		Constrain: func(b *builder, y array, _, n int) (array, value) {
			x, skip := b.NewArray(1, n), min(plain, n)
			x.Define(func() {
				start := b.Const(0)
				if skip > 0 {
					start = y.Get(first)
					x.Put(first, start)
				}
				b.Reduce(n-skip, []value{start}, func(j index, last []value) {
					j = j.Plus(lanes.I(skip))
					last[0] = b.Add(last[0], b.Exp(y.Get(j)))
					x.Put(j, last[0])
				})
			})
			return x, b.Sum(n-skip, func(j index) value { return y.Get(j.Plus(lanes.I(skip))) })
		},
		Inverse: func(b *builder, x array) array {
			y := b.NewArray(1, x.Cols)
			b.Reduce(x.Cols, []value{b.Const(0)}, func(j index, last []value) {
				step := b.Sub(x.Get(j), last[0])
				y.Put(j, b.Select(precedes(b, j, lanes.I(plain)), step, b.Log(step)))
				last[0] = x.Get(j)
			})
			return y
		},
	}
}

// helmertScales returns 1/√(i·(i+1)), for i from 1 to n.
func helmertScales(b *builder, n int) array {
	scales := make([]float64, n)
	for i := range scales {
		scales[i] = 1 / math.Sqrt(float64(i+1)*float64(i+2))
	}
	return b.Table(1, n, scales)
}

// helmert maps each row to one that is longer by an element, as long in the Euclidean sense, and sums to zero.
func helmert(b *builder, y array) array {
	n := y.Cols
	x, scales := b.NewArray(y.Rows, n+1), helmertScales(b, n)
	x.Define(func() {
		b.For(y.Rows, func(i index) {
			x.Set(i, first, b.Reduce(n, []value{b.Const(0)}, func(back index, sum []value) {
				j := lanes.I(n - 1).Plus(back.Times(-1))
				w, next := b.Mul(y.At(i, j), scales.Get(j)), j.Plus(lanes.I(1))
				x.Set(i, next, b.MulSub(b.Number(next), w, sum[0]))
				sum[0] = b.Add(sum[0], w)
			})[0])
		})
	})
	return x
}

// unhelmert is the transpose of helmert, and so its inverse. It ignores a constant that is added to a row.
func unhelmert(b *builder, x array) array {
	n := x.Cols - 1
	y, scales := b.NewArray(x.Rows, n), helmertScales(b, n)
	b.For(x.Rows, func(i index) {
		b.Reduce(n, []value{b.Const(0)}, func(j index, sum []value) {
			next := j.Plus(lanes.I(1))
			sum[0] = b.Add(sum[0], x.At(i, j))
			y.Set(i, j, b.Mul(b.MulSub(b.Number(next), x.At(i, next), sum[0]), scales.Get(j)))
		})
	})
	return y
}

// turned moves the first few columns to the end. Stan's matrices, unlike its vectors, have the plain sum of the w last.
func turned(b *builder, x array, by int) array {
	y, rest := b.NewArray(x.Rows, x.Cols), x.Cols-by
	y.View(first, first, x.Rows, rest).Fill(x.View(first, lanes.I(by), x.Rows, rest).At)
	y.View(first, lanes.I(rest), x.Rows, by).Fill(x.At)
	return y
}

// simplexes maps each row to a simplex. The logits sum to zero, so the logs of the chances sum to -K times the log of their total.
func simplexes(b *builder, y array) (array, value) {
	z, k := helmert(b, y), float64(y.Cols+1)
	x, logTotals := linalg.Softmax(b, z)
	return x, b.MulAdd(b.Sum(z.Rows, logTotals.Get), b.Const(-k), b.Const(float64(z.Rows)*math.Log(k)/2))
}

func logRatios(b *builder, x array) array {
	return unhelmert(b, b.Map(x.Rows, x.Cols, func(i, j index) value { return b.Log(x.At(i, j)) }))
}
