// Package tables reads series, and the named data of a model, from CSV, TSV, Parquet, .xlsx, .npy and JSON.
// docs/tables.md has the rules.
package tables

import (
	"context"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/datasets/internal/tabular"
)

// The fields of [datasets.TableOptions] that messages name.
const (
	columnsOption  advice.Option = "Columns"
	seriesOption   advice.Option = "Series"
	rowsOption     advice.Option = "Rows"
	calendarOption advice.Option = "Calendar"
	datesOption    advice.Option = "Dates"
)

// These end the errors that an option would settle.
var (
	ErrColumns = advice.Errorf("choose among them with %v, and name any column of series with %v", columnsOption, seriesOption)
	ErrAxes    = advice.Errorf("say which with %v or %v", rowsOption.To("time"), rowsOption.To("series"))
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

// Read reads series from CSV, TSV, Parquet, .xlsx or .npy, which may be gzipped and are
// told apart by content. The path "-" is standard input. docs/tables.md has the rules.
func Read(ctx context.Context, path string, o datasets.TableOptions) (*datasets.Table, error) {
	return input.Read(ctx, path, func(in *input.File) (*datasets.Table, error) { return decodeTable(ctx, in, o) })
}

func decodeTable(ctx context.Context, in *input.File, o datasets.TableOptions) (*datasets.Table, error) {
	if in.StartsWith(ndarray.NPYMagic) {
		return arrayTable(in, o)
	}
	content, err := in.Content()
	if err != nil {
		return nil, err
	}
	return rowTable(ctx, content, 0, o)
}
