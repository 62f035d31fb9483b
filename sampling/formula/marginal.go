package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/marginal"
)

// The states of a series can be summed out exactly if they are finitely many, or if the model is linear and Gaussian.
// Each step's chances or matrices go into tables, from which package marginal finds the likelihood.

// MaxExactStates is the most combinations of the values of finite states, and the most elements of linear Gaussian ones.
const MaxExactStates = 64

// series is a process with its data.
type series struct {
	*process
	steps            int
	observed, inputs [][]float64 // by column
	times            []float64   // of each step in its own series, from 1
	several          bool        // series lie end to end, and each move to a time of 1 is a start
}

// likelihood records that of a series, given what a step needs at each time.
type likelihood func(b *lanes.Builder, at func(t lanes.Index) dynamics.Step) lanes.Value

// BindSeries is [Formula.Bind] for a formula whose states can be summed out. The data has its [Formula.Columns] too.
// Those hold independent series, which begin at the offsets, as in a [datasets.Series]; with none, they are one.
func (f *Formula) BindSeries(data datasets.Variables, offsets []int) (*Model, error) {
	m := f.newModeller(data)
	if !f.HasState() {
		return nil, m.Errorf(source.Start, "the formula has no state; declare one with state x")
	}
	p := m.bindProcess(f, true)
	if m.Err == nil && m.model.dim == 0 {
		m.Fail(p.states[0].At, "this is a state-space model with no parameters; declare one with param x, or run it with mote particle")
	}
	s := series{process: p}
	s.observed, s.inputs = m.columnsOf(&s, p.observed, true), m.columnsOf(&s, p.inputs, false)
	for t, start := 0, 0; t < s.steps; t++ {
		if _, found := slices.BinarySearch(offsets, t); found && t > 0 {
			start, s.several = t, true
		}
		s.times = append(s.times, float64(t-start+1))
	}
	var of likelihood
	if m.Err == nil {
		m.At = p.states[0].At
		if slices.ContainsFunc(p.moves[moving], func(r *rule) bool { return r.family != nil && r.isDiscrete() }) {
			of = m.finite(s)
		} else {
			of = m.linearGaussian(s)
		}
	}
	model, err := m.finish()
	if err != nil {
		return nil, err
	}
	var values []*term
	for _, parameter := range model.parameters {
		values = append(values, parameter.Value)
	}
	total := m.Kernel(nil, func(b *lanes.Builder, x []lanes.Array) lanes.Array {
		parameters := graph.Elements(x...)
		return b.Scalar(of(b, func(t lanes.Index) dynamics.Step {
			return dynamics.Step{
				Builder: b, Time: b.Data(s.times).Get(t), Parameters: parameters,
				Observed: valuesAt(b, s.observed, t), Inputs: valuesAt(b, s.inputs, t),
			}
		}))
	}, values...)
	model.summands, model.stated = append(model.summands, total), append(model.stated, total)
	return model, m.Err
}

func valuesAt(b *lanes.Builder, columns [][]float64, t lanes.Index) (row []lanes.Value) {
	for _, column := range columns {
		row = append(row, b.Data(column).Get(t))
	}
	return row
}

// columnsOf returns the data of some columns, and sets the length of the series.
func (m *modeller) columnsOf(s *series, names []string, mayBeMissing bool) (columns [][]float64) {
	for _, name := range names {
		m.At = s.columns[slices.IndexFunc(s.columns, func(use *node) bool { return plain(use.Text) == name })].At
		v, ok := m.data[name]
		switch missing := slices.IndexFunc(v.Values, math.IsNaN); {
		case !ok:
			m.Failf("%s is not defined; %s", name, m.adviceOnName(name))
		case v.Err != nil:
			m.Failf("%s cannot be read from the data: %v", name, v.Err)
		case len(v.Shape) != 1 || len(v.Values) == 0 || s.steps > 0 && len(v.Values) != s.steps:
			m.Failf("%s is %v; give each column as a vector with an element for each step", name, shape(v.Shape))
		case v.Levels != nil:
			m.Failf("%s is text (%s) and not numbers; number its cells", name, wordsAmong(v.Levels))
		case missing >= 0 && !mayBeMissing:
			m.Failf("%s[%d] is missing, and only an observation may be; fill it in", name, missing+1)
		}
		columns, s.steps = append(columns, v.Values), len(v.Values)
	}
	return columns
}

// table has some numbers for each step, or just one row if they never change.
type table struct {
	lanes.Array
	stride int
}

func (a table) at(t, k lanes.Index) lanes.Value { return a.At(t.Times(a.stride), k) }

