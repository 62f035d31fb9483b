// Package kalman runs linear Gaussian state-space models over batches of series:
// likelihoods, filtering, smoothing, forecasts, simulation and fitting.
//
//	state[t+1]     = Transition·state[t] + Control·input[t] + StateOffset + N(0, ProcessNoise)
//	observation[t] = Observation·state[t] + ObservationOffset + N(0, ObservationNoise)
//
// Covariances are carried as factors, and are never inverted or subtracted. So any of them
// may be singular, and no tolerance depends on units. A large model first tries a cheaper
// form of the step, and keeps its result for the series in which no variance has cancelled.
package kalman

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// MaxSize is the most states, or observed values, that a model may have.
const MaxSize = 256

// Model is a linear dynamical system.
type Model struct {
	Transition, Observation        *mat.Dense
	ProcessNoise, ObservationNoise *mat.Dense
	// The state at the first observation. They may be nil if every state is diffuse.
	InitialMean       []float64
	InitialCovariance *mat.Dense
	// Diffuse marks the states of which nothing is known at first. The log-likelihood is
	// then the exact diffuse one, as KFAS counts it.
	Diffuse []bool

	// These may be nil, and so may States, the states' names.
	Control                        *mat.Dense
	StateOffset, ObservationOffset []float64
	States                         []string

	// Names says what data the model is for. An [Engine] goes by position: see [ssm.Match].
	ssm.Names
	// Unfitted, if set, is why a fit could not estimate the model. Any series that is run with it
	// fails for that reason. It holds a series' place in a list of models.
	Unfitted string
}

type sizes struct{ states, seen, inputs int }

func (m Model) sizes() (s sizes) {
	s.seen, s.states = m.Observation.Dims()
	if m.Control != nil {
		_, s.inputs = m.Control.Dims()
	}
	return s
}

// Dims returns the numbers of states, observed values and inputs.
func (m Model) Dims() (states, seen, inputs int) {
	s := m.sizes()
	return s.states, s.seen, s.inputs
}

// Check says what is wrong with the model, if anything.
func (m Model) Check() error {
	if m.Transition == nil || m.Observation == nil {
		return errors.New("a model needs transition and observation")
	}
	s := m.sizes()
	n := m.Transition.RawMatrix().Rows
	if max(n, s.seen, s.inputs) > MaxSize {
		return fmt.Errorf("a model has at most %d states, observed values and inputs", MaxSize)
	}
	length := func(name string, got, want int) error {
		if got != 0 && got != want {
			return fmt.Errorf("%s has %d values, and must have %d", name, got, want)
		}
		return nil
	}
	err := cmp.Or(
		recur.CheckMatrix("transition", m.Transition, n, n), recur.CheckMatrix("observation", m.Observation, s.seen, n),
		recur.CheckCovariance("process_noise", m.ProcessNoise, n), recur.CheckCovariance("observation_noise", m.ObservationNoise, s.seen),
		length("initial_mean", len(m.InitialMean), n), length("state_offset", len(m.StateOffset), n),
		length("observation_offset", len(m.ObservationOffset), s.seen), length("diffuse", len(m.Diffuse), n), length("states", len(m.States), n),
		recur.CheckValues("a mean or an offset", slices.Concat(m.InitialMean, m.StateOffset, m.ObservationOffset)), m.CheckSizes(s.seen, s.inputs))
	if m.Control != nil {
		err = cmp.Or(err, recur.CheckMatrix("control", m.Control, n, s.inputs))
	}
	if allDiffuse := len(m.Diffuse) == n && !slices.Contains(m.Diffuse, false); m.InitialCovariance != nil {
		err = cmp.Or(err, recur.CheckCovariance("initial_covariance", m.InitialCovariance, n))
	} else if !allDiffuse {
		return cmp.Or(err, errors.New(`initial_covariance is missing: give it, or set "diffuse" to true`))
	}
	for _, c := range []*mat.Dense{m.ProcessNoise, m.ObservationNoise, m.InitialCovariance} {
		if err == nil && c != nil && mat.Max(c) > mostVariance {
			return fmt.Errorf("a variance is above %g: rescale the data, or use a diffuse start", mostVariance)
		}
	}
	return err
}

