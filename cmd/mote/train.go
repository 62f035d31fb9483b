package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/chart"
)

// trainCommand's optional flags are pointers, since resuming must tell which were given.
type trainCommand struct {
	Data          string         `placeholder:"SOURCE" help:"mnist, fashion-mnist, IDX files or a uint8 .npy (default: 10,000 built-in digits)."`
	Labels        string         `placeholder:"FILE" help:"A class for each image: .npy, IDX or text."`
	Model         string         `placeholder:"CONFIG.json" help:"A diffusers UNet2DModel config (default: sized to the data)."`
	Out           string         `placeholder:"DIR" default:"mote-run" help:"Folder for the model, metrics and pictures (default: ${default})."`
	Steps         *int           `placeholder:"N" xor:"budget" help:"Train to this step (default: 3000)."`
	Time          *time.Duration `placeholder:"5m" xor:"budget" help:"Train for this long."`
	Batch         *int           `placeholder:"N" help:"Images in a step (default: 64)."`
	Unconditional bool           `help:"Ignore the labels."`
	Resume        bool           `help:"Go on with the run in --out. A larger --steps trains on; another --time trains that much longer."`
	LearningRate  *float64       `placeholder:"RATE" aliases:"lr" help:"Peak learning rate (default: to suit the model and batch)."`
	Schedule      *string        `placeholder:"NAME" enum:"linear,cosine" help:"Noise schedule: linear (the default) or cosine."`
	PlainLoss     bool           `help:"Weigh all timesteps equally. Slower to good pictures."`
	SaveEvery     *time.Duration `placeholder:"1m" help:"Time between checkpoints."`
	Plot          string         `placeholder:"FILE" help:"Also draw the loss to this .png or .svg."`
}

func (trainCommand) Help() string {
	return "Ctrl-C saves a checkpoint.\n\nExamples:\n\n\tmote train --time 3m\n" +
		"\tmote train --data fashion-mnist --steps 5000 --out clothes\n\tmote train --resume --out clothes"
}

func (c *trainCommand) Run(ctx context.Context, g *globals) (err error) {
	if err := cmp.Or(positive("--steps", c.Steps), positive("--time", c.Time), positive("--batch", c.Batch),
		positive("--learning-rate", c.LearningRate), positive("--save-every", c.SaveEvery), checkPlot(c.Plot)); err != nil {
		return err
	}
	flags := diffusion.DefaultRecipe()
	flags.Budget, flags.Batch, flags.LearningRate = cmp.Or(c.budget(), flags.Budget), valueOr(c.Batch, 1), valueOr(c.LearningRate, 0)
	if err := flags.Check(); err != nil {
		return asUsage(err)
	}
	device, err := g.open(math.Inf(1))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	source, err := c.source(ctx)
	if err != nil {
		return err
	}
	run, err := c.openRun(g, source)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, run.Close()) }()
	source = diffusion.Source{Data: cmp.Or(source.Data, run.Source().Data), Labels: cmp.Or(source.Labels, run.Source().Labels)}
	images, err := load(ctx, g, source)
	if err != nil {
		return err
	}

	var bar *progress
	var first int
	var loss float64
	began := time.Now()
	summary, err := run.Train(ctx, device, images, diffusion.TrainOptions{
		Budget: c.budget(), LearningRate: valueOr(c.LearningRate, 0), Source: &source, SaveEvery: valueOr(c.SaveEvery, 0),
		Start: func(m *diffusion.Model, steps int, spent float64) {
			g.note("Training %s on %s of %v, %s, on %v", plural(m.Weights.Count(), "parameter"),
				plural(images.Count, "image"), m.UNet.SampleSize, describeClasses(m), device)
			if first, bar = steps, g.progress(spent); steps > 0 {
				g.note("Resuming from step %d", steps)
			}
		},
		Progress: func(s diffusion.Step) {
			loss += (s.Loss - loss) / float64(min(s.Number-first, 10))
			bar.show(s.Spent, fmt.Sprintf("step %d  loss %.4f", s.Number, loss), float64(s.Number-first), "steps")
		},
	})
	bar.finish()
	if err != nil {
		return c.explain(err, summary.Steps)
	}
	return c.report(g, summary, first, device.String(), time.Since(began))
}

func (c *trainCommand) budget() diffusion.Budget {
	return diffusion.Budget{Steps: valueOr(c.Steps, 0), Time: valueOr(c.Time, 0)}
}

// source returns the source that the flags give, with paths that work from any folder.
func (c *trainCommand) source(ctx context.Context) (s diffusion.Source, err error) {
	if s.Data, err = datasets.Absolute(ctx, c.Data); err == nil && c.Labels != "" {
		s.Labels, err = filepath.Abs(c.Labels)
	}
	return s, err
}

