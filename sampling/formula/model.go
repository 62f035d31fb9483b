package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

// MaxColumns is the most elements of the parameters and the reported values together.
const MaxColumns = 1_000_000

// Model is a formula with its data: a log-density of an unconstrained point.
// It is a model for package mcmc, and is safe for concurrent use.
type Model struct {
	dim        int
	summands   []*term // of the log-density
	stated     []*term // those less the Jacobians
	reported   []*term
	parameters []*parameter
	demands    []graph.Inequality // of the densities
	names      []string
	levels     map[string]string // by name
	warnings   []advice.Warning
	generation generation
	summaries  Summaries
}

// Dim returns the length of the point, which has the parameters in the order of their declarations.
func (m *Model) Dim() int { return m.dim }

// Names names what [Model.Report] returns: the parameters, and then the reported values that are not random.
func (m *Model) Names() []string { return slices.Clone(m.names) }

// Level returns the cell of text that one of the names stands for, or "" if there is none.
// In a formula that has a[farm], that of a[2] is the second of farm's levels.
func (m *Model) Level(name string) string { return m.levels[name] }

// Warnings names what is allowed but is likely a mistake, such as a definition that is never used.
func (m *Model) Warnings() []advice.Warning { return slices.Clone(m.warnings) }

// LogDensity adds the log-density at an unconstrained point, with the Jacobians of the bounds.
func (m *Model) LogDensity(t *lanes.Total, x lanes.Array) { graph.AddTo(t, x, m.summands) }

// WithoutJacobian returns the density of the parameters on their own scale, whose mode does not depend on their bounds.
func (m *Model) WithoutJacobian() *Model {
	plain := *m
	plain.summands = graph.InLayers(m.stated)
	return &plain
}

// Report returns the parameters, within their bounds, and the reported values.
func (m *Model) Report(b *lanes.Builder, x lanes.Array) lanes.Array {
	return graph.Row(b, x, m.reported)
}

// Outside adds minus the square of each amount by which a point lies outside the support. It makes the model an mcmc.Constrained.
func (m *Model) Outside(t *lanes.Total, x lanes.Array) {
	graph.AddTo(t, x, graph.Penalties(m.demands, m.summands))
}

// Parameters returns the names of the parameters, in the order of their declarations.
func (m *Model) Parameters() (names []string) {
	for _, p := range m.parameters {
		names = append(names, p.name.Text)
	}
	return names
}

// Unconstrain returns the point at which the parameters have some values, which must be strictly within their bounds.
// It has NaN for a parameter that has none.
func (m *Model) Unconstrain(values datasets.Variables) ([]float64, error) {
	point := slices.Repeat([]float64{math.NaN()}, m.dim)
	for _, p := range m.parameters {
		name := p.name.Text
		switch v, ok := values[name]; {
		case !ok:
			continue
		case v.Err != nil:
			return nil, fmt.Errorf("%s cannot be read: %w", name, v.Err)
		case v.Levels != nil || len(v.Values) != p.Value.Size() || len(v.Shape) > 1 && !slices.Equal(v.Shape, p.Value.Shape):
			return nil, fmt.Errorf("%s has the wrong size or kind; give it as %v", name, p.Value.Shape)
		}
		if err := p.Unconstrain(point, name, values[name].Values); err != nil {
			return nil, err
		}
	}
	return point, nil
}

// Bind gives a formula its data, and computes all that depends only on that. A misfit is an
// [*Error]. The model keeps the data's values, which must not be changed.
//
// A formula with states is one series of [Formula.BindSeries].
func (f *Formula) Bind(data datasets.Variables) (*Model, error) {
	if f.HasState() {
		return f.BindSeries(data, nil)
	}
	m := f.newModeller(data)
	m.bindAll(f.statements)
	if m.model.dim == 0 {
		m.Fail(source.Start, "the formula has no parameters; declare one with param x")
	}
	return m.finish()
}

// modeller binds a formula's statements.
type modeller struct {
	*binder
	lookahead
	model   *Model
	process *process // if the formula has states
	reports []argument
	shown   map[string]bool // the names of the parameters and reports
	columns int             // and their elements
	linear  graph.Linearity
}

