package diffusion

import (
	"math"
	"unsafe"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// A data set up to these sizes stays on the device. Of a larger one, each step sends its batch.
var residentBytes, residentImages = 256 << 20, 1 << 24 // float32 indices are exact to 2²⁴

// batches feeds a training graph. A step's images, timesteps and noise depend only on
// the seed and the step's number.
type batches struct {
	recipe    *Recipe
	images    *datasets.Images
	model     *Model
	objective objective
	resident  bool

	feeds                                                feeds
	pixels                                               *feed
	indices, timesteps, labels, streams, blends, weights *feed

	epoch int
	order []int // of the images in that epoch
}

func (b *batches) imageSize() int { return len(b.images.Pixels) / b.images.Count }

// loss adds the forward process, the network and its error to a graph.
func (b *batches) loss(g *nn.Graph) nn.Value {
	batch := b.recipe.Batch
	k := kernels.Pixels{Rows: batch, Images: batch, Cols: b.imageSize()}
	if b.resident = len(b.images.Pixels) <= residentBytes && b.images.Count <= residentImages; b.resident {
		k.Images = b.images.Count
	}
	b.indices, b.pixels = b.feeds.input(g, "indices", batch), &feed{Value: g.Input("pixels", (k.Images*k.Cols+3)/4)}
	if !b.resident {
		b.feeds = append(b.feeds, b.pixels)
	}
	b.timesteps, b.weights = b.feeds.input(g, "timesteps", batch), b.feeds.input(g, "weights", batch)
	b.streams, b.blends = b.feeds.input(g, "streams", batch, philox.StreamWords), b.feeds.input(g, "blends", batch, 2)
	var labels nn.Value
	b.labels, labels = b.feeds.labels(g, b.model, batch)

	clean := g.Apply("images", k, b.model.batchShape(batch), b.indices.Value, b.pixels.Value)
	noise := noiseLike(g, clean, b.streams)
	predicted := b.model.UNet.Build(g, mix(g, 0, b.blends, clean, noise), b.timesteps.Value, labels)
	return g.WeightedSquaredError(b.weights.Value, predicted, noise)
}

// start readies the feeds, once the graph is compiled.
func (b *batches) start(plan *nn.Plan) error {
	if b.feeds.allocate(); !b.resident {
		return nil
	}
	words := make([]float32, b.pixels.Len())
	copy(bytesOf(words), b.images.Pixels)
	return plan.Set(b.pixels.Value, words)
}

func bytesOf(words []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 4*len(words))
}

// send fills the inputs of a step.
func (b *batches) send(plan *nn.Plan, step int) error {
	batch, size := b.recipe.Batch, b.imageSize()
	for i := range batch {
		stream := func(purpose philox.Purpose) philox.Stream {
			return philox.Stream{Seed: b.recipe.Seed, Purpose: purpose, Item: uint32(i), Step: uint32(step)}
		}
		uniform := func(purpose philox.Purpose) float64 { return philox.Uniform(stream(purpose).Block(0)[0]) }

		image := b.imageAt(step*batch + i)
		if b.indices.values[i] = float32(image); !b.resident {
			b.indices.values[i] = float32(i)
			copy(bytesOf(b.pixels.values)[i*size:], b.images.Pixels[image*size:][:size])
		}
		// Each image takes its own stratum of the timesteps, which steadies the gradient.
		t := b.objective.timestep((float64(i) + uniform(philox.Timesteps)) / float64(batch))
		alphaBar := b.objective.alphaBars[t]
		b.timesteps.values[i], b.weights.values[i] = float32(t), float32(b.objective.weights[t])
		copy(b.blends.row(i, batch), []float32{float32(math.Sqrt(alphaBar)), float32(math.Sqrt(1 - alphaBar))})
		stream(philox.TrainingNoise).Encode(b.streams.row(i, batch))
		switch {
		case b.model.Guidable && uniform(philox.LabelDropout) < b.recipe.LabelDropout:
			b.labels.values[i] = float32(b.model.Classes)
		case b.model.Classes > 0:
			b.labels.values[i] = float32(b.images.Labels[image])
		}
	}
	return b.feeds.send(plan)
}

// imageAt returns the image at a position in the endless run of shuffled epochs.
func (b *batches) imageAt(position int) int {
	if epoch := position / b.images.Count; b.order == nil || epoch != b.epoch {
		random := philox.Stream{Seed: b.recipe.Seed, Purpose: philox.Shuffle, Step: uint32(epoch)}.Rand()
		b.epoch, b.order = epoch, random.Perm(b.images.Count)
	}
	return b.order[position%b.images.Count]
}
