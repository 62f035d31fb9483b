package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// Variable is an argument of an [Expression].
type Variable struct {
	Name string
	Len  int // 0 for a scalar
}

// Expression is a number that depends on some variables, such as an integrand. It is safe for concurrent use.
type Expression struct {
	root   *term
	tables tables
}

// ParseExpression reads an expression of some variables and data. Here e is a constant too,
// unless it is one of those. A mistake is an [*Error].
// The expression keeps the data's values, which must not be changed.
func ParseExpression(text string, variables []Variable, data datasets.Variables) (*Expression, error) {
	c, n := parseAlone(text, data, (*resolver).use)
	offset := 0
	for _, v := range variables {
		t := &term{kind: variableTerm, offset: offset, weight: 1}
		if v.Len != 0 {
			t.shape = shape{v.Len}
		}
		if other := c.values[v.Name]; other != nil && !other.isData() {
			c.fail(position{1, 1}, "there are two variables named %s; rename one", v.Name)
		} else if v.Len < 0 || v.Len > MaxColumns {
			c.fail(position{1, 1}, "%s has %d elements; give it from 1 to %d", v.Name, v.Len, MaxColumns)
		}
		c.values[v.Name], offset = t, offset+t.size()
	}
	if len(variables) > 0 {
		c.undefined = "the variables are " + listed(slices.DeleteFunc(keys(c.values), func(name string) bool { return c.values[name].isData() }))
	}
	a := c.single(n)
	c.checkDoubts([]*term{a.term})
	if c.checkStorage([]*term{a.term}); c.err != nil {
		return nil, c.err
	}
	return &Expression{root: a.term}, nil
}

// Eval returns the value at x, which holds the variables in order. It can be differentiated.
func (e *Expression) Eval(b *lanes.Builder, x lanes.Array) lanes.Value {
	return newEmitter(b, x, []*term{e.root}, &e.tables).elements(e.root)(lanes.I(0))
}

// Constant returns the value of an expression with no variables, such as "2*pi" or "-inf".
func Constant(text string) (float64, error) {
	e, err := ParseExpression(text, nil, nil)
	if err != nil {
		return 0, err
	}
	return e.root.values[0], nil
}

// ParseDistribution reads a scalar distribution with constant parameters, such as "normal(0, 1/2)".
func ParseDistribution(text string) (dist.Distribution, error) {
	c, call := parseAlone(text, nil, (*resolver).checkFamily)
	if _, ok := dist.Named(call.text); !ok {
		c.fail(call.at, "%s takes vectors; here a distribution's parameters are numbers", call.text)
	}
	var parameters []float64
	for _, arg := range call.args {
		parameters = append(parameters, c.single(arg).value(0))
	}
	if c.err != nil {
		return dist.Distribution{}, c.err
	}
	return dist.New(call.text, parameters...)
}

// ParseArguments reads the constant arguments of any distribution, such as "multi_normal([0, 0], diag_matrix([1, 2]))".
func ParseArguments(text string) ([]datasets.Variable, error) {
	c, call := parseAlone(text, nil, (*resolver).checkFamily)
	var values []datasets.Variable
	for _, arg := range c.arguments(call.args, false) {
		values = append(values, datasets.Variable{Shape: arg.shape, Values: arg.values})
	}
	if c.err != nil {
		return nil, c.err
	}
	return values, nil
}

// parseAlone parses an expression that is no part of a statement.
func parseAlone(text string, data datasets.Variables, check func(*resolver, *node)) (*binder, *node) {
	f, n := &faults{}, &node{}
	switch statements := scan(f, text); len(statements) {
	case 0:
		f.fail(position{1, 1}, "the expression is empty; write one")
	case 1:
		n = (&syntax{faults: f}).expression(statements[0], token{})
	default:
		f.fail(statements[1][0].at, "a second expression starts here; write only one")
	}
	check(newResolver(f), n)
	c := newBinder(f, data)
	c.undefined = "write a number"
	if !c.hasData("e") {
		c.values["e"] = number(math.E)
	}
	return &c, n
}

func (c *binder) single(n *node) argument {
	a := c.numeric(n)
	if a.size() > 1 {
		c.refuse(a, "this is %v, and not one number; take its sum, its prod or an element", a.shape)
	}
	return a
}
