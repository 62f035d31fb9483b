package datasets

import (
	"context"
	"errors"
	"fmt"

	"github.com/mote/mote/datasets/tabular"
)

// FileOptions settle what a table's file leaves open: its header, its totals and its sheet.
type FileOptions = tabular.Choices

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

// These end the errors that an option would settle.
var (
	ErrColumns = errors.New("choose among them") // several columns cannot all be values
	ErrAxes    = errors.New("say which")
	ErrHeader  = tabular.ErrHeader
	ErrTotals  = tabular.ErrTotals
)

// NoColumnError is the lack of a column that was asked for.
type NoColumnError struct {
	Name    string
	Columns []string // those that there are
}

func (e *NoColumnError) Error() string {
	if e.Columns == nil {
		return fmt.Sprintf("there is no column %q, since a .npy file names none; save the data as CSV", e.Name)
	}
	return fmt.Sprintf("there is no column %q; the columns are %s", e.Name, listed(e.Columns))
}

// Index gives a text, such as a date, for each step. Steps are counted through
// all the series, as in [Series.Offsets].
type Index interface {
	At(step int) string
}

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
	Symbols []string
	Padded  int // the length of a .npy file's time axis; 0 for text
	// Warnings name what was read in the likelier of two ways.
	Warnings []string

	timeline timeline
}

// ReadTable reads series from CSV, TSV, Parquet, .xlsx or .npy, which may be gzipped and are
// told apart by content. The path "-" is standard input. docs/tables.md has the rules.
func ReadTable(ctx context.Context, path string, o TableOptions) (*Table, error) {
	return readFile(ctx, path, func(in *input) (*Table, error) { return decodeTable(ctx, in, o) })
}

func decodeTable(ctx context.Context, in *input, o TableOptions) (*Table, error) {
	if in.startsWith(npyMagic) {
		return arrayTable(in, o)
	}
	content, err := in.content()
	if err != nil {
		return nil, err
	}
	return rowTable(ctx, content, o)
}

// Layout returns the layout of results that have a step for each of the table's.
func (t *Table) Layout() Layout {
	return Layout{Offsets: t.Offsets, Padded: t.Padded, SeriesNames: t.SeriesNames, Index: t.Index, IndexName: t.IndexName}
}
