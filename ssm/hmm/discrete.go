package hmm

import (
	"cmp"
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
	"github.com/mote/mote/ssm/internal/chance"
	"github.com/mote/mote/ssm/internal/recur"
)

// The kinds of emission, as model files spell them.
const (
	categoricalKind = "categorical"
	poissonKind     = "poisson"
	gaussianKind    = "gaussian"
	mixtureKind     = "mixture"
)

// Categorical emits symbols, which the data gives by their numbers from 0.
type Categorical struct {
	Symbols       []string   // names, optional
	Probabilities *mat.Dense // [state][symbol]
}

func (c Categorical) symbols() int { return c.Probabilities.RawMatrix().Cols }

func (c Categorical) check(states int) error {
	if c.Probabilities == nil {
		return errors.New("probabilities is missing")
	}
	err := recur.CheckMatrix("probabilities", c.Probabilities, states, c.symbols())
	for i := 0; i < states && err == nil; i++ {
		err = simplex.Check(fmt.Sprintf("probabilities[%d]", i), c.Probabilities.RawRowView(i))
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(c.Symbols))); err == nil && c.Symbols != nil && (len(c.Symbols) != c.symbols() || len(distinct) != c.symbols()) {
		return fmt.Errorf("symbols must have %d different names, one for each column of probabilities", c.symbols())
	}
	return err
}

func (c Categorical) shape(int) shape { return shape{kind: categoricalKind, dim: 1, size: c.symbols()} }

func (c Categorical) weigh(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	k, n := p.states, c.symbols()
	table := p.Param(n, k, func(m int) []float64 {
		return recur.Flat(mat.NewDense(k, n, p.encodeRows(recur.Flat(p.models[m].Emission.(Categorical).Probabilities), n)).T())
	})
	symbol := y.Get(first)
	row, otherwise := p.Lookup(table, symbol), p.Select(lanes.Missing(symbol), p.one(), p.zero())
	known := isCount(p, symbol, float64(n-1))
	return p.Vector(k, func(j lanes.Index) lanes.Value { return p.Select(known, row.Get(j), otherwise) }), p.Const(0)
}

// isCount tests for a whole number from 0 to the most.
func isCount(p *program, x lanes.Value, most float64) lanes.Test {
	return lanes.IsEqual(x, p.Floor(p.Min(p.Abs(x), p.Const(most))))
}

func (c Categorical) explain(y []float64) string {
	if y[0] != math.Floor(y[0]) || y[0] < 0 || y[0] >= float64(c.symbols()) {
		return fmt.Sprintf("%v is not one of the model's symbols, 0 to %d", y[0], c.symbols()-1)
	}
	return ""
}

func (c Categorical) drawer() (func(*rand.Rand, int, []float64), error) {
	rows := make([]chance.Categorical, c.Probabilities.RawMatrix().Rows)
	for i := range rows {
		rows[i] = chance.NewCategorical(c.Probabilities.RawRowView(i))
	}
	return func(r *rand.Rand, state int, y []float64) { y[0] = float64(rows[state].Draw(r)) }, nil
}

// Poisson emits counts.
type Poisson struct{ Rates []float64 }

func (e Poisson) check(states int) error {
	if len(e.Rates) != states || slices.Min(e.Rates) < 0 {
		return fmt.Errorf("rates must have %d values of at least 0, one for each state", states)
	}
	return recur.CheckValues("rates", e.Rates)
}

func (Poisson) shape(int) shape { return shape{kind: poissonKind, dim: 1} }

func (Poisson) weigh(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	table := p.Param(2, p.states, func(m int) []float64 {
		values := slices.Clone(p.models[m].Emission.(Poisson).Rates)
		for _, rate := range values {
			values = append(values, math.Log(rate))
		}
		return values
	})
	n, zero := y.Get(first), p.Const(0)
	likelihoods, shift := p.fromLogs(p.Vector(p.states, func(j lanes.Index) lanes.Value {
		gain := p.Select(lanes.IsEqual(n, zero), zero, p.Mul(n, table.At(lanes.I(1), j))) // a rate may be 0
		return p.Select(lanes.Missing(n), zero, p.Select(isCount(p, n, 1<<52), p.Sub(gain, table.Get(j)), p.Const(impossible)))
	}))
	return likelihoods, p.Sub(shift, logFactorial(p, n))
}

// logFactorial is 0 for NaN.
func logFactorial(p *program, n lanes.Value) lanes.Value {
	log := p.Lookup(p.Param(len(logFactorials), 1, func(int) []float64 { return logFactorials[:] }), n)
	p.When(lanes.IsLess(p.Const(tabled-1), n), func() {
		log.Put(first, special.LgammaPositive(p.Builder, p.Add(n, p.Const(1))))
	})
	return log.Get(first)
}

const tabled = 128

// logFactorials ends with a zero, for what is past them.
var logFactorials = func() (logs [tabled + 1]float64) {
	for n := range tabled {
		logs[n], _ = math.Lgamma(float64(n + 1))
	}
	return logs
}()

func (Poisson) explain(y []float64) string {
	if y[0] != math.Floor(y[0]) || y[0] < 0 || y[0] > 1<<52 {
		return fmt.Sprintf("%v is not a count", y[0])
	}
	return ""
}

func (e Poisson) drawer() (func(*rand.Rand, int, []float64), error) {
	return func(r *rand.Rand, state int, y []float64) {
		if y[0] = 0; e.Rates[state] > 0 {
			y[0] = distuv.Poisson{Lambda: e.Rates[state], Src: r}.Rand()
		}
	}, nil
}

// Supplied is any emission at all: each step of the data is its log-likelihood under
// every state. A NaN counts as 0.
type Supplied struct{}

func (Supplied) check(int) error        { return nil }
func (Supplied) shape(states int) shape { return shape{kind: "supplied", dim: states} }

func (Supplied) weigh(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	return p.fromLogs(p.Vector(p.states, func(j lanes.Index) lanes.Value { return p.Select(lanes.Missing(y.Get(j)), p.Const(0), y.Get(j)) }))
}

func (Supplied) explain(y []float64) string {
	if slices.Contains(y, math.Inf(1)) {
		return "a log-likelihood is +Inf"
	}
	return ""
}

func (Supplied) drawer() (func(*rand.Rand, int, []float64), error) {
	return nil, errors.New("supplied log-likelihoods cannot be simulated")
}

func explain(e Emission, y []float64) string {
	return cmp.Or(e.explain(y), "no state that is possible here can emit the observation")
}
