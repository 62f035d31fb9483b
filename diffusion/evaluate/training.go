package evaluate

import (
	"context"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// recipeVersion keys the cache, so any change to a network or its training needs a new number.
func recipeVersion(images *datasets.Images) int {
	if needsShape(images) {
		return 2
	}
	return 1
}

const (
	mostSteps    = 2500
	warmUp       = 50
	learningRate = 3e-3

	// On small sets of coloured shapes, a heavier outline hid blur, and heavier flaws cost accuracy.
	outlineWeight   = 2
	extraFlawWeight = 3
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
	if c.learnsShape {
		loss = g.Add(loss, g.Affine(outlineWeight, 0, summed(n.outline, l.outlines)))
		loss = g.Add(loss, g.Affine(extraFlawWeight, 0, summed(n.flaws, l.flaws)))
	}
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
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := l.send(trainer.Plan); err != nil {
			return nil, err
		}
		if err := trainer.Step(rate, 0); err != nil {
			return nil, err
		}
		report(progress, step+1, steps)
	}
	c.weights, err = trainer.Read(nn.Live)
	return c, err
}
