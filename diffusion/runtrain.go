package diffusion

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
)

// TrainOptions adjusts [Run.Train]. Only Budget and LearningRate change the result.
type TrainOptions struct {
	// Budget, if set and not the run's own, replaces it: the run goes on from its
	// checkpoint under a new warm-up and decay, to that step or for that much longer.
	Budget Budget
	// LearningRate, if set, replaces the recipe's, as a run that has diverged needs.
	LearningRate float64
	// Source, if set, records that the images have moved.
	Source *Source
	// SaveEvery is the time between checkpoints; 0 for a minute.
	SaveEvery time.Duration
	// Start, if set, is called once before the first step, with the model so far.
	Start func(m *Model, steps int, spent float64)
	// Progress, if set, is called after each step.
	Progress func(Step)
}

// Summary is where a run stands.
type Summary struct {
	Steps  int       // that the folder's checkpoint holds
	Losses []float64 // of each step taken, from the first
}

// Train goes on from the last checkpoint until the budget is spent. If the context
// ends, it saves a checkpoint and returns the context's error. After any error the
// folder keeps its last checkpoint.
//
// Under a budget of steps the result has the same bytes however often the run is
// stopped, given the same device and number of threads.
func (r *Run) Train(ctx context.Context, device kernels.Device, images *datasets.Images, options TrainOptions) (Summary, error) {
	t, err := r.restore(device, images, options)
	if err != nil {
		return Summary{}, err
	}
	defer t.Close()
	s := &session{Run: r, device: device, trainer: t, saved: t.Steps()}
	if s.metrics, err = openMetrics(r.path(metricsFile), t.Steps()); err != nil {
		return Summary{}, err
	}
	err = s.train(ctx, options)
	err = cmp.Or(err, s.metrics.file.Close())
	return Summary{s.saved, s.metrics.losses}, err
}

// restore returns a trainer at the last checkpoint, and records the plan that it follows.
func (r *Run) restore(device kernels.Device, images *datasets.Images, options TrainOptions) (*Trainer, error) {
	if !r.lock.Locked() {
		return nil, fmt.Errorf("the run in %s was closed", r.dir)
	}
	sum := checksum(images)
	if r.plan.Checksum != "" && r.plan.Checksum != sum {
		return nil, fmt.Errorf("the run in %s began on other images or labels: resume it with the same, or train in another folder", r.dir)
	}
	t, err := NewTrainer(device, images, r.plan.Recipe)
	if err != nil {
		return nil, err
	}
	if err := r.resume(t, sum, options); err != nil {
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
	plan := r.plan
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
	if options.Source != nil {
		plan.Source = *options.Source
	}
	// With the U-Net and the rate on record, a later mote that chooses others still resumes.
	plan.Checksum, plan.Recipe.UNet = checksum, &t.model.UNet
	r.plan = plan
	return r.savePlan()
}

func checksum(images *datasets.Images) string {
	hash := sha256.New()
	hash.Write(fmt.Append(nil, images.Count, images.Height, images.Width, images.Channels, images.Classes, images.Labels))
	hash.Write(images.Pixels)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// session is one call of Train.
type session struct {
	*Run
	device  kernels.Device
	trainer *Trainer
	metrics *metrics
	saved   int // the step of the last checkpoint
}

func (s *session) train(ctx context.Context, options TrainOptions) error {
	t := s.trainer
	if options.Start != nil {
		m, err := t.Model()
		if err != nil {
			return err
		}
		options.Start(m, t.Steps(), t.Spent())
	}
	lastSave := time.Now()
	err := t.Train(ctx, func(steps []Step) error {
		for _, step := range steps {
			if err := s.metrics.add(step); err != nil {
				return err
			}
			if options.Progress != nil {
				options.Progress(step)
			}
		}
		if t.Spent() == 1 || time.Since(lastSave) < cmp.Or(options.SaveEvery, time.Minute) {
			return nil
		}
		defer func() { lastSave = time.Now() }()
		return s.save(ctx)
	})
	if err != nil && !errors.Is(err, ctx.Err()) || t.Steps() == 0 {
		return err
	}
	return cmp.Or(s.save(ctx), err)
}

// save writes the state, which is all that resuming needs, and then what derives from it.
func (s *session) save(ctx context.Context) error {
	t := s.trainer
	if s.saved < t.Steps() {
		if err := s.metrics.file.Sync(); err != nil {
			return err
		}
		if err := t.saveState(s.path(stateFile)); err != nil {
			return err
		}
		s.saved = t.Steps()
	}
	m, err := t.Model()
	if err != nil {
		return err
	}
	if err := m.Save(s.dir); err != nil {
		return err
	}
	return s.draw(ctx, m)
}
