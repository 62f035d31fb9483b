package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Model is a trained network and the forward process that it reverses.
type Model struct {
	UNet     nn.UNetConfig
	Weights  *nn.Weights
	Schedule Schedule
	// Classes is the number of classes that it can draw; 0 if it is unconditional.
	Classes int
	// ClassNames is nil, or has a name for each class.
	ClassNames []string
	// Text turns prompts into what the cross-attention reads. It is nil without
	// cross-attention, and for another's checkpoint until [Model.UseEmbeddings].
	Text *text.Encoder
	// Guidable says that row Classes of the class embedding was trained to mean
	// "no class", and the empty prompt "no caption", which guidance needs.
	Guidable bool
	// Guidance is the weight that a guidable model is sampled with, unless the options give
	// another. Training sets it to [DefaultGuidance]. Zero stands for 1, which is no guidance.
	Guidance float64
	// Size, if set, is that of the images, which are the top left of the U-Net's sample size.
	// Training sets it when their sides cannot be halved as often as the U-Net needs.
	Size nn.Size
	// Bits is the [datasets.Images.Bits] of its training images.
	Bits int
}

// DefaultGuidance is the weight of a trained model's previews and samples. The built-in digits
// read as their class 97% of the time without guidance, and 100% at this weight.
const DefaultGuidance = 2.0

// mostGuidance only catches a mistake: useful weights are below 20.
const mostGuidance = 1000

// Shape returns the size of n of the model's images.
func (m *Model) Shape(n int) datasets.Shape {
	size := m.frame().image
	return datasets.Shape{Count: n, Channels: m.UNet.InChannels, Height: size.Height, Width: size.Width}
}

// Limit returns the largest magnitude in the model's images: 1, unless its schedule
// clips more widely or not at all.
func (m *Model) Limit() float32 {
	if !m.Schedule.Clip {
		return math.MaxFloat32
	}
	return float32(max(m.Schedule.ClipRange, 1))
}

// check covers all but the weights.
func (m *Model) check() error {
	c, rows := m.UNet, m.Classes
	if m.Guidable && (m.Classes > 0 || m.Text == nil) {
		rows++
	}
	switch {
	case c.OutChannels != c.InChannels:
		return fmt.Errorf("out_channels is %d and in_channels is %d: mote needs them equal, and does not implement learnt variances",
			c.OutChannels, c.InChannels)
	case c.SampleSize == nn.Size{}:
		return errors.New("the U-Net's config has no sample_size: add the size of its images")
	case m.Size != nn.Size{} && c.Canvas(m.Size) != c.SampleSize:
		return fmt.Errorf("images of %v need a sample_size of %v, and the U-Net's is %v", m.Size, c.Canvas(m.Size), c.SampleSize)
	case rows > int(c.ClassEmbeddings) || m.Classes < 0 || (m.Classes == 0) != (c.ClassEmbeddings == 0):
		return fmt.Errorf("the model's classes need %d embedding rows, and num_class_embeds is %d", rows, c.ClassEmbeddings)
	case m.ClassNames != nil && len(m.ClassNames) != m.Classes:
		return fmt.Errorf("the model has %d classes and %d names for them", m.Classes, len(m.ClassNames))
	case m.Text != nil && m.Text.Width != int(c.ContextWidth):
		return fmt.Errorf("the text's features are %d wide, and the model's cross_attention_dim is %d: make them equal", m.Text.Width, c.ContextWidth)
	}
	return cmp.Or(m.Schedule.Check(), advice.CheckRange("the model's guidance", m.Guidance, 0, mostGuidance))
}

func (m *Model) checkWeights() error {
	params, err := m.UNet.Params()
	if err == nil && (m.Weights == nil || !m.Weights.Fits(params)) {
		return errors.New("the model's weights are not those of its U-Net's config")
	}
	return err
}

// batchShape returns the shape of a batch in a graph.
func (m *Model) batchShape(batch int) []int {
	return []int{batch, m.UNet.SampleSize.Height, m.UNet.SampleSize.Width, m.UNet.InChannels}
}

// feed is an input of a graph, with its values on the host.
type feed struct {
	nn.Value
	values []float32
}

// feeds makes the inputs that change at every step.
type feeds []*feed

func (f *feeds) input(g *nn.Graph, name string, shape ...int) *feed {
	*f = append(*f, &feed{Value: g.Input(name, shape...)})
	return (*f)[len(*f)-1]
}

// labels returns an input that the U-Net of an unconditional model does not see.
func (f *feeds) labels(g *nn.Graph, m *Model, batch int) (*feed, nn.Value) {
	labels := f.input(g, "labels", batch)
	if m.Classes == 0 {
		return labels, nn.Value{}
	}
	return labels, labels.Value
}

// allocate comes after compiling, which refuses a batch that is too large.
func (f feeds) allocate() {
	for _, input := range f {
		input.values = make([]float32, input.Len())
	}
}

func (f feeds) send(plan *nn.Plan) error {
	for _, input := range f {
		if err := plan.Set(input.Value, input.values); err != nil {
			return err
		}
	}
	return nil
}

// row returns the values for one image.
func (f *feed) row(image, batch int) []float32 {
	n := len(f.values) / batch
	return f.values[image*n:][:n]
}

// mix is a sum of batches of images, with weights [batch, terms].
func mix(g *nn.Graph, limit float64, weights *feed, terms ...nn.Value) nn.Value {
	if g.Err() != nil {
		return nn.Value{}
	}
	shape := terms[0].Shape()
	k := kernels.Mix{Rows: shape[0], Cols: terms[0].Len() / shape[0], Terms: len(terms), Limit: float32(limit)}
	return g.Apply("mix", k, shape, slices.Concat([]nn.Value{weights.Value}, terms)...)
}

// noiseLike is standard normal noise, from a stream for each image.
func noiseLike(g *nn.Graph, x nn.Value, streams *feed) nn.Value {
	if g.Err() != nil {
		return nn.Value{}
	}
	shape := x.Shape()
	return g.Apply("noise", kernels.Normal{Rows: shape[0], Cols: x.Len() / shape[0]}, shape, streams.Value)
}

// explainSize adds the mend to an error that says that a batch is too large.
// fixed is the bytes that any batch needs.
func explainSize(err error, task string, batch, fixed int) error {
	mend := "use a smaller batch or model"
	if e, ok := errors.AsType[*kernels.OutOfMemoryError](err); ok {
		const margin = 0.8 // for the kernels' scratch memory
		if fits := int(margin * float64(batch) * float64(e.Have-int64(fixed)) / float64(e.Need-int64(fixed))); fits >= 1 && fits < batch {
			mend = fmt.Sprintf("a batch of %d would fit", fits)
		}
	} else if !errors.Is(err, kernels.ErrTooLarge) {
		return err
	}
	return fmt.Errorf("cannot %s with a batch of %d: %w: %s", task, batch, err, mend)
}
