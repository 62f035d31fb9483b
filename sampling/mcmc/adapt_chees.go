package mcmc

// HMC's trajectory length T is tuned across the chains to maximise the change in the estimator of the expected square
// (Hoffman, Radul and Sountsov, 2021). For a move from z to z′, where c is the mean of the chains,
//
//	ChEES = E[(‖z′ - c‖² - ‖z - c‖²)²] / 4.
//
// Its gradient by log T is averaged over the chains, weighted by their acceptance, and climbed by RMSProp.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/kernels/lanes"
)

// cheesPeriod is the iterations between two updates, each of which stops the chains.
const cheesPeriod = 4

type chees struct {
	centre, whitened []float64 // c, in both coordinates
	logLength        float64
	meanSquare       float64 // of the gradient
	history          []float64
}

func newChees(dim int) chees {
	return chees{centre: make([]float64, dim), whitened: make([]float64, dim)}
}

// cheesGradient returns a trajectory's gradient, or 0 if that is not finite. ChEES levels off as T grows, so
// the noise of few chains would let T drift up. The criterion is therefore divided by a small power of T.
func (k *kernel) cheesGradient(end phasePoint, time lanes.Value) lanes.Value {
	const power = 0.2
	r := k.run
	centre := k.Param(1, k.dim, func(int) []float64 { return r.chees.whitened })
	from, to := k.addScaled(k.position, k.Const(-1), centre), k.addScaled(end.position, k.Const(-1), centre)
	change := k.Sub(k.dot(to, to), k.dot(from, from))
	gradient := k.Mul(change, k.MulSub(change, k.Const(power/4), k.Mul(time, k.dot(to, end.momentum))))
	return k.Select(notFinite(k.Builder, gradient), k.Const(0), gradient)
}

// centreChees moves c toward the mean of the chains: all the way if 32 make that sure, and else as a running mean of up to ten.
func (c *chains) centreChees() {
	mean := make([]float64, c.dim)
	for chain := range c.count {
		floats.AddScaled(mean, 1/float64(c.count), c.whitened(chain)[:c.dim])
	}
	rate := min(max(float64(c.count)/32, 1/float64(len(c.chees.history)+1), 0.1), 1)
	floats.Scale(1-rate, c.chees.centre)
	floats.AddScaled(c.chees.centre, rate, c.unwhitened(mean))
	copy(c.chees.whitened, c.chees.centre)
	c.metric.Whiten(c.chees.whitened)
	c.programs.Refresh()
}

func (c *chains) updateChees() {
	// These are the paper's rate of 0.025 and decay of 0.95, for cheesPeriod iterations at once.
	const rate, decay = 0.1, 0.8
	ch := &c.chees
	gradient := floats.Sum(c.column(cheesGradientWord)) / floats.Sum(c.column(cheesWeightWord))
	if square := gradient * gradient; square > 0 && square < math.Inf(1) {
		// A wild gradient from far out must not stall the climb, so the memory of it is at most five times this one.
		ch.meanSquare = min(decay*ch.meanSquare, 25*square) + (1-decay)*square
		ch.logLength += rate * gradient / math.Sqrt(ch.meanSquare)
	}
	// A trajectory is from one step long to the depth limit.
	logStep := math.Log(median(slices.Sorted(slices.Values(c.column(stepSizeWord)))))
	ch.logLength = min(max(ch.logLength, min(logStep, 0)), logStep+float64(c.MaxDepth)*math.Ln2)
	ch.history = append(ch.history, ch.logLength)
	c.setAll(trajectoryLengthWord, math.Exp(ch.logLength))
	c.setAll(cheesGradientWord, 0)
	c.setAll(cheesWeightWord, 0)
	c.centreChees()
}

// length returns the one to draw with: the average over the last third of warm-up, when the metric has settled.
func (ch *chees) length() float64 {
	if len(ch.history) == 0 {
		return 1
	}
	return math.Exp(stat.Mean(ch.history[len(ch.history)*2/3:], nil))
}
