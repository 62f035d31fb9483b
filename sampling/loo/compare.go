package loo

// Stacking (Yao, Vehtari, Simpson and Gelman, 2018) finds the mixture of some models that predicts left-out data best.
// With pᵢₖ the density that model k gives observation i, its weights maximise Σᵢ log Σₖ wₖ·pᵢₖ. EM climbs that by
//
//	wₖ ← wₖ·gₖ,    gₖ = meanᵢ pᵢₖ / Σⱼ wⱼ·pᵢⱼ,
//
// and since it is concave, no weights are better by more than max gₖ - 1 for an observation.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Rank is a model's place among others.
type Rank struct {
	Model          int     // its place in the list that was given
	Difference, SE float64 // of its ELPD from the best model's, so never positive
	Weight         float64 // in the stacked mixture
}

// Compare ranks models of the same observations, the best first.
func Compare(models []*Estimate) ([]Rank, error) {
	if len(models) == 0 {
		return nil, errors.New("there is no model to compare")
	}
	best := slices.MaxFunc(models, func(a, b *Estimate) int { return cmp.Compare(a.ELPD, b.ELPD) })
	ranks, gaps := make([]Rank, len(models)), make([]float64, len(best.Pointwise))
	for k, m := range models {
		if len(m.Pointwise) != len(gaps) {
			return nil, fmt.Errorf("one model has %d observations and another %d; fit all to the same data", len(gaps), len(m.Pointwise))
		}
		ranks[k].Model = k
		ranks[k].Difference, ranks[k].SE = total(floats.SubTo(gaps, m.Pointwise, best.Pointwise))
	}
	for k, weight := range stack(models) {
		ranks[k].Weight = weight
	}
	slices.SortStableFunc(ranks, func(a, b Rank) int { return cmp.Compare(b.Difference, a.Difference) })
	return ranks, nil
}

func stack(models []*Estimate) []float64 {
	const tolerance, mostRounds = 1e-8, 20_000
	n := len(models[0].Pointwise)
	highest := slices.Repeat([]float64{math.Inf(-1)}, n)
	for _, m := range models {
		for i, x := range m.Pointwise {
			highest[i] = max(highest[i], x)
		}
	}
	densities := make([][]float64, len(models))
	for k, m := range models {
		for i, x := range m.Pointwise {
			densities[k] = append(densities[k], math.Exp(x-highest[i]))
		}
	}
	weights := slices.Repeat([]float64{1 / float64(len(models))}, len(models))
	mixture, ratios, gains := make([]float64, n), make([]float64, n), make([]float64, len(models))
	for range mostRounds {
		clear(mixture)
		for k, p := range densities {
			floats.AddScaled(mixture, weights[k], p)
		}
		for k, p := range densities {
			gains[k] = floats.Sum(floats.DivTo(ratios, p, mixture)) / float64(n)
		}
		floats.Mul(weights, gains)
		if floats.Max(gains) < 1+tolerance {
			break
		}
	}
	return weights
}
