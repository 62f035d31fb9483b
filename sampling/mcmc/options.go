package mcmc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mote/mote/advice"
)

// Sampler is a way to move a chain.
type Sampler string

// The samplers.
const (
	NUTS       Sampler = "nuts"       // the multinomial No-U-Turn Sampler
	HMC        Sampler = "hmc"        // Hamiltonian Monte Carlo, with its length learnt by ChEES
	MALA       Sampler = "mala"       // Metropolis-adjusted Langevin steps
	Metropolis Sampler = "metropolis" // a Gaussian random walk, or Options.Proposal
	Gibbs      Sampler = "gibbs"      // a Metropolis step for each coordinate, or Options.Conditionals
)

func (s Sampler) usesGradient() bool { return s != Metropolis && s != Gibbs }

// Metric is the form of the mass matrix that warm-up learns.
type Metric string

// The metrics.
const (
	Auto     Metric = "auto" // dense where the correlations repay its cost
	Diagonal Metric = "diagonal"
	Dense    Metric = "dense"
)

// DefaultWarmup is the iterations of warm-up, for each that goes to a draw by default.
const DefaultWarmup = 1000

// DefaultChains is how many chains run unless the options say otherwise.
const DefaultChains = 4

// NoWarmup as Options.Warmup starts drawing at once.
const NoWarmup = -1

// The limits of a run.
const (
	MaxChains     = 1 << 24
	MaxIterations = 1 << 30 // of warm-up, and of draws times thinning
	MaxDepth      = 20
	MaxDense      = 2000 // coordinates of a dense metric
)

// Options configures a run. The zero value is 4 chains of NUTS, with up to 1,000 iterations of
// warm-up and 1,000 draws.
type Options struct {
	Sampler Sampler // the default is Metropolis for a model with no gradient
	Metric  Metric

	// Thin is the iterations for each draw. Its default is 1 for NUTS and HMC, and for the other samplers enough to make
	// the draws nearly independent. That of Warmup, which counts iterations, is 1,000 times as many.
	Chains, Warmup, Draws, Thin int

	// ShortWarmup ends the warm-up of NUTS early if the chains have mixed. It is set if Warmup is left at its default.
	ShortWarmup bool

	MaxDepth int // an iteration of NUTS or HMC takes under 2^MaxDepth steps; the default is 10

	// Acceptance is the rate that warm-up aims at. The default suits the sampler: 0.85 for NUTS.
	Acceptance float64
	// Step is the first step size, which warm-up then tunes.
	Step float64
	// Start holds a point for all chains, or one for each. Chains that are given one stay in
	// its mode, and no other is looked for. A coordinate that is NaN starts at random.
	// By default they all start at random, in the modes that a search finds.
	Start [][]float64
	Seed  uint64

	// Proposal replaces Metropolis's random walk. It fills to, and returns
	// log q(from | to) - log q(to | from), which is 0 if it is symmetric.
	Proposal func(r *rand.Rand, from, to []float64) float64
	// Conditionals replace Gibbs's Metropolis steps. Each, in turn, draws some coordinates
	// of x given the others. Like Proposal, they are for the CPU only, and are called from
	// many goroutines.
	Conditionals []func(r *rand.Rand, x []float64)
	// Likelihood, for Metropolis's random walk, multiplies the model's density, which is then a prior.
	Likelihood Estimator

	// Discard keeps no draws, so that memory stays bounded.
	Discard bool
	// Watch gets the draws in order, a stretch of time at once. It may run on another goroutine than Progress, and at the same time.
	Watch func(Block) error
	// Progress gets the number of iterations so far, and in all, which falls if warm-up ends early.
	Progress func(done, total int)
}

// custom reports whether the caller makes the moves, so that there is nothing to tune.
func (o Options) custom() bool { return o.Proposal != nil || len(o.Conditionals) > 0 }

// usualThin is about the iterations in which a sampler forgets where it was, in a Gaussian that the metric fits.
// They grow as the dimension for a random walk, and as its cube root for MALA (Roberts and Rosenthal, 2001).
// Nothing is known of the caller's own moves, and an estimated likelihood is too costly to waste.
func (o Options) usualThin(dim int) int {
	const most = 500 // A random walk of over 100 coordinates is the wrong sampler, and should say so soon.
	switch {
	case o.custom() || o.Likelihood != nil:
		return 1
	case o.Sampler == Metropolis:
		return min(5*dim, most)
	case o.Sampler == MALA:
		return int(math.Round(5 * math.Cbrt(float64(dim))))
	case o.Sampler == Gibbs:
		return 5
	}
	return 1
}

