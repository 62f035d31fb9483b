package latent

import (
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/nn"
)

// denoiser is a pipeline's U-Net with all that it is told, as a [diffusion.Network] of latents and time alone.
// Classifier-free guidance (Ho and Salimans, 2022) is inside it:
//
//	output = w·U(x, prompt) + (1 - w)·U(x, negative prompt)
//
// Both terms go through the U-Net in one batch, so that its weights are read once, and they share all that comes before the prompt.
type denoiser struct {
	unet   nn.UNetConfig
	guided bool
	weight float64

	context, pooled, sizes, guidance, hole condition
}

var _ diffusion.Feeder = (*denoiser)(nil)

// condition is an input of the U-Net. One without values is absent.
type condition struct {
	shape    []int       // of a row
	values   [][]float32 // Item i takes the one at i mod their number.
	negative []float32   // for guidance's other half of the batch
	input    nn.Value
}

func (c *condition) declare(g *nn.Graph, rows int) nn.Value {
	if c.values != nil {
		c.input = g.Input("condition", append([]int{rows}, c.shape...)...)
	}
	return c.input
}

// Build implements [diffusion.Network].
func (d *denoiser) Build(g *nn.Graph, x nn.Value, in nn.Conditions) nn.Value {
	if g.Err() != nil {
		return nn.Value{}
	}
	batch, rows := in.Timesteps.Len(), in.Timesteps.Len()
	if d.hole.values != nil {
		x = g.Join(-1, x, d.hole.declare(g, batch))
	}
	if d.guided {
		rows *= 2
	}
	if d.guided && d.pooled.values != nil { // The pooled text reaches the first layers too.
		x, in.Timesteps = g.Join(0, x, x), g.Join(0, in.Timesteps, in.Timesteps)
	}
	in.Context, in.Guidance = d.context.declare(g, rows), d.guidance.declare(g, batch)
	in.Pooled, in.Sizes = d.pooled.declare(g, rows), d.sizes.declare(g, rows)
	output := d.unet.Build(g, x, in)
	if !d.guided {
		return output
	}
	wanted, unwanted := g.Slice(output, 0, 0, batch), g.Slice(output, 0, batch, rows)
	return g.Add(unwanted, g.Affine(d.weight, 0, g.Subtract(wanted, unwanted)))
}

// Feed implements [diffusion.Feeder].
func (d *denoiser) Feed(plan *nn.Plan, items []int) error {
	for _, c := range []condition{d.context, d.pooled, d.sizes, d.guidance, d.hole} {
		if c.values == nil {
			continue
		}
		var values []float32
		for row := range c.input.Shape()[0] {
			if row >= len(items) {
				values = append(values, c.negative...)
			} else {
				values = append(values, c.values[items[row]%len(c.values)]...)
			}
		}
		if err := plan.Set(c.input, values); err != nil {
			return err
		}
	}
	return nil
}