func (f *Formula) newModeller(data datasets.Variables) *modeller {
	m := &modeller{
		binder:    newBinder(&source.Faults{File: f.name, Warnings: f.Warnings()}, shareLevels(data, f.indexers)),
		lookahead: lookAhead(f.statements),
		model:     &Model{levels: map[string]string{}}, shown: map[string]bool{}, linear: graph.Linearity{},
	}
	m.canDraw = true
	return m
}

func (m *modeller) bindAll(statements []syntax.Statement) {
	for _, s := range statements {
		if m.Err != nil {
			return
		}
		m.Stepping = false
		switch s := s.(type) {
		case syntax.Param:
			m.declare(s)
		case syntax.Definition:
			m.bindDefinition(s)
		case *recurrence:
			m.bindRecurrence(s)
		case syntax.Sampling:
			m.bindSampling(s)
		case syntax.Increment:
			m.bindIncrement(s.Value)
		case syntax.Report:
			if !m.shown[s.Name.Text] {
				m.reports = append(m.reports, m.show(m.expression(s.Name)))
			}
		case syntax.State:
			m.declareState(s)
		case stepDefinition:
			m.Stepping = true
			m.bindDefinition(s.Definition)
		case *rule:
			m.Stepping = true
			m.process.bound[s] = m.bindRule(s)
		}
	}
}

func (m *modeller) bindDefinition(d syntax.Definition) {
	if m.values[d.Name.Text] == nil { // or else a bound above has needed it
		m.define(d.Name, m.expression(d.Value).term)
	}
}

func (m *modeller) define(name *node, t *term) {
	if m.hasData(name.Text) {
		m.Warn(Hidden, name.At, "the data's %s is not used, because this line defines %[1]s", name.Text)
	}
	m.values[name.Text] = t
}

// show makes room for a value among the columns, and returns it.
func (m *modeller) show(a argument) argument {
	m.shown[a.from.Text] = true
	m.columns += a.Size()
	if m.columns > MaxColumns {
		m.refuse(a, "the parameters and reported values have more than %d elements together; report less, or use fewer parameters", MaxColumns)
	}
	return a
}

func (m *modeller) finish() (*Model, error) {
	if m.Err != nil {
		return nil, m.Err
	}
	model := m.model
	var generated []*term
	for _, p := range model.parameters {
		model.reported, model.names = append(model.reported, p.Value), m.appendNames(model.names, m.argument(p.Value, p.name))
	}
	if d := m.firstDrawn(slices.Concat(model.summands, model.reported)...); d != nil {
		m.Fail(d.at, "a random draw can only be reported; for a value that a density uses, declare a parameter with that distribution")
	}
	for _, a := range m.reports {
		if m.predicting || m.firstDrawn(a.term) != nil {
			generated, model.generation.names = append(generated, a.term), m.appendNames(model.generation.names, a)
		} else {
			model.reported, model.names = append(model.reported, a.term), m.appendNames(model.names, a)
		}
	}
	m.checkRoots(slices.Concat(model.summands, model.reported, generated)...)
	m.generate(generated)
	if !m.predicting {
		m.refuseImproper()
	}
	if m.Err != nil {
		return nil, m.Err
	}
	model.summands, model.warnings, model.summaries = graph.InLayers(model.summands), m.Warnings, m.summaries
	return model, nil
}

// appendNames adds those of a value's elements, and notes their levels.
func (m *modeller) appendNames(names []string, a argument) []string {
	for i := range a.Size() {
		name := a.Shape.Element(a.from.Text, i)
		names = append(names, name)
		if len(a.labels) > 0 {
			m.model.levels[name] = a.labels[i]
		}
	}
	return names
}

// refuseImproper looks for an unbounded element of a parameter that no density depends on.
func (m *modeller) refuseImproper() {
	used := graph.UsedElements(m.model.stated)
	for _, p := range m.model.parameters {
		name := p.name.Text
		marks, ok := used[p.Value]
		if p.proper || ok && !slices.Contains(marks, false) {
			continue
		} else if ok {
			name = p.Value.Shape.Element(name, slices.Index(marks, false))
		}
		m.Fail(p.name.At, "no density depends on %s, so its posterior is improper; give it a prior, as in %s ~ normal(0, 1), or remove it",
			name, p.name.Text)
	}
}
