package particle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/mcmc"
)

// Particle marginal Metropolis-Hastings, PMMH (Andrieu, Doucet and Holenstein, 2010; chapter 16), is a random walk over
// the parameters θ that accepts a proposal θ′ with the probability
//
//	min(1, p(θ′)·L̂(θ′) / p(θ)·L̂(θ))
//
// where L̂ is a filter's unbiased estimate of the likelihood, which a chain keeps for as long as it stays. Package mcmc
// runs the chains. This file gives it L̂, and chooses the number of particles.

// The range of particles that [Fit] chooses from.
const (
	fewestChosen = 32
	mostChosen   = 1 << 14
)

// DefaultDraws is how many [Fit] keeps of each chain. A noisy random walk needs more than NUTS does.
const DefaultDraws = 5000

// The noise is the standard deviation of the estimated log-likelihood. A little over 1 gives the most
// effective draws for the work (Doucet, Pitt, Deligiannidis and Kohn, 2015). Too much costs more than
// too little, since a chain sticks wherever it is well above the usual.
const (
	lowNoise, bestNoise, highNoise = 0.95, 1.1, 1.2
	tooNoisy                       = 2.0
)

// TooNoisy is the kind of warning that a fit needs more particles.
const TooNoisy advice.Kind = "too noisy"

// FitOptions adjusts [Fit].
type FitOptions struct {
	// Filters may leave Particles zero, for warm-up to choose from 32 to 16,384.
	Filters Options
	Chains  mcmc.Options
}

// Estimate is the posterior of a model's parameters. Read its warnings before you trust it.
type Estimate struct {
	*mcmc.Result
	Particles int // in each filter, after warm-up
	// Noise is the standard deviation of the estimated log-likelihood, at the points that warm-up
	// reached. It is infinite if most filters collapse there.
	Noise float64
	// Point is values for the model's parameters: their posterior means, or where
	// there are several modes, between which those may lie, the heaviest one's.
	Point []float64
}

// MarshalJSON writes null for a number that is not finite.
func (e Estimate) MarshalJSON() ([]byte, error) { return nulljson.Struct(e) }

// Fit infers a model's parameters from all the batch's series, by PMMH. The draws are of the exact
// posterior, with any number of particles. The batch's filters and parameters are not used.
func Fit(ctx context.Context, device kernels.Device, b Batch, m *Model, options FitOptions) (Estimate, error) {
	const firstParticles = 256
	filters, chains := options.Filters, options.Chains
	l := &likelihood{batch: b, chooses: filters.Particles == 0}
	filters.Particles = cmp.Or(filters.Particles, firstParticles)
	filters.Unchecked = true // the chains need only an unbiased estimate, however rough
	var err error
	if l.Engine, err = New(device, m, filters); err != nil {
		return Estimate{}, err
	}
	if m.Prior == nil || len(m.Parameters) == 0 || len(m.Prior.Names()) < len(m.Parameters) {
		return Estimate{}, errors.New("a fit needs a model with parameters, and a prior that reports them")
	}
	chains.Likelihood = l
	chains.Draws = cmp.Or(chains.Draws, DefaultDraws)
	result, err := mcmc.Run(ctx, device, m.Prior, chains)
	if err != nil && !l.survived && l.failure != nil && ctx.Err() == nil {
		return Estimate{}, fmt.Errorf("no chain can start, since a filter fails at every point that was tried: %w", l.failure)
	} else if err != nil {
		return Estimate{}, err
	}
	result.Warnings = append(l.warnings(), result.Warnings...)
	point := make([]float64, len(m.Parameters))
	for j := range point {
		point[j] = result.Parameters[j].Mean
	}
	if result.Modes != nil {
		copy(point, result.Modes[0].Mean)
	}
	return Estimate{result, l.options.Particles, l.noise, point}, nil
}

// likelihood is an [mcmc.Estimator].
type likelihood struct {
	*Engine
	batch   Batch
	chooses bool // the number of particles
	noise   float64

	survived bool  // at some point
	failure  error // the first
}

func (l *likelihood) Estimate(ctx context.Context, points [][]float64) ([]float64, error) {
	b, series := &l.batch, l.batch.Count()
	b.Filters = nil
	for _, point := range points {
		for i := range series {
			b.Filters = append(b.Filters, Filter{i, point[:len(l.model.Parameters)]})
		}
	}
	scores, err := l.Score(ctx, *b)
	if err != nil {
		return nil, err
	}
	b.First += uint64(len(b.Filters))
	logs := make([]float64, len(points))
	for i, log := range scores.LogLikelihoods {
		logs[i/series] += log
	}
	if !l.survived {
		l.survived = slices.Max(logs) > impossible
		scores.Failures = scores.Failures[:series]
		l.failure = cmp.Or(l.failure, scores.Err())
	}
	return logs, nil
}

func (l *likelihood) Adapt(ctx context.Context, points [][]float64) error {
	const mostGrowth = 4 // at once, since large noise says little of how it falls
	// Few points give a rough measure, and mean that another call will come.
	for changes := 1 + len(points)/64; ; changes-- {
		if err := l.measure(ctx, points); err != nil {
			return err
		}
		wanted := float64(l.options.Particles) * min(l.shortfall(), mostGrowth)
		particles := min(max(int(math.Ceil(wanted/fewestChosen)), 1)*fewestChosen, mostChosen)
		if !l.chooses || changes == 0 || l.noise >= lowNoise && l.noise <= highNoise || particles == l.options.Particles {
			return nil
		}
		l.options.Particles = particles
	}
}

// shortfall returns how many times the particles would give the best noise.
func (l *likelihood) shortfall() float64 { return l.noise * l.noise / (bestNoise * bestNoise) }

// measure finds the noise from two estimates at each point.
func (l *likelihood) measure(ctx context.Context, points [][]float64) error {
	logs, err := l.Estimate(ctx, slices.Concat(points, points))
	if err != nil {
		return err
	}
	n := len(points)
	squares := make([]float64, n)
	for i := range squares {
		gap := logs[i] - logs[n+i]
		squares[i] = gap * gap / 2
		if math.IsNaN(gap) {
			squares[i] = math.Inf(1)
		}
	}
	// A collapse, or a point far out, counts for no more than a rare error of the usual size does.
	const rare = 30 // times the median square, which for a normal error is 3.7 standard deviations
	slices.Sort(squares)
	sum := 0.0
	for _, square := range squares {
		sum += min(square, rare*squares[n/2])
	}
	l.noise = math.Sqrt(sum / float64(n))
	return nil
}

func (l *likelihood) warnings() []advice.Warning {
	if l.noise <= tooNoisy {
		return nil
	}
	trouble, mend := "the filters often collapse", "more"
	if !math.IsInf(l.noise, 1) {
		trouble = fmt.Sprintf("its log has a standard deviation of %.1f, and should have about 1", l.noise)
		mend = fmt.Sprintf("about %.0f", math.Ceil(float64(l.options.Particles)*l.shortfall()/100)*100)
	}
	return []advice.Warning{advice.Warnf(TooNoisy, "The likelihood's estimate is too noisy, so the chains stick and the results "+
		"may mislead: %s. Use %s particles, or guide the filter with a proposal.", trouble, mend)}
}
