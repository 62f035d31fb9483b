package tables

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/datasets/internal/tabular"
	"github.com/mote/mote/internal/memory"
)

// gapNames are those of an input that gives the time between rows, whose model therefore takes any spacing.
var gapNames = []string{"dt", "delta_t", "deltat", "gap", "elapsed"}

// arrange puts the steps of a table in order of time, and adds those that its file lacks.
func arrange(t *datasets.Table, rows calendar.Rows, o datasets.TableOptions) (err error) {
	if len(rows.Indices) == 0 {
		return nil
	}
	options := calendar.Options{Step: o.Calendar, Order: o.Dates, NoGaps: t.Inputs.Dim > 0 && !o.InputGaps}
	if o.Events && o.Text {
		options.Need = calendar.EventLog
	} else if o.Events {
		options.Need = calendar.Sequence
	}
	if slices.ContainsFunc(t.InputNames, func(name string) bool { return slices.Contains(gapNames, strings.ToLower(name)) }) {
		options.Step = cmp.Or(options.Step, calendar.EachRow)
	}
	steps, err := calendar.Arrange(rows, options)
	if errors.Is(err, calendar.ErrUneven) && o.Uneven && o.Calendar == "" && t.Inputs.Dim == 0 {
		o.Calendar = calendar.EachRow
		if err := arrange(t, rows, o); err != nil {
			return err
		}
		return insertElapsed(t, 0)
	}
	if err != nil {
		return withMend(err)
	}
	t.Index, t.IndexName = steps, cmp.Or(steps.Name, "index")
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
func alongTimeline(s datasets.Series, steps *calendar.Timeline) (datasets.Series, error) {
	moved := datasets.Series{Offsets: steps.Offsets, Dim: s.Dim}
	if err := memory.Check("the table with its absent steps", ndarray.Product(8, moved.Steps(), s.Dim)); err != nil {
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

// withMend adds to an error of the calendar the options that would settle it.
func withMend(err error) error {
	eachRow := advice.Errorf("take each row as a step with %v", calendarOption.To(calendar.EachRow))
	repeat, repeated := errors.AsType[*calendar.RepeatError](err)
	switch {
	case repeated && repeat.By != "":
		return advice.Errorf("%w: add %v", err, seriesOption.To(repeat.By))
	case repeated:
		return advice.Errorf("%w: remove one, name a column of series with %v, or %v", err, seriesOption, eachRow)
	case errors.Is(err, calendar.ErrDateOrder):
		return advice.Errorf("%w: add %v, mdy or ymd", err, datesOption.To(calendar.DayFirst))
	case errors.Is(err, calendar.ErrUneven):
		return advice.Errorf("%w: name the step with %v, as in %v, or %v", err, calendarOption, calendarOption.To("day"), eachRow)
	case errors.Is(err, calendar.ErrAbsent):
		return advice.Errorf("%w: add its row, or %v", err, eachRow)
	case errors.Is(err, calendar.ErrNotTime):
		return advice.Errorf("%w: mend it, or keep the file's order with %v", err, calendarOption.To(calendar.FileOrder))
	}
	return err
}

// grouping puts each series' rows together, in the file's order.
type grouping struct {
	offsets []int
	rows    []int32 // of the file, for each grouped row; nil if they are the same
}

func groupBy(series tabular.Labels) grouping {
	g := grouping{offsets: make([]int, len(series.Distinct)+1)}
	for _, code := range series.Codes {
		g.offsets[code+1]++
	}
	for i := range series.Distinct {
		g.offsets[i+1] += g.offsets[i]
	}
	if slices.IsSorted(series.Codes) {
		return g
	}
	g.rows = make([]int32, len(series.Codes))
	next := slices.Clone(g.offsets)
	for row, code := range series.Codes {
		g.rows[next[code]] = int32(row)
		next[code]++
	}
	return g
}

func (g grouping) fileRow(row int) int {
	if g.rows == nil {
		return row
	}
	return int(g.rows[row])
}

func (g grouping) columns(f *tabular.File, places []int, texts []*tabular.Text) (columns []calendar.Column) {
	for i, text := range texts {
		at := func(row int) string { return text.At(g.fileRow(row)) }
		columns = append(columns, calendar.Column{Name: f.Names[places[i]], At: at})
	}
	return columns
}

func (g grouping) series(values []float64, dim int) datasets.Series {
	return datasets.Series{Values: grouped(g, values, dim), Offsets: g.offsets, Dim: dim}
}

// grouped returns the file's rows, each of that many elements, in the order of their series.
func grouped[T any](g grouping, rows []T, width int) []T {
	if g.rows == nil {
		return rows
	}
	ordered := make([]T, 0, len(rows))
	for _, row := range g.rows {
		ordered = append(ordered, rows[int(row)*width:][:width]...)
	}
	return ordered
}
