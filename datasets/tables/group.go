package tables

import (
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/tabular"
)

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

func (g grouping) columns(f *tabular.File, places []int, texts []tabular.Text) (columns []calendar.Column) {
	for i, text := range texts {
		columns = append(columns, calendar.Column{Name: f.Names[places[i]], At: func(row int) string { return text.At(g.fileRow(row)) }})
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
