package nn

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/kernels"
)

// T5's encoder (Raffel et al. 2020), under the parameter names of transformers:
//
//	h = token embedding
//	h += attention(rms(h)),  h += MLP(rms(h))    for each layer
//	y = rms(h)
//
// A score is q·k + b, with no scale. All layers share b, which is learnt for each head and bucket of distances.

// T5Config is the part of a T5's config.json that its encoder needs.
type T5Config struct {
	Vocabulary  int     `json:"vocab_size"`
	Width       int     `json:"d_model"`
	HeadSize    int     `json:"d_kv"`
	InnerWidth  int     `json:"d_ff"`
	Layers      int     `json:"num_layers"`
	Heads       int     `json:"num_heads"`
	Buckets     int     `json:"relative_attention_num_buckets"`
	MaxDistance int     `json:"relative_attention_max_distance"`
	Epsilon     float64 `json:"layer_norm_epsilon"`
	// FeedForward is an activation, such as "relu", or one after "gated-".
	FeedForward string `json:"feed_forward_proj"`
}

// ParseT5Config reads the config of a T5, with or without its decoder.
func ParseT5Config(data []byte) (T5Config, error) {
	c := T5Config{
		Vocabulary: 32128, Width: 512, HeadSize: 64, InnerWidth: 2048, Layers: 6, Heads: 8,
		Buckets: 32, MaxDistance: 128, Epsilon: 1e-6, FeedForward: "relu",
	}
	if err := config.Peek(data, &c); err != nil {
		return c, err
	}
	return c, c.Check()
}

// Check says which setting is out of range or not implemented, if one is.
func (c T5Config) Check() error {
	activation, _ := c.activation()
	return cmp.Or(
		advice.CheckRange("num_layers", c.Layers, 1, maxTextLayers),
		advice.CheckRange("relative_attention_num_buckets", c.Buckets, 4, maxTextTokens),
		advice.CheckRange("relative_attention_max_distance", c.MaxDistance, c.Buckets/4+1, 1<<20),
		advice.CheckRange("layer_norm_epsilon", c.Epsilon, 1e-30, 1),
		advice.CheckChoice("the activation of feed_forward_proj", activation, textActivations...))
}

func (c T5Config) activation() (name string, gated bool) {
	if c.FeedForward == "gated-gelu" { // transformers takes this one name to mean the approximation.
		return "gelu_new", true
	}
	return strings.CutPrefix(c.FeedForward, "gated-")
}

// Build adds the encoder to a graph. ids and mask are [batch, tokens], and mask is -∞ at padding and 0 elsewhere.
func (c T5Config) Build(g *Graph, ids, mask Value) Value {
	if !g.alike("T5", ids, mask) {
		return Value{}
	}
	batch, tokens := ids.shape[0], ids.channels()
	h := g.Embedding("shared", c.Vocabulary, c.Width, ids)
	bias := g.Add(c.positionBias(g, tokens), g.Reshape(mask, batch, 1, 1, tokens))
	bias = g.StopGradient(g.Reshape(bias, batch*c.Heads, tokens, tokens))
	for i := range c.Layers {
		name := fmt.Sprintf("encoder.block.%d.layer.", i)
		h = g.Add(h, c.attention(g, name+"0.SelfAttention", g.RMSNorm(name+"0.layer_norm", c.Epsilon, h), bias))
		h = g.Add(h, c.feedForward(g, name+"1.DenseReluDense", g.RMSNorm(name+"1.layer_norm", c.Epsilon, h)))
	}
	return g.RMSNorm("encoder.final_layer_norm", c.Epsilon, h)
}

// positionBias is [heads, queries, keys].
func (c T5Config) positionBias(g *Graph, tokens int) Value {
	buckets := make([]float32, tokens*tokens)
	for i := range buckets {
		buckets[i] = float32(c.bucket(i%tokens - i/tokens))
	}
	const name = "encoder.block.0.layer.0.SelfAttention.relative_attention_bias"
	return g.Permute(g.Embedding(name, c.Buckets, c.Heads, g.Constant(buckets, tokens, tokens)), 2, 0, 1)
}

// bucket gives half the buckets to each direction. Of those, half are exact, and the rest widen geometrically.
func (c T5Config) bucket(offset int) int {
	half, first := c.Buckets/2, 0
	if offset > 0 {
		first = half
	}
	distance, exact := max(offset, -offset), half/2
	if distance < exact {
		return first + distance
	}
	// Some distances lie on an edge, so this rounds as transformers does.
	log := func(n int) float32 { return float32(math.Log(float64(n) / float64(exact))) }
	return first + min(exact+int(log(distance)/log(c.MaxDistance)*float32(half-exact)), half-1)
}

// attention takes each head for an item of the batch, so that it can have a mask of its own.
func (c T5Config) attention(g *Graph, name string, x, bias Value) Value {
	if !g.usable(name, x) {
		return Value{}
	}
	batch, tokens := x.shape[0], x.shape[1]
	heads := func(to string) Value {
		projected := g.Reshape(g.unbiased(name+to, c.Heads*c.HeadSize, x), batch, tokens, c.Heads, c.HeadSize)
		return g.Reshape(g.Permute(projected, 0, 2, 1, 3), batch*c.Heads, tokens, c.HeadSize)
	}
	unscaled := g.Affine(math.Sqrt(float64(c.HeadSize)), 0, heads(".q"))
	y := g.MaskedAttention(1, unscaled, heads(".k"), heads(".v"), bias)
	y = g.Permute(g.Reshape(y, batch, c.Heads, tokens, c.HeadSize), 0, 2, 1, 3)
	return g.unbiased(name+".o", c.Width, g.Reshape(y, batch, tokens, c.Heads*c.HeadSize))
}

func (c T5Config) feedForward(g *Graph, name string, x Value) Value {
	activation, gated := c.activation()
	widen := func(to string) Value { return g.unbiased(name+to, c.InnerWidth, x) }
	if gated {
		return g.unbiased(name+".wo", c.Width, g.Multiply(g.textActivation(activation, widen(".wi_0")), widen(".wi_1")))
	}
	return g.unbiased(name+".wo", c.Width, g.textActivation(activation, widen(".wi")))
}

// RMSNorm divides the last dimension by its root mean square, and applies a gain (Zhang and Sennrich 2019).
func (g *Graph) RMSNorm(name string, epsilon float64, x Value) Value {
	if !g.usable(name, x) {
		return Value{}
	}
	gain := g.param(Param{Name: name + ".weight", Shape: []int{x.channels()}, start: constant(1)})
	size := g.Map(kernels.Sqrt, g.Affine(1/float64(x.channels()), epsilon, g.Sum(g.Multiply(x, x), -1)))
	return g.Multiply(g.Divide(x, size), gain)
}
