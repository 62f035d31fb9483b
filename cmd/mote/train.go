package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/nn"
)

// trainCommand's optional flags are pointers, since resuming must tell which were given.
type trainCommand struct {
	trainData  `embed:"" group:"Data"`
	trainModel `embed:"" group:"Model and loss"`

	Out          string         `placeholder:"DIR" default:"mote-run" help:"Folder for the model, metrics and pictures (default: ${default})."`
	Steps        *int           `placeholder:"N" xor:"budget" help:"Train to this step (default: 3000)."`
	Time         *time.Duration `placeholder:"5m" xor:"budget" help:"Train for this long."`
	Batch        *int           `placeholder:"N" help:"Images in a step, over all ranks (default: 64)."`
	MicroBatch   *int           `placeholder:"N" help:"Most images of a step on the device at once (default: to suit its memory)."`
	Resume       bool           `help:"Go on with the run in --out. A larger --steps trains on; another --time trains that much longer."`
	LearningRate *float64       `placeholder:"RATE" aliases:"lr" help:"Peak learning rate (default: to suit the model and batch)."`
	SaveEvery    *time.Duration `placeholder:"1m" help:"Time between checkpoints."`
	Plot         string         `placeholder:"FILE" help:"Also draw the loss to this .png or .svg."`
}

func (trainCommand) Help() string {
	return "Ctrl-C saves a checkpoint.\n\nExamples:\n\n\tmote train --time 3m\n" +
		"\tmote train --data fashion-mnist --steps 5000 --out clothes\n\tmote train --resume --out clothes\n" +
		"\tmote train --data photos/ --size 32 --flip --from cifar-ddpm/ --out tuned\n\tmpirun -n 4 --bind-to none mote train --data cifar10 --batch 256"
}

func (c *trainCommand) Run(ctx context.Context, g *globals) (err error) {
	if !g.leads() {
		c.Plot = ""
	}
	if err := c.check(); err != nil {
		return err
	}
	device, err := g.open(math.Inf(1))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	source, err := c.source(ctx, diffusion.Source{})
	if err != nil {
		return err
	}
	var run *diffusion.Run
	if g.leads() {
		if run, err = c.openRun(g, source); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, run.Close()) }()
	}
	if run, err = diffusion.ShareRun(g.ranks, run); err != nil {
		return err
	}
	if source, err = c.source(ctx, run.Source()); err != nil {
		return err
	}
	set, err := openTrainingSet(ctx, g, source, run)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, set.Close()) }()
	if err := checkNotData(set, c.Plot); err != nil {
		return err
	}

	var bar *progress
	var first int
	var loss float64
	began := time.Now()
	summary, err := run.Train(ctx, device, set.Train, diffusion.TrainOptions{
		Budget: c.budget(), LearningRate: valueOr(c.LearningRate, 0), MicroBatch: valueOr(c.MicroBatch, 0),
		Source: &source, Embeddings: c.Embeddings, HeldOut: set.Held, SaveEvery: valueOr(c.SaveEvery, 0),
		Warn: g.warn,
		Start: func(m *diffusion.Model, steps int, spent float64) {
			g.hasWorkToSave.Store(true)
			announceTraining(g, m, run.Recipe(), set.Train, g.describe(device))
			if first, bar = steps, g.progress(spent); steps > 0 {
				g.note("Resuming from step %d", steps)
			}
		},
		Progress: func(s diffusion.Step) {
			loss += (s.Loss - loss) / float64(min(s.Number-first, 10))
			bar.show(s.Spent, fmt.Sprintf("step %d  loss %.4f", s.Number, loss), float64(s.Number-first), "steps")
		},
	})
	if bar.finish(); !g.leads() {
		return err
	}
	if err != nil {
		return c.explain(err, summary.Steps)
	}
	return c.report(g, summary, first, device.String(), time.Since(began))
}

// check refuses what is wrong in the flags alone.
func (c *trainCommand) check() error {
	flags := c.adjust(diffusion.DefaultRecipe())
	flags.Budget, flags.Batch, flags.LearningRate = cmp.Or(c.budget(), flags.Budget), valueOr(c.Batch, 1), valueOr(c.LearningRate, 0)
	flags.MicroBatch = valueOr(c.MicroBatch, 0)
	_, sizeErr := datasets.ParseSize(c.Size)
	return cmp.Or(positive("--steps", c.Steps), positive("--time", c.Time), positive("--batch", c.Batch), positive("--micro-batch", c.MicroBatch),
		positive("--learning-rate", c.LearningRate), positive("--min-snr", c.MinSNR), positive("--save-every", c.SaveEvery),
		asUsage(config.Within("--bits", valueOr(c.Bits, 16), 8, 16)), checkPlot(c.Plot), asUsage(sizeErr), asUsage(flags.Check()))
}

func (c *trainCommand) budget() diffusion.Budget {
	return diffusion.Budget{Steps: valueOr(c.Steps, 0), Time: valueOr(c.Time, 0)}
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
	if err == nil && !recipe.Same(run.Recipe()) {
		err = usagef("the run in %s began with another --batch, --seed or --flip, or other flags for the model and loss: leave those out to resume it", c.Out)
	}
	if err != nil {
		return nil, cmp.Or(err, run.Close())
	}
	return run, nil
}

