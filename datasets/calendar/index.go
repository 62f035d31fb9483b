package calendar

import (
	"cmp"
	"fmt"
	"strings"
)

// index is a column of times, read as numbers.
type index struct {
	Column
	wall    []float64 // of each row: a plain number, or for dates the seconds since 1970 on the local clock
	offsets []int32   // of each row's clock from UTC, in seconds; nil if the column gives none
	spell   func(wall float64, offset int) string

	dated     bool
	joined    bool    // it was put together from several columns
	orderOnly bool    // the distances between its numbers mean nothing
	lastPlace float64 // the value of the last decimal of numbers that have any, and so may be rounded
	cycle     float64 // the length after which it comes round, as months and clocks do; or 0
}

func (x *index) offset(row int) int {
	if x.offsets == nil {
		return 0
	}
	return int(x.offsets[row])
}

// instant returns a row's time on a clock that never changes.
func (x *index) instant(row int) float64 { return x.wall[row] - float64(x.offset(row)) }

// readAsSpelt is [readColumn] for the usual spellings.
func readAsSpelt(r Rows, c Column, order Order, chosen bool) ([]*index, error) {
	sample := typicalCell(c, r.count())
	counter := IsCounterName(c.Name) && !chosen
	if x := readSeasons(r, c); x != nil {
		return []*index{x}, nil
	}
	if _, err := parseNumber(sample); err == nil {
		return readNumeric(r, c, order, counter)
	}
	if isStamp(sample) && (IsDate(sample) || !counter) || weekOfYear.MatchString(sample) && !counter {
		return readDates(r, c, order)
	}
	if counter {
		return nil, nil
	}
	if x := cmp.Or(readNumbered(r, c, sample), readDurations(r, c)); x != nil {
		return []*index{x}, nil
	}
	// Taking what looks like a date for a mere label would leave the rows out of order, and say nothing.
	if parts := digits.FindAllString(sample, 3); len(parts) > 1 && len(sample) < 40 || len(parts) == 1 && len(parts[0]) == 4 {
		return nil, notTime(r, c, 0)
	}
	return nil, nil
}

// typicalCell returns the first cell that has a digit, so that a faulty first row does not decide what the column is.
func typicalCell(c Column, rows int) string {
	for row := range min(rows, 20) {
		if cell := c.At(row); strings.ContainsAny(cell, "0123456789") {
			return cell
		}
	}
	return c.At(0)
}

func notTime(r Rows, c Column, row int) error {
	return fmt.Errorf("line %d, column %.40q: %.40q %w", r.Line(row), c.Name, c.At(row), ErrNotTime)
}
