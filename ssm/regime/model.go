// Package regime has Markov-switching regressions and autoregressions (Hamilton 1989). A hidden chain s, which starts from its
// stationary distribution, chooses the coefficients at each step:
//
//	y[t] = μ[s[t]] + β[s[t]]·x[t] + e[t],    e[t] = φ₁[s[t]]·e[t-1] + … + φₚ[s[t]]·e[t-p] + N(0, σ²[s[t]])
//
// The likelihood is conditional on the first p values. A step weighs nothing if it, or one of the p before it, lacks a number.
//
//	model.go     the model and its file
//	engine.go    filtering, smoothing and decoding, as a hidden Markov model of the last p + 1 regimes
//	hamilton.go  the likelihood and its gradient, for a model in each lane
//	fit.go       maximum likelihood
package regime

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/ssm/internal/modelfile"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/markov"
)

// The limits of a model. A history is the regimes of a step and of the p before it, or of one before if p is 0.
const (
	MaxHistories  = 1024
	MaxOrder      = 32
	MaxRegressors = 64
)

// Model is a chain of regimes, and the coefficients of each. The chain's Inputs name the regressors.
type Model struct {
	markov.Chain
	Means, Variances []float64
	Weights, AR      *mat.Dense // [regime][regressor] and [regime][lag]; nil for none
}

// sizes is the numbers of regimes, lags and regressors.
type sizes struct{ regimes, order, regressors int }

func (m Model) sizes() (s sizes) {
	s.regimes = len(m.Start)
	if m.AR != nil {
		_, s.order = m.AR.Dims()
	}
	if m.Weights != nil {
		_, s.regressors = m.Weights.Dims()
	}
	return s
}

// Regressors returns how many the model has.
func (m Model) Regressors() int { return m.sizes().regressors }

// histories returns how many sequences of regimes there are over some steps. That at lag l is digit l of a history's number.
func (s sizes) histories(steps int) int { return int(math.Pow(float64(s.regimes), float64(steps))) }

func (s sizes) check() error {
	switch {
	case s.regimes < 1 || s.order < 0 || s.order > MaxOrder || s.regressors > MaxRegressors:
		return fmt.Errorf("a switching model has at least one regime, and at most %d lags and %d regressors", MaxOrder, MaxRegressors)
	case math.Pow(float64(s.regimes), float64(max(s.order, 1)+1)) > MaxHistories:
		return fmt.Errorf("%d regimes and %d lags make more than %d histories to follow: use fewer, or give lagged values as regressors",
			s.regimes, s.order, MaxHistories)
	}
	return nil
}

// Check says what is wrong with the model, if anything.
func (m Model) Check() error {
	s := m.sizes()
	if err := cmp.Or(m.Chain.Check(), s.check(), m.CheckSizes(1, s.regressors)); err != nil {
		return err
	}
	if len(m.Means) != s.regimes || len(m.Variances) != s.regimes || !(slices.Min(m.Variances) > 0) {
		return fmt.Errorf("means and variances must have %d values, one for each regime, and the variances must be positive", s.regimes)
	}
	err := recur.CheckValues("a mean or a variance", slices.Concat(m.Means, m.Variances))
	if m.Weights != nil {
		err = cmp.Or(err, recur.CheckMatrix("weights", m.Weights, s.regimes, s.regressors))
	}
	if m.AR != nil {
		err = cmp.Or(err, recur.CheckMatrix("ar", m.AR, s.regimes, s.order))
	}
	return err
}

const kind = "regression"

type file struct {
	Columns    []string    `json:"columns,omitempty"`
	Regressors []string    `json:"regressors,omitempty"`
	States     []string    `json:"states,omitempty"`
	Start      []float64   `json:"start"`
	Transition [][]float64 `json:"transition"`
	Emission   emission    `json:"emission"`
}

type emission struct {
	Kind      string      `json:"kind"`
	Means     []float64   `json:"means"`
	Weights   [][]float64 `json:"weights,omitempty"`
	AR        [][]float64 `json:"ar,omitempty"`
	Variances []float64   `json:"variances"`
}

var mark = regexp.MustCompile(`"kind"\s*:\s*"` + kind + `"`)

// Marked reports whether the text of a hidden Markov model's file is one for this package.
func Marked(text []byte) bool { return mark.Match(text) }

// Load reads a model file.
func Load(path string) (Model, error) {
	models, err := modelfile.Load(path, Parse)
	if err != nil {
		return Model{}, err
	} else if len(models) > 1 {
		return Model{}, fmt.Errorf("%s: a file holds one switching model, and not a list", path)
	}
	return models[0], nil
}

// Parse reads a model in JSON, and checks it.
func Parse(data []byte) (m Model, err error) {
	var f file
	if err := modelfile.Parse(data, modelfile.Hidden, &f); err != nil {
		return m, err
	}
	if f.Emission.Kind != kind {
		return m, errors.New(`the kind of a switching model's emission is "regression"`)
	}
	if m.Chain, err = markov.New(f.States, f.Start, f.Transition); err != nil {
		return m, err
	}
	var r modelfile.Reader
	m.Columns, m.Inputs, m.Means, m.Variances = f.Columns, f.Regressors, f.Emission.Means, f.Emission.Variances
	if m.Weights, m.AR = r.Matrix("weights", f.Emission.Weights), r.Matrix("ar", f.Emission.AR); r.Err != nil {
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
	return modelfile.Format(file{m.Columns, m.Inputs, m.States, m.Start, rows(m.Transition),
		emission{kind, m.Means, rows(m.Weights), rows(m.AR), m.Variances}})
}

// MarshalJSON returns the model file.
func (m Model) MarshalJSON() ([]byte, error) { return m.JSON() }

// UnmarshalJSON reads a model file, as [Parse] does.
func (m *Model) UnmarshalJSON(data []byte) error { return modelfile.Unmarshal(data, m, Parse) }

// Save writes a model file, whole or not at all.
func (m Model) Save(path string) error { return atomicfile.Save(path, m.JSON) }
