package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Posterior draws the examples that could have given an observation, by the twisted diffusion sampler.
// The model needs no training for it. If it has a codec of the caller's, that must also be the [Operator] that decodes.
func (m *Model) Posterior(ctx context.Context, device kernels.Device, observation Observation, o PosteriorOptions) (*Posterior, error) {
	if err := m.checkWhole(); err != nil {
		return nil, err
	}
	decoder, err := m.decoder()
	if err != nil {
		return nil, err
	}
	v, err := newInversion(m, decoder, observation, o)
	if err != nil {
		return nil, err
	}
	batch := min(cmp.Or(o.Batch, defaultBatch(device, m)), v.options.FilterCount()*v.particles)
	if batch < v.particles { // Equal batches waste the least on padding the last.
		batch = 1 + (v.particles-1)/(1+(v.particles-1)/batch)
	} else {
		batch -= batch % v.particles
	}
	prior, err := newNetworkPrior(device, m, v.options.SampleOptions, batch)
	if err != nil {
		return nil, err
	}
	defer prior.plan.Close()
	v.prior = prior
	return v.run(ctx)
}

// decoder returns the operator from a canvas, whose channels come last, to an example.
func (m *Model) decoder() (chain, error) {
	f, channels, size := m.frame(), m.channels(), sizeOf(m.batchShape(1))
	crop := sparse{outer: 1, length: size, inner: 1}
	for c := range channels {
		for y := range f.image.Height {
			for x := range f.image.Width {
				crop.rows = append(crop.rows, []tap{{(y*f.canvas.Width+x)*channels + c, 1}})
			}
		}
	}
	decode, differentiable := m.Codec.(Operator)
	if m.Codec != nil && !differentiable {
		return chain{}, fmt.Errorf("a posterior needs the gradient of the codec %T: make it a diffusion.Operator that decodes", m.Codec)
	}
	return chain{[]Operator{crop}, []int{size, len(crop.rows)}}.then(decode)
}

// networkPrior is a model's denoiser under fixed conditions. Its examples are canvases, with their channels last.
type networkPrior struct {
	batch    int
	guidance float64

	plan                  *nn.Pullback
	feeds                 feeds
	x, timesteps, weights *feed
	image                 nn.Value
	padded                []float32 // a whole batch, for one that is not
}

func newNetworkPrior(device kernels.Device, m *Model, o SampleOptions, batch int) (*networkPrior, error) {
	if m.Text != nil && m.Guidable && len(o.Prompts) == 0 {
		o.Prompts = []string{""}
	}
	c, err := newConditions(device, m, o)
	if err != nil {
		return nil, err
	}
	if len(c.classes) == 0 {
		c.classes = []int{m.Classes}
	}
	g, p := nn.NewGraph(), &networkPrior{batch: batch, guidance: o.guidance(m)}
	p.x, p.timesteps = p.feeds.input(g, "x", m.batchShape(batch)...), p.feeds.input(g, "timesteps", batch)
	outputs, _ := c.denoise(g, batch, p.x.Value, p.timesteps.Value)
	p.weights = p.feeds.input(g, "weights", batch, 1+len(outputs))
	p.image = mix(g, 0, p.weights, slices.Concat([]nn.Value{p.x.Value}, outputs)...)
	if p.plan, err = nn.NewPullback(device, g, m.Weights, p.x.Value, p.image); err != nil {
		return nil, explainSize(err, "draw from the posterior", batch, 4*m.Weights.Count())
	}
	slices.Concat(p.feeds, c.feeds).allocate()
	p.padded = make([]float32, p.x.Len())
	for row := 0; row < batch && err == nil; row++ {
		err = c.set(0, row, batch)
	}
	if err == nil {
		err = c.feeds.send(p.plan.Plan)
	}
	if err != nil {
		p.plan.Close()
		return nil, err
	}
	return p, nil
}

func (p *networkPrior) Size() int  { return p.x.Len() / p.batch }
func (p *networkPrior) Batch() int { return p.batch }

func (p *networkPrior) Denoise(clean, noisy []float32, l Level) error {
	copy(p.x.values, noisy)
	for row := range p.batch {
		p.timesteps.values[row] = float32(l.Timestep)
		guide(p.weights.row(row, p.batch), l, p.guidance)
	}
	if err := p.feeds.send(p.plan.Plan); err != nil {
		return err
	}
	err := p.plan.Compute(p.image, p.padded)
	copy(clean, p.padded)
	return err
}

func (p *networkPrior) Pull(gradient, direction []float32) error {
	copy(p.padded, direction)
	err := p.plan.Backward(p.padded, p.padded)
	copy(gradient, p.padded)
	return err
}
