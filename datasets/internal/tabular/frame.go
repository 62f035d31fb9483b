package tabular

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/bundle"
)

// openFrame gives a data frame's rows as the text that a CSV file would hold. They are numbered from 1.
func openFrame(content string) (*File, error) {
	b, err := bundle.Parse(content)
	if err != nil {
		return nil, err
	}
	if !b.Table || len(b.Members) == 0 || len(b.Members[0].Values) == 0 {
		return nil, ErrNoRows
	}
	f := &File{Header: true, exact: make([][]float64, len(b.Members))}
	for column, m := range b.Members {
		f.Names = append(f.Names, strings.TrimSpace(m.Name))
		if m.Index {
			f.Index = append(f.Index, column)
		}
		// An infinity is left to the text, which has its message.
		if m.IsNumeric() && !slices.ContainsFunc(m.Values, func(x float64) bool { return math.IsInf(x, 0) }) {
			f.exact[column] = m.Values
		}
	}
	const partRows = 1 << 15
	for first, rows := 0, len(b.Members[0].Values); first < rows; first += partRows {
		end := min(first+partRows, rows)
		f.parts = append(f.parts, part{end - first, frameRows(b.Members, first, end)})
	}
	return f, nil
}

func frameRows(members []bundle.Member, first, end int) func([]int, func(int, []string) error) error {
	return func(columns []int, visit func(int, []string) error) error {
		cells := make([]string, len(members))
		for row := first; row < end; row++ {
			for column := range members { // Any other cell only shows whether the row is empty.
				cells[column] = "0"
				if math.IsNaN(members[column].Values[row]) {
					cells[column] = ""
				}
			}
			for _, column := range columns {
				cells[column] = members[column].Cell(row)
			}
			if err := visit(row+1, cells); err != nil {
				return err
			}
		}
		return nil
	}
}
