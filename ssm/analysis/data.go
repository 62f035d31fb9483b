package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
)

// Data is a table of series. It is in a file, unless Table is set, which no call changes.
// A call adds to the options what its model knows, such as the columns and symbols to expect.
type Data struct {
	Path  string
	Table *datasets.Table
	datasets.TableOptions
}

// String names the data in a message.
func (d Data) String() string { return cmp.Or(d.Path, "the data") }

func (d Data) given() bool { return d.Path != "" || d.Table != nil }

// readTable returns a table that the caller may change, and tells what was decided about it.
func readTable(ctx context.Context, s session.Session, d Data) (*datasets.Table, error) {
	if d.Table != nil {
		return d.copyTable()
	}
	if err := d.checkTimes(); err != nil {
		return nil, err
	}
	table, err := tables.Read(ctx, d.Path, d.TableOptions)
	if err != nil {
		return nil, err
	}
	tellOfTable(s, d, table)
	return table, nil
}

func (d Data) checkTimes() error {
	return advice.Usage(errors.Join(d.Calendar.Check(), d.Dates.Check()))
}

// tellOfTable tells what was decided about a file, and reports whether there was anything.
func tellOfTable(s session.Session, d Data, table *datasets.Table) bool {
	name, times := datasets.SourceName(d.Path), table.Timeline()
	if times != nil && times.Moved {
		s.Note("The rows of %s were put in order of %q; %v keeps the file's order",
			name, times.Name, advice.Option("Calendar").To(calendar.FileOrder))
	}
	if times != nil && times.Absent > 0 {
		s.Note("In steps of %s, %s lacks %s, taken as missing",
			times.Step(times.FirstWithGaps()), name, phrase.Count(times.Absent, "step"))
	}
	for _, warning := range table.Warnings {
		s.Warn(advice.Warnf(warning.Kind, "%s: %w", name, warning))
	}
	return len(table.Warnings) > 0 || times != nil && (times.Moved || times.Absent > 0)
}

// copyTable returns the caller's table, with its columns in the order of the options.
func (d Data) copyTable() (*datasets.Table, error) {
	table := *d.Table
	if err := table.Check(); err != nil {
		return nil, fmt.Errorf("%v: %w", d, err)
	}
	table.Values = slices.Clone(table.Values)
	table.Inputs.Values = slices.Clone(table.Inputs.Values)
	for len(table.Columns) < table.Dim {
		table.Columns = append(slices.Clip(table.Columns), strconv.Itoa(len(table.Columns)+1))
	}
	_, err := ssm.Match(&table, []ssm.Names{{Columns: d.Columns, Inputs: d.Inputs}})
	return &table, err
}

// readMatched reads the data of some models, which each observe d.Dim values, and pairs the two by name.
// It returns the only model, or one for each of the table's series.
func readMatched[M ssm.Named](
	ctx context.Context, s session.Session, d Data, source Models[M], models []M,
) (*datasets.Table, []M, error) {
	names, chosen := models[0].DataNames(), d.Columns != nil
	d.TableOptions = names.Select(d.TableOptions)
	table, err := readTable(ctx, s, d)
	if lack, ok := errors.AsType[*tables.NoColumnError](err); ok && !chosen && slices.Contains(names.Columns, lack.Name) {
		err = advice.Errorf("%w; %v is for %s: choose others with %v", err, source, phrase.List(names.Columns), columnsOption)
	}
	if err != nil {
		return nil, nil, err
	}
	if models, err = ssm.Match(table, models); err != nil {
		return nil, nil, fmt.Errorf("%v and %v: %w", source, d, err)
	}
	return table, models, d.checkDim(table, source)
}

// checkDim says why the table does not suit a model that observes d.Dim values.
func (d Data) checkDim(table *datasets.Table, model fmt.Stringer) error {
	switch {
	case table.Dim == d.Dim:
		return nil
	case isArray(table):
		return fmt.Errorf("%v has %s at each step, and %v observes %d: give an array [series,time,%d]",
			d, phrase.Count(table.Dim, "value"), model, d.Dim, d.Dim)
	}
	return advice.Errorf("%v has %s of values (%s), and %v observes %d: choose with %v, %v and %v",
		d, phrase.Count(table.Dim, "column"), phrase.List(table.Columns), model, d.Dim,
		columnsOption, advice.Option("Series"), advice.Option("Index"))
}

// noteColumns tells which columns a new model is for, if there are several and nobody chose them.
func noteColumns(s session.Session, d Data, table *datasets.Table) {
	if table.Dim > 1 && !isArray(table) && d.Columns == nil {
		s.Note("Modelling the columns %s: choose others with %v", phrase.List(table.Columns), columnsOption)
	}
}

// isArray reports whether a table has neither lines nor names, as a .npy file has not.
func isArray(table *datasets.Table) bool { return table.Padded > 0 }

func seriesName(table *datasets.Table, i int) string {
	if table.SeriesNames != nil {
		return table.SeriesNames[i]
	}
	return strconv.Itoa(i)
}

// place names a step as the file does.
func place(table *datasets.Table, series, step int) string {
	text := fmt.Sprintf("series %s at step %d", seriesName(table, series), step)
	if step < 0 || step >= table.Len(series) {
		return text
	}
	if _, dated := table.Date(series, step); dated {
		text += ", on " + table.Time(series, step)
	}
	if line := table.Line(series, step); line > 0 {
		text += fmt.Sprintf(" (line %d)", line)
	}
	return text
}

// placed gives an engine's [ssm.SeriesError] its place in the file, and returns any other error as it is.
func placed(table *datasets.Table, err error) error {
	if failed, ok := errors.AsType[*ssm.SeriesError](err); ok {
		return fmt.Errorf("%s: %s", place(table, failed.Series, failed.Step), failed.Reason)
	}
	return err
}

// extent words the size of a batch.
func extent(data datasets.Series) string {
	if data.Count() == 1 {
		return phrase.Count(data.Steps(), "step")
	}
	return fmt.Sprintf("%s in %d series", phrase.Count(data.Steps(), "step"), data.Count())
}

// firstSeries returns the first n series of a batch, without copying them.
func firstSeries(s datasets.Series, n int) datasets.Series {
	if s.Offsets == nil {
		return s
	}
	return datasets.Series{Values: s.Values[:s.Offsets[n]*s.Dim], Offsets: s.Offsets[:n+1], Dim: s.Dim}
}
