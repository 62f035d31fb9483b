package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
)

// binder turns expressions into terms, and checks them against the data.
type binder struct {
	graph
	data       datasets.Variables
	values     map[string]*term   // by name
	levels     map[*term][]string // of the text that indexes each vector
	numberings map[*term][]string // the groups of the first index of each vector
	// observations counts the vectors of data that the expression in hand has used, element by element.
	observations int
	undefined    string // advice on a name that is near no other
	// branches counts the choices round the expression in hand. Inside one, data may be
	// invalid in the elements that are not chosen.
	branches int
}

// room is a variable so that tests can reach the limit quickly.
var room = MaxElements

func newBinder(f *faults, data datasets.Variables) binder {
	return binder{
		graph: graph{faults: f, room: room}, data: data, values: map[string]*term{}, levels: map[*term][]string{}, numberings: map[*term][]string{},
		undefined: "define it, or give it as data",
	}
}

func (c *binder) hasData(name string) bool {
	_, ok := c.data[name]
	return ok
}

// argument is a term, with the expression that made it.
type argument struct {
	*term
	from *node
}

func terms(args []argument) []*term {
	all := make([]*term, len(args))
	for i, arg := range args {
		all[i] = arg.term
	}
	return all
}

// describe says what an element of data is.
func (a argument) describe(i int) string {
	switch {
	case a.from.kind == nameNode:
		return fmt.Sprintf("%s is %v", a.shape.element(a.from.text, min(i, a.size()-1)), a.value(i))
	case a.size() == 1:
		return fmt.Sprintf("this is %v", a.value(i))
	}
	return fmt.Sprintf("element %d of %s is %v", i+1, a.from.label(), a.value(i))
}

func (c *binder) refuse(a argument, format string, args ...any) *term {
	c.at = a.from.at
	return c.failed(format, args...)
}

// numeric binds an expression whose values must be numbers, and not levels of text.
func (c *binder) numeric(n *node) argument {
	a := c.expression(n)
	if a.levels != nil {
		c.refuse(a, "%s is text (%s) and not numbers; use it as an index, as in b[%[1]s], or mend the column", a.from.label(), listed(wordsAmong(a.levels)))
	}
	return a
}

// arguments binds numbers. With takesText, the first may be text, and gives the numbers of its levels.
func (c *binder) arguments(nodes []*node, takesText bool) []argument {
	args := make([]argument, len(nodes))
	for i, n := range nodes {
		if i > 0 || !takesText {
			args[i] = c.numeric(n)
		} else if args[i] = c.expression(n); args[i].levels != nil {
			args[i].term = &term{shape: args[i].shape, values: args[i].values, groups: args[i].groups, observed: args[i].observed}
		}
	}
	return args
}

func (c *binder) expression(n *node) argument {
	a, observations := argument{number(n.number), n}, c.observations
	switch {
	case c.err != nil:
	case n.kind == nameNode:
		a.term = c.named(n)
	case n.kind == indexNode:
		a.term = c.index(n)
	case n.kind == listNode:
		a.term = c.list(n)
	case n.kind == conditionNode:
		a.term = c.condition(n)
	case n.kind == callNode:
		a.term = c.call(n)
	}
	if a.size() == 1 {
		c.observations = observations
	} else if a.observed = a.observed || c.observations > observations; a.observed {
		c.observations++
	}
	// A value with a tail may be ∞ - ∞ and still have a logarithm, so its NaN is left for what uses it.
	if computed := n.kind == callNode || n.kind == conditionNode; computed && c.branches == 0 && a.tail == noTail {
		if i := slices.IndexFunc(a.values, math.IsNaN); i >= 0 {
			c.refuse(a, "%s, whatever the parameters are; check that what it is computed from is in range", a.describe(i))
		}
	}
	return a
}

func (c *binder) named(n *node) *term {
	if t, ok := c.values[n.text]; ok {
		return t
	}
	c.at = n.at
	v, ok := c.data[n.text]
	if x, isConstant := constants[n.text]; isConstant && !ok {
		return number(x)
	} else if isConstant && !n.quoted {
		c.warn(n.at, "%s is the data's, and not the constant; write `%[1]s` to say so, or %s() for the constant", n.text, constantCall(x))
	}
	t := &term{shape: v.Shape, values: v.Values, levels: v.Levels, groups: v.Levels, observed: len(v.Values) > 1}
	switch missing := slices.IndexFunc(v.Values, math.IsNaN); {
	case !ok:
		return c.failed("%s is not defined; %s", n.text, c.adviceOnName(n.text))
	case v.Err != nil:
		return c.failed("%s cannot be read from the data: %v", n.text, v.Err)
	case len(v.Shape) > 2:
		return c.failed("%s has %d axes; give it as a vector or a matrix", n.text, len(v.Shape))
	case len(v.Values) == 0:
		return c.failed("%s is empty; give it values, or leave out what uses it", n.text)
	case len(v.Values) > MaxElements:
		return c.failed("%s has more than %d elements; use less data", n.text, MaxElements)
	case slices.ContainsFunc(v.Shape, func(n int) bool { return n < 1 || n > len(v.Values) }) || t.size() != len(v.Values):
		return c.failed("%s has %d values, which do not fill its shape %v", n.text, len(v.Values), v.Shape)
	case missing >= 0:
		return c.failed("%s is missing or NaN in the data; fill it in, or remove that row", t.shape.element(n.text, missing))
	}
	c.warnOfTwins(n, v.Levels)
	c.values[n.text] = t
	return t
}

