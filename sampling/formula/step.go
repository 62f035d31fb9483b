package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
)

func (p *process) model() *dynamics.Model {
	m := &dynamics.Model{States: p.names, Move: p.move, Weigh: p.weigh}
	if slices.ContainsFunc(slices.Concat(p.guides[:]...), func(r *rule) bool { return r.proposed }) {
		m.Guide = p.guide
	}
	if !slices.ContainsFunc(p.moves[moving], func(r *rule) bool { return r.family == nil && r.readsPast() }) {
		m.Transition = p.transition
	}
	if !slices.ContainsFunc(p.observations, func(r *rule) bool { return r.family == nil }) {
		m.Emit = p.emit
	}
	return m
}

func (r *rule) readsPast() bool { return slices.ContainsFunc(r.reads, isPast) }

func roleAfter(previous []value) role {
	if previous == nil {
		return starting
	}
	return moving
}

func (p *process) move(s dynamics.Step, previous []value) []value {
	e := p.begin(s, previous, nil)
	defer e.end()
	return e.run(p.moves[roleAfter(previous)], p.current)
}

func (p *process) guide(s dynamics.Step, previous []value) (state []value, logRatio value) {
	e := p.begin(s, previous, nil)
	defer e.end()
	moves, guide := p.moves[roleAfter(previous)], p.guides[roleAfter(previous)]
	state = e.run(guide, p.current)
	// The rules that the two share cancel.
	replaced := e.logDensity(moves, func(r *rule) bool { return !slices.Contains(guide, r) })
	return state, s.Sub(replaced, e.logDensity(guide, func(r *rule) bool { return r.proposed }))
}

func (p *process) transition(s dynamics.Step, previous, state []value) value {
	e := p.begin(s, previous, state)
	defer e.end()
	return e.logDensity(p.moves[moving], (*rule).readsPast)
}

func (p *process) weigh(s dynamics.Step, state []value) value {
	e := p.begin(s, nil, state)
	defer e.end()
	return e.logDensity(p.observations, func(*rule) bool { return true })
}

func (p *process) emit(s dynamics.Step, state []value) []value {
	e := p.begin(s, nil, state)
	defer e.end()
	return e.run(p.observations, p.seen)
}

// step records one call of a model's functions. It writes every vector out, so that
// a particle's values stay in registers.
type step struct {
	*emitter
	bound  map[*rule]boundRule
	random *lanes.Random
	unroll int // the builder's own
}

func (p *process) begin(s dynamics.Step, previous, state []value) step {
	unroll := s.Unroll
	s.Unroll = math.MaxInt
	e := step{newEmitter(s.Builder, lanes.Array{}, nil, &tables{}), p.bound, s.Random, unroll}
	e.given = map[*term][]value{p.time: {s.Time}}
	e.give(p.free, s.Parameters) // any values will do, since only the bounded ones are used
	e.give(p.tuning, s.Parameters)
	e.give(p.seen, s.Observed)
	e.give(p.fed, s.Inputs)
	e.give(p.previous, previous)
	e.give(p.current, state)
	return e
}

func (e step) end() { e.Unroll = e.unroll }

// give shares some values, if there are any, among terms.
func (e step) give(terms []*term, values []value) {
	for _, t := range terms {
		if len(values) > 0 {
			e.given[t], values = values[:t.size()], values[t.size():]
		}
	}
}

// values returns the elements of terms, one after another.
func (e step) values(terms ...*term) (all []value) {
	e.prepare(terms)
	for _, t := range terms {
		for i := range t.size() {
			all = append(all, e.outside.at(t, lanes.I(i)))
		}
	}
	return all
}

// run draws or computes what some rules give, and returns the values of the results.
func (e step) run(rules []*rule, results []*term) []value {
	for _, r := range rules {
		b, n := e.bound[r], 0
		for _, t := range b.gives {
			n += t.size()
		}
		args := make([][]value, len(b.args))
		for k, arg := range b.args {
			args[k] = e.values(arg)
		}
		if b.draw == nil {
			e.give(b.gives, eachOf(n, args, func(x ...value) value { return x[0] }))
		} else {
			e.give(b.gives, b.draw(e.Builder, e.random, n, args))
		}
	}
	return e.values(results...)
}

// logDensity returns the sum over the rules that count.
func (e step) logDensity(rules []*rule, counts func(*rule) bool) value {
	sum := e.Const(0)
	for _, r := range rules {
		if counts(r) {
			for _, v := range e.values(e.bound[r].density) {
				sum = e.Add(sum, v)
			}
		}
	}
	return sum
}