// matrix takes a part of each row for a matrix of that width.
func (a table) matrix(first, cols int) func(t, i, j lanes.Index) lanes.Value {
	return func(t, i, j lanes.Index) lanes.Value { return a.at(t, i.Times(cols).Plus(j).Plus(lanes.I(first))) }
}

// changes reports whether any of some rules reads the time or a column.
func (s series) changes(rules []*rule) bool {
	return slices.ContainsFunc(rules, func(r *rule) bool {
		return slices.ContainsFunc(r.reads, func(read *node) bool { return !s.isState(read) })
	})
}

// newTable calls fill for each step, or only for the first.
func (s series) newTable(b *lanes.Builder, width int, changes bool, fill func(t lanes.Index, row lanes.Array)) table {
	rows, stride := 1, 0
	if changes {
		rows, stride = s.steps, 1
	}
	a := b.NewArray(width, rows).T()
	a.Define(func() { b.Rolled(rows, nil, func(t lanes.Index, _ []lanes.Value) { fill(t, a.Row(t)) }) })
	return table{a, stride}
}

func (s *schedule) isState(read *node) bool {
	return slices.ContainsFunc(s.states, func(state *node) bool { return state.Text == plain(read.Text) })
}

// inexact refuses a rule that leaves the likelihood no exact form.
func (m *modeller) inexact(r *rule, why string) {
	m.Fail(r.at, "%s, so the model is neither linear Gaussian nor one of finitely many states; fit it with mote particle fit", why)
}

// finite returns the likelihood of a hidden Markov model, whose states are all the combinations of the formula's.
func (m *modeller) finite(s series) likelihood {
	ranges := map[*term][2]int{}
	for _, r := range slices.Concat(s.moves[:]...) {
		b, least, most := s.bound[r], 0, 1
		switch name := familyOf(r); {
		case len(b.gives) > 1 || b.gives[0].Size() > 1:
			m.inexact(r, "this gives a vector beside a discrete state")
		case name == "categorical" || name == "categorical_logit":
			least, most = 1, b.args[0].Size()
		case (name == "binomial" || name == "binomial_logit") && b.args[0].Constant() <= MaxExactStates:
			most = int(b.args[0].Constant())
		case name != "bernoulli" && name != "bernoulli_logit":
			m.inexact(r, "this state is not categorical, Bernoulli or binomial of a few trials")
		}
		if other, ok := ranges[b.gives[0]]; ok {
			least, most = min(least, other[0]), max(most, other[1])
		}
		ranges[b.gives[0]] = [2]int{least, most}
	}
	count, values := 1, make([][]float64, len(s.current))
	for _, state := range s.current {
		count = min(count*(ranges[state][1]-ranges[state][0]+1), MaxExactStates+1)
	}
	if count > MaxExactStates {
		m.Failf("the states have more than %d combinations of values; fit the model with mote particle fit", MaxExactStates)
	}
	for j := range count {
		for k, state := range s.current {
			size := ranges[state][1] - ranges[state][0] + 1
			values[k], j = append(values[k], float64(ranges[state][0]+j%size)), j/size
		}
	}
	return hiddenMarkov{s, count, values}.logLikelihood
}

func familyOf(r *rule) string {
	if r.family == nil {
		return ""
	}
	return r.family.Text
}

type hiddenMarkov struct {
	series
	count  int
	values [][]float64 // of each of the formula's states, in each combination
}

// each visits the combinations. A few are written out, so that what they choose folds.
func (h hiddenMarkov) each(b *lanes.Builder, visit func(j lanes.Index, state []lanes.Value)) {
	const few = 8
	if h.count > few {
		b.Rolled(h.count, nil, func(j lanes.Index, _ []lanes.Value) { visit(j, valuesAt(b, h.values, j)) })
		return
	}
	for j := range h.count {
		var state []lanes.Value
		for _, values := range h.values {
			state = append(state, b.Const(values[j]))
		}
		visit(lanes.I(j), state)
	}
}

