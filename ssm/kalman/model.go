package kalman

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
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

func (m Model) sizes() (s sizes) {
	s.obsDim, s.states = m.Observation.Dims()
	if m.Control != nil {
		_, s.inputs = m.Control.Dims()
	}
	return s
}

// Dims returns the numbers of states, observed values and inputs.
func (m Model) Dims() (states, observed, inputs int) {
	s := m.sizes()
	return s.states, s.obsDim, s.inputs
}

// Check says what is wrong with the model, if anything.
func (m Model) Check() error {
	if m.Transition == nil || m.Observation == nil {
		return errors.New("a model needs transition and observation")
	}
	s := m.sizes()
	n := m.Transition.RawMatrix().Rows
	if max(n, s.obsDim, s.inputs) > MaxSize {
		return fmt.Errorf("a model has at most %d states, observed values and inputs", MaxSize)
	}
	length := func(name string, got, want int) error {
		if got != 0 && got != want {
			return fmt.Errorf("%s has %d values, and must have %d", name, got, want)
		}
		return nil
	}
	// These checks are independent, and the first to fail is reported.
	errs := []error{
		recur.CheckMatrix("transition", m.Transition, n, n),
		recur.CheckMatrix("observation", m.Observation, s.obsDim, n),
		recur.CheckCovariance("process_noise", m.ProcessNoise, n),
		recur.CheckCovariance("observation_noise", m.ObservationNoise, s.obsDim),
		length("initial_mean", len(m.InitialMean), n),
		length("state_offset", len(m.StateOffset), n),
		length("observation_offset", len(m.ObservationOffset), s.obsDim),
		length("diffuse", len(m.Diffuse), n),
		length("states", len(m.States), n),
		recur.CheckValues("a mean or an offset", slices.Concat(m.InitialMean, m.StateOffset, m.ObservationOffset)),
		m.CheckSizes(s.obsDim, s.inputs),
	}
	if m.Control != nil {
		errs = append(errs, recur.CheckMatrix("control", m.Control, n, s.inputs))
	}
	if m.InitialCovariance != nil {
		errs = append(errs, recur.CheckCovariance("initial_covariance", m.InitialCovariance, n))
	} else if countTrue(m.Diffuse) != n {
		errs = append(errs, errors.New(`initial_covariance is missing: give it, or set "diffuse" to true`))
	}
	if !m.inRange() {
		errs = append(errs, errTooVague)
	}
	return cmp.Or(errs...)
}

// mostVariance is the largest that a model may give, so that products of a few stay far from overflow.
const mostVariance = 1e50

var errTooVague = fmt.Errorf("a variance is above %g: rescale the data, or use a diffuse start", mostVariance)

// inRange reports whether the covariances are finite, and none is too large.
func (m Model) inRange() bool {
	for _, c := range []*mat.Dense{m.ProcessNoise, m.ObservationNoise, m.InitialCovariance} {
		for i := 0; c != nil && i < c.RawMatrix().Rows; i++ {
			if slices.ContainsFunc(c.RawRowView(i), func(v float64) bool { return !(v <= mostVariance) }) {
				return false
			}
		}
	}
	return true
}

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

func (m Model) diffuse() bool { return slices.Contains(m.Diffuse, true) }

func countTrue(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func submatrix(m *mat.Dense, rows, columns []int) *mat.Dense {
	values := make([]float64, 0, len(rows)*len(columns))
	for _, i := range rows {
		values = append(values, lists.Pick(m.RawRowView(i), columns)...)
	}
	return mat.NewDense(len(rows), len(columns), values)
}

func diagonalOf(m *mat.Dense) []float64 {
	diagonal := make([]float64, m.RawMatrix().Rows)
	for i := range diagonal {
		diagonal[i] = m.At(i, i)
	}
	return diagonal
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