func (c *binder) adviceOnName(name string) string {
	advice := c.undefined
	if _, ok := functionNamed(name); ok {
		advice = "to call the function, write " + name + "(…)"
	} else if len(c.data) > 0 && (name == "N" || name == "n") {
		advice = "for the length of the data, write size(y)"
	} else if len(c.data) > 0 && name == "i" {
		advice = "there are no loops, so write y for y[i]"
	}
	if len(c.data) > 0 {
		advice += "; the data has " + listed(keys(c.data))
	}
	return suggest(name, slices.Concat(keys(c.values), keys(c.data), []string{"pi", "inf"}), advice)
}

// fit reports whether values can be combined element by element, and blames the node if not.
func (c *binder) fit(n *node, args ...argument) bool {
	c.at = n.at
	c.checkPooled(n, args)
	if _, misfits := common(terms(args)); misfits != nil {
		x, y := args[misfits[0]], args[misfits[1]]
		advice := "give them one size, or index one of them"
		if len(x.shape) != len(y.shape) {
			advice = "for a matrix times a vector, write dot(X, b)"
		} else if x.hasRows() || y.hasRows() {
			advice = "brackets join their vectors, so write the operation on each part"
		}
		c.failed("%s is %v, but %s is %v; %s", x.from.label(), x.shape, y.from.label(), y.shape, advice)
	}
	return c.err == nil
}

func (c *binder) call(n *node) *term {
	if n.text == "elements" {
		return c.elements(n)
	}
	f, _ := functionNamed(n.text)
	args := c.arguments(n.args, f.takesText)
	if c.at = n.at; c.err != nil {
		return unknown()
	}
	t := f.bind(c, n, args)
	traceDensities(t, n, args)
	return t
}

func (c *binder) condition(n *node) *term {
	test := c.numeric(n.args[0])
	c.branches++
	yes, no := c.numeric(n.args[1]), c.numeric(n.args[2])
	c.branches--
	c.fit(n, test, yes, no)
	return c.choice(test.term, yes.term, no.term)
}

// list binds [a, b, …], which joins numbers and vectors, or [[…], […]], which is a matrix.
func (c *binder) list(n *node) *term {
	parts, size := c.arguments(n.args, false), 0
	if c.at = n.at; len(parts) == 0 {
		return c.failed("the vector is empty; give it elements")
	}
	isMatrix := !slices.ContainsFunc(n.args, func(row *node) bool { return row.kind != listNode })
	for _, part := range parts {
		if size += part.size(); len(part.shape) > 1 {
			return c.refuse(part, "%s is a matrix; a list holds numbers, vectors or rows", part.from.label())
		} else if isMatrix && part.size() != parts[0].size() {
			return c.refuse(part, "this row has %s, but the first has %d; give the rows one length", counted(part.size(), "element"), parts[0].size())
		}
	}
	s := shape{size}
	if isMatrix {
		s = shape{len(parts), parts[0].size()}
	}
	t := c.join(s, terms(parts))
	if !c.stepping {
		t.columns = columnsOf(n, terms(parts))
	}
	return t
}

// wholeNumber returns a size or the end of a range.
func (c *binder) wholeNumber(a argument, what string, least, most int) int {
	switch {
	case c.err != nil:
	case !a.isData():
		c.refuse(a, "%s cannot depend on parameters; compute it from data", what)
	case a.size() > 1:
		c.refuse(a, "%s must be one number, but %s is %v; write size(x) for a length, or max(x) for the number of groups", what, a.from.label(), a.shape)
	case !wholeWithin(a.values[0], least, most):
		c.refuse(a, "%s, but %s must be a whole number from %d to %d", a.describe(0), what, least, most)
	default:
		return int(a.values[0])
	}
	return least
}

func wholeWithin(x float64, least, most int) bool {
	return x == math.Floor(x) && x >= float64(least) && x <= float64(most)
}
