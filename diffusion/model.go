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
	// Network is the network. If it is nil, UNet is.
	Network Network
	UNet    nn.UNetConfig
	Weights *nn.Weights
	// Objective is what the network was trained on. If it is nil, Schedule is.
	Objective Objective
	Schedule  Schedule
	// Codec, if set, stands between the examples and the network.
	Codec Codec
	// Example is the shape of an example, channels first. It may be nil for pictures that a U-Net's config describes.
	Example []int
	// Floats says that the examples are in units of their own, and are not pictures in [-1, 1].
	Floats bool
	// Names is nil, or has a name for each channel or column.
	Names []string
	// Given is nil unless the model was trained on pairs.
	Given *Given
	// Form says how the file of its examples held them.
	Form datasets.Form
	// Classes is the number of classes that it can draw; 0 if it is unconditional.
	Classes int
	// ClassNames is nil, or has a name for each class.
	ClassNames []string
	// ClassCounts is nil, or says how many training examples of each class a model of floats had.
	ClassCounts []int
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

// Process returns the model's Objective, or else its Schedule.
func (m *Model) Process() Objective {
	if m.Objective == nil {
		return m.Schedule
	}
	return m.Objective
}

func (m *Model) codec() Codec {
	if m.Codec == nil {
		return identity{}
	}
	return m.Codec
}

// Dims returns the shape of a tensor of n of the model's examples.
func (m *Model) Dims(n int) []int {
	if m.Example != nil {
		return append([]int{n}, m.Example...)
	}
	c, _ := m.unet()
	size := cmp.Or(m.Size, c.SampleSize)
	return []int{n, c.InChannels, size.Height, size.Width}
}

// Shape returns the size of n of the model's examples, as images: a series has a height of 1, and a point is one pixel.
func (m *Model) Shape(n int) datasets.Shape {
	channels, size := asImage(m.Dims(n)[1:])
	return datasets.Shape{Count: n, Channels: channels, Height: size.Height, Width: size.Width}
}

// Like describes n of the model's examples, and has no values.
func (m *Model) Like(n int) *datasets.Examples {
	return &datasets.Examples{
		Count: n, Shape: m.Dims(1)[1:], Names: m.Names, Form: m.Form,
		Classes: m.Classes, ClassNames: m.ClassNames, Pictures: !m.Floats, Bits: m.Bits,
	}
}

// codeShape is for a model that has passed its check.
func (m *Model) codeShape() []int {
	shape, _ := m.codec().Shape(m.Dims(1)[1:])
	return shape
}

// channels returns those of an example's code.
func (m *Model) channels() int { return m.codeShape()[0] }

// contextWidth returns that of the text features which the network reads, or 0.
func (m *Model) contextWidth() int {
	c, isUNet := m.unet()
	if !isUNet && m.Text != nil {
		return m.Text.Width
	}
	return int(c.ContextWidth)
}

// Limit returns the largest magnitude in the model's examples. That of pictures is 1, unless
// their schedule clips more widely or not at all.
func (m *Model) Limit() float32 {
	s, discrete := m.Process().(Schedule)
	if m.Floats || discrete && !s.Clip && m.Codec == nil {
		return math.MaxFloat32
	}
	return float32(max(m.clip(), 1))
}

// clip returns the limit on the predicted image, or 0 for none.
func (m *Model) clip() float64 {
	if s, _ := m.Process().(Schedule); s.Clip {
		return s.ClipRange
	}
	return 0
}

