package evaluate

import (
	"cmp"
	"context"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// recipeVersion must grow with any change to the network or its training, since it keys the cache.
const recipeVersion = 1

const (
	mostSteps    = 2500
	warmUp       = 50
	learningRate = 3e-3
)

// TrainClassifier fits a classifier to images. It takes no seed, because scores can be
// compared only in the features of one classifier. progress may be nil.
func TrainClassifier(ctx context.Context, device kernels.Device, images *datasets.Images, progress func(done, total int)) (*Classifier, error) {
	c, err := newClassifier(images)
	if err != nil {
		return nil, err
	}
	c.weights.Randomize(0)
	g, rows := nn.NewGraph(), min(batch, images.Count)
	n := c.build(g, rows)
	l := newLessons(c, images, g, n)
	// On one-hot targets, squared error classifies about as well as cross-entropy does.
	summed := func(v nn.Value, target input) nn.Value {
		return g.Affine(float64(v.Len()/rows), 0, g.MeanSquaredError(v, target.Value))
	}
	loss := g.Add(g.Add(summed(n.scores, l.scores), summed(n.flaws, l.flaws)), g.MeanSquaredError(n.sketch, l.sketches.Value))
	optimiser := nn.DefaultAdamW()
	optimiser.WeightDecay = 0.05
	trainer, err := nn.NewTrainer(device, g, c.weights, optimiser, loss)
	if err != nil {
		return nil, err
	}
	defer trainer.Close()
	steps := min(images.Count, mostSteps) // at most 64 passes over the images
	for step := range steps {
		rate := learningRate * min(float64(step+1)/min(warmUp, float64(steps)/4), 1.5*float64(steps-step)/float64(steps), 1)
		if err := cmp.Or(ctx.Err(), l.send(trainer.Plan), trainer.Step(rate, 0)); err != nil {
			return nil, err
		}
		report(progress, step+1, steps)
	}
	c.weights, err = trainer.Read(nn.Live)
	return c, err
}
