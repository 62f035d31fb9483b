package nn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/kernels"
)

// The layers of a transformer, under the parameter names of diffusers' BasicTransformerBlock.
// They take [batch, …, channels], where all between the batch and the channels are tokens.

// LayerNorm normalises the last dimension, with an epsilon of 1e-5.
func (g *Graph) LayerNorm(name string, x Value) Value { return g.layerNorm(name, 1e-5, x) }

func (g *Graph) layerNorm(name string, epsilon float64, x Value) Value {
	if !g.usable(name, x) {
		return Value{}
	}
	k := kernels.LayerNorm{Rows: x.Len() / x.channels(), Cols: x.channels(), Epsilon: epsilon}
	gain, bias := g.gainAndBias(name, k.Cols)
	return g.Apply(name, k, x.shape, x, gain, bias)
}

// AdaLayerNorm is norm(x)·(1 + scale) + shift, where scale and shift are [batch, channels]. It has no parameters.
func (g *Graph) AdaLayerNorm(epsilon float64, x, scale, shift Value) Value {
	return g.itemNorm(epsilon, x, g.Affine(1, 1, scale), shift)
}

// itemNorm is a LayerNorm with a gain and a bias for each item of the batch.
func (g *Graph) itemNorm(epsilon float64, x, gain, bias Value) Value {
	const name = "adaptive layer norm"
	if !g.usable(name, x) || !g.alike(name, gain, bias) {
		return Value{}
	}
	if want := []int{x.shape[0], x.channels()}; !slices.Equal(gain.shape, want) {
		return g.fail(name, fmt.Errorf("%v takes a scale and a shift of %v, not %v", x.shape, want, gain.shape))
	}
	return g.Apply(name, kernels.LayerNorm{Rows: x.Len() / x.channels(), Cols: x.channels(), Epsilon: epsilon, Items: x.shape[0]}, x.shape, x, gain, bias)
}

// Attention is scaled dot-product attention within each item of the batch. The heads
// share out the channels. The keys and values may have other tokens than the queries.
func (g *Graph) Attention(heads int, query, key, value Value) Value {
	return g.MaskedAttention(heads, query, key, value, Value{})
}

// MaskedAttention adds a mask to the scores of [Graph.Attention]: 0 keeps a key, and -∞ hides it.
// The mask is [batch, queries, keys], of which the first two may be 1 or left out. It is the same for
// each head, and no gradient reaches it. A query whose keys are all hidden gives NaN.
func (g *Graph) MaskedAttention(heads int, query, key, value, mask Value) Value {
	if !g.usable("attention", query) || !g.alike("attention", key, value) {
		return Value{}
	}
	if len(query.shape) < 2 || heads < 1 || query.channels()%heads != 0 {
		return g.fail("attention", fmt.Errorf("%v does not divide into %d heads", query.shape, heads))
	}
	batch, channels := query.shape[0], query.channels()
	if len(key.shape) < 2 || key.shape[0] != batch || key.channels() != channels {
		return g.fail("attention", fmt.Errorf("the queries %v and the keys %v differ in their batch or channels", query.shape, key.shape))
	}
	k := kernels.Attention{
		Batch: batch, Heads: heads, HeadSize: channels / heads,
		Tokens: query.Len() / batch / channels, Keys: key.Len() / batch / channels,
	}
	if mask.node == nil {
		return g.Apply("attention", k, query.shape, query, key, value)
	}
	if g.learns[mask.node] {
		return g.fail("attention", errors.New("its mask cannot be learnt"))
	}
	shape := withRank(mask.shape, 3)
	if len(shape) != 3 || shape[2] != k.Keys {
		return g.fail("attention", fmt.Errorf("the mask is %v, and must repeat to fill %v", mask.shape, []int{batch, k.Tokens, k.Keys}))
	}
	k.MaskItems, k.MaskTokens = shape[0], shape[1]
	return g.Apply("attention", k, query.shape, query, key, value, g.StopGradient(g.Affine(1/k.Scale(), 0, mask)))
}

// MultiHeadAttention takes its queries from x, and its keys and values from context,
// which may be of any width. For self-attention, context is x.
func (g *Graph) MultiHeadAttention(name string, heads int, x, context Value) Value {
	project := func(to string, from Value) Value { return g.unbiased(name+to, x.channels(), from) }
	attended := g.Attention(heads, project(".to_q", x), project(".to_k", context), project(".to_v", context))
	return g.Linear(name+".to_out.0", x.channels(), attended)
}

// FeedForward is two linear layers round a GEGLU that is four times as wide as x.
func (g *Graph) FeedForward(name string, x Value) Value {
	return g.Linear(name+".net.2", x.channels(), g.geglu(name+".net.0.proj", 4*x.channels(), x))
}

func (g *Graph) geglu(name string, out int, x Value) Value {
	h := g.Linear(name, 2*out, x)
	if g.err != nil {
		return Value{}
	}
	return g.Apply(name, kernels.GEGLU{Rows: x.Len() / x.channels(), Cols: out}, x.withChannels(out), h)
}

// TransformerBlock adds to x its self-attention, its attention to context unless that is
// the zero Value, and a feed-forward layer, each after a LayerNorm. If the batch of context is a multiple
// of that of x, x is repeated after its self-attention.
func (g *Graph) TransformerBlock(name string, heads int, x, context Value) Value {
	h := g.LayerNorm(name+".norm1", x)
	x = g.Add(x, g.MultiHeadAttention(name+".attn1", heads, h, h))
	if context.node != nil {
		x = g.repeated(x, context)
		x = g.Add(x, g.MultiHeadAttention(name+".attn2", heads, g.LayerNorm(name+".norm2", x), context))
	}
	return g.Add(x, g.FeedForward(name+".ff", g.LayerNorm(name+".norm3", x)))
}

// repeated returns as many copies of a batch as make it as long as another.
func (g *Graph) repeated(x, like Value) Value {
	if !g.usable("repeat", x, like) || like.shape[0]%x.shape[0] != 0 {
		return x
	}
	shape := x.Shape()
	shape[0] = like.shape[0]
	return g.Reshape(g.Broadcast(g.Reshape(x, 1, x.Len()), like.shape[0]/x.shape[0], x.Len()), shape...)
}
