package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/session"
)

// SampleJob is `mote sample`: see docs/sampling.md.
type SampleJob struct {
	session.Session
	Ranks *ranks.Group // If set, they share the work, and only rank 0 writes files.

	Checkpoint string // The built-in model if it is empty.
	Seed       *uint64
	// Also, if set, is a file without its ending that gets the samples too, or alone if there is no Out:
	// a .csv for a model of a table, and otherwise a .npy.
	Also string
	DrawOptions
	SolverOptions
	EditOptions
	ObserveOptions
	PipelineOptions
}

// DrawOptions say what to draw, and where.
type DrawOptions struct {
	N           *int    // 64 by default, 1,000 for points, or as many as Noise has.
	Class       *string // A name or a number.
	Prompt      []string
	Negative    string
	Embeddings  string
	TextEncoder string // Where the frozen one that a model was trained with has moved.
	Given       string // What a model of pairs sees: a picture, or a source as in training.
	Guidance    *float64
	Noise       string // A .npy of the starting noise.
	Batch       *int
	Out         string // A .png, .npy, .gif or folder, or for floats a table; by default a new file of the data's kind.
	Plot        string
}

// Sampling is what a [SampleJob] did.
type Sampling struct {
	Out     string           `json:"out"`
	Device  string           `json:"device"`
	Images  int              `json:"images"`
	Example string           `json:"example"` // what one is: "image", "point", "series" or "field"
	Sampler diffusion.Method `json:"sampler"`
	Steps   int              `json:"steps"`
	Seconds float64          `json:"seconds"`
	Ranks   int              `json:"ranks"`
	// Posterior is nil unless something was observed.
	Posterior *PosteriorSummary `json:"posterior,omitempty"`
	// Pipeline is nil unless the checkpoint is a latent pipeline.
	Pipeline *PipelineSummary `json:"pipeline,omitempty"`
}

// Run draws images from a checkpoint into a file or a folder. Ranks other than 0 get nil.
func (o SampleJob) Run(ctx context.Context) (_ *Sampling, err error) {
	leads := o.Ranks.Rank() == 0
	if !leads {
		o.Out, o.Plot = "", ""
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Checkpoint, err = ranks.Share(o.Ranks, o.Checkpoint); err != nil {
		return nil, err
	}
	repo, err := o.pipeline(ctx)
	if err != nil {
		return nil, err
	}
	if repo != nil {
		return o.runPipeline(ctx, repo)
	}
	model, err := loadModel(ctx, o.Session, o.Checkpoint, o.Embeddings, frozen(o.Session, o.TextEncoder, o.VAE))
	if err != nil {
		return nil, err
	}
	if o.Observed != "" {
		return o.restore(ctx, model)
	}
	options, err := o.resolve(ctx, model)
	if err != nil {
		return nil, err
	}
	steps, err := options.StepCount(model)
	if err != nil {
		return nil, err
	}
	device, err := o.Open(kernels.Work{Seconds: networkSeconds(model, options.Count*steps)})
	if err != nil {
		return nil, err
	}
	var out pictures.Writer
	if leads {
		var release func() error
		if out, release, err = o.output(model, &options, steps, pictures.Options{}); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, release()) }()
	}

	began, noun := time.Now(), model.Like(0).Noun()
	options.Ranks = o.Ranks
	options.Progress = o.Stage(phrase.Plural(noun), steps)
	sampler, err := diffusion.NewSampler(device, model, options)
	if err != nil {
		return nil, err
	}
	defer sampler.Close()
	o.Note("%s, on %v", describeDrawing(options, noun, steps), describe(o.Ranks, device))
	if examples := prompts(model, options); o.Prompt == nil && len(examples) > 0 {
		o.Note("There is no %v, so the images take these in turn: %s", option("Prompt"), quoted(examples))
	}
	plot := samplePlot{path: o.Plot, model: model}
	err = sampler.Stream(ctx, func(batch *tensor.Dense) error {
		plot.add(batch)
		return out.Write(batch)
	})
	if err != nil || !leads {
		return nil, err
	}
	if err := o.commit(out, plot, options); err != nil {
		return nil, err
	}
	return &Sampling{
		Out: o.Out, Device: device.String(), Images: options.Count, Example: noun, Sampler: options.Method, Steps: steps,
		Seconds: time.Since(began).Seconds(), Ranks: o.Ranks.Size(),
	}, nil
}

// commit puts the output in place, and then the plot.
func (o SampleJob) commit(out pictures.Writer, plot samplePlot, options diffusion.SampleOptions) error {
	if err := out.Commit(); err != nil {
		return err
	}
	if err := plot.save(options); err != nil {
		return fmt.Errorf("%s is written, but not the plot: %w", o.Out, err)
	}
	return nil
}

