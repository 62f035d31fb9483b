package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/ssm"
)

// dataFlags says where the series are.
type dataFlags struct {
	Data   string   `arg:"" help:"The series: CSV, TSV, Parquet, .xlsx or .npy; - is standard input."`
	Column []string `sep:"none" placeholder:"NAME" help:"A column of values; repeat it for several (default: all with no other use)."`
	Series string   `placeholder:"NAME" help:"A column that splits the rows into series."`
	Index  string   `placeholder:"NAME" help:"The column of dates or times (default: an evident one, such as year)."`
	Rows   string   `enum:",series,time" default:"" placeholder:"series|time" help:"What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows)."`
	fileFlags
	timeFlags
}

// fileFlags settles what a table's file leaves open. It converts to [datasets.FileOptions].
type fileFlags struct {
	Header string `enum:",yes,no" default:"" placeholder:"yes|no" help:"Whether the table's first row names its columns (default: as the rows show)."`
	Totals string `enum:",skip,keep" default:"" placeholder:"skip|keep" help:"What to do with rows that sum or average others (default: refuse them)."`
	Sheet  string `placeholder:"NAME" help:"The sheet of an .xlsx file (default: the first with the data)."`
}

// timeFlags settles what a column of times leaves open.
type timeFlags struct {
	Calendar calendar.Step  `placeholder:"STEP" help:"The length of a step, such as month, workday or 15min; rows for one step a row, in order of time; or none for the file's order (default: inferred)."`
	Dates    calendar.Order `placeholder:"ORDER" help:"How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows)."`
}

// read adds the flags' choice of columns to the options.
func (f *dataFlags) read(ctx context.Context, g *globals, options datasets.TableOptions) (*datasets.Table, error) {
	if f.Column != nil {
		options.Columns = f.Column
	}
	options.Series, options.Index = f.Series, f.Index
	options.FileOptions, options.Rows = datasets.FileOptions(f.fileFlags), f.Rows
	options.Calendar, options.Dates = f.Calendar, f.Dates
	if err := errors.Join(f.Calendar.Check(), f.Dates.Check()); err != nil {
		return nil, asUsage(err)
	}
	table, err := tables.Read(ctx, f.Data, options)
	return table, explainRead(g, f.Data, table, err)
}

// readMatched reads the data of the models in a file, and pairs the two by name. It returns
// the only model, or one for each of the table's series.
func readMatched[M ssm.Named](ctx context.Context, g *globals, f *dataFlags, options datasets.TableOptions, path string, models []M) (*datasets.Table, []M, error) {
	options.Columns = f.Column
	table, err := f.read(ctx, g, models[0].DataNames().Select(options))
	if missing, ok := errors.AsType[*tables.NoColumnError](err); ok && f.Column == nil && slices.Contains(models[0].DataNames().Columns, missing.Name) {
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
		return err
	}
	path = datasets.SourceName(path)
	if t := table.Timeline(); t != nil {
		explainTimes(g, path, t)
	}
	for _, warning := range table.Warnings {
		g.note("Warning: %s: %s", path, warning)
	}
	return nil
}

// explainTimes says how the steps differ from the rows of the file.
func explainTimes(g *globals, path string, t *calendar.Timeline) {
	if t.Moved {
		g.note("The rows of %s were put in order of %q; --calendar none keeps the file's order", path, t.Name)
	}
	if t.Absent > 0 {
		g.note("In steps of %s, %s lacks %s, taken as missing", t.Step(t.FirstWithGaps()), path, plural(t.Absent, "step"))
	}
}
