package markov

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/ssm/internal/modelfile"
)

type file struct {
	Series     string      `json:"series,omitempty"`
	Columns    []string    `json:"columns,omitempty"`
	States     []string    `json:"states,omitempty"`
	Start      []float64   `json:"start"`
	Transition [][]float64 `json:"transition"`
}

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
	var f file
	if err := modelfile.Parse(data, modelfile.Chain, &f); err != nil {
		return Chain{}, err
	}
	c, err := New(f.States, f.Start, f.Transition)
	if err != nil {
		return Chain{}, err
	}
	c.Series, c.Columns = f.Series, f.Columns
	return c, c.CheckSizes(1, 0)
}

// Load reads a model file, as [Parse] describes.
func Load(path string) (Chain, error) {
	chains, err := modelfile.Load(path, Parse)
	if err != nil {
		return Chain{}, err
	}
	if len(chains) > 1 {
		return Chain{}, fmt.Errorf("%s is a list of %d models: give one", path, len(chains))
	}
	return chains[0], nil
}

// JSON returns the model file that [Parse] reads back exactly.
func (c Chain) JSON() ([]byte, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return modelfile.Format(file{c.Series, c.Columns, c.States, c.Start, modelfile.Rows(c.Transition)})
}

// MarshalJSON returns the model file.
func (c Chain) MarshalJSON() ([]byte, error) { return c.JSON() }

// UnmarshalJSON reads a model file, as [Parse] does.
func (c *Chain) UnmarshalJSON(data []byte) error { return modelfile.Unmarshal(data, c, Parse) }

// Save writes a model file, whole or not at all.
func (c Chain) Save(path string) error { return atomicfile.Save(path, c.JSON) }
