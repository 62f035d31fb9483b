package formula

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/transform"
)

// A parameter has the bounds that it is declared with. It also takes those that its densities imply, as mu ~ uniform(100, 200)
// and y ~ normal(0, s) do. The posterior is the same, but samplers start inside it and meet no wall.

type parameter struct {
	graph.Parameter
	name   *node
	proper bool // without a prior: it has two bounds, or a step depends on it
}

func (m *modeller) declare(d syntax.Param) {
	s := m.shapeOf(d.Name, d.Size, MaxColumns)
	if d.Cols != nil {
		s = append(s, m.wholeNumber(m.numeric(d.Cols), "the columns of "+d.Name.Text, 1, MaxColumns/s[0]))
	}
	if d.Type != "" {
		m.declareTyped(d, s)
		return
	}
	self := m.show(m.argument(graph.Variable(s, m.model.dim), d.Name))
	var in, declared graph.Bounds
	if !m.predicting { // A prediction is given the values, and has no use for their bounds.
		declared = graph.Bounds{Lower: m.bound(d.Lower, self, -1), Upper: m.bound(d.Upper, self, 1)}
		in = m.narrowed(self, declared)
	}
	bounded := in.Lower != nil && in.Upper != nil
	m.At = d.Name.At
	if bounded && graph.AllData(in.Lower, in.Upper) {
		for i := range max(in.Lower.Size(), in.Upper.Size()) {
			if low, high := in.Lower.Value(i), in.Upper.Value(i); low >= high || isInfinite(high-low) {
				m.Failf("%s cannot be between %v and %v; give a lower bound below the upper", self.Shape.Element(d.Name.Text, i), low, high)
				break
			}
		}
	}
	m.addParameter(&parameter{m.Constrain(self.term, in, in != declared), d.Name, bounded})
}

func (m *modeller) addParameter(p *parameter) {
	if p.LogJacobian != nil {
		m.model.summands = append(m.model.summands, p.LogJacobian)
	}
	m.model.dim += p.Free.Size()
	m.model.parameters = append(m.model.parameters, p)
	m.define(p.name, p.Value)
}

// declareTyped takes a matrix of simplexes row by row, and one size for a square matrix.
func (m *modeller) declareTyped(d syntax.Param, s shape) {
	t, _ := transform.Named(d.Type)
	isSquare := strings.Contains(d.Type, "cor") || strings.Contains(d.Type, "cov")
	m.At = d.Name.At
	switch {
	case isSquare && s[0] == s[len(s)-1]:
		s = shape{s[0], s[0]}
	case len(s) == 2 && t == transform.Simplex:
		t = transform.RowStochastic
	case len(s) == 2:
		m.Failf("this type takes one size; write param %s %s[K]", d.Type, d.Name.Text)
	}
	if t.Free(s.Extent()) < 1 {
		m.Failf("a %s of this size has only one value; define %s with =, or make it larger", d.Type, d.Name.Text)
	}
	m.show(m.argument(graph.Variable(s, 0), d.Name))
	if m.Err != nil {
		return
	}
	bounded := d.Type == "simplex" || d.Type == "unit_vector" || strings.Contains(d.Type, "cor")
	p := &parameter{m.Typed(t, s, m.model.dim), d.Name, bounded}
	m.about(p.Value).declared = d.Type
	m.addParameter(p)
}

// shapeOf returns that of a name that is declared with a size, or with none.
func (c *binder) shapeOf(name, size *node, most int) shape {
	if size == nil {
		return nil
	}
	return shape{c.wholeNumber(c.numeric(size), "the size of "+name.Text, 1, most)}
}

// bound returns a bound on one side, or nil if there is none or it is infinite.
func (m *modeller) bound(n *node, of argument, side int) *term {
	if n == nil {
		return nil
	}
	if m.hasData(of.from.Text) && n.Kind == syntax.Name && m.values[n.Text] == nil && !m.hasData(n.Text) && constants[n.Text] == 0 {
		return m.refuse(of, "this declares %s, which is data, with the bound %s; to declare %[2]s, write it first", of.from.Text, n.Text)
	}
	a := m.numeric(n)
	switch infinite := slices.IndexFunc(a.Values, isInfinite); {
	case a.Size() > 1 && !slices.Equal(a.Shape, of.Shape):
		return m.refuse(a, "%s, but its bound is %v; give one number, or one for each element", of.shaped(), a.Shape)
	case a.IsData() && !slices.ContainsFunc(a.Values, func(x float64) bool { return !math.IsInf(x, side) }):
		return nil
	case infinite >= 0:
		return m.refuse(a, "%s; make the bound finite in every element, or leave it out", a.describe(infinite))
	case a.Size() == 1:
		return m.Element(a.term, 0)
	}
	return a.term
}

// mention is a density of the model that has a parameter's bare name as one of its args.
type mention struct {
	family *dist.Family
	args   []*node // the outcome, and then the parameters
	place  int
}

// lookahead is what a declaration needs to know of the statements below it.
type lookahead struct {
	mentions     map[string][]mention
	definers     map[string]syntax.Statement
	hasIncrement bool
}

