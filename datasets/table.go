package datasets

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// TableOptions choose among the columns of a text table. Names match in any letter case.
type TableOptions struct {
	Columns []string // the values; by default, every column with no other use
	Series  string   // splits the rows into series; by default, a column named "series"
	Index   string   // is kept as text; by default, an evident one such as "year"
	Inputs  []string // further numbers, such as control inputs
	Text    bool     // the one value column holds symbols, which may be words; in a .npy, -1 is missing
	Known   []string // the symbols to expect, which tell a first row of data from a header
	// Loose lets a .npy file stand for the Columns, and a lone column of any name for the only one.
	Loose bool
	TimeOptions

	flat bool // no column splits the rows unasked
}

// ErrColumns ends the error for a table with several columns that cannot all be values.
var ErrColumns = errors.New("choose among them")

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
	// Symbols are the distinct cells of a lone column read as Text, and Values are
	// then indices into it. They are sorted, by value if they are all numbers.
	Symbols []string
	Padded  int // the length of a .npy file's time axis; 0 for text
	// Warnings name a line that was taken as the header, but may be data.
	Warnings []string

	timeline timeline
}

// ReadTable reads series from CSV, TSV or .npy, which may be gzipped and are told
// apart by content. docs/tables.md has the rules.
func ReadTable(ctx context.Context, path string, o TableOptions) (*Table, error) {
	return readFile(ctx, path, func(in *input) (*Table, error) { return decodeTable(ctx, in, o) })
}

func decodeTable(ctx context.Context, in *input, o TableOptions) (*Table, error) {
	if in.startsWith(npyMagic) {
		return arrayTable(in, o)
	}
	text, err := readText(in)
	if err != nil {
		return nil, err
	}
	return textTable(ctx, text, o)
}

// Layout returns the layout of results that have a step for each of the table's.
func (t *Table) Layout() Layout {
	return Layout{Offsets: t.Offsets, Padded: t.Padded, SeriesNames: t.SeriesNames, Index: t.Index, IndexName: t.IndexName}
}

func lineAt(text string, position int) int { return 1 + strings.Count(text[:position], "\n") }

// rowSource is an Index that goes back to the file's text, which costs less than
// a string for each step.
type rowSource struct {
	text      string
	starts    []int // where each step's row begins
	separator byte
	column    int
}

func (r *rowSource) At(step int) string {
	var room [16]string
	s := rowScanner{text: r.text, at: r.starts[step], separator: r.separator}
	return s.next(room[:0])[r.column]
}
