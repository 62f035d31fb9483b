package markov

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/config"
)

// New returns the checked chain with those rows of transition probabilities.
// states may be nil, and a nil start is uniform.
func New(states []string, start []float64, transition [][]float64) (Chain, error) {
	n := len(transition)
	for i, row := range transition {
		if len(row) != n {
			return Chain{}, fmt.Errorf("transition[%d] has length %d, not %d: give a row and a column for each state", i, len(row), n)
		}
	}
	c := Chain{States: states, Start: start}
	if n > 0 {
		c.Transition = mat.NewDense(n, n, slices.Concat(transition...))
	}
	if start == nil {
		c.Start = slices.Repeat([]float64{1 / float64(n)}, n)
	}
	if err := c.Check(); err != nil {
		return Chain{}, err
	}
	return c, nil
}

// Parse reads a model such as
//
//	{"states": ["sunny", "rainy"], "start": [0.5, 0.5], "transition": [[0.9, 0.1], [0.3, 0.7]]}
//
// in which only "transition" is needed. A hidden Markov model gives its hidden chain.
func Parse(data []byte) (Chain, error) {
	var file struct {
		States     []string    `json:"states"`
		Start      []float64   `json:"start"`
		Transition [][]float64 `json:"transition"`
	}
	if err := config.Parse(data, &file, config.Keys{"emission": config.Ignored}); err != nil {
		return Chain{}, err
	}
	return New(file.States, file.Start, file.Transition)
}

// Load reads a model file, as [Parse] describes.
func Load(path string) (Chain, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Chain{}, err
	}
	c, err := Parse(data)
	if err != nil {
		return Chain{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Format returns the model that [Parse] reads back exactly, with a row on each line.
func (c Chain) Format() ([]byte, error) {
	err := c.Check()
	if err != nil {
		return nil, err
	}
	text := []byte("{")
	add := func(before string, value any) {
		data, failed := json.Marshal(value)
		text, err = append(append(text, before...), data...), cmp.Or(err, failed)
	}
	if len(c.States) > 0 {
		add("\n  \"states\": ", c.States)
		text = append(text, ',')
	}
	add("\n  \"start\": ", c.Start)
	before := ",\n  \"transition\": [\n    "
	for i := range c.Start {
		add(before, c.Transition.RawRowView(i))
		before = ",\n    "
	}
	return append(text, "\n  ]\n}\n"...), err
}

// Save writes a model file, whole or not at all.
func (c Chain) Save(path string) error { return atomicfile.Save(path, c.Format) }
