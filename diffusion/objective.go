package diffusion

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// The loss of Ho, Jain and Abbeel (2020, equation 14), with a weight w(t) and timesteps drawn from p(t):
//
//	E[w(t)·‖target - network(√ᾱₜ·x₀ + √(1 - ᾱₜ)·ε, t)‖²]
//
// The target is the noise ε, the image x₀, or the velocity v = √ᾱₜ·ε - √(1 - ᾱₜ)·x₀ (Salimans and Ho, 2022).
// By default σ is mostly log-normal, as in Karras et al. (2022), and w makes the error that of v.

// objective is how often training draws each timestep, and the weight on the error of
// the network's prediction there. The mean weight is 1.
type objective struct {
	alphaBars  []float64
	cumulative []float64 // the chance of each timestep or an earlier one
	weights    []float64
}

func newObjective(r Recipe) objective {
	// Shapes form at noise of about twice the image's own spread. The plain loss all
	// but ignores that range, where the noise is easy to predict but the image is not.
	const uniformShare, mostWeight = 0.25, 10
	shapesForm := distuv.LogNormal{Mu: 0.75, Sigma: 1}

	o := objective{alphaBars: r.Schedule.AlphaBars()}
	noiseBelow := func(t int) float64 { return shapesForm.CDF(math.Sqrt(1/o.alphaBars[t] - 1)) }
	last, before, mean := len(o.alphaBars)-1, 0.0, 0.0
	for t, alphaBar := range o.alphaBars {
		cumulative, weight := float64(t+1)/float64(last+1), 1.0
		switch asVelocity := velocityWeight(r.Schedule.Prediction, alphaBar); {
		case r.MinSNR > 0: // Hang et al., 2023. The image's squared error is 1 - ᾱ of v's.
			weight = min(alphaBar, r.MinSNR*(1-alphaBar)) * asVelocity
		case !r.PlainLoss:
			cumulative = uniformShare*cumulative + (1-uniformShare)*noiseBelow(t)/noiseBelow(last)
			weight = min(asVelocity, mostWeight)
		}
		o.cumulative, o.weights = append(o.cumulative, cumulative), append(o.weights, weight)
		mean, before = mean+weight*(cumulative-before), cumulative
	}
	for t := range o.weights {
		o.weights[t] /= mean
	}
	return o
}

// velocityWeight turns a prediction's squared error into that of the v which it implies.
func velocityWeight(prediction string, alphaBar float64) float64 {
	switch prediction {
	case PredictNoise:
		return 1 / alphaBar
	case PredictImage:
		return 1 / (1 - alphaBar)
	}
	return 1
}

// timestep returns the timestep at a quantile.
func (o objective) timestep(quantile float64) int {
	return min(sort.SearchFloat64s(o.cumulative, quantile), len(o.cumulative)-1)
}
