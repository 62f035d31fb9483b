package diffusion

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// uniformShare of the training examples have a uniform t, whatever the objective.
const uniformShare = 0.25

// levelDraw turns a uniform number into the level of a training example, and the weight on its error.
type levelDraw func(quantile float64) (Level, float64)

// levelDraw returns the objective's own, unless the recipe asks for another weighting.
func (r Recipe) levelDraw() levelDraw {
	o := r.Objective
	switch {
	case o == nil:
		w := newWeighting(r)
		return func(quantile float64) (Level, float64) {
			t := w.timestep(quantile)
			return r.Schedule.level(t, w.alphaBars[t]), w.weights[t]
		}
	case r.PlainLoss:
		return func(t float64) (Level, float64) { return o.Level(t), 1 }
	case r.MinSNR > 0:
		return minSNR(o, r.MinSNR)
	}
	return func(quantile float64) (Level, float64) {
		t, weight := o.Draw(quantile)
		return o.Level(t), weight
	}
}

// minSNR draws t uniformly, and weighs the error of the predicted x₀ by min(SNR, limit) (Hang et al., 2023).
func minSNR(o Objective, limit float64) levelDraw {
	weight := func(l Level) float64 {
		_, output := l.imageWeights()
		return min(math.Exp(-2*l.logSigma()), limit) * output * output
	}
	const points = 1000
	mean := 0.0
	for i := range points {
		mean += weight(o.Level((float64(i)+0.5)/points)) / points
	}
	return func(t float64) (Level, float64) {
		l := o.Level(t)
		return l, weight(l) / mean
	}
}

// weighting is how often training draws each timestep of a [Schedule], and the weight on the error of
// the network's prediction there. The mean weight is 1. By default σ is mostly log-normal, as in
// Karras et al. (2022), and the weight makes the error that of v.
type weighting struct {
	alphaBars  []float64
	cumulative []float64 // the chance of each timestep or an earlier one
	weights    []float64
}

func newWeighting(r Recipe) weighting {
	// Shapes form at noise of about twice the image's own spread. The plain loss all
	// but ignores that range, where the noise is easy to predict but the image is not.
	const mostWeight = 10
	shapesForm := distuv.LogNormal{Mu: 0.75, Sigma: 1}
	if r.Codec != nil { // Other data has its detail at far less noise. This is the law of [EDM].
		shapesForm = distuv.LogNormal{Mu: -0.5, Sigma: 1.2}
	}

	o := weighting{alphaBars: r.Schedule.AlphaBars()}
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
func (o weighting) timestep(quantile float64) int {
	return min(sort.SearchFloat64s(o.cumulative, quantile), len(o.cumulative)-1)
}
