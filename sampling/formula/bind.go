package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

type (
	node  = syntax.Node
	term  = graph.Term
	shape = graph.Shape
)

// binder turns expressions into terms, and checks them against the data.
type binder struct {
	*graph.Graph
	data      datasets.Variables
	values    map[string]*term // by name
	facts     map[*term]*facts
	undefined string // advice on a name that is near no other
	// observations counts the vectors of data that the expression in hand has used, element by element.
	observations int
	// branches counts the choices round the expression in hand. Inside one, data may be
	// invalid in the elements that are not chosen.
	branches int

	recurring  *recurring // that is being bound
	canDraw    bool
	draws      []draw
	predicting bool
	summaries  Summaries
}

// room is a variable so that tests can reach the limit quickly.
var room = graph.MaxElements

func newBinder(f *source.Faults, data datasets.Variables) *binder {
	c := &binder{Graph: graph.New(f), data: data, values: map[string]*term{}, facts: map[*term]*facts{}, summaries: Summaries{}}
	c.Room, c.undefined = room, "define it, or give it as data"
	return c
}

// facts is what this language knows of a term, beyond its values.
type facts struct {
	observed bool   // it has an element for each of some data
	declared string // its constrained type, if it is a parameter
	drawn    bool   // it is a random draw
	logits   *term  // that it is the softmax of
	groupFacts
	listFacts
	densityFacts
}

func (c *binder) about(t *term) *facts {
	if c.facts[t] == nil {
		c.facts[t] = &facts{}
	}
	return c.facts[t]
}

// argument is a term, with the expression that made it.
type argument struct {
	*term
	*facts
	from *node
}

func (c *binder) argument(t *term, from *node) argument { return argument{t, c.about(t), from} }

func terms(args []argument) (all []*term) {
	for _, arg := range args {
		all = append(all, arg.term)
	}
	return all
}

// describe says what an element of data is.
func (a argument) describe(i int) string {
	switch {
	case a.from.Kind == syntax.Name:
		return fmt.Sprintf("%s is %v", a.Shape.Element(a.from.Text, min(i, a.Size()-1)), a.Value(i))
	case a.Size() == 1:
		return fmt.Sprintf("this is %v", a.Value(i))
	}
	return fmt.Sprintf("element %d of %s is %v", i+1, a.from.Label(), a.Value(i))
}

// shaped says what an argument's shape is, as in "y is a vector of 3".
func (a argument) shaped() string { return fmt.Sprintf("%s is %v", a.from.Label(), a.Shape) }

func (c *binder) refuse(a argument, format string, args ...any) *term {
	c.At = a.from.At
	return c.Failf(format, args...)
}

func (c *binder) hasData(name string) bool {
	_, ok := c.data[name]
	return ok
}

// numeric binds an expression whose values must be numbers, and not levels of text.
func (c *binder) numeric(n *node) argument {
	a := c.expression(n)
	if a.isText {
		c.refuse(a, "%s is text (%s) and not numbers; use it as an index, as in b[%[1]s], or mend the column", n.Label(), wordsAmong(a.groups))
	}
	return a
}

// arguments binds numbers. With takesText, the first may be text, and gives the numbers of its levels.
func (c *binder) arguments(nodes []*node, takesText bool) []argument {
	args := make([]argument, len(nodes))
	for i, n := range nodes {
		if i == 0 && takesText {
			args[i] = c.expression(n)
		} else {
			args[i] = c.numeric(n)
		}
	}
	return args
}

func (c *binder) expression(n *node) argument {
	before := c.observations
	a := c.argument(c.termOf(n), n)
	if a.Size() == 1 {
		c.observations = before
	} else if a.observed || c.observations > before {
		a.observed = true
		c.observations++
	}
	// A value with a tail may be ∞ - ∞ and still have a logarithm, so its NaN is left for what uses it.
	if computed := n.Kind == syntax.Call || n.Kind == syntax.Condition; computed && c.branches == 0 && !a.HasTail() {
		if i := slices.IndexFunc(a.Values, math.IsNaN); i >= 0 {
			c.refuse(a, "%s, whatever the parameters are; check that what it is computed from is in range", a.describe(i))
		}
	}
	return a
}

func (c *binder) termOf(n *node) *term {
	switch {
	case c.Err != nil, n.Kind == syntax.Number:
		return graph.Number(n.Value)
	case n.Kind == syntax.Name:
		return c.named(n)
	case n.Kind == syntax.Index:
		return c.index(n)
	case n.Kind == syntax.List:
		return c.list(n)
	case n.Kind == syntax.Condition:
		return c.condition(n)
	case n.Text == "elements":
		return c.elements(n)
	}
	f, _ := functionNamed(n.Text)
	args := c.arguments(n.Args, f.takesText)
	if c.Err != nil {
		return graph.Unknown()
	}
	c.At = n.At
	t := c.summarise(f, n, args)
	traceDensities(c.argument(t, n), args)
	return t
}

