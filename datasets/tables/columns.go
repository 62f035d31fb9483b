package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

// roles says which columns of a file serve what.
type roles struct {
	values, inputs []int
	series         []int // one or none
	indices        []int // that of TableOptions.Index comes first
}

// unused returns the columns that have no role.
func (r roles) unused(f *tabular.File) (columns []int) {
	used := make([]bool, len(f.Names))
	for _, column := range slices.Concat(r.values, r.inputs, r.series, r.indices) {
		used[column] = true
	}
	for column := range used {
		if !used[column] {
			columns = append(columns, column)
		}
	}
	return columns
}

// seriesNames split the rows unasked. They are those of mote's own results, Nixtla, AutoGluon and GluonTS.
var seriesNames = []string{"series", "unique_id", "item_id", "series_id"}

// assignRoles gives roles to the columns, by their names and their first rows.
func assignRoles(o datasets.TableOptions, f *tabular.File) (roles, error) {
	if o.Loose && len(o.Columns) > 0 && tabular.Matches(f.Names, o.Columns[0]) == nil && (len(o.Columns) == 1 || !f.Header) {
		unnamed := o
		unnamed.Columns, unnamed.Dim = nil, len(o.Columns)
		if r, err := assignRoles(unnamed, f); err == nil && len(r.values) == len(o.Columns) {
			return r, nil
		}
	}
	r, err := namedRoles(o, f)
	if err != nil {
		return r, err
	}
	named := len(r.indices)
	for _, column := range r.unused(f) {
		if isIndex(f, column) {
			r.indices = append(r.indices, column)
		}
	}
	// A column of series is a value only if nothing else is.
	if others := r.unused(f); r.series == nil && len(others)+len(r.values) > 1 {
		if i := slices.IndexFunc(others, func(column int) bool { return isSeriesColumn(f, column) }); i >= 0 {
			r.series = others[i : i+1]
		}
	}
	others := r.unused(f)
	counters, measured := splitCounters(o, f, r, others)
	if r.values == nil {
		r.values = measured
		if measured == nil {
			r.values = fallbackValues(f, others, r.indices[named:])
		}
		if y := targetOf(f, r); y != nil {
			r.values = y
		}
	}
	if r.values == nil {
		return r, fmt.Errorf("no column is left for the values; the columns are %s", listed(f.Names))
	}
	isValue := func(column int) bool { return slices.Contains(r.values, column) }
	r.indices = slices.Concat(r.indices[:named], slices.DeleteFunc(slices.Concat(r.indices[named:], counters), isValue))
	return r, checkValues(o, f, r)
}

// fallbackValues returns the values of a table whose every column looks like a counter or an index.
// They are at the right, as in "id,time" and "time,n".
func fallbackValues(f *tabular.File, counters, indices []int) []int {
	named := slices.DeleteFunc(slices.Clone(counters), func(column int) bool { return isRowNames(f, column) || f.Names[column] == "" })
	if len(indices) > 0 {
		last := indices[len(indices)-1]
		if len(named) == 0 || last > named[len(named)-1] && f.Kind(last) != tabular.Date {
			return []int{last}
		}
	}
	if len(named) == 0 {
		return counters
	}
	return named
}

// namedRoles returns the roles that the options give.
func namedRoles(o datasets.TableOptions, f *tabular.File) (r roles, err error) {
	if slices.Contains(o.Columns, "") || slices.Contains(o.Inputs, "") {
		return r, errors.New("the name of a column cannot be empty")
	}
	find := func(names ...string) (columns []int) {
		for _, name := range names {
			if name != "" && err == nil {
				var column int
				column, err = findColumn(f.Names, name)
				columns = append(columns, column)
			}
		}
		return columns
	}
	r = roles{series: find(o.Series), indices: find(o.Index), values: find(o.Columns...), inputs: find(o.Inputs...)}
	return r, err
}

// isSeriesColumn reports whether a column names series. An id that never repeats names rows.
func isSeriesColumn(f *tabular.File, column int) bool {
	name := strings.ToLower(f.Names[column])
	if !slices.Contains(seriesNames, name) {
		return false
	}
	return name == "series" || repeats(f.Top(column)) || slices.ContainsFunc(f.Names, tabular.IsIndexName)
}

// targetOf returns the column y of a table in Nixtla's layout, whose further columns are regressors.
func targetOf(f *tabular.File, r roles) []int {
	y := tabular.Matches(f.Names, "y")
	if len(y) == 1 && slices.Contains(r.values, y[0]) && slices.Contains(f.Names, "ds") && slices.Contains(f.Names, "unique_id") {
		return y
	}
	return nil
}

// checkValues asks for a choice among several columns, if symbols are wanted or one holds no measurements.
func checkValues(o datasets.TableOptions, f *tabular.File, r roles) error {
	if len(r.values) == 1 {
		return nil
	}
	var reason string
	for _, column := range r.values {
		switch name := f.Names[column]; {
		case o.Columns != nil:
		case f.Kind(column) == tabular.Word:
			i := slices.IndexFunc(f.Top(column), func(cell string) bool { return !celltext.IsNumber(cell) })
			reason = fmt.Sprintf("%.40q in column %.40q is not a number", f.Top(column)[i], name)
		case holdsIDs(f, column):
			reason = fmt.Sprintf("column %.40q holds ids", name)
		}
	}
	if o.Text {
		reason = "symbols take one"
	}
	if reason == "" {
		return nil
	}
	return fmt.Errorf("the table has %d columns of values (%s), and %s: %w",
		len(r.values), listed(namesAt(f, r.values)), reason, ErrColumns)
}

func namesAt(f *tabular.File, columns []int) (names []string) {
	for _, column := range columns {
		names = append(names, f.Names[column])
	}
	return names
}

func findColumn(names []string, name string) (int, error) {
	switch found := tabular.Matches(names, name); len(found) {
	case 0:
		return 0, &NoColumnError{name, names}
	case 1:
		return found[0], nil
	default:
		return 0, fmt.Errorf("columns %d and %d are both named %q; rename one", found[0]+1, found[1]+1, name)
	}
}

func listed(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
