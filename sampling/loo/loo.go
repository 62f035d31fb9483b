// Package loo estimates how well a model predicts data that it has not seen, from the draws of one fit, and compares models.
//
// The measure is the expected log predictive density, elpd = Σ log p(yᵢ | all the other y), of leave-one-out cross-validation.
// Draws θˢ given all the data stand in for those without yᵢ when each has the weight wˢ ∝ 1/p(yᵢ | θˢ), so
//
//	p(yᵢ | all the other y) ≈ Σ wˢ·p(yᵢ | θˢ) / Σ wˢ.
//
// The weights are smoothed by a Pareto tail, whose shape k also says when they fail. That is PSIS-LOO (Vehtari, Gelman and Gabry, 2017).
package loo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/internal/pareto"
)

// HighK is the kind of warning that some observations have a Pareto k above the limit.
const HighK advice.Kind = "high Pareto k"

// Estimate is the outcome of leaving out each observation in turn.
type Estimate struct {
	ELPD, SE float64 // higher is better; the standard error is over observations
	// Parameters is the effective number of them, p_loo: how much better the model predicts the data that it has seen.
	Parameters float64

	Pointwise []float64 // each observation's part of ELPD
	K         []float64 // by observation; NaN where ties leave the weights no tail, as when no parameter changes the likelihood
	Limit     float64   // of a k that can be trusted
	Doubtful  []int     // the observations whose k is above it, from 0
	Warnings  []advice.Warning
}

// Assess takes log p(yᵢ | θˢ), with a row for each draw of any chain and a column for each observation.
func Assess(ctx context.Context, logLikelihoods *mat.Dense) (*Estimate, error) {
	draws, n := logLikelihoods.Dims()
	if draws < pareto.FewestDraws {
		return nil, fmt.Errorf("%s are too few to leave an observation out; take at least %d, and better thousands",
			phrase.Count(draws, "draw"), pareto.FewestDraws)
	} else if n < 2 {
		return nil, errors.New("the log-likelihood is one number; give one for each observation, and not their sum")
	}
	e := &Estimate{Pointwise: make([]float64, n), K: make([]float64, n), Limit: pareto.Limit(draws)}
	fitted := make([]float64, n)
	parallel.Spans(n, 50*draws, func(from, to int) {
		column, weights := make([]float64, draws), make([]float64, draws)
		for i := from; i < to && ctx.Err() == nil; i++ {
			mat.Col(column, i, logLikelihoods)
			fitted[i] = floats.LogSumExp(column) - math.Log(float64(draws)) + 0*floats.Sum(column)
			if !math.IsNaN(fitted[i]) {
				e.K[i] = pareto.Smooth(floats.ScaleTo(weights, -1, column))
				e.Pointwise[i] = floats.LogSumExp(floats.AddTo(weights, weights, column))
			}
		}
	})
	if i := slices.IndexFunc(fitted, math.IsNaN); i >= 0 {
		return nil, fmt.Errorf("the log-likelihood of observation %d is NaN or infinite in some draws; check how the model computes it", i+1)
	}
	e.ELPD, e.SE = total(e.Pointwise)
	e.Parameters = floats.Sum(fitted) - e.ELPD
	e.judge()
	return e, ctx.Err()
}

// total returns the sum of some terms, and its standard error.
func total(terms []float64) (sum, se float64) {
	return floats.Sum(terms), math.Sqrt(float64(len(terms)) * stat.Variance(terms, nil))
}

func (e *Estimate) judge() {
	var numbers []string
	worst := 0.0
	for i, k := range e.K {
		if k > e.Limit {
			e.Doubtful, numbers, worst = append(e.Doubtful, i), append(numbers, fmt.Sprint(i+1)), max(worst, k)
		}
	}
	if numbers != nil {
		e.Warnings = append(e.Warnings, advice.Warnf(HighK, "Pareto k is above %.2f for %d of %s (%s), and reaches %.2f. The fit leans on those "+
			"so much that elpd is likely too high. Check them, try a likelihood with heavier tails, or refit without each.",
			e.Limit, len(numbers), phrase.Count(len(e.K), "observation"), phrase.List(numbers), worst))
	}
}
