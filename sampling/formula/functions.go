package formula

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

// function is whatever can be called.
type function struct {
	usage     string // its arguments, the optional ones in brackets
	bind      func(c *binder, call *node, args []argument) *term
	takesText bool // as its first argument
}

// vectorFunctions take whole vectors. Those of each element are [graph.Operations].
var vectorFunctions = map[string]function{
	"sum":                pooling((*binder).Sum, "a + b + …"),
	"mean":               pooling((*binder).Mean, "(a + b) / 2"),
	"prod":               pooling((*binder).Prod, "a * b * …"),
	"variance":           ofVector((*binder).variance),
	"sd":                 ofVector(func(c *binder, x *term) *term { return c.Call("sqrt", c.variance(x)) }),
	"softmax":            ofVector((*binder).softmax),
	"min":                reduction("fmin", func(c *binder, x *term) *term { return c.Fold("fmin", x) }),
	"max":                reduction("fmax", func(c *binder, x *term) *term { return c.Fold("fmax", x) }),
	"log_sum_exp":        reduction("log_sum_exp", (*binder).LogSumExp),
	"cumulative_sum":     ofNoMatrix((*binder).CumulativeSum),
	"diag_matrix":        ofNoMatrix((*binder).Diagonal),
	"dot":                {usage: "X, b", bind: (*binder).dot},
	"size":               {usage: "x", bind: (*binder).size, takesText: true},
	"rows":               extent(0),
	"cols":               extent(1),
	"seq":                {usage: "first, last", bind: (*binder).sequence},
	"rep_vector":         {usage: "x, n", bind: (*binder).repeat},
	"factor":             {usage: "x", bind: (*binder).factor, takesText: true},
	"append_row":         {usage: "a, b[, …]", bind: (*binder).appendRow},
	"append_col":         {usage: "a, b[, …]", bind: (*binder).appendColumns},
	"row_sums":           byRow("+", (*binder).SumRows),
	"row_min":            byRow("fmin", func(c *binder, x *term) *term { return c.FoldRows("fmin", x) }),
	"row_max":            byRow("fmax", func(c *binder, x *term) *term { return c.FoldRows("fmax", x) }),
	"row_log_sum_exp":    byRow("log_sum_exp", (*binder).LogSumExpRows),
	"row_means":          ofMatrix("X", false, (*binder).rowMeans),
	"row_softmax":        ofMatrix("X", false, func(c *binder, x *term, _ []argument) *term { return c.Call("exp", c.logShares(x)) }),
	"transpose":          ofMatrix("X", false, func(c *binder, x *term, _ []argument) *term { return c.Transpose(x) }),
	"cholesky_decompose": ofMatrix("S", true, func(c *binder, x *term, _ []argument) *term { return c.Cholesky(x) }),
	"diagonal":           ofMatrix("S", true, (*binder).diagonal),
	"quad_form_diag":     ofMatrix("R, scales", true, (*binder).quadFormDiag),
	"diag_pre_multiply":  {usage: "scales, L", bind: func(c *binder, _ *node, args []argument) *term { return c.scaleRows(args[0], args[1]) }},
	"rep_rows":           {usage: "v, n", bind: (*binder).repeatRows},
	"elements":           {usage: "X, i, j"}, // The binder takes its arguments as indices.
	"pi":                 {bind: func(*binder, *node, []argument) *term { return graph.Number(math.Pi) }},
	"positive_infinity":  {bind: func(*binder, *node, []argument) *term { return graph.Number(math.Inf(1)) }},
}

func functionNamed(name string) (function, bool) {
	if f, ok := vectorFunctions[name]; ok {
		return f, true
	}
	if o, ok := graph.Operations[name]; ok {
		return function{usage: o.Usage, bind: func(c *binder, call *node, args []argument) *term {
			c.fit(call, args...)
			return c.traceLists(c.Call(name, terms(args)...), name, args)
		}}, true
	}
	if f, ok := tailNamed(name); ok {
		return f, true
	}
	if f, ok := familyOfDraw(name); ok {
		return function{usage: strings.Join(f.parameters, ", "), bind: func(c *binder, call *node, args []argument) *term {
			return c.drawOf(f, call, args)
		}}, true
	}
	f, ok := familyOfDensity(name)
	return function{"x | " + strings.Join(f.parameters, ", "), func(c *binder, call *node, args []argument) *term {
		return f.logDensity(c, call, args, use{normalised: true})
	}, f.takesText}, ok
}

func ofVector(f func(c *binder, x *term) *term) function {
	return function{usage: "x", bind: func(c *binder, _ *node, args []argument) *term { return f(c, args[0].term) }}
}

func ofNoMatrix(f func(c *binder, x *term) *term) function {
	return function{usage: "x", bind: func(c *binder, call *node, args []argument) *term {
		if len(args[0].Shape) > 1 {
			return c.Failf("%s takes a vector, and this is %v; take a row or a column", call.Text, args[0].Shape)
		}
		return f(c, args[0].term)
	}}
}

