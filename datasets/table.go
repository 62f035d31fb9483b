package datasets

import (
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/input"
)

// TableOptions choose among the columns of a table. Names match in any letter case.
type TableOptions struct {
	Columns []string // the values; by default, every column with no other use
	Series  string   // splits the rows into series; by default, an evident one such as "series"
	Index   string   // holds the times; by default, an evident one such as "year"
	Inputs  []string // further numbers, such as control inputs
	// InputGaps lets a step be absent from a table with Inputs, which are then missing there.
	InputGaps bool
	Text      bool     // the one value column holds symbols, which may be words; in a .npy, -1 is missing
	Words     bool     // a lone value column that starts with no numbers is read as Text
	Known     []string // the symbols to expect, which are never a header or a missing value
	// Loose lets a file without names stand for the Columns, and a lone column of any name for the only one.
	Loose bool
	// Dim is how many values a step should have, or 0 if that is open. It only settles doubts.
	Dim int
	// Rows says what the first axis of a .npy file with two counts: "series" for [series,time], or "time" for [time,dim].
	Rows string
	FileOptions
	TimeOptions
}

// Index gives a text, such as a date, for each step. Steps are counted through
// all the series, as in [Series.Offsets].
type Index interface {
	At(step int) string
}

// Names is an [Index] that lists the text of each step.
type Names []string

// At returns the name of a step.
func (n Names) At(step int) string { return n[step] }

// Layout is that of a table with a row for each name, under a heading.
func (n Names) Layout(heading string) Layout {
	return Layout{Offsets: []int{0, len(n)}, Index: n, IndexName: heading}
}

// Times is an [Index] that lists the time of each step.
type Times []string

// At returns the time of a step.
func (t Times) At(step int) string { return t[step] }

// Ambiguous is the kind of a warning that part of a table was read in the likelier of two ways.
const Ambiguous advice.Kind = "ambiguous"

// Table is the series in a file, with what the file says about them.
type Table struct {
	Series
	Columns     []string // one for each of Dim; "1", "2", … if the file names none
	SeriesNames []string // nil without a series column
	SeriesBy    string   // the name of that column
	Index       Index    // nil without an index column
	IndexName   string
	Inputs      Series // on the same Offsets; the zero value if none were asked for
	InputNames  []string
	Header      []string // the names of all the file's columns; nil for a .npy
	// Symbols are the distinct cells of a lone column read as Text, and Values are
	// then indices into it. They are sorted, by value if they are all numbers.
	Symbols  []string
	Padded   int              // the length of a .npy file's time axis; 0 for text
	Warnings []advice.Warning // each of the kind [Ambiguous]
	// Lines has the line of the file, from 1, for each row, series by series. It is nil for a .npy.
	Lines []int32
}

// Layout returns the layout of results that have a step for each of the table's.
func (t *Table) Layout() Layout {
	return Layout{Offsets: t.Offsets, Padded: t.Padded, SeriesNames: t.SeriesNames, Index: t.Index, IndexName: t.IndexName}
}

// FileOptions settle what a file leaves open. The zero value lets the file decide.
type FileOptions struct {
	Header string // "yes" or "no": whether the first row below any titles names the columns
	Totals string // "skip" or "keep" the rows that sum or average others, which are otherwise refused
	Sheet  string // the name of a workbook's sheet
}

// SourceName returns what a message should call the file at a path, where "-" is standard input.
func SourceName(path string) string { return input.Name(path) }

// TimeOptions say how a table's index becomes steps. By default, rows are put in order of time, absent steps
// are missing values, and repeated or uneven times are refused. docs/time.md has the rules.
type TimeOptions struct {
	Calendar calendar.Step  // the length of a step, if it is not to be inferred
	Dates    calendar.Order // of day, month and year, if the column does not settle it
	// Events lets the rows come at any times, as in a log, for models that need only their order.
	Events bool
	// Elapsed finds the input "dt" from the times, if it is among the Inputs and no column has that name.
	// It is the time since the row before, in seconds for dates. Each row is then a step.
	Elapsed bool
	// Uneven takes times that fit no calendar, in a table without inputs, and then gives it that one input.
	Uneven bool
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
