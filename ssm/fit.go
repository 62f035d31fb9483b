package ssm

import (
	"math"

	"github.com/mote/mote/advice"
)

// Stop is why a fit ended.
type Stop string

// The reasons.
const (
	Converged Stop = "converged"
	Capped    Stop = "reached the limit of iterations"
	Fell      Stop = "the likelihood fell"
	Stalled   Stop = "stalled short of a maximum" // no step gains, though the gradient is not small
	Unbounded Stop = "the likelihood has no maximum"
	Failed    Stop = "failed" // the data cannot give an estimate
)

// The kinds of warning that a fit gives.
const (
	NotConverged advice.Kind = "not converged"
	Degenerate   advice.Kind = "degenerate" // a variance has collapsed, or the likelihood has no bound
	Unobserved   advice.Kind = "unobserved" // the data says nothing of a part of the model
)

// The defaults of [Limits].
const (
	DefaultIterations = 1000
	DefaultTolerance  = 1e-10
)

// Limits bounds a fit. Zeros take the defaults.
type Limits struct {
	Iterations int
	// Tolerance is the log-likelihood, for each step of the data, that a fit
	// may have left to gain when it counts as converged.
	Tolerance float64
	// Progress, if set, is called after each iteration.
	Progress func(iteration int, logLikelihood float64)
}

// Report is how a fit went.
type Report struct {
	LogLikelihood float64   // of the model that is returned
	Trace         []float64 // of the start, and after each iteration
	Stop          Stop
	Parameters    int // that were free
	Steps         int // of the data, with something observed
	Starts        int // that were tried
	Agreed        int // of the starts, which reached the best maximum
	Warnings      []advice.Warning
}

// AIC returns Akaike's information criterion.
func (r Report) AIC() float64 { return 2*float64(r.Parameters) - 2*r.LogLikelihood }

// BIC returns the Bayesian information criterion.
func (r Report) BIC() float64 {
	return float64(r.Parameters)*math.Log(float64(r.Steps)) - 2*r.LogLikelihood
}