// output names Out if it is empty, and returns its writer, with a function that removes what was not committed.
func (o *SampleJob) output(m *diffusion.Model, options *diffusion.SampleOptions, steps int, form pictures.Options) (
	out pictures.Writer, release func() error, err error,
) {
	if err := o.spareTraining(); err != nil {
		return nil, nil, err
	}
	unclaim, also := func() {}, ""
	if o.Also != "" {
		also = o.Also + map[bool]string{true: ".csv", false: ".npy"}[m.Form.Table]
	}
	if o.Out = cmp.Or(o.Out, also); o.Out == "" {
		if o.Out, unclaim, err = atomicfile.Claim(defaultOutput(m)); err != nil {
			return nil, nil, err
		}
	}
	create := func(path string) (pictures.Writer, error) {
		if m.Floats {
			return o.createFloats(path, m, *options)
		}
		return createOutput(path, m, options, steps, form)
	}
	if out, err = create(o.Out); err == nil && also != "" && also != o.Out {
		out, err = withSecond(out, create, also)
	}
	if err != nil {
		unclaim()
		return nil, nil, err
	}
	return out, func() error {
		defer unclaim()
		return out.Close()
	}, nil
}

func (o SampleJob) check() error {
	err := cmp.Or(advice.Positive("N", o.N), advice.Positive("Batch", o.Batch), advice.Positive("Frames", o.Frames), o.SolverOptions.check())
	if err != nil {
		return err
	}
	return cmp.Or(o.checkObserved(), o.checkOutputs())
}

// conditions returns the options that say what to draw, and how, apart from where to start.
func (o SampleJob) conditions(ctx context.Context, m *diffusion.Model) (r diffusion.SampleOptions, err error) {
	r = diffusion.SampleOptions{
		Count: defaultCount(m), Solver: o.solver(), Guidance: o.Guidance, Seed: optional.Or(o.Seed, 0), Batch: optional.Or(o.Batch, 0),
	}
	texts := o.known(m, append([]string{o.Negative}, o.Prompt...))
	r.Negative, r.Prompts = texts[0], texts[1:]
	if r.Class, err = classNumber(o.Class, m.ClassNames); err != nil {
		return r, err
	}
	r.Given, err = o.given(ctx, m)
	return r, err
}

// resolve reads the files that the options name, and fills in the defaults that suit the model.
func (o SampleJob) resolve(ctx context.Context, m *diffusion.Model) (r diffusion.SampleOptions, err error) {
	if r, err = o.conditions(ctx, m); err != nil {
		return r, err
	}
	if r.Edit, err = o.edit(ctx, m); err != nil {
		return r, err
	}
	if r.Walk, err = o.walk(); err != nil {
		return r, err
	}
	switch {
	case o.Noise != "":
		if r.Noise, err = pictures.ReadFloats(o.Noise); err != nil {
			return r, err
		}
		if r.Noise.Dims() < 2 || r.Noise.Dims() != 4 && !m.Floats {
			return r, fmt.Errorf("%s has the shape %v, and noise must be [N,C,H,W]", o.Noise, r.Noise.Shape())
		}
		r.Count = r.Noise.Shape()[0]
	case r.Walk != nil:
		r.Count = 8 * r.Walk.Frames
	case r.Edit != nil && r.Edit.Pictures.Shape()[0] > 1:
		r.Count = r.Edit.Pictures.Shape()[0]
	case r.Given != nil && r.Given.Shape()[0] > 1:
		r.Count = r.Given.Shape()[0]
	}
	r.Count = optional.Or(o.N, r.Count)
	if r.Class == nil && m.ClassCounts != nil {
		r.Classes = classMix(m.ClassCounts, r.Count)
	}
	if r.Solver, err = r.Resolve(m); err != nil {
		return r, advice.Usage(err)
	}
	// A zero that was given overrules inpainting's defaults.
	r.Eta = optional.Or(o.Eta, r.Eta)
	if optional.Or(o.Correctors, 1) == 0 {
		r.Correctors, r.SNR = 0, optional.Or(o.SNR, 0)
	}
	if err := r.Check(m); err != nil || m.Floats {
		return r, advice.Usage(err)
	}
	return r, checkDrawable(o.Plot, m.Shape(1).Channels)
}

// prompts returns those that the images take in turn.
func prompts(m *diffusion.Model, o diffusion.SampleOptions) []string {
	if len(o.Prompts) == 0 && m.Text != nil {
		return m.Text.Examples
	}
	return o.Prompts
}