// A diffuse state has the variance infinite. It is so large that the results are the
// limit's to the last bit, and a power of two so that it adds no rounding.
const (
	mostVariance  = 1e50
	infiniteAbove = recur.InfiniteAbove
	infinite      = recur.Infinite
)

func orZeros(values []float64, n int) []float64 {
	if len(values) == 0 {
		return make([]float64, n)
	}
	return values
}

func identity(n int) *mat.Dense {
	return mat.DenseCopyOf(mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
}

// known returns the initial covariance without the diffuse states.
func (m Model) known() *mat.Dense {
	n := m.sizes().states
	c := mat.NewDense(n, n, nil)
	if m.InitialCovariance != nil {
		c.Apply(func(i, j int, v float64) float64 {
			if len(m.Diffuse) > 0 && (m.Diffuse[i] || m.Diffuse[j]) {
				return 0
			}
			return v
		}, m.InitialCovariance)
	}
	return c
}

// exact reports whether the model has an observation without noise, or all but.
func (m Model) exact() bool {
	_, noise := recur.LDL(m.ObservationNoise)
	return slices.Min(noise) <= 1e-17*max(mat.Max(m.known()), mat.Max(m.ProcessNoise))
}

func (m Model) diffuse() bool { return slices.Contains(m.Diffuse, true) }

// diffuseVariances returns infinite for each diffuse state, and zero for the others.
func (m Model) diffuseVariances() []float64 {
	variances := make([]float64, m.sizes().states)
	for i, diffuse := range m.Diffuse {
		if diffuse {
			variances[i] = infinite
		}
	}
	return variances
}

func (m Model) diffuseStates() int {
	return floats.Count(func(v float64) bool { return v > 0 }, m.diffuseVariances())
}

func diagonalOf(m *mat.Dense) []float64 {
	diagonal := make([]float64, m.RawMatrix().Rows)
	for i := range diagonal {
		diagonal[i] = m.At(i, i)
	}
	return diagonal
}

// delicate reports whether an observation's variance can be infinite or zero, or all but.
func (m Model) delicate() bool {
	return m.diffuse() || m.exact() && (!m.surprises(m.known()) || !m.surprises(m.ProcessNoise))
}

// surprises reports whether a state of that covariance leaves every observation some variance of its own.
func (m Model) surprises(state *mat.Dense) bool {
	var seen mat.Dense
	seen.Product(m.Observation, state, m.Observation.T())
	seen.Add(&seen, m.ObservationNoise)
	_, variances := recur.LDL(&seen)
	largest := max(mat.Max(m.known()), mat.Max(m.ProcessNoise)) * math.Pow(mat.Norm(m.Observation, math.Inf(1)), 2)
	return slices.Min(variances) > 1e-10*max(largest, mat.Max(m.ObservationNoise))
}

// freshVariance returns what one step's noises add to an observation's variance.
func (m Model) freshVariance(i int) float64 {
	return m.ObservationNoise.At(i, i) + mat.Inner(m.Observation.RowView(i), m.ProcessNoise, m.Observation.RowView(i))
}

// columnNoises returns about how much variance the noises add to each observation in a step, directly or through other states.
func (m Model) columnNoises() []float64 {
	noises, r := make([]float64, m.sizes().seen), m.respond(1)
	for i := range noises {
		noises[i] = m.noiseOf(r, i)
	}
	return noises
}

func addProduct(dst []float64, m *mat.Dense, x []float64) {
	for i := range dst {
		row := m.RawRowView(i)
		dst[i] += floats.Dot(row, x[:len(row)])
	}
}

// inputsFor checks that the inputs suit series of those lengths.
func (s sizes) inputsFor(inputs datasets.Series, lengths []int, optional bool) (datasets.Series, error) {
	switch {
	case s.inputs == 0 && inputs.Dim > 0:
		return inputs, errors.New("there are inputs, and the model has no control matrix")
	case s.inputs == 0:
		return inputs, nil
	case inputs.Dim == 0 && optional:
		return recur.NewSeries(lengths, s.inputs)
	case inputs.Dim != s.inputs:
		return inputs, fmt.Errorf("the model takes %d inputs at a step, and the data has %d", s.inputs, inputs.Dim)
	case inputs.Check() != nil || !slices.Equal(recur.Lengths(inputs), lengths):
		return inputs, errors.New("the inputs must have a row for each step of each series")
	}
	return inputs, nil
}
