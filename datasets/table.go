package datasets

import (
	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/internal/input"
)

// TableOptions choose among the columns of a table. Names match in any letter case.
type TableOptions struct {
	Columns []string // the values; by default, every column with no other use
	Series  string   // splits the rows into series; by default, an evident one such as "series"
	Index   string   // holds the times; by default, an evident one such as "year"
	Inputs  []string // further numbers, such as control inputs
	Text    bool     // the one value column holds symbols, which may be words; in a .npy, -1 is missing
	Words   bool     // a lone value column that starts with no numbers is read as Text
	Known   []string // the symbols to expect, which are never a header or a missing value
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

// Ambiguous is the kind of a warning that part of a table was read in the likelier of two ways.
const Ambiguous advice.Kind = "ambiguous"

// Table is the series in a file, with what the file says about them.
type Table struct {
	Series
	Columns     []string // one for each of Dim; "1", "2", … if the file names none
	SeriesNames []string // nil without a series column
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
