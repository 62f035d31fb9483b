package tables

import (
	"context"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

// columns reads a table's columns as numbers, and then as labels those that turn out to be.
func (r *variableReader) columns(ctx context.Context, content string) (datasets.Variables, error) {
	f, err := tabular.Open(ctx, content, tabular.Options{FileOptions: r.FileOptions, Names: r.wanted})
	if err != nil {
		return nil, err
	}
	variables, places := datasets.Variables{}, map[string]int{}
	// A blank line in a lone column is a missing value, so that no row is dropped unasked.
	request := tabular.Request{KeepEmpty: len(f.Names) == 1}
	for column, name := range f.Names {
		_, twice := places[name]
		places[name] = column
		switch {
		case name == "":
		case !r.wants(name):
			variables[name] = datasets.Variable{Err: datasets.ErrNotWanted}
		case twice:
			_, err := findColumn(f.Names, name)
			variables[name] = datasets.Variable{Err: err}
		default:
			request.Numbers = append(request.Numbers, []int{column})
		}
	}
	request.Texts = dateColumns(f)
	c, err := f.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	columns := slices.Concat(request.Numbers...)
	labels, err := readLabels(ctx, f, request, c)
	if err != nil {
		return nil, err
	}
	r.byTime = orderOfTime(f, request.Texts, c)
	for i, column := range columns {
		v := datasets.Variable{Shape: []int{len(c.Lines)}, Values: c.Numbers[i]}
		if l, ok := labels[column]; ok {
			v = labelled(v, l, c.Mark, c.Faults[column])
		}
		if v.Err == nil {
			v.Notes = f.Warnings
		}
		if variables[f.Names[column]].Err == nil {
			variables[f.Names[column]] = v
		}
	}
	return variables, nil
}

// readLabels reads again, as text, the columns that are not plain numbers.
func readLabels(ctx context.Context, f *tabular.File, first tabular.Request, c *tabular.Columns) (map[int]tabular.Labels, error) {
	columns := slices.DeleteFunc(slices.Concat(first.Numbers...), func(column int) bool { return c.Faults[column] == nil && !c.HasIDs[column] })
	if len(columns) == 0 {
		return nil, nil
	}
	first.Labels, first.Texts = columns, nil
	again, err := f.Read(ctx, first)
	if err != nil {
		return nil, err
	}
	labels := map[int]tabular.Labels{}
	for i, column := range columns {
		labels[column] = again.Labels[i]
	}
	return labels, nil
}

// labelled returns a variable of numbers as the levels of its text, if it has words or if ids have
// merged. The fault is why the text is not all numbers, and stands if the words look like slips.
func labelled(v datasets.Variable, l tabular.Labels, mark byte, fault error) datasets.Variable {
	levels, places := l.Symbols(mark, nil)
	if fault != nil && areSlips(levels) {
		return datasets.Variable{Err: fault}
	}
	if fault == nil {
		values := map[float64]bool{}
		for _, level := range levels {
			value, _ := celltext.ParseNumber(level, '.')
			values[value] = true
		}
		if len(values) == len(levels) {
			return v
		}
	}
	for i := range places {
		places[i]++
	}
	return datasets.Variable{Shape: v.Shape, Values: places, Levels: levels}
}

// areSlips reports whether levels are numbers, with a few that failed to be.
func areSlips(levels []string) bool {
	words := slices.DeleteFunc(slices.Clone(levels), celltext.IsNumber)
	return 2*len(words) <= len(levels) && !slices.ContainsFunc(words, func(word string) bool { return !celltext.IsSlip(word) })
}
