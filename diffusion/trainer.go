package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
	"github.com/mote/mote/ranks"
)

// Trainer fits a model to images or other examples.
type Trainer struct {
	device     kernels.Device
	ranks      *ranks.Group
	recipe     Recipe
	model      *Model
	parameters int
	batches    *batches
	net        *nn.Trainer
	heldOut    *heldOut // nil without such images

	preparation preparation        // of held-out images
	latents     *datasets.Examples // nil unless the model has a VAE

	trend     trend
	firstStep int           // at which the budget began
	elapsed   time.Duration // of the budget
	began     time.Time     // the budget, had it run without a break
	timing    Timing
	// reportEvery, if positive, ends a report of progress at each multiple of so many steps.
	reportEvery int

	// For the steps that the device takes between two waits.
	steps   []Step
	results []nn.Result
}

// Step is the record of one training step.
type Step struct {
	Number int // from 1
	nn.Result
	LearningRate float64
	Spent        float64 // the fraction of the budget, before this step
	// HeldOutLoss is measured every [HeldOutEvery] steps and at the end, and is otherwise nil.
	HeldOutLoss *float64
}

// Timing is how one rank's steps spent their time. Checkpoints and previews are no part of it.
type Timing struct {
	Steps time.Duration // in all
	// Communicating is the all-reduce of the gradients, with any copies from and to a GPU.
	// Waiting is for slower ranks, and for the few bytes by which the ranks keep in step.
	Communicating, Waiting time.Duration
}

// DivergedError says that training has blown up.
type DivergedError struct {
	Step         Step
	LearningRate float64 // the recipe's
}

func (e *DivergedError) Error() string {
	return fmt.Sprintf("training diverged at step %d, with a loss of %.3g: use a learning rate below %.3g", e.Step.Number, e.Step.Loss, e.LearningRate)
}

// trend follows the loss, which starts at 1, to tell a blow-up from noise.
type trend struct {
	Recent float64 `json:"recent"` // a moving average over about 128 images
	Best   float64 `json:"best"`   // its lowest value so far
}

// add reports whether training is still sound after a step.
// Among unbounded examples one outlier can give any loss, so there only a lasting rise counts.
func (t *trend) add(r nn.Result, batch int, unbounded bool) bool {
	if unbounded {
		r.Loss, batch = min(r.Loss, 8*t.Best+1), 1
	}
	t.Recent += (r.Loss - t.Recent) * min(max(float64(batch)/128, 1.0/32), 1.0/4)
	t.Best = min(t.Best, t.Recent)
	return t.Recent < max(4*t.Best, t.Best+0.25) && r.GradientNorm <= math.MaxFloat32
}

// NewTrainer compiles a model with random weights, or those of the recipe's checkpoint.
// It keeps the data.
func NewTrainer(device kernels.Device, data datasets.Data, recipe Recipe) (*Trainer, error) {
	return newTrainer(preparation{ctx: context.Background()}, nil, device, examplesOf(data), recipe)
}

// newTrainer compiles for one rank's part of each batch.
func newTrainer(p preparation, group *ranks.Group, device kernels.Device, data *datasets.Examples, recipe Recipe) (*Trainer, error) {
	if err := cmp.Or(recipe.Check(), data.Check()); err != nil {
		return nil, err
	}
	recipe = recipe.folded()
	base, err := recipe.adopt(data)
	if err != nil {
		return nil, err
	}
	if recipe, err = recipe.suited(p, data); err != nil {
		return nil, err
	}
	model, err := recipe.model(p, data)
	if err != nil {
		return nil, err
	}
	weights, err := startingWeights(model, base, recipe.Seed)
	if err != nil {
		return nil, err
	}
	queue := min(device.Traits().Queue, nn.MaxResults)
	if group.Size() > 1 { // ranks meet at every step
		queue = 1
	}
	t := &Trainer{
		device: device, ranks: group, recipe: recipe, model: model, parameters: weights.Count(),
		trend: trend{1, 1}, steps: make([]Step, queue), results: make([]nn.Result, queue),
		preparation: preparation{ctx: p.ctx, Frozen: p.Frozen},
	}
	if t.latents, err = p.encode(device, model, data, recipe.Flip); err != nil {
		return nil, err
	}
	if err := t.fit(data, weights); err != nil {
		return nil, err
	}
	t.recipe.LearningRate = cmp.Or(recipe.LearningRate, recipe.suitedRate(model))
	return t, nil
}

// MicroBatch returns the number of images that are on the device at once.
func (t *Trainer) MicroBatch() int { return t.batches.rows }

// Parameters returns the number of learnt values.
func (t *Trainer) Parameters() int { return t.parameters }

// Steps returns the number of steps taken.
func (t *Trainer) Steps() int { return t.net.Steps }

