package diffusion

import (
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
		if !startsAtZero(p.Name) {
			continue
		}
		if err := edit(weights, p.Name, func(values []float32) { clear(values) }); err != nil {
			return nil, err
		}
	}
	if base == nil {
		return weights, nil
	}
	return weights, inherit(weights, m, base)
}

// startsAtZero picks the end of each of the U-Net's residual branches, and its output, as
// Ho et al. do. A transformer is one such branch.
func startsAtZero(name string) bool {
	if strings.HasPrefix(name, "text.") || strings.Contains(name, ".transformer_blocks.") {
		return false
	}
	endsBranch := strings.Contains(name, ".conv2.") || strings.Contains(name, ".to_out.") || strings.Contains(name, ".proj_out.")
	return endsBranch || strings.HasPrefix(name, "conv_out.")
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
	whole.Weights = all
	if m.Text == nil || !m.Text.Learnt() {
		return &whole, nil
	}
	tensors := map[string]*tensor.Dense{}
	export(tensors, "", all)
	unet, encoder, err := m.params()
	if err != nil {
		return nil, err
	}
	part := func(params []nn.Param) (*nn.Weights, error) {
		weights, err := nn.NewWeights(params)
		if err != nil {
			return nil, err
		}
		return weights, take(weights, "", tensors)
	}
	if whole.Weights, err = part(unet); err != nil {
		return nil, err
	}
	whole.Text = new(*m.Text)
	whole.Text.Weights, err = part(encoder)
	return &whole, err
}
