package formula

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// emitter records terms, at a point, in a lane program.
type emitter struct {
	*lanes.Builder
	point lanes.Array
	// given has the values of some terms, in a step of a state-space model. Nothing there is differentiated.
	given   map[*term][]value
	short   int // the most elements that are written out
	tables  *tables
	stored  map[*term]lanes.Array
	wholes  map[*term]func(lanes.Index) value
	outside *scope // of the loops
}

// newEmitter records all that the roots need outside their own loops.
func newEmitter(b *builder, point lanes.Array, roots []*term, data *tables) *emitter {
	e := &emitter{Builder: b, point: point, short: max(b.Unroll, 1), tables: data, stored: map[*term]lanes.Array{}}
	e.wholes, e.outside = map[*term]func(lanes.Index) value{}, e.newScope()
	e.prepare(roots)
	return e
}

func (e *emitter) prepare(roots []*term) {
	p := newPlan(roots, e.short)
	for _, t := range p.order {
		if t.kind == wholeTerm && e.wholes[t] == nil {
			e.wholes[t] = t.whole(e.Builder, e.vectors(t.args))
		}
		for i := 0; i < t.size() && t.size() <= e.short; i++ {
			e.outside.at(t, lanes.I(i))
		}
		if p.stored[t] {
			e.stored[t] = e.Define(t.size(), e.computing(t))
		}
	}
}

// elements returns the body of a loop over a term.
func (e *emitter) elements(t *term) func(lanes.Index) value {
	return func(i lanes.Index) value { return e.newScope().at(t, i) }
}

func (e *emitter) vectors(terms []*term) (all []dist.Vector) {
	for _, t := range terms {
		all = append(all, dist.Vector{Len: t.size(), At: e.elements(t)})
	}
	return all
}

// computing is [emitter.elements] for a term that is being stored, which lanes may call again later.
func (e *emitter) computing(t *term) func(lanes.Index) value {
	return func(i lanes.Index) value { return e.newScope().compute(t, i) }
}

func (e *emitter) newScope() *scope {
	return &scope{emitter: e, known: map[element]value{}}
}

type element struct {
	of *term
	at lanes.Index
}

// scope is a turn of a loop. It computes each element once.
type scope struct {
	*emitter
	known map[element]value
}

func (s *scope) at(t *term, i lanes.Index) value {
	if t.size() == 1 {
		i = lanes.I(0)
	}
	if t.isData() {
		return s.datum(t, i)
	} else if values, ok := s.given[t]; ok {
		return values[i.Offset]
	}
	key := element{t, i}
	v, ok := s.known[key]
	if !ok {
		v = s.find(t, i)
		s.known[key] = v
	}
	return v
}

func (s *scope) find(t *term, i lanes.Index) value {
	if v, ok := s.outside.known[element{t, i}]; ok {
		return v
	} else if array, ok := s.stored[t]; ok {
		return array.Get(i)
	}
	return s.compute(t, i)
}

func (s *scope) compute(t *term, i lanes.Index) value {
	switch t.kind {
	case variableTerm:
		return s.point.Get(i.Plus(lanes.I(t.offset)))
	case choiceTerm:
		return ifElse(s.Builder, s.at(t.args[0], i), s.at(t.args[1], i), s.at(t.args[2], i))
	case pickTerm:
		return s.at(t.args[0], s.picked(t, i))
	case sumTerm:
		return s.Sum(t.args[0].size(), s.elements(t.args[0]))
	case productTerm:
		return s.rowProduct(t.args[0], t.args[1], i)
	case wholeTerm:
		return s.wholes[t](i)
	}
	args := make([]value, len(t.args))
	for k, arg := range t.args {
		args[k] = s.at(arg, i)
	}
	defer s.PromiseFiniteBranches()() // Only a choice may hide a NaN.
	return t.op(s.Builder, args...)
}

func (s *scope) picked(t *term, i lanes.Index) lanes.Index {
	switch {
	case i.Fixed():
		return lanes.I(t.indices[i.Offset])
	case t.run || t.args[0].size() == 1:
		return i.Plus(lanes.I(t.indices[0]))
	}
	return s.Indirect(s.tables.of(s.Builder, t), i)
}

// datum is a constant where it can be, so that whatever depends only on it folds.
func (e *emitter) datum(t *term, i lanes.Index) value {
	if i.Fixed() {
		return e.Const(t.values[i.Offset])
	}
	return e.tables.of(e.Builder, t).Get(i)
}

func (s *scope) rowProduct(matrix, vector *term, i lanes.Index) value {
	cols := matrix.shape[1]
	row := func(i lanes.Index) lanes.Array { return s.tables.row(s.Builder, matrix, i) }
	tabled := matrix.isData() && !i.Fixed()
	if array, ok := s.inMemory(vector); ok && tabled && cols > s.short {
		return s.Dot(row, i, array)
	}
	factors := func(s *scope, k lanes.Index) (x, y value) {
		if tabled {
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

func (e *emitter) inMemory(t *term) (lanes.Array, bool) {
	if t.kind == variableTerm && e.given == nil {
		return e.point.View(lanes.I(0), lanes.I(t.offset), 1, t.size()), true
	}
	array, ok := e.stored[t]
	return array, ok
}
