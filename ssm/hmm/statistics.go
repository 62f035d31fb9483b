package hmm

import (
	"fmt"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/markov"
)

// statistics is the expected counts of one iteration of EM.
type statistics struct {
	model         Model
	logLikelihood float64
	failure       error
	start, moves  *mat.Dense
	emission      *mat.Dense // its sums, or a row of counts for each symbol

	warnings  []advice.Warning
	collapsed int
}

func newStatistics(m Model) *statistics {
	k := len(m.Start)
	rows, cols := m.Emission.sums(k)
	if c, ok := m.Emission.(Categorical); ok {
		rows = c.symbols()
	}
	return &statistics{model: m, start: mat.NewDense(1, k, nil), moves: mat.NewDense(k, k, nil), emission: mat.NewDense(max(rows, 1), cols, nil)}
}

// add takes a series' score, and the state in which count left it.
func (s *statistics) add(series int, logLikelihood float64, failure *ssm.Failure, state []float64) {
	if s.logLikelihood += logLikelihood; failure != nil && s.failure == nil {
		s.failure = fmt.Errorf("cannot fit %w", &ssm.SeriesError{Series: series, Failure: failure})
	}
	start, moves, summed := s.start.RawRowView(0), s.moves.RawMatrix().Data, s.model.summed()
	floats.Add(moves, state[:len(moves)])
	floats.Add(s.emission.RawMatrix().Data[:summed-len(moves)], state[len(moves):summed])
	floats.Add(start, state[summed:][:len(start)])
}

func (s *statistics) maximise(columns []column) (m Model, warnings []advice.Warning, collapsed int) {
	m.Chain = markov.Chain{
		Names:      s.model.Names,
		States:     s.model.States,
		Start:      s.normalise(s.start, mat.NewDense(1, len(s.model.Start), s.model.Start), "").RawRowView(0),
		Transition: s.normalise(s.moves, s.model.Transition, "is never left, so its transitions are"),
	}
	m.Emission = s.model.Emission.maximise(s, columns)
	return m, s.warnings, s.collapsed
}

// unvisited is an expected count that says nothing.
const unvisited = 1e-12

const neverSeen = "is never observed, so its emission is"

func (s *statistics) kept(state int, what string) {
	s.warn(advice.Warnf(ssm.Unobserved, "state %s %s not estimated", s.model.Name(state), what))
}

func (s *statistics) warn(warning advice.Warning) {
	if !slices.ContainsFunc(s.warnings, func(w advice.Warning) bool { return w.Error() == warning.Error() }) {
		s.warnings = append(s.warnings, warning)
	}
}

// normalise turns rows of counts into probabilities, and keeps the old row where there are none.
func (s *statistics) normalise(counts mat.Matrix, old *mat.Dense, otherwise string) *mat.Dense {
	rows := mat.DenseCopyOf(counts)
	for i := range old.RawMatrix().Rows {
		if row := rows.RawRowView(i); floats.Sum(row) > unvisited {
			floats.Scale(1/floats.Sum(row), row)
		} else {
			copy(row, old.RawRowView(i))
			s.kept(i, otherwise)
		}
	}
	return rows
}

func (Supplied) sums(states int) (rows, cols int)        { return 0, states }
func (Supplied) add(*program, lanes.Array, lanes.Array)  {}
func (Supplied) maximise(*statistics, []column) Emission { return Supplied{} }

// Each lane would add to another symbol's counts, so they leave that to [countSymbols].
func (Categorical) sums(states int) (rows, cols int)         { return 0, states }
func (Categorical) add(p *program, _, posterior lanes.Array) { p.Write(beliefSlot, posterior) }

// countSymbols adds the lanes' posteriors to the counts of their models. It works in parts that
// depend only on the data, so that the number of threads changes no bit.
func countSymbols(b batch, posteriors datasets.Series, totals []*mat.Dense) {
	const leastSteps = 1 << 14
	symbols, k := totals[0].Dims()
	steps, size := posteriors.Steps(), leastSteps+16*symbols*len(totals)
	parts := make([][]float64, (steps+size-1)/size)
	parallel.Each(len(parts), func(part int) {
		parts[part] = make([]float64, len(totals)*symbols*k)
		for at, end := part*size, min((part+1)*size, steps); at < end; {
			lane := sort.SearchInts(posteriors.Offsets, at+1) - 1
			counts, rest := parts[part][b.Model(lane)*symbols*k:], b.data.At(b.series[lane])[at-posteriors.Offsets[lane]:]
			for _, symbol := range rest[:min(len(rest), end-at)] {
				if symbol >= 0 && symbol < float64(symbols) {
					floats.Add(counts[int(symbol)*k:][:k], posteriors.Values[at*k:][:k])
				}
				at++
			}
		}
	})
	for _, part := range parts {
		for model, total := range totals {
			floats.Add(total.RawMatrix().Data, part[model*symbols*k:][:symbols*k])
		}
	}
}

func (c Categorical) maximise(s *statistics, _ []column) Emission {
	return Categorical{c.Symbols, s.normalise(s.emission.T(), c.Probabilities, neverSeen)}
}

// The sums are of the weights, and of the weighted counts.
func (Poisson) sums(states int) (rows, cols int) { return 2, states }

func (Poisson) add(p *program, sums, posterior lanes.Array) {
	n := p.observation().Get(first)
	terms := p.List(p.ifSeen(n, p.Const(1)), p.ifSeen(n, n))
	p.update(sums, func(i, j lanes.Index, sum lanes.Value) lanes.Value {
		return p.MulAdd(terms.Get(i), posterior.Get(j), sum)
	})
}

func (e Poisson) maximise(s *statistics, _ []column) Emission {
	rates := slices.Clone(e.Rates)
	for state, w := range s.emission.RawRowView(0) {
		if w > unvisited {
			rates[state] = s.emission.At(1, state) / w
		} else {
			s.kept(state, neverSeen)
		}
	}
	return Poisson{rates}
}

// freeParameters counts no probability that is fixed at zero.
func (m Model) freeParameters() int {
	free := func(rows *mat.Dense) (n int) {
		if rows != nil {
			n = floats.Count(func(p float64) bool { return p > 0 }, recur.Flat(rows)) - rows.RawMatrix().Rows
		}
		return n
	}
	n := free(mat.NewDense(1, len(m.Start), m.Start)) + free(m.Transition)
	switch e := m.Emission.(type) {
	case Categorical:
		n += free(e.Probabilities)
	case Poisson:
		n += len(e.Rates)
	case Gaussian:
		s := e.shape(0)
		if n += free(e.Weights) + 2*s.size*s.dim; s.correlated {
			n += s.size * s.dim * (s.dim - 1) / 2
		}
	}
	return n
}
