package latent

import (
	"context"
	"slices"

	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// prompted runs the text encoders, frees them, and returns the U-Net with what they read. Their features lie side by side.
func (p *Pipeline) prompted(ctx context.Context, device kernels.Device, o Options, models map[string]*stored) (*denoiser, error) {
	d := &denoiser{unet: p.UNet, guided: p.guided(o), weight: *o.Guidance}
	xl, texts, last := p.index.family() == xlFamily, slices.Clone(o.Prompts), p.encoders[len(p.encoders)-1]
	readsNegative := d.guided && (o.Negative != "" || !xl || !p.index.ZerosForEmpty)
	if readsNegative {
		texts = append(texts, o.Negative)
	}
	width, first := int(p.UNet.ContextWidth), 0
	contexts, pooled := make([][]float32, len(o.Prompts)+1), make([][]float32, len(o.Prompts)+1) // The negative comes last.
	for i := range contexts {
		contexts[i], pooled[i] = make([]float32, last.Tokens*width), make([]float32, last.PooledWidth)
	}
	for _, e := range p.encoders {
		find, err := models[e.name].merged(ctx, device)
		if err != nil {
			return nil, err
		}
		features, err := e.Encode(device, find, text.Reading{Penultimate: xl, Progress: func(int) error { return ctx.Err() }}, texts...)
		if err != nil {
			return nil, err
		}
		models[e.name].close()
		for i, f := range features {
			for token := range e.Tokens {
				copy(contexts[i][token*width+first:], f.Hidden[token*e.Width:][:e.Width])
			}
			copy(pooled[i], f.Pooled) // The last encoder's stays.
		}
		first += e.Width
	}
	n := len(o.Prompts)
	d.context = condition{shape: []int{last.Tokens, width}, values: contexts[:n], negative: contexts[n]}
	if xl {
		sizes := p.sizes(o.Size, true)
		d.pooled = condition{shape: []int{last.PooledWidth}, values: pooled[:n], negative: pooled[n]}
		d.sizes = condition{shape: []int{len(sizes)}, values: [][]float32{sizes}, negative: p.sizes(o.Size, false)}
	}
	if p.UNet.GuidanceFeatures > 0 {
		d.guidance = condition{values: [][]float32{{float32(d.weight)}}}
	}
	return d, nil
}

// sizes tells Stable Diffusion XL that the picture was of this size and was not cropped, and that it is to have this size.
// Its refiner is told a score of beauty in place of the last, with diffusers' values for the wanted and the unwanted picture.
func (p *Pipeline) sizes(size nn.Size, wanted bool) []float32 {
	height, width := float32(size.Height), float32(size.Width)
	switch {
	case !p.index.Aesthetics:
		return []float32{height, width, 0, 0, height, width}
	case wanted:
		return []float32{height, width, 0, 0, 6}
	}
	return []float32{height, width, 0, 0, 2.5}
}
