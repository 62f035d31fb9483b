package nn

// The diffusion transformer (Peebles and Xie 2023). Each patch is a token. With a shift β, a scale γ and a gate α
// that are linear in the embedding of time and class (adaLN-Zero), each block computes
//
//	h ← h + α₁·Attention(LayerNorm(h)·(1 + γ₁) + β₁)
//	h ← h + α₂·FeedForward(LayerNorm(h)·(1 + γ₂) + β₂)
//
// As in diffusers, each block has an embedding of its own, and the output layer uses the first block's.

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels"
)

// These are fixed in diffusers.
const ditEpsilon, ditTimeFeatures = 1e-6, 256

// The order of the vectors that steer a layer.
const adaShift, adaScale, adaGate = 0, 1, 2

// Params implements [Config].
func (c DiTConfig) Params() ([]Param, error) {
	return paramsOf(c, true, 0, c.patch().Height, c.patch().Width, c.InChannels)
}

// StartsAtZero reports whether adaLN-Zero starts a parameter so. Each block is then the identity.
func (DiTConfig) StartsAtZero(name string) bool {
	return strings.HasPrefix(name, "proj_out_") || strings.Contains(name, ".norm1.linear.")
}

// Build implements [Config], under diffusers' parameter names. Images of another size than
// SampleSize have their positions stretched to it.
func (c DiTConfig) Build(g *Graph, x Value, in Conditions) Value {
	if !g.usable("DiT", x, in.Timesteps) {
		return Value{}
	}
	if err := c.checkInputs(x, in); err != nil {
		return g.fail("DiT", err)
	}
	batch, patch, out := x.shape[0], c.patch(), cmp.Or(int(c.OutChannels), c.InChannels)
	rows, cols := x.shape[1]/patch.Height, x.shape[2]/patch.Width
	if in.Labels.node == nil {
		in.Labels = g.Constant(slices.Repeat([]float32{float32(c.Classes)}, batch), batch)
	}
	d := dit{DiTConfig: c, g: g, in: in, batch: batch}
	k := kernels.Sinusoid{Rows: batch, Size: ditTimeFeatures, CosineFirst: true, FrequencyShift: 1}
	features := g.Apply("time_proj", k, []int{batch, k.Size}, in.Timesteps)

	patches := g.Permute(g.Reshape(x, batch*rows, patch.Height, cols, patch.Width*c.InChannels), 0, 2, 1, 3)
	patches = g.Reshape(patches, batch, rows*cols, patch.Height*patch.Width*c.InChannels)
	h := g.windowed("pos_embed.proj", patches, c.Width(), c.InChannels, patch.Height, patch.Width)
	h = g.Add(h, d.positions(rows, cols))
	var first Value
	for i := range c.Layers {
		name := fmt.Sprint("transformer_blocks.", i)
		embedding := d.embed(name+".norm1.emb", features)
		h = d.block(name, h, embedding)
		if i == 0 {
			first = embedding
		}
	}
	m := d.modulations("proj_out_1", 2, first)
	h = g.AdaLayerNorm(ditEpsilon, h, m[adaScale], m[adaShift])
	patches = g.Linear("proj_out_2", patch.Height*patch.Width*out, h)
	y := g.Permute(g.Reshape(patches, batch*rows, cols, patch.Height, patch.Width*out), 0, 2, 1, 3)
	return g.Reshape(y, x.withChannels(out)...)
}

func (c DiTConfig) checkInputs(x Value, in Conditions) error {
	if err := c.Check(); err != nil {
		return err
	}
	switch {
	case len(x.shape) != 4 || x.channels() != c.InChannels:
		return fmt.Errorf("it takes [batch, height, width, %d], not %v", c.InChannels, x.shape)
	case in.Context.node != nil:
		return errNoContext
	}
	return c.CheckSize(Size{x.shape[1], x.shape[2]})
}

// dit is the state of one Build.
type dit struct {
	DiTConfig
	g     *Graph
	in    Conditions
	batch int
}

// positions returns the code of each token: the sines and then the cosines of its column, and then those of its row.
func (d dit) positions(rows, cols int) Value {
	if d.g.err != nil {
		return Value{}
	}
	quarter, patch := d.Width()/4, d.patch()
	stretch := [2]float64{float64(d.SampleSize.Width/patch.Width) / float64(cols), float64(d.SampleSize.Height/patch.Height) / float64(rows)}
	code := make([]float32, rows*cols*d.Width())
	for i := range quarter {
		frequency := math.Pow(10000, -float64(i)/float64(quarter))
		for token := range rows * cols {
			for axis, index := range [...]int{token % cols, token / cols} {
				sin, cos := math.Sincos(float64(index) * stretch[axis] * frequency)
				at := token*d.Width() + 2*axis*quarter + i
				code[at], code[at+quarter] = float32(sin), float32(cos)
			}
		}
	}
	return d.g.Constant(code, rows*cols, d.Width())
}

// embed returns an embedding of time and class, after SiLU.
func (d dit) embed(name string, features Value) Value {
	g := d.g
	time := g.timeEmbedding(name+".timestep_embedder", d.Width(), features)
	return g.SiLU(g.Add(time, g.Embedding(name+".class_embedder.embedding_table", d.Classes+1, d.Width(), g.Reshape(d.in.Labels, d.batch))))
}

// modulations returns n vectors for each item, from one linear layer.
func (d dit) modulations(name string, n int, embedding Value) []Value {
	all, vectors := d.g.Linear(name, n*d.Width(), embedding), make([]Value, n)
	for i := range vectors {
		vectors[i] = d.g.Slice(all, 1, i*d.Width(), (i+1)*d.Width())
	}
	return vectors
}

func (d dit) block(name string, h, embedding Value) Value {
	g, m := d.g, d.modulations(name+".norm1.linear", 6, embedding)
	first, second := m[:3], m[3:]
	h = d.addGated(h, first[adaGate], d.attention(name+".attn1", g.AdaLayerNorm(ditEpsilon, h, first[adaScale], first[adaShift])))

	gain, bias := g.Affine(1, 1, second[adaScale]), second[adaShift]
	if d.AffineNorm {
		ownGain, ownBias := g.gainAndBias(name+".norm3", d.Width())
		gain, bias = g.Multiply(gain, ownGain), g.Add(bias, g.Multiply(gain, ownBias))
	}
	return d.addGated(h, second[adaGate], d.feedForward(name+".ff", g.itemNorm(d.Epsilon, h, gain, bias)))
}

// addGated is one pass, since the planner folds the sum into the product.
func (d dit) addGated(h, gate, branch Value) Value {
	return d.g.Add(h, d.g.Multiply(branch, d.g.Reshape(gate, d.batch, 1, d.Width())))
}

func (d dit) attention(name string, x Value) Value {
	g := d.g
	project := func(to string) Value { return g.linear(name+to, d.Width(), d.AttentionBias, []Value{x}) }
	attended := g.Attention(d.Heads, project(".to_q"), project(".to_k"), project(".to_v"))
	return g.Dropout(d.Dropout, d.in.Dropout, g.Linear(name+".to_out.0", d.Width(), attended))
}

func (d dit) feedForward(name string, x Value) Value {
	g, wide := d.g, 4*d.Width()
	switch first := name + ".net.0.proj"; d.Activation {
	case GEGLU:
		x = g.geglu(first, wide, x)
	case GELU:
		x = g.Map(kernels.GELU, g.Linear(first, wide, x))
	default:
		x = g.Map(kernels.TanhGELU, g.Linear(first, wide, x))
	}
	return g.Linear(name+".net.2", d.Width(), g.Dropout(d.Dropout, d.in.Dropout, x))
}
