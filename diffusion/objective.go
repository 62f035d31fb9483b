package diffusion

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// objective is how often training draws each timestep, and the weight on its error
// in the predicted noise. The mean weight is 1, which is the loss of predicting nothing.
type objective struct {
	alphaBars  []float64
	cumulative []float64 // the chance of each timestep or an earlier one
	weights    []float64
}

func newObjective(schedule Schedule, plain bool) objective {
	// Shapes form at noise of about twice the image's own spread. The plain loss all
	// but ignores that range, where the noise is easy to predict but the image is not.
	const uniformShare, mostWeight = 0.25, 10
	shapesForm := distuv.LogNormal{Mu: 0.75, Sigma: 1}

	o := objective{alphaBars: schedule.AlphaBars()}
	noiseBelow := func(t int) float64 { return shapesForm.CDF(math.Sqrt(1/o.alphaBars[t] - 1)) }
	last, before, mean := len(o.alphaBars)-1, 0.0, 0.0
	for t, alphaBar := range o.alphaBars {
		cumulative, weight := float64(t+1)/float64(last+1), 1.0
		if !plain {
			cumulative = uniformShare*cumulative + (1-uniformShare)*noiseBelow(t)/noiseBelow(last)
			weight = min(1/alphaBar, mostWeight) // 1/ᾱ is the weight that predicting v would give
		}
		o.cumulative, o.weights = append(o.cumulative, cumulative), append(o.weights, weight)
		mean, before = mean+weight*(cumulative-before), cumulative
	}
	for t := range o.weights {
		o.weights[t] /= mean
	}
	return o
}

// timestep returns the timestep at a quantile.
func (o objective) timestep(quantile float64) int {
	return min(sort.SearchFloat64s(o.cumulative, quantile), len(o.cumulative)-1)
}
