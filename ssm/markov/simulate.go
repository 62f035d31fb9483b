package markov

import (
	"errors"
	"fmt"
	"math"
	"sort"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/ssm/internal/chance"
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
	values, err := memory.Result("the simulation", nil, offsets[len(lengths)])
	if err != nil {
		return datasets.Series{}, err
	}
	paths := datasets.Series{Values: values, Offsets: offsets, Dim: 1}
	// Random words are most of the work, and do not wait for each other as the steps do.
	parallel.Spans(len(values), 8, func(from, to int) {
		for i := sort.SearchInts(offsets, from+1) - 1; from < to; i++ {
			random := philox.Stream{Seed: seed, Purpose: philox.ChainSteps, Item: uint32(i)}
			for end := min(offsets[i+1], to); from < end; from++ {
				values[from] = math.Float64frombits(random.Uint64(uint32(from - offsets[i])))
			}
		}
	})
	w := walker{c.Transition, chance.NewCategorical(c.Start), make([]lazyRow, len(c.Start))}
	parallel.Spans((len(lengths)+abreast-1)/abreast, 4*abreast*len(values)/len(lengths), func(from, to int) {
		for first := from * abreast; first < to*abreast; first += abreast {
			w.walk(values, offsets[first:min(first+abreast+1, len(offsets))])
		}
	})
	return paths, nil
}

// abreast is how many sequences take turns, so that their waits for memory overlap.
const abreast = 4

type walker struct {
	transition *mat.Dense
	start      chance.Categorical
	rows       []lazyRow
}

// lazyRow is made on the first visit: a short run needs few.
type lazyRow struct {
	sync.Once
	chance.Categorical
}

// walk turns the random words between the offsets into states.
func (w *walker) walk(values []float64, offsets []int) {
	var next [abreast]*chance.Categorical
	longest := 0
	for i, end := range offsets[1:] {
		next[i], longest = &w.start, max(longest, end-offsets[i])
	}
	for t := range longest {
		for i, end := range offsets[1:] {
			if at := offsets[i] + t; at < end {
				state := next[i].Pick(math.Float64bits(values[at]))
				row := &w.rows[state]
				row.Do(func() { row.Categorical = chance.NewCategorical(w.transition.RawRowView(state)) })
				values[at], next[i] = float64(state), &row.Categorical
			}
		}
	}
}
