package kalman

import (
	"errors"
	"math"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/internal/recur"
)

// Tracker filters one series as it arrives, on the CPU. It allocates nothing after [NewTracker].
type Tracker struct {
	stepper *cpu.Stepper
	state   []float64
	lift    float64
}

// NewTracker returns a tracker that has seen nothing yet.
func NewTracker(m Model) (*Tracker, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	r := m.runnable()
	v := variant{task: filter, spread: Covariances, covariances: true, means: true, delicate: r.delicate}
	p := build([]Model{r.Model}, m.sizes().suited(v, 1))
	return &Tracker{cpu.NewStepper(p), make([]float64, len(p.State)), r.lift}, nil
}

var (
	errSizes  = errors.New("the observation or the input is not of the model's size")
	errFailed = errors.New("an observation was impossible or not finite, or an input missing; start a new tracker")
)

// Step takes an observation, in which NaN is missing, and the input that acts from now
// to the next step, which is nil without a control matrix.
func (t *Tracker) Step(observation, input []float64) error {
	rows := t.stepper.Rows
	if len(observation) != len(rows[dataSlot]) || len(input) != len(rows[inputSlot]) {
		return errSizes
	}
	copy(rows[dataSlot], observation)
	copy(rows[inputSlot], input)
	t.stepper.Step()
	markInfinite(rows[spreadSlot])
	if t.stepper.State(t.state); recur.Failed(t.state) {
		return errFailed
	}
	return nil
}

// Mean returns that of the state, given the steps so far. The next step overwrites it.
func (t *Tracker) Mean() []float64 { return t.stepper.Rows[meanSlot] }

// Covariance returns that of the state, row by row. The next step overwrites it.
func (t *Tracker) Covariance() []float64 { return t.stepper.Rows[spreadSlot] }

// LogLikelihood returns that of the steps so far.
func (t *Tracker) LogLikelihood() float64 {
	t.stepper.State(t.state)
	twice, failed := recur.ReadTally(t.state)
	if failed >= 0 {
		return math.Inf(-1)
	}
	return t.lift - twice/2
}
