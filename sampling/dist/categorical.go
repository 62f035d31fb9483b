package dist

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/simplex"
	"github.com/mote/mote/kernels/lanes"
)

// Vector is Len values of a lane program. At may be called many times, and must be pure.
type Vector struct {
	Len int
	At  func(i lanes.Index) lanes.Value
}

// VectorOf returns the elements of an array of one row.
func VectorOf(a lanes.Array) Vector { return Vector{a.Cols, a.Get} }

// SumTolerance is how far from 1 the probabilities of the categories may sum in a lane program.
const SumTolerance = 1e-8

// simplexPenalty is 0 for probabilities that are not negative and sum to 1, and else -∞ or NaN.
func (c calc) simplexPenalty(chances Vector) value {
	total := c.Sum(chances.Len, func(i lanes.Index) value { return c.unless(c.Below(chances.At(i), 0), infinity, chances.At(i)) })
	return c.Select(c.Below(c.Abs(c.plus(total, -1)), SumTolerance), c.Const(0), c.keepNaN(c.Min(c.Const(0), total), c.Const(-infinity)))
}

func (c calc) logChance(p, penalty value) value {
	return c.Add(positive.keep(c, p, c.Log(positive.safe(c, p))), penalty)
}

// CategoricalLogDensity returns the log-probability of the category x, counted from 1. It is -∞
// for any other x, or unless the chances sum to 1. It takes a step for each category.
func CategoricalLogDensity(b *lanes.Builder, x lanes.Value, chances Vector) lanes.Value {
	c := calc{Builder: b}
	picked := c.Sum(chances.Len, func(i lanes.Index) value {
		return c.Select(lanes.IsEqual(x, c.plus(c.Number(i), 1)), chances.At(i), c.Const(0))
	})
	return c.keepNaN(x, c.logChance(picked, c.simplexPenalty(chances)))
}

// CategoricalLogDensities returns [CategoricalLogDensity] of every category, outside any loop.
// Each row of data then takes one step, through [lanes.Builder.Indirect].
func CategoricalLogDensities(b *lanes.Builder, chances Vector) lanes.Array {
	c := calc{Builder: b}
	penalty := c.simplexPenalty(chances)
	return c.Define(chances.Len, func(i lanes.Index) value { return c.logChance(chances.At(i), penalty) })
}

// CategoricalQuantile returns the first possible category, counted from 1, at which the chances
// have added up to u. For a uniform u, that is a draw. It is NaN unless they sum to 1.
func CategoricalQuantile(b *lanes.Builder, u lanes.Value, chances Vector) lanes.Value {
	c := calc{Builder: b}
	const before, category = 0, 1
	x := c.Reduce(chances.Len, []value{c.Const(0), c.Const(0)}, func(i lanes.Index, v []value) {
		open := c.Select(lanes.IsLess(v[before], c.Max(u, c.Const(positive.low))), chances.At(i), c.Const(0))
		v[before], v[category] = c.Add(v[before], chances.At(i)), c.Select(c.Above(open, 0), c.plus(c.Number(i), 1), v[category])
	})[category]
	return c.Select(c.Equals(probability.keep(c, u, c.simplexPenalty(chances)), 0), x, c.Const(math.NaN()))
}

// Categorical is a distribution over the categories 1 to K, with fixed probabilities.
type Categorical struct {
	logs []float64 // by category, between two of -∞
	// The possible categories, each as the probability before it and its number.
	possible []float64
}

// NewCategorical needs probabilities that sum to 1, but for their rounding in print. It divides them by their sum.
func NewCategorical(chances []float64) (*Categorical, error) {
	if len(chances) == 0 {
		return nil, errors.New("categorical needs at least one probability")
	}
	d := &Categorical{logs: []float64{-infinity}}
	before, total := 0.0, floats.Sum(chances)
	for i, p := range chances {
		if !probability.contains(p) {
			return nil, fmt.Errorf("probability %d of categorical must be from 0 to 1, not %v", i+1, p)
		}
		p /= total
		d.logs = append(d.logs, math.Log(p))
		if p > 0 {
			d.possible = append(d.possible, before, float64(i+1))
			before += p
		}
	}
	if simplex.Check("categorical", chances) != nil {
		return nil, fmt.Errorf("the probabilities of categorical must sum to 1, not %.10g", total)
	}
	d.logs = append(d.logs, -infinity)
	return d, nil
}

// Inverse is like [Distribution.Inverse], outside any loop. It bisects a table, so many categories cost little more than few.
func (d *Categorical) Inverse(b *lanes.Builder, u lanes.Value) lanes.Value {
	c, rows := calc{Builder: b}, len(d.possible)/2
	table, row := c.Table(rows, 2, d.possible), c.Const(0)
	for bit := bits.Len(uint(rows-1)) - 1; bit >= 0; bit-- {
		further := c.plus(row, float64(int(1)<<bit))
		row = c.Select(lanes.IsLess(c.Lookup(table, further).Get(lanes.I(0)), u), further, row)
	}
	return c.Select(probability.holds(c, u), c.Lookup(table, row).Get(lanes.I(1)), c.Const(math.NaN()))
}

// Sample is like [Distribution.Sample].
func (d *Categorical) Sample(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
	return InverseTransform(ctx, device, d.Inverse, seed, n)
}

// Quantiles is like [Distribution.Quantiles].
func (d *Categorical) Quantiles(ctx context.Context, device lanes.Runner, us []float64) ([]float64, error) {
	return Function(d.Inverse).Apply(ctx, device, us)
}

// LogDensities is like [Distribution.LogDensities].
func (d *Categorical) LogDensities(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return apply(ctx, device, xs, 1, func(c calc, row lanes.Array) value {
		x := row.Get(lanes.I(0))
		return count.keep(c, x, c.Lookup(c.Table(len(d.logs), 1, d.logs), count.safe(c, x)).Get(lanes.I(0)))
	})
}
