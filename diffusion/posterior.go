package diffusion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/smc"
)

// Observation is a noisy measurement of one example, in the data's units.
type Observation struct {
	// Operator is what was measured. If it is nil, that is the example itself.
	Operator Operator
	// Values has NaN for each that was not observed, which makes a mask.
	Values []float64
	// NoiseSD is the deviation of the normal noise in each value. It may be 0.
	NoiseSD float64
}

// PosteriorOptions says how to draw from a posterior. Draw i depends on these and on i, but not on Count or Batch.
type PosteriorOptions struct {
	// SampleOptions may have one class, one prompt and one given example, and no Noise, Edit, Walk, Ranks or Watch.
	// Its Solver must add noise: the default is DPM with an Eta of 1, in 64 steps on the LogSNR grid.
	// The default guidance is none, and a model that can be guided needs no class or prompt.
	SampleOptions
	// Particles is the number in each filter, which gives one draw for every 16. With 1 the sampler is plain guidance.
	// Zero stands for 1,024 if an example has at most 64 values, and otherwise for 16.
	Particles int
}

// Posterior is what is known of an example, given an [Observation].
type Posterior struct {
	Draws *tensor.Dense // of the shape [Model.Dims]
	// Mean and SD are each one example. They weigh all the particles of all the filters.
	Mean, SD  *tensor.Dense
	Particles int
	Filters   []Filter
}

// Filter is the record of one of the independent particle filters behind a [Posterior].
type Filter struct {
	// Effective is the effective sample size at the end, and LeastEffective the least at any step.
	Effective, LeastEffective float64
	Resamplings               int
}

// Collapsed returns the number of filters whose weights fell on too few particles to take away the bias of guidance.
func (p *Posterior) Collapsed() (n int) {
	for _, f := range p.Filters {
		if f.LeastEffective < smc.FewestEffective(p.Particles) {
			n++
		}
	}
	return n
}

// Prior is a law of flat examples, as the posterior sampler sees it. [Model.Posterior] makes one of a network.
type Prior interface {
	// Size returns the number of values in an example, and Batch the most examples that the other methods take.
	Size() int
	Batch() int
	// Denoise sets clean to the mean of x₀, given each noisy example at a level.
	Denoise(clean, noisy []float32, l Level) error
	// Pull sets gradient to the transposed Jacobian of the last Denoise, times direction.
	Pull(gradient, direction []float32) error
}

// DrawPosterior is [Model.Posterior] for a prior that is no network, such as one whose score is known.
// Its values should have about unit variance. The objective gives only the noise levels.
func DrawPosterior(ctx context.Context, prior Prior, objective Objective, observation Observation, o PosteriorOptions) (*Posterior, error) {
	m := &Model{Objective: objective, Example: []int{prior.Size()}, Floats: true}
	v, err := newInversion(m, chain{sizes: m.Example}, observation, o)
	if err != nil {
		return nil, err
	}
	v.prior, v.clip = prior, math.MaxFloat32
	return v.run(ctx)
}

// Resolve returns the options with their defaults filled in, or says why they do not suit a model.
func (o PosteriorOptions) Resolve(m *Model) (_ PosteriorOptions, err error) {
	switch {
	case o.Noise != nil || o.Edit != nil || o.Walk != nil || o.Watch != nil || o.Ranks.Size() > 1:
		return o, errors.New("a posterior takes no starting noise, edit, walk, watcher or ranks: leave them out")
	case len(o.classes()) > 1 || len(o.Prompts) > 1 || o.Given != nil && o.Given.Dims() > 0 && o.Given.Shape()[0] > 1:
		return o, errors.New("a posterior is that of one example: give at most one class, one prompt and one given example")
	case m.Classes > 0 && !m.Guidable && len(o.classes()) == 0:
		return o, errors.New(`this model has classes, and no row for "no class": give the class`)
	}
	if o.Method == "" {
		o.Method, o.Eta = DPM, cmp.Or(o.Eta, 1)
	}
	if o.Method != DDPM && o.Eta == 0 {
		return o, errors.New("particles need a sampler that adds noise: use ddpm, or dpm++ or ddim with an eta above 0")
	}
	o.Steps, o.Spacing = cmp.Or(o.Steps, min(64, usualTimesteps(m.Process()))), cmp.Or(o.Spacing, LogSNR)
	o.Guidance = cmp.Or(o.Guidance, new(1.0))
	if sizeOf(m.Dims(1)) <= 64 {
		o.Particles = cmp.Or(o.Particles, 1024)
	}
	o.Particles = cmp.Or(o.Particles, particlesPerDraw)
	if err := cmp.Or(advice.CheckRange("the number of particles", o.Particles, 1, 1<<24), o.Check(m), m.Given.checkValues(o.Given)); err != nil {
		return o, err
	}
	o.Solver, err = o.SampleOptions.Resolve(m)
	return o, err
}

