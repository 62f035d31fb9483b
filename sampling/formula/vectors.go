package formula

import (
	"math"
	"slices"
	"strconv"
)

// The functions of whole vectors are made of the simpler terms.

func (c *binder) size(_ *node, args []argument) *term {
	if x := args[0]; len(x.shape) > 1 {
		return c.refuse(x, "%s is %v; write rows(X) or cols(X)", x.from.label(), x.shape)
	}
	return number(float64(args[0].size()))
}

// extent takes a vector as one column.
func extent(axis int) function {
	return ofVector(func(_ *binder, x *term) *term { return number(float64(slices.Concat(x.shape, shape{1, 1})[axis])) })
}

func (c *binder) mean(x *term) *term { return c.do("/", c.sum(x), number(float64(x.size()))) }

func (c *binder) variance(x *term) *term {
	if x.size() == 1 {
		return c.failed("one number has no variance; give a vector")
	}
	return c.do("/", c.sum(c.do("square", c.do("-", x, c.mean(x)))), number(float64(x.size()-1)))
}

func (c *binder) softmax(x *term) *term {
	total := c.logSumExp(x)
	if x.hasRows() {
		total.doubted = x.columns
	}
	t := c.do("exp", c.do("-", x, total))
	t.logits = x
	return t
}

func (c *binder) logSumExp(x *term) *term {
	// Any finite shift near the largest element will do, and a whole one has no derivative to find.
	shift := c.do("floor", c.do("fmax", c.fold("fmax", x), number(-math.MaxFloat64)))
	return c.do("+", shift, c.raw("log", c.sum(c.do("exp", c.do("-", x, shift)))))
}

// fold combines all the elements by an operation, halving the vector at each stage.
func (g *graph) fold(name string, x *term) *term {
	n := x.size()
	if n == 1 {
		return g.element(x, 0)
	}
	result := g.fold(name, g.raw(name, g.slice(x, 0, n/2), g.slice(x, n/2, n/2)))
	if n%2 == 1 {
		return g.raw(name, result, g.element(x, n-1))
	}
	return result
}

func (c *binder) prod(x *term) *term {
	return c.fold("*", x).from(&term{kind: applyTerm, name: multiplying, args: []*term{x}, tail: max(powerTail, x.tail)})
}

func (c *binder) dot(_ *node, args []argument) *term {
	x, y := args[0], args[1]
	switch ranks := [2]int{len(x.shape), len(y.shape)}; {
	case ranks[0] <= 1 && ranks[1] <= 1 && x.size() == y.size():
		return c.sum(c.do("*", x.term, y.term))
	case ranks[0] == 2 && ranks[1] <= 1 && x.shape[1] == y.size():
		return c.product(x.term, y.term)
	case ranks == [2]int{1, 2} && x.size() == y.shape[0]:
		return c.product(c.transposed(y.term), x.term)
	}
	return c.failed("%s is %v and %s is %v; dot takes two vectors of one size, or a matrix and a vector with an element for each column",
		x.from.label(), x.shape, y.from.label(), y.shape)
}

func (c *binder) transposed(matrix *term) *term {
	rows, cols := matrix.shape[0], matrix.shape[1]
	indices := make([]int, rows*cols)
	for i := range indices {
		indices[i] = i%rows*cols + i/rows
	}
	return c.pick(matrix, shape{cols, rows}, indices)
}

func (c *binder) sequence(_ *node, args []argument) *term {
	first := c.wholeNumber(args[0], "the start of a sequence", -MaxElements, MaxElements)
	n := c.wholeNumber(args[1], "the end of this sequence", first, first+MaxElements-1) - first + 1
	if !c.fits(n) {
		return unknown()
	}
	return &term{shape: shape{n}, values: counting[float64](first, n)}
}

func (c *binder) repeat(_ *node, args []argument) *term {
	n := c.wholeNumber(args[1], "a length", 1, MaxElements)
	if x := args[0]; x.size() > 1 {
		return c.refuse(x, "%s is %v; rep_vector repeats one number", x.from.label(), x.shape)
	} else if !c.fits(n) {
		return unknown()
	}
	return c.pick(args[0].term, shape{n}, make([]int, n))
}

// cumulativeSum doubles, at each stage, the run of elements that each result has summed.
func (c *binder) cumulativeSum(x *term) *term {
	if len(x.shape) > 1 {
		return c.failed("cumulative_sum takes a vector, and this is %v; take a row or a column", x.shape)
	}
	for n, run := x.size(), 1; run < n && c.err == nil; run *= 2 {
		x = c.do("+", x, c.scatter(x, x.shape, func(i int) int { return i - run }))
	}
	return x
}

func (c *binder) diagonal(x *term) *term {
	n := x.size()
	if len(x.shape) > 1 {
		return c.failed("diag_matrix takes a vector, and this is %v; take a row or a column", x.shape)
	}
	return c.scatter(x, shape{n, n}, func(i int) int {
		if i%(n+1) != 0 {
			return -1
		}
		return i / n
	})
}

// scatter takes each element from its source in x, or makes it 0 if that is negative.
func (c *binder) scatter(x *term, s shape, source func(i int) int) *term {
	if !c.fits(s.size()) {
		return unknown()
	}
	present, indices := &term{shape: s, values: make([]float64, s.size())}, make([]int, s.size())
	for i := range indices {
		if from := source(i); from >= 0 {
			present.values[i], indices[i] = 1, from
		}
	}
	return c.do("ifelse", present, c.pick(x, s, indices), number(0))
}

// factor numbers the distinct values of data from 1, in rising order.
func (c *binder) factor(_ *node, args []argument) *term {
	x := args[0]
	if !x.isData() {
		return c.refuse(x, "groups cannot depend on parameters; compute them from data")
	} else if !c.fits(x.size()) {
		return unknown()
	}
	distinct, numbers := slices.Compact(slices.Sorted(slices.Values(x.values))), make([]float64, x.size())
	for i, v := range x.values {
		rank, _ := slices.BinarySearch(distinct, v)
		numbers[i] = float64(rank + 1)
	}
	groups := make([]string, min(len(distinct), MaxColumns))
	for i := range groups {
		if groups[i] = strconv.FormatFloat(distinct[i], 'f', -1, 64); x.groups != nil && wholeWithin(distinct[i], 1, len(x.groups)) {
			groups[i] = x.groups[int(distinct[i])-1]
		}
	}
	return &term{shape: x.shape, values: numbers, groups: groups}
}
