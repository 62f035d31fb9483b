package formula

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

// Variable is an argument of an [Expression].
type Variable struct {
	Name string
	Len  int // 0 for a scalar
}

// Expression is a number that depends on some variables, such as an integrand. It is safe for concurrent use.
type Expression struct{ root *term }

// ParseExpression reads an expression of some variables and data. Here e is a constant too,
// unless it is one of those. A mistake is an [*Error].
// The expression keeps the data's values, which must not be changed.
func ParseExpression(text string, variables []Variable, data datasets.Variables) (*Expression, error) {
	c, n := parseAlone(text, data, false)
	offset := 0
	for _, v := range variables {
		t := graph.Variable(nil, offset)
		if v.Len != 0 {
			t.Shape = shape{v.Len}
		}
		if other := c.values[v.Name]; other != nil && !other.IsData() {
			c.Fail(source.Start, "there are two variables named %s; rename one", v.Name)
		} else if v.Len < 0 || v.Len > MaxColumns {
			c.Fail(source.Start, "%s has %d elements; give it from 1 to %d", v.Name, v.Len, MaxColumns)
		}
		c.values[v.Name] = t
		offset += t.Size()
	}
	if len(variables) > 0 {
		c.undefined = "the variables are " + phrase.List(slices.DeleteFunc(keys(c.values), func(name string) bool { return c.values[name].IsData() }))
	}
	root := c.single(n)
	c.checkRoots(root)
	if c.Err != nil {
		return nil, c.Err
	}
	return &Expression{root}, nil
}

// Eval returns the value at x, which holds the variables in order. It can be differentiated.
func (e *Expression) Eval(b *lanes.Builder, x lanes.Array) lanes.Value {
	return graph.Scalars(b, x, e.root)[0]
}

// EvalLog returns the logarithm of the size of the value at x, and its sign: -1, 0 or 1. They are right where the value or
// its parts are past the range of a float64, as in exp(-1000 - x^2) and x^200 * exp(-x). It is slower, and cannot be differentiated.
func (e *Expression) EvalLog(b *lanes.Builder, x lanes.Array) (logSize, sign lanes.Value) {
	values := graph.Scalars(b, x, graph.InLogs(e.root)...)
	return values[0], b.Select(b.Equals(values[0], math.Inf(-1)), b.Const(0), values[1])
}

// Constant returns the value of an expression with no variables, such as "2*pi" or "-inf".
func Constant(text string) (float64, error) {
	e, err := ParseExpression(text, nil, nil)
	if err != nil {
		return 0, err
	}
	return e.root.Values[0], nil
}

// Range returns the two constants of a text such as "0:2*pi".
func Range(text string) (low, high float64, err error) {
	colon := strings.Index(text, ":")
	if colon < 0 {
		return 0, 0, errors.New("write two ends, as 0:1 or 0:inf")
	}
	if low, err = Constant(text[:colon]); err != nil {
		return 0, 0, err
	}
	high, err = Constant(source.From(text, colon+1))
	return low, high, err
}

// ParseDistribution reads a scalar distribution with constant parameters, such as "normal(0, 1/2)".
func ParseDistribution(text string) (dist.Distribution, error) {
	c, call := parseAlone(text, nil, true)
	if _, ok := dist.Named(call.Text); !ok {
		c.Fail(call.At, "%s takes vectors; here a distribution's parameters are numbers", call.Text)
	}
	var parameters []float64
	for _, arg := range call.Args {
		parameters = append(parameters, c.single(arg).Value(0))
	}
	if c.Err != nil {
		return dist.Distribution{}, c.Err
	}
	return dist.New(call.Text, parameters...)
}

// ParseArguments reads the constant arguments of any distribution, such as "multi_normal([0, 0], diag_matrix([1, 2]))".
func ParseArguments(text string) ([]datasets.Variable, error) {
	c, call := parseAlone(text, nil, true)
	var values []datasets.Variable
	for _, arg := range c.arguments(call.Args, false) {
		values = append(values, datasets.Variable{Shape: arg.Shape, Values: arg.Values})
	}
	if c.Err != nil {
		return nil, c.Err
	}
	return values, nil
}

// parseAlone parses and resolves an expression, or a distribution, that is no part of a statement.
func parseAlone(text string, data datasets.Variables, isFamily bool) (*binder, *node) {
	c := newBinder(&source.Faults{}, data)
	n := syntax.ParseExpression(c.Faults, text)
	if isFamily {
		newResolver(c.Faults).checkFamily(n)
	} else {
		newResolver(c.Faults).use(n)
	}
	c.undefined = "write a number"
	if !c.hasData("e") {
		c.values["e"] = graph.Number(math.E)
	}
	return c, n
}

func (c *binder) single(n *node) *term {
	a := c.numeric(n)
	if a.Size() > 1 {
		c.refuse(a, "this is %v, and not one number; take its sum, its prod or an element", a.Shape)
	}
	return a.term
}