// EvaluationsEach returns about how often an iteration evaluates a density of that many coordinates.
func (o Options) EvaluationsEach(dim int) int {
	if o.Likelihood != nil {
		return 2 // Warm-up estimates a chain's own position too.
	}
	const trajectory = 16
	return max(map[Sampler]int{NUTS: trajectory, HMC: trajectory, Gibbs: dim}[o.Sampler], 1)
}

// WithDefaults returns the options that [Run] would use for a model.
func (o Options) WithDefaults(m Model) Options {
	switch {
	case o.Sampler != "":
	case len(o.Conditionals) > 0:
		o.Sampler = Gibbs
	case o.Proposal != nil || o.Likelihood != nil || !differentiable(m):
		o.Sampler = Metropolis
	default:
		o.Sampler = NUTS
	}
	// How the best step and acceptance depend on the dimension is from Beskos et al. (2013) for HMC, Roberts and Rosenthal (1998)
	// for MALA, and Gelman, Roberts and Gilks (1996) for the random walk. HMC aims at Stan's 0.8, and NUTS a little
	// higher: Stan's last window overshoots its target, and a true 0.8 would diverge more often than Stan does.
	dim := float64(m.Dim())
	usual := map[Sampler]struct{ acceptance, step float64 }{
		NUTS:       {0.85, math.Pow(dim, -0.25)},
		HMC:        {0.8, math.Pow(dim, -0.25)},
		MALA:       {0.574, math.Pow(dim, -1.0/6)},
		Metropolis: {0.234 + 0.206/dim, 2.38 / math.Sqrt(dim)},
		Gibbs:      {0.44, 2.38},
	}[o.Sampler]
	o.Acceptance = cmp.Or(o.Acceptance, usual.acceptance)
	o.Step = cmp.Or(o.Step, usual.step)
	o.Metric = cmp.Or(o.Metric, Auto)
	o.Chains = cmp.Or(o.Chains, DefaultChains)
	o.Draws = cmp.Or(o.Draws, 1000)
	o.MaxDepth = cmp.Or(o.MaxDepth, 10)
	thin := o.usualThin(m.Dim())
	o.ShortWarmup = o.ShortWarmup || o.Warmup == 0 && o.Sampler == NUTS
	o.Warmup = cmp.Or(o.Warmup, DefaultWarmup*thin)
	o.Thin = cmp.Or(o.Thin, max(min(thin, MaxIterations/o.Draws), 1))
	if o.Watch == nil {
		o.Watch = func(Block) error { return nil }
	}
	if o.Progress == nil {
		o.Progress = func(int, int) {}
	}
	return o
}

var errNoParameter = errors.New("the model has no parameter")

func (o Options) check(m Model) error {
	err := cmp.Or(
		advice.OneOf("Sampler", o.Sampler, NUTS, HMC, MALA, Metropolis, Gibbs),
		advice.OneOf("Metric", o.Metric, Auto, Diagonal, Dense),
		advice.Within("Chains", o.Chains, 1, MaxChains),
		advice.Within("Warmup", o.Warmup, 0, MaxIterations),
		advice.Within("Draws", o.Draws, 1, MaxIterations),
		advice.Within("Thin", o.Thin, 1, MaxIterations/max(o.Draws, 1)),
		advice.Within("MaxDepth", o.MaxDepth, 1, MaxDepth),
	)
	dim := m.Dim()
	misfit := func(start []float64) bool { return len(start) != dim }
	switch {
	case dim < 1 && len(Names(m)) == 0:
		return errNoParameter
	case err != nil || dim < 1:
		return err
	case !(o.Acceptance > 0 && o.Acceptance < 1):
		return advice.Usagef("%v must be between 0 and 1, not %v", advice.Option("Acceptance"), o.Acceptance)
	case !(o.Step > 0 && o.Step < math.Inf(1)):
		return advice.Usagef("%v must be positive and finite, not %v", advice.Option("Step"), o.Step)
	case o.Metric == Dense && dim > MaxDense:
		return fmt.Errorf("a dense metric takes at most %d parameters, and the model has %d: use a diagonal one", MaxDense, dim)
	case o.Sampler.usesGradient() && !differentiable(m):
		return fmt.Errorf("%s needs a gradient: give one, or use metropolis or gibbs", o.Sampler)
	case o.Proposal != nil && o.Sampler != Metropolis, len(o.Conditionals) > 0 && o.Sampler != Gibbs:
		return errors.New("a proposal is for metropolis alone, and conditionals are for gibbs")
	case o.Likelihood != nil && (o.Sampler != Metropolis || o.custom()):
		return errors.New("an estimated likelihood is for metropolis alone, with its own proposal")
	case len(o.Start) > 1 && len(o.Start) != o.Chains, slices.ContainsFunc(o.Start, misfit):
		return fmt.Errorf("the start must be one point of %d coordinates, or one for each of the %d chains", dim, o.Chains)
	}
	return nil
}
