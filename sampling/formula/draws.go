package formula

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

// A call such as normal_rng(mu, sigma) is a variable of its own, which no density may use. What is reported from
// it is a generated quantity: a function of a row that has a draw's parameters, and then those variables.

// draw is a random value. Its rows are independent.
type draw struct {
	value      *term
	parameters [][]*term // the elements of each parameter, with one value or one for each row
	width      int       // of a row
	sample     sampler
	at         source.Position
}

// familyOfDraw returns the family of a name such as normal_rng.
func familyOfDraw(name string) (family, bool) {
	name, isDraw := strings.CutSuffix(name, "_rng")
	f, ok := familyNamed(name)
	return f, ok && isDraw && f.inRows != nil
}

func (c *binder) drawOf(f family, call *node, args []argument) *term {
	if c.Stepping || !c.canDraw {
		return c.Failf("a random draw is for the reports of a posterior; here, give the value a distribution with ~")
	}
	d, s := f.inRows(c, call, args)
	return c.addDraw(d, s, call, nil)
}

// addDraw returns a value with the shape that the parameters give, or that of like if they have only one row.
func (c *binder) addDraw(d draw, s shape, call *node, like shape) *term {
	if c.Err != nil {
		return graph.Unknown()
	}
	if s.Size() == d.width && like.Size()%d.width == 0 && like != nil {
		s = like
	}
	d.value, d.at = graph.Variable(s, 0), call.At
	c.about(d.value).drawn = true
	c.draws = append(c.draws, d)
	return d.value
}

func (c *binder) scalarRows(f family, call *node, args []argument) (draw, shape) {
	if len(args) == 0 {
		return draw{width: 1, sample: f.draw}, nil
	} else if c.fit(call, args...) && c.branches == 0 {
		c.checkParameters(f.scalar, args)
	}
	return elementwiseDraw(args, f.draw)
}

func elementwiseDraw(args []argument, sample sampler) (draw, shape) {
	d := draw{width: 1, sample: sample}
	for _, arg := range args {
		d.parameters = append(d.parameters, []*term{arg.term})
	}
	s, _ := graph.Broadcast(terms(args)...)
	return d, s
}

// columnsOfRows takes a vector as one row, and a matrix or a list of columns as many.
func (c *binder) columnsOfRows(p argument) (columns []*term, rows shape) {
	switch {
	case p.columns != nil && p.columns.observed && p.columns.rows > 1:
		return p.columns.terms(), shape{p.columns.rows}
	case len(p.Shape) == 2:
		return c.matrixColumns(p.term), p.Shape[:1]
	}
	for k := range p.Size() {
		columns = append(columns, c.Element(p.term, k))
	}
	return columns, nil
}

func (c *binder) categoricalRows(_ *node, args []argument) (draw, shape) {
	if logits := args[0].logits; logits != nil && len(args[0].Shape) == 1 {
		return c.logitRows(nil, []argument{c.argument(logits, args[0].from)})
	}
	columns, rows := c.columnsOfRows(args[0])
	return draw{parameters: [][]*term{columns}, width: 1, sample: drawCategories}, rows
}

func (c *binder) logitRows(_ *node, args []argument) (draw, shape) {
	columns, rows := c.columnsOfRows(args[0])
	return draw{parameters: [][]*term{c.softmaxAcross(columns)}, width: 1, sample: drawCategories}, rows
}

func (c *binder) softmaxAcross(columns []*term) (shares []*term) {
	total := c.acrossRows("log_sum_exp", columns)
	for _, column := range columns {
		shares = append(shares, c.Call("exp", c.Call("-", column, total)))
	}
	return shares
}

func (c *binder) multiNormalRows(_ *node, args []argument) (draw, shape) {
	mean, covariance := args[0], args[1]
	means, rows := c.columnsOfRows(mean)
	n := int(math.Sqrt(float64(covariance.Size())))
	if !slices.Equal(covariance.Shape, shape{n, n}) || len(means) != n && mean.Size() > 1 || n > graph.MaxCovariance {
		c.refuse(covariance, "%s, and %s; give a square covariance of at most %d rows, and a mean with an element for each",
			mean.shaped(), covariance.shaped(), graph.MaxCovariance)
		return draw{}, nil
	}
	elements, _ := c.columnsOfRows(c.argument(c.Gather(covariance.term, shape{n * n}, graph.Counting[int](0, n*n)), covariance.from))
	return draw{parameters: [][]*term{means, elements}, width: n, sample: drawMultiNormal}, append(slices.Clip(rows), n)
}

// firstDrawn returns a draw that some terms use, if any.
func (c *binder) firstDrawn(roots ...*term) *draw {
	if len(c.draws) == 0 {
		return nil
	}
	used := graph.Reach(roots...)
	if i := slices.IndexFunc(c.draws, func(d draw) bool { return slices.Contains(used, d.value) }); i >= 0 {
		return &c.draws[i]
	}
	return nil
}

// generation computes the generated quantities.
type generation struct {
	given, size int // of the row: the parameters, and those with the draws
	draws       []draw
	results     []*term
	names       []string
}

// generate makes some terms functions of the row.
func (m *modeller) generate(results []*term) {
	g, places := &m.model.generation, graph.Substitution{}
	place := func(t *term) {
		places[t] = graph.Variable(t.Shape, g.size)
		g.size += t.Size()
	}
	for _, p := range m.model.parameters {
		place(p.Value)
	}
	g.given = g.size
	for _, d := range m.draws {
		place(d.value)
		for k, elements := range d.parameters {
			d.parameters[k] = places.In(elements...)
		}
		g.draws = append(g.draws, d)
	}
	g.results = places.In(results...)
}

