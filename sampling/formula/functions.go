package formula

import (
	"math"
	"slices"
	"strings"
)

// function is whatever can be called.
type function struct {
	usage     string // its arguments, the optional ones in brackets
	bind      func(c *binder, call *node, args []argument) *term
	takesText bool // as its first argument
}

// vectorFunctions take whole vectors.
var vectorFunctions = map[string]function{
	"sum":         ofVector((*binder).sum),
	"mean":        ofVector((*binder).mean),
	"variance":    ofVector((*binder).variance),
	"sd":          ofVector(func(c *binder, x *term) *term { return c.do("sqrt", c.variance(x)) }),
	"prod":        ofVector(func(c *binder, x *term) *term { return c.fold("*", x) }),
	"softmax":     ofVector(func(c *binder, x *term) *term { return c.do("exp", c.do("-", x, c.logSumExp(x))) }),
	"min":         ofVectorOrPair("fmin", func(c *binder, x *term) *term { return c.fold("fmin", x) }),
	"max":         ofVectorOrPair("fmax", func(c *binder, x *term) *term { return c.fold("fmax", x) }),
	"log_sum_exp": ofVectorOrPair("log_sum_exp", (*binder).logSumExp),
	"dot":         {usage: "X, b", bind: (*binder).dot},
	"size":        {usage: "x", bind: (*binder).size, takesText: true},
	"rows":        extent(0),
	"cols":        extent(1),
	"seq":         {usage: "first, last", bind: (*binder).sequence},
	"rep_vector":  {usage: "x, n", bind: (*binder).repeat},
	"pi":          {bind: func(*binder, *node, []argument) *term { return number(math.Pi) }},
}

func functionNamed(name string) (function, bool) {
	if f, ok := vectorFunctions[name]; ok {
		return f, true
	}
	if o, ok := operations[name]; ok {
		return function{usage: o.usage, bind: func(c *binder, call *node, args []argument) *term {
			c.fit(call, args...)
			return c.do(name, terms(args)...)
		}}, true
	}
	return densityNamed(name)
}

// elsewhere gives the names that functions have in other languages.
var elsewhere = map[string]string{
	"ln": "log(x)", "fabs": "abs(x)", "arcsin": "asin(x)", "arccos": "acos(x)", "arctan": "atan(x)", "power": "x^y", "inv": "1 / x",
	"sigmoid": "inv_logit(x)", "expit": "inv_logit(x)", "plogis": "inv_logit(x)", "softplus": "log1p_exp(x)", "pnorm": "Phi(x)", "qnorm": "inv_Phi(p)",
	"gamma": "exp(lgamma(x))", "tgamma": "exp(lgamma(x))", "gammaln": "lgamma(x)", "logaddexp": "log_sum_exp(x, y)",
	"len": "size(x)", "length": "size(x)", "num_elements": "size(x)", "nrow": "rows(X)", "ncol": "cols(X)", "std": "sd(x)", "var": "variance(x)",
	"dot_product": "dot(x, y)", "matmul": "dot(X, b)", "col": "X[:, j]", "row": "X[i]", "c": "[a, b]", "rep": "rep_vector(x, n)",
	"if": "test ? a : b", "where": "test ? a : b", "minimum": "min(x, y)", "maximum": "max(x, y)",
}

func adviceOnFunction(name string) string {
	if ours, ok := elsewhere[name]; ok {
		return "write " + ours
	}
	if f, ok := familyNamed(name); ok {
		return "write x ~ " + name + "(…), or " + f.densityName() + "(x | …) for its log-density"
	}
	names := append(keys(vectorFunctions), slices.DeleteFunc(keys(operations), func(name string) bool { return operations[name].isOperator })...)
	for _, family := range familyNames() {
		f, _ := familyNamed(family)
		names = append(names, f.densityName())
	}
	last := name[strings.LastIndex(name, ".")+1:] // as in np.exp
	if slices.Contains(names, last) {
		return "write " + last
	}
	return suggest(name, names, "docs/formulas.md lists the functions, and a product needs *")
}

func ofVector(f func(c *binder, x *term) *term) function {
	return function{usage: "x", bind: func(c *binder, _ *node, args []argument) *term { return f(c, args[0].term) }}
}

// ofVectorOrPair is a function of all of one argument's elements, or of two arguments element by element.
func ofVectorOrPair(pair string, whole func(c *binder, x *term) *term) function {
	return function{usage: "x[, y]", takesText: pair == "fmax", bind: func(c *binder, call *node, args []argument) *term {
		if len(args) == 1 {
			return whole(c, args[0].term)
		}
		c.fit(call, args...)
		return c.do(pair, terms(args)...)
	}}
}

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

func (c *binder) logSumExp(x *term) *term {
	// Any finite shift near the largest element will do, and a whole one has no derivative to find.
	shift := c.do("floor", c.do("fmax", c.fold("fmax", x), number(-math.MaxFloat64)))
	return c.do("+", shift, c.do("log", c.sum(c.do("exp", c.do("-", x, shift)))))
}

// fold combines all the elements by an operation, halving the vector at each stage.
func (c *binder) fold(name string, x *term) *term {
	n := x.size()
	if n == 1 {
		return c.element(x, 0)
	}
	result := c.fold(name, c.do(name, c.slice(x, 0, n/2), c.slice(x, n/2, n/2)))
	if n%2 == 1 {
		return c.do(name, result, c.element(x, n-1))
	}
	return result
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
