package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/session"
)

// Trouble is the kind of a warning that training goes on after. See [diffusion.TrainOptions].
const Trouble advice.Kind = "training"

// Training is where a run stands after a [TrainJob].
type Training struct {
	Out      string `json:"out"`
	Device   string `json:"device"`
	Steps    int    `json:"steps"`
	NewSteps int    `json:"-"` // those of this call
	// Loss is the mean over the last tenth of the new steps.
	Loss        *float64 `json:"loss"`
	HeldOutLoss *float64 `json:"held_out_loss,omitempty"`
	// BestStep is that of the model in best/, if the run keeps one.
	BestStep int     `json:"best_step,omitempty"`
	Example  string  `json:"example"` // what one is: "image", "point", "series" or "field"
	Seconds  float64 `json:"seconds"`
	Ranks    int     `json:"ranks"`
	// Communicating and Waiting are shares of a step's time, with several ranks.
	Communicating *float64 `json:"communicating,omitempty"`
	Waiting       *float64 `json:"waiting,omitempty"`
}

// SavedError is an error or an interruption after which a run can be resumed.
type SavedError struct {
	Err  error
	Step int // that the folder holds
}

func (e *SavedError) Error() string { return fmt.Sprintf("%v; step %d is saved", e.Err, e.Step) }
func (e *SavedError) Unwrap() error { return e.Err }

// Run starts or resumes a run in a folder. If the context ends, it saves a checkpoint. Ranks other than 0 get nil.
func (o TrainJob) Run(ctx context.Context) (_ *Training, err error) {
	leads := o.Ranks.Rank() == 0
	if !leads {
		o.Plot = ""
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	for _, name := range []*string{&o.TextEncoder, &o.VAE} { // The run must resume from any folder.
		if *name, err = hub.Absolute(*name); err != nil {
			return nil, err
		}
	}
	device, err := o.Open(kernels.Work{Seconds: math.Inf(1)})
	if err != nil {
		return nil, err
	}
	if o.From, err = localCheckpoint(ctx, o.Session, o.From); err != nil {
		return nil, err
	}
	source, err := o.source(ctx, diffusion.Source{Floats: true})
	if err != nil {
		return nil, err
	}
	var run *diffusion.Run
	if leads {
		if run, err = o.openRun(source); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, run.Close()) }()
	}
	if run, err = diffusion.ShareRun(o.Ranks, run); err != nil {
		return nil, err
	}
	if source, err = o.source(ctx, run.Source()); err != nil {
		return nil, err
	}
	set, err := o.openTrainingSet(ctx, source, run.Recipe())
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, set.Close()) }()

	train, held := set.Examples()
	var first int
	var recentLoss float64
	began := time.Now()
	summary, err := run.Train(ctx, device, train, diffusion.TrainOptions{
		Budget: o.budget(), LearningRate: optional.Or(o.LearningRate, 0), MicroBatch: optional.Or(o.MicroBatch, 0),
		Source: &source, Embeddings: o.Embeddings, HeldOut: held, SaveEvery: optional.Or(o.SaveEvery, 0),
		Frozen: frozen(o.Session, o.TextEncoder, o.VAE),
		Keep:   diffusion.Keep{Best: o.KeepBest, Every: optional.Or(o.KeepEvery, 0)},
		Warn:   func(err error) { o.Warn(advice.Warning{Kind: Trouble, Err: err}) },
		Start: func(m *diffusion.Model, steps int, spent float64) {
			first = steps
			if o.Started != nil {
				o.Started()
			}
			o.announceTraining(m, run.Recipe(), train, device, steps)
			o.Report(session.Progress{Fraction: spent, Units: "steps"})
		},
		Progress: func(s diffusion.Step) {
			recentLoss += (s.Loss - recentLoss) / float64(min(s.Number-first, 10))
			status := fmt.Sprintf("step %d  loss %.4f", s.Number, recentLoss)
			o.Report(session.Progress{Fraction: s.Spent, Count: float64(s.Number - first), Units: "steps", Status: status})
		},
	})
	switch {
	case err != nil && leads && summary.Steps > 0:
		return nil, &SavedError{err, summary.Steps}
	case err != nil || !leads:
		return nil, err
	}
	t := &Training{Out: o.Out, Device: device.String(), Seconds: time.Since(began).Seconds(), Ranks: o.Ranks.Size()}
	t.summarise(summary, first)
	t.Example = train.Noun()
	if best, err := diffusion.ReadBest(o.Out); err == nil {
		t.BestStep = best.Step
	}
	if o.Plot == "" || t.Loss == nil {
		return t, nil
	}
	return t, chart.Loss(o.Plot, summary.Losses, summary.HeldOutLosses)
}

