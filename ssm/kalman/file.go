package kalman

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/modelfile"
)

type file struct {
	Series            string      `json:"series,omitempty"`
	Columns           []string    `json:"columns,omitempty"`
	Inputs            []string    `json:"inputs,omitempty"`
	Unfitted          string      `json:"unfitted,omitempty"`
	States            []string    `json:"states,omitempty"`
	Transition        [][]float64 `json:"transition"`
	Observation       [][]float64 `json:"observation"`
	ProcessNoise      [][]float64 `json:"process_noise"`
	ObservationNoise  [][]float64 `json:"observation_noise"`
	InitialMean       []float64   `json:"initial_mean,omitempty"`
	InitialCovariance [][]float64 `json:"initial_covariance,omitempty"`
	Diffuse           flags       `json:"diffuse,omitzero"`
	Control           [][]float64 `json:"control,omitempty"`
	StateOffset       []float64   `json:"state_offset,omitempty"`
	ObservationOffset []float64   `json:"observation_offset,omitempty"`
}

// flags is one flag for all the states, or one for each.
type flags struct {
	all  bool
	each []bool
}

func (f *flags) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.all) != nil && json.Unmarshal(data, &f.each) != nil {
		return errors.New("want true, or a list with true or false for each state")
	}
	return nil
}

func (f flags) MarshalJSON() ([]byte, error) { return json.Marshal(f.each) }

// Load reads a model file: one model, or a list with one for each series.
func Load(path string) ([]Model, error) { return modelfile.Load(path, Parse) }

// Parse reads a model in JSON, and checks it.
func Parse(data []byte) (Model, error) {
	var f file
	if err := modelfile.Parse(data, modelfile.Linear, &f); err != nil {
		return Model{}, err
	}
	if f.Diffuse.all {
		f.Diffuse.each = slices.Repeat([]bool{true}, len(f.Transition))
	}
	var r modelfile.Reader
	m := Model{
		Names:    ssm.Names{Series: f.Series, Columns: f.Columns, Inputs: f.Inputs},
		Unfitted: f.Unfitted, States: f.States, Diffuse: f.Diffuse.each,
		Transition:        r.Matrix("transition", f.Transition),
		Observation:       r.Matrix("observation", f.Observation),
		ProcessNoise:      r.Matrix("process_noise", f.ProcessNoise),
		ObservationNoise:  r.Matrix("observation_noise", f.ObservationNoise),
		InitialMean:       r.Vector("initial_mean", f.InitialMean),
		InitialCovariance: r.Matrix("initial_covariance", f.InitialCovariance),
		Control:           r.Matrix("control", f.Control),
		StateOffset:       r.Vector("state_offset", f.StateOffset),
		ObservationOffset: r.Vector("observation_offset", f.ObservationOffset),
	}
	if r.Err != nil {
		return m, r.Err
	}
	return m, m.Check()
}

// JSON returns the model file that [Parse] reads back exactly.
func (m Model) JSON() ([]byte, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	rows := modelfile.Rows
	return modelfile.Format(file{
		m.Series, m.Columns, m.Inputs, m.Unfitted, m.States,
		rows(m.Transition), rows(m.Observation), rows(m.ProcessNoise), rows(m.ObservationNoise),
		m.InitialMean, rows(m.InitialCovariance), flags{each: m.Diffuse}, rows(m.Control), m.StateOffset, m.ObservationOffset,
	})
}

// Save writes a model file, whole or not at all.
func (m Model) Save(path string) error { return atomicfile.Save(path, m.JSON) }

// MarshalJSON returns the model file.
func (m Model) MarshalJSON() ([]byte, error) { return m.JSON() }

// UnmarshalJSON reads a model file, as [Parse] does.
func (m *Model) UnmarshalJSON(data []byte) error { return modelfile.Unmarshal(data, m, Parse) }

// SaveList writes a file with a model for each series, whole or not at all.
func SaveList(path string, models []Model) error {
	return atomicfile.Save(path, func() ([]byte, error) {
		texts, errs := make([][]byte, len(models)), make([]error, len(models))
		parallel.Each(len(models), func(i int) {
			texts[i], errs[i] = models[i].JSON()
			texts[i] = bytes.TrimSpace(texts[i])
		})
		return slices.Concat([]byte("[\n"), bytes.Join(texts, []byte(",\n")), []byte("\n]\n")), cmp.Or(errs...)
	})
}
