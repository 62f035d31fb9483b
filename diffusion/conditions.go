package diffusion

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// conditions tells the network what each image of a batch should show.
type conditions struct {
	model  *Model
	class  *int
	guided bool

	feeds  feeds // of each batch
	labels *feed
}

func newConditions(_ kernels.Device, m *Model, o SampleOptions) (*conditions, error) {
	return &conditions{model: m, class: o.Class, guided: o.guidance() != 1}, nil
}

// denoise adds the network to a graph. For guidance it adds it again, without the conditions.
func (c *conditions) denoise(g *nn.Graph, batch int, x, timesteps nn.Value) []nn.Value {
	var labels nn.Value
	m := c.model
	c.labels, labels = c.feeds.labels(g, m, batch)
	outputs := []nn.Value{m.UNet.Build(g, x, timesteps, labels)}
	if !c.guided {
		return outputs
	}
	return append(outputs, m.UNet.Build(g, x, timesteps, g.Affine(0, float64(m.Classes), labels)))
}

// set gives a row of the batch the conditions of an item.
func (c *conditions) set(item, row, _ int) {
	if c.labels.values[row] = float32(item % max(c.model.Classes, 1)); c.class != nil {
		c.labels.values[row] = float32(*c.class)
	}
}
