package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm"
)

// extentFlags is how many series to draw, and how long.
type extentFlags struct {
	Length *int `placeholder:"N" help:"Steps in each series (default: 100)."`
	N      *int `name:"n" short:"n" placeholder:"N" help:"Number of series (default: one for each model)."`

	names []string // of the series, if their models have any
}

func (f *extentFlags) checkExtent() error {
	return cmp.Or(positive("--length", f.Length), positive("--n", f.N))
}

// lengths returns those of the series, if there is memory for that many words at each step.
func (f *extentFlags) lengths(models, words int) ([]int, error) {
	n, length := valueOr(f.N, models), valueOr(f.Length, 100)
	if err := memory.Check("the simulation", int64(min(8*float64(n)*(float64(length)+2)*float64(words), 0x1p62))); err != nil {
		return nil, err
	}
	return slices.Repeat([]int{length}, n), nil
}

// simulateFlags is the flags of the verbs that draw series from a model with hidden states.
type simulateFlags struct {
	Model string `required:"" placeholder:"MODEL.json" help:"One model, or a list with one for each series."`
	extentFlags
	Hidden bool `help:"Put the hidden states in a CSV too. A .npz and JSON always have them."`
	resultFlags
}

func (f *simulateFlags) check(inputs ...string) error {
	return cmp.Or(f.checkExtent(), f.resultFlags.check(append(inputs, f.Model)...))
}

// simulator draws the states and observations of series of those lengths from one of the models.
type simulator func(model int, seed uint64, lengths []int) (states, observations datasets.Series, err error)

// draw simulates from that many models, whose states and observations together have width values.
func (f *simulateFlags) draw(g *globals, models, width int, simulate simulator) (states, observations datasets.Series, err error) {
	n := valueOr(f.N, models)
	if models > 1 && n != models {
		return states, observations, usagef("%s has %d models, one for each series: leave out --n %d", f.Model, models, n)
	}
	if g.Device == "cuda" {
		g.note("Using the CPU: simulation does not run on a GPU")
	}
	lengths, err := f.lengths(models, 2*width)
	if err != nil {
		return states, observations, err
	}
	if models == 1 {
		states, observations, err = simulate(0, g.seed(), lengths)
		return states, observations, unlessOverflow(err)
	}
	hidden, seen := make([][]float64, n), make([][]float64, n)
	for i := range n {
		// Each is series 0 of its model, so it needs a seed that no nearby --seed shares.
		if states, observations, err = simulate(i, g.seed()+uint64(i)*0x9e3779b97f4a7c15, lengths[:1]); unlessOverflow(err) != nil {
			return states, observations, fmt.Errorf("model %d: %w", i, err)
		}
		hidden[i], seen[i] = states.Values, observations.Values
	}
	return datasets.NewSeries(states.Dim, hidden...), datasets.NewSeries(observations.Dim, seen...), nil
}

// unlessOverflow drops the failure of a single series, which write reports after the others.
func unlessOverflow(err error) error {
	if _, failed := errors.AsType[*ssm.SeriesError](err); failed {
		return nil
	}
	return err
}

// simulatedSeries returns the names of the series of a list of models, or nil unless each has one.
func simulatedSeries[M ssm.Named](models []M) (names []string) {
	for _, m := range models {
		names = append(names, m.DataNames().Series)
	}
	if len(models) == 1 || slices.Contains(names, "") {
		return nil
	}
	return names
}

// simulatedColumns returns the columns that a model names, or else numbered ones.
func simulatedColumns(names ssm.Names, stem string, dim int) []string {
	if names.Columns != nil {
		return names.Columns
	}
	return numbered(stem, dim)
}

// write leaves the states out of a CSV unless asked, so that the other verbs can read it as it is.
// It then fails if a series has overflowed.
func (f *simulateFlags) write(g *globals, data datasets.Series, observations, states datasets.Result, more ...datasets.Result) error {
	hidden := datasets.Series{Values: states.Values, Offsets: data.Offsets, Dim: len(states.Values) / data.Steps()}
	// A simulation has no lines, like an array.
	table := &datasets.Table{Series: data, SeriesNames: f.names, Padded: data.Len(0)}
	o := newOutcome(table, ssm.Scores{Failures: ssm.Overflows(hidden, data)})
	if !f.Hidden {
		states.Columns = nil
	}
	fields := map[string]any{"series": data.Count(), "length": data.Len(0), "statuses": o.json()["statuses"]}
	if f.names != nil {
		fields["series_names"] = f.names
	}
	layout := datasets.Layout{Offsets: data.Offsets, SeriesNames: f.names}
	if err := writeResults(g, f.Out, layout, append([]datasets.Result{observations, states}, more...), fields, "Drew "+extent(data)+"."); err != nil {
		return err
	}
	return o.failures()
}
