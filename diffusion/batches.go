package diffusion

import (
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/nn"
	"github.com/mote/mote/ranks"
)

// batches feeds a graph of the loss. A step's images, timesteps and noise depend only on
// the seed and the step's number, and not on how the batch is cut into parts, or over ranks.
type batches struct {
	recipe  *Recipe
	data    *datasets.Examples
	latents *datasets.Examples // nil unless the model has a VAE
	model   *Model
	draw    levelDraw
	ranks   *ranks.Group
	rows    int  // of the graph: the size of a part
	heldOut bool // it measures, so it has no dropout

	feeds                                                feeds
	source                                               source
	timesteps, labels, streams, blends, targets, weights *feed
	given                                                *floatSource  // nil without pairs
	variance                                             *varianceLoss // nil unless that is learnt
	dropouts                                             *feed         // nil if the loss needs none
	captions                                             *text.Input

	epoch int
	order []int // of the images in that epoch
}

// parts returns how many this rank takes. One that has no items takes a part of padding.
func (b *batches) parts() int {
	_, count := b.ranks.Part(b.recipe.Batch)
	return 1 + max(count-1, 0)/b.rows
}

// loss adds the forward process, the network and its error to a graph.
func (b *batches) loss(g *nn.Graph) nn.Value {
	rows, m := b.rows, b.model
	if b.latents != nil {
		values := b.feeds.input(g, "latents", m.batchShape(rows)...)
		b.source = latentSource{newFloatSource(b.latents, identity{}.Encode, m.frame(), values), b.data.Count}
	} else {
		b.source = newSource(g, &b.feeds, m, b.data, rows, !b.recipe.Flip && !b.heldOut)
	}
	b.timesteps, b.weights = b.feeds.input(g, "timesteps", rows), b.feeds.input(g, "weights", rows)
	b.streams, b.blends = b.feeds.input(g, "streams", rows, philox.StreamWords), b.feeds.input(g, "blends", rows, 2)
	b.targets = b.feeds.input(g, "targets", rows, 2)
	in := nn.Conditions{Timesteps: b.timesteps.Value}
	b.labels, in.Labels = b.feeds.labels(g, m, rows)
	if m.Text != nil {
		b.captions = m.Text.Input(g, rows)
		in.Context = b.captions.Features
	}
	if c, isUNet := m.unet(); (c.Dropout > 0 || !isUNet) && !b.heldOut {
		b.dropouts = b.feeds.input(g, "dropouts", rows, philox.StreamWords)
		in.Dropout = b.dropouts.Value
	}

	clean := b.source.examples()
	noise := noiseLike(g, clean, b.streams)
	x, target := mix(g, 0, b.blends, clean, noise), mix(g, 0, b.targets, clean, noise)
	if m.Given != nil {
		b.given = newGivenSource(g, &b.feeds, m, b.data.Given, rows)
		x = g.Join(-1, x, b.given.examples())
	}
	predicted, variance := m.predict(g, x, in)
	loss := g.WeightedSquaredError(b.weights.Value, predicted, target)
	if !m.learnsVariance() {
		return loss
	}
	b.variance = newVarianceLoss(g, &b.feeds, m.Schedule, rows)
	return g.Add(loss, b.variance.build(g, variance, predicted, target))
}

// start readies the feeds, once the graph is compiled.
func (b *batches) start(plan *nn.Plan) error {
	b.feeds.allocate()
	return b.source.start(plan)
}

// send fills the inputs of one part of a step. The parts' losses add up to the batch's.
func (b *batches) send(plan *nn.Plan, step, part int) error {
	first, count := b.ranks.Part(b.recipe.Batch)
	for row := range b.rows {
		item := first + part*b.rows + row
		share := float64(b.rows) / float64(b.recipe.Batch)
		if item >= first+count { // it pads the last part
			share = 0
		}
		if err := b.fill(row, step, min(item, b.recipe.Batch-1), share); err != nil {
			return err
		}
	}
	if b.captions != nil {
		if err := b.captions.Send(plan); err != nil {
			return err
		}
	}
	return b.feeds.send(plan)
}

// fill puts an item of a step's batch in a row of the feeds. share multiplies its loss.
func (b *batches) fill(row, step, item int, share float64) error {
	r, m := b.recipe, b.model
	stream := func(purpose philox.Purpose) philox.Stream {
		return philox.Stream{Seed: r.Seed, Purpose: purpose, Item: uint32(item), Step: uint32(step)}
	}
	uniform := func(purpose philox.Purpose) float64 { return philox.Uniform(stream(purpose).Block(0)[0]) }

	// Each image takes its own stratum of the timesteps, which steadies the gradient.
	l, weight := b.draw((float64(item) + uniform(philox.Timesteps)) / float64(r.Batch))
	b.timesteps.values[row], b.weights.values[row] = float32(l.Timestep), float32(weight*share)
	copy(b.blends.row(row, b.rows), []float32{float32(l.Signal), float32(l.Noise)})
	copy(b.targets.row(row, b.rows), []float32{float32(l.TargetSignal), float32(l.TargetNoise)})
	if b.variance != nil {
		b.variance.set(row, l, share)
	}
	stream(philox.TrainingNoise).Encode(b.streams.row(row, b.rows))
	if b.dropouts != nil {
		stream(philox.Dropout).Encode(b.dropouts.row(row, b.rows))
	}

	image := b.imageAt(step*r.Batch + item)
	label, caption := m.Classes, ""
	if hidden := m.Guidable && !b.heldOut && uniform(philox.LabelDropout) < r.LabelDropout; !hidden {
		if m.Classes > 0 {
			label = b.data.Labels[image]
		}
		if m.Text != nil {
			caption = b.data.Captions[image]
		}
	}
	b.labels.values[row] = float32(label)
	if m.Text != nil {
		b.captions.Set(row, caption)
	}

	mirrored := r.Flip && !b.heldOut && uniform(philox.Flips) < 0.5
	if b.given != nil {
		if err := b.given.fill(row, image, mirrored); err != nil {
			return err
		}
	}
	return b.source.fill(row, image, mirrored)
}

// imageAt returns the image at a position in the endless run of shuffled epochs.
func (b *batches) imageAt(position int) int {
	if epoch := position / b.data.Count; b.order == nil || epoch != b.epoch {
		random := philox.Stream{Seed: b.recipe.Seed, Purpose: philox.Shuffle, Step: uint32(epoch)}.Rand()
		b.epoch, b.order = epoch, random.Perm(b.data.Count)
	}
	return b.order[position%b.data.Count]
}
