package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
)

// TrainOptions adjusts [Run.Train]. Only Budget and LearningRate change the result by more than rounding.
type TrainOptions struct {
	// Budget, if set and not the run's own, replaces it: the run goes on from its
	// checkpoint under a new warm-up and decay, to that step or for that much longer.
	Budget Budget
	// LearningRate, if set, replaces the recipe's, as a run that has diverged needs.
	LearningRate float64
	// MicroBatch, if set, replaces the recipe's.
	MicroBatch int
	// Source and Embeddings, if set, record that the images or the embeddings have moved.
	Source     *Source
	Embeddings string
	// Frozen reaches the recipe's text encoder and VAE. It records that either has moved.
	Frozen Frozen
	// HeldOut, if set, are examples to measure the loss on.
	HeldOut datasets.Data
	// SaveEvery is the time between checkpoints; 0 for a minute.
	SaveEvery time.Duration
	// Keep adds to the models that the run keeps, from now on.
	Keep Keep
	// Start, if set, is called once before the first step, with the model so far.
	Start func(m *Model, steps int, spent float64)
	// Progress, if set, is called after each step.
	Progress func(Step)
	// Warn, if set, is told of each trouble that training goes on after: an [*UnlockedError], a [*PictureError],
	// or a failure to write TensorBoard's events.
	Warn func(error)
}

// Summary is where a run stands.
type Summary struct {
	Steps  int       // that the folder's checkpoint holds
	Losses []float64 // of each step taken, from the first
	// HeldOutLosses has the loss on held-out images, by the steps at which it was measured.
	HeldOutLosses map[int]float64
	Timing        Timing // of this call
}

// Train goes on from the last checkpoint until the budget is spent. If the context
// ends, it saves a checkpoint and returns the context's error. After any error the
// folder keeps its last checkpoint.
//
// Under a budget of steps the result has the same bytes however often the run is
// stopped, given the same device and number of threads.
func (r *Run) Train(ctx context.Context, device kernels.Device, data datasets.Data, options TrainOptions) (Summary, error) {
	if options.Warn == nil {
		options.Warn = func(error) {}
	}
	if r.unlocked != nil {
		options.Warn(r.unlocked)
	}
	t, err := r.restore(ctx, device, examplesOf(data), options)
	if err != nil {
		return Summary{}, err
	}
	defer t.Close()
	s := &session{Run: r, device: device, trainer: t, saved: t.Steps(), warn: options.Warn, events: events{warn: options.Warn}}
	if !r.writes() {
		err = s.train(ctx, options)
		return Summary{Steps: s.saved, Timing: t.timing}, err
	}
	if s.metrics, err = openMetrics(r.path(metricsFile), t.Steps(), examplesOf(options.HeldOut) != nil); err != nil {
		return Summary{}, err
	}
	if t.Spent() < 1 {
		s.events.open(r.path(eventsDir), t.Steps())
		defer s.events.close()
	}
	t.reportEvery = r.plan.Keep.Every
	err = s.train(ctx, options)
	err = cmp.Or(err, s.metrics.file.Close())
	return Summary{s.saved, s.metrics.losses, s.metrics.heldOut, t.timing}, err
}

// restore returns a trainer at the last checkpoint, and records the plan that it follows.
func (r *Run) restore(ctx context.Context, device kernels.Device, images *datasets.Examples, options TrainOptions) (*Trainer, error) {
	if r.writes() && r.lock == nil {
		return nil, fmt.Errorf("the run in %s was closed", r.dir)
	}
	if err := images.Check(); err != nil {
		return nil, err
	}
	sum, err := images.Checksum(ctx)
	if err != nil {
		return nil, err
	}
	if r.plan.Checksum != "" && r.plan.Checksum != sum {
		return nil, fmt.Errorf("the run in %s began on other images or labels, or other captions: "+
			"resume it with the same, at the same size and with as many held out, or train in another folder", r.dir)
	}
	recipe := r.plan.Recipe
	recipe.MicroBatch, recipe.Embeddings = cmp.Or(options.MicroBatch, recipe.MicroBatch), cmp.Or(options.Embeddings, recipe.Embeddings)
	recipe.TextEncoder, recipe.VAE = cmp.Or(options.Frozen.TextEncoder, recipe.TextEncoder), cmp.Or(options.Frozen.VAE, recipe.VAE)
	saved, err := r.ranks.Any(r.writes() && exists(r.path(stateFile)))
	if err != nil {
		return nil, err
	}
	if saved {
		recipe.From = "" // the run has all that it took from there
	}
	kept := &latentFile{path: r.path(latentsFile), images: sum, writable: r.writes()}
	t, err := newTrainer(preparation{ctx, options.Frozen, kept}, r.ranks, device, images, recipe)
	if err != nil {
		return nil, err
	}
	if examplesOf(options.HeldOut) != nil {
		err = t.HoldOut(options.HeldOut)
	}
	if err == nil {
		err = r.checkRanks(ctx, t, sum, examplesOf(options.HeldOut))
	}
	if err == nil && r.writes() {
		err = r.resume(t, sum, options)
	}
	if err == nil {
		err = r.follow(t)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (r *Run) resume(t *Trainer, checksum string, options TrainOptions) error {
	if exists(r.path(stateFile)) {
		if err := t.loadState(r.path(stateFile)); err != nil {
			return fmt.Errorf("cannot resume, though the model may still be sampled: %w", err)
		}
	} else if exists(r.path(unetDir + "/" + weightsFile)) {
		return fmt.Errorf("%s is missing, and starting again would replace the trained model: restore it, or train in another folder", r.path(stateFile))
	}
	plan, err := r.plan.chosen(t)
	if err != nil {
		return fmt.Errorf("the run in %s %w", r.dir, err)
	}
	if budget := options.Budget; budget != (Budget{}) && budget != plan.Recipe.Budget {
		if budget.Time == 0 && budget.Steps < t.Steps() {
			return fmt.Errorf("the run in %s has already taken %d steps: ask for more than that", r.dir, t.Steps())
		}
		plan.Recipe.Budget, plan.FirstStep = budget, t.Steps()
	}
	plan.Recipe.LearningRate = cmp.Or(options.LearningRate, t.recipe.LearningRate)
	if err := plan.Recipe.Check(); err != nil {
		return err
	}
	if t.recipe, t.firstStep = plan.Recipe, plan.FirstStep; t.Steps() == t.firstStep {
		t.elapsed = 0
	}
	if plan.Keep, err = r.alsoKeep(options.Keep, t.heldOut != nil); err != nil {
		return err
	}
	if options.Source != nil {
		plan.Source = *options.Source
	}
	plan.Checksum = checksum
	r.plan = plan
	return r.savePlan()
}
