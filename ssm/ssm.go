// Package ssm holds what the state-space models in its subfolders share: markov, hmm, kalman
// and particle.
//
// They take a batch of series of any lengths as a datasets.Series, in which NaN is a
// missing value. The initial distribution is that of the state at the first observation.
// A series that fails gets a status, and leaves the others alone. Steps count from 0.
package ssm

import (
	"fmt"

	"github.com/mote/mote/internal/nulljson"
)

// Failure says why a series has no result.
type Failure struct {
	Step   int
	Reason string
}

func (f *Failure) Error() string { return fmt.Sprintf("step %d: %s", f.Step, f.Reason) }

// SeriesError is the failure of a series that a call cannot do without.
type SeriesError struct {
	Series int
	*Failure
}

func (e *SeriesError) Error() string { return fmt.Sprintf("series %d, %v", e.Series, e.Failure) }

// Scores is the log-likelihood and the status of each series.
type Scores struct {
	LogLikelihoods []float64  // -∞ for a series that failed
	Failures       []*Failure // nil for one that did not
}

// MarshalJSON writes null for a number that is not finite. A type that embeds Scores needs its own.
func (s Scores) MarshalJSON() ([]byte, error) { return nulljson.Struct(s) }

// Total returns the log-likelihood of the whole batch.
func (s Scores) Total() (sum float64) {
	for _, l := range s.LogLikelihoods {
		sum += l
	}
	return sum
}

// Err returns the first failure, with its series, if there is one.
func (s Scores) Err() error {
	for i, f := range s.Failures {
		if f != nil {
			return &SeriesError{i, f}
		}
	}
	return nil
}