// recipe applies the flags that a resumed run cannot change.
func (c *trainCommand) recipe(g *globals, r diffusion.Recipe) (diffusion.Recipe, error) {
	r.Batch, r.Seed = valueOr(c.Batch, r.Batch), valueOr(g.Seed, r.Seed)
	if r.Flip = r.Flip || c.Flip; c.Model == "" {
		return c.adjust(r), nil
	}
	config, err := diffusion.ReadUNetConfig(c.Model)
	if r.UNet != nil {
		config.SampleSize = cmp.Or(config.SampleSize, r.UNet.SampleSize)
	}
	r.UNet = &config
	return c.adjust(r), err
}

func announceTraining(g *globals, m *diffusion.Model, recipe diffusion.Recipe, images *datasets.Images, device string) {
	parameters, verb := m.Weights.Count(), "Training"
	if m.Text != nil && m.Text.Learnt() {
		parameters += m.Text.Weights.Count()
	}
	if recipe.From != "" {
		verb = "Fine-tuning"
	}
	g.note("%s %s on %s of %v, %s, on %s", verb, plural(parameters, "parameter"), plural(images.Count, "image"), cmp.Or(m.Size, m.UNet.SampleSize), describeConditions(m), device)
	g.note("The network predicts %s", describePrediction(m.Schedule.Prediction))
	if m.Size != (nn.Size{}) {
		g.note("The U-Net works at %v, which it can halve, and samples are cropped to %v", m.UNet.SampleSize, m.Size)
	}
	if images.Captions != nil && m.Text == nil && !recipe.Unconditional {
		g.note("The captions are not used, since this model has no cross-attention")
	}
	if m.Text != nil && m.Text.Learnt() {
		if cut := m.Text.Shortened(images.Captions); cut > 0 {
			g.note("Words are left out of %s, since the encoder reads the first %d and knows the %d commonest", plural(cut, "caption"), text.MaxTokens, text.MaxVocabulary)
		}
	}
	if _, share := g.ranks.Part(recipe.Batch); recipe.MicroBatch > 0 && recipe.MicroBatch < share {
		g.note("Each batch of %d goes through in parts of %d", recipe.Batch, recipe.MicroBatch)
	}
	if idle := g.ranks.Size() - recipe.Batch; idle > 0 {
		g.note("A batch of %d leaves %s with no image: --batch is for all ranks together", recipe.Batch, plural(idle, "rank"))
	}
}

func describePrediction(prediction string) string {
	return map[string]string{
		diffusion.PredictNoise:    "the noise (epsilon)",
		diffusion.PredictVelocity: "the velocity (v)",
		diffusion.PredictImage:    "the image (x0)",
	}[prediction]
}

func describeConditions(m *diffusion.Model) string {
	switch {
	case m.Text != nil && m.Text.Learnt():
		return "with captions in a vocabulary of " + plural(len(m.Text.Vocabulary), "word")
	case m.Text != nil:
		return fmt.Sprintf("with embeddings of %d×%d", m.Text.Tokens, m.Text.Width)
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
		Out         string   `json:"out"`
		Device      string   `json:"device"`
		Steps       int      `json:"steps"`
		Loss        *float64 `json:"loss"` // the mean over the last tenth of the new steps
		HeldOutLoss *float64 `json:"held_out_loss,omitempty"`
		Seconds     float64  `json:"seconds"`
		Ranks       int      `json:"ranks"`
		// The shares of a step's time, with several ranks.
		Communicating *float64 `json:"communicating,omitempty"`
		Waiting       *float64 `json:"waiting,omitempty"`
	}{Out: c.Out, Device: device, Steps: s.Steps, Seconds: took.Seconds(), Ranks: g.ranks.Size()}
	message := fmt.Sprintf("Trained to step %d in %v.", s.Steps, took.Round(time.Second/10))
	if s.Steps == first {
		message = fmt.Sprintf("The run had already finished, at step %d. To train on, give a larger --steps or another --time.", s.Steps)
	}
	if len(s.Losses) > 0 {
		result.Loss = new(stat.Mean(s.Losses[max(len(s.Losses)-1-cmp.Or(s.Steps-first, s.Steps)/10, 0):], nil))
		message += fmt.Sprintf(" The loss is %.4f.", *result.Loss)
		if loss, ok := s.HeldOutLosses[s.Steps]; ok {
			result.HeldOutLoss, message = &loss, message+fmt.Sprintf(" On held-out images it is %.4f.", loss)
		}
		if c.Plot != "" {
			if err := chart.Loss(c.Plot, s.Losses, s.HeldOutLosses); err != nil {
				return err
			}
		}
	}
	if t := s.Timing; g.ranks.Size() > 1 && t.Steps > 0 {
		result.Communicating, result.Waiting = new(float64(t.Communicating)/float64(t.Steps)), new(float64(t.Waiting)/float64(t.Steps))
		message += fmt.Sprintf("\nOf a step's time, %.1f%% went to communicating, and %.1f%% to waiting for slower ranks.", 100**result.Communicating, 100**result.Waiting)
	}
	return g.report(result, fmt.Sprintf("%s\nThe model and its pictures are in %s. To draw more: mote sample %[2]s", message, c.Out))
}
