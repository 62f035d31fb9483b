package nn

// A residual multilayer perceptron. Beside x it sees learnt Fourier features, sin(F·x + φ) (Tancik et al. 2020),
// without which it is slow to tell narrow modes apart. With e the embedding of time and class, each block computes
//
//	h ← h + W₂·SiLU(W₁·[LayerNorm(h), SiLU(e)])
//
// No norm precedes the output, so the network can stay linear in x however large that is, as noise needs.

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// mlpClass is mote's own, since diffusers has no such model.
const mlpClass = "ResidualMLPModel"

// MLPConfig describes a residual MLP, for vectors. Start from [DefaultMLPConfig] or [ParseMLPConfig].
type MLPConfig struct {
	InFeatures        int      `json:"in_features"`
	OutFeatures       int      `json:"out_features"`
	Width             int      `json:"hidden_size"`
	Layers            int      `json:"num_layers"` // residual blocks
	FourierFeatures   int      `json:"num_fourier_features"`
	TimeEmbeddingSize int      `json:"time_embedding_dim"`
	ClassEmbeddings   Optional `json:"num_class_embeds"`
	Dropout           float64  `json:"dropout"` // applied if Conditions.Dropout is given
}

// DefaultMLPConfig returns a small network that is wide enough to pass all the features through.
func DefaultMLPConfig(features int) MLPConfig {
	return MLPConfig{
		InFeatures: features, OutFeatures: features, Width: max(128, (features+31)/32*64), Layers: 3, FourierFeatures: 32, TimeEmbeddingSize: 64,
	}
}

// ParseMLPConfig reads what [MLPConfig.JSON] writes. It refuses, by name, any other key, and any config that cannot work.
func ParseMLPConfig(data []byte) (MLPConfig, error) {
	c := DefaultMLPConfig(0)
	if err := config.Parse(data, &c, config.Keys{"_class_name": {mlpClass}}); err != nil {
		return MLPConfig{}, err
	}
	c.OutFeatures = cmp.Or(c.OutFeatures, c.InFeatures)
	_, err := c.Params()
	return c, err
}

// Class implements [Config].
func (MLPConfig) Class() string { return mlpClass }

// JSON implements [Config].
func (c MLPConfig) JSON() ([]byte, error) { return config.Format(mlpClass, c) }

// Check implements [Config].
func (c MLPConfig) Check() error {
	return cmp.Or(
		advice.CheckRange("in_features", c.InFeatures, 1, maxWidth),
		advice.CheckRange("out_features", c.OutFeatures, 1, maxWidth),
		advice.CheckRange("hidden_size", c.Width, 2, maxWidth),
		advice.CheckRange("num_layers", c.Layers, 1, maxDepth),
		advice.CheckRange("num_fourier_features", c.FourierFeatures, 0, maxWidth),
		advice.CheckRange("time_embedding_dim", c.TimeEmbeddingSize, 2, maxWidth),
		advice.CheckRange("num_class_embeds", int(c.ClassEmbeddings), 0, maxWidth),
		advice.CheckRange("dropout", c.Dropout, 0, 1))
}

// Params implements [Config].
func (c MLPConfig) Params() ([]Param, error) {
	return paramsOf(c, c.ClassEmbeddings > 0, 0, c.InFeatures)
}

// StartsAtZero reports whether a parameter is best started so: those that end a block or the network.
func (MLPConfig) StartsAtZero(name string) bool {
	return strings.HasPrefix(name, "proj_out.") || strings.HasPrefix(name, "blocks.") && strings.Contains(name, ".linear_2.")
}

// Build implements [Config]. x is [batch, InFeatures], or any shape with that many values in an example.
// The output differs from it only in its last dimension.
func (c MLPConfig) Build(g *Graph, x Value, in Conditions) Value {
	if !g.usable("MLP", x, in.Timesteps) {
		return Value{}
	}
	if err := cmp.Or(c.Check(), c.checkInputs(x, in)); err != nil {
		return g.fail("MLP", err)
	}
	batch, size := x.shape[0], c.TimeEmbeddingSize
	e := g.Apply("time_proj", kernels.Sinusoid{Rows: batch, Size: size, CosineFirst: true}, []int{batch, size}, in.Timesteps)
	e = g.timeEmbedding("time_embedding", size, e)
	if c.ClassEmbeddings > 0 {
		e = g.Add(e, g.Embedding("class_embedding", int(c.ClassEmbeddings), size, g.Reshape(in.Labels, batch)))
	}
	e = g.SiLU(e)
	h := g.Linear("proj_in", c.Width, c.features(g, g.Reshape(x, batch, c.InFeatures))...)
	for i := range c.Layers {
		name := fmt.Sprint("blocks.", i)
		hidden := g.SiLU(g.Linear(name+".linear_1", c.Width, g.LayerNorm(name+".norm", h), e))
		h = g.Add(h, g.Linear(name+".linear_2", c.Width, g.Dropout(c.Dropout, in.Dropout, hidden)))
	}
	return g.Reshape(g.Linear("proj_out", c.OutFeatures, h), x.withChannels(c.OutFeatures*x.channels()/c.InFeatures)...)
}

// features returns x and any Fourier features of it.
func (c MLPConfig) features(g *Graph, x Value) []Value {
	if c.FourierFeatures == 0 {
		return []Value{x}
	}
	const gain = 6 // On standardised data of any size, the phases start with a spread of about half a turn.
	return []Value{x, g.Map(kernels.Sin, g.Affine(gain, 0, g.Linear("fourier", c.FourierFeatures, x)))}
}

func (c MLPConfig) checkInputs(x Value, in Conditions) error {
	switch {
	case len(x.shape) < 2 || numeric.Product(x.shape[1:]) != c.InFeatures:
		return fmt.Errorf("it takes a batch of %d values each, as in_features says, not %v", c.InFeatures, x.shape)
	case (in.Labels.node != nil) != (c.ClassEmbeddings > 0):
		return errors.New("it takes labels only if num_class_embeds is set, and then needs them")
	case in.Context.node != nil:
		return errNoContext
	}
	return nil
}
