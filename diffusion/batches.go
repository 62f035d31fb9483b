package diffusion

import (
	"math"
	"unsafe"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
	"github.com/mote/mote/ranks"
)

// A data set up to these sizes stays on the device. Of a larger one, each step sends its batch.
var residentBytes, residentImages = 256 << 20, 1 << 24 // float32 indices are exact to 2²⁴

// batches feeds a graph of the loss. A step's images, timesteps and noise depend only on
// the seed and the step's number, and not on how the batch is cut into parts, or over ranks.
type batches struct {
	recipe    *Recipe
	images    *datasets.Images
	model     *Model
	objective objective
	ranks     *ranks.Group
	rows      int  // of the graph: the size of a part
	heldOut   bool // it measures, so it has no dropout
	resident  bool

	feeds                                                feeds
	pixels                                               *feed
	indices, timesteps, labels, streams, blends, weights *feed
	velocityBlends, dropouts                             *feed // nil if the loss needs none
	captions                                             *text.Input
	image                                                []uint8 // one, before it goes on its canvas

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
	k := kernels.Pixels{Rows: rows, Images: rows, Cols: m.UNet.SampleSize.Height * m.UNet.SampleSize.Width * b.images.Channels}
	small := b.images.Pixels != nil && b.images.Count*k.Cols <= residentBytes && b.images.Count <= residentImages
	if b.resident = small && !b.recipe.Flip && !b.heldOut; b.resident {
		k.Images = b.images.Count
	}
	b.indices, b.pixels = b.feeds.input(g, "indices", rows), &feed{Value: g.Input("pixels", (k.Images*k.Cols+3)/4)}
	if !b.resident {
		b.feeds = append(b.feeds, b.pixels)
	}
	b.timesteps, b.weights = b.feeds.input(g, "timesteps", rows), b.feeds.input(g, "weights", rows)
	b.streams, b.blends = b.feeds.input(g, "streams", rows, philox.StreamWords), b.feeds.input(g, "blends", rows, 2)
	in := nn.Conditions{Timesteps: b.timesteps.Value}
	b.labels, in.Labels = b.feeds.labels(g, m, rows)
	if m.Text != nil {
		b.captions = m.Text.Input(g, rows)
		in.Context = b.captions.Features
	}
	if m.UNet.Dropout > 0 && !b.heldOut {
		b.dropouts = b.feeds.input(g, "dropouts", rows, philox.StreamWords)
		in.Dropout = b.dropouts.Value
	}

	clean := g.Apply("images", k, m.batchShape(rows), b.indices.Value, b.pixels.Value)
	noise := noiseLike(g, clean, b.streams)
	predicted, target := m.UNet.Build(g, mix(g, 0, b.blends, clean, noise), in), noise
	switch m.Schedule.Prediction {
	case PredictImage:
		target = clean
	case PredictVelocity:
		b.velocityBlends = b.feeds.input(g, "velocity blends", rows, 2)
		target = mix(g, 0, b.velocityBlends, clean, noise)
	}
	return g.WeightedSquaredError(b.weights.Value, predicted, target)
}

// start readies the feeds, once the graph is compiled.
func (b *batches) start(plan *nn.Plan) error {
	b.feeds.allocate()
	if !b.resident {
		b.image = make([]uint8, b.images.ImageSize())
		return nil
	}
	words := make([]float32, b.pixels.Len())
	extend(b.model.frame(), bytesOf(words), b.images.Pixels, b.images.Channels)
	return plan.Set(b.pixels.Value, words)
}

func bytesOf(words []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 4*len(words))
}

// send fills the inputs of one part of a step. The parts' losses add up to the batch's.
func (b *batches) send(plan *nn.Plan, step, part int) error {
	first, count := b.ranks.Part(b.recipe.Batch)
	for row := range b.rows {
		item := first + part*b.rows + row
		if err := b.fill(row, step, min(item, b.recipe.Batch-1)); err != nil {
			return err
		}
		if item >= first+count { // it pads the last part
			b.weights.values[row] = 0
		}
	}
	if b.captions != nil {
		if err := b.captions.Send(plan); err != nil {
			return err
		}
	}
	return b.feeds.send(plan)
}

// fill puts an item of a step's batch in a row of the feeds.
func (b *batches) fill(row, step, item int) error {
	r, m := b.recipe, b.model
	stream := func(purpose philox.Purpose) philox.Stream {
		return philox.Stream{Seed: r.Seed, Purpose: purpose, Item: uint32(item), Step: uint32(step)}
	}
	uniform := func(purpose philox.Purpose) float64 { return philox.Uniform(stream(purpose).Block(0)[0]) }

	// Each image takes its own stratum of the timesteps, which steadies the gradient.
	t := b.objective.timestep((float64(item) + uniform(philox.Timesteps)) / float64(r.Batch))
	signal, noise := float32(math.Sqrt(b.objective.alphaBars[t])), float32(math.Sqrt(1-b.objective.alphaBars[t]))
	b.timesteps.values[row], b.weights.values[row] = float32(t), float32(b.objective.weights[t]*(float64(b.rows)/float64(r.Batch)))
	copy(b.blends.row(row, b.rows), []float32{signal, noise})
	if b.velocityBlends != nil {
		copy(b.velocityBlends.row(row, b.rows), []float32{-noise, signal})
	}
	stream(philox.TrainingNoise).Encode(b.streams.row(row, b.rows))
	if b.dropouts != nil {
		stream(philox.Dropout).Encode(b.dropouts.row(row, b.rows))
	}

	image := b.imageAt(step*r.Batch + item)
	label, caption := m.Classes, ""
	if hidden := m.Guidable && !b.heldOut && uniform(philox.LabelDropout) < r.LabelDropout; !hidden {
		if m.Classes > 0 {
			label = b.images.Labels[image]
		}
		if m.Text != nil {
			caption = b.images.Captions[image]
		}
	}
	b.labels.values[row] = float32(label)
	if m.Text != nil {
		b.captions.Set(row, caption)
	}

	b.indices.values[row] = float32(image)
	if b.resident {
		return nil
	}
	b.indices.values[row] = float32(row)
	err := b.images.Read(b.image, image)
	if r.Flip && !b.heldOut && uniform(philox.Flips) < 0.5 {
		b.images.Format().Mirror(b.image)
	}
	f := m.frame()
	extend(f, bytesOf(b.pixels.values)[row*f.canvas.Height*f.canvas.Width*b.images.Channels:], b.image, b.images.Channels)
	return err
}

// imageAt returns the image at a position in the endless run of shuffled epochs.
func (b *batches) imageAt(position int) int {
	if epoch := position / b.images.Count; b.order == nil || epoch != b.epoch {
		random := philox.Stream{Seed: b.recipe.Seed, Purpose: philox.Shuffle, Step: uint32(epoch)}.Rand()
		b.epoch, b.order = epoch, random.Perm(b.images.Count)
	}
	return b.order[position%b.images.Count]
}
