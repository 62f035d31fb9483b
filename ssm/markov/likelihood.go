package markov

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
)

// LogLikelihoods returns the log-probability of each sequence, which is -Inf for an
// impossible one. Missing states are summed over, exactly.
func (c Chain) LogLikelihoods(ctx context.Context, data datasets.Series) ([]float64, error) {
	if err := cmp.Or(c.Check(), checkSequences(data, len(c.Start))); err != nil {
		return nil, err
	}
	start, p := normalised(asRow(c.Start)).RawRowView(0), normalised(c.Transition)
	sums := make([]float64, data.Count())
	for i := range sums {
		next, gap := start, 0 // the distribution of the state that many steps ago
		for _, value := range data.At(i) {
			if math.IsNaN(value) {
				gap++
				continue
			}
			state := int(value)
			probability := next[state]
			if gap > 0 {
				before, err := advance(ctx, asRow(next), p, gap-1)
				if err != nil {
					return nil, err
				}
				probability = mat.Dot(before.RowView(0), p.ColView(state)) // the last step needs one column
			}
			sums[i] += math.Log(probability)
			next, gap = p.RawRowView(state), 0
		}
	}
	return sums, ctx.Err()
}

// checkSequences refuses a value that is neither missing nor one of n states.
func checkSequences(data datasets.Series, n int) error {
	if err := data.Validate(); err != nil {
		return err
	}
	if data.Dim != 1 {
		return fmt.Errorf("a step has %d values, but a chain has one state at a time", data.Dim)
	}
	for i := range data.Count() {
		for t, x := range data.At(i) {
			if !math.IsNaN(x) && (x < 0 || x >= float64(n) || x != math.Trunc(x)) {
				return fmt.Errorf("series %d has %v at step %d: a state must be a whole number from 0 to %d", i, x, t, n-1)
			}
		}
	}
	return nil
}
