package datasets

import (
	"errors"
	"fmt"
	"slices"
)

// Series is a batch of series of any lengths. NaN is a missing value.
type Series struct {
	Values  []float64 // [step][Dim], one series after another
	Offsets []int     // series i is the steps Offsets[i] to Offsets[i+1]; Offsets[0] is 0
	Dim     int
}

// NewSeries joins series, each [step][dim], into a batch. It copies them,
// unless there is only one. Check refuses a batch in which a series stops
// in the middle of a step.
func NewSeries(dim int, series ...[]float64) Series {
	s := Series{Offsets: make([]int, len(series)+1), Dim: dim}
	for i, values := range series {
		s.Offsets[i+1] = s.Offsets[i] + len(values)/max(dim, 1)
	}
	if len(series) == 1 {
		s.Values = series[0]
	} else {
		s.Values = slices.Concat(series...)
	}
	return s
}

// Count returns the number of series.
func (s Series) Count() int { return max(len(s.Offsets)-1, 0) }

// Steps returns the number of steps in all the series together.
func (s Series) Steps() int {
	if len(s.Offsets) == 0 {
		return 0
	}
	return s.Offsets[s.Count()]
}

// Len returns the number of steps in series i.
func (s Series) Len(i int) int { return s.Offsets[i+1] - s.Offsets[i] }

// At returns series i as [step][Dim], without copying it.
func (s Series) At(i int) []float64 {
	start, end := s.Offsets[i]*s.Dim, s.Offsets[i+1]*s.Dim
	return s.Values[start:end:end]
}

// Check says how Values, Offsets and Dim disagree, if they do.
func (s Series) Check() error {
	switch {
	case s.Dim < 1:
		return fmt.Errorf("a step must have at least 1 value, not %d", s.Dim)
	case s.Count() == 0:
		return errors.New("there are no series")
	case s.Offsets[0] != 0 || !slices.IsSorted(s.Offsets):
		return errors.New("the offsets of the series must start at 0 and never fall")
	case len(s.Values)%s.Dim != 0 || len(s.Values)/s.Dim != s.Steps():
		return fmt.Errorf("%d values are not %d steps of %d each", len(s.Values), s.Steps(), s.Dim)
	}
	return nil
}
