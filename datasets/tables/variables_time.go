package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/tabular"
)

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
	rows := calendar.Rows{Offsets: g.offsets, Indices: g.columns(f, indices, c.Texts), Line: func(row int) int { return int(c.Lines[row]) }}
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
