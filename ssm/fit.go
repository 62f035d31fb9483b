package ssm

import "math"

// Stop is why a fit ended.
type Stop string

// The reasons.
const (
	Converged Stop = "converged"
	Capped    Stop = "reached the limit of iterations"
	Fell      Stop = "the likelihood fell"
)

// Limits bounds a fit. Zeros take the defaults.
type Limits struct {
	Iterations int // 1,000
	// Tolerance is the gain in log-likelihood, for each step of the data, below which an
	// iteration counts as converged: 1e-10.
	Tolerance float64
	// Progress, if set, is called after each iteration.
	Progress func(iteration int, logLikelihood float64)
}

// WithDefaults returns the limits with their zeros filled in.
func (l Limits) WithDefaults() Limits {
	if l.Iterations <= 0 {
		l.Iterations = 1000
	}
	if l.Tolerance <= 0 {
		l.Tolerance = 1e-10
	}
	if l.Progress == nil {
		l.Progress = func(int, float64) {}
	}
	return l
}

// Judge returns why EM should stop with this trace of log-likelihoods, or "" to go on.
func (l Limits) Judge(trace []float64, steps int) Stop {
	if n := len(trace); n > 1 {
		rounding := 1e-12 * (math.Abs(trace[n-2]) + float64(steps))
		if gain := trace[n-1] - trace[n-2]; gain < -rounding || math.IsNaN(gain) {
			return Fell
		} else if gain <= l.Tolerance*float64(steps) {
			return Converged
		}
	}
	if len(trace) > l.Iterations {
		return Capped
	}
	return ""
}

// Report is how a fit went.
type Report struct {
	LogLikelihood float64   // of the model that is returned
	Trace         []float64 // of the start, and after each iteration
	Stop          Stop
	Parameters    int // that were free
	Steps         int // of the data, with something observed
	Warnings      []string
}

// AIC returns Akaike's information criterion.
func (r Report) AIC() float64 { return 2*float64(r.Parameters) - 2*r.LogLikelihood }

// BIC returns the Bayesian information criterion.
func (r Report) BIC() float64 {
	return float64(r.Parameters)*math.Log(float64(r.Steps)) - 2*r.LogLikelihood
}
