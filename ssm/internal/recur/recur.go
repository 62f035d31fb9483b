// Package recur holds the pieces of lane programs, and of their jobs, that the filters share.
package recur

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
)

// Tally is the first words of a forward pass's state: the log-likelihood, and the number
// of steps before the first failure. Factors go into a fraction and an exponent, which
// spares a logarithm at each step.
type Tally struct {
	b      *lanes.Builder
	state  lanes.Array
	values [TallyWords]lanes.Value
}

// The words of a tally.
const (
	logs = iota
	fraction
	exponent
	alive
	goodSteps
	TallyWords
)

// NewTally must declare the program's first state.
func NewTally(b *lanes.Builder) *Tally {
	t := &Tally{b: b, state: b.State(1, TallyWords, func(int) []float64 { return []float64{fraction: 1, alive: 1, goodSteps: 0} })}
	for i := range t.values {
		t.values[i] = t.state.Get(lanes.I(i))
	}
	return t
}

// Add adds to the log-likelihood.
func (t *Tally) Add(log lanes.Value) { t.values[logs] = t.b.Add(t.values[logs], log) }

// Multiply multiplies the likelihood by a factor between 1e-300 and 1e300.
func (t *Tally) Multiply(factor lanes.Value) {
	var more lanes.Value
	t.values[fraction], more = t.b.Split(t.b.Mul(t.values[fraction], factor))
	t.values[exponent] = t.b.Add(t.values[exponent], more)
}

// FailIf ends the count of good steps where the test holds.
func (t *Tally) FailIf(test lanes.Test) {
	t.values[alive] = t.b.Select(test, t.b.Const(0), t.values[alive])
}

// Close ends the step, which fails if the log-likelihood is no longer finite.
func (t *Tally) Close() {
	t.FailIf(lanes.IsNaN(t.b.Sub(t.values[logs], t.values[logs])))
	t.values[goodSteps] = t.b.Add(t.values[goodSteps], t.values[alive])
	for i, v := range t.values {
		if v != t.state.Get(lanes.I(i)) {
			t.state.Put(lanes.I(i), v)
		}
	}
}

// ReadTally returns the log-likelihood in a final state, and the step that failed or -1.
func ReadTally(state []float64) (logLikelihood float64, failed int) {
	if Failed(state) {
		return math.Inf(-1), int(state[goodSteps])
	}
	return state[logs] + math.Log(state[fraction]) + state[exponent]*math.Ln2, -1
}

// SetTally makes a state that of some good steps.
func SetTally(state []float64, logLikelihood float64, steps int) {
	copy(state, []float64{logs: logLikelihood, fraction: 1, alive: 1, goodSteps: float64(steps)})
}

// JoinTallies adds the log-likelihood and the steps of a later state to those of another.
func JoinTallies(state, later []float64) {
	l, _ := ReadTally(later)
	state[logs], state[goodSteps] = state[logs]+l, state[goodSteps]+later[goodSteps]
}

// Failed reports whether a state has failed.
func Failed(state []float64) bool { return state[alive] == 0 }

// CheckModels checks each of a batch's models, and that all are of one shape.
func CheckModels[M any, S comparable](models []M, check func(M) error, shape func(M) S) error {
	if len(models) == 0 {
		return errors.New("there is no model")
	}
	for i, m := range models {
		if err := check(m); err != nil && len(models) > 1 {
			return fmt.Errorf("model %d: %w", i, err)
		} else if err != nil {
			return err
		}
		if shape(m) != shape(models[0]) {
			return fmt.Errorf("model %d differs from the first in its size or kind", i)
		}
	}
	return nil
}

// Lengths returns the length of each series.
func Lengths(data datasets.Series) []int {
	lengths := make([]int, data.Count())
	for i := range lengths {
		lengths[i] = data.Len(i)
	}
	return lengths
}

// Stream returns series as a stream with a lane for each.
func Stream(s datasets.Series) lanes.Stream { return lanes.Stream{Values: s.Values, Starts: s.Offsets} }

// NewSeries returns zeros for series of those lengths.
func NewSeries(lengths []int, dim int) (s datasets.Series, err error) {
	err = Resize(&s, lengths, dim)
	return s, err
}

// Resize gives a destination series of those lengths. It keeps the old values' memory, as it is, if that is large enough.
func Resize(s *datasets.Series, lengths []int, dim int) error {
	offsets := make([]int, len(lengths)+1)
	for i, n := range lengths {
		if n < 0 || n > math.MaxInt/8/dim-offsets[i] {
			return fmt.Errorf("a series cannot have %d steps", n)
		}
		offsets[i+1] = offsets[i] + n
	}
	values, err := memory.Result("the result", s.Values, offsets[len(lengths)]*dim)
	*s = datasets.Series{Dim: dim, Offsets: offsets, Values: values}
	return err
}

// Spoil sets a series to NaN from a step on.
func Spoil(s datasets.Series, series, from int) {
	if s.Values != nil {
		rest := s.At(series)[from*s.Dim:]
		for i := range rest {
			rest[i] = math.NaN()
		}
	}
}

// Match checks the data against an engine's models, and returns each series' model.
func Match(data datasets.Series, models, dim int) ([]int, error) {
	switch err := data.Check(); {
	case err != nil:
		return nil, err
	case data.Dim != dim:
		return nil, fmt.Errorf("the model observes %d values at a step, and the data has %d", dim, data.Dim)
	case models == 1:
		return nil, nil
	case models != data.Count():
		return nil, fmt.Errorf("there are %d models for %d series: give one for all, or one for each", models, data.Count())
	}
	return lists.Range(models), nil
}

// Canonical returns the series in an order that depends only on their contents, so that
// the order in which they were given changes no bit of a fit.
func Canonical(data datasets.Series) []int {
	order := lists.Range(data.Count())
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(data.At(a), data.At(b)) })
	return order
}

// Observed returns the number of steps at which something is observed.
func Observed(data datasets.Series) (steps int) {
	for row := range slices.Chunk(data.Values, data.Dim) {
		if slices.ContainsFunc(row, func(v float64) bool { return !math.IsNaN(v) }) {
			steps++
		}
	}
	return steps
}
