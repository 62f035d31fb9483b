package hmm

import (
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// hasGaps reports whether some step is partly missing.
func hasGaps(data datasets.Series) bool {
	var found atomic.Bool
	parallel.Spans(data.Steps(), data.Dim, func(from, to int) {
		for row := range slices.Chunk(data.Values[from*data.Dim:to*data.Dim], data.Dim) {
			if floats.HasNaN(row) && slices.ContainsFunc(row, func(v float64) bool { return !math.IsNaN(v) }) {
				found.Store(true)
				return
			}
		}
	})
	return found.Load()
}

func (p *program) countSeen(y lanes.Array) lanes.Value {
	return p.Over(y.Cols, lanes.Sum, func(d lanes.Index) lanes.Value { return p.ifSeen(y.Get(d), p.Const(1)) })
}

// conditional is a component's errors, given those of the elements of y that are there.
type conditional struct {
	*program
	factors, variances, inverses lanes.Array // of each element on the innovations; and of those
	y, surprises                 lanes.Array
	covariance                   lanes.Array
}

// atGaps runs use for each component at the steps that are partly missing, since each pattern
// of gaps has its own factors. With fill, it finds the distribution of what is missing too.
func (g Gaussian) atGaps(p *program, y lanes.Array, errors func(d, c lanes.Index) lanes.Value, fill bool, use func(c lanes.Index, given conditional)) {
	if !p.gaps {
		return
	}
	dim, seen := y.Cols, p.countSeen(y)
	roots := g.param(p, dim, dim, func(g Gaussian, c int) []float64 { return recur.Flat(recur.Root(g.Covariances[c])) })
	height := dim
	if fill { // all the elements follow those that are seen, which explain part of them
		height += dim
	}
	p.When(lanes.IsLess(p.Const(0), p.Mul(seen, p.Sub(p.Const(float64(dim)), seen))), func() {
		p.For(g.shape(0).size, func(c lanes.Index) {
			rows := p.NewArray(height, dim)
			rows.View(first, first, dim, dim).Fill(func(i, j lanes.Index) lanes.Value { return p.ifSeen(y.Get(i), roots(c).At(i, j)) })
			rest := rows.View(lanes.I(dim), first, height-dim, dim)
			rest.Fill(roots(c).At)
			given := conditional{program: p, y: y, surprises: p.Vector(dim, func(d lanes.Index) lanes.Value { return errors(d, c) })}
			given.orthogonalise(rows)
			if fill {
				given.covariance = p.Product(rest, rest.T())
			}
			use(c, given)
		})
	})
}

// orthogonalise takes variables as rows of a lower triangular root, and turns the elements of y into innovations by
// modified Gram-Schmidt. It leaves in each later row what they do not explain.
func (c *conditional) orthogonalise(rows lanes.Array) {
	dim, zero := c.y.Cols, c.Const(0)
	c.factors, c.variances, c.inverses = c.NewArray(rows.Rows, dim), c.NewArray(1, dim), c.NewArray(1, dim)
	for d := range dim {
		at := lanes.I(d)
		pivot := rows.View(at, first, 1, d+1)
		variance := c.Product(pivot, pivot.T()).Get(first)
		inverse := c.Select(c.Above(variance, 0), c.Div(c.Const(1), variance), zero)
		c.variances.Put(at, variance)
		c.inverses.Put(at, inverse)
		c.For(rows.Rows-d-1, func(i lanes.Index) {
			i = i.Plus(lanes.I(d + 1))
			factor := c.Mul(c.Product(rows.View(i, first, 1, d+1), pivot.T()).Get(first), inverse)
			c.factors.Set(i, at, factor)
			c.Each(d+1, func(j lanes.Index) { rows.Set(i, j, c.MulSub(factor, pivot.Get(j), rows.At(i, j))) })
		})
		known := c.surprises.Get(at)
		c.For(dim-d-1, func(i lanes.Index) {
			i = i.Plus(lanes.I(d + 1))
			c.surprises.Put(i, c.MulSub(c.factors.At(i, at), known, c.surprises.Get(i)))
		})
	}
}

// density returns the log-density of what is seen.
func (c conditional) density() lanes.Value {
	return c.Mul(c.Const(-0.5), c.Over(c.y.Cols, lanes.Sum, func(d lanes.Index) lanes.Value {
		e := c.surprises.Get(d)
		return c.ifSeen(c.y.Get(d), c.MulAdd(c.Mul(e, c.inverses.Get(d)), e, c.Log(c.Mul(c.Const(2*math.Pi), c.variances.Get(d)))))
	}))
}

// mean returns the expected error of an element.
func (c conditional) mean(d lanes.Index) lanes.Value {
	return c.Product(c.factors.Row(d.Plus(lanes.I(c.y.Cols))), c.surprises.T()).Get(first)
}
