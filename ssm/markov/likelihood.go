package markov

import (
	"context"
	"fmt"
	"math"
	"sort"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
)

// LogLikelihoods returns the log-probability of each sequence, which is -Inf for an
// impossible one. Missing states are summed over, exactly.
func (c Chain) LogLikelihoods(ctx context.Context, data datasets.Series) ([]float64, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if _, err := countStates(data, len(c.Start)); err != nil {
		return nil, err
	}
	s := scorer{start: normalised(asRow(c.Start)).RawRowView(0), p: normalised(c.Transition)}
	s.step = sync.OnceValue(func() *runs { return runsOf(s.p) })
	sums := make([]float64, data.Count())
	parallel.Spans(len(sums), 2*data.Steps()/max(len(sums), 1), func(from, to int) {
		for i := from; i < to; i++ {
			sums[i] = s.score(ctx, data.At(i))
		}
	})
	return sums, ctx.Err()
}

type scorer struct {
	start []float64
	p     *mat.Dense
	step  func() *runs
}

// score multiplies probabilities, and takes a logarithm only before they could underflow. It gives up with its context.
func (s scorer) score(ctx context.Context, sequence []float64) (sum float64) {
	const small = 1e-150
	n, rows := len(s.start), s.p.RawMatrix().Data
	product, next, gap := 1.0, s.start, 0 // next is the distribution of the state that many steps ago
	for _, value := range sequence {
		if math.IsNaN(value) {
			gap++
			continue
		}
		state := int(value)
		probability := next[state]
		if gap > 0 {
			before, err := s.step().advance(ctx, next, gap-1)
			if err != nil {
				return math.NaN()
			}
			probability = blas64.Implementation().Ddot(n, before, 1, rows[state:], n) // the last step needs one column
		}
		if probability < small {
			sum += math.Log(probability)
		} else {
			product *= probability
		}
		if product < small {
			sum += math.Log(product)
			product = 1
		}
		next, gap = rows[state*n:][:n], 0
	}
	return sum + math.Log(product)
}

// countStates returns one more than the largest state in the data. It refuses a value that
// is neither missing nor one of n states.
func countStates(data datasets.Series, n int) (int, error) {
	if err := data.Check(); err != nil {
		return 0, err
	}
	if data.Dim != 1 {
		return 0, fmt.Errorf("a step has %d values, but a chain has one state at a time", data.Dim)
	}
	var mutex sync.Mutex
	count, wrong := 0, len(data.Values)
	parallel.Spans(len(data.Values), 1, func(from, to int) {
		largest, bad := -1, len(data.Values)
		for i, x := range data.Values[from:to] {
			if state := int(x); float64(state) == x && uint(state) < uint(n) {
				largest = max(largest, state)
			} else if !math.IsNaN(x) {
				bad = min(bad, from+i)
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		count, wrong = max(count, largest+1), min(wrong, bad)
	})
	if wrong == len(data.Values) {
		return count, nil
	}
	i := sort.SearchInts(data.Offsets, wrong+1) - 1
	return 0, fmt.Errorf("series %d has %v at step %d: a state must be a whole number from 0 to %d",
		i, data.Values[wrong], wrong-data.Offsets[i], n-1)
}
