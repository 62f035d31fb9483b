package formula

import (
	"math"
	"slices"
)

// index binds v[i], X[i] or X[i, j], where an index is a number, a vector or a range.
func (c *binder) index(n *node) *term {
	base, axes := c.expression(n.args[0]), n.args[1:]
	if len(axes) > len(base.shape) {
		return c.refuse(base, "%s is %v, so it cannot take %s", base.from.label(), base.shape, [...]string{"an index", "two indices", "three indices"}[min(len(axes), 3)-1])
	}
	picks := make([]axisPick, len(base.shape))
	for k, length := range base.shape {
		axis := &node{kind: spanNode, args: []*node{nil, nil}}
		if k < len(axes) {
			axis = axes[k]
		}
		picks[k] = c.axis(axis, base, length)
	}
	c.at = n.at
	switch first := picks[0]; {
	case c.err != nil:
		return unknown()
	case len(picks) == 1 && base.hasRows() && first.index.term != nil && len(first.indices) == base.columns.rows && slices.Max(first.indices) < base.columns.count:
		return c.inRows(first.index, base.columns.terms()) // as in [mu1, mu2][group]
	case len(picks) == 2 && arePairs(first, picks[1]):
		return c.failed("two vectors of indices pick every row with every column; "+
			"for an element in each row of data, write elements(%s, i, j), and for the block, %[1]s[i][:, j]", base.from.label())
	}
	return c.pickAlong(base.term, picks)
}

// arePairs reports whether two indices look like columns of data, which NumPy would take pair by pair.
func arePairs(rows, cols axisPick) bool {
	if rows.index.term == nil || cols.index.term == nil || !rows.index.observed || !cols.index.observed {
		return false
	}
	repeats := func(indices []int) bool {
		return len(slices.Compact(slices.Sorted(slices.Values(indices)))) < len(indices)
	}
	return len(rows.indices) == len(cols.indices) && !slices.Equal(rows.indices, cols.indices) && (repeats(rows.indices) || repeats(cols.indices))
}

// elements binds elements(X, i, j), which has X[i[k], j[k]] for each k.
func (c *binder) elements(call *node) *term {
	base := c.numeric(call.args[0])
	if len(base.shape) != 2 {
		return c.refuse(base, "%s is %v; elements takes a matrix", base.from.label(), base.shape)
	}
	rows, cols := c.axis(call.args[1], base, base.shape[0]), c.axis(call.args[2], base, base.shape[1])
	if c.at = call.at; c.err != nil || rows.by != nil || cols.by != nil || len(rows.indices) != len(cols.indices) {
		return c.failed("elements takes two vectors of data of one length; for any other indices, write X[i, j]")
	}
	for k, col := range cols.indices {
		rows.indices[k] = rows.indices[k]*base.shape[1] + col
	}
	return c.pick(base.term, rows.kept, rows.indices)
}

// axisPick is what an index picks, from 0, and the shape that leaves.
type axisPick struct {
	indices []int
	kept    shape
	index   argument // unless it is a range
	by      *term    // instead, if the index is not known until a step runs
}

func (c *binder) pickAlong(base *term, picks []axisPick) *term {
	var s shape
	flat := []int{0}
	for k, p := range picks {
		if p.by != nil {
			options, fixed := make([]*term, base.shape[k]), slices.Clone(picks)
			for i := 0; i < len(options) && len(options) <= MaxChoices; i++ {
				fixed[k] = axisPick{indices: []int{i}}
				options[i] = c.pickAlong(base, fixed)
			}
			return c.choose(p.by, options, math.NaN())
		}
		if !c.fits(len(flat) * len(p.indices)) {
			return unknown()
		}
		s, flat = append(s, p.kept...), combined(flat, p.indices, base.shape[k])
	}
	return c.pick(base, s, flat)
}

func combined(rows, cols []int, width int) []int {
	flat := make([]int, 0, len(rows)*len(cols))
	for _, i := range rows {
		for _, j := range cols {
			flat = append(flat, i*width+j)
		}
	}
	return flat
}

func (c *binder) axis(n *node, base argument, length int) axisPick {
	if n.kind == spanNode {
		first, last := 1, length
		if n.args[0] != nil {
			first = c.wholeNumber(c.numeric(n.args[0]), "the start of a range in "+base.from.label(), 1, length)
		}
		if n.args[1] != nil {
			last = c.wholeNumber(c.numeric(n.args[1]), "the end of this range in "+base.from.label(), first, length)
		}
		return axisPick{indices: counting[int](first-1, last-first+1), kept: shape{last - first + 1}}
	}
	index := c.expression(n)
	switch {
	case !index.isData() && !c.stepping:
		c.refuse(index, "an index cannot depend on parameters; sum over the choices, as with log_mix")
	case !index.isData() && index.size() > 1:
		c.refuse(index, "an index that changes from step to step must be one number, but %s is %v; take an element", n.label(), index.shape)
	case !index.isData():
		return axisPick{by: c.element(index.term, 0)}
	case index.size() > 1 && n.kind == callNode && slices.Contains(comparisons, n.text):
		c.refuse(index, "an index is a place, and not a test of each element; write test ? x : 0, or multiply by the test")
	case len(index.shape) > 1:
		c.refuse(index, "an index is a number or a vector, but %s is %v; take a column, as in X[:, 1]", n.label(), index.shape)
	}
	if len(base.shape) == 1 {
		c.checkNumbering(base, index)
	}
	if len(base.shape) == 1 && len(index.groups) == length {
		c.label(base.term, index.groups)
	}
	indices, bad := fromZero(index.values, length)
	if bad >= 0 {
		advice := "check the size of " + base.from.label()
		if x := index.values[bad]; x < 1 || x != math.Floor(x) {
			advice = "indices are whole numbers that start at 1, and factor(x) numbers groups so"
		}
		c.refuse(index, "%s, but this index of %s runs from 1 to %d; %s", index.describe(bad), base.from.label(), length, advice)
	}
	return axisPick{indices: indices, kept: index.shape, index: index}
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
