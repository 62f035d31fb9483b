package mcmc

// Each chain tunes its step size ε by dual averaging (Hoffman and Gelman, 2014, algorithm 5).
// After its m-th iteration, whose acceptance was α where δ is the target:
//
//	H̄ ← H̄ + (δ - α - H̄)/(m + t₀),    log ε ← μ - H̄·√m/γ,    log ε̄ ← log ε̄ + (log ε - log ε̄)/m^κ.
//
// t₀ = 10 and κ = 3/4 are the paper's. Each window of warm-up starts the averaging again, and ends with ε = ε̄.

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// averaging is a setting of dual averaging. μ is the log of the present step size times the reach.
type averaging struct{ inverseGamma, reach float64 }

var (
	// The paper's γ = 0.05 finds the scale fast. Its reach is 10, but a window here has too few iterations to come back from that.
	boldAveraging = averaging{1 / 0.05, 2}
	// That γ swings so far that ε̄ misses the target, so the last window has ten times as much, as has a start in a known mode.
	gentleAveraging = averaging{1 / 0.5, 1}
	noAveraging     = averaging{0, 1}
)

func (k *kernel) adaptStepSize(acceptance lanes.Value) {
	const t0, maxLog = 10, 200 // The bound keeps the square of a step finite, on a flat density.
	k.add(mWord, k.Const(1))
	m, delta := k.get(mWord), k.Param(1, 1, lanes.Filled(1, k.Acceptance)).Get(first)
	k.add(hBarWord, k.Div(k.Sub(k.Sub(delta, acceptance), k.get(hBarWord)), k.Add(m, k.Const(t0))))
	logStep := k.MulSub(k.Mul(k.Sqrt(m), k.get(inverseGammaWord)), k.get(hBarWord), k.get(muWord))
	logStep = k.Min(k.Max(logStep, k.Const(-maxLog)), k.Const(maxLog))
	k.add(logStepBarWord, k.Div(k.Sub(logStep, k.get(logStepBarWord)), k.Sqrt(k.Mul(m, k.Sqrt(m)))))
	k.set(stepSizeWord, k.Exp(logStep))
}

func (c *chains) startAveraging(a averaging) {
	for chain := range c.count {
		s := c.state(chain)
		s[mWord], s[hBarWord] = 0, 0
		s[logStepBarWord] = math.Log(s[stepSizeWord])
		s[muWord] = math.Log(a.reach * s[stepSizeWord])
		s[inverseGammaWord] = a.inverseGamma
	}
}

func (c *chains) endAveraging() {
	for chain := range c.count {
		s := c.state(chain)
		s[stepSizeWord] = math.Exp(s[logStepBarWord])
	}
}

// poolStepSizes gives each chain the median step size of those in its mode, since modes may differ in width.
func (c *chains) poolStepSizes() {
	modeOf := c.plan.ModeOf
	if modeOf == nil {
		modeOf = make([]int, c.count)
	}
	steps := make([][]float64, slices.Max(modeOf)+1)
	for chain, mode := range modeOf {
		steps[mode] = append(steps[mode], c.state(chain)[stepSizeWord])
	}
	for _, ofMode := range steps {
		slices.Sort(ofMode)
	}
	for chain, mode := range modeOf {
		c.state(chain)[stepSizeWord] = median(steps[mode])
	}
}

// freeChains halves the step size of a chain until it can move. One that ends warm-up somewhere narrow, such as a funnel's neck,
// got there by shorter steps than it is left with, and might never leave. The trials move a copy, so no other chain changes.
func (c *chains) freeChains(ctx context.Context) error {
	// The copy is kept to 128 MiB. A larger run has mostly so many chains that one weighs little.
	const mostHalvings, mostWords = 12, 1 << 24
	const moves = 10 // that a trial should make. Chance seldom leaves a sound chain with under a fifth of them.
	iterations := int(min(math.Ceil(moves/c.Acceptance), MaxIterations))
	if c.pilot || !c.Sampler.usesGradient() || iterations > c.warmup || len(c.states) > mostWords {
		return nil
	}
	for range mostHalvings {
		trial := *c
		trial.states, trial.pilot = slices.Clone(c.states), true
		if err := trial.advance(ctx, drawSlot, iterations, iterations, 1, func(Block) error { return nil }); err != nil {
			return err
		}
		c.evaluations += int64(floats.Sum(trial.column(evaluationsWord)) - floats.Sum(c.column(evaluationsWord)))
		free := true
		for chain, sum := range trial.column(sumAcceptanceWord) {
			if sum < moves/5 {
				c.state(chain)[stepSizeWord] /= 2
				free = false
			}
		}
		if free {
			break
		}
	}
	return nil
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }
