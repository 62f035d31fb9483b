package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
)

// The kinds of a posterior's warnings.
const (
	Collapsed     advice.Kind = "collapsed"      // The particles were too few.
	UnreadColumns advice.Kind = "unread columns" // The observation has columns that the model lacks.
)

// ObserveOptions draw from the posterior given a measurement, as [diffusion.Model.Posterior] does: see docs/inverse.md.
type ObserveOptions struct {
	Observed  string // A picture, a .npy or a table, in the data's units.
	Operator  string // "mask" by default, or "downsample:4", "blur:2" or a .npy matrix.
	NoiseSD   *float64
	Particles *int
}

// PosteriorSummary is what a [SampleJob] learnt from an observation.
type PosteriorSummary struct {
	Particles int `json:"particles"`
	Filters   int `json:"filters"`
	// Effective is the effective sample size at the end, and LeastEffective the least at any step. Each is a mean over the filters.
	Effective      float64 `json:"effective_sample_size"`
	LeastEffective float64 `json:"least_effective_sample_size"`
	// Mean and SD are each a flat example of the shape Shape. Names, if set, are those of its channels.
	Shape    []int            `json:"shape"`
	Names    []string         `json:"names,omitempty"`
	Mean     []float32        `json:"mean"`
	SD       []float32        `json:"sd"`
	Warnings []advice.Warning `json:"-"`
}

func (o SampleJob) checkObserved() error {
	const observed, noise = option("Observed"), option("NoiseSD")
	switch {
	case o.Observed == "" && o.ObserveOptions != ObserveOptions{}:
		return advice.Usagef("%v, %v and %v need a measurement: name one with %v", option("Operator"), noise, option("Particles"), observed)
	case o.Observed == "":
		return nil
	case o.NoiseSD == nil:
		return advice.Usagef("%v needs %v, the deviation of its noise in the data's units: give 0 if it has none", observed, noise)
	case o.Image != nil || o.Strength != nil || o.Interpolate != nil || o.Frames != nil || o.Noise != "":
		return advice.Usagef("%v takes no picture to edit, no interpolation and no starting noise: leave them out", observed)
	case o.Ranks.Size() > 1:
		return advice.Usagef("%v runs in one process: start it without a launcher", observed)
	case outputs.HasEnding(o.Out, ".gif"):
		return advice.Usagef("a posterior has no animation: give %v another ending", option("Out"))
	case len(o.Mask) > 1:
		return advice.Usagef("%v takes one %v", observed, option("Mask"))
	}
	return cmp.Or(advice.Positive("Particles", o.Particles), advice.Within(noise, *o.NoiseSD, 0, 1e30))
}

// restore is Run, for a job with an observation.
func (o SampleJob) restore(ctx context.Context, m *diffusion.Model) (_ *Sampling, err error) {
	measured, err := o.measurement(ctx, m)
	if err != nil {
		return nil, err
	}
	options := diffusion.PosteriorOptions{Particles: optional.Or(o.Particles, 0)}
	if options.SampleOptions, err = o.conditions(ctx, m); err != nil {
		return nil, err
	}
	if options.Count = optional.Or(o.N, 8); o.N == nil && len(m.Dims(1)) == 2 {
		options.Count = 256
	}
	if o.Eta == nil && (options.Method == diffusion.DPM || options.Method == diffusion.DDIM) {
		options.Eta = 1
	}
	if options, err = options.Resolve(m); err != nil {
		return nil, advice.Usage(err)
	}
	steps, err := options.StepCount(m)
	if err != nil {
		return nil, err
	}
	const passes = 2 // forward and back
	device, err := o.Open(kernels.Work{Seconds: networkSeconds(m, passes*steps*options.FilterCount()*options.Particles)})
	if err != nil {
		return nil, err
	}
	out, release, err := o.output(m, &options.SampleOptions, steps, pictures.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, release()) }()

	began := time.Now()
	o.Note("%s, by %s of %s, on %v", describeDrawing(options.SampleOptions, "posterior sample", steps),
		phrase.Count(options.FilterCount(), "filter"), phrase.Count(options.Particles, "particle"), device)
	options.Progress = o.Stage("filters", steps)
	p, err := m.Posterior(ctx, device, measured.Observation, options)
	if err == nil {
		err = out.Write(p.Draws)
	}
	if err == nil {
		err = out.Commit()
	}
	if err != nil {
		return nil, err
	}
	if err := plotPosterior(o.Plot, m, measured, p); err != nil {
		return nil, fmt.Errorf("%s is written, but not the plot: %w", o.Out, err)
	}
	return &Sampling{
		Out: o.Out, Device: device.String(), Images: options.Count, Example: m.Like(0).Noun(), Sampler: options.Method, Steps: steps,
		Seconds: time.Since(began).Seconds(), Ranks: 1, Posterior: summarisePosterior(m, p),
	}, nil
}

func summarisePosterior(m *diffusion.Model, p *diffusion.Posterior) *PosteriorSummary {
	s := &PosteriorSummary{
		Particles: p.Particles, Filters: len(p.Filters), Shape: m.Dims(1)[1:], Names: m.Names, Mean: p.Mean.Float32s(), SD: p.SD.Float32s(),
	}
	for _, f := range p.Filters {
		s.Effective += f.Effective / float64(s.Filters)
		s.LeastEffective += f.LeastEffective / float64(s.Filters)
	}
	if n := p.Collapsed(); n > 0 {
		s.Warnings = append(s.Warnings, advice.Warnf(Collapsed,
			"the weights collapsed in %d of %s, so the draws may keep the bias of plain guidance: raise %v or %v, or check %v",
			n, phrase.Count(s.Filters, "filter"), option("Particles"), option("Steps"), option("NoiseSD")))
	}
	return s
}
