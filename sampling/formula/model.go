package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
)

// Model is a formula with its data: a log-density of an unconstrained point.
// It is a model for package mcmc, and is safe for concurrent use.
type Model struct {
	dim        int
	summands   []*term // of the log-density
	reported   []*term
	parameters []*parameter
	orders     []order // that the densities demand
	names      []string
	levels     map[string]string // by name
	warnings   []string
	tables     tables
}

// Dim returns the length of the point, which has the parameters in the order of their declarations.
func (m *Model) Dim() int { return m.dim }

// Names names what [Model.Report] returns: the parameters, and then the reported values.
func (m *Model) Names() []string { return slices.Clone(m.names) }

// Level returns the cell of text that one of the names stands for, or "" if there is none.
// In a formula that has a[farm], that of a[2] is the second of farm's levels.
func (m *Model) Level(name string) string { return m.levels[name] }

// Warnings names what is allowed but is likely a mistake, such as a definition that is never used.
func (m *Model) Warnings() []string { return slices.Clone(m.warnings) }

// LogDensity adds the log-density at an unconstrained point, with the Jacobians of the bounds.
func (m *Model) LogDensity(t *lanes.Total, x lanes.Array) {
	e := newEmitter(t.Builder, x, m.summands, &m.tables)
	for _, summand := range m.summands {
		t.Terms(summand.size(), e.elements(summand))
	}
}

// Report returns the parameters, within their bounds, and the reported values.
func (m *Model) Report(b *lanes.Builder, x lanes.Array) lanes.Array {
	e, row, first := newEmitter(b, x, m.reported, &m.tables), b.NewArray(1, len(m.names)), 0
	for _, t := range m.reported {
		row.View(lanes.I(0), lanes.I(first), 1, t.size()).Fill(func(_, j lanes.Index) lanes.Value { return e.elements(t)(j) })
		first += t.size()
	}
	return row
}

// modeller binds a formula's statements.
type modeller struct {
	binder
	lookahead
	model      *Model
	parameters []*parameter
	reports    []argument
	shown      map[string]bool // the names of both
	columns    int
	stated     []*term  // the summands, less the Jacobians
	process    *process // if the formula has states

	linear map[*term]bool
}

// Bind gives a formula its data, and computes all that depends only on that. A misfit is an
// [*Error]. The model keeps the data's values, which must not be changed.
func (f *Formula) Bind(data datasets.Variables) (*Model, error) {
	m := f.newModeller(data)
	if f.HasState() {
		m.fail(f.schedule.states[0].at, "this declares a state, so the formula is a state-space model; run it with mote particle")
	}
	if m.bindAll(f.statements); m.parameters == nil {
		m.fail(position{1, 1}, "the formula has no parameters; declare one with param x")
	}
	return m.finish()
}

func (f *Formula) newModeller(data datasets.Variables) *modeller {
	return &modeller{
		binder: newBinder(&faults{name: f.name, warnings: f.Warnings()}, shareLevels(data, f.indexers)), lookahead: lookAhead(f.statements),
		model: &Model{levels: map[string]string{}}, shown: map[string]bool{}, linear: map[*term]bool{},
	}
}

func (m *modeller) bindAll(statements []statement) {
	for _, s := range statements {
		if m.err == nil {
			s.bind(m)
		}
		m.stepping = false
	}
}

func (m *modeller) finish() (*Model, error) {
	if m.err != nil {
		return nil, m.err
	}
	for _, p := range m.parameters {
		m.addColumns(p.argument)
	}
	for _, a := range m.reports {
		m.addColumns(a)
	}
	roots := slices.Concat(m.model.summands, m.model.reported)
	m.checkStorage(roots)
	m.checkDoubts(roots)
	if m.refuseImproper(); m.err != nil {
		return nil, m.err
	}
	m.model.summands, m.model.warnings, m.model.parameters = inLayers(m.model.summands), m.warnings, m.parameters
	return m.model, nil
}

func (m *modeller) addColumns(a argument) {
	m.model.reported = append(m.model.reported, a.term)
	for i := range a.size() {
		name := a.shape.element(a.from.text, i)
		if m.model.names = append(m.model.names, name); len(m.levels[a.term]) > 0 {
			m.model.levels[name] = m.levels[a.term][i]
		}
	}
}

// show makes room for a value among the columns.
func (m *modeller) show(a argument) {
	m.shown[a.from.text] = true
	if m.columns += a.size(); m.columns > MaxColumns {
		m.refuse(a, "the parameters and reported values have more than %d elements together; report less, or use fewer parameters", MaxColumns)
	}
}

func (m *modeller) define(name *node, t *term) {
	if m.hasData(name.text) {
		m.warn(name.at, "the data's %s is not used, because this line defines %[1]s", name.text)
	}
	m.values[name.text] = t
}

func (d definition) bind(m *modeller) {
	if m.values[d.name.text] != nil {
		return // A bound above has needed it.
	}
	m.stepping = d.timed
	m.define(d.name, m.expression(d.value).term)
}

func (r reporting) bind(m *modeller) {
	if !m.shown[r.name.text] {
		a := m.expression(r.name)
		m.show(a)
		m.reports = append(m.reports, a)
	}
}

func (s sampling) bind(m *modeller) {
	f, _ := familyNamed(s.family.text)
	m.addDensity(f, s.family, append([]*node{s.outcome}, s.family.args...), use{stated: true})
}

func (m *modeller) addDensity(f family, call *node, nodes []*node, how use) {
	args := m.arguments(nodes, f.takesText)
	if !how.normalised && m.err == nil {
		m.warnOfJacobian(args)
		m.warnOfTruncation(f.name, args)
	}
	if m.at = call.at; m.err == nil {
		m.model.orders = append(m.model.orders, ordersOf(f.name, terms(args))...)
		m.addSummand(argument{f.logDensity(&m.binder, call, args, how), call})
	}
}

func (m *modeller) addSummand(a argument) {
	if i := slices.IndexFunc(a.values, func(x float64) bool { return math.IsInf(x, 0) || math.IsNaN(x) }); i >= 0 {
		m.refuse(a, "this adds %v to the log-density%s, whatever the parameters are; check the data", a.values[i], atElement(a.shape, i))
	}
	m.affords(1)
	t := a.term
	if t.isData() {
		t = m.sum(t)
	} else if t.kind == sumTerm { // its loop can then find the gradient too
		t = t.args[0]
	}
	m.stated, m.model.summands = append(m.stated, t), append(m.model.summands, t)
}

func atElement(s shape, i int) string {
	if s.size() == 1 {
		return ""
	}
	return fmt.Sprintf(" at element %d", i+1)
}
