// Package particle runs particle filters and smoothers in batches, on any device, for
// models that need be neither linear nor Gaussian.
//
// A filter is a team of lanes, each with a run of its particles, so one large filter fills
// a device as well as many small ones do. Weights are kept as logarithms.
package particle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

type (
	// Model comes from a formula's BindDynamics, from [Funcs], or from lane code of your own.
	Model = dynamics.Model
	// Step is what a model's lane code may use.
	Step = dynamics.Step
)

// Scheme is a way to resample. In each, a particle's mean number of offspring is its share of the weight.
type Scheme string

// The schemes, of which the first adds the least noise and takes the least time.
const (
	Systematic  Scheme = "systematic"
	Stratified  Scheme = "stratified"
	Residual    Scheme = "residual"
	Multinomial Scheme = "multinomial"
)

// The limits of a filter.
const (
	MaxParticles = 1 << 30
	MaxStates    = 256
)

// Options configures an engine. The zero value is a good start.
type Options struct {
	// Particles is how many each filter has. Without it a filter has [DefaultParticles], and
	// one that collapses runs again with up to 64 times as many. A [Tracker] cannot do that.
	Particles int
	Scheme    Scheme
	// Threshold is the share of the particles below which their effective number must fall for
	// them to be resampled. The default is 0.5, and 1 resamples at every step.
	Threshold float64
	// Bootstrap ignores the model's Guide.
	Bootstrap bool
	// Unchecked estimates no Monte Carlo errors, so they are NaN, and fails a filter only if all its weights are zero.
	// It suits a sampler that needs no more than an unbiased likelihood.
	Unchecked bool
	Seed      uint64
}

// Engine runs a model on a device. It compiles each program at first use, so keep it for
// many calls. It serves one goroutine at a time.
type Engine struct {
	device  kernels.Device
	model   *Model
	options Options
	grows   bool // a filter that fails may run again with more particles

	programs map[variant]*lanes.Program
	current  chunk   // what the programs' tables are read from
	island   *Engine // a smoother's, once it is needed
	next     *Engine // the larger one, likewise
}

// New returns an engine.
func New(device kernels.Device, m *Model, o Options) (*Engine, error) {
	grows := o.Particles == 0 && !o.Unchecked
	o.Particles, o.Scheme, o.Threshold = cmp.Or(o.Particles, DefaultParticles), cmp.Or(o.Scheme, Systematic), cmp.Or(o.Threshold, 0.5)
	if m == nil || m.Move == nil || m.Weigh == nil || len(m.Observed) == 0 {
		return nil, errors.New("a model needs Move, Weigh and the name of an observation")
	}
	err := cmp.Or(
		config.Within("the number of states", len(m.States), 1, MaxStates),
		config.Within("the number of particles", o.Particles, 1, MaxParticles),
		config.Within("the threshold", o.Threshold, 0, 1),
		config.OneOf("the resampling scheme", o.Scheme, Systematic, Stratified, Residual, Multinomial),
	)
	if err != nil {
		return nil, err
	}
	return &Engine{device: device, model: m, options: o, grows: grows, programs: map[variant]*lanes.Program{}}, nil
}

// with returns an engine of the same model that has other options, which must be valid.
func (e *Engine) with(o Options) *Engine {
	return &Engine{device: e.device, model: e.model, options: o, programs: map[variant]*lanes.Program{}}
}

// Batch is some series, and the filters to run on them.
type Batch struct {
	datasets.Series                 // of observations
	Inputs          datasets.Series // of the same lengths, for a model that has any
	// Filters may pair series and parameters in any way, and may repeat a pair to try other
	// random numbers. The default is one for each series, with Parameters.
	Filters    []Filter
	Parameters []float64
	// Filter i's random numbers depend only on the seed and First + i.
	First uint64
}

// Filter is a series, by its number, and values for the model's parameters.
type Filter struct {
	Series     int
	Parameters []float64
}

