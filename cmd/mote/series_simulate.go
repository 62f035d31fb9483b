package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
)

// extentFlags is how many series to draw, and how long.
type extentFlags struct {
	Length *int `placeholder:"N" help:"Steps in each series (default: 100)."`
	N      *int `name:"n" short:"n" placeholder:"N" help:"Number of series (default: one for each model)."`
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
		return simulate(0, g.seed(), lengths)
	}
	hidden, seen := make([][]float64, n), make([][]float64, n)
	for i := range n {
		// Each is series 0 of its model, so it needs a seed that no nearby --seed shares.
		if states, observations, err = simulate(i, g.seed()+uint64(i)*0x9e3779b97f4a7c15, lengths[:1]); err != nil {
			return states, observations, fmt.Errorf("model %d: %w", i, err)
		}
		hidden[i], seen[i] = states.Values, observations.Values
	}
	return datasets.NewSeries(states.Dim, hidden...), datasets.NewSeries(observations.Dim, seen...), nil
}

// write leaves the states out of a CSV unless asked, so that the other verbs can read it as it is.
func (f *simulateFlags) write(g *globals, data datasets.Series, observations, states datasets.Result, more ...datasets.Result) error {
	if !f.Hidden {
		states.Columns = nil
	}
	return writeResults(g, f.Out, datasets.Layout{Offsets: data.Offsets}, append([]datasets.Result{observations, states}, more...),
		map[string]any{"series": data.Count(), "length": data.Len(0)}, "Drew "+extent(data)+".")
}
