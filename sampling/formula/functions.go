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
	"sum":            ofVector((*binder).sum),
	"mean":           ofVector((*binder).mean),
	"variance":       ofVector((*binder).variance),
	"sd":             ofVector(func(c *binder, x *term) *term { return c.do("sqrt", c.variance(x)) }),
	"prod":           ofVector((*binder).prod),
	"softmax":        ofVector((*binder).softmax),
	"min":            ofVectorOrPair("fmin", func(c *binder, x *term) *term { return c.fold("fmin", x) }),
	"max":            ofVectorOrPair("fmax", func(c *binder, x *term) *term { return c.fold("fmax", x) }),
	"log_sum_exp":    ofVectorOrPair("log_sum_exp", (*binder).logSumExp),
	"dot":            {usage: "X, b", bind: (*binder).dot},
	"size":           {usage: "x", bind: (*binder).size, takesText: true},
	"rows":           extent(0),
	"cols":           extent(1),
	"seq":            {usage: "first, last", bind: (*binder).sequence},
	"rep_vector":     {usage: "x, n", bind: (*binder).repeat},
	"cumulative_sum": ofVector((*binder).cumulativeSum),
	"diag_matrix":    ofVector((*binder).diagonal),
	"factor":         {usage: "x", bind: (*binder).factor, takesText: true},
	"pi":             {bind: func(*binder, *node, []argument) *term { return number(math.Pi) }},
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
	"cumsum": "cumulative_sum(x)", "diag": "diag_matrix(x)", "as.factor": "factor(x)", "if": "test ? a : b", "where": "test ? a : b", "minimum": "min(x, y)", "maximum": "max(x, y)",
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
