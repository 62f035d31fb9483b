package nn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/kernels"
)

// CLIP's text encoder (Radford et al. 2021), under the parameter names of transformers:
//
//	h = token embedding + position embedding
//	h += causal attention(norm(h)),  h += MLP(norm(h))    for each layer
//	y = norm(h)

// CLIPConfig is the config.json of a CLIPTextModel or a CLIPTextModelWithProjection.
type CLIPConfig struct {
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"max_position_embeddings"`
	Width      int     `json:"hidden_size"`
	InnerWidth int     `json:"intermediate_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	Activation string  `json:"hidden_act"`
	Epsilon    float64 `json:"layer_norm_eps"`
	// Projection is the width of text_projection, or 0 if there is none.
	Projection int `json:"projection_dim"`
}

// ParseCLIPConfig reads the config of either class, or the text half of a whole CLIPModel's.
func ParseCLIPConfig(data []byte) (CLIPConfig, error) {
	c := CLIPConfig{
		Vocabulary: 49408, Positions: 77, Width: 512, InnerWidth: 2048, Layers: 12, Heads: 8,
		Activation: "quick_gelu", Epsilon: 1e-5, Projection: 512,
	}
	file := struct {
		*CLIPConfig
		Text    *CLIPConfig `json:"text_config"`
		Classes [1]string   `json:"architectures"`
	}{CLIPConfig: &c, Text: &c}
	if err := config.Peek(data, &file); err != nil {
		return c, err
	}
	if file.Classes[0] != "CLIPTextModelWithProjection" {
		c.Projection = 0
	}
	return c, c.Check()
}

// Check says which setting is out of range or not implemented, if one is.
func (c CLIPConfig) Check() error {
	return cmp.Or(
		advice.CheckRange("max_position_embeddings", c.Positions, 2, maxTextTokens),
		advice.CheckRange("num_hidden_layers", c.Layers, 1, maxTextLayers),
		advice.CheckRange("num_attention_heads", c.Heads, 1, c.Width),
		advice.CheckRange("layer_norm_eps", c.Epsilon, 1e-30, 1),
		advice.CheckChoice("hidden_act", c.Activation, textActivations...))
}

// CLIPOutput is what CLIP makes of each token. A plan computes only the parts that it is asked for.
type CLIPOutput struct {
	Last        Value // after the final norm
	Penultimate Value // before the last layer, with no norm
	// Projected is Last under any projection. At a text's end token it is the pooled output.
	Projected Value
}

// Build adds the encoder to a graph. ids is [batch, tokens].
func (c CLIPConfig) Build(g *Graph, ids Value) (out CLIPOutput) {
	if !g.usable("CLIP", ids) {
		return out
	}
	tokens := ids.channels()
	positions, causal := make([]float32, tokens), make([]float32, tokens*tokens)
	for query := range tokens {
		positions[query] = float32(query)
		for key := query + 1; key < tokens; key++ {
			causal[query*tokens+key] = float32(math.Inf(-1))
		}
	}
	mask := g.Constant(causal, tokens, tokens)
	h := g.Add(
		g.Embedding("text_model.embeddings.token_embedding", c.Vocabulary, c.Width, ids),
		g.Embedding("text_model.embeddings.position_embedding", c.Positions, c.Width, g.Constant(positions, tokens)))
	for i := range c.Layers {
		out.Penultimate = h
		h = c.layer(g, fmt.Sprint("text_model.encoder.layers.", i), h, mask)
	}
	out.Last = g.layerNorm("text_model.final_layer_norm", c.Epsilon, h)
	out.Projected = out.Last
	if c.Projection > 0 {
		out.Projected = g.unbiased("text_projection", c.Projection, out.Last)
	}
	return out
}

func (c CLIPConfig) layer(g *Graph, name string, h, mask Value) Value {
	x := g.layerNorm(name+".layer_norm1", c.Epsilon, h)
	project := func(to string, from Value) Value { return g.Linear(name+".self_attn."+to, c.Width, from) }
	x = g.MaskedAttention(c.Heads, project("q_proj", x), project("k_proj", x), project("v_proj", x), mask)
	h = g.Add(h, project("out_proj", x))

	x = g.layerNorm(name+".layer_norm2", c.Epsilon, h)
	x = g.textActivation(c.Activation, g.Linear(name+".mlp.fc1", c.InnerWidth, x))
	return g.Add(h, g.Linear(name+".mlp.fc2", c.Width, x))
}

// The limits of a text encoder's config.
const maxTextTokens, maxTextLayers = 1024, 256

var textActivations = []string{"quick_gelu", "gelu", "gelu_new", "gelu_pytorch_tanh", "relu"}

// textActivation applies one of textActivations, which are transformers' names.
func (g *Graph) textActivation(name string, x Value) Value {
	switch name {
	case "quick_gelu": // x·sigmoid(1.702·x)
		const slope = 1.702
		return g.Affine(1/slope, 0, g.SiLU(g.Affine(slope, 0, x)))
	case "gelu":
		return g.Map(kernels.GELU, x)
	case "relu":
		return g.Map(kernels.ReLU, x)
	}
	return g.Map(kernels.TanhGELU, x)
}

func (g *Graph) unbiased(name string, out int, x Value) Value {
	return g.linear(name, out, false, []Value{x})
}
