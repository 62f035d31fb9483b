// Package particle runs particle filters (sequential Monte Carlo) and smoothers in batches, on any device, for
// models that need be neither linear nor Gaussian.
//
// The particles of one filter are shared among a team of lanes, so one large filter fills a device as well as many
// small ones do. Start reading at filter.go. The chapters that the files cite are those of Chopin and Papaspiliopoulos,
// An Introduction to Sequential Monte Carlo (2020).
package particle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/smc"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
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

// The size of a filter.
const (
	DefaultParticles = 10_000
	MaxParticles     = 1 << 30
	MaxStates        = 256
)

// Options configures an engine. The zero value is a good start.
type Options struct {
	// Particles is how many each filter has. Without it a filter has [DefaultParticles], and
	// one that collapses runs again with up to 64 times as many. A [Tracker] cannot do that.
	Particles int
	Scheme    Scheme
	// Threshold is the share of the particles below which the effective sample size must fall for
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

	programs lanes.Cache
	loaded   []seededFilter // whose parameters and seeds the programs read
	laneList laneList
}

// New returns an engine.
func New(device kernels.Device, m *Model, o Options) (*Engine, error) {
	if m == nil || m.Move == nil || m.Weigh == nil || len(m.Observed) == 0 {
		return nil, errors.New("a model needs Move, Weigh and the name of an observation")
	}
	grows := o.Particles == 0 && !o.Unchecked
	o.Particles = cmp.Or(o.Particles, DefaultParticles)
	o.Scheme = cmp.Or(o.Scheme, Systematic)
	o.Threshold = cmp.Or(o.Threshold, smc.Threshold)
	err := cmp.Or(
		advice.CheckRange("the number of states", len(m.States), 1, MaxStates),
		advice.Within("Particles", o.Particles, 1, MaxParticles),
		advice.Within("Threshold", o.Threshold, 0, 1),
		advice.OneOf("Scheme", o.Scheme, Systematic, Stratified, Residual, Multinomial),
	)
	if err != nil {
		return nil, err
	}
	return &Engine{device: device, model: m, options: o, grows: grows}, nil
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

// filters checks the batch against a model, and returns its filters.
func (b Batch) filters(m *Model) ([]Filter, error) {
	if err := b.Check(); err != nil {
		return nil, err
	}
	if b.Dim != len(m.Observed) {
		return nil, fmt.Errorf("the model observes %d values at a step, and the data has %d", len(m.Observed), b.Dim)
	}
	if len(m.Inputs) > 0 && (b.Inputs.Check() != nil || b.Inputs.Dim != len(m.Inputs) || !slices.Equal(b.Inputs.Offsets, b.Offsets)) {
		return nil, fmt.Errorf("the model needs the inputs %v at every step of every series", m.Inputs)
	}
	filters := b.Filters
	if len(filters) == 0 {
		for i := range b.Count() {
			filters = append(filters, Filter{i, b.Parameters})
		}
	}
	for i, f := range filters {
		if f.Series < 0 || f.Series >= b.Count() {
			return nil, fmt.Errorf("filter %d is of series %d, and there are %d", i, f.Series, b.Count())
		}
		if len(f.Parameters) != len(m.Parameters) {
			return nil, fmt.Errorf("the model has the parameters %v, and %d values were given", m.Parameters, len(f.Parameters))
		}
	}
	return filters, nil
}
