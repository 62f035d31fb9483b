package nonlinear

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// Tracker filters one series as it arrives, on the CPU, with the bits of [Engine.Filter]. Its steps allocate nothing.
type Tracker struct {
	model   *Model
	stepper *cpu.Stepper
	elapsed int // the place of dt among the inputs, or -1
	// The state and the moments after the last step that succeeded, and room for the next state.
	state, mean, covariance, next []float64
}

// NewTracker returns a tracker that has seen nothing yet.
func NewTracker(m *Model, method Method, parameters []float64) (*Tracker, error) {
	e, err := New(nil, m, method)
	if err != nil {
		return nil, err
	}
	if len(parameters) != len(m.Parameters) {
		return nil, fmt.Errorf("the model has the parameters %v, and %d values were given", m.Parameters, len(parameters))
	}
	p := e.compile(variant{task: filtering, spread: kalman.Covariances})[0]
	if err := p.Err(); err != nil {
		return nil, err
	}
	n := len(m.States)
	t := &Tracker{
		model: m, stepper: cpu.NewStepper(p), elapsed: slices.Index(m.Inputs, dynamics.Elapsed),
		state: slices.Clone(p.Initial[0]), next: make([]float64, len(p.State)), mean: make([]float64, n), covariance: make([]float64, n*n),
	}
	copy(t.state[parametersAt:], parameters)
	t.stepper.Rewind(t.state)
	return t, nil
}

var (
	errSizes   = errors.New("the observation or the inputs are not of the model's size")
	errElapsed = errors.New("the time step is negative or not finite")
	errBroken  = errors.New("an input is missing, or " + brokenModel)
)

// Step takes an observation, in which NaN is missing, that comes a time dt after the one before. The model reads that as dt[t],
// which is left out of the inputs. After an error the tracker is as it was before the call.
func (t *Tracker) Step(dt float64, observation, inputs []float64) error {
	rows, others := t.stepper.Rows, len(t.model.Inputs)
	if t.elapsed >= 0 {
		others--
	}
	if len(observation) != len(t.model.Observed) || len(inputs) != others {
		return errSizes
	}
	copy(rows[observedSlot], observation)
	copy(rows[inputSlot], inputs)
	if t.elapsed >= 0 {
		if dt < 0 || numeric.NotFinite(dt) {
			return errElapsed
		}
		rows[inputSlot][t.elapsed] = dt
		copy(rows[inputSlot][t.elapsed+1:], inputs[t.elapsed:])
	}
	t.stepper.Step()
	t.stepper.State(t.next)
	if recur.Failed(t.next) {
		t.stepper.Rewind(t.state)
		return errBroken
	}
	t.state, t.next = t.next, t.state
	copy(t.mean, rows[meanSlot])
	copy(t.covariance, rows[spreadSlot])
	return nil
}

// Mean returns that of the state, given the steps so far. The next step overwrites it.
func (t *Tracker) Mean() []float64 { return t.mean }

// Covariance returns that of the state, row by row. The next step overwrites it.
func (t *Tracker) Covariance() []float64 { return t.covariance }

// LogLikelihood returns that of the steps so far.
func (t *Tracker) LogLikelihood() float64 {
	l, _ := recur.ReadTally(t.state)
	return l
}

// saved is what a tracker has learnt.
type saved struct {
	States        []string  `json:"states"`
	Steps         int       `json:"steps"`
	LogLikelihood float64   `json:"log_likelihood"`
	Mean          []float64 `json:"mean"`
	Covariance    []float64 `json:"covariance"`
	Root          []float64 `json:"root"` // the lower triangle of the covariance's Cholesky factor, by columns
}

func (t *Tracker) belief() []float64 { return t.state[parametersAt+len(t.model.Parameters):] }

// MarshalJSON saves what the tracker has learnt, and not its model.
func (t *Tracker) MarshalJSON() ([]byte, error) {
	return json.Marshal(saved{t.model.States, int(t.state[timeAt]), t.LogLikelihood(), t.mean, t.covariance, t.belief()[len(t.mean):]})
}

// UnmarshalJSON restores that into a tracker from [NewTracker], whose model must have the same states.
func (t *Tracker) UnmarshalJSON(data []byte) error {
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	if t.model == nil {
		return errors.New("a tracker must have its model before it is restored")
	}
	n := len(t.mean)
	if !slices.Equal(s.States, t.model.States) || len(s.Mean) != n || len(s.Covariance) != n*n || len(s.Root) != n*(n+1)/2 || s.Steps < 0 {
		return fmt.Errorf("this is no saved tracker of a formula with the states %q", t.model.States)
	}
	recur.SetTally(t.state, s.LogLikelihood, s.Steps)
	t.state[timeAt] = float64(s.Steps)
	copy(t.belief(), slices.Concat(s.Mean, s.Root))
	copy(t.mean, s.Mean)
	copy(t.covariance, s.Covariance)
	t.stepper.Rewind(t.state)
	return nil
}
