package markov

import (
	"errors"
	"fmt"
	"math"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
)

// maxLength is where a stream of random numbers would begin to repeat itself.
const maxLength int64 = 1 << 32

// Simulate draws a sequence of states of each length. Sequence i depends only on the
// seed and i, and a longer one starts as the shorter does.
func (c Chain) Simulate(seed uint64, lengths []int) (datasets.Series, error) {
	if err := c.Check(); err != nil {
		return datasets.Series{}, err
	}
	if len(lengths) == 0 {
		return datasets.Series{}, errors.New("there are no series to simulate: give at least one length")
	}
	offsets := make([]int, len(lengths)+1)
	for i, length := range lengths {
		if length < 0 || int64(length) > maxLength || length > math.MaxInt/8-offsets[i] {
			return datasets.Series{}, fmt.Errorf("series %d cannot have %d steps: give from 0 to %d", i, length, maxLength)
		}
		offsets[i+1] = offsets[i] + length
	}
	steps := offsets[len(lengths)]
	if err := memory.Check("the simulation", 8*int64(steps)); err != nil {
		return datasets.Series{}, err
	}
	paths := datasets.Series{Values: make([]float64, steps), Offsets: offsets, Dim: 1}
	start := NewCategorical(c.Start)
	rows := make([]Categorical, len(c.Start)) // made on the first visit: a short run needs few
	for i := range lengths {
		random := philox.Stream{Seed: seed, Purpose: philox.ChainSteps, Item: uint32(i)}.Rand()
		path, next := paths.At(i), &start
		for t := range path {
			state := next.Draw(random)
			path[t] = float64(state)
			if next = &rows[state]; next.cells == nil {
				*next = NewCategorical(c.Transition.RawRowView(state))
			}
		}
	}
	return paths, nil
}
