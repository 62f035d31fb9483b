package datasets

import (
	"time"

	"github.com/mote/mote/datasets/calendar"
)

// TimeOptions say how a table's index becomes steps. By default, rows are put in order of time, absent steps
// are missing values, and repeated or uneven times are refused. docs/time.md has the rules.
type TimeOptions struct {
	Calendar calendar.Step  // the length of a step, if it is not to be inferred
	Dates    calendar.Order // of day, month and year, if the column does not settle it
	// Events lets the rows come at any times, as in a log, for models that need only their order.
	Events bool
}

// Timeline returns how the rows became steps, or nil for a table with no index.
func (t *Table) Timeline() *calendar.Timeline {
	timeline, _ := t.Index.(*calendar.Timeline)
	return timeline
}

// Line returns the line of the file, from 1, that holds a step of a series. It is 0 for an absent step, or a .npy file.
func (t *Table) Line(series, step int) int {
	row, present := t.Offsets[series]+step, t.Lines != nil
	if present && t.Timeline() != nil {
		row, present = t.Timeline().Row(row)
	}
	if !present {
		return 0
	}
	return int(t.Lines[row])
}

// Time returns the index of a step of a series, or "" if it has none. A step may lie past the series' end.
func (t *Table) Time(series, step int) string {
	if t.Timeline() == nil {
		return ""
	}
	return t.Timeline().Time(series, step)
}

// Date is [Table.Time] for an index of dates, as the local clock showed it.
func (t *Table) Date(series, step int) (date time.Time, ok bool) {
	if t.Timeline() == nil {
		return date, false
	}
	return t.Timeline().Date(series, step)
}

// Ahead returns the layout of results that have that many steps after the end of each series.
// They have times if the series have calendars, and are otherwise numbered.
func (t *Table) Ahead(steps int) Layout {
	layout := Layout{Offsets: make([]int, t.Count()+1), SeriesNames: t.SeriesNames, FirstStep: make([]int, t.Count())}
	for i := range t.Count() {
		layout.Offsets[i+1], layout.FirstStep[i] = (i+1)*steps, t.Len(i)
		if t.Timeline() != nil && t.Timeline().HasCalendar(i) {
			layout.Index, layout.IndexName = indexAhead{t, steps}, t.IndexName
		}
	}
	return layout
}

type indexAhead struct {
	table *Table
	steps int
}

func (a indexAhead) At(step int) string {
	series := step / a.steps
	return a.table.Time(series, a.table.Len(series)+step%a.steps)
}
