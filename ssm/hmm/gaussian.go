package hmm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/chance"
	"github.com/mote/mote/ssm/internal/recur"
)

// Gaussian emits vectors, any of whose elements may be missing. Each state has one component,
// or with Weights a mixture of several (section IV.A). A state's components are adjacent.
type Gaussian struct {
	Means       *mat.Dense   // [component][dim]
	Variances   *mat.Dense   // [component][dim], or else
	Covariances []*mat.Dense // by component
	Weights     *mat.Dense   // [state][its components], optional
}

func (g Gaussian) perState() int {
	if g.Weights == nil {
		return 1
	}
	return g.Weights.RawMatrix().Cols
}

func (g Gaussian) shape(int) shape {
	components, dim := g.Means.Dims()
	return shape{gaussianKind, dim, components, g.Weights != nil, g.Covariances != nil}
}

func (g Gaussian) check(states int) error {
	if g.Means == nil || (g.Variances == nil) == (g.Covariances == nil) {
		return errors.New("a Gaussian emission needs means, and either variances or covariances")
	}
	n, dim := states*g.perState(), g.Means.RawMatrix().Cols
	if err := recur.CheckMatrix("means", g.Means, n, dim); err != nil {
		return err
	}
	if g.Weights != nil {
		if err := checkDistributions("weights", g.Weights, states); err != nil {
			return err
		}
	}
	const leastVariance = 1e-280 // whose inverse can still be multiplied
	if g.Variances != nil {
		if mat.Min(g.Variances) < leastVariance {
			return errors.New("variances must all be positive")
		}
		return recur.CheckMatrix("variances", g.Variances, n, dim)
	}
	if len(g.Covariances) != n {
		return fmt.Errorf("there are %d covariances for %d means", len(g.Covariances), n)
	}
	for i, c := range g.Covariances {
		if err := recur.CheckCovariance(fmt.Sprintf("covariances[%d]", i), c, dim); err != nil {
			return err
		}
		if _, d := recur.LDL(c); slices.Min(d) < leastVariance {
			return fmt.Errorf("covariances[%d] is singular, so it has no density", i)
		}
	}
	return nil
}

// diagonal returns a component's variances.
func (g Gaussian) diagonal(component int) (variances []float64) {
	if g.Variances != nil {
		return g.Variances.RawRowView(component)
	}
	for d := range g.Means.RawMatrix().Cols {
		variances = append(variances, g.Covariances[component].At(d, d))
	}
	return variances
}

// param declares a matrix for each component of each model.
func (g Gaussian) param(p *program, rows, cols int, of func(Gaussian, int) []float64) func(component lanes.Index) lanes.Array {
	n := g.shape(0).size
	table := p.Param(n*rows, cols, func(m int) (values []float64) {
		for c := range n {
			values = append(values, of(p.models[m].Emission.(Gaussian), c)...)
		}
		return values
	})
	return func(c lanes.Index) lanes.Array { return table.View(c.Times(rows), first, rows, cols) }
}

func logScale(variance float64) float64 { return -math.Log(2*math.Pi*variance) / 2 }

// ifSeen returns v, or zero if y is missing.
func (p *program) ifSeen(y, v lanes.Value) lanes.Value {
	return p.Select(lanes.IsNaN(y), p.Const(0), v)
}

// residuals returns a function that gives an element of y less a component's mean, or zero if it is missing.
func (g Gaussian) residuals(p *program, y lanes.Array) func(d, component lanes.Index) lanes.Value {
	means := g.param(p, 1, y.Cols, func(g Gaussian, c int) []float64 { return g.Means.RawRowView(c) })
	return func(d, c lanes.Index) lanes.Value { return p.ifSeen(y.Get(d), p.Sub(y.Get(d), means(c).Get(d))) }
}

