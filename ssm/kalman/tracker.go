package kalman

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/internal/recur"
)

// Tracker filters one series as it arrives, on the CPU, in the UD form.
// Its steps allocate nothing once the data has pinned down a diffuse or vague start.
type Tracker struct {
	variant
	model   *laneModel
	layout  *layout
	stepper *cpu.Stepper
	// The state and the moments after the last step that succeeded, and room for the next state.
	state, mean, covariance, next []float64
	// history is the steps so far, while the start is not pinned down plainly, and up to mostHistory of them.
	history *Data
	parts   [partA1][]float64 // that vary, as they are now
	steps   int
}

const mostHistory = 1024

// NewTracker returns a tracker that has seen nothing yet. varying lists the parts that [Tracker.Set] may change.
func NewTracker(m Model, varying ...Part) (*Tracker, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	if m.Unfitted != "" {
		return nil, errors.New(m.Unfitted)
	}
	s := m.system()
	r := newRunner(nil, shapeOf(s))
	r.share(s)
	v := variant{task: filterTask, spread: Covariances, form: udKind, exact: r.exact || slices.Contains(varying, ObservationNoise)}
	for _, part := range varying {
		id, err := s.varyingID(part)
		if err != nil {
			return nil, err
		}
		v.varying[id] = true
	}
	p := r.compile(v, 1)[0]
	t := &Tracker{
		variant: v, model: r.shared, layout: p.layout, stepper: cpu.NewStepper(p.Program),
		state: slices.Clone(p.Program.Initial[0]), next: make([]float64, p.words),
		mean: make([]float64, s.states), covariance: make([]float64, s.states*s.states),
	}
	t.history = &Data{Varying: map[Part]datasets.Series{}}
	for _, part := range varying {
		t.history.Varying[part] = datasets.Series{}
		t.set(part.id(), s.parts[part.id()])
	}
	return t, nil
}

// Set gives a varying part new elements, row by row, from the next call of [Tracker.Step] on.
// As in [Data], the Transition and ProcessNoise of a step lead from it to the one after.
func (t *Tracker) Set(part Part, values []float64) error {
	id, err := t.model.varyingID(part)
	if err != nil || !t.varying[id] {
		return fmt.Errorf("the tracker was not told that %q varies", part)
	}
	if err := t.model.checkStep(id, values); err != nil {
		return err
	}
	t.set(id, values)
	return nil
}

func (t *Tracker) set(id partID, values []float64) {
	t.parts[id] = append(t.parts[id][:0], values...)
	if partNames[id].isCovariance() {
		copy(t.stepper.Rows[factoredSlots+int(id)], t.model.noiseFactors(id, values, t.exact))
	} else {
		copy(t.stepper.Rows[varyingSlots+int(id)], values)
	}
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
	if len(observation) != t.model.obsDim || len(input) != t.model.inputs {
		return errSizes
	}
	if slices.ContainsFunc(input, numeric.NotFinite) {
		return errInput
	}
	copy(rows[observationSlot], observation)
	copy(rows[inputSlot], input)
	t.stepper.Step()
	t.stepper.State(t.next)
	// A prediction that has overflowed would fail every later step.
	if recur.Failed(t.next) || slices.ContainsFunc(t.next, numeric.NotFinite) {
		t.stepper.Rewind(t.state)
		return errFailed
	}
	t.state, t.next, t.steps = t.next, t.state, t.steps+1
	copy(t.mean, rows[meanSlot])
	copy(t.covariance, rows[spreadSlot])
	t.remember(observation, input)
	return nil
}

// Advance is [Tracker.Step] for rows at any times, where the move to an observation is not known until that comes. It first moves,
// by the parts as they are now and the input of the last step, and then observes. The first call makes no move.
// Transition, ProcessNoise and StateOffset must vary, and a tracker takes either kind of step but not both.
func (t *Tracker) Advance(input, observation []float64) (err error) {
	moves := []partID{partT, partQ, partC}
	if slices.ContainsFunc(moves, func(id partID) bool { return !t.varying[id] }) {
		return errors.New("the tracker was not told that its transition, process_noise and state_offset vary")
	}
	before := *t
	before.state, before.mean, before.covariance = slices.Clone(t.state), slices.Clone(t.mean), slices.Clone(t.covariance)
	if t.history != nil {
		before.history = &Data{t.history.Series, t.history.Inputs, maps.Clone(t.history.Varying)}
	}
	if t.steps > 0 {
		if err := t.Step(slices.Repeat([]float64{math.NaN()}, t.model.obsDim), input); err != nil {
			return err
		}
	}
	for _, id := range moves { // The observation's own step stands still.
		defer t.set(id, slices.Clone(t.parts[id]))
		t.set(id, make([]float64, t.model.words(id)))
	}
	t.set(partT, recur.Flat(identity(t.model.states)))
	if err = t.Step(observation, make([]float64, t.model.inputs)); err != nil {
		t.steps, t.history = before.steps, before.history
		copy(t.state, before.state)
		copy(t.mean, before.mean)
		copy(t.covariance, before.covariance)
		t.stepper.Rewind(t.state)
	}
	return err
}

func (t *Tracker) solution() solution { return t.layout.solution(t.state) }

func (t *Tracker) remember(observation, input []float64) {
	_, squares := t.solution().rows()
	pinned := t.solution().plain() && !slices.Contains(squares, 0)
	if t.history == nil || pinned || len(t.history.Values) >= mostHistory*len(observation) {
		t.history = nil
		return
	}
	extended := func(s datasets.Series, row []float64) datasets.Series {
		s.Values = append(s.Values, row...)
		s.Dim, s.Offsets = len(row), []int{0, len(s.Values) / max(len(row), 1)}
		return s
	}
	t.history.Series, t.history.Inputs = extended(t.history.Series, observation), extended(t.history.Inputs, input)
	for part, steps := range t.history.Varying {
		t.history.Varying[part] = extended(steps, t.parts[part.id()])
	}
}

// Mean returns that of the state, given the steps so far. The next step overwrites it.
func (t *Tracker) Mean() []float64 { return t.mean }

// Covariance returns that of the state, row by row. The next step overwrites it.
func (t *Tracker) Covariance() []float64 { return t.covariance }

// LogLikelihood returns that of the steps so far. It is NaN once a variance could not be told from rounding, as with more exact
// observations than noises, or if a start is still pinned down only faintly after 1,024 steps. [Engine.Score] then gives the number.
func (t *Tracker) LogLikelihood() float64 {
	twice, _ := recur.ReadTally(t.state)
	switch s := t.solution(); {
	case t.state[t.layout.find(doubtField).at] != 0:
		return math.NaN()
	case s.plain():
		return twice / 2
	case twice == 0 || s.trusted(t.model, t.varying[partT]):
		return twice/2 + s.logVolume(countTrue(t.model.diffuse))
	case t.history == nil:
		return math.NaN()
	}
	b := &batch{variant: t.variant, data: *t.history, series: []int{0}, Scores: recur.NewScores(1)}
	b.task, b.model = likelihoodTask, func(_ int, m *laneModel) { m.system = t.model.system }
	if b.runPrecisely(context.Background(), 0, nil) != nil || b.Err() != nil {
		return math.NaN()
	}
	return b.Total()
}
