// Package calendar turns the dates or times beside a table's rows into the steps of series.
//
// [Arrange] puts each series in order of time, finds its calendar (years to fractions of a second, working
// days, or a spacing of plain numbers), and leaves a place for each step that the table skips. It refuses
// repeated and uneven times, unless the model needs only their order. docs/time.md has the rules.
//
// It works in four stages:
//
//  1. Each column of text becomes an index, a number for each row (index.go, date.go, stamps.go, numbers.go).
//  2. One index is chosen, or several are joined into one (choose.go).
//  3. Each series is sorted, with allowance for daylight saving (series.go, daylight.go).
//  4. A step is inferred for each series (spacing.go, step.go), and its rows are laid out with their gaps (layout.go).
package calendar

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Column is the text of one of a table's columns. At may be called from several goroutines.
type Column struct {
	Name string
	At   func(row int) string
}

// Rows is what a table says about when its rows happened.
type Rows struct {
	Offsets []int    // series i is the rows Offsets[i] to Offsets[i+1], in the file's order
	Indices []Column // the columns that may hold times
	Chosen  bool     // the first of the Indices is the caller's choice
	// Others, if not nil, returns the columns that have no use yet. One of them may explain repeated times.
	Others func() []Column
	Line   func(row int) int // of the file
}

func (r Rows) count() int { return r.Offsets[len(r.Offsets)-1] }

// Need is what a model needs of its times.
type Need int

// The needs, from the strictest.
const (
	// EvenSteps suits a model whose step is a length of time, such as a Kalman filter.
	EvenSteps Need = iota
	// Sequence takes uneven times as consecutive steps. Times on a calendar still leave gaps, and may not repeat.
	Sequence
	// EventLog is a Sequence whose times may repeat, and which has gaps only if it plainly follows a calendar.
	EventLog
)

// Options settle what a table leaves open. The zero value infers everything, for a model of [EvenSteps].
type Options struct {
	Step  Step
	Order Order
	Need  Need
	// NoGaps is for rows with values that cannot be missing. Holidays are then no steps, and any other
	// absent step is an error.
	NoGaps bool
}

// These errors are wrapped by those that an option would settle.
var (
	ErrDateOrder = errors.New("could be read day first, month first or year first")
	ErrUneven    = errors.New("the times are not evenly spaced")
	ErrAbsent    = errors.New("an absent step has no inputs")
	ErrNotTime   = errors.New("is not a date or time that can be read")
)

// RepeatError is a time that comes twice in one series.
type RepeatError struct {
	Time  string
	Lines [2]int
	By    string // a column that would split the rows into series with no repeats, if there is one
}

func (e *RepeatError) Error() string {
	text := fmt.Sprintf("lines %d and %d both have the time %.40q", e.Lines[0], e.Lines[1], e.Time)
	if e.By != "" {
		text += fmt.Sprintf(", which comes once for each %.40q", e.By)
	}
	return text
}

// Timeline is the steps of a table's series, and the row at each.
type Timeline struct {
	Name    string // of the index
	Offsets []int  // series i is the steps Offsets[i] to Offsets[i+1]
	Absent  int    // the steps that have no row
	Moved   bool   // some rows were not in order of time

	// rows holds each step's row, or -n at n steps after the last one. It is nil if step i is row i.
	rows  []int
	index *index
	grids []grid // of each series; nil if the rows are only in order
}

// Arrange finds the timeline of a table that has at least one index.
func Arrange(r Rows, o Options) (*Timeline, error) {
	if err := errors.Join(o.Step.Check(), o.Order.Check()); err != nil {
		return nil, err
	}
	var readings []*index
	if o.Step != FileOrder {
		var err error
		if readings, err = chooseIndex(r, o.Order); err != nil {
			return nil, err
		}
	}
	switch len(readings) {
	case 0:
		return inFileOrder(r), nil
	case 1:
		return layOut(r, readings[0], o)
	}
	return settleOrder(r, readings, o)
}

// inFileOrder returns the rows as they stand, under the most telling of their labels.
func inFileOrder(r Rows) *Timeline {
	labels := r.Indices[0]
	if i := slices.IndexFunc(r.Indices, func(c Column) bool { return !IsCounterName(c.Name) }); i >= 0 && !r.Chosen {
		labels = r.Indices[i]
	}
	return &Timeline{Name: labels.Name, Offsets: r.Offsets, index: &index{Column: labels}}
}

// settleOrder chooses among the readings of dates such as 01/02/2024. The whole column settles it
// if one reading fills a calendar and no other comes near, or if all give the same order and no calendar.
func settleOrder(r Rows, readings []*index, o Options) (*Timeline, error) {
	if x := densestReading(r, readings); x != nil {
		return layOut(r, x, o)
	}
	first, err := layOut(r, readings[0], o)
	if _, repeated := errors.AsType[*RepeatError](err); repeated {
		return nil, err
	}
	alike := err == nil && first.grids == nil
	for _, x := range readings[1:] {
		t, err := layOut(r, x, o)
		alike = alike && err == nil && t.grids == nil && slices.Equal(t.rows, first.rows)
	}
	if alike {
		first.index = &index{Column: first.index.Column} // The dates are still in doubt, so they are only labels.
		return first, nil
	}
	row := 0
	for row+1 < r.count() && readings[0].wall[row] == readings[1].wall[row] {
		row++
	}
	return nil, fmt.Errorf("line %d: %.40q, like the rest of its column, %w", r.Line(row), readings[0].At(row), ErrDateOrder)
}

