package formula

import (
	"maps"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
)

// process is a schedule with its terms.
type process struct {
	*schedule
	// The terms whose values each step supplies.
	time                                 *term
	current, previous, seen, fed, tuning []*term
	free                                 []*term // which the parameters in tuning are functions of

	names []string // of the states' elements
	bound map[*rule]boundRule
}

type boundRule struct {
	gives   []*term
	args    []*term // of the family; or the value
	draw    drawFunction
	density *term // whose elements are to be summed
}

// BindDynamics is [Formula.Bind] for a formula with states. The data has its constants, and may
// be nil. The model is safe for concurrent use.
func (f *Formula) BindDynamics(data datasets.Variables) (*dynamics.Model, error) {
	m := f.newModeller(data)
	if !f.HasState() {
		m.fail(position{1, 1}, "the formula has no state; run it with mote mcmc, or declare one with state x")
		return nil, m.err
	}
	p := &process{schedule: f.schedule, time: m.supplied(clock, nil), bound: map[*rule]boundRule{}}
	for _, name := range p.observed {
		p.seen = append(p.seen, m.supplied(name+now, nil))
	}
	for _, name := range p.inputs {
		p.fed = append(p.fed, m.supplied(name+now, nil))
	}
	m.process = p
	if m.bindAll(f.statements); m.err == nil {
		m.finishProcess()
	}
	prior, err := m.finish()
	if err != nil {
		return nil, err
	}
	model := p.model()
	model.Observed, model.Inputs = f.Columns()
	if prior.dim > 0 {
		model.Parameters, model.Prior = prior.Names()[:prior.dim:prior.dim], prior
	}
	return model, nil
}

func (m *modeller) supplied(name string, s shape) *term {
	m.values[name] = &term{kind: variableTerm, shape: s, weight: 1}
	return m.values[name]
}

func (d stateDeclaration) bind(m *modeller) {
	var s shape
	if d.size != nil {
		s = shape{m.wholeNumber(m.numeric(d.size), "the size of "+d.name.text, 1, MaxStateElements)}
	}
	p, current, previous := m.process, m.supplied(d.name.text+now, s), m.supplied(d.name.text+before, s)
	current.varies, previous.varies = true, true
	p.current, p.previous = append(p.current, current), append(p.previous, previous)
	for i := range s.size() {
		p.names = append(p.names, s.element(d.name.text, i))
	}
	if len(p.names) > MaxStateElements {
		m.fail(d.name.at, "the states have more than %d elements together; use fewer", MaxStateElements)
	}
}

func (r *rule) bind(m *modeller) {
	m.stepping = true
	b := boundRule{gives: terms(m.arguments(r.gives, false))}
	switch {
	case r.outcome == nil:
		b.density = m.unlessMissing(m.needingInputs(m.stepIncrement(r.value), r), r.reads)
	case r.family == nil:
		outcome, value := m.numeric(r.outcome), m.numeric(r.value)
		m.checkFills(outcome, value)
		b.args = []*term{m.needingInputs(value.term, r)}
	default:
		m.bindDraw(r, &b)
	}
	m.process.bound[r] = b
}

func (m *modeller) checkFills(outcome, a argument) {
	if a.size() > 1 && !slices.Equal(a.shape, outcome.shape) {
		m.refuse(a, "%s is %v, but %s is %v; give them one size, or index one of them", outcome.from.label(), outcome.shape, a.from.label(), a.shape)
	}
}

func (m *modeller) bindDraw(r *rule, b *boundRule) {
	f, _ := familyNamed(r.family.text)
	args := m.arguments(append([]*node{r.outcome}, r.family.args...), false)
	if _, whole := vectorFamilies[f.name]; !whole {
		for _, a := range args[1:] {
			m.checkFills(args[0], a)
		}
	}
	if m.at = r.family.at; m.err != nil {
		return
	}
	if b.density = f.logDensity(&m.binder, r.family, args, use{normalised: true}); m.err != nil {
		return
	}
	b.density, args[1].term = m.needingInputs(b.density, r), m.needingInputs(args[1].term, r)
	b.draw, b.args = m.drawing(f.name, terms(args[1:]))
	if r.role == observing && len(m.process.seen) > 1 { // a lone observation is never weighed when it is missing
		b.density = m.unlessMissing(m.wherePresent(f, r.family, args, b.density), r.reads)
	}
}

// needingInputs makes a term NaN where an input of its rule is missing, which a comparison would hide.
func (m *modeller) needingInputs(t *term, r *rule) *term {
	for _, source := range r.reads {
		if u := m.values[source.text]; slices.Contains(m.process.fed, u) {
			t = m.ifMissing(u, number(math.NaN()), t)
		}
	}
	return t
}

// unlessMissing makes a log-density 0 where any observation among some sources is missing.
func (m *modeller) unlessMissing(density *term, sources []*node) *term {
	for _, source := range sources {
		if y := m.values[source.text]; len(m.process.seen) > 1 && slices.Contains(m.process.seen, y) {
			density = m.ifMissing(y, number(0), density)
		}
	}
	return density
}

// instructions returns how much lane code an element of the term takes, beside that of its args.
func (t *term) instructions() int {
	if t.kind != applyTerm {
		return 0
	}
	b := lanes.NewBuilder(1, true)
	unknowns, args := b.NewArray(1, len(t.args)), make([]value, len(t.args))
	for k, arg := range t.args {
		if arg.isData() && arg.size() == 1 {
			args[k] = b.Const(arg.values[0])
		} else {
			args[k] = unknowns.Get(lanes.I(k))
		}
	}
	before := b.Len()
	t.op(b, args...)
	return b.Len() - before
}

// finishProcess checks the size of the steps, and finds the parameters that they use.
func (m *modeller) finishProcess() {
	p := m.process
	var roots []*term
	for b := range maps.Values(p.bound) {
		if roots = append(roots, b.args...); b.density != nil {
			roots = append(roots, b.density)
		}
	}
	const perOperation = 4 // instructions
	used, operations := reach(roots), 0
	for _, t := range used {
		if operations > MaxStepOperations {
			break
		}
		switch operations += t.size() * max(len(t.args)-2, 1, t.instructions()/perOperation); t.kind {
		case sumTerm, productTerm:
			operations += t.args[0].size()
		case wholeTerm:
			operations += t.args[0].size() * t.args[0].size()
		}
	}
	if operations > MaxStepOperations {
		m.fail(p.states[0].at, "the steps have more than %d operations on elements, where a function or density counts as many; use shorter vectors", MaxStepOperations)
	}
	for _, parameter := range m.parameters {
		parameter.proper = parameter.proper || slices.Contains(used, parameter.term)
		p.tuning, p.free = append(p.tuning, parameter.term), append(p.free, parameter.free)
	}
}