// GeneratedNames names the reported values that [Model.Generate] returns: those that are random.
func (m *Model) GeneratedNames() []string { return slices.Clone(m.generation.names) }

// Generate takes what [Model.Report] gave. It makes the model an mcmc.Generator.
func (m *Model) Generate(b *lanes.Builder, r *lanes.Random, reported lanes.Array) lanes.Array {
	g, first := m.generation, lanes.I(0)
	row, end := b.NewArray(1, g.size), g.given
	row.View(first, first, 1, end).Fill(reported.At)
	for _, d := range g.draws {
		d.record(b, r, row, row.View(first, lanes.I(end), 1, d.value.Size()))
		end += d.value.Size()
	}
	return graph.Row(b, row, g.results)
}

func (d draw) record(b *lanes.Builder, r *lanes.Random, row, dst lanes.Array) {
	all := graph.Row(b, row, slices.Concat(d.parameters...))
	b.Rolled(dst.Cols/d.width, nil, func(i lanes.Index, _ []lanes.Value) {
		p, start := make([][]lanes.Value, len(d.parameters)), 0
		for k, elements := range d.parameters {
			for _, t := range elements {
				p[k] = append(p[k], all.Get(i.Times(min(t.Size()-1, 1)).Plus(lanes.I(start))))
				start += t.Size()
			}
		}
		for k, v := range d.sample(b, r, d.width, p) {
			dst.Put(i.Times(d.width).Plus(lanes.I(k)), v)
		}
	})
}

// Replica ends the name of an outcome that [Formula.BindPredictive] draws again, as in y_rep.
const Replica = "_rep"

// BindPredictive is [Formula.Bind] for predicting from the draws of a fit. The model has no density, and its Names are only
// the parameters. It generates all that the formula reports, and a [Replica] of each name of data that is on the left of a ~.
// The data may lack those outcomes, or values of them, and what needs them is then left out.
//
// fitted is the [Model.Summaries] of the fit, if they are known.
func (f *Formula) BindPredictive(data datasets.Variables, fitted Summaries) (*Model, error) {
	m := f.newModeller(data)
	if f.HasState() {
		return nil, m.Errorf(f.schedule.states[0].At, "a state-space model predicts by simulation; use mote particle simulate")
	}
	m.predicting = true
	maps.Copy(m.summaries, fitted)
	lacking := map[string]bool{}
	for _, s := range f.statements {
		if s, ok := s.(syntax.Sampling); ok && m.isOutcome(s.Outcome) {
			v, given := data[s.Outcome.Text]
			lacking[s.Outcome.Text] = !given || slices.ContainsFunc(v.Values, math.IsNaN)
		}
	}
	lacks := func(nodes ...*node) (found bool) {
		for _, n := range nodes {
			n.Walk(func(n *node) { found = found || n.Kind == syntax.Name && lacking[n.Text] })
		}
		return found
	}
	for _, statement := range f.statements {
		switch s := statement.(type) {
		case syntax.Definition:
			lacking[s.Name.Text] = lacks(s.Value)
			if lacking[s.Name.Text] {
				continue
			}
		case *recurrence:
			unknown := lacks(s.values()...)
			for _, name := range s.names {
				lacking[name.Text] = unknown
			}
			if unknown {
				continue
			}
		case syntax.Report:
			if lacks(s.Name) {
				continue
			}
		case syntax.Sampling:
			if m.isOutcome(s.Outcome) && !lacks(s.Family.Args...) && !lacks(s.Limits...) {
				m.replicate(s, !lacking[s.Outcome.Text])
			}
			continue
		case syntax.Increment:
			continue
		}
		m.bindAll([]syntax.Statement{statement})
	}
	if len(m.reports) == 0 {
		m.Fail(source.Start, "the formula has nothing to predict; add a line such as report y_rep = normal_rng(mu, sigma)")
	}
	return m.finish()
}

func (m *modeller) isOutcome(n *node) bool { return n.Kind == syntax.Name && m.definers[n.Text] == nil }

// replicate reports a new draw of an outcome, unless the formula has its own.
func (m *modeller) replicate(s syntax.Sampling, given bool) {
	f, _ := familyNamed(s.Family.Text)
	name := &node{Kind: syntax.Name, Text: s.Outcome.Text + Replica, At: s.Outcome.At}
	if f.inRows == nil && (f.like == nil || !given) || m.definers[name.Text] != nil || m.shown[name.Text] {
		return
	}
	var like shape
	if given {
		like = m.expression(s.Outcome).Shape
	}
	args := m.arguments(s.Family.Args, false)
	m.At = s.Family.At
	if m.Err != nil {
		return
	}
	var d draw
	var size shape
	if f.inRows != nil {
		d, size = f.inRows(m.binder, s.Family, args)
	} else {
		d, size = f.like(m.binder, append(m.arguments([]*node{s.Outcome}, false), args...))
	}
	if s.Limits != nil {
		if t := m.truncationOf(f, s, args); m.Err == nil {
			d, size = m.truncatedDraw(t, s.Family, args)
		}
	}
	m.reports = append(m.reports, m.show(m.argument(m.addDraw(d, size, s.Family, like), name)))
}
