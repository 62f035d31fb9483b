package hmm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/internal/simplex"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/chance"
	"github.com/mote/mote/ssm/internal/recur"
)

// Categorical emits symbols, which the data gives by their numbers from 0.
type Categorical struct {
	Symbols       []string   // names, optional
	Probabilities *mat.Dense // [state][symbol]
}

func (c Categorical) symbols() int    { return c.Probabilities.RawMatrix().Cols }
func (c Categorical) shape(int) shape { return shape{kind: categoricalKind, dim: 1, size: c.symbols()} }

func (c Categorical) check(states int) error {
	if c.Probabilities == nil {
		return errors.New("probabilities is missing")
	}
	if err := checkDistributions("probabilities", c.Probabilities, states); err != nil {
		return err
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(c.Symbols)))
	if c.Symbols != nil && (len(c.Symbols) != c.symbols() || len(distinct) != c.symbols()) {
		return fmt.Errorf("symbols must have %d different names, one for each column of probabilities", c.symbols())
	}
	return nil
}

// checkDistributions checks a matrix with one for each state.
func checkDistributions(name string, rows *mat.Dense, states int) error {
	err := recur.CheckMatrix(name, rows, states, rows.RawMatrix().Cols)
	for i := 0; i < states && err == nil; i++ {
		err = simplex.Check(fmt.Sprintf("%s[%d]", name, i), rows.RawRowView(i))
	}
	return err
}

func (c Categorical) likelihoods(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	k, n := p.states, c.symbols()
	table := p.Param(n, k, func(m int) []float64 {
		rows := p.EncodeRows(recur.Flat(p.models[m].Emission.(Categorical).Probabilities), n)
		return recur.Flat(mat.NewDense(k, n, rows).T())
	})
	symbol := y.Get(first)
	row, known := p.Lookup(table, symbol), p.isCount(symbol, float64(n-1))
	otherwise := p.Select(lanes.IsNaN(symbol), p.One(), p.Zero())
	return p.Vector(k, func(j lanes.Index) lanes.Value { return p.Select(known, row.Get(j), otherwise) }), p.Const(0)
}

// isCount tests for a whole number from 0 to the most.
func (p *program) isCount(x lanes.Value, most float64) lanes.Test {
	return lanes.IsEqual(x, p.Floor(p.Min(p.Abs(x), p.Const(most))))
}

func isCount(x, most float64) bool { return x == math.Floor(x) && x >= 0 && x <= most }

func (c Categorical) explain(y []float64) string {
	if !isCount(y[0], float64(c.symbols()-1)) {
		return fmt.Sprintf("%v is not one of the model's symbols, 0 to %d", y[0], c.symbols()-1)
	}
	return ""
}

func (c Categorical) sampler() (func(*rand.Rand, int, []float64), error) {
	rows := categoricals(c.Probabilities)
	return func(r *rand.Rand, state int, y []float64) { y[0] = float64(rows[state].Draw(r)) }, nil
}

func categoricals(rows *mat.Dense) (all []chance.Categorical) {
	for i := range rows.RawMatrix().Rows {
		all = append(all, chance.NewCategorical(rows.RawRowView(i)))
	}
	return all
}

// Each lane would add to another symbol's counts, so the lanes leave those to countSymbols.
func (Categorical) statistics(states int) (rows, cols int)     { return 0, states }
func (Categorical) eStep(p *program, _, posterior lanes.Array) { p.Write(resultSlot, posterior) }

func (c Categorical) mStep(s *statistics) Emission {
	return Categorical{c.Symbols, s.normalise(s.emission.T(), c.Probabilities, neverSeen)}
}

// Poisson emits counts.
type Poisson struct{ Rates []float64 }

const largestCount = 1 << 52

func (Poisson) shape(int) shape { return shape{kind: poissonKind, dim: 1} }

func (e Poisson) check(states int) error {
	if len(e.Rates) != states || slices.Min(e.Rates) < 0 {
		return fmt.Errorf("rates must have %d values of at least 0, one for each state", states)
	}
	return recur.CheckValues("rates", e.Rates)
}

func (Poisson) likelihoods(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	rates := p.Param(1, p.states, func(m int) []float64 { return p.models[m].Emission.(Poisson).Rates })
	logRates := p.Param(1, p.states, func(m int) (logs []float64) {
		for _, rate := range p.models[m].Emission.(Poisson).Rates {
			logs = append(logs, math.Log(rate))
		}
		return logs
	})
	n := p.ifSeen(y.Get(first), y.Get(first))
	likelihoods, shift := p.fromLogs(p.Vector(p.states, func(j lanes.Index) lanes.Value {
		power := p.Select(p.Equals(n, 0), n, p.Mul(n, logRates.Get(j))) // A rate may be 0.
		return p.ifSeen(y.Get(first), p.Select(p.isCount(n, largestCount), p.Sub(power, rates.Get(j)), p.Const(impossible)))
	}))
	return likelihoods, p.Sub(shift, p.Select(p.Above(n, 1), special.LgammaPositive(p.Builder, p.Add(n, p.Const(1))), p.Const(0)))
}

func (Poisson) explain(y []float64) string {
	if !isCount(y[0], largestCount) {
		return fmt.Sprintf("%v is not a count", y[0])
	}
	return ""
}

func (e Poisson) sampler() (func(*rand.Rand, int, []float64), error) {
	return func(r *rand.Rand, state int, y []float64) {
		if e.Rates[state] > 0 {
			y[0] = distuv.Poisson{Lambda: e.Rates[state], Src: r}.Rand()
		}
	}, nil
}

// The statistics are Σ γ and Σ γ·y, and the new rate is their ratio.
func (Poisson) statistics(states int) (rows, cols int) { return 2, states }

func (Poisson) eStep(p *program, sums, posterior lanes.Array) {
	n := p.observation().Get(first)
	terms := p.List(p.ifSeen(n, p.Const(1)), p.ifSeen(n, n))
	p.addProducts(sums, func(i, j lanes.Index) (_, _ lanes.Value) { return terms.Get(i), posterior.Get(j) })
}

func (e Poisson) mStep(s *statistics) Emission {
	rates := slices.Clone(e.Rates)
	for state, weight := range s.emission.RawRowView(0) {
		if weight > unvisited {
			rates[state] = s.emission.At(1, state) / weight
		} else {
			s.warn(ssm.Unobserved, state, neverSeen)
		}
	}
	return Poisson{rates}
}

// Supplied is any emission at all: each step of the data is its log-likelihood under
// every state. A NaN counts as 0.
type Supplied struct{}

func (Supplied) check(int) error                          { return nil }
func (Supplied) shape(states int) shape                   { return shape{kind: "supplied", dim: states} }
func (Supplied) statistics(states int) (rows, cols int)   { return 0, states }
func (Supplied) eStep(*program, lanes.Array, lanes.Array) {}
func (Supplied) mStep(*statistics) Emission               { return Supplied{} }

func (Supplied) likelihoods(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	return p.fromLogs(p.Vector(p.states, func(j lanes.Index) lanes.Value { return p.ifSeen(y.Get(j), y.Get(j)) }))
}

func (Supplied) explain(y []float64) string {
	if slices.Contains(y, math.Inf(1)) {
		return "a log-likelihood is +Inf"
	}
	return ""
}

func (Supplied) sampler() (func(*rand.Rand, int, []float64), error) {
	return nil, errors.New("supplied log-likelihoods cannot be simulated")
}
