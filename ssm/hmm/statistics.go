package hmm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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
	emission      emissionStatistics

	warnings  []string
	collapsed bool
}

type emissionStatistics interface {
	// add takes a series, and the probability of each state or component at each step.
	add(series, weights []float64)
	maximise(s *statistics, floors []float64) Emission
}

func newStatistics(m Model) *statistics {
	k := len(m.Start)
	s := &statistics{model: m, start: mat.NewDense(1, k, nil), moves: mat.NewDense(k, k, nil), emission: noStatistics{}}
	switch e := m.Emission.(type) {
	case Categorical:
		s.emission = symbolCounts{e, mat.NewDense(e.symbols(), k, nil)}
	case Poisson:
		s.emission = countSums{e, make([]float64, k), make([]float64, k)}
	case Gaussian:
		s.emission = &scatter{Gaussian: e, byPattern: map[string]*pattern{}}
	}
	return s
}

func (s *statistics) addSeries(series int, logLikelihood float64, failure *ssm.Failure) {
	if s.logLikelihood += logLikelihood; failure != nil && s.failure == nil {
		s.failure = fmt.Errorf("cannot fit %w", &ssm.SeriesError{Series: series, Failure: failure})
	}
}

func (s *statistics) add(series, weights, moves []float64) {
	if len(series) == 0 || s.failure != nil {
		return
	}
	start, perStep := s.start.RawRowView(0), len(weights)/(len(series)/s.model.Dim())
	for i, w := range weights[:perStep] {
		start[i*len(start)/perStep] += w
	}
	floats.Add(s.moves.RawMatrix().Data, moves)
	s.emission.add(series, weights)
}

func (s *statistics) maximise(floors []float64) (m Model, warnings []string, collapsed bool) {
	m.Chain = markov.Chain{
		States:     s.model.States,
		Start:      s.normalise(s.start, mat.NewDense(1, len(s.model.Start), s.model.Start), "").RawRowView(0),
		Transition: s.normalise(s.moves, s.model.Transition, "is never left, so its transitions are"),
	}
	m.Emission = s.emission.maximise(s, floors)
	return m, s.warnings, s.collapsed
}

// unvisited is an expected count that says nothing.
const unvisited = 1e-12

const neverSeen = "is never observed, so its emission is"

func (s *statistics) kept(state int, what string) {
	if warning := fmt.Sprintf("state %s %s not estimated", s.model.Name(state), what); !slices.Contains(s.warnings, warning) {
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

type noStatistics struct{}

func (noStatistics) add(_, _ []float64)                       {}
func (noStatistics) maximise(*statistics, []float64) Emission { return Supplied{} }

type symbolCounts struct {
	Categorical
	counts *mat.Dense // [symbol][state]
}

func (c symbolCounts) add(series, weights []float64) {
	k := len(weights) / len(series)
	for t, symbol := range series {
		if !math.IsNaN(symbol) {
			floats.Add(c.counts.RawRowView(int(symbol)), weights[t*k:][:k])
		}
	}
}

func (c symbolCounts) maximise(s *statistics, _ []float64) Emission {
	return Categorical{c.Symbols, s.normalise(c.counts.T(), c.Probabilities, neverSeen)}
}

type countSums struct {
	Poisson
	weights, sums []float64
}

func (c countSums) add(series, weights []float64) {
	for t, n := range series {
		for state := 0; state < len(c.sums) && !math.IsNaN(n); state++ {
			w := weights[t*len(c.sums)+state]
			c.weights[state] += w
			c.sums[state] += w * n
		}
	}
}

func (c countSums) maximise(s *statistics, _ []float64) Emission {
	rates := slices.Clone(c.Rates)
	for state, w := range c.weights {
		if w > unvisited {
			rates[state] = c.sums[state] / w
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
