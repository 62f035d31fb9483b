// Package tabular reads the rows of a table: delimited text, Parquet, an Excel workbook or a data frame.
//
// Every format is first brought to rows of text, so that one set of rules serves all. Then:
//
//  1. [Open] samples the first rows to find the separator (sample.go), and the header below any titles (header.go).
//  2. The caller chooses columns by their names and kinds.
//  3. [File.Read] reads those columns, with a thread for each part of the file (read.go), and looks for totals (total.go).
//
// docs/tables.md has the rules as users see them.
package tabular

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/bundle"
	"github.com/mote/mote/datasets/internal/celltext"
)

// Options say what the caller expects of a table, which helps to find its header.
type Options struct {
	datasets.FileOptions
	Names   []string // columns that the caller will look for
	Symbols bool     // the values may be words
	Known   []string // symbols that the data may hold
	// Verbatim keeps every row below the one that has one of Names, or every row if there are no
	// Names. Nothing is a comment or a note, and apostrophes stay. It is for [File.Rows].
	Verbatim bool
	// Skipped is how many lines of a text have been left out below its header. They count in the numbers of the others.
	Skipped int
}

// wants reports whether the caller will look for a column of that name.
func (o Options) wants(name string) bool { return name != "" && Matches(o.Names, name) != nil }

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
	Index    []int // the columns that a data frame has as its index

	top    [][]string // the first rows of data
	kinds  []Kind
	parts  []part
	exact  [][]float64 // by column and then line, the numbers that a frame need not spell
	totals string
	// marksVary is false if the decimal mark can only be a point. Between semicolons, a point may group thousands.
	marksVary, semicolons bool
}

// part is a run of rows that one core reads.
type part struct {
	maxRows int // it has no more full rows than this
	// each passes on the rows until visit fails. It reuses cells, and need fill only the given columns.
	each func(columns []int, visit func(line int, cells []string) error) error
}

// Open reads the top of a table. Its format is told by the content, in which any text is UTF-8.
func Open(ctx context.Context, content string, o Options) (f *File, err error) {
	err = cmp.Or(advice.OneOf(headerOption, o.Header, "yes", "no"), advice.OneOf(totalsOption, o.Totals, "skip", "keep"))
	if err != nil {
		return nil, err
	}
	switch top := content[:min(len(content), 4096)]; {
	case strings.HasPrefix(top, zipMagic):
		f, err = openWorkbook(ctx, content, o)
	case strings.HasPrefix(top, parquetMagic) && strings.Contains(top, "\x00"):
		f, err = openParquet(content)
	case strings.HasPrefix(top, bundle.Magic):
		f, err = openFrame(content)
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
		f.top = append(f.top, slices.Clone(row.Cells))
		size += len(row.Cells)
		if isFullSample(len(f.top), size) {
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

// Numbers returns those of [File.Top] that are numbers with a decimal point, and whether all are.
func (f *File) Numbers(column int) (values []float64, all bool) {
	cells := f.Top(column)
	values = numbersIn(cells)
	return values, len(values) == len(cells)
}

func numbersIn(cells []string) (values []float64) {
	for _, cell := range cells {
		if value, ok := celltext.ParseNumber(cell, '.'); ok {
			values = append(values, value)
		}
	}
	return values
}

// Kind returns the commonest kind among a column's cells in the first rows.
func (f *File) Kind(column int) Kind { return f.kinds[column] }

// Row is a row that is not empty. It lacks the empty cells at its end.
type Row struct {
	Line  int
	Cells []string
}

// Rows returns the rows as text, whatever their lengths. Their cells are valid until the next row.
func (f *File) Rows() iter.Seq2[Row, error] {
	all := make([]int, len(f.Names))
	for column := range all {
		all[column] = column
	}
	return f.rows(all)
}

var errStop = errors.New("no more rows are needed")

// rows is [File.Rows], but need fill only some columns.
func (f *File) rows(columns []int) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var err error
		for i := 0; i < len(f.parts) && err == nil; i++ {
			err = f.parts[i].each(columns, func(line int, cells []string) error {
				if len(trimTrailing(cells)) > 0 && !yield(Row{line, trimTrailing(cells)}, nil) {
					return errStop
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStop) {
			yield(Row{}, err)
		}
	}
}

// trimTrailing returns cells without the empty ones at the end.
func trimTrailing(cells []string) []string {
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
