package tables

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/tabular"
)

// PointOptions choose among the columns of a table whose rows stand alone.
type PointOptions struct {
	Columns []string // by default, every column of numbers that does not just name the rows
	Label   string   // the column of classes, if any
	// Loose lets the Label be absent, and a file without names stand for the Columns.
	Loose bool
	datasets.FileOptions
}

// Points are the rows of a table, in the file's order.
type Points struct {
	Values  []float64 // [row][column]; NaN is missing
	Lines   []int32   // of each row in the file, from 1
	Columns []string  // "1", "2", … unless Named
	Named   bool
	Unused  []string // the columns that were left out unasked
	// Series is the name of a column that seems to split the rows into series, or "".
	Series string

	Label      string // the name of the column of classes, as the file spells it
	Labels     []int
	ClassNames []string

	Warnings []string
}

// ReadPoints reads a table as [Read] does, but sees no times in it: a column such as "year" is a measurement.
func ReadPoints(ctx context.Context, path string, o PointOptions) (*Points, error) {
	return input.Read(ctx, path, func(in *input.File) (*Points, error) {
		content, err := in.Content()
		if err != nil {
			return nil, err
		}
		f, err := tabular.Open(ctx, content, tabular.Options{FileOptions: o.FileOptions, Names: append([]string{o.Label}, o.Columns...)})
		if err != nil {
			return nil, err
		}
		return readPoints(ctx, f, o)
	})
}

func readPoints(ctx context.Context, f *tabular.File, o PointOptions) (*Points, error) {
	if o.Loose && tabular.Matches(f.Names, o.Label) == nil {
		o.Label = ""
	}
	if o.Loose && !f.Header {
		o.Columns = nil
	}
	r, err := namedRoles(datasets.TableOptions{Columns: o.Columns, Series: o.Label}, f)
	if err != nil {
		return nil, err
	}
	p := &Points{Named: f.Header, Warnings: f.Warnings}
	for _, column := range r.unused(f) {
		switch {
		case isSeriesColumn(f, column) && slices.ContainsFunc(f.Names, tabular.IsIndexName):
			p.Series = f.Names[column]
		case o.Columns != nil:
		case isMeasurement(f, column):
			r.values = append(r.values, column)
		case f.Names[column] != "":
			p.Unused = append(p.Unused, f.Names[column])
		}
	}
	if r.values == nil {
		return nil, advice.Errorf("no column holds measurements: name some with %v; the columns are %s", columnsOption, listed(f.Names))
	}
	c, err := f.Read(ctx, tabular.Request{Numbers: [][]int{r.values}, Labels: r.series})
	if err != nil {
		return nil, err
	}
	p.Values, p.Lines, p.Columns = c.Numbers[0], c.Lines, namesAt(f, r.values)
	if r.series != nil {
		p.Label = f.Names[r.series[0]]
		err = p.classify(c)
	}
	return p, cmp.Or(c.FirstFault(), err)
}

// isMeasurement reports whether a column holds numbers that do more than name the rows. One that starts with
// some numbers among more words is taken for words.
func isMeasurement(f *tabular.File, column int) bool {
	fewest := fewUnnamed
	if counterName.MatchString(f.Names[column]) {
		fewest = fewNamed
	}
	numeric := f.Kind(column) == tabular.Number || f.Kind(column) == tabular.Missing && slices.ContainsFunc(f.Top(column), celltext.IsNumber)
	return numeric && !isRowNames(f, column) && !holdsIDs(f, column) && !isCounter(f, column, fewest)
}

func (p *Points) classify(c *tabular.Columns) error {
	names, places := c.Labels[0].Symbols(c.Mark, nil)
	if row := slices.IndexFunc(places, math.IsNaN); row >= 0 {
		return fmt.Errorf("line %d, column %.40q: the class is missing; give one in every row", c.Lines[row], p.Label)
	}
	if len(names) > datasets.MaxClasses {
		return fmt.Errorf("column %.40q has %d classes, and the limit is %d; name another", p.Label, len(names), datasets.MaxClasses)
	}
	p.ClassNames = names
	for _, place := range places {
		p.Labels = append(p.Labels, int(place))
	}
	p.Warnings = append(p.Warnings, warnOfNearDuplicates(names)...)
	return nil
}