// particlesPerDraw keeps the draws of one filter nearly independent.
const particlesPerDraw = 16

func drawsOf(particles int) int { return max(particles/particlesPerDraw, 1) }

// FilterCount returns how many filters resolved options need.
func (o PosteriorOptions) FilterCount() int { return 1 + (o.Count-1)/drawsOf(o.Particles) }

// inversion is one call for a posterior.
type inversion struct {
	model       *Model
	options     PosteriorOptions
	prior       Prior
	decoder     chain       // from a particle to an example
	observation Observation // of a particle
	updates     []update
	clip        float32

	size, particles int
	seed            uint64
}

func newInversion(m *Model, decoder chain, observation Observation, o PosteriorOptions) (_ *inversion, err error) {
	if o, err = o.Resolve(m); err != nil {
		return nil, err
	}
	whole, err := decoder.then(observation.Operator)
	if err != nil {
		return nil, err
	}
	switch want := whole.sizes[len(whole.stages)]; {
	case len(observation.Values) != want:
		return nil, fmt.Errorf("the observation has %d values, and the operator makes %d", len(observation.Values), want)
	case slices.ContainsFunc(observation.Values, func(y float64) bool { return math.IsInf(y, 0) }):
		return nil, errors.New("an observed value is infinite: give NaN for one that was not observed")
	}
	observation.Operator = whole
	v := &inversion{
		model: m, options: o, decoder: decoder, observation: observation, clip: float32(cmp.Or(m.clip(), math.MaxFloat32)),
		size: decoder.sizes[0], particles: o.Particles, seed: o.Seed,
	}
	v.updates, err = o.updates(m)
	const bytesOfValue = 2 * 4 * (4 + maxOrder)
	return v, cmp.Or(err,
		advice.CheckRange("the deviation of the noise", observation.NoiseSD, 0, math.MaxFloat32),
		memory.Check(fmt.Sprintf("a filter of %d particles", o.Particles), bytesOfValue*int64(o.Particles)*int64(v.size)),
		memory.Check("holding all the draws", 4*int64(sizeOf(m.Dims(o.Count)))))
}

func (v *inversion) run(ctx context.Context) (*Posterior, error) {
	o, size := v.options, sizeOf(v.model.Dims(1))
	p, all := &Posterior{Particles: v.particles}, moments{mean: make([]float64, size), squares: make([]float64, size)}
	draws, together := make([]float32, 0, o.Count*size), max(v.prior.Batch()/v.particles, 1)
	for first := 0; first < o.FilterCount(); first += together {
		s := newSwarm(v, first, min(together, o.FilterCount()-first))
		for step := range v.updates {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := s.step(step); err != nil {
				return nil, err
			}
			if o.Progress != nil {
				o.Progress(first*len(v.updates)+(step+1)*len(s.filters), o.FilterCount()*len(v.updates))
			}
		}
		for i, weight := range s.weights {
			all.add(v.example(s.clean(i)), weight)
		}
		for f := range s.filters {
			for _, i := range s.picks(f) {
				draws = append(draws, convert(make([]float32, size), v.example(s.clean(i)))...)
			}
		}
		p.Filters = append(p.Filters, s.filters...)
	}
	p.Draws = v.model.tensor(o.Count, draws[:o.Count*size])
	p.Mean, p.SD = v.model.tensor(1, convert(make([]float32, size), all.mean)), v.model.tensor(1, all.deviations())
	return p, nil
}

// example decodes a particle.
func (v *inversion) example(x []float64) []float64 {
	example, limit := v.decoder.through(x, len(v.decoder.stages))[len(v.decoder.stages)], float64(v.model.Limit())
	for i, value := range example {
		example[i] = max(-limit, min(limit, value))
	}
	return example
}

// moments keeps weighted means and variances by West's (1979) updates.
type moments struct {
	total         float64
	mean, squares []float64
}

func (m *moments) add(x []float64, weight float64) {
	if weight == 0 {
		return
	}
	m.total += weight
	for i, v := range x {
		change := v - m.mean[i]
		m.mean[i] += change * (weight / m.total)
		m.squares[i] += weight * change * (v - m.mean[i])
	}
}

func (m *moments) deviations() (deviations []float32) {
	for _, squares := range m.squares {
		deviations = append(deviations, float32(math.Sqrt(max(squares, 0)/m.total)))
	}
	return deviations
}
