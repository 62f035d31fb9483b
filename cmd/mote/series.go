package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ssm"
)

// dataFlags says where the series are.
type dataFlags struct {
	Data   string   `arg:"" help:"The series: CSV, TSV or .npy."`
	Column []string `sep:"none" placeholder:"NAME" help:"A column of values; repeat it for several (default: all with no other use)."`
	Series string   `placeholder:"NAME" help:"A column that splits the rows into series."`
	Index  string   `placeholder:"NAME" help:"The column of dates or times (default: an evident one, such as year)."`
	timeFlags
}

// timeFlags settles what a column of times leaves open.
type timeFlags struct {
	Calendar calendar.Step  `placeholder:"STEP" help:"The length of a step, such as month, workday or 15min; rows for one step a row, in order of time; or none for the file's order (default: inferred)."`
	Dates    calendar.Order `placeholder:"ORDER" help:"How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows)."`
}

// resultFlags says where a result goes.
type resultFlags struct {
	Out  string `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz (default: CSV on standard output)."`
	Plot string `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
}

func (f *resultFlags) check(inputs ...string) error {
	return cmp.Or(checkOutputs(f.Out, f.Plot, inputs...), checkResult(f.Out))
}

// read adds the flags' choice of columns to the options.
func (f *dataFlags) read(ctx context.Context, g *globals, options datasets.TableOptions) (*datasets.Table, error) {
	if f.Column != nil {
		options.Columns = f.Column
	}
	options.Series, options.Index = f.Series, f.Index
	options.Calendar, options.Dates = f.Calendar, f.Dates
	if err := errors.Join(f.Calendar.Check(), f.Dates.Check()); err != nil {
		return nil, asUsage(err)
	}
	table, err := datasets.ReadTable(ctx, f.Data, options)
	return table, explainRead(g, f.Data, table, err)
}

// readMatched reads the data of the models in a file, and pairs the two by name. It returns
// the only model, or one for each of the table's series.
func readMatched[M ssm.Named](ctx context.Context, g *globals, f *dataFlags, options datasets.TableOptions, path string, models []M) (*datasets.Table, []M, error) {
	options.Columns = f.Column
	table, err := f.read(ctx, g, models[0].DataNames().Select(options))
	if missing, ok := errors.AsType[*datasets.NoColumnError](err); ok && f.Column == nil && slices.Contains(models[0].DataNames().Columns, missing.Name) {
		return nil, nil, fmt.Errorf("%w; %s is for %s: choose others with --column", err, path, shortList(models[0].DataNames().Columns))
	} else if err != nil {
		return nil, nil, err
	}
	if models, err = ssm.Match(table, models); err != nil {
		return nil, nil, fmt.Errorf("%s and %s: %w", path, f.Data, err)
	}
	return table, models, nil
}

// explainRead prints a table's warnings, or adds to its error the flags that would mend it.
func explainRead(g *globals, path string, table *datasets.Table, err error) error {
	if err != nil {
		return withMend(err)
	}
	if t := table.Timeline(); t != nil && t.Absent > 0 {
		g.note("In steps of %s, %s lacks %s, taken as missing", t.Step(0), path, plural(t.Absent, "step"))
	}
	for _, warning := range table.Warnings {
		g.note("Warning: %s: %s", path, warning)
	}
	return nil
}

// withMend adds to an error in reading a table the flags that would settle it.
func withMend(err error) error {
	repeat, repeated := errors.AsType[*calendar.RepeatError](err)
	switch {
	case errors.Is(err, datasets.ErrColumns):
		return fmt.Errorf("%w with --column, and name any column of series with --series", err)
	case repeated && repeat.By != "":
		return fmt.Errorf("%w: add --series %s", err, shellWord(repeat.By))
	case repeated:
		return fmt.Errorf("%w: remove one, name a column of series with --series, or take each row as a step with --calendar rows", err)
	case errors.Is(err, calendar.ErrDateOrder):
		return fmt.Errorf("%w: add --dates dmy, mdy or ymd", err)
	case errors.Is(err, calendar.ErrUneven):
		return fmt.Errorf("%w: name the step with --calendar, as in --calendar day, or take each row as a step with --calendar rows", err)
	case errors.Is(err, calendar.ErrAbsent):
		return fmt.Errorf("%w: add its row, or take each row as a step with --calendar rows", err)
	case errors.Is(err, calendar.ErrNotTime):
		return fmt.Errorf("%w: mend it, or keep the file's order with --calendar none", err)
	}
	return err
}

// shellWord quotes a name if a shell would split it.
func shellWord(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		return strconv.Quote(name)
	}
	return name
}

// rereadable is false for a pipe.
func rereadable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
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
