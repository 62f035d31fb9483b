package arrays

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/phrase"
)

func (r request) table(ctx context.Context, path string) (*File, error) {
	file := datasets.FileOptions{Header: r.Header, Totals: r.Totals, Sheet: r.Sheet}
	if r.Series != "" {
		r.Layout = cmp.Or(r.Layout, "NLC")
	}
	switch long := r.Layout == "NCL" || r.Layout == "NLC"; {
	case strings.Contains(r.Layout, "H"):
		return nil, fmt.Errorf("%s is not a .npy file, and a table cannot hold fields: save them with np.save", input.Name(path))
	case long && r.LabelColumn != "" && r.like == nil:
		return nil, advice.Usagef("a series has many rows, so its class is in no column: give %v in place of %v",
			advice.Option("Labels"), advice.Option("LabelColumn"))
	case long:
		return r.longTable(ctx, path, file)
	case r.Series != "":
		return nil, advice.Usagef("in the layout %s each row is an example: leave %v out", r.Layout, advice.Option("Series"))
	}
	return r.wideTable(ctx, path, file)
}

// wideTable reads an example from each row.
func (r request) wideTable(ctx context.Context, path string, file datasets.FileOptions) (*File, error) {
	p, err := tables.ReadPoints(ctx, path, tables.PointOptions{Columns: r.Columns, Label: r.LabelColumn, Loose: r.like != nil, FileOptions: file})
	if err != nil {
		return nil, err
	}
	name, width := input.Name(path), len(p.Columns)
	if p.Series != "" && r.Layout == "" {
		return nil, advice.Usagef("%s has series in its column %.40q: give %v to learn whole series, or %v to learn single rows",
			name, p.Series, layoutOption.To("NLC"), layoutOption.To(points))
	}
	e := &datasets.Examples{
		Count: len(p.Lines), Shape: []int{width}, Values: make([]float32, len(p.Values)),
		Labels: p.Labels, Classes: len(p.ClassNames), ClassNames: p.ClassNames,
		Form: datasets.Form{Layout: points, Table: true, ClassColumn: p.Label},
	}
	for i, value := range p.Values {
		e.Values[i] = float32(value)
		if v := e.Values[i]; numeric.NotFinite(v) && r.like == nil {
			return nil, fmt.Errorf("%s: line %d, column %.40q %w", name, p.Lines[i/width], p.Columns[i%width], unusable(value))
		}
	}
	if p.Named {
		e.Names = p.Columns
	}
	if r.Layout == rowSeries {
		e.Shape, e.Form.Layout = []int{1, width}, rowSeries
		e.Names, e.Form.Steps = nil, e.Names
	}
	f := &File{Examples: e, Notes: p.Warnings}
	f.noteUnused(p.Unused)
	return f, nil
}

// longTable reads series that have a row for each step.
func (r request) longTable(ctx context.Context, path string, file datasets.FileOptions) (*File, error) {
	o := datasets.TableOptions{Columns: r.Columns, Series: r.Series, FileOptions: file}
	if r.like != nil && r.like.Classes > 0 { // The column of classes is no channel.
		o.Columns = columnNames(r.like.Names, r.like.Shape[0])
	}
	t, err := tables.Read(ctx, path, o)
	if err != nil {
		return nil, err
	}
	name, length := input.Name(path), t.Len(0)
	if t.SeriesNames == nil && r.like == nil {
		return nil, advice.Usagef("%s is one series, and training needs many: name their column with %v, or give %v if each row is one",
			name, advice.Option("Series"), layoutOption.To(rowSeries))
	}
	e := &datasets.Examples{Count: t.Count(), Shape: []int{t.Dim, length}, Names: t.Columns, Form: datasets.Form{Layout: r.Layout, Table: true}}
	offsets := arrange("NLC", []int{e.Count, length, t.Dim}, false).offsets
	for i := range e.Count {
		if t.Len(i) != length {
			return nil, fmt.Errorf("%s: series %.40q has %s, and %.40q has %d; cut them to one length",
				name, t.SeriesNames[i], phrase.Count(t.Len(i), "step"), t.SeriesNames[0], length)
		}
		for _, offset := range offsets {
			value := t.At(i)[offset]
			if v := float32(value); numeric.NotFinite(v) && r.like == nil {
				return nil, fmt.Errorf("%s: series %.40q, step %d, column %.40q %w",
					name, t.SeriesNames[i], offset/t.Dim, t.Columns[offset%t.Dim], unusable(value))
			}
			e.Values = append(e.Values, float32(value))
		}
	}
	f := &File{Examples: e}
	for _, warning := range t.Warnings {
		f.Notes = append(f.Notes, warning.Error())
	}
	return f, nil
}

func (f *File) noteUnused(columns []string) {
	if columns == nil {
		return
	}
	columns = slices.Clone(columns)
	for i, name := range columns {
		columns[i] = fmt.Sprintf("%.40q", name)
	}
	f.Notes = append(f.Notes, fmt.Sprintf("Left out %s of words, dates or ids: %s", phrase.Count(len(columns), "column"), phrase.List(columns)))
}
