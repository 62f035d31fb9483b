package graph

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// Changing returns a variable that differs from step to step.
func Changing(s Shape) *Term {
	t := Variable(s, 0)
	t.Varies = true
	return t
}

// Recurrence is some series of numbers, of which each later element is a function of earlier ones.
type Recurrence struct {
	Length int
	Starts [][]*Term // the first elements of each series, as many for all
	// Steps has the next element of each series, as a function of the variables that are [Changing]:
	Steps   []*Term
	Earlier [][]*Term // by series and then by lag from 1; no more than its starts
	Reads   []Read
}

// Read is a variable that is an element of a vector, at some lag from the step.
type Read struct {
	Variable, Vector *Term
	Lag              int
}

// Recur returns the series. They are one loop, however long they are.
func (g *Graph) Recur(r Recurrence) (series []*Term) {
	// What does not change is computed once, and the loop is given its value.
	var fixed, standIns []*Term
	places := Substitution{}
	for _, t := range append(Reach(r.Steps...), &Term{Varies: true, Args: r.Steps}) {
		for _, arg := range t.Args {
			if t.Varies && !arg.Varies && !arg.IsData() && places[arg] == nil {
				places[arg] = Variable(arg.Shape, 0)
				fixed, standIns = append(fixed, arg), append(standIns, places[arg])
			}
		}
	}
	steps, begun := places.In(r.Steps...), len(r.Starts[0])
	if StepOperations(Reach(steps...), MaxStepOperations) > MaxStepOperations {
		return slices.Repeat([]*Term{g.Failf("a step has more than %d operations on elements; use shorter vectors", MaxStepOperations)}, len(steps))
	}
	args := slices.Concat(slices.Concat(r.Starts...), fixed)
	for _, read := range r.Reads {
		args = append(args, read.Vector)
	}
	all := g.Kernel(Shape{len(steps) * r.Length}, func(b *builder, x []lanes.Array) lanes.Array {
		starts, x := x[:len(steps)*begun], x[len(steps)*begun:]
		given, vectors := Elements(x[:len(fixed)]...), x[len(fixed):]
		result := b.NewArray(1, len(steps)*r.Length)
		result.Define(func() {
			var carried []value
			for k := range steps {
				own := Elements(starts[k*begun:][:begun]...)
				for t, v := range own {
					result.Put(lanes.I(k*r.Length+t), v)
				}
				slices.Reverse(own)
				carried = append(carried, own[:len(r.Earlier[k])]...)
			}
			b.Rolled(r.Length-begun, carried, func(i lanes.Index, earlier []value) {
				InStep(b, func(s Step) {
					s.Give(standIns, given)
					s.Give(slices.Concat(r.Earlier...), slices.Clone(earlier))
					for k, read := range r.Reads {
						s.Give([]*Term{read.Variable}, []value{vectors[k].Get(i.Plus(lanes.I(begun - read.Lag)))})
					}
					for k, v := range s.Values(steps...) {
						result.Put(i.Plus(lanes.I(k*r.Length+begun)), v)
						lags := len(r.Earlier[k])
						copy(earlier[:lags], slices.Concat([]value{v}, earlier))
						earlier = earlier[lags:]
					}
				})
			})
		})
		return result
	}, args...)
	for k := range steps {
		series = append(series, g.slice(all, k*r.Length, r.Length))
	}
	return series
}

// Elements returns those of some matrices, row by row.
func Elements(matrices ...lanes.Array) (all []lanes.Value) {
	for _, m := range matrices {
		for i := range m.Rows * m.Cols {
			all = append(all, m.At(lanes.I(i/m.Cols), lanes.I(i%m.Cols)))
		}
	}
	return all
}

// LinearParts has the part of each term that is proportional to the variables that are [Changing].
type LinearParts map[*Term]*Term

// Of returns a term less its value where those variables are 0, or nil unless the rest is linear in them.
func (known LinearParts) Of(t *Term) *Term {
	if !t.Varies {
		return Data(t.Shape, make([]float64, t.Size()))
	} else if t.Kind == VariableTerm {
		return t
	} else if part, ok := known[t]; ok {
		return part
	}
	known[t] = nil
	x, factor := t.Args, -1 // the arg that is kept as it is
	switch {
	case t.Kind == GatherTerm, t.Kind == SumTerm, t.Name == "+", t.Name == "-", t.Name == Negation:
	case t.Name == "/", (t.Name == "*" || t.Name == "fma" || t.Kind == ProductTerm) && x[0].Varies:
		factor = 1
	case t.Name == "*", t.Name == "fma", t.Kind == ProductTerm, t.selects(), t.Name == Switching:
		factor = 0
	default:
		return nil
	}
	part := t.withArgs(known.Of)
	if factor >= 0 && x[factor].Varies || slices.Contains(part.Args, nil) {
		return nil
	} else if factor >= 0 {
		part.Args[factor] = x[factor]
	}
	known[t] = part
	return part
}
