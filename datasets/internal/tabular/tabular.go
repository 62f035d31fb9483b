// Package tabular reads the rows of a table: delimited text, Parquet or an Excel workbook.
//
// [Open] finds the header and samples the first rows. The caller then chooses columns by their
// names and kinds, and [File.Read] reads them on all cores. docs/tables.md has the rules.
package tabular

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
)

func checkChoices(c datasets.FileOptions) error {
	if !slices.Contains([]string{"", "yes", "no"}, c.Header) {
		return fmt.Errorf("the choice of a header must be yes or no, not %q", c.Header)
	}
	if !slices.Contains([]string{"", "skip", "keep"}, c.Totals) {
		return fmt.Errorf("the choice for totals must be skip or keep, not %q", c.Totals)
	}
	return nil
}

// Options say what the caller expects of a table, which helps to find its header.
type Options struct {
	datasets.FileOptions
	Names   []string // columns that the caller will look for
	Symbols bool     // the values may be words
	Known   []string // symbols that the data may hold
	// Verbatim keeps every row below the one that has one of Names, or every row if there are no
	// Names. Nothing is a comment or a note, and apostrophes stay. It is for [File.Rows].
	Verbatim bool
}

// names reports whether the caller will look for a column of that name.
func (o Options) names(name string) bool { return name != "" && Matches(o.Names, name) != nil }

const headerOption, totalsOption advice.Option = "Header", "Totals"

// These end the errors that a field of [datasets.FileOptions] settles.
var (
	ErrHeader = advice.Errorf("say whether it is a header with %v or %v", headerOption.To("yes"), headerOption.To("no"))
	ErrTotals = advice.Errorf("remove it, or choose to skip or keep such rows with %v or %v", totalsOption.To("skip"), totalsOption.To("keep"))
)

// These say that a file holds no table to read.
var (
	ErrFormat   = errors.New("the file is not text, Parquet, .xlsx or .npy; save it as CSV in UTF-8")
	ErrNoRows   = errors.New("the table has no rows of data")
	ErrNoHeader = errors.New("there is no header")
)

// File is a table whose header has been found.
type File struct {
	Names    []string // "1", "2", … if the file names no columns
	Header   bool     // the file names its columns
	Warnings []string

	top    [][]string // the first rows of data
	kinds  []Kind
	parts  []part
	totals string
	// marksVary is false if the decimal mark can only be a point. Between semicolons, a point may group thousands.
	marksVary, semicolons bool
}

// part is a run of rows that one core reads.
type part struct {
	room int // at least the number of its full rows
	// each passes on the rows until visit fails. It reuses cells, and need fill only the given columns.
	each func(columns []int, visit func(line int, cells []string) error) error
}

// Open reads the top of a table. Its format is told by the content, in which any text is UTF-8.
func Open(ctx context.Context, content string, o Options) (f *File, err error) {
	if err := checkChoices(o.FileOptions); err != nil {
		return nil, err
	}
	switch top := content[:min(len(content), 4096)]; {
	case strings.HasPrefix(top, zipMagic):
		f, err = openWorkbook(ctx, content, o)
	case strings.HasPrefix(top, parquetMagic) && strings.Contains(top, "\x00"):
		f, err = openParquet(content)
	case strings.Contains(top, "\x00"):
		err = ErrFormat
	default:
		f, err = openText(content, anySeparator, o)
	}
	if err != nil {
		return nil, err
	}
	if err := f.readTop(); err != nil {
		return nil, err
	}
	f.totals = o.Totals
	return f, ctx.Err()
}

func (f *File) readTop() error {
	f.top = nil
	size := 0
	for row, err := range f.Rows() {
		if err != nil {
			return err
		}
		f.top = append(f.top, row.Cells)
		size += len(row.Cells)
		if isEnough(len(f.top), size) {
			break
		}
	}
	f.kinds = make([]Kind, len(f.Names))
	for column := range f.kinds {
		f.kinds[column] = commonestKind(f.Top(column))
	}
	return nil
}

// Top returns a column's cells in the first rows, without the missing ones.
func (f *File) Top(column int) []string { return cellsOf(f.top, column) }

// Kind returns the commonest kind among a column's cells in the first rows.
func (f *File) Kind(column int) Kind { return f.kinds[column] }

// Row is a row that is not empty. It lacks the empty cells at its end.
type Row struct {
	Line  int
	Cells []string
}

var errStop = errors.New("no more rows are needed")

// Rows returns the rows as text, whatever their lengths.
func (f *File) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		all := make([]int, len(f.Names))
		for column := range all {
			all[column] = column
		}
		for _, p := range f.parts {
			err := p.each(all, func(line int, cells []string) error {
				if cells = filled(cells); len(cells) > 0 && !yield(Row{line, slices.Clone(cells)}, nil) {
					return errStop
				}
				return nil
			})
			if err != nil {
				if !errors.Is(err, errStop) {
					yield(Row{}, err)
				}
				return
			}
		}
	}
}

// filled returns cells without the empty ones at the end.
func filled(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// cellsOf returns the cells of a column that are not missing.
func cellsOf(rows [][]string, column int) (cells []string) {
	for _, row := range rows {
		if column < len(row) && !celltext.IsMissing(row[column]) {
			cells = append(cells, row[column])
		}
	}
	return cells
}