// check covers all but the weights.
func (m *Model) check() error {
	c, isUNet := m.unet()
	example := m.Dims(1)[1:]
	switch {
	case isUNet && c.SampleSize == nn.Size{}:
		return errors.New("the U-Net's config has no sample_size: add the size of its images")
	case len(example) == 0 || slices.Min(example) < 1:
		return fmt.Errorf("the model needs the shape of an example, and has %v", m.Example)
	case m.Names != nil && len(m.Names) != example[0]:
		return fmt.Errorf("the model has %d channels and %d names for them", example[0], len(m.Names))
	case m.ClassCounts != nil && (len(m.ClassCounts) != m.Classes || m.Classes == 0 || slices.Min(m.ClassCounts) < 0 || slices.Max(m.ClassCounts) == 0):
		return fmt.Errorf("the model has %d classes, and %v cannot be their counts", m.Classes, m.ClassCounts)
	case m.Classes < 0 || m.ClassNames != nil && len(m.ClassNames) != m.Classes:
		return fmt.Errorf("the model has %d classes and %d names for them", m.Classes, len(m.ClassNames))
	}
	if err := m.Given.check(); err != nil {
		return err
	}
	code, err := m.codec().Shape(example)
	if err == nil && (len(code) == 0 || kernels.CheckShape(code...) != nil) {
		err = fmt.Errorf("the model's examples have codes of the shape %v, which no device can hold", code)
	}
	rows := m.Classes
	if m.Guidable && (m.Classes > 0 || m.Text == nil) {
		rows++
	}
	if own, builtIn := classRows(m.network()); err == nil && builtIn && (rows > own || m.Classes == 0 && own > 0) {
		err = fmt.Errorf("the model's classes need %d embedding rows, and its config gives %d", rows, own)
	}
	if err == nil && isUNet {
		err = m.checkUNet(c)
	}
	return cmp.Or(err, checkObjective(m.Process()), advice.CheckRange("the model's guidance", m.Guidance, 0, mostGuidance))
}

func (m *Model) checkUNet(c nn.UNetConfig) error {
	switch f := m.frame(); {
	case c.InChannels != m.inChannels():
		return fmt.Errorf("the model's in_channels is %d, and the images have %d, with any given ones", c.InChannels, m.inChannels())
	case c.OutChannels != m.outChannels():
		return fmt.Errorf("out_channels is %d, and must be %d: that of the images, or twice it if variance_type is %s",
			c.OutChannels, m.outChannels(), LearntVariance)
	case f.canvas != c.SampleSize:
		return fmt.Errorf("images of %v need a sample_size of %v, and the U-Net's is %v", f.image, f.canvas, c.SampleSize)
	case m.Text != nil && m.Text.Width != int(c.ContextWidth):
		return fmt.Errorf("the text's features are %d wide, and the model's cross_attention_dim is %d: make them equal", m.Text.Width, c.ContextWidth)
	}
	return nil
}

// checkWhole covers the weights too.
func (m *Model) checkWhole() error {
	if err := m.check(); err != nil {
		return err
	}
	params, err := m.networkParams()
	if err == nil && (m.Weights == nil || !m.Weights.Fits(params)) {
		return errors.New("the model's weights are not those of its network's config")
	}
	return err
}

// batchShape returns the shape of a batch in a graph.
func (m *Model) batchShape(batch int) []int {
	canvas := m.frame().canvas
	return []int{batch, canvas.Height, canvas.Width, m.channels()}
}

// Work returns about how many multiplications a run of the network on one example takes.
func (m *Model) Work() float64 {
	canvas := m.frame().canvas
	return float64(m.Weights.Count()) * float64(canvas.Height*canvas.Width)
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
// Any batch needs the bytes of the weights, and as many again for the copy that a program packs.
func explainSize(err error, task string, batch, weights int) error {
	mend := "use a smaller batch or model"
	if e, ok := errors.AsType[*kernels.OutOfMemoryError](err); ok {
		const margin = 0.8 // for the kernels' scratch memory
		if fits := int(margin * float64(batch) * float64(e.Have-2*int64(weights)) / float64(e.Need-int64(weights))); fits >= 1 && fits < batch {
			mend = fmt.Sprintf("a batch of %d would fit", fits)
		}
	} else if !errors.Is(err, kernels.ErrTooLarge) {
		return err
	}
	return fmt.Errorf("cannot %s with a batch of %d: %w: %s", task, batch, err, mend)
}