func (c *binder) named(n *node) *term {
	if t, ok := c.values[n.Text]; ok {
		return t
	}
	c.At = n.At
	v, ok := c.data[n.Text]
	if x, isConstant := constants[n.Text]; isConstant && !ok {
		return graph.Number(x)
	} else if isConstant && !n.Quoted {
		c.Warn(Hidden, n.At, "%s is the data's, and not the constant; write `%[1]s` to say so, or %s for the constant", n.Text, constantCall(n.Text))
	}
	t := graph.Data(v.Shape, v.Values)
	switch missing := slices.IndexFunc(v.Values, math.IsNaN); {
	case !ok:
		return c.Failf("%s is not defined; %s", n.Text, c.adviceOnName(n.Text))
	case v.Err != nil:
		return c.Failf("%s cannot be read from the data: %v", n.Text, v.Err)
	case len(v.Shape) > 2:
		return c.Failf("%s has %d axes; give it as a vector or a matrix", n.Text, len(v.Shape))
	case len(v.Values) == 0:
		return c.Failf("%s is empty; give it values, or leave out what uses it", n.Text)
	case len(v.Values) > graph.MaxElements:
		return c.Failf("%s has more than %d elements; use less data", n.Text, graph.MaxElements)
	case slices.ContainsFunc(v.Shape, func(n int) bool { return n < 1 || n > len(v.Values) }) || t.Size() != len(v.Values):
		return c.Failf("%s has %d values, which do not fill its shape %v", n.Text, len(v.Values), v.Shape)
	case missing >= 0:
		return c.Failf("%s is missing or NaN in the data; fill it in, or remove that row", t.Shape.Element(n.Text, missing))
	}
	c.warnOfTwins(n, v.Levels)
	c.values[n.Text] = t
	c.facts[t] = &facts{observed: len(v.Values) > 1, groupFacts: groupFacts{groups: v.Levels, isText: v.Levels != nil}}
	return t
}

func (c *binder) adviceOnName(name string) string {
	mend := c.undefined
	switch _, isFunction := functionNamed(name); {
	case isFunction:
		mend = "to call the function, write " + name + "(…)"
	case len(c.data) > 0 && (name == "N" || name == "n"):
		mend = "for the length of the data, write size(y)"
	case len(c.data) > 0 && name == "i":
		mend = "there are no loops, so write y for y[i]"
	}
	if len(c.data) > 0 {
		mend += "; the data has " + phrase.List(keys(c.data))
	}
	return source.Suggest(name, slices.Concat(keys(c.values), keys(c.data), []string{"pi", "inf"}), mend)
}

// fit reports whether values can be combined element by element, and blames the node if not.
func (c *binder) fit(n *node, args ...argument) bool {
	c.At = n.At
	c.checkPooled(n, args)
	if _, misfits := graph.Broadcast(terms(args)...); misfits != nil {
		x, y := args[misfits[0]], args[misfits[1]]
		mend := "give them one size, or index one of them"
		if len(x.Shape) != len(y.Shape) {
			mend = "for a matrix times a vector, write dot(X, b)"
		} else if x.hasRows() || y.hasRows() {
			mend = "brackets join their vectors, so write the operation on each part"
		}
		c.Failf("%s, but %s; %s", x.shaped(), y.shaped(), mend)
	}
	return c.Err == nil
}

func (c *binder) condition(n *node) *term {
	test := c.numeric(n.Args[0])
	c.branches++
	yes, no := c.numeric(n.Args[1]), c.numeric(n.Args[2])
	c.branches--
	c.fit(n, test, yes, no)
	return c.Choice(test.term, yes.term, no.term)
}

// list binds [a, b, …], which joins numbers and vectors, or [[…], […]], which is a matrix.
func (c *binder) list(n *node) *term {
	parts := c.arguments(n.Args, false)
	c.At = n.At
	if len(parts) == 0 {
		return c.Failf("the vector is empty; give it elements")
	}
	isMatrix := !slices.ContainsFunc(n.Args, func(row *node) bool { return row.Kind != syntax.List })
	s := shape{0}
	for _, part := range parts {
		s[0] += part.Size()
		if len(part.Shape) > 1 {
			return c.refuse(part, "%s is a matrix; a list holds numbers, vectors or rows", part.from.Label())
		} else if cols := parts[0].Size(); isMatrix && part.Size() != cols {
			return c.refuse(part, "this row has %s, but the first has %d; give the rows one length", phrase.Count(part.Size(), "element"), cols)
		}
	}
	if isMatrix {
		s = shape{len(parts), parts[0].Size()}
	}
	t := c.Join(s, terms(parts))
	if !c.Stepping {
		c.about(t).columns = columnsOf(n, parts)
	}
	return t
}

// wholeNumber returns a size or the end of a range.
func (c *binder) wholeNumber(a argument, what string, least, most int) int {
	switch {
	case c.Err != nil:
	case !a.IsData():
		c.refuse(a, "%s cannot depend on parameters; compute it from data", what)
	case a.Size() > 1:
		c.refuse(a, "%s must be one number, but %s; write size(x) for a length, or max(x) for the number of groups", what, a.shaped())
	case !wholeWithin(a.Values[0], least, most):
		c.refuse(a, "%s, but %s must be a whole number from %d to %d", a.describe(0), what, least, most)
	default:
		return int(a.Values[0])
	}
	return least
}

func wholeWithin(x float64, least, most int) bool {
	return x == math.Floor(x) && x >= float64(least) && x <= float64(most)
}

func isInfinite(x float64) bool { return math.IsInf(x, 0) }
