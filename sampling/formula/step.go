package formula

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/internal/graph"
)

// model returns the functions that the process has rules for.
func (p *process) model() *dynamics.Model {
	m := &dynamics.Model{States: p.names, Move: p.move, Weigh: p.weigh}
	if slices.ContainsFunc(slices.Concat(p.guides[:]...), (*rule).isProposed) {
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

func (r *rule) readsPast() bool  { return slices.ContainsFunc(r.reads, isPast) }
func (r *rule) isProposed() bool { return r.proposed }

func everyRule(*rule) bool { return true }

func roleAfter(previous []lanes.Value) role {
	if previous == nil {
		return starting
	}
	return moving
}

func (p *process) move(s dynamics.Step, previous []lanes.Value) (state []lanes.Value) {
	p.record(s, previous, nil, func(e step) { state = e.run(p.moves[roleAfter(previous)], p.current) })
	return state
}

func (p *process) guide(s dynamics.Step, previous []lanes.Value) (state []lanes.Value, logRatio lanes.Value) {
	moves, guide := p.moves[roleAfter(previous)], p.guides[roleAfter(previous)]
	p.record(s, previous, nil, func(e step) {
		state = e.run(guide, p.current)
		// The rules that the two share cancel.
		replaced := e.logDensity(moves, func(r *rule) bool { return !slices.Contains(guide, r) })
		logRatio = s.Sub(replaced, e.logDensity(guide, (*rule).isProposed))
	})
	return state, logRatio
}

func (p *process) transition(s dynamics.Step, previous, state []lanes.Value) (log lanes.Value) {
	p.record(s, previous, state, func(e step) { log = e.logDensity(p.moves[moving], (*rule).readsPast) })
	return log
}

func (p *process) weigh(s dynamics.Step, state []lanes.Value) (log lanes.Value) {
	p.record(s, nil, state, func(e step) { log = e.logDensity(p.observations, everyRule) })
	return log
}

func (p *process) emit(s dynamics.Step, state []lanes.Value) (observed []lanes.Value) {
	p.record(s, nil, state, func(e step) { observed = e.run(p.observations, p.ys) })
	return observed
}

// step records one call of a model's functions.
type step struct {
	dynamics.Step
	terms graph.Step
	bound map[*rule]boundRule
}

func (p *process) record(s dynamics.Step, previous, state []lanes.Value, f func(step)) {
	graph.InStep(s.Builder, func(terms graph.Step) {
		terms.Give(p.time, []lanes.Value{s.Time})
		terms.Give(p.parameters, s.Parameters)
		terms.Give(p.ys, s.Observed)
		terms.Give(p.us, s.Inputs)
		terms.Give(p.previous, previous)
		terms.Give(p.current, state)
		f(step{s, terms, p.bound})
	})
}

// run draws or computes what some rules give, and returns the values of the results.
func (e step) run(rules []*rule, results []*term) []lanes.Value {
	for _, r := range rules {
		b := e.bound[r]
		args := make([][]lanes.Value, len(b.args))
		for k, arg := range b.args {
			args[k] = e.terms.Values(arg)
		}
		e.terms.Give(b.gives, b.draw(e.Builder, e.Random, b.size(), args))
	}
	return e.terms.Values(results...)
}

// logDensity returns the sum over the rules that count.
func (e step) logDensity(rules []*rule, counts func(*rule) bool) lanes.Value {
	sum := e.Const(0)
	for _, r := range rules {
		if counts(r) {
			for _, v := range e.terms.Values(e.bound[r].density) {
				sum = e.Add(sum, v)
			}
		}
	}
	return sum
}
