package calendar

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// times are those of some rows.
type times struct {
	wall    []float64 // a plain number, or for dates the seconds since 1970 on the local (wall) clock
	offsets []int32   // of each row's clock from UTC, in seconds; nil if they are not known
}

func (t *times) offset(row int) int {
	if t.offsets == nil {
		return 0
	}
	return int(t.offsets[row])
}

// instant returns a row's time on a clock that never changes.
func (t *times) instant(row int) float64 { return t.wall[row] - float64(t.offset(row)) }

// index is a column of times, read as numbers.
type index struct {
	Column
	times
	spell func(wall float64, offset int) string

	dated     bool
	joined    bool    // it was put together from several columns
	orderOnly bool    // the distances between its numbers mean nothing
	lastPlace float64 // the value of the last decimal of numbers that have any, and so may be rounded
	cycle     float64 // the length after which it comes round, as months and clocks do; or 0
}

// read gives each row a time, and returns the first whose time is not finite, or -1.
func (x *index) read(r Rows, read func(cell string) float64) (bad int) {
	x.wall = make([]float64, r.count())
	parallel.Spans(len(x.wall), 10, func(from, to int) {
		for row := from; row < to && (row == from || !math.IsNaN(x.wall[row-1])); row++ {
			x.wall[row] = read(x.At(row))
		}
	})
	return slices.IndexFunc(x.wall, numeric.NotFinite)
}

// orNil returns the index if every cell can be read.
func (x *index) orNil(r Rows, read func(cell string) float64) *index {
	if x.read(r, read) >= 0 {
		return nil
	}
	return x
}

// readUsual is [readColumn] for the usual spellings.
func readUsual(r Rows, c Column, order Order, chosen bool) ([]*index, error) {
	sample := typicalCell(c, r.count())
	counter := IsCounterName(c.Name) && !chosen
	if x := readSeasons(r, c); x != nil {
		return []*index{x}, nil
	}
	if !math.IsNaN(number(sample)) {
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

// respellings turn rarer spellings of a time into usual ones.
var respellings = []struct {
	rare  string // a regular expression, compiled only for a column that could not be read
	usual string
}{
	{`^\[?(\d\d/\w{3}/\d{4}):(\d\d:[^\]]*)\]?$`, "$1 $2"},                             // 10/Oct/2023:13:55:36 -0700
	{`^(.* \d\d?) (\d\d:\d\d:\d\d)( \S+)? (\d{4})$`, "$1 $4 $2$3"},                    // Mon Jan 1 10:00:00 UTC 2024
	{`^(\d{4}-?\d\d-?\d\d)[T_ ](\d\d)[-._]?(\d\d)[-._]?(\d\d)(Z?)$`, "$1 $2:$3:$4$5"}, // 20240101T100000Z
	{`^(\d{4}-\d\d-\d\d)[T ](\d\d?)h?$`, "$1 $2:00"},                                  // 2024-01-01 10
	{`^(.*:\d\d:\d\d):(\d{3})$`, "$1.$2"},                                             // 10:00:00:250
	{`^(.*\d)\[[\w/+-]+\]$`, "$1"},                                                    // 2024-01-01T10:00+01:00[Europe/Paris]
	{`^FY ?(?:20)?(\d\d)[- ]?Q(\d)$`, "20${1}Q$2"},                                    // FY24 Q1
	{`^(\d{4})[-–]\d{4}$`, "$1"},                                                      // 1990-1994
	{`^(\d{4}) ?(\*+|\(?[eEpPrR]\)?)$`, "$1"},                                         // 2023p, a provisional year
}

// readColumn returns each different way to read a column as times, or none if it holds only labels.
func readColumn(r Rows, c Column, order Order, chosen bool) ([]*index, error) {
	readings, failure := readUsual(r, c, order, chosen)
	if failure == nil {
		return readings, nil
	}
	for _, respelling := range respellings {
		rare := regexp.MustCompile(respelling.rare)
		if !rare.MatchString(c.At(0)) && !rare.MatchString(c.At(r.count()-1)) {
			continue
		}
		respelt := Column{c.Name, func(row int) string { return rare.ReplaceAllString(c.At(row), respelling.usual) }}
		if readings, err := readUsual(r, respelt, order, chosen); err == nil && readings != nil {
			for _, x := range readings {
				x.Column = c
			}
			return readings, nil
		}
	}
	return nil, failure
}
