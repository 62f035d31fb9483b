package diffusion

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/nn"
)

// Network is what a model learns. Each [nn.Config] is one.
//
// It may also have a method Canvas(nn.Size) nn.Size, which returns the least size that it takes and that holds an
// example, and a method StartsAtZero(parameter string) bool.
type Network interface {
	// Build adds the network to a graph, and returns its prediction, which has the shape of an example.
	// x is [batch, height, width, channels]: a series has a height of 1, and a point is one pixel.
	// Any given example follows in the channels of x, and learnt variances double those of the output.
	// In a model with classes, the label after the last class means "no class".
	Build(g *nn.Graph, x nn.Value, in nn.Conditions) nn.Value
}

// Feeder is a [Network] that declares inputs of its own, such as a pipeline's encoded prompts. Only a [Sampler] fills them.
type Feeder interface {
	// Feed sets the inputs of the latest Build before a batch starts. Each row has an item, which picks its prompt or picture.
	Feed(plan *nn.Plan, items []int) error
}

func (m *Model) network() Network {
	if m.Network == nil {
		return m.UNet
	}
	return m.Network
}

// unet returns the network, if it is a U-Net, and otherwise the zero config.
func (m *Model) unet() (nn.UNetConfig, bool) {
	c, ok := m.network().(nn.UNetConfig)
	return c, ok
}

// canvasOf returns the size at which a network works on examples of a size.
func canvasOf(network Network, size nn.Size) nn.Size {
	if n, ok := network.(interface{ Canvas(nn.Size) nn.Size }); ok {
		return n.Canvas(size)
	}
	return size
}

// inChannels and outChannels return those of the network's input and output.
func (m *Model) inChannels() int { return m.channels() + m.Given.channels() }

func (m *Model) outChannels() int {
	if m.learnsVariance() {
		return 2 * m.channels()
	}
	return m.channels()
}

// predict adds the network to a graph. variance is the zero Value unless that is learnt.
func (m *Model) predict(g *nn.Graph, x nn.Value, in nn.Conditions) (prediction, variance nn.Value) {
	output, channels := m.network().Build(g, x, in), m.channels()
	if !m.learnsVariance() {
		return output, variance
	}
	return g.Slice(output, -1, 0, channels), g.Slice(output, -1, channels, 2*channels)
}

// networkParams lists the network's parameters, or says why it cannot take the model's examples.
func (m *Model) networkParams() ([]nn.Param, error) {
	if c, ok := m.unet(); ok {
		return c.Params()
	}
	g := nn.NewGraph()
	canvas := m.frame().canvas
	x, in := g.Input("x", 1, canvas.Height, canvas.Width, m.inChannels()), nn.Conditions{Timesteps: g.Input("timesteps", 1)}
	want := []int{1, canvas.Height, canvas.Width, m.outChannels()}
	if m.Classes > 0 {
		in.Labels = g.Input("labels", 1)
	}
	if m.Text != nil {
		in.Context = g.Input("context", 1, m.Text.Tokens, m.Text.Width)
	}
	switch output := m.network().Build(g, x, in); {
	case g.Err() != nil:
		return nil, g.Err()
	case !slices.Equal(output.Shape(), want):
		return nil, fmt.Errorf("the network must return the shape %v, and returns %v", want, output.Shape())
	case len(g.Params()) == 0:
		return nil, errors.New("the network has no parameters")
	}
	return g.Params(), nil
}
