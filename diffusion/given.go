package diffusion

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/nn"
)

// A model of pairs sees a given image beside the noisy one, as more channels (Saharia et al., 2022).
// A given image of another size is resized bilinearly, so a given point becomes constant channels.

// Given describes what a model of pairs sees beside each example.
type Given struct {
	Shape []int `json:"shape"` // channels first
	// Standard is that of floats, and nil for pictures. Bits is that of pictures, as in [datasets.Images].
	Standard *Standard     `json:"standard,omitempty"`
	Bits     int           `json:"bits,omitempty"`
	Names    []string      `json:"names,omitempty"`
	Form     datasets.Form `json:"form,omitzero"`
}

// Tensor returns some examples as [SampleOptions] takes them. That of nil is nil.
func Tensor(e *datasets.Examples) (*tensor.Dense, error) {
	if e == nil {
		return nil, nil
	}
	values, err := e.Gather(e.Spread(e.Count))
	if err != nil {
		return nil, err
	}
	return tensor.New(tensor.WithShape(append([]int{e.Count}, e.Shape...)...), tensor.WithBacking(values)), nil
}

// givenOf describes the given half of some pairs. It is nil if there is none.
func givenOf(data *datasets.Examples) (*Given, error) {
	if data.Given == nil {
		return nil, nil //nolint:nilnil // examples need not be paired
	}
	g := &Given{Shape: data.Given.Shape, Bits: data.Given.Bits, Names: data.Given.Names, Form: data.Given.Form}
	if len(data.Shape) < len(g.Shape) {
		return nil, fmt.Errorf("given examples of %v have more axes than the examples, which are %v: give some with no more", g.Shape, data.Shape)
	}
	if data.Given.Pictures {
		return g, nil
	}
	standard, err := Standardise(data.Given)
	g.Standard = &standard
	return g, err
}

func (g *Given) channels() int {
	if g == nil {
		return 0
	}
	return g.Shape[0]
}

func (g *Given) check() (err error) {
	switch {
	case g == nil:
	case len(g.Shape) == 0 || slices.Min(g.Shape) < 1:
		err = fmt.Errorf("the given examples cannot have the shape %v", g.Shape)
	case g.Standard != nil:
		_, err = g.Standard.Shape(g.Shape)
	}
	return err
}

// checkValues says why a tensor is not some given examples for the model, if it is not.
func (g *Given) checkValues(t *tensor.Dense) error {
	switch {
	case g == nil && t == nil:
		return nil
	case g == nil:
		return errors.New("this model was not trained on pairs: leave the given examples out")
	case t == nil:
		return fmt.Errorf("this model was trained on pairs, so it needs given examples of %v", g.Shape)
	case t.Dtype() != tensor.Float32 || t.Dims() == 0 || t.Size() == 0 || !slices.Equal(t.Shape()[1:], g.Shape):
		return fmt.Errorf("the given examples must be float32, each of %v as in training, not %v %v", g.Shape, t.Dtype(), t.Shape())
	case slices.ContainsFunc(floatsOf(t), numeric.NotFinite):
		return errors.New("a value in the given examples is not finite")
	}
	return nil
}

// encoder returns the function that standardises a given example and brings it to a size, channels first.
func (g *Given) encoder(to nn.Size) func(code, example []float32) error {
	channels, from := asImage(g.Shape)
	resize := separable([]int{channels, from.Height, from.Width}, func(axis, side int) [][]tap {
		rows := make([][]tap, []int{1: to.Height, 2: to.Width}[axis])
		for i := range rows {
			at := max((float64(i)+0.5)*float64(side)/float64(len(rows))-0.5, 0)
			whole, fraction := math.Modf(at)
			rows[i] = []tap{{int(whole), 1 - fraction}, {min(int(whole)+1, side-1), fraction}}
		}
		return rows
	})
	var codec Codec = identity{}
	if g.Standard != nil {
		codec = g.Standard
	}
	return func(code, example []float32) error {
		if from == to {
			return codec.Encode(code, example)
		}
		standard, resized := make([]float32, len(example)), make([]float64, len(code))
		err := codec.Encode(standard, example)
		resize.Apply(resized, convert(make([]float64, len(example)), standard))
		convert(code, resized)
		return err
	}
}

// newGivenSource adds the given examples of a batch to a graph's feeds.
func newGivenSource(g *nn.Graph, f *feeds, m *Model, given *datasets.Examples, rows int) *floatSource {
	frame := m.frame()
	values := f.input(g, "given", rows, frame.canvas.Height, frame.canvas.Width, m.Given.channels())
	return newFloatSource(given, m.Given.encoder(frame.image), frame, values)
}
