package diffusion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/nn"
)

// A trainer holds one set of weights: the U-Net's, and then any text encoder's.

// startingWeights returns random weights for a model, or those of base if it is not nil.
func startingWeights(m, base *Model, seed uint64) (*nn.Weights, error) {
	unet, encoder, err := m.params()
	if err != nil {
		return nil, err
	}
	weights, err := nn.NewWeights(slices.Concat(unet, encoder))
	if err != nil {
		return nil, err
	}
	// Five copies train, and saving four of them makes two more of each.
	if err := memory.Check(fmt.Sprintf("training %d parameters", weights.Count()), 13*4*int64(weights.Count())); err != nil {
		return nil, err
	}
	weights.Randomize(seed)
	for _, p := range weights.Params() {
		if startsAtZero(p.Name) {
			err = cmp.Or(err, edit(weights, p.Name, func(values []float32) { clear(values) }))
		}
	}
	if err == nil && base != nil {
		err = inherit(weights, m, base)
	}
	return weights, err
}

// startsAtZero picks the end of each of the U-Net's residual branches, and its output, as
// Ho et al. do. A transformer is one such branch.
func startsAtZero(name string) bool {
	if strings.HasPrefix(name, "text.") || strings.Contains(name, ".transformer_blocks.") {
		return false
	}
	return strings.Contains(name, ".conv2.") || strings.Contains(name, ".to_out.") || strings.Contains(name, ".proj_out.") || strings.HasPrefix(name, "conv_out.")
}

// edit changes the values of one parameter.
func edit(weights *nn.Weights, name string, change func(values []float32)) error {
	values := weights.Get(name)
	change(values.Float32s())
	return weights.Set(name, values)
}

func (m *Model) params() (unet, encoder []nn.Param, err error) {
	if unet, err = m.UNet.Params(); err == nil && m.Text != nil {
		encoder, err = m.Text.Params()
	}
	return unet, encoder, err
}

// withWeights returns a copy of the model that has a trainer's weights.
func (m *Model) withWeights(all *nn.Weights) (*Model, error) {
	whole := *m
	if whole.Weights = all; m.Text == nil || !m.Text.Learnt() {
		return &whole, nil
	}
	tensors := map[string]*tensor.Dense{}
	export(tensors, "", all)
	unet, encoder, err := m.params()
	part := func(params []nn.Param) *nn.Weights {
		weights, failure := nn.NewWeights(params)
		if err = cmp.Or(err, failure); err == nil {
			err = take(weights, "", tensors)
		}
		return weights
	}
	whole.Text = new(*m.Text)
	whole.Weights, whole.Text.Weights = part(unet), part(encoder)
	return &whole, err
}
