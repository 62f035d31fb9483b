package diffusion

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/nn"
)

// A trainer holds one set of weights: the network's, and then any text encoder's.

// startingWeights returns random weights for a model, or those of base if it is not nil.
func startingWeights(m, base *Model, seed uint64) (*nn.Weights, error) {
	network, encoder, err := m.params()
	if err != nil {
		return nil, err
	}
	weights, err := nn.NewWeights(slices.Concat(network, encoder))
	if err != nil {
		return nil, err
	}
	// Five copies train, and saving four of them makes two more of each.
	if err := memory.Check(fmt.Sprintf("training %d parameters", weights.Count()), 13*4*int64(weights.Count())); err != nil {
		return nil, err
	}
	weights.Randomize(seed)
	for _, p := range weights.Params() {
		if strings.HasPrefix(p.Name, "text.") || !startsAtZero(m.network(), p.Name) {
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

// startsAtZero asks the network. Of a U-Net it picks the end of each residual branch, and the output, as
// Ho et al. do. A transformer is one such branch.
func startsAtZero(network Network, name string) bool {
	if _, isUNet := network.(nn.UNetConfig); !isUNet {
		n, ok := network.(interface{ StartsAtZero(string) bool })
		return ok && n.StartsAtZero(name)
	}
	if strings.Contains(name, ".transformer_blocks.") {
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

func (m *Model) params() (network, encoder []nn.Param, err error) {
	if network, err = m.networkParams(); err == nil && m.Text != nil {
		encoder, err = m.Text.Params()
	}
	return network, encoder, err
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
	network, encoder, err := m.params()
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
	if whole.Weights, err = part(network); err != nil {
		return nil, err
	}
	whole.Text = new(*m.Text)
	whole.Text.Weights, err = part(encoder)
	return &whole, err
}
