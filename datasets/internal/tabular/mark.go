package tabular

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
)

// decimalMark returns the mark of the first number in the columns that can be read in only one
// way. If there is none, it returns a fault for each column with a number that can be read in two.
func (f *File) decimalMark(ctx context.Context, columns []int) (mark byte, faults map[int]error, err error) {
	mark, faults = '.', map[int]error{}
	if !f.marksVary {
		return mark, nil, nil
	}
	visit := func(line int, cells []string) error {
		for _, column := range columns {
			if column >= len(cells) || !strings.ContainsAny(cells[column], ".,") {
				continue
			}
			cell := cells[column]
			asPoint, point := celltext.ParseNumber(cell, '.')
			asComma, comma := celltext.ParseNumber(cell, ',')
			if point != comma {
				if comma {
					mark = ','
				}
				return errStop
			}
			if point && faults[column] == nil && (f.semicolons || strings.Contains(cell, ",")) {
				faults[column] = fmt.Errorf("line %d: %q could be %v or %v; save the file with decimal points, no thousands separators and commas between columns",
					line, cell, asPoint, asComma)
			}
		}
		return nil
	}
	for _, p := range f.parts {
		if err := ctx.Err(); err != nil {
			return 0, nil, err
		}
		if err := p.each(columns, visit); errors.Is(err, errStop) {
			return mark, nil, nil
		} else if err != nil {
			return 0, nil, err
		}
	}
	return mark, faults, nil
}

// marksVary reports whether a text could hold a number that has no decimal point for its mark.
func marksVary(text string, separator rune) bool {
	switch separator {
	case ',':
		return strings.Contains(text, `"`)
	case ';':
		return strings.ContainsAny(text, ".,")
	}
	return strings.Contains(text, ",")
}