// densestReading returns the reading that fills a calendar, if no other comes near; or nil.
func densestReading(r Rows, readings []*index) *index {
	const filled, sparse = 0.25, 0.5 // shares of the steps that are absent
	var plausible []*Timeline
	var chosen *index
	for _, x := range readings {
		spaced := *x
		spaced.orderOnly = false
		t, err := layOut(r, &spaced, Options{Need: EvenSteps})
		// Beside the names of months that follow each other stands a year: Jan-20 and Feb-20 are of 2020.
		yearless := x.cycle > 0 && strings.ContainsFunc(x.At(0), unicode.IsLetter)
		if err == nil && t.absentShare() < sparse && (!yearless || !t.isMonthly()) {
			plausible, chosen = append(plausible, t), x
		}
	}
	if len(plausible) != 1 || plausible[0].absentShare() > filled {
		return nil
	}
	return chosen
}

func (t *Timeline) isMonthly() bool {
	return slices.ContainsFunc(t.grids, func(g grid) bool { return g.unit == months || g.size > 27*day })
}

func (t *Timeline) absentShare() float64 {
	return float64(t.Absent) / float64(t.Offsets[len(t.Offsets)-1])
}

// Row returns the row at a step, counted through all the series, unless the step is absent.
func (t *Timeline) Row(step int) (row int, present bool) {
	if t.rows == nil {
		return step, true
	}
	return t.rows[step], t.rows[step] >= 0
}

// At returns the time of a step, counted through all the series.
func (t *Timeline) At(step int) string {
	if row, present := t.Row(step); present {
		return t.rowText(row)
	}
	series, _ := slices.BinarySearch(t.Offsets, step)
	return t.Time(series-1, step-t.Offsets[series-1])
}

// rowText keeps the table's own spelling, unless dates that it lacks would then be spelt in another way.
func (t *Timeline) rowText(row int) string {
	if x := t.index; x.dated && !x.orderOnly && (x.joined || t.Absent > 0) {
		return x.spell(x.wall[row], x.offset(row))
	}
	return t.index.At(row)
}

// Time returns the time of a step of a series, which may lie past its end. That is "" if the series has no calendar.
func (t *Timeline) Time(series, step int) string {
	row, ahead := t.lastRow(series, step)
	if ahead == 0 {
		return t.rowText(row)
	}
	if !t.HasCalendar(series) {
		return ""
	}
	return t.index.spell(t.grids[series].after(t.index.wall[row], ahead), t.index.offset(row))
}

// Date is [Timeline.Time] for an index of dates, as the local clock showed it.
func (t *Timeline) Date(series, step int) (date time.Time, ok bool) {
	row, ahead := t.lastRow(series, step)
	if !t.index.dated || t.index.orderOnly || ahead > 0 && !t.HasCalendar(series) {
		return date, false
	}
	wall := t.index.wall[row]
	if ahead > 0 {
		wall = t.grids[series].after(wall, ahead)
	}
	return toTime(wall), true
}

// lastRow returns the latest row at or before a step of a series, and how many steps before it that is.
func (t *Timeline) lastRow(series, step int) (row, ahead int) {
	step += t.Offsets[series]
	last := min(step, t.Offsets[series+1]-1)
	if back, present := t.Row(last); !present {
		last += back
	}
	row, _ = t.Row(last)
	return row, step - last
}

// HasCalendar reports whether the times after the end of a series are known.
func (t *Timeline) HasCalendar(series int) bool { return t.grids != nil && t.grids[series].size > 0 }

// FirstWithGaps returns the first series that has an absent step, or 0 if none has.
func (t *Timeline) FirstWithGaps() int {
	step := slices.IndexFunc(t.rows, func(row int) bool { return row < 0 })
	next, _ := slices.BinarySearch(t.Offsets, step)
	return max(next-1, 0)
}

// Step describes a step of a series, such as "1 working day", or returns "" if it has no calendar.
func (t *Timeline) Step(series int) string {
	if !t.HasCalendar(series) {
		return ""
	}
	return t.grids[series].describe(t.index.dated)
}

// Periods returns the steps in each season that a series' dates suggest, shortest first: a day and a week for steps
// shorter than a day, a week and a year for days, and otherwise a year.
func (t *Timeline) Periods(series int) []float64 {
	if !t.HasCalendar(series) || !t.index.dated {
		return nil
	}
	g := t.grids[series]
	if g.unit <= elapsed && g.size >= day {
		g = grid{unit: days, size: g.size / day}
	}
	lengths := [...][]float64{
		linear: {day, 7 * day}, elapsed: {day, 7 * day}, days: {7, 365.25}, workdays: {5, 365.25 * 5 / 7}, months: {12}, halfMonths: {24},
	}[g.unit]
	var periods []float64
	for _, length := range lengths {
		if period := math.Round(100*length/g.size) / 100; period >= 2 {
			periods = append(periods, period)
		}
	}
	return periods
}

// toTime converts seconds since 1970, which keep microseconds.
func toTime(seconds float64) time.Time { return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC() }
