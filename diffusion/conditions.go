package diffusion

import (
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// conditions tells the network what each image of a batch should show.
type conditions struct {
	model   *Model
	classes []int // empty for all the model's in turn
	guided  bool

	prompts  [][]float32 // the features of each; nil if the model reads no text
	negative []float32

	given       *datasets.Examples // nil unless the model is of pairs
	givenSource *floatSource

	feeds                   feeds // of each batch
	labels, text, emptyText *feed
}

func newConditions(device kernels.Device, m *Model, o SampleOptions) (*conditions, error) {
	c := &conditions{model: m, classes: o.classes(), guided: o.guidance(m) != 1}
	if m.Given != nil {
		c.given = &datasets.Examples{Count: o.Given.Shape()[0], Shape: m.Given.Shape, Values: floatsOf(o.Given)}
	}
	if m.Text == nil {
		return c, nil
	}
	prompts := o.Prompts
	if len(prompts) == 0 {
		prompts = m.Text.Examples
	}
	if len(prompts) == 0 {
		prompts = []string{""}
	}
	features, err := m.Text.Encode(device, append([]string{o.Negative}, prompts...)...)
	if err != nil {
		return nil, err
	}
	c.negative, c.prompts = features[0], features[1:]
	return c, nil
}

// denoise adds the network to a graph. For guidance it adds it again, without the conditions.
func (c *conditions) denoise(g *nn.Graph, batch int, x, timesteps nn.Value) (outputs []nn.Value, variance nn.Value) {
	m, in := c.model, nn.Conditions{Timesteps: timesteps}
	c.labels, in.Labels = c.feeds.labels(g, m, batch)
	if m.Text != nil {
		c.text = c.feeds.input(g, "text", batch, m.Text.Tokens, m.Text.Width)
		in.Context = c.text.Value
	}
	if c.given != nil {
		c.givenSource = newGivenSource(g, &c.feeds, m, c.given, batch)
		x = g.Join(-1, x, c.givenSource.examples())
	}
	conditional, variance := m.predict(g, x, in)
	if !c.guided {
		return []nn.Value{conditional}, variance
	}
	if m.Classes > 0 {
		in.Labels = g.Affine(0, float64(m.Classes), in.Labels)
	}
	if m.Text != nil {
		c.emptyText = c.feeds.input(g, "empty text", batch, m.Text.Tokens, m.Text.Width)
		in.Context = c.emptyText.Value
	}
	unconditional, _ := m.predict(g, x, in)
	return []nn.Value{conditional, unconditional}, variance
}

// set gives a row of the batch the conditions of an item.
func (c *conditions) set(item, row, batch int) error {
	if c.text != nil {
		copy(c.text.row(row, batch), c.prompts[item%len(c.prompts)])
	}
	if c.emptyText != nil {
		copy(c.emptyText.row(row, batch), c.negative)
	}
	c.labels.values[row] = float32(classOfItem(c.model, c.classes, item))
	if c.given == nil {
		return nil
	}
	return c.givenSource.fill(row, item%c.given.Count, false)
}

// classOfItem takes some classes in turn, or else all the model's.
func classOfItem(m *Model, classes []int, item int) int {
	if len(classes) > 0 {
		return classes[item%len(classes)]
	}
	return item % max(m.Classes, 1)
}
