// Package dynamics describes a state-space model as lane code. Package formula makes one
// from text, and packages particle and nonlinear run it.
package dynamics

import "github.com/mote/mote/kernels/lanes"

// Step is what a model's functions may use at one time. They are called inside a loop over
// particles, and what does not depend on the particle is moved out of it.
type Step struct {
	*lanes.Builder
	// Random is nil for the functions that return densities.
	Random *lanes.Random
	// Time counts from 1.
	Time lanes.Value
	// Observed is NaN where it is missing, and in a simulation.
	Observed, Inputs, Parameters []lanes.Value
}

// Model is a hidden Markov process and its observations. The first state is that at the
// first observation, and the inputs of a step act on that step. previous is nil at the first.
type Model struct {
	// The names of the elements of each vector.
	States, Observed, Inputs, Parameters []string

	// Move draws a state.
	Move func(s Step, previous []lanes.Value) []lanes.Value
	// Weigh returns the log-density of those observations that are not missing. It is not
	// heeded at a step where all are.
	Weigh func(s Step, state []lanes.Value) lanes.Value

	// The rest may be nil.

	// Guide takes Move's place in a filter, and may look at the observations. It also returns the
	// log of the state's density under Move less that under Guide. It is not used at a step
	// where any observation is missing.
	Guide func(s Step, previous []lanes.Value) (state []lanes.Value, logRatio lanes.Value)
	// Transition returns the log-density of a Move after the first, up to terms that do not
	// depend on previous. Smoothing needs it.
	Transition func(s Step, previous, state []lanes.Value) lanes.Value
	// Emit draws the observations, for simulation.
	Emit func(s Step, state []lanes.Value) []lanes.Value
	// Prior is the density of the parameters, for fitting. What it reports starts with their values.
	Prior Prior
	// Gaussian returns the model as package nonlinear needs it, or says why its noise is not normal.
	Gaussian func() (Gaussian, error)
}

// Elapsed names the input that is the time since the step before.
const Elapsed = "dt"

// Gaussian is a model whose only randomness is independent standard normal numbers.
type Gaussian struct{ Start, Move, Observe Function }

// Function gives a vector from a state, which is nil for the start, and from that many Noises.
type Function struct {
	Noises int
	Apply  func(s Step, state, noise []lanes.Value) []lanes.Value
	// Angles is nil, or has an element for each result.
	Angles []Angle
}

// Angle says how a number comes round. The zero Angle is no angle.
type Angle struct {
	Period float64
	// Continuous promises that the function never jumps by a period, as atan2 does.
	Continuous bool
}

// Prior is a density over points without bounds: a model of package mcmc.
type Prior interface {
	Dim() int
	Names() []string
	LogDensity(t *lanes.Total, x lanes.Array)
	Report(b *lanes.Builder, x lanes.Array) lanes.Array
}
