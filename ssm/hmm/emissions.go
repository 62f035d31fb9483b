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

// Poisson emits counts, which are independent given the state. Rates is [state][column], row by row.
type Poisson struct{ Rates []float64 }

const largestCount = 1 << 52

func (e Poisson) shape(states int) shape {
	return shape{kind: poissonKind, dim: max(len(e.Rates)/max(states, 1), 1)}
}

func (e Poisson) check(states int) error {
	if len(e.Rates) == 0 || len(e.Rates)%states != 0 || slices.Min(e.Rates) < 0 {
		return errRates(states)
	}
	return recur.CheckValues("rates", e.Rates)
}

func errRates(states int) error {
	return fmt.Errorf("rates must have %d values of at least 0, one for each state, or as many rows with one for each column", states)
}

func (Poisson) likelihoods(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	byColumn := func(f func(rate float64) float64) lanes.Array {
		return p.Param(y.Cols, p.states, func(m int) []float64 {
			values := recur.Flat(mat.NewDense(p.states, y.Cols, p.models[m].Emission.(Poisson).Rates).T())
			for i, rate := range values {
				values[i] = f(rate)
			}
			return values
		})
	}
	rates, logRates := byColumn(math.Abs), byColumn(math.Log)
	count := func(d lanes.Index) lanes.Value { return p.ifSeen(y.Get(d), y.Get(d)) }
	sum := func(term func(d lanes.Index) lanes.Value) lanes.Value {
		return p.Reduce(y.Cols, []lanes.Value{p.Const(0)}, func(d lanes.Index, total []lanes.Value) { total[0] = p.Add(total[0], term(d)) })[0]
	}
	likelihoods, shift := p.fromLogs(p.Vector(p.states, func(j lanes.Index) lanes.Value {
		return sum(func(d lanes.Index) lanes.Value {
			n := count(d)
			power := p.Select(p.Equals(n, 0), n, p.Mul(n, logRates.At(d, j))) // A rate may be 0.
			return p.ifSeen(y.Get(d), p.Select(p.isCount(n, largestCount), p.Sub(power, rates.At(d, j)), p.Const(impossible)))
		})
	}))
	return likelihoods, p.Sub(shift, sum(func(d lanes.Index) lanes.Value {
		return p.Select(p.Above(count(d), 1), special.LgammaPositive(p.Builder, p.Add(count(d), p.Const(1))), p.Const(0))
	}))
}

func (Poisson) explain(y []float64) string {
	if d := slices.IndexFunc(y, func(n float64) bool { return !isCount(n, largestCount) && !math.IsNaN(n) }); d >= 0 {
		return fmt.Sprintf("%v is not a count", y[d])
	}
	return ""
}

func (e Poisson) sampler() (func(*rand.Rand, int, []float64), error) {
	return func(r *rand.Rand, state int, y []float64) {
		for d, rate := range e.Rates[state*len(y):][:len(y)] {
			if rate > 0 {
				y[d] = distuv.Poisson{Lambda: rate, Src: r}.Rand()
			}
		}
	}, nil
}

// The statistics of each column are Σ γ and Σ γ·y, and the new rate is their ratio.
func (e Poisson) statistics(states int) (rows, cols int) { return 2 * e.shape(states).dim, states }

func (Poisson) eStep(p *program, sums, posterior lanes.Array) {
	y := p.observation()
	terms := p.NewArray(1, 2*y.Cols)
	p.For(y.Cols, func(d lanes.Index) {
		terms.Put(d.Times(2), p.ifSeen(y.Get(d), p.Const(1)))
		terms.Put(d.Times(2).Plus(lanes.I(1)), p.ifSeen(y.Get(d), y.Get(d)))
	})
	p.addProducts(sums, func(i, j lanes.Index) (_, _ lanes.Value) { return terms.Get(i), posterior.Get(j) })
}

func (e Poisson) mStep(s *statistics) Emission {
	rates := slices.Clone(e.Rates)
	_, states := s.emission.Dims()
	for state, own := range slices.Collect(slices.Chunk(rates, len(rates)/states)) {
		unseen := false
		for d := range own {
			if weight := s.emission.At(2*d, state); weight > unvisited {
				own[d] = s.emission.At(2*d+1, state) / weight
			} else {
				unseen = true
			}
		}
		if unseen {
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
