package ssm

import (
	"math"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// Overflows returns a failure for each simulated series whose states or observations are not all finite,
// and nil for the others. It makes both missing from the step that failed.
func Overflows(states, observations datasets.Series) []*Failure {
	failures, both := make([]*Failure, states.Count()), []datasets.Series{states, observations}
	parallel.Spans(len(failures), len(states.Values)/max(len(failures), 1), func(from, to int) {
		for i := from; i < to; i++ {
			step := min(firstNotFinite(states, i), firstNotFinite(observations, i))
			if step == states.Len(i) {
				continue
			}
			failures[i] = &Failure{Step: step, Reason: "the simulation has overflowed"}
			for _, s := range both {
				rest := s.At(i)[step*s.Dim:]
				for j := range rest {
					rest[j] = math.NaN()
				}
			}
		}
	})
	return failures
}

// firstNotFinite returns the step of a series' first such value, or its length.
func firstNotFinite(s datasets.Series, series int) int {
	for i, v := range s.At(series) {
		if numeric.NotFinite(v) {
			return i / s.Dim
		}
	}
	return s.Len(series)
}
