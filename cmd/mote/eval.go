package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/kernels"
)

// The parts of an evaluation.
const (
	boundPart   = "bound"
	qualityPart = "quality"
	nearestPart = "nearest"
)

const defaultScored = 1000

type evalCommand struct {
	Checkpoint string   `arg:"" optional:"" help:"A folder that mote or diffusers wrote, or builtin (default: that of mote sample, or none with --images)."`
	Data       string   `placeholder:"SOURCE" help:"The training images, as mote train takes them (default: those of the checkpoint's run, else the built-in digits)."`
	Labels     string   `placeholder:"FILE" help:"A class for each training image: .npy, IDX or text."`
	Test       string   `placeholder:"SOURCE" help:"Real images that training never saw (default: the data's test split, or those that mote train holds out)."`
	Images     string   `placeholder:"SOURCE" help:"Score these in place of new samples: a .npy from mote sample, or any SOURCE."`
	Only       []string `placeholder:"PART" enum:"bound,quality,nearest" help:"Compute only these of bound, quality and nearest."`
	N          *int     `name:"n" short:"n" placeholder:"N" help:"Number of samples, and of held-out images (default: 1000, or all of --images)."`
	Timesteps  *int     `placeholder:"N" help:"Timesteps that the bound draws for each image (default: 15)."`
	Embeddings string   `placeholder:"FILE" help:"A .safetensors file of the held-out captions' embeddings, for a model that reads them."`
	Class      *string  `placeholder:"K" help:"Class of every sample, by name or number (default: each in turn or, if some are rare, the data's mix)."`
	Guidance   *float64 `placeholder:"W" help:"Weight of classifier-free guidance (default: that of mote sample)."`
	Batch      *int     `placeholder:"N" help:"Most images in the model at once. It does not change the scores."`
	Out        string   `placeholder:"FILE" help:"Write each sample's class and nearest training image to this .csv, .tsv or .npz."`
	Plot       string   `placeholder:"FILE" help:"Draw the likeliest copies above their training images, to this .png or .svg."`

	solverFlags `group:"Sampler"`
}

func (evalCommand) Help() string {
	return "The distances are in the features of a small classifier that mote trains on the data, so they are not Inception FID.\n\n" +
		"Examples:\n\n\tmote eval mote-run --data mnist --plot nearest.png\n\tmote eval mote-run --only quality --sampler ddim --steps 50\n" +
		"\tmote eval --images samples.npy --data mnist"
}

func (c *evalCommand) wants(part string) bool {
	return len(c.Only) == 0 || slices.Contains(c.Only, part)
}

func (c *evalCommand) draws() bool {
	return c.Images == "" && (c.wants(qualityPart) || c.wants(nearestPart))
}

// evaluation is the state of one run of the command.
type evaluation struct {
	*evalCommand
	*globals
	device  kernels.Device
	model   *diffusion.Model // nil if there are only images to score
	options diffusion.SampleOptions
	steps   int // of the sampler; 0 if it did not run

	training         *datasets.Images
	samples, heldOut scored
	bound            *evaluate.Bound
	references       int  // the training images that the distances are to
	ownMix           bool // the samples follow the data's mix of classes, and not one that was asked for
	noNegatives      bool // the floats of --images have none
	warnings         []string
	closers          []func() error
}

// scored is a set of images, and all that has been measured of it.
type scored struct {
	*datasets.Images
	places     []int // of each in its source
	reading    evaluate.Reading
	distances  *evaluate.Distances
	neighbours []evaluate.Neighbour
}

func (c *evalCommand) Run(ctx context.Context, g *globals) (err error) {
	began, e := time.Now(), &evaluation{evalCommand: c, globals: g}
	defer func() {
		for _, release := range e.closers {
			err = cmp.Or(err, release())
		}
	}()
	if err := c.check(); err != nil {
		return err
	}
	for _, stage := range []func(context.Context) error{e.loadModel, e.loadImages, e.readCaptions, e.openDevice, e.measureBound, e.sample, e.measureQuality, e.findNearest} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	// The scores come first, so that a full disk does not lose them.
	return cmp.Or(e.print(time.Since(began)), e.write(), e.plot())
}

func (c *evalCommand) check() error {
	switch {
	case c.N != nil && *c.N < 2:
		return usagef("--n must be at least 2, not %d", *c.N)
	case c.Plot != "" && !c.wants(nearestPart):
		return usagef("--plot draws the nearest training images: add nearest to --only")
	case c.Out != "" && !c.wants(nearestPart):
		return usagef("--out lists the nearest training images: add nearest to --only, or use --json for the scores")
	case c.Images != "" && c.Checkpoint == "" && slices.Contains(c.Only, boundPart):
		return usagef("the bound is that of a model, not of --images: name a checkpoint")
	case !c.draws() && (c.Guidance != nil || c.solver() != diffusion.Solver{}):
		return usagef("no samples are drawn with --images or --only bound: leave out the sampler's flags")
	}
	for _, input := range []string{c.Data, c.Labels, c.Test, c.Images, c.Embeddings} {
		if sameFile(input, c.Out) || sameFile(input, c.Plot) {
			return usagef("%s is an input, and would be replaced: name another file to write", filepath.Clean(input))
		}
	}
	if filepath.Base(c.Out) == "metrics.csv" && diffusion.HasRun(filepath.Dir(c.Out)) {
		return usagef("%s is the record of a run, and would be replaced: name another file to write", c.Out)
	}
	return cmp.Or(c.solverFlags.check(), positive("--timesteps", c.Timesteps), positive("--batch", c.Batch), checkPlot(c.Plot), checkResult(c.Out))
}

// loadModel also settles how to sample from it, so that a mistake costs no wait.
func (e *evaluation) loadModel(context.Context) (err error) {
	if e.Images != "" && e.Checkpoint == "" {
		return nil
	}
	e.Checkpoint = e.findCheckpoint(e.Checkpoint)
	if e.model, err = loadModel(e.Checkpoint, e.Embeddings); err != nil {
		return err
	}
	e.options = diffusion.SampleOptions{Count: 1, Solver: e.solver(), Guidance: e.Guidance, Seed: e.seed(), Batch: valueOr(e.Batch, 0)}
	if e.options.Class, err = classNumber(e.Class, e.model.ClassNames); err != nil {
		return err
	}
	if err := e.options.Check(e.model); err != nil || !e.draws() {
		return asUsage(err)
	}
	if e.options.Solver, err = e.options.Resolve(e.model.Schedule); err == nil {
		e.steps, err = e.options.StepCount(e.model.Schedule)
	}
	return asUsage(err)
}

func (e *evaluation) openDevice(context.Context) (err error) {
	// Each training image is compared with each sample, which is a product for each value.
	work := 2 * float64(e.training.Count) * float64(e.heldOut.Count) * float64(e.training.ImageSize())
	if e.model != nil {
		work += float64(e.model.Weights.Count()) * float64(e.training.Height*e.training.Width) * float64(e.heldOut.Count) * float64(max(e.steps, evaluate.DefaultTimesteps))
	}
	if e.device, err = e.open(work); err == nil {
		e.closers = append(e.closers, e.device.Close)
		e.note("Evaluating on %v", e.device)
	}
	return err
}

// track announces a stage, and returns its progress and a function that ends it.
func (e *evaluation) track(units, format string, args ...any) (func(done, total int), func()) {
	e.note(format, args...)
	bar := e.progress(0)
	return func(done, total int) { bar.show(float64(done)/float64(total), "", float64(done), units) }, bar.finish
}