// logDensity returns a function that gives a component's log-density from its residuals. With
// covariances, they must be all there or all missing.
func (g Gaussian) logDensity(p *program, y lanes.Array) func(component lanes.Index, residuals lanes.Array) lanes.Value {
	dim := y.Cols
	if g.Covariances == nil {
		terms := g.param(p, dim, 2, func(g Gaussian, c int) (values []float64) {
			for _, v := range g.Variances.RawRowView(c) {
				values = append(values, 0.5/v, logScale(v))
			}
			return values
		})
		return func(c lanes.Index, e lanes.Array) lanes.Value {
			return p.Over(dim, lanes.Sum, func(d lanes.Index) lanes.Value {
				return p.ifSeen(y.Get(d), p.MulSub(p.Mul(e.Get(d), terms(c).At(d, first)), e.Get(d), terms(c).At(d, lanes.I(1))))
			})
		}
	}
	whiteners := g.param(p, dim+1, dim, func(g Gaussian, c int) []float64 { // the last row starts with the log of the scale
		w, variances := recur.Whitener(g.Covariances[c])
		last := make([]float64, dim)
		for _, v := range variances {
			last[0] += logScale(v)
		}
		return append(recur.Flat(w), last...)
	})
	return func(c lanes.Index, e lanes.Array) lanes.Value {
		white := p.Product(e, whiteners(c).View(first, first, dim, dim).T())
		squares := p.Product(white, white.T()).Get(first)
		return p.ifSeen(y.Get(first), p.MulSub(p.Const(0.5), squares, whiteners(c).At(lanes.I(dim), first)))
	}
}

// logs returns the log of each component's weight times its density, and of each state's sum of them.
func (g Gaussian) logs(p *program, y lanes.Array) (byComponent, byState lanes.Array) {
	residuals := g.residuals(p, y)
	weights := g.param(p, 1, 1, func(g Gaussian, c int) []float64 {
		if g.Weights == nil {
			return []float64{0}
		}
		row := g.Weights.RawRowView(c / g.perState())
		return []float64{math.Log(row[c%len(row)] / floats.Sum(row))}
	})
	logDensity := g.logDensity(p, y)
	byComponent = p.Vector(g.shape(0).size, func(c lanes.Index) lanes.Value {
		own := p.Vector(y.Cols, func(d lanes.Index) lanes.Value { return residuals(d, c) })
		return p.Add(weights(c).Get(first), logDensity(c, own))
	})
	g.atGaps(p, y, residuals, func(c lanes.Index, given conditional) {
		byComponent.Put(c, p.Add(weights(c).Get(first), given.logDensity(p)))
	})
	return byComponent, p.LogSums(p.states, g.perState(), false, func(state, k lanes.Index) lanes.Value {
		return byComponent.Get(state.Times(g.perState()).Plus(k))
	})
}

func (g Gaussian) likelihoods(p *program, y lanes.Array) (lanes.Array, lanes.Value) {
	_, logs := g.logs(p, y)
	return p.fromLogs(logs)
}

func (Gaussian) explain(y []float64) string {
	if i := slices.IndexFunc(y, func(v float64) bool { return math.Abs(v) > 1e150 }); i >= 0 {
		return fmt.Sprintf("%v is too large", y[i])
	}
	return ""
}

func (g Gaussian) sampler() (func(*rand.Rand, int, []float64), error) {
	var roots []*mat.Dense
	for _, c := range g.Covariances {
		roots = append(roots, recur.Root(c))
	}
	var pickers []chance.Categorical
	if g.Weights != nil {
		pickers = categoricals(g.Weights)
	}
	return func(r *rand.Rand, state int, y []float64) {
		c := state * g.perState()
		if pickers != nil {
			c += pickers[state].Draw(r)
		}
		for d := range y {
			y[d] = r.NormFloat64()
		}
		for d := range slices.Backward(y) {
			if roots == nil {
				y[d] = g.Means.At(c, d) + math.Sqrt(g.Variances.At(c, d))*y[d]
			} else {
				y[d] = g.Means.At(c, d) + floats.Dot(roots[c].RawRowView(d)[:d+1], y[:d+1])
			}
		}
	}, nil
}
