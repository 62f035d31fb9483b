package nn

import (
	"encoding/json"
	"errors"

	"github.com/mote/mote/internal/utf"
)

// Config describes one of the package's networks: it is a [UNetConfig], a [DiTConfig] or an [MLPConfig].
type Config interface {
	// Check says which setting is out of range or not implemented, if one is.
	Check() error
	// Params lists the parameters, or says why the network cannot be built.
	Params() ([]Param, error)
	// Build adds the network to a graph, and returns its output. x is [batch, height, width, channels].
	Build(g *Graph, x Value, in Conditions) Value
	// Class is the _class_name that JSON writes.
	Class() string
	// JSON returns the config as a config.json, which [ParseConfig] reads.
	JSON() ([]byte, error)
}

// Conditions is what a network sees beside its input. The zero Value stands for what it does not take.
type Conditions struct {
	Timesteps, Labels Value // [batch]
	// Context is [batch, tokens, ContextWidth]. All its tokens are attended to, padding included.
	Context Value
	// Pooled, [batch, features], and Sizes, [batch, numbers], are the text_embeds and time_ids of Stable Diffusion XL.
	Pooled, Sizes Value
	// Guidance, [batch], is the weight of guidance that a distilled U-Net imitates; 1 is none.
	Guidance Value
	// Dropout is the streams of [Graph.Dropout], for training.
	Dropout Value
}

// ParseConfig reads the config.json of any of the networks, by its _class_name. One without that is a U-Net's.
func ParseConfig(data []byte) (Config, error) {
	var header struct {
		Class string `json:"_class_name"`
	}
	_ = json.Unmarshal(utf.Bytes(data), &header) // The parsers say what is wrong.
	switch header.Class {
	case ditClass, oldDiTClass:
		return ParseDiTConfig(data)
	case mlpClass:
		return ParseMLPConfig(data)
	}
	return ParseUNetConfig(data)
}

var errNoContext = errors.New("it attends to no context, such as text: use a U-Net with cross-attention")

// paramsOf builds a network on one example.
func paramsOf(c Config, labelled bool, contextWidth int, example ...int) ([]Param, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	g := NewGraph()
	in := Conditions{Timesteps: g.Input("timesteps", 1)}
	if labelled {
		in.Labels = g.Input("labels", 1)
	}
	if contextWidth > 0 {
		in.Context = g.Input("context", 1, 1, contextWidth)
	}
	if u, ok := c.(UNetConfig); ok {
		u.addSampleConditions(g, &in)
	}
	c.Build(g, g.Input("x", append([]int{1}, example...)...), in)
	return g.Params(), g.Err()
}

// timeEmbedding is diffusers' TimestepEmbedding.
func (g *Graph) timeEmbedding(name string, size int, features Value) Value {
	return g.Linear(name+".linear_2", size, g.SiLU(g.Linear(name+".linear_1", size, features)))
}
