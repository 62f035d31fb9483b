package diffusion

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/nn"
	"github.com/mote/mote/ranks"
)

// HeldOutEvery is the number of steps between measurements of the loss on held-out images.
const HeldOutEvery = 200

// heldOut measures the training loss of the moving average on one fixed batch, with fixed
// timesteps and noise, so that two measurements differ only by the weights.
type heldOut struct {
	batches *batches
	plan    *nn.Plan
	loss    nn.Value
}

// HoldOut has Train measure the loss on images that it does not learn from. It keeps
// them, and they change no weight.
func (t *Trainer) HoldOut(data datasets.Data) error {
	images := examplesOf(data)
	if err := images.Check(); err != nil {
		return err
	}
	m, own := t.model, t.batches.data
	switch {
	case !slices.Equal(images.Shape, own.Shape):
		return errors.New("the held-out images are of another size, or have other channels, than the training images")
	case m.Given != nil && (images.Given == nil || !slices.Equal(images.Given.Shape, m.Given.Shape)):
		return fmt.Errorf("the held-out images need given ones of %v, as the training images have", m.Given.Shape)
	case m.Classes > 0 && (images.Labels == nil || images.Classes > m.Classes):
		return fmt.Errorf("the held-out images need labels below %d, as the training images have", m.Classes)
	case m.Text != nil && images.Captions == nil:
		return errors.New("the held-out images need captions, as the training images have")
	}
	// Four batches cost under 1% of the steps between two measurements.
	recipe := t.recipe
	recipe.Batch, recipe.Seed = min(4*recipe.Batch, 1024), 0
	if len(images.Shape) == 1 { // The loss of so few values would be mostly noise.
		recipe.Batch = 4096
	}
	if m.hasFrozenParts() { // Only a batch of them is used, so no more are encoded.
		images = images.View(images.Spread(recipe.Batch))
	}
	latents, err := t.preparation.encode(t.device, m, images, false)
	if err != nil {
		return err
	}
	b := &batches{
		recipe: &recipe, data: images, latents: latents, model: m, draw: t.batches.draw,
		ranks: t.ranks, rows: min(t.MicroBatch(), 64), heldOut: true,
	}
	weights, err := t.net.Read(nn.Average)
	if err != nil {
		return err
	}
	if err := recipe.checkCaptions(m.Text, images); err != nil {
		return err
	}
	g := nn.NewGraph()
	loss := b.loss(g)
	plan, err := nn.Compile(t.device, g, weights, loss)
	if err != nil {
		return fmt.Errorf("cannot measure the held-out loss: %w", err)
	}
	t.heldOut.close()
	t.heldOut = &heldOut{b, plan, loss}
	return b.start(plan)
}

func (h *heldOut) measure(net *nn.Trainer) (*float64, error) {
	weights, err := net.Read(nn.Average)
	if err != nil {
		return nil, err
	}
	if err := h.plan.SetWeights(weights); err != nil {
		return nil, err
	}
	sum, loss := 0.0, make([]float32, 1)
	for part := range h.batches.parts() {
		if err := h.batches.send(h.plan, 0, part); err != nil {
			return nil, err
		}
		if err := h.plan.Compute(h.loss, loss); err != nil {
			return nil, err
		}
		sum += float64(loss[0])
	}
	sums, err := ranks.Collect(h.batches.ranks, math.Float64bits(sum)) // JSON has no NaN
	sum = 0
	for _, bits := range sums {
		sum += math.Float64frombits(bits)
	}
	return &sum, err
}

func (h *heldOut) close() {
	if h != nil {
		h.plan.Close()
	}
}
