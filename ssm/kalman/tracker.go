package kalman

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/internal/recur"
)

// Tracker filters one series as it arrives, on the CPU. It allocates nothing after [NewTracker],
// but while it follows a diffuse or huge start that fades or is pinned down faintly, which takes more than float64.
type Tracker struct {
	stepper             *cpu.Stepper
	lift                float64
	delicate, redundant bool
	// The state and the moments after the last step that succeeded, and room for the next state.
	state, mean, covariance, next []float64
	// precise, if set, gives the results until the stepper's agree with them.
	precise  *preciseFilter
	observed int // the values that it has seen
}

// NewTracker returns a tracker that has seen nothing yet.
func NewTracker(m Model) (*Tracker, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	if m.Unfitted != "" {
		return nil, errors.New(m.Unfitted)
	}
	r := m.runnable()
	v := variant{task: filter, spread: Covariances, covariances: true, means: true, delicate: r.delicate, redundant: r.delicate && m.redundant()}
	p := build([]Model{r.Model}, m.sizes().suited(v, 1))
	n := m.sizes().states
	t := &Tracker{
		stepper: cpu.NewStepper(p), lift: r.lift, delicate: r.delicate, redundant: v.redundant, state: slices.Clone(p.Initial[0]), next: make([]float64, len(p.State)),
		mean: make([]float64, n), covariance: make([]float64, n*n),
	}
	if r.lift != 0 || m.forgetful() {
		t.precise = newPreciseFilter(m, 4*firstExponent) // it cannot start again with a wider prior
	}
	return t, nil
}

var (
	errSizes  = errors.New("the observation or the input is not of the model's size")
	errInput  = errors.New("an input is missing or infinite")
	errFailed = errors.New("the observation is infinite or impossible, or the state has overflowed")
)

// Step takes an observation, in which NaN is missing, and the input that acts from now
// to the next step, which is nil without a control matrix. After an error the tracker is as it was
// before the call, so time has not passed: give NaN in place of a bad reading.
func (t *Tracker) Step(observation, input []float64) error {
	rows := t.stepper.Rows
	if len(observation) != len(rows[dataSlot]) || len(input) != len(rows[inputSlot]) {
		return errSizes
	}
	if recur.CheckValues("", input) != nil {
		return errInput
	}
	copy(rows[dataSlot], observation)
	copy(rows[inputSlot], input)
	t.stepper.Step()
	t.stepper.State(t.next)
	if t.precise != nil {
		return t.stepPrecisely(observation, input)
	}
	// A prediction that has overflowed would fail every later step.
	if recur.Failed(t.next) || slices.ContainsFunc(t.next, func(v float64) bool { return v-v != 0 }) {
		t.stepper.Rewind(t.state)
		return errFailed
	}
	t.state, t.next = t.next, t.state
	copy(t.mean, rows[meanSlot])
	copy(t.covariance, rows[spreadSlot])
	if t.delicate {
		markLimits(t.covariance)
	}
	return nil
}

// stepPrecisely follows the stepper's step with the precise filter's, and drops that filter once the two agree.
func (t *Tracker) stepPrecisely(observation, input []float64) error {
	f := *t.precise
	_, possible, err := f.observe(observation)
	filtered := f.gaussian
	if err != nil || !possible || !f.predict(input) {
		t.stepper.Rewind(t.state)
		if err != nil {
			return errTooFaint
		}
		return errFailed
	}
	*t.precise = f
	t.state, t.next = t.next, t.state
	f.moments(filtered, t.mean, t.covariance, Covariances)
	t.observed += len(observation) - floats.Count(math.IsNaN, observation)
	settled := t.observed >= headSteps*f.states*f.seen && !t.doubtful()
	if settled && math.Abs(t.tallied()-f.logLikelihood) < headError*float64(t.observed) && !slices.Contains(t.covariance, math.Inf(1)) {
		t.precise = nil
	}
	return nil
}

// Mean returns that of the state, given the steps so far. The next step overwrites it.
func (t *Tracker) Mean() []float64 { return t.mean }

// Covariance returns that of the state, row by row. The next step overwrites it.
func (t *Tracker) Covariance() []float64 { return t.covariance }

// LogLikelihood returns that of the steps so far. With more exact observations than noises it is NaN
// once a variance could not be told from rounding. The states are still good, and [Engine.Score] gives the number.
func (t *Tracker) LogLikelihood() float64 {
	if t.precise != nil {
		return t.precise.logLikelihood
	}
	if t.doubtful() {
		return math.NaN()
	}
	return t.tallied()
}

func (t *Tracker) doubtful() bool { return t.redundant && t.state[doubtWord] != 0 }

func (t *Tracker) tallied() float64 {
	twice, _ := recur.ReadTally(t.state)
	return t.lift - twice/2
}
