package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// cheesPeriod is the iterations between two changes of HMC's length.
const cheesPeriod = 4

// chees climbs the log of HMC's longest trajectory by RMSProp, to maximise the change in the
// estimator of the expected square.
type chees struct {
	centre, whitened  []float64
	logLength, square float64 // square is the mean of that of the slope
	history           []float64
}

func newChees(dim int) chees {
	return chees{centre: make([]float64, dim), whitened: make([]float64, dim)}
}

// aimChees moves the centre toward the mean of the chains, as far as their number makes that sure.
func (r *run) aimChees() {
	c, mean := &r.chees, make([]float64, r.dim)
	for chain := range r.Chains {
		floats.AddScaled(mean, 1/float64(r.Chains), r.point(chain))
	}
	r.metric.unwhiten(mean)
	rate := min(max(float64(r.Chains)/32, 1/float64(len(c.history)+1), 0.1), 1)
	floats.Scale(1-rate, c.centre)
	floats.AddScaled(c.centre, rate, mean)
	copy(c.whitened, c.centre)
	r.metric.whiten(c.whitened)
}

func (r *run) climbChees() {
	const rate, memory = 0.1, 0.8
	c := &r.chees
	if slope := floats.Sum(r.column(slopeWord)) / floats.Sum(r.column(slopeWeightWord)); slope*slope > 0 && slope*slope < math.Inf(1) {
		// A wild slope from far out must not stall the climb for long.
		c.square = min(memory*c.square, 25*slope*slope) + (1-memory)*slope*slope
		c.logLength += rate * slope / math.Sqrt(c.square)
	}
	step := math.Log(median(r.column(stepWord)))
	c.logLength = min(max(c.logLength, min(step, 0)), step+float64(r.MaxDepth)*math.Ln2)
	c.history = append(c.history, c.logLength)
	r.share(lengthWord, math.Exp(c.logLength))
	r.share(slopeWord, 0)
	r.share(slopeWeightWord, 0)
	r.aimChees()
}

// settled returns the length to keep: the average of the last third.
func (c *chees) settled() float64 {
	if len(c.history) == 0 {
		return 1
	}
	return math.Exp(stat.Mean(c.history[len(c.history)*2/3:], nil))
}
