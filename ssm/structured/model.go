// Package structured has linear Gaussian models whose matrices are expressions of named parameters, of columns of the data
// and of time. A fit changes only the parameters, so it keeps the model's structure. Package kalman runs them.
//
//	model.go       the model file
//	elements.go    the expressions, and their derivatives
//	stationary.go  the start that a stationary process gives itself
//	fit.go         maximum likelihood, on the Kalman smoother's score
//	factor.go      dynamic factor models
//	continuous.go  the presets for uneven times
//	tracker.go     the filter of one series, as it arrives
package structured

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/modelfile"
	"github.com/mote/mote/ssm/kalman"
)

// MaxParameters is the most that a model may name.
const MaxParameters = 1000

// Parameter is a number that a fit estimates, unless it is Fixed.
type Parameter struct {
	Name          string   `json:"name"`
	Value         float64  `json:"value"`
	StandardError *float64 `json:"standard_error,omitempty"` // that a fit found
	Lower         *float64 `json:"lower,omitempty"`
	Upper         *float64 `json:"upper,omitempty"`
	Fixed         bool     `json:"fixed,omitempty"`
}

// Model is a structure, and values for its parameters. Models that share a structure serve one goroutine at a time.
type Model struct {
	*structure
	Parameters []Parameter
	ssm.Names
	Unfitted string // as in [kalman.Model]

	hopeless string // why a preset's data can give no estimate
}

// file is a Kalman model file in which an element may be text.
type file struct {
	Series            string      `json:"series,omitempty"`
	Columns           []string    `json:"columns,omitempty"`
	Inputs            []string    `json:"inputs,omitempty"`
	Regressors        []string    `json:"regressors,omitempty"`
	Unfitted          string      `json:"unfitted,omitempty"`
	Parameters        []Parameter `json:"parameters,omitempty"`
	States            []string    `json:"states,omitempty"`
	Transition        [][]any     `json:"transition"`
	Observation       [][]any     `json:"observation"`
	ProcessNoise      [][]any     `json:"process_noise"`
	ObservationNoise  [][]any     `json:"observation_noise"`
	InitialMean       []any       `json:"initial_mean,omitempty"`
	InitialCovariance [][]any     `json:"initial_covariance,omitempty"`
	Diffuse           any         `json:"diffuse,omitempty"`
	Stationary        bool        `json:"stationary,omitempty"`
	Control           [][]any     `json:"control,omitempty"`
	StateOffset       []any       `json:"state_offset,omitempty"`
	ObservationOffset []any       `json:"observation_offset,omitempty"`
}

// matrix is a part of a file, in the file's own memory. A vector has one row.
type matrix struct {
	part kalman.Part
	rows [][]any
}

func (f *file) matrices() []matrix {
	return []matrix{
		{kalman.Transition, f.Transition}, {kalman.Observation, f.Observation}, {kalman.ProcessNoise, f.ProcessNoise},
		{kalman.ObservationNoise, f.ObservationNoise}, {kalman.InitialMean, [][]any{f.InitialMean}},
		{kalman.InitialCovariance, f.InitialCovariance}, {kalman.Control, f.Control},
		{kalman.StateOffset, [][]any{f.StateOffset}}, {kalman.ObservationOffset, [][]any{f.ObservationOffset}},
	}
}

var marks = regexp.MustCompile(`"(parameters|regressors|stationary)"\s*:|"(transition|observation|control|\w+_(noise|offset))"\s*:\s*\[[^:"]*[\[,]\s*"[^"]*"\s*[,\]]`)

// Marked reports whether the text of a model file has anything that only this package reads.
func Marked(text []byte) bool { return marks.Match(text) }

// Load reads a model file: one model, or a list with one for each series, which differ only in their parameters' values.
// It reads the files of package kalman too.
func Load(path string) ([]Model, error) {
	var known sync.Map
	models, err := modelfile.Load(path, func(data []byte) (Model, error) { return parse(data, &known) })
	if err == nil && slices.ContainsFunc(models, func(m Model) bool { return m.structure != models[0].structure }) {
		return nil, fmt.Errorf("%s: the models of a list may differ only in the values of their parameters", path)
	}
	return models, err
}

