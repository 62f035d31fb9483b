package datasets

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/internal/memory"
)

// TimeOptions say how a table's index becomes steps. By default, rows are put in order of time, absent steps
// are missing values, and repeated or uneven times are refused. docs/time.md has the rules.
type TimeOptions struct {
	Calendar calendar.Step  // the length of a step, if it is not to be inferred
	Dates    calendar.Order // of day, month and year, if the column does not settle it
	// Events lets the rows come at any times, as in a log, for models that need only their order.
	Events bool
}

// rowText is what a file says of each row beside its values. Rows count through the series, in the file's order.
type rowText struct {
	indices []calendar.Column        // that of TableOptions.Index comes first
	others  func() []calendar.Column // the columns with no use; may be nil
	line    func(row int) int
}

// timeline ties a table's steps to the rows of its file.
type timeline struct {
	steps *calendar.Timeline // nil without an index
	line  func(row int) int  // nil for an array
}

// gapNames are those of an input that gives the time between rows, whose model therefore takes any spacing.
var gapNames = []string{"dt", "delta_t", "deltat", "gap", "elapsed"}

// arrange puts the steps of a table in order of time, and adds those that its file lacks.
func (t *Table) arrange(rows rowText, o TableOptions) (err error) {
	t.timeline.line = rows.line
	if len(rows.indices) == 0 {
		return nil
	}
	options := calendar.Options{Step: o.Calendar, Order: o.Dates, NoGaps: t.Inputs.Dim > 0}
	if o.Events && o.Text {
		options.Need = calendar.EventLog
	} else if o.Events {
		options.Need = calendar.Sequence
	}
	if slices.ContainsFunc(t.InputNames, func(name string) bool { return slices.Contains(gapNames, strings.ToLower(name)) }) {
		options.Step = cmp.Or(options.Step, calendar.EachRow)
	}
	steps, err := calendar.Arrange(calendar.Rows{Offsets: t.Offsets, Indices: rows.indices, Chosen: o.Index != "", Others: rows.others, Line: rows.line}, options)
	if err != nil {
		return err
	}
	t.timeline.steps, t.Index, t.IndexName = steps, steps, cmp.Or(steps.Name, "index")
	if !steps.Moved && steps.Absent == 0 {
		return nil
	}
	if t.Series, err = alongTimeline(t.Series, steps); err != nil || t.Inputs.Dim == 0 {
		return err
	}
	t.Inputs, err = alongTimeline(t.Inputs, steps)
	return err
}

// alongTimeline returns the rows of s at their steps.
func alongTimeline(s Series, steps *calendar.Timeline) (Series, error) {
	moved := Series{Offsets: steps.Offsets, Dim: s.Dim}
	if err := memory.Check("the table with its absent steps", product(8, moved.Steps(), s.Dim)); err != nil {
		return s, err
	}
	moved.Values = make([]float64, 0, moved.Steps()*s.Dim)
	missing := slices.Repeat([]float64{math.NaN()}, s.Dim)
	for step := range moved.Steps() {
		if row, present := steps.Row(step); present {
			moved.Values = append(moved.Values, s.Values[row*s.Dim:][:s.Dim]...)
		} else {
			moved.Values = append(moved.Values, missing...)
		}
	}
	return moved, nil
}

// Timeline returns how the rows became steps, or nil for a table with no index.
func (t *Table) Timeline() *calendar.Timeline { return t.timeline.steps }

// Line returns the line of the file, from 1, that holds a step of a series. It is 0 for an absent step, or a .npy file.
func (t *Table) Line(series, step int) int {
	row, present := t.Offsets[series]+step, t.timeline.line != nil
	if present && t.timeline.steps != nil {
		row, present = t.timeline.steps.Row(row)
	}
	if !present {
		return 0
	}
	return t.timeline.line(row)
}

// Time returns the index of a step of a series, or "" if it has none. A step may lie past the series' end.
func (t *Table) Time(series, step int) string {
	if t.timeline.steps == nil {
		return ""
	}
	return t.timeline.steps.Time(series, step)
}

// Date is [Table.Time] for an index of dates, as the local clock showed it.
func (t *Table) Date(series, step int) (date time.Time, ok bool) {
	if t.timeline.steps == nil {
		return date, false
	}
	return t.timeline.steps.Date(series, step)
}

// Ahead returns the layout of results that have that many steps after the end of each series.
// They have times if the series have calendars, and are otherwise numbered.
func (t *Table) Ahead(steps int) Layout {
	layout := Layout{Offsets: make([]int, t.Count()+1), SeriesNames: t.SeriesNames, FirstStep: make([]int, t.Count())}
	for i := range t.Count() {
		layout.Offsets[i+1], layout.FirstStep[i] = (i+1)*steps, t.Len(i)
		if t.timeline.steps != nil && t.timeline.steps.HasCalendar(i) {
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