func (h hiddenMarkov) logLikelihood(b *lanes.Builder, at func(t lanes.Index) dynamics.Step) lanes.Value {
	chance := func(t lanes.Index, previous, state []lanes.Value) (p lanes.Value) {
		h.record(at(t), previous, state, func(e step) { p = b.Exp(e.logDensity(h.moves[roleAfter(previous)], everyRule)) })
		return p
	}
	start := h.newTable(b, h.count, false, func(t lanes.Index, row lanes.Array) {
		h.each(b, func(j lanes.Index, state []lanes.Value) { row.Put(j, chance(t, nil, state)) })
	})
	transitions := h.newTable(b, h.count*h.count, h.several || h.changes(h.moves[moving]), func(t lanes.Index, row lanes.Array) {
		h.each(b, func(i lanes.Index, previous []lanes.Value) {
			h.each(b, func(j lanes.Index, state []lanes.Value) {
				p := chance(t, previous, state)
				if h.several {
					p = b.Select(b.Equals(at(t).Time, 1), chance(t, nil, state), p)
				}
				row.Put(i.Times(h.count).Plus(j), p)
			})
		})
	})
	emissions := h.newTable(b, h.count, true, func(t lanes.Index, row lanes.Array) {
		s, seen := at(t), b.Const(0)
		for _, y := range s.Observed {
			seen = b.Select(lanes.IsNaN(y), seen, b.Const(1))
		}
		h.each(b, func(j lanes.Index, state []lanes.Value) {
			row.Put(j, b.Select(b.Above(seen, 0), h.weigh(s, state), b.Const(0)))
		})
	})
	return marginal.HMM{
		Steps: h.steps, States: h.count, Start: start.Get, Transition: transitions.matrix(0, h.count), LogEmission: emissions.at,
	}.LogLikelihood(b)
}

// gaussian is a linear Gaussian series.
type gaussian struct {
	series
	linear map[*rule]*term // the part of each mean that the states give
}

func (m *modeller) linearGaussian(s series) likelihood {
	g, parts := gaussian{s, map[*rule]*term{}}, graph.LinearParts{}
	for _, r := range slices.Concat(s.moves[starting], s.moves[moving], s.observations) {
		args := s.bound[r].args
		if name := familyOf(r); r.outcome == nil || name != "" && name != "normal" && name != "multi_normal" {
			m.inexact(r, "this line's distribution is not normal")
			continue
		}
		g.linear[r] = parts.Of(args[0])
		if g.linear[r] == nil {
			m.inexact(r, "this is not linear in the states")
		} else if len(args) > 1 && args[1].Varies {
			m.inexact(r, "the spread of this depends on a state")
		}
	}
	if max(len(s.names), len(s.ys)) > MaxExactStates {
		m.Failf("the states or the observations have more than %d elements; fit the model with mote particle fit", MaxExactStates)
	}
	return g.logLikelihood
}

// means returns those of what a rule gives, or only their linear parts.
func (g gaussian) means(e step, r *rule, linear bool) []lanes.Value {
	mean := g.bound[r].args[0]
	if linear {
		mean = g.linear[r]
	}
	return firstOf(e.Builder, nil, g.bound[r].size(), [][]lanes.Value{e.terms.Values(mean)})
}

// noise returns the covariance of what some rules add to their means, row by row. A scale that is not positive gives NaN.
func (g gaussian) noise(s dynamics.Step, rules []*rule, n int) []lanes.Value {
	covariance, first := unit(s.Builder, n*n, -1), 0
	g.record(s, nil, nil, func(e step) {
		for _, r := range rules {
			size, name := g.bound[r].size(), familyOf(r)
			var given []lanes.Value
			if name != "" {
				given = e.terms.Values(g.bound[r].args[1])
			}
			for i := range size {
				for j := 0; j < size && name == "multi_normal"; j++ {
					covariance[(first+i)*n+first+j] = given[max(i, j)*size+min(i, j)]
				}
				if name == "normal" {
					sd := given[min(i, len(given)-1)]
					covariance[(first+i)*(n+1)] = s.Select(s.Above(sd, 0), s.Mul(sd, sd), s.Const(math.NaN()))
				}
			}
			first += size
		}
	})
	return covariance
}

// unit returns n zeros, but for a 1 at any place that is among them.
func unit(b *lanes.Builder, n, place int) []lanes.Value {
	x := slices.Repeat([]lanes.Value{b.Const(0)}, n)
	if place >= 0 {
		x[place] = b.Const(1)
	}
	return x
}

// move returns c, T and Q, one after another. A rule may use the states that earlier ones gave, and so carries their noise on:
// with B the response to each noise, and N the covariance of those, Q = B·N·Bᵀ.
func (g gaussian) move(s dynamics.Step, rules []*rule) []lanes.Value {
	b, n := s.Builder, len(g.names)
	respond := func(previous, noise []lanes.Value, linear bool) (state []lanes.Value) {
		g.record(s, previous, nil, func(e step) {
			for _, r := range rules {
				given := g.means(e, r, linear)
				for i := range given {
					given[i], noise = b.Add(given[i], noise[0]), noise[1:]
				}
				e.terms.Give(g.bound[r].gives, given)
			}
			state = e.terms.Values(g.current...)
		})
		return state
	}
	zeros := unit(b, n, -1)
	transition := byColumns(n, func(j int) []lanes.Value { return respond(unit(b, n, j), zeros, true) })
	response := byColumns(n, func(j int) []lanes.Value { return respond(zeros, unit(b, n, j), true) })
	spread := timesTransposed(b, n, response, timesTransposed(b, n, response, g.noise(s, rules, n)))
	return slices.Concat(respond(zeros, zeros, false), transition, spread)
}

