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
	return c.pickAlong(base.term, picks)
}

// axisPick is what an index picks, from 0, and the shape that leaves.
type axisPick struct {
	indices []int
	kept    shape
	by      *term // instead, if the index is not known until a step runs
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
	case len(index.shape) > 1:
		c.refuse(index, "an index is a number or a vector, but %s is %v; take a column, as in X[:, 1]", n.label(), index.shape)
	}
	if len(base.shape) == 1 && len(index.levels) == length {
		c.label(base.term, index.levels)
	}
	indices, bad := fromZero(index.values, length)
	if bad >= 0 {
		advice := "check the size of " + base.from.label()
		if x := index.values[bad]; x < 1 || x != math.Floor(x) {
			advice = "indices are whole numbers that start at 1, and factor(x) numbers groups so"
		}
		c.refuse(index, "%s, but this index of %s runs from 1 to %d; %s", index.describe(bad), base.from.label(), length, advice)
	}
	return axisPick{indices: indices, kept: index.shape}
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