func (t *Training) summarise(s diffusion.Summary, first int) {
	t.Steps, t.NewSteps = s.Steps, s.Steps-first
	if len(s.Losses) > 0 {
		tenth := 1 + cmp.Or(t.NewSteps, s.Steps)/10
		t.Loss = new(stat.Mean(s.Losses[max(len(s.Losses)-tenth, 0):], nil))
	}
	if loss, ok := s.HeldOutLosses[s.Steps]; ok {
		t.HeldOutLoss = &loss
	}
	if whole := float64(s.Timing.Steps); t.Ranks > 1 && whole > 0 {
		t.Communicating = new(float64(s.Timing.Communicating) / whole)
		t.Waiting = new(float64(s.Timing.Waiting) / whole)
	}
}

// openRun resumes a run, or starts one. With a budget or a recipe, Resume also starts a run that
// never began, so that one call can be repeated until it is done.
func (o TrainJob) openRun(source diffusion.Source) (*diffusion.Run, error) {
	base, checksum, err := o.baseRecipe()
	if err != nil {
		return nil, err
	}
	if !o.Resume || !diffusion.HasRun(o.Out) && (o.budget() != diffusion.Budget{} || o.Recipe != "") {
		source.RecipeChecksum = checksum
		return o.createRun(source, base)
	}
	run, err := diffusion.OpenRun(o.Out)
	if err != nil {
		return nil, err
	}
	recipe, err := o.recipe(run.Recipe())
	if checksum != "" && checksum != run.Source().RecipeChecksum {
		err = advice.Usagef("the run in %s did not begin with the recipe that %s now holds: leave %v out to resume it", o.Out, o.Recipe, option("Recipe"))
	}
	if err == nil && !recipe.Same(run.Recipe()) {
		err = advice.Usagef("the run in %s began with another %v, %v or %v, or other settings for the model and loss: "+
			"leave those out to resume it", o.Out, option("Batch"), option("Seed"), option("Flip"))
	}
	if err != nil {
		return nil, cmp.Or(err, run.Close())
	}
	return run, nil
}

func (o TrainJob) createRun(source diffusion.Source, base diffusion.Recipe) (*diffusion.Run, error) {
	recipe, err := o.recipe(base)
	if err != nil {
		return nil, err
	}
	recipe.Budget = cmp.Or(o.budget(), recipe.Budget)
	recipe.LearningRate = optional.Or(o.LearningRate, recipe.LearningRate)
	run, err := diffusion.CreateRun(o.Out, source, recipe)
	if errors.Is(err, diffusion.ErrRunExists) {
		err = advice.Errorf("%s already holds a run: add %v to go on with it, or choose another %v", o.Out, option("Resume"), option("Out"))
	}
	return run, err
}

func (o TrainJob) openTrainingSet(ctx context.Context, source diffusion.Source, recipe diffusion.Recipe) (*imageset.Set, error) {
	options, err := recipe.Suit(source.Options())
	if err != nil {
		return nil, err
	}
	published, err := o.Ranks.Any(source.Data != "" && !filepath.IsAbs(source.Data) && !disk.Holds(source.Data))
	if err != nil {
		return nil, err
	}
	if !published {
		return openSet(ctx, o.Session, source.Data, options, o.Plot)
	}
	var set *imageset.Set
	err = o.inTurns(func() (err error) {
		set, err = openSet(ctx, o.Session, source.Data, options, o.Plot)
		return err
	})
	if err != nil && set != nil {
		return nil, cmp.Or(err, set.Close())
	}
	return set, err
}

// inTurns calls fetch on rank 0, then on the first rank of each other machine, and then on the
// rest. So what fetch downloads comes once to a cache, whether or not the machines share it.
func (o TrainJob) inTurns(fetch func() error) error {
	own := min(o.Ranks.Rank(), 1) + min(o.LocalRank, 1)
	for turn := range 3 {
		if turn == own {
			if err := fetch(); err != nil {
				return err
			}
		}
		if _, err := o.Ranks.Max(0); err != nil { // This is a barrier.
			return err
		}
	}
	return nil
}
