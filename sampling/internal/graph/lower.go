package graph

import (
	"math"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// AddTo adds the elements of some terms, at a point, to a total.
func AddTo(total *lanes.Total, point lanes.Array, terms []*Term) {
	e := newEmitter(total.Builder, point, terms)
	for _, t := range terms {
		total.Terms(t.Size(), e.elements(t))
	}
}

// Row returns the elements of some terms at a point, one after another.
func Row(b *lanes.Builder, point lanes.Array, terms []*Term) lanes.Array {
	size := 0
	for _, t := range terms {
		size += t.Size()
	}
	e := newEmitter(b, point, terms)
	row, first := b.NewArray(1, size), 0
	for _, t := range terms {
		row.View(lanes.I(0), lanes.I(first), 1, t.Size()).Fill(func(_, j lanes.Index) value { return e.elements(t)(j) })
		first += t.Size()
	}
	return row
}

// Scalars returns the values of terms of one element each, at a point.
func Scalars(b *lanes.Builder, point lanes.Array, terms ...*Term) (values []lanes.Value) {
	e := newEmitter(b, point, terms)
	for _, t := range terms {
		values = append(values, e.elements(t)(lanes.I(0)))
	}
	return values
}

// Evaluate returns a term at a point as data. It runs the same code that a device would, and so gives the same bits.
func Evaluate(t *Term, point []float64) *Term {
	b := lanes.NewBuilder(1, false)
	var x lanes.Array
	if point != nil {
		x = b.Data(point)
	}
	element := newEmitter(b, x, []*Term{t}).elements(t)
	if t.Size() == 1 {
		if known, ok := b.Known(element(lanes.I(0))); ok {
			return Data(t.Shape, []float64{known})
		}
	}
	// The result is the state, because a stream's row takes code for each word.
	values := make([]float64, t.Size())
	b.State(1, len(values), func(int) []float64 { return values }).Fill(func(_, j lanes.Index) value { return element(j) })
	stepper := cpu.NewStepper(b.Finish())
	stepper.Step()
	stepper.State(values)
	return Data(t.Shape, values)
}

// Step lowers the terms of a step of a state-space model, whose variables are given as values.
// It writes every vector out, so that a particle's values stay in registers.
type Step struct{ e *emitter }

// InStep calls f with a step.
func InStep(b *lanes.Builder, f func(s Step)) {
	b.Unrolled(func() {
		e := newEmitter(b, lanes.Array{}, nil)
		e.short, e.given = math.MaxInt, map[*Term][]value{}
		f(Step{e})
	})
}

// Give shares some values, if there are any, among terms.
func (s Step) Give(terms []*Term, values []lanes.Value) {
	for _, t := range terms {
		if len(values) > 0 {
			s.e.given[t], values = values[:t.Size()], values[t.Size():]
		}
	}
}

// Values returns the elements of terms, one after another.
func (s Step) Values(terms ...*Term) (all []lanes.Value) {
	s.e.prepare(terms)
	for _, t := range terms {
		for i := range t.Size() {
			all = append(all, s.e.outside.at(t, lanes.I(i)))
		}
	}
	return all
}

// StepOperations counts what a [Step] would write out for some terms, and stops once that passes a limit.
func StepOperations(terms []*Term, limit int) (count int) {
	const perOperation = 4 // instructions
	for _, t := range terms {
		if count > limit {
			break
		}
		count += t.Size() * max(len(t.Args)-2, 1, t.instructions()/perOperation)
		switch t.Kind {
		case SumTerm, ProductTerm:
			count += t.Args[0].Size()
		case WholeTerm:
			count += t.Args[0].Size() * t.Args[0].Size()
		}
	}
	return count
}

// instructions returns how much lane code an element of the term takes, beside that of its args.
func (t *Term) instructions() int {
	if t.Kind != ApplyTerm {
		return 0
	}
	b := lanes.NewBuilder(1, true)
	unknowns, args := b.NewArray(1, len(t.Args)), make([]value, len(t.Args))
	for k, arg := range t.Args {
		if len(arg.Values) == 1 {
			args[k] = b.Const(arg.Values[0])
		} else {
			args[k] = unknowns.Get(lanes.I(k))
		}
	}
	before := b.Len()
	t.op(b, args...)
	return b.Len() - before
}

// emitter records terms, at a point, in a lane program.
type emitter struct {
	*lanes.Builder
	point   lanes.Array
	given   map[*Term][]value // in a step
	short   int               // the most elements that the builder writes out
	stored  map[*Term]lanes.Array
	wholes  map[*Term]func(lanes.Index) value
	outside *scope // of the loops
}

// newEmitter records all that the roots need outside their own loops.
func newEmitter(b *builder, point lanes.Array, roots []*Term) *emitter {
	e := &emitter{Builder: b, point: point, short: b.LongestUnrolled()}
	e.stored, e.wholes = map[*Term]lanes.Array{}, map[*Term]func(lanes.Index) value{}
	e.outside = e.newScope()
	e.prepare(roots)
	return e
}

func (e *emitter) prepare(roots []*Term) {
	p := newPlan(roots, e.short)
	for _, t := range p.order {
		if t.Kind == WholeTerm && e.wholes[t] == nil {
			var args []dist.Vector
			for _, arg := range t.Args {
				args = append(args, dist.Vector{Len: arg.Size(), At: e.elements(arg)})
			}
			e.wholes[t] = t.whole(e.Builder, args)
		}
		for i := 0; i < t.Size() && t.Size() <= e.short; i++ {
			e.outside.at(t, lanes.I(i))
		}
		if p.stored[t] {
			// The builder may call this again later, when it must not find the term stored.
			e.stored[t] = e.Define(t.Size(), func(i lanes.Index) value { return e.newScope().compute(t, i) })
		}
	}
}

// elements returns the body of a loop over a term.
func (e *emitter) elements(t *Term) func(lanes.Index) value {
	return func(i lanes.Index) value { return e.newScope().at(t, i) }
}

// scope is a turn of a loop. It computes each element once.
type scope struct {
	*emitter
	known map[element]value
}

type element struct {
	of *Term
	at lanes.Index
}

func (e *emitter) newScope() *scope { return &scope{e, map[element]value{}} }

func (s *scope) at(t *Term, i lanes.Index) value {
	if t.Size() == 1 {
		i = lanes.I(0)
	}
	switch k, known := i.Known(); {
	case t.IsData() && known: // Whatever depends only on a constant folds.
		return s.Const(t.Values[k])
	case t.IsData():
		return s.Data(t.Values).Get(i)
	case s.given[t] != nil:
		return s.given[t][k] // A step's loops are all written out.
	}
	key := element{t, i}
	if v, ok := s.outside.known[key]; ok {
		return v
	}
	if array, ok := s.stored[t]; ok {
		return array.Get(i)
	}
	if _, ok := s.known[key]; !ok {
		s.known[key] = s.compute(t, i)
	}
	return s.known[key]
}

func (s *scope) compute(t *Term, i lanes.Index) value {
	switch t.Kind {
	case VariableTerm:
		return s.point.Get(i.Plus(lanes.I(t.offset)))
	case ChoiceTerm:
		return ifElse(s.Builder, s.at(t.Args[0], i), s.at(t.Args[1], i), s.at(t.Args[2], i))
	case GatherTerm:
		return s.at(t.Args[0], s.gathered(t, i))
	case SumTerm:
		return s.Sum(t.Args[0].Size(), s.elements(t.Args[0]))
	case ProductTerm:
		return s.rowProduct(t.Args[0], t.Args[1], i)
	case WholeTerm:
		return s.wholes[t](i)
	}
	args := make([]value, len(t.Args))
	for k, arg := range t.Args {
		args[k] = s.at(arg, i)
	}
	defer s.PromiseFiniteBranches()() // Only a choice may hide a NaN.
	return t.op(s.Builder, args...)
}

func (s *scope) gathered(t *Term, i lanes.Index) lanes.Index {
	switch k, known := i.Known(); {
	case known:
		return lanes.I(t.indices[k])
	case t.consecutive || t.Args[0].Size() == 1:
		return i.Plus(lanes.I(t.indices[0]))
	}
	return s.DataIndex(t.indices, i)
}

func (s *scope) rowProduct(matrix, vector *Term, i lanes.Index) value {
	cols := matrix.Shape[1]
	row := func(i lanes.Index) lanes.Array { return s.DataRow(matrix.Values, cols, i) }
	_, known := i.Known()
	inTable := matrix.IsData() && !known
	array, inMemory := s.stored[vector]
	if vector.Kind == VariableTerm && s.given == nil {
		array, inMemory = s.point.View(lanes.I(0), lanes.I(vector.offset), 1, cols), true
	}
	if inTable && inMemory && cols > s.short {
		return s.Dot(row(i), array)
	}
	factors := func(s *scope, k lanes.Index) (x, y value) {
		if inTable {
			return row(i).Get(k), s.at(vector, k)
		}
		return s.at(matrix, i.Times(cols).Plus(k)), s.at(vector, k)
	}
	if cols > s.short {
		return s.Sum(cols, func(k lanes.Index) value { return s.Mul(factors(s.newScope(), k)) })
	}
	sum := s.Const(0)
	for k := range cols {
		x, y := factors(s, lanes.I(k))
		sum = s.MulAdd(x, y, sum)
	}
	return sum
}