// checked returns the batch with its filters listed.
func (e *Engine) checked(b Batch) (Batch, error) {
	m := e.model
	if err := b.Check(); err != nil {
		return b, err
	}
	if b.Dim != len(m.Observed) {
		return b, fmt.Errorf("the model observes %d values at a step, and the data has %d", len(m.Observed), b.Dim)
	}
	if err := checkInputs(m, b.Inputs, b.Offsets); err != nil {
		return b, err
	}
	for i, given := 0, len(b.Filters) > 0; i < b.Count() && !given; i++ {
		b.Filters = append(b.Filters, Filter{i, b.Parameters})
	}
	for i, f := range b.Filters {
		if f.Series < 0 || f.Series >= b.Count() {
			return b, fmt.Errorf("filter %d is of series %d, and there are %d", i, f.Series, b.Count())
		}
		if err := checkParameters(m, f.Parameters); err != nil {
			return b, err
		}
	}
	return b, nil
}

func checkInputs(m *Model, inputs datasets.Series, offsets []int) error {
	if len(m.Inputs) > 0 && (inputs.Check() != nil || inputs.Dim != len(m.Inputs) || !slices.Equal(inputs.Offsets, offsets)) {
		return fmt.Errorf("the model needs the inputs %v at every step of every series", m.Inputs)
	}
	return nil
}

func checkParameters(m *Model, values []float64) error {
	if len(values) != len(m.Parameters) {
		return fmt.Errorf("the model has the parameters %v, and %d values were given", m.Parameters, len(values))
	}
	return nil
}

// Scores is the status of each filter, and an estimate of its log-likelihood, whose exponential is unbiased.
type Scores struct {
	ssm.Scores
	// LogLikelihoodErrors is the Monte Carlo error of each: a root mean square, which includes the bias of the log.
	LogLikelihoodErrors []float64
	// Particles is how many each filter had in its last run.
	Particles []int
	// Invalid counts, over all steps, the particles whose state or weight was NaN or infinite. They got no weight.
	Invalid []int
	// Effective is the effective number of particles at each step, before any resampling.
	Effective datasets.Series
}

// newScores returns those of n filters that have taken no step.
func (e *Engine) newScores(n int, effective datasets.Series) Scores {
	return Scores{
		Scores: recur.NewScores(n), LogLikelihoodErrors: make([]float64, n),
		Particles: slices.Repeat([]int{e.options.Particles}, n), Invalid: make([]int, n), Effective: effective,
	}
}

// TotalError returns the Monte Carlo error of the whole batch's log-likelihood.
func (s Scores) TotalError() float64 {
	variance := 0.0
	for _, e := range s.LogLikelihoodErrors {
		variance += logVariance(e)
	}
	return logError(variance)
}

// MarshalJSON writes null for a number that is not finite.
func (s Scores) MarshalJSON() ([]byte, error) { return nulljson.Struct(s) }

// Wanted is what to tell of each step, beyond the moments.
type Wanted struct {
	Quantiles []float64 // their probabilities
	Cloud     int       // particles of equal weight, to draw a picture of
	Paths     int       // of a smoother: whole trajectories, at most one for each particle
	// Progress, if set, is told how many steps are done, of all the filters.
	Progress func(done, total int)
}

// Posterior is the distribution of the states, with a series for each filter. What a failure leaves undefined is NaN.
type Posterior struct {
	Scores
	Means, Variances datasets.Series
	MeanErrors       datasets.Series // the Monte Carlo standard error of each mean
	Quantiles        datasets.Series // [state][quantile] at each step
	Cloud            datasets.Series // [particle][state] at each step
	Paths            datasets.Series // path p of filter i is series i·Wanted.Paths + p
	// Variety is about the effective number of particles that a smoother's paths pass through at each
	// step. Where moves have little noise it can be tiny, and the results rough, whatever Effective is.
	Variety datasets.Series
}

// byFilter returns the results, beside the scores, that have one series for each filter.
func (p Posterior) byFilter() []datasets.Series {
	return []datasets.Series{p.Means, p.Variances, p.MeanErrors, p.Quantiles, p.Cloud, p.Variety}
}

// MarshalJSON writes null for a number that is not finite.
func (p Posterior) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }
