package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Trainer fits a model to images.
type Trainer struct {
	recipe     Recipe
	model      *Model
	parameters int
	batches    *batches
	net        *nn.Trainer

	trend     trend
	firstStep int           // at which the budget began
	elapsed   time.Duration // of the budget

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
func (t *trend) add(r nn.Result, batch int) bool {
	t.Recent += (r.Loss - t.Recent) * min(max(float64(batch)/128, 1.0/32), 1.0/4)
	t.Best = min(t.Best, t.Recent)
	return t.Recent < max(4*t.Best, t.Best+0.25) && r.GradientNorm <= math.MaxFloat32
}

// NewTrainer compiles a model with random weights. It keeps the images.
func NewTrainer(device kernels.Device, images *datasets.Images, recipe Recipe) (*Trainer, error) {
	if err := cmp.Or(recipe.Check(), images.Validate()); err != nil {
		return nil, err
	}
	model, err := recipe.model(images)
	if err != nil {
		return nil, err
	}
	queue := min(device.Traits().Queue, nn.Remembered)
	t := &Trainer{recipe: recipe, model: model, trend: trend{1, 1}, steps: make([]Step, queue), results: make([]nn.Result, queue)}
	t.batches = &batches{recipe: &t.recipe, images: images, model: model, objective: newObjective(recipe.Schedule, recipe.PlainLoss)}
	if err := t.compile(device); err != nil {
		return nil, explainSize(err, "train", recipe.Batch, 5*4*t.parameters+min(len(images.Pixels), residentBytes))
	}
	t.recipe.LearningRate = cmp.Or(recipe.LearningRate, suitedRate(model.UNet, recipe.Batch))
	return t, nil
}

func (t *Trainer) compile(device kernels.Device) error {
	g := nn.NewGraph()
	loss := t.batches.loss(g)
	weights, err := nn.NewWeights(g.Params())
	if err := cmp.Or(g.Err(), err); err != nil {
		return err
	}
	t.parameters = weights.Count()
	// Five copies train, and saving four of them makes two more of each.
	if err := memory.Check(fmt.Sprintf("training %d parameters", t.parameters), 13*4*int64(t.parameters)); err != nil {
		return err
	}
	if t.net, err = nn.NewTrainer(device, g, weights, t.recipe.Optimiser, loss); err != nil {
		return err
	}
	err = cmp.Or(initialise(weights, t.recipe.Seed), t.net.Write(nn.Live, weights), t.net.Write(nn.Average, weights), t.batches.start(t.net.Plan))
	if err != nil {
		t.Close()
	}
	return err
}

// initialise starts each residual branch, and the output, at zero, as Ho et al. do.
func initialise(weights *nn.Weights, seed uint64) error {
	weights.Randomize(seed)
	for _, p := range weights.Params() {
		if strings.Contains(p.Name, ".conv2.") || strings.Contains(p.Name, ".to_out.") || strings.HasPrefix(p.Name, "conv_out.") {
			values := weights.Get(p.Name)
			values.Zero()
			if err := weights.Set(p.Name, values); err != nil {
				return err
			}
		}
	}
	return nil
}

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
	began := time.Now().Add(-t.elapsed)
	for n := 1; t.Spent() < 1; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if t.recipe.Budget.Time == 0 {
			n = min(n, t.recipe.Budget.Steps-t.Steps())
		}
		started := time.Now()
		steps, err := t.take(n)
		if err != nil {
			return err
		}
		n = max(min(n*int(betweenWaits)/int(time.Since(started)+1), len(t.steps)), 1)
		if t.elapsed = time.Since(began); progress != nil {
			if err := progress(steps); err != nil {
				return err
			}
		}
	}
	return nil
}

// take starts n steps, and then waits for them.
func (t *Trainer) take(n int) ([]Step, error) {
	steps := t.steps[:n]
	for i := range steps {
		done := t.Steps()
		steps[i] = Step{Number: done + 1, Spent: t.Spent(), LearningRate: t.recipe.learningRate(done-t.firstStep, t.Spent())}
		if err := t.batches.send(t.net.Plan, done); err != nil {
			return nil, err
		}
		if err := t.net.Step(steps[i].LearningRate, t.recipe.averageDecay(done)); err != nil {
			return nil, err
		}
	}
	if err := t.net.Results(t.results[:n]); err != nil {
		return nil, err
	}
	for i, r := range t.results[:n] {
		if steps[i].Result = r; !t.trend.add(r, t.recipe.Batch) {
			return nil, &DivergedError{steps[i], t.recipe.LearningRate}
		}
	}
	return steps, nil
}

// Model returns a copy of the model so far, with the moving average as its weights.
func (t *Trainer) Model() (*Model, error) {
	m := *t.model
	var err error
	m.Weights, err = t.net.Read(nn.Average)
	return &m, err
}

// Profile runs the last step's kernels again, and returns the time of each kind.
// That changes the weights, so it is for benchmarks.
func (t *Trainer) Profile() ([]nn.KernelTime, error) { return t.net.Profile() }

// Close frees the trainer's device memory.
func (t *Trainer) Close() { t.net.Close() }
