package datasets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const noColumn = -1

// indexNames are the columns taken for an index unasked. pandas and R leave theirs unnamed.
var indexNames = []string{
	"", "unnamed: 0", "#", "index", "step", "t", "time", "timestep", "timestamp", "datetime", "date",
	"year", "quarter", "month", "week", "day", "hour", "period", "frame",
}

// roles says which columns of a file serve what.
type roles struct {
	values, inputs []int
	series, index  int
}

// names reports whether the options ask for a column of that name.
func (o TableOptions) names(name string) bool {
	return name != "" && len(matches(slices.Concat(o.Columns, o.Inputs, []string{o.Series, o.Index}), name)) > 0
}

func isIndexName(name string) bool { return slices.Contains(indexNames, strings.ToLower(name)) }

// assign gives roles to the columns, by their names and their first row of data.
func (o TableOptions) assign(names, first []string) (r roles, err error) {
	if o.Loose && len(o.Columns) == 1 && len(o.Inputs) == 0 && matches(names, o.Columns[0]) == nil {
		unnamed := o
		unnamed.Columns = nil
		if r, err := unnamed.assign(names, first); err != nil || len(r.values) == 1 {
			return r, err
		}
	}
	find := func(name string) int {
		if name == "" || err != nil {
			return noColumn
		}
		var column int
		column, err = findColumn(names, name)
		return column
	}
	if slices.Contains(o.Columns, "") || slices.Contains(o.Inputs, "") {
		return r, errors.New("the name of a column cannot be empty")
	}
	r.series, r.index = find(o.Series), find(o.Index)
	for _, name := range o.Columns {
		r.values = append(r.values, find(name))
	}
	for _, name := range o.Inputs {
		r.inputs = append(r.inputs, find(name))
	}
	if err != nil {
		return r, err
	}

	// A second index, such as a month beside a year, is no value either.
	var indices, others []int
	for column, name := range names {
		switch {
		case column == r.series, column == r.index, slices.Contains(r.values, column), slices.Contains(r.inputs, column):
		case isIndexName(name) && (name != "" || column == 0), column < len(first) && isDate(first[column]):
			indices = append(indices, column)
		default:
			others = append(others, column)
		}
	}
	// mote's own output has a column "series". It is a value only if nothing else is.
	i := slices.IndexFunc(others, func(column int) bool { return strings.EqualFold(names[column], "series") })
	if r.series == noColumn && !o.flat && i >= 0 && len(others)+len(r.values) > 1 {
		r.series = others[i]
		others = slices.Delete(others, i, i+1)
	}
	if r.values == nil {
		if r.values = others; others == nil && indices != nil {
			indices, r.values = indices[:len(indices)-1], indices[len(indices)-1:]
		}
	}
	if r.values == nil {
		return r, fmt.Errorf("no column is left for the values; the columns are %s", listed(names))
	}
	if len(indices) > 1 && names[indices[0]] == "" {
		indices = indices[1:] // a date says more than a row number
	}
	if r.index == noColumn && len(indices) > 0 {
		r.index = indices[0]
	}
	return r, nil
}

// matches returns where name is in names or, failing that, where it is in another letter case.
func matches(names []string, name string) []int {
	var exact, folded []int
	for i, other := range names {
		if other == name {
			exact = append(exact, i)
		} else if strings.EqualFold(other, strings.TrimSpace(name)) {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	return folded
}

func findColumn(names []string, name string) (int, error) {
	switch found := matches(names, name); len(found) {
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
