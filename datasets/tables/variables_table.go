package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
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
	r.byTime = orderOfTime(f, request.Texts, c)
	request.Texts = nil
	request.Labels = slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return c.Faults[column] == nil && !c.HasIDs[column] })
	if len(request.Labels) > 0 {
		if c, err = f.Read(ctx, request); err != nil {
			return nil, err
		}
	}
	for i, column := range columns {
		v := datasets.Variable{Shape: []int{len(c.Lines)}, Values: c.Numbers[i]}
		if l := slices.Index(request.Labels, column); l >= 0 {
			v = withLevels(v, c.Labels[l], c.Mark, c.Faults[column])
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

// withLevels returns a variable of numbers as the levels of its text, if it has words or if ids have
// merged. The fault is why the text is not all numbers, and stands if the words look like typos.
func withLevels(v datasets.Variable, l tabular.Labels, mark byte, fault error) datasets.Variable {
	levels, places := l.Symbols(mark, nil)
	if fault != nil && areTypos(levels) {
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
	return leveled(v.Shape, levels, places)
}

// leveled returns a variable that counts its levels from 1, given their places from 0.
func leveled(shape []int, levels []string, places []float64) datasets.Variable {
	for i := range places {
		places[i]++
	}
	return datasets.Variable{Shape: shape, Values: places, Levels: levels}
}

// areTypos reports whether levels are numbers, with a few that failed to be.
func areTypos(levels []string) bool {
	words := slices.DeleteFunc(slices.Clone(levels), celltext.IsNumber)
	return 2*len(words) <= len(levels) && !slices.ContainsFunc(words, isWord)
}

// dateColumns returns the indices of a table, if they hold dates or years.
func dateColumns(f *tabular.File) (columns []int) {
	dated := false
	for column, name := range f.Names {
		if isIndex(f, column) {
			columns = append(columns, column)
			dated = dated || f.Kind(column) == tabular.Date || calendar.Part(name) == "year" || strings.EqualFold(name, "date")
		}
	}
	if !dated {
		return nil
	}
	return columns
}

// timeOrder is how the rows of a table would move to be in order of time.
type timeOrder struct {
	grouping
	index string // its name
	doubt error  // why the order is not known
}

// orderOfTime sorts rows that each have a time of their own, since a formula may refer to the row
// before. It returns nil for any others, which are no series, and for rows that are in order.
func orderOfTime(f *tabular.File, indices []int, c *tabular.Columns) *timeOrder {
	if indices == nil {
		return nil
	}
	g := grouping{offsets: []int{0, len(c.Lines)}}
	line := func(row int) int { return int(c.Lines[row]) }
	rows := calendar.Rows{Offsets: g.offsets, Indices: g.columns(f, indices, c.Texts), Line: line}
	steps, err := calendar.Arrange(rows, calendar.Options{Step: calendar.EachRow})
	if errors.Is(err, calendar.ErrDateOrder) {
		return &timeOrder{doubt: err}
	} else if err != nil || !steps.Moved {
		return nil
	}
	order := make([]int32, len(c.Lines))
	for step := range order {
		if step > 0 && steps.At(step) == steps.At(step-1) {
			return nil
		}
		row, _ := steps.Row(step)
		order[step] = int32(row)
	}
	return &timeOrder{grouping: grouping{g.offsets, order}, index: steps.Name}
}

// apply moves a column's values if its rows are free to move, and notes the outcome.
func (order *timeOrder) apply(v datasets.Variable, free bool) datasets.Variable {
	var note string
	switch {
	case order == nil || v.Err != nil:
		return v
	case order.doubt != nil:
		note = fmt.Sprintf("%v, so the rows keep their order", order.doubt)
	case !free:
		note = fmt.Sprintf("the rows are not in order of %.40q, and stay so since another file's may belong to them", order.index)
	default:
		v.Values = order.series(v.Values, 1).Values
		note = fmt.Sprintf("the rows were put in order of %.40q", order.index)
	}
	v.Notes = append(slices.Clip(v.Notes), note)
	return v
}
