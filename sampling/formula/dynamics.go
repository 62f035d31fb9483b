package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

// Limits on a state-space model, whose steps are written out.
const (
	MaxStateElements  = 256
	MaxStepOperations = graph.MaxStepOperations // counting each element of a vector
)

// process is a schedule with its terms.
type process struct {
	*schedule
	// Each step supplies the values of these terms.
	time, current, previous, ys, us, parameters []*term

	exact bool     // the states are to be summed out, so every input is known
	names []string // of the states' elements
	bound map[*rule]boundRule
}

type boundRule struct {
	gives   []*term
	args    []*term // of the family; or the value
	draw    sampler
	density *term // whose elements are to be summed
	// centre is the first of the args as it was written, and unwrapped is that arg without any outer wrap.
	centre, unwrapped *term
}

// size returns the elements that the rule gives.
func (b boundRule) size() (n int) {
	for _, t := range b.gives {
		n += t.Size()
	}
	return n
}

// BindDynamics is [Formula.Bind] for a formula with states. The data has its constants, and may
// be nil. The model is safe for concurrent use.
func (f *Formula) BindDynamics(data datasets.Variables) (*dynamics.Model, error) {
	m := f.newModeller(data)
	if !f.HasState() {
		return nil, m.Errorf(source.Start, "the formula has no state; run it with mote mcmc, or declare one with state x")
	}
	p := m.bindProcess(f, false)
	prior, err := m.finish()
	if err != nil {
		return nil, err
	}
	model := p.model()
	model.Observed, model.Inputs = f.Columns()
	model.Gaussian = func() (dynamics.Gaussian, error) { return p.gaussian(&source.Faults{File: f.name}) }
	if prior.dim > 0 {
		model.Parameters, model.Prior = slices.Clip(prior.Names()[:prior.generation.given]), prior
	}
	return model, nil
}

func (m *modeller) bindProcess(f *Formula, exact bool) *process {
	p := &process{schedule: f.schedule, exact: exact, time: []*term{m.supplied(clock, nil)}, bound: map[*rule]boundRule{}}
	for _, name := range p.observed {
		p.ys = append(p.ys, m.supplied(name+now, nil))
	}
	for _, name := range p.inputs {
		p.us = append(p.us, m.supplied(name+now, nil))
	}
	m.process, m.canDraw = p, false
	m.bindAll(f.statements)
	m.finishProcess()
	return p
}

func (m *modeller) supplied(name string, s shape) *term {
	m.values[name] = graph.Variable(s, 0)
	return m.values[name]
}

func (m *modeller) declareState(d syntax.State) {
	p, s := m.process, m.shapeOf(d.Name, d.Size, MaxStateElements)
	current, previous := m.supplied(d.Name.Text+now, s), m.supplied(d.Name.Text+before, s)
	current.Varies, previous.Varies = true, true
	p.current, p.previous = append(p.current, current), append(p.previous, previous)
	for i := range s.Size() {
		p.names = append(p.names, s.Element(d.Name.Text, i))
	}
	if len(p.names) > MaxStateElements {
		m.Fail(d.Name.At, "the states have more than %d elements together; use fewer", MaxStateElements)
	}
}

func (m *modeller) bindRule(r *rule) boundRule {
	b := boundRule{gives: terms(m.arguments(r.gives, false)), draw: firstOf}
	switch {
	case r.outcome == nil:
		b.density = m.unlessMissing(m.needingInputs(m.stepIncrement(r.value), r), r)
	case r.family == nil:
		outcome, value := m.numeric(r.outcome), m.numeric(r.value)
		m.checkFills(outcome, value)
		b.args = []*term{value.term}
		m.bindCentre(r, &b)
	default:
		m.bindDraw(r, &b)
	}
	return b
}

// stepIncrement returns the total that target += adds in a step.
func (m *modeller) stepIncrement(value *node) *term {
	parts := addedDensities(value)
	if parts == nil {
		parts = []*node{value}
	}
	var totals []*term
	for _, part := range parts {
		totals = append(totals, m.Sum(m.summed(part).term))
	}
	return m.acrossRows("+", totals)
}

