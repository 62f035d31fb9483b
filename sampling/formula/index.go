package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

// subscript is what one index takes along its axis, from 0, and the shape that leaves.
type subscript struct {
	indices []int
	kept    shape
	index   *argument // unless it is a range
	varying *term     // in place of the indices, if the index is not known until a step runs
}

// index binds v[i], X[i] or X[i, j], where an index is a number, a vector or a range.
func (c *binder) index(n *node) *term {
	if c.recurring != nil {
		if t := c.atTime(n); t != nil {
			return t
		}
	}
	base, written := c.expression(n.Args[0]), n.Args[1:]
	if len(written) > len(base.Shape) {
		count := []string{"an index", "two indices", "three indices"}[min(len(written), 3)-1]
		return c.refuse(base, "%s, so it cannot take %s", base.shaped(), count)
	}
	axes := make([]subscript, len(base.Shape))
	for k, length := range base.Shape {
		axis := &node{Kind: syntax.Range, Args: []*node{nil, nil}}
		if k < len(written) {
			axis = written[k]
		}
		axes[k] = c.subscript(axis, base, length)
	}
	c.At = n.At
	switch first := axes[0]; {
	case c.Err != nil:
		return graph.Unknown()
	case len(axes) == 1 && base.hasRows() && first.index != nil &&
		len(first.indices) == base.columns.rows && slices.Max(first.indices) < base.columns.count:
		return c.inRows(*first.index, base.columns.terms()) // as in [mu1, mu2][group]
	case len(axes) == 2 && arePairs(first, axes[1]):
		return c.Failf("two vectors of indices pick every row with every column; "+
			"for an element in each row of data, write elements(%s, i, j), and for the block, %[1]s[i][:, j]", base.from.Label())
	}
	return c.gatherAlong(base.term, axes)
}

// arePairs reports whether two indices look like columns of data, which NumPy would take pair by pair.
func arePairs(rows, cols subscript) bool {
	if rows.index == nil || cols.index == nil || !rows.index.observed || !cols.index.observed {
		return false
	}
	repeats := func(indices []int) bool {
		return len(slices.Compact(slices.Sorted(slices.Values(indices)))) < len(indices)
	}
	return len(rows.indices) == len(cols.indices) && !slices.Equal(rows.indices, cols.indices) &&
		(repeats(rows.indices) || repeats(cols.indices))
}

// elements binds elements(X, i, j), which has X[i[k], j[k]] for each k.
func (c *binder) elements(call *node) *term {
	base := c.numeric(call.Args[0])
	if len(base.Shape) != 2 {
		return c.refuse(base, "%s; elements takes a matrix", base.shaped())
	}
	rows, cols := c.subscript(call.Args[1], base, base.Shape[0]), c.subscript(call.Args[2], base, base.Shape[1])
	c.At = call.At
	if c.Err != nil || rows.varying != nil || cols.varying != nil || len(rows.indices) != len(cols.indices) {
		return c.Failf("elements takes two vectors of data of one length; for any other indices, write X[i, j]")
	}
	for k, col := range cols.indices {
		rows.indices[k] = rows.indices[k]*base.Shape[1] + col
	}
	return c.gather(base.term, rows.kept, rows.indices)
}

func (c *binder) gatherAlong(base *term, axes []subscript) *term {
	var s shape
	flat := []int{0}
	for k, axis := range axes {
		if axis.varying != nil {
			return c.Switch(axis.varying, base.Shape[k], func(i int) *term {
				fixed := slices.Clone(axes)
				fixed[k] = subscript{indices: []int{i}}
				return c.gatherAlong(base, fixed)
			}, math.NaN())
		}
		if !c.Fits(len(flat) * len(axis.indices)) {
			return graph.Unknown()
		}
		s = append(s, axis.kept...)
		flat = block(flat, axis.indices, base.Shape[k])
	}
	return c.gather(base, s, flat)
}

// block returns the places of some rows and columns in a matrix of that width.
func block(rows, cols []int, width int) []int {
	flat := make([]int, 0, len(rows)*len(cols))
	for _, i := range rows {
		for _, j := range cols {
			flat = append(flat, i*width+j)
		}
	}
	return flat
}

func (c *binder) subscript(n *node, base argument, length int) subscript {
	name := base.from.Label()
	if n.Kind == syntax.Range {
		first, last := 1, length
		if n.Args[0] != nil {
			first = c.wholeNumber(c.numeric(n.Args[0]), "the start of a range in "+name, 1, length)
		}
		if n.Args[1] != nil {
			last = c.wholeNumber(c.numeric(n.Args[1]), "the end of this range in "+name, first, length)
		}
		return subscript{indices: graph.Counting[int](first-1, last-first+1), kept: shape{last - first + 1}}
	}
	index := c.expression(n)
	switch {
	case !index.IsData() && !c.Stepping:
		c.refuse(index, "an index cannot depend on parameters; sum over the choices, as with log_mix")
	case !index.IsData() && index.Size() > 1:
		c.refuse(index, "an index that changes from step to step must be one number, but %s; take an element", index.shaped())
	case !index.IsData():
		return subscript{varying: c.Element(index.term, 0)}
	case index.Size() > 1 && n.Kind == syntax.Call && slices.Contains(syntax.Comparisons, n.Text):
		c.refuse(index, "an index is a place, and not a test of each element; write test ? x : 0, or multiply by the test")
	case len(index.Shape) > 1:
		c.refuse(index, "an index is a number or a vector, but %s; take a column, as in X[:, 1]", index.shaped())
	}
	if len(base.Shape) == 1 {
		c.checkNumbering(base, index)
		c.label(base.term, index.groups)
	}
	indices, bad := fromZero(index.Values, length)
	if bad >= 0 {
		mend := "check the size of " + name
		if x := index.Values[bad]; x < 1 || x != math.Floor(x) {
			mend = "indices are whole numbers that start at 1, and factor(x) numbers groups so"
		}
		c.refuse(index, "%s, but this index of %s runs from 1 to %d; %s", index.describe(bad), name, length, mend)
	}
	return subscript{indices: indices, kept: index.Shape, index: &index}
}

// fromZero turns numbers from 1 to n into indices, or finds the first that is not one.
func fromZero(values []float64, n int) (indices []int, bad int) {
	indices = make([]int, len(values))
	for i, x := range values {
		if !wholeWithin(x, 1, n) {
			return nil, i
		}
		indices[i] = int(x) - 1
	}
	return indices, -1
}