// Spent returns the fraction of the budget that is gone.
func (t *Trainer) Spent() float64 {
	if budget := t.recipe.Budget; budget.Time > 0 {
		return min(float64(t.elapsed)/float64(budget.Time), 1)
	}
	if t.Steps() >= t.recipe.Budget.Steps {
		return 1
	}
	return float64(t.Steps()-t.firstStep) / float64(t.recipe.Budget.Steps-t.firstStep)
}

// Train takes steps until the budget is spent, the context ends or progress, which
// may be nil, fails. It can be called again to go on. progress gets the steps since
// its last call: one on the CPU, and several on a device that works ahead.
func (t *Trainer) Train(ctx context.Context, progress func([]Step) error) error {
	const betweenWaits = 100 * time.Millisecond
	t.began = time.Now().Add(-t.elapsed)
	for n := 1; t.Spent() < 1; {
		if err := stopped(ctx, t.ranks); err != nil {
			return err
		}
		if t.recipe.Budget.Time == 0 {
			n = min(n, t.recipe.Budget.Steps-t.Steps())
		}
		if t.reportEvery > 0 {
			n = min(n, t.reportEvery-t.Steps()%t.reportEvery)
		}
		started := time.Now()
		steps, err := t.takeTimed(ctx, min(n, HeldOutEvery-t.Steps()%HeldOutEvery))
		if err != nil {
			return err
		}
		if len(steps) == 0 {
			return stopped(ctx, t.ranks)
		}
		n = max(min(n*int(betweenWaits)/int(time.Since(started)+1), len(t.steps)), 1)
		if t.elapsed, err = t.clock(); err != nil {
			return err
		}
		if t.heldOut != nil && (t.Steps()%HeldOutEvery == 0 || t.Spent() == 1) {
			if steps[len(steps)-1].HeldOutLoss, err = t.heldOut.measure(t.net); err != nil {
				return err
			}
		}
		if progress != nil {
			if err := progress(steps); err != nil {
				return err
			}
		}
	}
	return nil
}

// clock returns the time since the budget began, as every rank has it.
func (t *Trainer) clock() (time.Duration, error) {
	elapsed, err := t.ranks.Max(int64(time.Since(t.began)))
	return time.Duration(elapsed), err
}

func (t *Trainer) takeTimed(ctx context.Context, n int) ([]Step, error) {
	began, exchanging, waited := time.Now(), t.net.Exchanging(), t.ranks.Waited()
	steps, err := t.take(ctx, n)
	exchanging, waited = t.net.Exchanging()-exchanging, t.ranks.Waited()-waited
	t.timing = Timing{t.timing.Steps + time.Since(began), t.timing.Communicating + exchanging - waited, t.timing.Waiting + waited}
	return steps, err
}

// take starts n steps, and then waits for them. It takes fewer if the context ends
// between the parts of a batch, unless other ranks are counting on it.
func (t *Trainer) take(ctx context.Context, n int) ([]Step, error) {
	steps := t.steps[:0]
	for range n {
		done := t.Steps()
		step := Step{Number: done + 1, Spent: t.Spent(), LearningRate: t.recipe.learningRate(done-t.firstStep, t.Spent())}
		whole, err := t.accumulate(ctx)
		if !whole && err == nil {
			break
		}
		if err == nil {
			err = t.net.Step(step.LearningRate, t.recipe.averageDecay(done))
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	if err := t.net.Results(t.results[:len(steps)]); err != nil {
		return nil, err
	}
	for i, r := range t.results[:len(steps)] {
		steps[i].Result = r
		if !t.trend.add(r, t.recipe.Batch, t.model.Floats) {
			return nil, &DivergedError{steps[i], t.recipe.LearningRate}
		}
	}
	return steps, nil
}

// accumulate adds up all parts of the next batch but the last, and sends that one.
func (t *Trainer) accumulate(ctx context.Context) (whole bool, err error) {
	t.net.Discard() // whatever an abandoned step left
	for part := 0; ; part++ {
		if err := t.batches.send(t.net.Plan, t.Steps(), part); err != nil || part == t.batches.parts()-1 {
			return err == nil, err
		}
		if err := t.net.Accumulate(); err != nil || ctx.Err() != nil && t.ranks.Size() == 1 {
			return false, err
		}
	}
}

// Model returns a copy of the model so far, with the moving average as its weights.
func (t *Trainer) Model() (*Model, error) {
	average, err := t.net.Read(nn.Average)
	if err != nil {
		return nil, err
	}
	return t.model.withWeights(average)
}

// Profile runs the last step's kernels again, and returns the time of each kind.
// That changes the weights, so it is for benchmarks.
func (t *Trainer) Profile() ([]nn.KernelTime, error) { return t.net.Profile() }

// Close frees the trainer's device memory.
func (t *Trainer) Close() {
	t.heldOut.close()
	t.net.Close()
}
