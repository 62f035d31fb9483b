package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
)

// Simulation says what to draw from a model.
type Simulation struct {
	Length int // of each series; by default 100, or the rows of InputFile
	N      int // series; by default one for each model
	// Hidden gives the hidden states columns too. Without them, the other calls can read a CSV of the result as it is.
	Hidden bool
	// InputFile has a row of inputs for each step, the same for every series. Its Inputs may choose the columns.
	InputFile Data
}

// lengths returns those of the series, if there is memory for that many words at each step.
func (o Simulation) lengths(words int) ([]int, error) {
	n, length := cmp.Or(o.N, 1), cmp.Or(o.Length, 100)
	if n < 0 || length < 0 {
		return nil, advice.Usagef("%v and %v must be positive", advice.Option("N"), advice.Option("Length"))
	}
	if err := checkMemory("the simulation", float64(n)*(float64(length)+2)*float64(words)); err != nil {
		return nil, err
	}
	return slices.Repeat([]int{length}, n), nil
}

// checkMemory refuses more 8-byte words than there is room for. Their count may be past any integer.
func checkMemory(what string, words float64) error {
	return memory.Check(what, int64(min(8*words, 0x1p62)))
}

// simulator is how some models of one size draw series, and what they call the parts.
type simulator struct {
	source               fmt.Stringer
	series               []string        // the name, if any, of each model's series
	observations, states datasets.Result // without their values
	inputNames           []string
	inputs               datasets.Series // one series, or the zero value for zeros

	draw func(model int, seed uint64, lengths []int, inputs datasets.Series) (states, observations datasets.Series, err error)
	plot func(path string, table *datasets.Table, states datasets.Series) error
}

// run simulates. A series that overflows has failed.
func (m simulator) run(seed uint64, o Simulation) (*Result, error) {
	o.N = cmp.Or(o.N, len(m.series))
	if len(m.series) > 1 && o.N != len(m.series) {
		return nil, advice.Usagef("%v has %d models, one for each series: leave out %v", m.source, len(m.series), advice.Option("N").To(o.N))
	}
	if m.inputs.Dim > 0 && o.Length != 0 && o.Length != m.inputs.Steps() {
		return nil, advice.Usagef("%v has %s: leave out %v", o.InputFile, extent(m.inputs), advice.Option("Length"))
	}
	o.Length = cmp.Or(o.Length, m.inputs.Steps())
	// The series of several models are drawn and then joined, so there may be two copies.
	lengths, err := o.lengths(2 * (len(m.observations.Columns) + len(m.states.Columns) + m.inputs.Dim))
	if err != nil {
		return nil, err
	}
	states, data, err := m.drawAll(seed, lengths)
	if err != nil {
		return nil, err
	}
	r := &Result{Scores: ssm.Scores{Failures: ssm.Overflows(states, data)}, Summary: "Drew " + extent(data) + "."}
	r.Table = &datasets.Table{Series: data, Columns: m.observations.Columns}
	r.Fields = map[string]any{"series": o.N, "length": lengths[0], "statuses": statuses(r.Scores)}
	if len(m.series) > 1 && !slices.Contains(m.series, "") {
		r.Table.SeriesNames, r.Fields["series_names"] = m.series, m.series
	}
	m.observations.Values, m.states.Values = data.Values, states.Values
	if !o.Hidden {
		m.states.Columns = nil
	}
	r.Layout, r.Arrays = r.Table.Layout(), []datasets.Result{m.observations, m.states}
	if m.inputs.Dim > 0 {
		r.Arrays = append(r.Arrays, vectors("inputs", m.inputNames, "", slices.Repeat(m.inputs.Values, o.N)))
	} else if m.inputNames != nil { // The other calls will look for these columns.
		r.Arrays = append(r.Arrays, vectors("inputs", m.inputNames, "", make([]float64, data.Steps()*len(m.inputNames))))
	}
	r.plot = func(_ context.Context, path string) error { return m.plot(path, r.Table, states) }
	return r, nil
}

// drawAll draws every series from the only model, or one from each.
func (m simulator) drawAll(seed uint64, lengths []int) (states, observations datasets.Series, err error) {
	if len(m.series) == 1 {
		var inputs datasets.Series
		if m.inputs.Dim > 0 {
			inputs = datasets.NewSeries(m.inputs.Dim, slices.Repeat([][]float64{m.inputs.Values}, len(lengths))...)
		}
		states, observations, err = m.draw(0, seed, lengths, inputs)
		return states, observations, unlessOverflow(err)
	}
	hidden, seen := make([][]float64, len(lengths)), make([][]float64, len(lengths))
	for i := range lengths {
		// Each is series 0 of its model, so it needs a seed that no nearby seed shares. The stride is SplitMix64's.
		states, observations, err = m.draw(i, seed+uint64(i)*0x9e3779b97f4a7c15, lengths[:1], m.inputs)
		if unlessOverflow(err) != nil {
			return states, observations, fmt.Errorf("model %d: %w", i, err)
		}
		hidden[i], seen[i] = states.Values, observations.Values
	}
	return datasets.NewSeries(states.Dim, hidden...), datasets.NewSeries(observations.Dim, seen...), nil
}

// unlessOverflow drops the failure of a single series, which gets a status.
func unlessOverflow(err error) error {
	if _, failed := errors.AsType[*ssm.SeriesError](err); failed {
		return nil
	}
	return err
}

// columnsOf returns the columns that a model names, or else numbered ones.
func columnsOf(names ssm.Names, stem string, dim int) []string {
	if names.Columns != nil {
		return names.Columns
	}
	return phrase.Numbered(stem, dim)
}