// reduction is a function of all of one argument's elements, or of several arguments element by element.
// pair names the operation on two numbers.
func reduction(pair string, whole func(c *binder, x *term) *term) function {
	return function{usage: "x[, y, …]", takesText: pair == "fmax", bind: func(c *binder, call *node, args []argument) *term {
		switch x := args[0]; {
		case len(args) > 1:
			c.fit(call, args...)
			return c.acrossRows(pair, terms(args))
		case x.isText && x.from.Kind == syntax.Name && c.hasData(x.from.Text):
			return graph.Number(float64(len(x.groups))) // A column that shares its levels may lack the last of them.
		}
		return c.reduceList(call, args[0], pair, whole)
	}}
}

func (c *binder) size(_ *node, args []argument) *term {
	if x := args[0]; len(x.Shape) > 1 {
		return c.refuse(x, "%s; write rows(X) or cols(X)", x.shaped())
	}
	return graph.Number(float64(args[0].Size()))
}

// extent takes a vector as one column.
func extent(axis int) function {
	return ofVector(func(_ *binder, x *term) *term {
		return graph.Number(float64(slices.Concat(x.Shape, shape{1, 1})[axis]))
	})
}

func (c *binder) variance(x *term) *term {
	if x.Size() == 1 {
		return c.Failf("one number has no variance; give a vector")
	}
	return c.Call("/", c.Sum(c.Call("square", c.Call("-", x, c.Mean(x)))), graph.Number(float64(x.Size()-1)))
}

func (c *binder) softmax(x *term) *term {
	total := c.LogSumExp(x)
	if c.about(x).hasRows() {
		c.about(total).doubted = c.about(x).columns
	}
	t := c.Call("exp", c.Call("-", x, total))
	c.about(t).logits = x
	return t
}

func (c *binder) dot(_ *node, args []argument) *term {
	x, y := args[0], args[1]
	switch ranks := [2]int{len(x.Shape), len(y.Shape)}; {
	case ranks[0] <= 1 && ranks[1] <= 1 && x.Size() == y.Size():
		return c.Sum(c.Call("*", x.term, y.term))
	case ranks[0] == 2 && ranks[1] <= 1 && x.Shape[1] == y.Size():
		return c.Product(x.term, y.term)
	case ranks == [2]int{1, 2} && x.Size() == y.Shape[0]:
		return c.Product(c.Transpose(y.term), x.term)
	case ranks == [2]int{2, 2} && x.Shape[1] == y.Shape[0] && c.Fits(x.Shape[0]*y.Shape[1]):
		return c.MatrixProduct(x.term, y.term)
	}
	return c.Failf("%s and %s; dot takes two vectors of one size, or a matrix and a vector with an element for each column, or a matrix with such rows",
		x.shaped(), y.shaped())
}

func (c *binder) sequence(_ *node, args []argument) *term {
	first := c.wholeNumber(args[0], "the start of a sequence", -graph.MaxElements, graph.MaxElements)
	n := c.wholeNumber(args[1], "the end of this sequence", first, first+graph.MaxElements-1) - first + 1
	if !c.Fits(n) {
		return graph.Unknown()
	}
	return graph.Data(shape{n}, graph.Counting[float64](first, n))
}

func (c *binder) repeat(_ *node, args []argument) *term {
	x, n := args[0], c.wholeNumber(args[1], "a length", 1, graph.MaxElements)
	if x.Size() > 1 {
		return c.refuse(x, "%s; rep_vector repeats one number", x.shaped())
	} else if !c.Fits(n) {
		return graph.Unknown()
	}
	return c.gather(x.term, shape{n}, make([]int, n))
}

// appendRow joins numbers and vectors, with no other reading.
func (c *binder) appendRow(_ *node, args []argument) *term {
	size := 0
	for _, part := range args {
		size += part.Size()
		if len(part.Shape) > 1 {
			return c.refuse(part, "%s is a matrix; append_row joins numbers and vectors", part.from.Label())
		}
	}
	return c.Join(shape{size}, terms(args))
}

// appendColumns makes a matrix of columns. A single number fills its column.
func (c *binder) appendColumns(call *node, args []argument) *term {
	parts := terms(args)
	s, _ := graph.Broadcast(parts...)
	if !c.fit(call, args...) || len(s) > 1 {
		return c.Failf("append_col takes numbers and vectors, and not a matrix; give each column, as X[:, 1]")
	}
	for k, part := range parts {
		parts[k] = c.Expand(part, shape{s.Size()})
	}
	joined := c.Join(shape{len(parts), s.Size()}, parts)
	if c.Err != nil {
		return graph.Unknown()
	}
	t := c.Transpose(joined)
	c.about(t).columns = columnsOf(call, args)
	return t
}
