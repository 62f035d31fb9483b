package kalman

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// The presets. Each gives every column of the data its own states, and a diffuse start.
const (
	LocalLevel       = "level"    // a random walk
	LocalTrend       = "trend"    // a random walk whose slope is another
	ConstantVelocity = "velocity" // position and velocity, under one size of white-noise acceleration
)

var presetStates = map[string][]string{
	LocalLevel: {"level"}, LocalTrend: {"level", "slope"}, ConstantVelocity: {"position", "velocity"},
}

// Preset returns a model with noises of about the data's size, and the parts of it that
// [Fit] should estimate. The first states are the levels or positions.
func Preset(name string, data datasets.Series) (Model, []Part, error) {
	if err := cmp.Or(advice.CheckChoice("the preset", name, LocalLevel, LocalTrend, ConstantVelocity), data.Check(),
		advice.CheckRange("the number of columns", data.Dim, 1, MaxSize/2)); err != nil {
		return Model{}, nil, err
	}
	if name == ConstantVelocity {
		return preset(name, data), []Part{ProcessScale, ObservationNoise}, nil
	}
	return preset(name, data), []Part{ProcessNoise, ObservationNoise}, nil
}

// Presets returns a [Preset] for each series by itself, for [FitEach]. With pool it returns
// one for them all, for [Fit]. If the data has inputs, a control matrix is estimated too.
func Presets(name string, data Data, pool bool) (models []Model, free []Part, err error) {
	if err := data.Check(); err != nil {
		return nil, nil, err
	}
	of := func(series int) datasets.Series { return oneSeries(data.Series, series) }
	models = make([]Model, data.Count())
	if pool {
		models, of = models[:1], func(int) datasets.Series { return data.Series }
	}
	if _, free, err = Preset(name, of(0)); err != nil {
		return nil, nil, err
	}
	parallel.Spans(len(models), 2000, func(from, to int) {
		for i := from; i < to; i++ {
			models[i] = preset(name, of(i))
			if data.Inputs.Dim > 0 {
				models[i].Control = mat.NewDense(len(models[i].States), data.Inputs.Dim, nil)
			}
		}
	})
	if data.Inputs.Dim > 0 {
		free = append(free, Control)
	}
	return models, free, nil
}

// Name gives models the names of a table that they are to be fitted to: one model of all its series, or one for each.
// A model keeps its columns and inputs if the table has no names for them.
func Name(models []Model, table *datasets.Table, pool bool) {
	for i := range models {
		names := ssm.NamesOfSeries(table, i)
		if pool {
			names.Series = ""
		}
		if names.Columns == nil {
			names.Columns = models[i].Columns
		}
		if names.Inputs == nil {
			names.Inputs = models[i].Inputs
		}
		models[i].Names = names
	}
}

// oneSeries returns a series as a batch, without copying it.
func oneSeries(s datasets.Series, i int) datasets.Series { return datasets.NewSeries(s.Dim, s.At(i)) }

func preset(name string, data datasets.Series) Model {
	d, labels := data.Dim, presetStates[name]
	n, sizes := d*len(labels), stepVariances(data)
	m := Model{
		Transition: mat.NewDense(n, n, nil), Observation: mat.NewDense(d, n, nil),
		ProcessNoise: mat.NewDense(n, n, nil), ObservationNoise: mat.NewDense(d, d, nil), Diffuse: slices.Repeat([]bool{true}, n),
	}
	for i := range n {
		m.States = append(m.States, labels[i/d])
		if d > 1 {
			m.States[i] = fmt.Sprint(labels[i/d], "_", i%d+1)
		}
		m.Transition.Set(i, i, 1)
		m.ProcessNoise.Set(i, i, sizes[i%d]/math.Pow(10, float64(1+i/d)))
		if i < d {
			m.Observation.Set(i, i, 1)
			m.ObservationNoise.Set(i, i, sizes[i]/3)
		} else {
			m.Transition.Set(i-d, i, 1)
		}
	}
	if name != ConstantVelocity {
		return m
	}
	acceleration := mat.NewDense(2, 2, []float64{1. / 3, 1. / 2, 1. / 2, 1}) // white noise, integrated over a step
	m.ProcessNoise.Kronecker(acceleration, mat.NewDiagDense(d, slices.Repeat([]float64{slices.Max(sizes) / 100}, d)))
	return m
}

// trendOrder returns the states of each column, 1 or 2, if the model has the form of a preset and keeps it
// whatever its free parts become. Otherwise it returns 0.
func (m Model) trendOrder(free partSet) int {
	s := m.sizes()
	d, order := s.obsDim, s.states/s.obsDim
	if order*d != s.states || order > 2 || countTrue(m.Diffuse) < s.states ||
		len(m.StateOffset)+len(m.ObservationOffset) > 0 || free.has(StateOffset, ObservationOffset) {
		return 0
	}
	for i := range s.states {
		for j := range s.states {
			if m.Transition.At(i, j) != indicator(j == i || j == i+d) || i%d != j%d && m.ProcessNoise.At(i, j) != 0 {
				return 0
			}
			if i < d && (m.Observation.At(i, j) != indicator(j == i) || j < i && m.ObservationNoise.At(i, j) != 0) {
				return 0
			}
		}
	}
	return order
}

// stepVariances returns the mean square change of each column in a step.
func stepVariances(data datasets.Series) []float64 {
	variances, series := make([]float64, data.Dim), recur.Canonical(data)
	for i := range variances {
		variances[i] = cmp.Or(surveyColumn(data, series, i).change, 1)
		if !(variances[i] < mostVariance) { // A start must be valid, even for data that cannot be fitted.
			variances[i] = mostVariance
		}
	}
	return variances
}
