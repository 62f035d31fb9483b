package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/kernels"
)

// resultFlags says where a result goes.
type resultFlags struct {
	Out  string `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz (default: CSV on standard output)."`
	Plot string `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
}

func (f *resultFlags) check(inputs ...string) error {
	return cmp.Or(checkOutputs(f.Out, f.Plot, inputs...), checkResult(f.Out))
}

// matches says why the table does not suit that many models, which each observe dim values.
func (f *dataFlags) matches(table *datasets.Table, path string, models, dim int) error {
	switch {
	case table.Dim != dim && table.Padded > 0:
		return fmt.Errorf("%s has %s at each step, and %s observes %d: give an array [series,time,%d]", f.Data, plural(table.Dim, "value"), path, dim, dim)
	case table.Dim != dim:
		return fmt.Errorf("%s has %s of values (%s), and %s observes %d: choose with --column, --series and --index",
			f.Data, plural(table.Dim, "column"), shortList(table.Columns), path, dim)
	case models > 1 && models != table.Count():
		return fmt.Errorf("%s has %d models, and %s has %d series: give one model, or one for each series", path, models, f.Data, table.Count())
	}
	return nil
}

// openFor returns the device for recursions that do that many multiplications at each step.
func (g *globals) openFor(data datasets.Series, each float64) (kernels.Device, error) {
	const fewestLanes, workOfOne = 256, 100 // a GPU runs a series on each thread, so it needs many
	if data.Count() < fewestLanes {
		return g.open(0)
	}
	return g.open(workOfOne * each * float64(data.Steps()))
}

// checkOutputs refuses at once to write over an input, or a plot that would fail at the end.
func checkOutputs(out, plot string, inputs ...string) error {
	for _, input := range inputs {
		read, missing := os.Stat(input)
		for _, path := range []string{out, plot} {
			if written, err := os.Stat(path); missing == nil && err == nil && os.SameFile(read, written) {
				return usagef("writing %s would replace the input: choose another name", path)
			}
		}
	}
	return checkPlot(plot)
}

func checkResult(path string) error {
	err := datasets.CheckResultPath(path)
	if errors.Is(err, datasets.ErrFormat) {
		return asUsage(err)
	}
	return err
}

// checkModelOut lets a model replace one of its kind, and nothing else.
func checkModelOut(path, kind string, holds func(path string) bool) error {
	if path == "" {
		return nil
	}
	if !hasEnding(path, ".json") {
		return usagef("the model %s must end in .json", path)
	}
	return checkReplaceable(path, kind, holds)
}

func checkReplaceable(path, kind string, holds func(path string) bool) error {
	if err := atomicfile.Probe(path); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil && old.Size() > 0 && !holds(path) {
		return fmt.Errorf("%s exists and does not hold %s: remove it, or choose another --out", path, kind)
	}
	return nil
}

func saveModel(path string, save func(path string) error) error {
	if path == "" {
		return nil
	}
	return save(path)
}

func hasEnding(path, ending string) bool { return strings.EqualFold(filepath.Ext(path), ending) }

func seriesName(table *datasets.Table, i int) string {
	if table.SeriesNames != nil {
		return table.SeriesNames[i]
	}
	return fmt.Sprint(i)
}

// modelOf returns the model of series i, given one for all or one for each.
func modelOf[M any](models []M, i int) M { return models[i%len(models)] }

// firstSeries returns the first n series of a batch, without copying them.
func firstSeries(s datasets.Series, n int) datasets.Series {
	if s.Offsets == nil {
		return s
	}
	return datasets.Series{Values: s.Values[:s.Offsets[n]*s.Dim], Offsets: s.Offsets[:n+1], Dim: s.Dim}
}

// panels makes a panel for each dimension of each series, as far as a chart has room.
func panels[P any](table *datasets.Table, title string, panel func(data chart.Panel, series, d int) P) []P {
	all := make([]P, min(table.Count()*table.Dim, chart.MaxPanels))
	for p := range all {
		i, d := p/table.Dim, p%table.Dim
		data := chart.Panel{Title: title, YLabel: table.Columns[d], Data: chart.Column(table.At(i), table.Dim, d), IndexName: table.IndexName}
		if table.Count() > 1 {
			data.Title += ", series " + seriesName(table, i)
		}
		if table.Index != nil {
			data.Index = func(step int) string { return table.Time(i, step) }
			data.Date = func(step int) (time.Time, bool) { return table.Date(i, step) }
		}
		all[p] = panel(data, i, d)
	}
	return all
}