func (m *modeller) checkFills(outcome, a argument) {
	if a.Size() > 1 && !slices.Equal(a.Shape, outcome.Shape) {
		m.refuse(a, "%s, but %s; give them one size, or index one of them", outcome.shaped(), a.shaped())
	}
}

func (m *modeller) bindDraw(r *rule, b *boundRule) {
	f, _ := familyNamed(r.family.Text)
	if f.draw == nil {
		m.Fail(r.family.At, "a step cannot have the distribution %s; write its chances for categorical, or use multi_normal", f.name)
	}
	args := m.arguments(append([]*node{r.outcome}, r.family.Args...), false)
	for _, a := range args[1:] {
		if f.scalar != nil {
			m.checkFills(args[0], a)
		}
	}
	if m.Err != nil {
		return
	}
	m.At = r.family.At
	if f.name == "normal" || f.name == "multi_normal" {
		args[0].term = m.nearestTurn(args[0].term, args[1].term)
	}
	b.density = m.needingInputs(f.logDensity(m.binder, r.family, args, use{normalised: true}), r)
	b.draw, b.args = f.draw, terms(args[1:])
	m.bindCentre(r, b)
	switch y := args[0].term; {
	case m.Err != nil:
		return
	case r.role != observing || len(m.process.ys) == 1: // A lone observation is never weighed when it is missing.
	case f.name == "multi_normal":
		b.density = m.unlessMissing(m.MarginalMultiNormal(y, b.args[0], b.args[1]), r)
	default:
		b.density = m.unlessMissing(m.IfMissing(y, graph.Number(0), b.density), r)
	}
	if f.drawnFrom != nil {
		b.args[0] = f.drawnFrom(m.binder, b.args[0])
	}
}

// needingInputs makes a term NaN where an input of its rule is missing, which a comparison would hide.
func (m *modeller) needingInputs(t *term, r *rule) *term {
	for _, read := range r.reads {
		if u := m.values[read.Text]; slices.Contains(m.process.us, u) && !m.process.exact {
			t = m.IfMissing(u, graph.Number(math.NaN()), t)
		}
	}
	return t
}

// unlessMissing makes a log-density 0 where an observation that its rule reads is missing.
func (m *modeller) unlessMissing(density *term, r *rule) *term {
	for _, read := range r.reads {
		if y := m.values[read.Text]; len(m.process.ys) > 1 && slices.Contains(m.process.ys, y) {
			density = m.IfMissing(y, graph.Number(0), density)
		}
	}
	return density
}

// finishProcess checks the size of the steps, and finds the parameters that they use.
func (m *modeller) finishProcess() {
	p := m.process
	var roots []*term
	for _, b := range p.bound {
		roots = append(roots, b.args...)
		if b.density != nil {
			roots = append(roots, b.density)
		}
	}
	used := graph.Reach(roots...)
	if m.Err == nil && graph.StepOperations(used, MaxStepOperations) > MaxStepOperations {
		m.Fail(p.states[0].At, "the steps have more than %d operations on elements, where a function or density counts as many; "+
			"use shorter vectors", MaxStepOperations)
	}
	given := graph.Substitution{} // A step is given the values, and not the point that they come from.
	for _, parameter := range m.model.parameters {
		parameter.proper = parameter.proper || slices.Contains(used, parameter.Value)
		given[parameter.Value] = graph.Variable(parameter.Value.Shape, 0)
		p.parameters = append(p.parameters, given[parameter.Value])
	}
	for r, b := range p.bound {
		b.args = given.In(b.args...)
		if b.unwrapped != nil {
			b.unwrapped = given.In(b.unwrapped)[0]
		}
		if b.density != nil {
			b.density = given.In(b.density)[0]
		}
		p.bound[r] = b
	}
}
