package diffusion

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
)

// Codec turns an example, in the data's units, into the code that the network learns, and back.
// Both have their channels first. Its methods must be safe for concurrent use.
type Codec interface {
	// Shape returns that of the code of an example, or says why it takes no such example.
	Shape(example []int) ([]int, error)
	Encode(code, example []float32) error
	Decode(example, code []float32) error
}

// Standard is the codec that gives each channel, or each column of a table, mean 0 and deviation 1.
// A constant channel has a Deviation of 0. Its code is 0, and it decodes to exactly its mean.
type Standard struct {
	Mean      []float64 `json:"mean"`
	Deviation []float64 `json:"deviation"`
}

// Standardise returns the [Standard] of some examples.
func Standardise(data datasets.Data) (Standard, error) {
	e := examplesOf(data)
	if err := e.Check(); err != nil {
		return Standard{}, err
	}
	channels, example := e.Shape[0], make([]float32, e.Size())
	area := len(example) / channels
	// Sums about the first value lose no digits to a large mean, and are exact for a constant.
	origins, sums, squares := make([]float64, channels), make([]float64, channels), make([]float64, channels)
	for i := range e.Count {
		if err := e.Read(example, i); err != nil {
			return Standard{}, err
		}
		for c := range channels {
			if i == 0 {
				origins[c] = float64(example[c*area])
			}
			for _, v := range example[c*area:][:area] {
				sums[c] += float64(v) - origins[c]
				squares[c] += (float64(v) - origins[c]) * (float64(v) - origins[c])
			}
		}
	}
	var s Standard
	n := float64(e.Count) * float64(area)
	for c, origin := range origins {
		mean := sums[c] / n
		s.Mean = append(s.Mean, origin+mean)
		s.Deviation = append(s.Deviation, math.Sqrt(max(squares[c]/n-mean*mean, 0)))
	}
	return s, nil
}

// refitted returns the Standard of other examples. It keeps each channel that leaves them near unit size,
// so that what a network has learnt of that channel stays true.
func (s Standard) refitted(data *datasets.Examples) (Standard, error) {
	const least, most = 0.1, 3
	fresh, err := Standardise(data)
	for c, deviation := range fresh.Deviation {
		if deviation >= least*s.Deviation[c] && math.Hypot(fresh.Mean[c]-s.Mean[c], deviation) <= most*s.Deviation[c] {
			fresh.Mean[c], fresh.Deviation[c] = s.Mean[c], s.Deviation[c]
		}
	}
	return fresh, err
}

// Shape implements [Codec].
func (s Standard) Shape(example []int) ([]int, error) {
	if len(s.Mean) != example[0] || len(s.Deviation) != example[0] || !(slices.Min(s.Deviation) >= 0) {
		return nil, fmt.Errorf("examples of %v need a mean and a deviation of at least 0 for each of %d channels", example, example[0])
	}
	return example, nil
}

// Encode implements [Codec].
func (s Standard) Encode(code, example []float32) error {
	area := len(example) / len(s.Mean)
	for c, mean := range s.Mean {
		scale := 0.0
		if s.Deviation[c] > 0 {
			scale = 1 / s.Deviation[c]
		}
		for i := c * area; i < (c+1)*area; i++ {
			code[i] = float32((float64(example[i]) - mean) * scale)
		}
	}
	return nil
}

// Decode implements [Codec].
func (s Standard) Decode(example, code []float32) error {
	area := len(code) / len(s.Mean)
	for c, mean := range s.Mean {
		for i := c * area; i < (c+1)*area; i++ {
			example[i] = float32(mean + s.Deviation[c]*float64(code[i]))
		}
	}
	return nil
}

// Size implements [Operator].
func (Standard) Size(code int) (int, error) { return code, nil }

// Apply implements [Operator], by decoding.
func (s Standard) Apply(example, code []float64) {
	area := len(code) / len(s.Mean)
	for i, v := range code {
		example[i] = s.Mean[i/area] + s.Deviation[i/area]*v
	}
}

// Adjoint implements [Operator].
func (s Standard) Adjoint(dx, _, dy []float64) {
	area := len(dy) / len(s.Mean)
	for i, v := range dy {
		dx[i] = s.Deviation[i/area] * v
	}
}

// identity is the codec of a model that has none.
type identity struct{}

func (identity) Shape(example []int) ([]int, error) { return example, nil }

func (identity) Encode(code, example []float32) error {
	copy(code, example)
	return nil
}

func (identity) Decode(example, code []float32) error {
	copy(example, code)
	return nil
}

// examplesOf returns nil for no data.
func examplesOf(data datasets.Data) *datasets.Examples {
	if data == nil {
		return nil
	}
	return data.Examples()
}