func lookAhead(statements []syntax.Statement) lookahead {
	l := lookahead{mentions: map[string][]mention{}, definers: map[string]syntax.Statement{}}
	note := func(f family, args []*node) {
		for place, arg := range args {
			if f.scalar != nil && arg.Kind == syntax.Name {
				l.mentions[arg.Text] = append(l.mentions[arg.Text], mention{f.scalar, args, place})
			}
		}
	}
	for _, s := range statements {
		switch s := s.(type) {
		case syntax.Param:
			l.definers[s.Name.Text] = s
		case syntax.Definition:
			l.definers[s.Name.Text] = s
		case *recurrence:
			for _, name := range s.names {
				l.definers[name.Text] = s
			}
		case syntax.Sampling:
			f, _ := familyNamed(s.Family.Text)
			note(f, append([]*node{s.Outcome}, s.Family.Args...))
			if s.Limits != nil && !f.discrete { // They demand what a uniform distribution between them would.
				uniform, _ := familyNamed("uniform")
				note(uniform, append([]*node{s.Outcome}, s.Limits...))
			}
		case syntax.Increment:
			l.hasIncrement = true
			for _, call := range addedDensities(s.Value) {
				f, _ := familyOfDensity(call.Text)
				note(f, call.Args)
			}
		}
	}
	return l
}

// early binds an expression from further down, with the definitions that it needs.
// It returns nil if that needs a parameter that is not yet declared.
func (m *modeller) early(n *node) *term {
	ready := true
	var prepare func(n *node)
	prepare = func(n *node) {
		if !ready || n.Kind != syntax.Name || m.values[n.Text] != nil || m.definers[n.Text] == nil {
			return
		}
		var d syntax.Definition
		if d, ready = m.definers[n.Text].(syntax.Definition); ready {
			d.Value.Walk(prepare)
		}
		if ready {
			m.bindDefinition(d)
		}
	}
	n.Walk(prepare)
	if !ready {
		return nil
	}
	return m.numeric(n).term
}

// limits returns the least and the greatest value that a mention allows. Either may be nil.
func (m *modeller) limits(use mention) (low, high *term) {
	switch f := use.family; {
	case graph.IsCount(f, use.place):
		return nil, nil
	case f.Name != "uniform":
		least, most := graph.Limits(f, use.place)
		return graph.Number(least), graph.Number(most)
	case use.place == 0:
		return m.early(use.args[1]), m.early(use.args[2])
	}
	// The parameter is an end of a uniform distribution, which must hold its data.
	outcome := m.early(use.args[0])
	if outcome == nil || !outcome.IsData() {
		return nil, nil
	} else if use.place == 1 {
		return nil, outcome
	}
	return outcome, nil
}

// farLimit is how far from the origin, or from the nearer limit, a limit is left as a wall. A point
// between bounds has only about 16 digits of their width, and uniform(-1e9, 1e9) is meant to be flat.
const farLimit = 1e6

// narrowed returns a parameter's bounds within the limits of its densities.
func (m *modeller) narrowed(of argument, declared graph.Bounds) graph.Bounds {
	in := declared
	isData := func(bound *term) bool { return bound != nil && bound.IsData() }
	for _, use := range m.mentions[of.from.Text] {
		low, high := m.limits(use)
		m.At = use.args[use.place].At
		in.Lower, in.Upper = m.tighter(in.Lower, low, of.Shape, "fmax"), m.tighter(in.Upper, high, of.Shape, "fmin")
		if in != declared && isData(in.Lower) && isData(in.Upper) && slices.Contains(m.Call("<", in.Lower, in.Upper).Values, 0) {
			m.Failf("%s leaves %s no value within its bounds; check both", use.family.Signature(), of.from.Text)
		}
	}
	nearest := 0.0 // to the origin
	if isData(in.Lower) {
		nearest = max(nearest, slices.Max(in.Lower.Values))
	}
	if isData(in.Upper) {
		nearest = min(nearest, slices.Min(in.Upper.Values))
	}
	isFar := func(x float64) bool { return math.Abs(x-nearest) > farLimit*max(1, math.Abs(nearest)) }
	if isData(in.Lower) && slices.ContainsFunc(in.Lower.Values, isFar) {
		in.Lower = declared.Lower
	}
	if isData(in.Upper) && slices.ContainsFunc(in.Upper.Values, isFar) {
		in.Upper = declared.Upper
	}
	return in
}

// tighter combines a bound with a limit by fmax or fmin. It returns the bound itself if the limit adds nothing, or does not fit.
func (m *modeller) tighter(bound, limit *term, s shape, combine string) *term {
	switch {
	case limit == nil || m.Err != nil || slices.ContainsFunc(limit.Values, numeric.NotFinite):
		return bound
	case s.Size() == 1 || limit.Size() == 1:
		limit = m.Fold(combine, limit)
	case !slices.Equal(limit.Shape, s):
		return bound
	}
	if bound == nil {
		return limit
	}
	both := m.Call(combine, bound, limit)
	if both.IsData() && !slices.Contains(m.Call("==", both, bound).Values, 0) {
		return bound
	}
	return both
}