// Parse reads a model in JSON, and checks it.
func Parse(data []byte) (Model, error) { return parse(data, new(sync.Map)) }

func parse(data []byte, known *sync.Map) (Model, error) {
	var f file
	if err := modelfile.Parse(data, modelfile.Linear, &f); err != nil {
		return Model{}, err
	}
	return f.model(known)
}

// model takes its structure from those that are known, if it is among them.
func (f file) model(known *sync.Map) (Model, error) {
	m := Model{Parameters: f.Parameters, Names: ssm.Names{Series: f.Series, Columns: f.Columns, Inputs: f.Inputs}, Unfitted: f.Unfitted}
	if len(f.Parameters) > MaxParameters {
		return m, fmt.Errorf("a model has at most %d parameters", MaxParameters)
	}
	outline := f
	outline.Series, outline.Unfitted, outline.Parameters = "", "", nil
	for _, p := range f.Parameters {
		if low, high := p.bounds(); !(low <= p.Value && p.Value <= high && low < high) {
			return m, fmt.Errorf("the parameter %.40q is %v, which is not within its bounds, %v to %v", p.Name, p.Value, low, high)
		}
		outline.Parameters = append(outline.Parameters, Parameter{Name: p.Name, Fixed: p.Fixed})
	}
	key, err := json.Marshal(outline)
	if err != nil {
		return m, err
	}
	once, _ := known.LoadOrStore(string(key), sync.OnceValues(func() (*structure, error) { return newStructure(key, m.values()) }))
	m.structure, err = once.(func() (*structure, error))()
	return m, err
}

func (p Parameter) bounds() (low, high float64) {
	return *cmp.Or(p.Lower, new(math.Inf(-1))), *cmp.Or(p.Upper, new(math.Inf(1)))
}

func (m Model) values() []float64 {
	values := make([]float64, len(m.Parameters))
	for i, p := range m.Parameters {
		values[i] = p.Value
	}
	return values
}

// Dims returns the numbers of states, observed values and control inputs.
func (s *structure) Dims() (states, observed, inputs int) { return s.base.Dims() }

// Regressors names the columns that the expressions read, of which dt is the last if there is one.
// The inputs of a model's data are those of its control matrix, and then these.
func (s *structure) Regressors() []string {
	if s.timed {
		return append(slices.Clip(s.file.Regressors), dynamics.Elapsed)
	}
	return s.file.Regressors
}

// Varies reports whether any matrix changes with time.
func (s *structure) Varies() bool { return len(s.varying) > 0 }

// Kalman returns the model at its parameters' values. The parts that vary are those of a typical step.
func (m Model) Kalman() (kalman.Model, error) {
	k, err := m.at(m.values())
	k.Names, k.Unfitted = m.Names, m.Unfitted
	return k, err
}

// JSON returns the model file.
func (m Model) JSON() ([]byte, error) {
	if m.structure == nil {
		return nil, errors.New("the model is empty")
	}
	f := m.file
	f.Series, f.Columns, f.Inputs, f.Unfitted, f.Parameters = m.Series, m.Columns, m.Inputs, m.Unfitted, m.Parameters
	return modelfile.Format(f)
}

// MarshalJSON returns the model file.
func (m Model) MarshalJSON() ([]byte, error) { return m.JSON() }

// UnmarshalJSON reads a model file, as [Parse] does.
func (m *Model) UnmarshalJSON(data []byte) error { return modelfile.Unmarshal(data, m, Parse) }

// Save writes one model, or a list with one for each series, whole or not at all.
func Save(path string, models ...Model) error {
	if len(models) == 1 {
		return atomicfile.Save(path, models[0].JSON)
	}
	return atomicfile.Save(path, func() ([]byte, error) {
		texts := make([][]byte, len(models))
		for i, m := range models {
			text, err := m.JSON()
			if err != nil {
				return nil, err
			}
			texts[i] = bytes.TrimSpace(text)
		}
		return slices.Concat([]byte("[\n"), bytes.Join(texts, []byte(",\n")), []byte("\n]\n")), nil
	})
}
