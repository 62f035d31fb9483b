package kalman

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/ssm/internal/recur"
)

// savedTracker is what a tracker has learnt. The names of its fields are those of the UD form's program, so they must stay.
type savedTracker struct {
	Steps      int                  `json:"steps"`
	Tally      float64              `json:"tally"`
	Mean       []*float64           `json:"mean"`
	Covariance []*float64           `json:"covariance"`
	Fields     map[string][]float64 `json:"fields"`
	Parts      map[Part][]float64   `json:"parts"`
	History    map[Part][]*float64  `json:"history"`
}

// The keys of a history, beside those of the parts that vary.
const observedKey, inputsKey Part = "observed", "inputs"

func nullable(values []float64) []*float64 {
	pointers := make([]*float64, len(values))
	for i := range values {
		pointers[i] = &values[i]
	}
	return pointers
}

func orElse(pointers []*float64, null float64) []float64 {
	values := slices.Repeat([]float64{null}, len(pointers))
	for i, p := range pointers {
		if p != nil {
			values[i] = *p
		}
	}
	return values
}

// MarshalJSON saves what the tracker has learnt, and not its model.
func (t *Tracker) MarshalJSON() ([]byte, error) {
	s := savedTracker{Steps: t.steps, Mean: nullable(t.mean), Covariance: nullable(t.covariance),
		Fields: map[string][]float64{}, Parts: map[Part][]float64{}}
	s.Tally, _ = recur.ReadTally(t.state)
	for _, f := range t.layout.fields {
		for i := range f.rows {
			s.Fields[f.name] = append(s.Fields[f.name], f.row(t.state, i)...)
		}
	}
	for id, values := range t.parts {
		if t.varying[id] {
			s.Parts[partNames[id]] = values
		}
	}
	if t.history != nil {
		s.History = map[Part][]*float64{observedKey: nullable(t.history.Values), inputsKey: nullable(t.history.Inputs.Values)}
		for part, steps := range t.history.Varying {
			s.History[part] = nullable(steps.Values)
		}
	}
	return nulljson.Marshal(s)
}

var errOtherTracker = errors.New("this is no saved tracker of a linear model of this form")

// UnmarshalJSON restores that into a tracker from [NewTracker], with the same model and the same parts that vary.
func (t *Tracker) UnmarshalJSON(data []byte) error {
	var s savedTracker
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	if t.model == nil || len(s.Mean) != len(t.mean) || len(s.Covariance) != len(t.covariance) {
		return errOtherTracker
	}
	state, fits := make([]float64, len(t.state)), true
	recur.SetTally(state, s.Tally, s.Steps)
	for _, f := range t.layout.fields {
		fits = fits && len(s.Fields[f.name]) == f.rows*f.cols
		for i := 0; i < f.rows && fits; i++ {
			copy(f.row(state, i), s.Fields[f.name][i*f.cols:])
		}
	}
	series := func(key Part, dim int) datasets.Series {
		values, steps := orElse(s.History[key], math.NaN()), len(s.History[observedKey])/t.model.obsDim
		fits = fits && len(values) == steps*dim
		return datasets.Series{Values: values, Offsets: []int{0, steps}, Dim: dim}
	}
	history := &Data{series(observedKey, t.model.obsDim), series(inputsKey, t.model.inputs), map[Part]datasets.Series{}}
	for id := range partA1 {
		if part := partNames[id]; t.varying[id] {
			history.Varying[part] = series(part, t.model.words(id))
			fits = fits && t.model.checkStep(id, s.Parts[part]) == nil
		}
	}
	if !fits {
		return errOtherTracker
	}
	for part := range history.Varying {
		t.set(part.id(), s.Parts[part])
	}
	t.state, t.steps, t.history = state, s.Steps, history
	if s.History == nil {
		t.history = nil
	}
	copy(t.mean, orElse(s.Mean, math.NaN()))
	copy(t.covariance, orElse(s.Covariance, math.Inf(1)))
	t.stepper.Rewind(t.state)
	return nil
}
