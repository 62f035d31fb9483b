package workflow

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/session"
)

// Part is a part of an evaluation.
type Part string

// The parts.
const (
	Bound   Part = "bound"   // how likely the model finds held-out images
	Quality Part = "quality" // how far its samples are from real images
	Nearest Part = "nearest" // whether they are copies of training images
)

// The kinds of an evaluation's warnings.
const (
	FewImages      advice.Kind = "few images"
	SeenInTraining advice.Kind = "seen in training"
	ExtraClasses   advice.Kind = "extra classes"
	UnreadWords    advice.Kind = "unread words"
	NotCached      advice.Kind = "not cached"
	Copies         advice.Kind = "copies"
)

const defaultScored = 1000

// EvaluateJob is `mote eval`: see docs/evaluation.md.
type EvaluateJob struct {
	session.Session
	Checkpoint string // If it is empty, the built-in model, or none if there are Images.
	Seed       uint64
	ScoreOptions
	Array arrays.Options // for points, series and fields; by default the run's
	SolverOptions
}

// ScoreOptions say what to score, and beside which real images.
type ScoreOptions struct {
	Data       string // The training images; by default those of the checkpoint's run.
	Labels     string
	Test       string // Real images that training never saw; by default those that it held out.
	Images     string // These are scored in place of new samples.
	Only       []Part
	N          *int // 1,000 by default, or all of Images.
	Timesteps  *int
	Embeddings string
	// TextEncoder and VAE say where the frozen parts that a model was trained with have moved.
	TextEncoder, VAE string
	Class            *string
	Guidance         *float64
	Batch            *int
	Out              string // A table of each sample's class and nearest training image.
	Plot             string // The likeliest copies, above their training images; or floats beside held-out ones.
}

func (o ScoreOptions) wants(part Part) bool { return len(o.Only) == 0 || slices.Contains(o.Only, part) }

func (o ScoreOptions) draws() bool { return o.Images == "" && (o.wants(Quality) || o.wants(Nearest)) }

// evaluator is the state of a job that is running.
type evaluator struct {
	EvaluateJob
	result Evaluation
	device kernels.Device
	sets   []*imageset.Set // that are open

	model    *diffusion.Model // nil if there are only images to score
	run      string           // the model's folder, if it has one
	sampling diffusion.SampleOptions

	training         *datasets.Images
	heldGiven        *datasets.Examples // The partners of the held-out images, or nil.
	samples, heldOut scored
	ownMix           bool // The samples follow the data's mix of classes, and not one that was asked for.
	noNegatives      bool // Images holds floats, and none is negative.
}

// scored is a set of images, and all that has been measured of it.
type scored struct {
	*datasets.Images
	places     []int // of each in its source
	reading    evaluate.Reading
	distances  *evaluate.Distances
	neighbours []evaluate.Neighbour
}

// Run scores a model's samples, or images from a file, beside as many real images that training never saw.
// If only Out or Plot cannot be written, it returns the scores with the error.
func (o EvaluateJob) Run(ctx context.Context) (_ *Evaluation, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	began := time.Now()
	e := &evaluator{EvaluateJob: o}
	defer func() {
		for _, set := range e.sets {
			err = cmp.Or(err, set.Close())
		}
	}()
	if err := e.readModel(ctx); err != nil {
		return nil, err
	}
	stages := []func(context.Context) error{
		e.readImages, e.readCaptions, e.openDevice, e.measureBound, e.sample, e.measureQuality, e.findNearest, e.summarise,
	}
	write := func() error { return cmp.Or(e.write(), e.plot()) }
	if e.isOfFloats(ctx) {
		f := &floatEvaluator{evaluator: e}
		stages, write = []func(context.Context) error{f.read, f.choose, f.draw, f.measure}, f.write
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	e.result.Seconds = time.Since(began).Seconds()
	return &e.result, write()
}

func (o EvaluateJob) check() error {
	const only, images = option("Only"), option("Images")
	switch {
	case o.N != nil && *o.N < 2:
		return advice.Usagef("%v must be at least 2, not %d", option("N"), *o.N)
	case o.Out != "" && !o.wants(Nearest):
		return advice.Usagef("%v lists the nearest training images: add nearest to %v", option("Out"), only)
	case o.Images != "" && o.Checkpoint == "" && slices.Contains(o.Only, Bound):
		return advice.Usagef("the bound is that of a model, not of %v: name a checkpoint", images)
	case !o.draws() && (o.Guidance != nil || o.solver() != diffusion.Solver{}):
		return advice.Usagef("no samples are drawn with %v or %v: leave out the sampler's settings", images, only.To(Bound))
	case filepath.Base(o.Out) == "metrics.csv" && diffusion.HasRun(filepath.Dir(o.Out)):
		return advice.Usagef("%s is the record of a run, and would be replaced: name another file to write", o.Out)
	}
	for _, part := range o.Only {
		if err := advice.OneOf(only, part, Bound, Quality, Nearest); err != nil {
			return err
		}
	}
	return cmp.Or(o.SolverOptions.check(), advice.Positive("Timesteps", o.Timesteps), advice.Positive("Batch", o.Batch),
		advice.OneOf("Layout", o.Array.Layout, arrays.Layouts...), outputs.CheckTable(o.Out, o.Plot, o.Data, o.Labels, o.Test, o.Images, o.Embeddings))
}

// readModel also settles how to sample from the model, so that a mistake costs no wait.
func (e *evaluator) readModel(ctx context.Context) (err error) {
	if e.Images != "" && e.Checkpoint == "" {
		return nil
	}
	if !isBuiltin(e.Checkpoint) {
		e.run = diffusion.RunOf(e.Checkpoint)
	}
	if e.model, err = loadModel(ctx, e.Session, e.Checkpoint, e.Embeddings, frozen(e.Session, e.TextEncoder, e.VAE)); err != nil {
		return err
	}
	e.sampling = diffusion.SampleOptions{Count: 1, Solver: e.solver(), Guidance: e.Guidance, Seed: e.Seed, Batch: optional.Or(e.Batch, 0)}
	if e.sampling.Class, err = classNumber(e.Class, e.model.ClassNames); err != nil {
		return err
	}
	if err := cmp.Or(e.sampling.Check(e.model), e.checkPairs()); err != nil || !e.draws() {
		return advice.Usage(err)
	}
	if e.sampling.Solver, err = e.sampling.Resolve(e.model); err != nil {
		return advice.Usage(err)
	}
	e.result.Sampler = e.sampling.Method
	e.result.Steps, err = e.sampling.StepCount(e.model)
	return err
}

func (e *evaluator) openDevice(context.Context) (err error) {
	// Each training image is compared with each sample, which is a product for each value.
	const secondsOfProduct = 2e-11
	seconds := secondsOfProduct * float64(e.training.Count) * float64(e.heldOut.Count) * float64(e.training.ImageSize())
	if e.model != nil {
		seconds += networkSeconds(e.model, e.heldOut.Count*max(e.result.Steps, evaluate.DefaultTimesteps))
	}
	if e.device, err = e.Open(kernels.Work{Seconds: seconds}); err != nil {
		return err
	}
	e.Note("Evaluating on %v", e.device)
	return nil
}

func (e *evaluator) warn(kind advice.Kind, format string, args ...any) {
	e.result.Warnings = append(e.result.Warnings, advice.Warnf(kind, format, args...))
}
