package graph

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/source"
)

// Limits on what a model may ask for.
const (
	MaxOperations = 5_000      // however long their vectors are
	MaxElements   = 50_000_000 // of one vector or matrix, of all that is computed from data, and of all that is stored
	MaxChoices    = 256        // for an index that differs between lanes
	// MaxStepOperations bounds a step, which is written out, counting each element of a vector.
	MaxStepOperations = 100_000
)

// Graph makes terms. After a fault it makes stand-ins, on which nothing more is computed.
type Graph struct {
	*source.Faults
	At       source.Position // that is blamed for a fault
	Stepping bool            // the terms are for a step of a state-space model, and will be written out
	Room     int             // for elements that are computed from data

	operations int
	factored   map[*Term]factored
}

// New returns a graph that keeps to the limits.
func New(faults *source.Faults) *Graph {
	return &Graph{Faults: faults, Room: MaxElements, factored: map[*Term]factored{}}
}

// Failf notes a fault, and returns a stand-in.
func (g *Graph) Failf(format string, args ...any) *Term {
	g.Fail(g.At, format, args...)
	return Unknown()
}

// Fits reports whether there is room for n more numbers, and takes it.
func (g *Graph) Fits(n int) bool {
	g.Room -= n
	if g.Room < 0 {
		g.Failf("more than %d numbers are computed from data; prepare them in the data file", MaxElements)
	}
	return g.Err == nil
}

// Affords reports whether the model may have n more operations, and counts them.
func (g *Graph) Affords(n int) bool {
	g.operations += n
	if g.operations > MaxOperations {
		g.Failf("the formula has more than %d operations; use vectors", MaxOperations)
	}
	return g.Err == nil
}

// add finishes a term, and computes it if its args are data.
func (g *Graph) add(t *Term) *Term {
	if !g.Affords(1) {
		return Unknown()
	}
	t.tail = max(t.tail, tailOf(t))
	if AllData(t.Args...) {
		if !g.Fits(t.Size()) {
			return Unknown()
		}
		return Evaluate(t, nil).from(t)
	}
	t.cost++
	for _, arg := range t.Args {
		t.Varies = t.Varies || arg.Varies
		if arg.cost < costly && t.Kind != SumTerm && (arg.Size() > 1 || t.Size() == 1) {
			t.cost += arg.cost
		}
	}
	return t
}

// Call applies one of the [Operations] to terms that fit each other, in a more exact or a cheaper form if it has one.
func (g *Graph) Call(name string, args ...*Term) *Term {
	if t := g.inTails(name, args); t != nil {
		return t
	}
	if !AllData(args...) && len(args) == 2 {
		s, _ := Broadcast(args...)
		x, y := args[0], args[1]
		isProduct := func(t *Term) bool { return t.Name == "*" && t.Written().Name == "*" && t.Size() == s.Size() }
		switch {
		case name == "/" && (s.Size() > 1 && (y.Size() == 1 || y.IsData()) || hasExactReciprocal(y.Constant())):
			return g.Call("*", x, g.Call("/", Number(1), y))
		case name == "+" && isProduct(y):
			return g.Call("fma", y.Args[0], y.Args[1], x)
		case name == "+" && isProduct(x):
			return g.Call("fma", x.Args[0], x.Args[1], y)
		}
	}
	return g.raw(name, args...)
}

func hasExactReciprocal(x float64) bool {
	fraction, exponent := math.Frexp(x)
	return math.Abs(fraction) == 0.5 && exponent > -1022
}

// raw applies one of the operations as it is.
func (g *Graph) raw(name string, args ...*Term) *Term {
	return g.applyNamed(name, Operations[name].op, args...)
}

// Apply applies any lane code to each element.
func (g *Graph) Apply(op lanes.Elementwise, args ...*Term) *Term {
	return g.applyNamed("", op, args...)
}

func (g *Graph) applyNamed(name string, op lanes.Elementwise, args ...*Term) *Term {
	// A shorter vector is written out, so that its data are constants, and fold.
	isLongData := func(arg *Term) bool { return len(arg.Values) > 16 }
	s, _ := Broadcast(args...)
	t := &Term{Kind: ApplyTerm, Shape: s, Args: args, op: op, Name: name}
	if g.Err == nil && !g.Stepping && !AllData(args...) && slices.ContainsFunc(args, isLongData) {
		t.tail = tailOf(t)
		t = g.specialised(*t).from(t)
	}
	return g.add(t)
}

// specialised takes out of a function's loop what depends only on its data. The results become further data.
func (g *Graph) specialised(t Term) *Term {
	var data [][]float64
	for _, arg := range t.Args {
		data = append(data, arg.Values)
	}
	asTerms := func(columns [][]float64) (terms []*Term) {
		for _, values := range columns {
			terms = append(terms, Data(Shape{len(values)}, values))
		}
		return terms
	}
	s, ok := lanes.Specialise(t.op, data, func(f lanes.Elementwise, columns [][]float64) []float64 {
		return New(g.Faults).Apply(f, asTerms(columns)...).Values // Most are not kept, so they count against no limit.
	})
	if ok {
		added := asTerms(s.Columns[len(data):])
		for _, column := range added {
			column.Shape = t.Shape
			g.Fits(column.Size())
		}
		t.Name, t.op, t.Args = "", s.Function, lists.Pick(slices.Concat(t.Args, added), s.Inputs)
	}
	return &t
}

// Choice is test ? yes : no. The part that is not chosen may be NaN, and so may its gradient.
func (g *Graph) Choice(test, yes, no *Term) *Term {
	s, _ := Broadcast(test, yes, no)
	return g.add(&Term{Kind: ChoiceTerm, Shape: s, Args: []*Term{test, yes, no}})
}

// Switching is the name of a term that [Graph.Switch] makes. Its args are the index and then the options.
const Switching = "switch"

// Switch returns the option that an index from 1 names, which may differ between lanes.
func (g *Graph) Switch(index *Term, options int, option func(k int) *Term, otherwise float64) *Term {
	if options > MaxChoices {
		return g.Failf("this chooses among %d values at each step, and the most is %d; compute the value with a formula", options, MaxChoices)
	}
	args := []*Term{index}
	for k := range options {
		args = append(args, option(k))
	}
	return g.applyNamed(Switching, func(b *builder, x ...value) value {
		chosen := b.Const(otherwise)
		for k, option := range x[1:] {
			chosen = b.Select(b.Equals(x[0], float64(k+1)), option, chosen)
		}
		return chosen
	}, args...)
}

// IfMissing returns yes where x is NaN, and no elsewhere.
func (g *Graph) IfMissing(x, yes, no *Term) *Term {
	return g.Apply(func(b *builder, x ...value) value {
		defer b.DoubtBranches()()
		return b.Select(lanes.IsNaN(x[0]), x[1], x[2])
	}, x, yes, no)
}

func (g *Graph) whole(s Shape, f wholeFunction, args ...*Term) *Term {
	return g.add(&Term{Kind: WholeTerm, Shape: s, Args: args, whole: f, cost: costly})
}