// byColumns returns a matrix row by row.
func byColumns(cols int, column func(j int) []lanes.Value) (matrix []lanes.Value) {
	for j := range cols {
		values := column(j)
		if j == 0 {
			matrix = make([]lanes.Value, len(values)*cols)
		}
		for i, v := range values {
			matrix[i*cols+j] = v
		}
	}
	return matrix
}

// timesTransposed returns x·yᵀ of square matrices. It is written out, since most of their elements are zeros that fold.
func timesTransposed(b *lanes.Builder, n int, x, y []lanes.Value) []lanes.Value {
	product := unit(b, n*n, -1)
	for e := range product {
		for k := range n {
			product[e] = b.MulAdd(x[e/n*n+k], y[e%n*n+k], product[e])
		}
	}
	return product
}

// observation returns d, Z and H, one after another.
func (g gaussian) observation(s dynamics.Step) []lanes.Value {
	n := len(g.names)
	for i, y := range s.Observed { // A line that reads a missing value is left out, and must not spread its NaN.
		s.Observed[i] = s.Select(lanes.IsNaN(y), s.Const(0), y)
	}
	means := func(state []lanes.Value, linear bool) (all []lanes.Value) {
		g.record(s, nil, state, func(e step) {
			for _, r := range g.observations {
				all = append(all, g.means(e, r, linear)...)
			}
		})
		return all
	}
	design := byColumns(n, func(j int) []lanes.Value { return means(unit(s.Builder, n, j), true) })
	return slices.Concat(means(unit(s.Builder, n, -1), false), design, g.noise(s, g.observations, len(g.ys)))
}

// outcomes returns the observations of each step in the order of their rules, with NaN where a rule reads one that is missing.
func (g gaussian) outcomes() (all []float64) {
	for t := range g.steps {
		for _, r := range g.observations {
			lost := 0.0
			for _, read := range r.reads {
				if k := slices.Index(g.schedule.observed, plain(read.Text)); k >= 0 && math.IsNaN(g.observed[k][t]) {
					lost = math.NaN()
				}
			}
			for _, y := range g.bound[r].gives {
				all = append(all, g.observed[slices.Index(g.ys, y)][t]+lost)
			}
		}
	}
	return all
}

func (g gaussian) logLikelihood(b *lanes.Builder, at func(t lanes.Index) dynamics.Step) lanes.Value {
	n, m := len(g.names), len(g.ys)
	tabulate := func(width int, changes bool, values func(s dynamics.Step) []lanes.Value) table {
		return g.newTable(b, width, changes, func(t lanes.Index, row lanes.Array) {
			for k, v := range values(at(t)) {
				row.Put(lanes.I(k), v)
			}
		})
	}
	start := tabulate(n+2*n*n, false, func(s dynamics.Step) []lanes.Value { return g.move(s, g.moves[starting]) })
	moves := tabulate(n+2*n*n, g.several || g.changes(g.moves[moving]), func(s dynamics.Step) []lanes.Value {
		values := g.move(s, g.moves[moving])
		if g.several {
			for k, first := range g.move(s, g.moves[starting]) {
				values[k] = b.Select(b.Equals(s.Time, 1), first, values[k])
			}
		}
		return values
	})
	seen, ys := tabulate(m+m*n+m*m, g.changes(g.observations), g.observation), b.Data(g.outcomes())
	return marginal.Kalman{
		Steps: g.steps, States: n, Observed: m,
		Mean:       start.Get,
		Covariance: func(i, j lanes.Index) lanes.Value { return start.matrix(n+n*n, n)(lanes.I(0), i, j) },
		Drift:      moves.at, Transition: moves.matrix(n, n), Process: moves.matrix(n+n*n, n),
		Offset: seen.at, Design: seen.matrix(m, n), Noise: seen.matrix(m+m*n, m),
		Observation: func(t, i lanes.Index) lanes.Value { return ys.Get(t.Times(m).Plus(i)) },
	}.LogLikelihood(b)
}
