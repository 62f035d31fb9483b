package calendar

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mote/mote/internal/parallel"
)

// isStamp reports whether a cell is a date, a time of day or both, under some order.
func isStamp(cell string) bool {
	return slices.ContainsFunc(orders, func(order Order) bool {
		_, ok := (&stampReader{order: order}).read(cell)
		return ok
	})
}

// stampReader reads dates with times. It remembers the dates, since a long table has few distinct ones.
type stampReader struct {
	order Order
	known map[string]stamp
}

func (s *stampReader) read(cell string) (stamp, bool) {
	dayText, clockText := splitDateTime(cell)
	clock, ok := parseClock(clockText)
	if !ok || dayText == "" {
		clock.noYear = true
		return clock, ok && clockText != ""
	}
	date, ok := s.known[dayText]
	if !ok {
		if date, ok = parseDate(dayText, s.order); ok && s.known != nil {
			s.known[dayText] = date
		}
	}
	return stamp{date.seconds + clock.seconds, clock.offset, date.or(clock.format)}, ok
}

// readDates reads a column under each order that fits all of it.
func readDates(r Rows, c Column, order Order) (readings []*index, err error) {
	tried := orders
	if order != "" {
		tried = []Order{order}
	}
	furthest := 0
	for _, order := range tried {
		x, bad, mattered := readStamps(r.count(), c, order)
		if x != nil && !slices.ContainsFunc(readings, func(y *index) bool { return slices.Equal(x.wall, y.wall) }) {
			readings = append(readings, x)
		}
		furthest = max(furthest, bad)
		if !mattered {
			break
		}
	}
	if readings != nil {
		return readings, nil
	}
	if x := readWeeks(r, c); x != nil {
		return []*index{x}, nil
	}
	return nil, notTime(r, c, furthest)
}

// readStamps reads a column under one order, or returns the first row that it cannot.
func readStamps(rows int, c Column, order Order) (x *index, bad int, orderMattered bool) {
	x = &index{Column: c, times: times{make([]float64, rows), make([]int32, rows)}, dated: true}
	var all format
	var joining sync.Mutex
	bad = rows
	parallel.Spans(rows, 20, func(from, to int) {
		reader := stampReader{order, map[string]stamp{}}
		var seen format
		row := from
		for ; row < to; row++ {
			s, ok := reader.read(c.At(row))
			if !ok {
				break
			}
			x.wall[row], x.offsets[row] = s.seconds, int32(s.offset)
			seen = seen.or(s.format)
		}
		joining.Lock()
		defer joining.Unlock()
		all = all.or(seen)
		if row < to {
			bad = min(bad, row)
		}
	})
	if bad < rows {
		return nil, bad, true
	}
	if !all.zoned {
		x.offsets = nil
	}
	if all.shortYear {
		resolveCenturies(x.wall)
	}
	x.spell = all.formatter(c.At(0))
	if dayText, _ := splitDateTime(c.At(0)); dayText == "" {
		x.cycle = day
	} else if all.noYear {
		x.cycle, x.orderOnly = 366*day, true
	}
	return x, 0, all.ambiguous
}

// resolveCenturies moves years of two digits, read as 2000 to 2099, into the shortest span that ends before 2050.
func resolveCenturies(wall []float64) {
	var seen []int
	for _, seconds := range wall {
		if year := toTime(seconds).Year(); !slices.Contains(seen, year) {
			seen = append(seen, year)
		}
	}
	slices.Sort(seen)
	last, widest := seen[len(seen)-1], seen[0]+100-seen[len(seen)-1]
	for i, year := range seen[1:] {
		if year-seen[i] > widest {
			last, widest = seen[i], year-seen[i]
		}
	}
	for i, seconds := range wall {
		t, back := toTime(seconds), 0
		if t.Year() > last {
			back += 100
		}
		if last >= 2050 {
			back += 100
		}
		wall[i] += float64(t.AddDate(-back, 0, 0).Unix() - t.Unix())
	}
}

// formatter returns what writes times in ISO 8601, as finely as the column does.
func (s format) formatter(first string) func(wall float64, offset int) string {
	dayText, _ := splitDateTime(first)
	layout, rounding := "2006-01-02 ", 1.0
	if strings.HasSuffix(dayText, "T") {
		layout = "2006-01-02T"
	} else if dayText == "" {
		layout = ""
	}
	switch s.precision {
	case toQuarter:
		return func(wall float64, _ int) string {
			t := toTime(wall)
			return fmt.Sprintf("%dQ%d", t.Year(), (t.Month()+2)/3)
		}
	case toWeek:
		return func(wall float64, _ int) string {
			year, week := toTime(wall).ISOWeek()
			return fmt.Sprintf("%d-W%02d", year, week)
		}
	case toMonth:
		layout, rounding = "2006-01", day
	case toDay:
		layout, rounding = "2006-01-02", day
	case toMinute:
		layout, rounding = layout+"15:04", minute
	case toSecond:
		layout += "15:04:05"
	case toFraction:
		layout, rounding = layout+"15:04:05.000000", 1e-6
	}
	zoneLayout := "-07:00"
	if strings.HasSuffix(first, "Z") {
		zoneLayout = "Z07:00"
	}
	return func(wall float64, offset int) string {
		t := toTime(math.Round(wall/rounding) * rounding)
		if s.zoned {
			return t.Format(layout) + t.In(time.FixedZone("", offset)).Format(zoneLayout)
		}
		return t.Format(layout)
	}
}
