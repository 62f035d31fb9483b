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
	"sum":               pooling((*binder).sum, "a + b + …"),
	"mean":              pooling((*binder).mean, "(a + b) / 2"),
	"variance":          ofVector((*binder).variance),
	"sd":                ofVector(func(c *binder, x *term) *term { return c.do("sqrt", c.variance(x)) }),
	"prod":              pooling((*binder).prod, "a * b * …"),
	"softmax":           ofVector((*binder).softmax),
	"min":               ofVectorOrPair("fmin", func(c *binder, x *term) *term { return c.fold("fmin", x) }),
	"max":               ofVectorOrPair("fmax", func(c *binder, x *term) *term { return c.fold("fmax", x) }),
	"log_sum_exp":       ofVectorOrPair("log_sum_exp", (*binder).logSumExp),
	"dot":               {usage: "X, b", bind: (*binder).dot},
	"size":              {usage: "x", bind: (*binder).size, takesText: true},
	"rows":              extent(0),
	"cols":              extent(1),
	"seq":               {usage: "first, last", bind: (*binder).sequence},
	"rep_vector":        {usage: "x, n", bind: (*binder).repeat},
	"cumulative_sum":    ofVector((*binder).cumulativeSum),
	"diag_matrix":       ofVector((*binder).diagonal),
	"factor":            {usage: "x", bind: (*binder).factor, takesText: true},
	"append_row":        {usage: "a, b[, …]", bind: (*binder).appendRow},
	"append_col":        {usage: "a, b[, …]", bind: (*binder).appendColumns},
	"elements":          {usage: "X, i, j"}, // The binder takes its arguments as indices.
	"pi":                {bind: func(*binder, *node, []argument) *term { return number(math.Pi) }},
	"positive_infinity": {bind: func(*binder, *node, []argument) *term { return number(math.Inf(1)) }},
}

func functionNamed(name string) (function, bool) {
	if f, ok := vectorFunctions[name]; ok {
		return f, true
	}
	if o, ok := operations[name]; ok {
		return function{usage: o.usage, bind: func(c *binder, call *node, args []argument) *term {
			c.fit(call, args...)
			t := c.do(name, terms(args)...)
			c.traceLists(t, name, terms(args))
			return t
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
	"cbind": "append_col(a, b)", "rbind": "append_row(a, b)", "concatenate": "append_row(a, b)", "logsumexp": "log_sum_exp(x)", "range": "seq(first, last)",
	"log1m_inv_logit": "log_inv_logit(-x)", "log_softmax": "x - log_sum_exp(x)", "inv_cloglog": "1 - exp(-exp(x))", "Phi_approx": "Phi(x)", "step": "x >= 0",
	"inprod": "dot(x, y)", "dot_self": "dot(x, x)", "ilogit": "inv_logit(x)", "qlogis": "logit(p)", "pmax": "max(x, y)", "pmin": "min(x, y)",
	"segment": "x[first:last]", "head": "x[:n]", "tail": "x[first:]", "e": "exp(1)", "negative_infinity": "-inf",
}

func adviceOnFunction(name string) string {
	if ours, ok := elsewhere[name]; ok {
		return "write " + ours
	}
	if advice := adviceOnSuffix(name); advice != "" {
		return advice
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

// ofVectorOrPair is a function of all of one argument's elements, or of several arguments element by element.
func ofVectorOrPair(pair string, whole func(c *binder, x *term) *term) function {
	return function{usage: "x[, y, …]", takesText: pair == "fmax", bind: func(c *binder, call *node, args []argument) *term {
		if levels := c.data[call.args[0].text].Levels; len(args) == 1 && levels != nil && slices.Equal(levels, args[0].groups) && call.args[0].kind == nameNode {
			return number(float64(len(levels))) // A column that shares its levels may lack the last of them.
		}
		if len(args) == 1 {
			return c.reduceList(call, args[0].term, pair, whole)
		}
		c.fit(call, args...)
		return c.acrossRows(pair, terms(args))
	}}
}
