package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// Kind says how a term is computed.
type Kind int

// The kinds of term.
const (
	DataTerm     Kind = iota // Values
	VariableTerm             // the point's elements from an offset
	ApplyTerm                // a function of Args, element by element
	ChoiceTerm               // Args[0] ? Args[1] : Args[2], element by element
	GatherTerm               // some elements of Args[0]
	SumTerm                  // of the elements of Args[0]
	ProductTerm              // the matrix Args[0] times the vector Args[1]
	WholeTerm                // a function of all the elements of Args
)

// Term is a value whose shape is known. Its elements are counted from 0, row by row, and a term
// of one element stands for any number of copies. What depends only on data is a [DataTerm].
type Term struct {
	Kind        Kind
	Shape       Shape
	Args        []*Term
	Values      []float64
	Name        string // of the operation, if it has one
	IsParameter bool
	Varies      bool // from particle to particle

	offset      int // in the point; or in a join, of its last part
	op          lanes.Elementwise
	whole       wholeFunction
	indices     []int
	consecutive bool // the indices are
	tail        tail
	source      *Term // how it was written, if it has a tail and was then computed or expanded
	// cost counts the operations of an element, as if none were shared. It leaves out costly
	// args, and those that are computed outside the term's loop.
	cost int
}

const (
	cheap  = 4  // the cost up to which computing an element again is no slower than a store and a load
	costly = 64 // the cost at which counting stops, since shared args would make it grow exponentially
)

type (
	builder = lanes.Builder
	value   = lanes.Value

	// wholeFunction is called outside any loop, and returns elements that may use all of its args.
	wholeFunction func(b *builder, x []dist.Vector) func(i lanes.Index) value
)

// Shape is empty for a scalar, a length for a vector, or rows and columns.
type Shape []int

// Size returns the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

func (s Shape) String() string {
	switch len(s) {
	case 0:
		return "one number"
	case 1:
		return fmt.Sprint("a vector of ", s[0])
	}
	return fmt.Sprintf("a %d×%d matrix", s[0], s[1])
}

// Element names an element, as in z[3] or X[2,1].
func (s Shape) Element(name string, i int) string {
	switch len(s) {
	case 0:
		return name
	case 1:
		return fmt.Sprintf("%s[%d]", name, i+1)
	}
	return fmt.Sprintf("%s[%d,%d]", name, i/s[1]+1, i%s[1]+1)
}

// Broadcast returns the shape that terms have together, or else the places of the first two that do not fit.
func Broadcast(args ...*Term) (s Shape, misfits []int) {
	largest := 0
	for i, arg := range args {
		switch other := args[largest]; {
		case other.Size() == 1 && (arg.Size() > 1 || len(arg.Shape) > len(other.Shape)):
			largest = i
		case arg.Size() > 1 && !slices.Equal(arg.Shape, other.Shape):
			return nil, []int{largest, i}
		}
	}
	return args[largest].Shape, nil
}

// Data returns a term that keeps the values.
func Data(s Shape, values []float64) *Term { return &Term{Shape: s, Values: values} }

// Number returns a constant.
func Number(x float64) *Term { return Data(nil, []float64{x}) }

// Unknown stands in for a term after a fault.
func Unknown() *Term { return Number(math.NaN()) }

// Variable returns the elements of the point from an offset on.
func Variable(s Shape, offset int) *Term {
	return &Term{Kind: VariableTerm, Shape: s, offset: offset, cost: 1}
}

// Size returns the number of elements.
func (t *Term) Size() int { return t.Shape.Size() }

// IsData reports whether the term has Values.
func (t *Term) IsData() bool { return t.Kind == DataTerm }

// Value returns an element of data.
func (t *Term) Value(i int) float64 { return t.Values[min(i, len(t.Values)-1)] }

// Constant returns the value of one number of data, and NaN for any other term.
func (t *Term) Constant() float64 {
	if len(t.Values) != 1 {
		return math.NaN()
	}
	return t.Values[0]
}

// IsElementwise reports whether each element depends only on the same element of the args.
func (t *Term) IsElementwise() bool { return t.Kind == ApplyTerm || t.Kind == ChoiceTerm }

// AllData reports whether no term depends on a variable.
func AllData(terms ...*Term) bool {
	return !slices.ContainsFunc(terms, func(t *Term) bool { return !t.IsData() })
}

// Reach returns the terms that the roots depend on, each after its args. Data is left out.
func Reach(roots ...*Term) (order []*Term) {
	seen := map[*Term]bool{}
	var visit func(terms []*Term)
	visit = func(terms []*Term) {
		for _, t := range terms {
			if !t.IsData() && !seen[t] {
				seen[t] = true
				visit(t.Args)
				order = append(order, t)
			}
		}
	}
	visit(roots)
	return order
}

// withArgs returns a copy of a term, with a function of each of its args.
func (t *Term) withArgs(f func(*Term) *Term) *Term {
	same := *t
	same.Args = make([]*Term, len(t.Args))
	for i, arg := range t.Args {
		same.Args[i] = f(arg)
	}
	return &same
}

// Substitution has some terms, and what takes the place of each.
type Substitution map[*Term]*Term

// In returns finished terms with those replaced. It remembers what it makes, so that shared terms stay shared.
func (s Substitution) In(terms ...*Term) (all []*Term) {
	for _, t := range terms {
		all = append(all, s.of(t))
	}
	return all
}

func (s Substitution) of(t *Term) *Term {
	if s[t] == nil && len(t.Args) == 0 {
		return t
	} else if s[t] == nil {
		s[t] = t.withArgs(s.of)
	}
	return s[t]
}
