package recur

import (
	"math"

	"github.com/mote/mote/ssm"
)

// NewScores returns the scores of n series that are empty.
func NewScores(n int) ssm.Scores {
	return ssm.Scores{LogLikelihoods: make([]float64, n), Failures: make([]*ssm.Failure, n)}
}

// WithDefaults returns the limits with their zeros filled in.
func WithDefaults(l ssm.Limits) ssm.Limits {
	if l.Iterations <= 0 {
		l.Iterations = ssm.DefaultIterations
	}
	if l.Tolerance <= 0 {
		l.Tolerance = ssm.DefaultTolerance
	}
	if l.Progress == nil {
		l.Progress = func(int, float64) {}
	}
	return l
}

// Judge returns why EM should stop with this trace of log-likelihoods, or "" to go on.
func Judge(l ssm.Limits, trace []float64, steps int) ssm.Stop {
	if n := len(trace); n > 1 {
		rounding := 1e-12 * (math.Abs(trace[n-2]) + float64(steps))
		if gain := trace[n-1] - trace[n-2]; gain < -rounding || math.IsNaN(gain) {
			return ssm.Fell
		} else if gain <= l.Tolerance*float64(steps) {
			return ssm.Converged
		}
	}
	if len(trace) > l.Iterations {
		return ssm.Capped
	}
	return ""
}
