package structured

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm/kalman"
)

// Tracker filters one series as it arrives, at any times. It is a [kalman.Tracker] that finds its own matrices.
type Tracker struct {
	*kalman.Tracker
	model      Model
	typical    kalman.Model
	steps      int
	last       []float64 // the inputs of the step before
	point, own []float64
}

// NewTracker returns a tracker that has seen nothing yet.
func NewTracker(m Model) (*Tracker, error) {
	typical, err := m.Kalman()
	if err != nil {
		return nil, err
	}
	var parts []kalman.Part
	for _, p := range m.varying {
		parts = append(parts, p.name)
	}
	if m.timed {
		parts = append(parts, kalman.Transition, kalman.ProcessNoise, kalman.StateOffset)
	}
	inner, err := kalman.NewTracker(typical, parts...)
	if err != nil {
		return nil, err
	}
	_, _, controls := m.Dims()
	return &Tracker{Tracker: inner, model: m, typical: typical, last: make([]float64, controls+len(m.file.Regressors)), point: m.typical(m.values())}, nil
}

var (
	errInputs  = errors.New("the inputs are not of the model's size")
	errElapsed = errors.New("the time step is negative or not finite")
)

// Step takes an observation, in which NaN is missing, that comes a time dt after the one before. The inputs are those of
// the control matrix, and then the regressors but for dt. After an error the tracker is as it was before the call.
func (t *Tracker) Step(dt float64, observation, inputs []float64) error {
	if len(inputs) != len(t.last) {
		return errInputs
	}
	if t.model.timed && !(dt >= 0 && numeric.Finite(dt)) {
		return errElapsed
	}
	_, _, controls := t.model.Dims()
	for _, p := range t.model.varying {
		columns, step := inputs, t.steps+1
		if t.model.timed && p.moves() { // The move from the last step is known only now.
			columns, step = t.last, t.steps
		}
		if step == 0 {
			continue
		}
		copy(t.point[len(t.model.Parameters):], columns[controls:])
		t.point[len(t.point)-2], t.point[len(t.point)-1] = float64(step), dt
		t.own = append(t.own[:0], flat(t.typical, p.name)...)
		if err := p.fill(t.own, t.point); err != nil {
			return err
		}
		if err := t.Set(p.name, t.own); err != nil {
			return err
		}
	}
	var err error
	if t.model.timed {
		err = t.Advance(t.last[:controls], observation)
	} else {
		err = t.Tracker.Step(observation, inputs[:controls])
	}
	if err == nil {
		t.steps++
		copy(t.last, inputs)
	}
	return err
}

type savedTracker struct {
	Steps  int             `json:"steps"`
	Inputs []float64       `json:"inputs"`
	Filter json.RawMessage `json:"filter"`
}

// MarshalJSON saves what the tracker has learnt, and not its model.
func (t *Tracker) MarshalJSON() ([]byte, error) {
	filter, err := t.Tracker.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return json.Marshal(savedTracker{t.steps, t.last, filter})
}

// UnmarshalJSON restores that into a tracker from [NewTracker], with the same model.
func (t *Tracker) UnmarshalJSON(data []byte) error {
	var s savedTracker
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	if t.Tracker == nil || s.Filter == nil || len(s.Inputs) != len(t.last) {
		return errors.New("this is no saved tracker of a linear model with these inputs")
	}
	if err := t.Tracker.UnmarshalJSON(s.Filter); err != nil {
		return err
	}
	t.steps, t.last = s.Steps, slices.Clone(s.Inputs)
	return nil
}