// openRun resumes a run, or starts one. With a budget, --resume also starts a run that
// never began, so that one command can be repeated until it is done.
func (c *trainCommand) openRun(g *globals, source diffusion.Source) (*diffusion.Run, error) {
	if !c.Resume || !diffusion.HasRun(c.Out) && c.budget() != (diffusion.Budget{}) {
		recipe, err := c.recipe(g, diffusion.DefaultRecipe())
		if err != nil {
			return nil, err
		}
		recipe.Budget, recipe.LearningRate = cmp.Or(c.budget(), recipe.Budget), valueOr(c.LearningRate, 0)
		run, err := diffusion.CreateRun(c.Out, source, recipe)
		if errors.Is(err, diffusion.ErrRunExists) {
			err = fmt.Errorf("%s already holds a run: add --resume to go on with it, or choose another --out", c.Out)
		}
		return run, err
	}
	run, err := diffusion.OpenRun(c.Out)
	if err != nil {
		return nil, err
	}
	recipe, err := c.recipe(g, run.Recipe())
	if err == nil && !reflect.DeepEqual(recipe, run.Recipe()) {
		err = usagef("the run in %s began with another --model, --batch, --seed, --schedule, --plain-loss or --unconditional: leave those out to resume it", c.Out)
	}
	if err != nil {
		return nil, cmp.Or(err, run.Close())
	}
	return run, nil
}

// recipe applies the flags that a resumed run cannot change.
func (c *trainCommand) recipe(g *globals, r diffusion.Recipe) (diffusion.Recipe, error) {
	r.Batch, r.Seed = valueOr(c.Batch, r.Batch), valueOr(g.Seed, r.Seed)
	r.Unconditional, r.PlainLoss = r.Unconditional || c.Unconditional, r.PlainLoss || c.PlainLoss
	if c.Schedule != nil {
		r.Schedule.Betas = map[string]string{"linear": diffusion.LinearBetas, "cosine": diffusion.CosineBetas}[*c.Schedule]
	}
	if c.Model == "" {
		return r, nil
	}
	config, err := diffusion.ReadUNetConfig(c.Model)
	if r.UNet != nil {
		config.SampleSize = cmp.Or(config.SampleSize, r.UNet.SampleSize)
	}
	r.UNet = &config
	return r, err
}

func load(ctx context.Context, g *globals, source diffusion.Source) (*datasets.Images, error) {
	var bar *progress
	defer func() { bar.finish() }()
	return datasets.Load(ctx, source.Data, datasets.Options{Labels: source.Labels, Progress: func(done, total int64) {
		if bar == nil {
			g.note("Downloading %s", source.Data)
			bar = g.progress(0)
		}
		bar.show(float64(done)/float64(total), "", float64(done)/1e6, "MB")
	}})
}

func describeClasses(m *diffusion.Model) string {
	switch {
	case m.Classes == 0:
		return "without classes"
	case !m.Guidable:
		return fmt.Sprintf("in %d classes (guidance would need num_class_embeds to be %d)", m.Classes, m.Classes+1)
	}
	return fmt.Sprintf("in %d classes", m.Classes)
}

// explain adds what an error leaves behind.
func (c *trainCommand) explain(err error, saved int) error {
	if saved == 0 {
		return err
	}
	command := "mote train --resume --out " + c.Out
	if diverged, ok := errors.AsType[*diffusion.DivergedError](err); ok {
		command += fmt.Sprintf(" --learning-rate %.2g", min(diverged.LearningRate/4, 1e-3))
	}
	return fmt.Errorf("%w; step %d is saved: go on with `%s`", err, saved, command)
}

func (c *trainCommand) report(g *globals, s diffusion.Summary, first int, device string, took time.Duration) error {
	result := struct {
		Out     string   `json:"out"`
		Device  string   `json:"device"`
		Steps   int      `json:"steps"`
		Loss    *float64 `json:"loss"` // the mean over the last tenth of the new steps
		Seconds float64  `json:"seconds"`
	}{Out: c.Out, Device: device, Steps: s.Steps, Seconds: took.Seconds()}
	text := fmt.Sprintf("Trained to step %d in %v.", s.Steps, took.Round(time.Second/10))
	if s.Steps == first {
		text = fmt.Sprintf("The run had already finished, at step %d. To train on, give a larger --steps or another --time.", s.Steps)
	}
	if len(s.Losses) > 0 {
		result.Loss = new(stat.Mean(s.Losses[max(len(s.Losses)-1-cmp.Or(s.Steps-first, s.Steps)/10, 0):], nil))
		text += fmt.Sprintf(" The loss is %.4f.", *result.Loss)
		if c.Plot != "" {
			if err := chart.Loss(c.Plot, s.Losses); err != nil {
				return err
			}
		}
	}
	return g.report(result, fmt.Sprintf("%s\nThe model and its pictures are in %s. To draw more: mote sample %[2]s", text, c.Out))
}
