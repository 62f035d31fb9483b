package calendar

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Step is the length of a step: a unit from "year" to "second" or "workday", with an optional count as in
// "15min" or "2 weeks"; a plain number, for an index of numbers; or one of the constants. The zero value infers it.
type Step string

// The steps that are no length of time.
const (
	EachRow   Step = "rows" // each row is one step, in order of time
	FileOrder Step = "none" // each row is one step, in the file's order, and the index is only a label
)

var (
	stepText  = regexp.MustCompile(`^([\d.]*) ?([a-z]*)$`)
	stepUnits = map[string]grid{
		"year": {unit: months, size: 12}, "quarter": {unit: months, size: 3}, "month": {unit: months, size: 1},
		"week": {unit: days, size: 7}, "day": {unit: days, size: 1}, "workday": {unit: workdays, size: 1},
		"hour": {size: hour}, "h": {size: hour}, "minute": {size: minute}, "min": {size: minute},
		"second": {size: 1}, "s": {size: 1}, "ms": {size: 1e-3}, "": {size: 1},
	}
)

// Check refuses a step that cannot be read.
func (s Step) Check() error {
	if _, ok := s.grid(); !ok && s != "" && s != EachRow && s != FileOrder {
		return fmt.Errorf("a step must be rows, none, a number, or a unit such as year, month, week, workday, day, hour or 15min, "+
			"not %q", string(s))
	}
	return nil
}

func (s Step) grid() (g grid, ok bool) {
	parts := stepText.FindStringSubmatch(strings.ToLower(string(s)))
	if parts == nil || s == "" {
		return g, false
	}
	if g, ok = stepUnits[parts[2]]; !ok {
		g, ok = stepUnits[strings.TrimSuffix(parts[2], "s")]
	}
	if parts[1] != "" {
		count, err := strconv.ParseFloat(parts[1], 64)
		g.size *= count
		ok = ok && err == nil && count > 0 && (g.unit == linear || count == math.Trunc(count))
	}
	return g, ok
}

// unit is what a calendar counts.
type unit int

const (
	linear   unit = iota // seconds on the local clock, or plain numbers
	elapsed              // seconds that have passed, whatever the clock did
	days                 // at any time of day
	workdays             // Monday to Friday
	months
	halfMonths // the first or last of each month, and the 15th or 16th
)

// grid is the calendar of one series.
type grid struct {
	unit unit
	size float64 // of a step, in the unit; 0 for a series that has no calendar

	monthDay monthDay       // for months
	halfDays [2]int         // for half months: the day at the turn of the month, where 0 is the last, and that in its middle
	zone     *time.Location // for elapsed seconds, if the times have no offsets and keep its daylight saving
}

// position returns a time in the grid's unit, or NaN if the calendar has no such time.
func (g grid) position(wall float64, offset int) float64 {
	switch g.unit {
	case elapsed:
		return wall - float64(offset)
	case days:
		return math.Floor(wall / day)
	case workdays:
		sinceMonday := math.Floor(wall/day) + 3 // 1970 began on a Thursday
		weeks := math.Floor(sinceMonday / 7)
		if sinceMonday-7*weeks >= 5 {
			return math.NaN()
		}
		return sinceMonday - 2*weeks
	case months:
		year, month, _ := toTime(wall).Date()
		return float64(12*year + int(month))
	case halfMonths:
		t := toTime(wall)
		half, ok := map[int]int{1: 0, 15: 1, 16: 1, lastDay(t): 2}[t.Day()]
		if !ok {
			return math.NaN()
		}
		return float64(2*(12*t.Year()+int(t.Month())) + half)
	}
	return wall
}

// after returns the local time that is n steps after another.
func (g grid) after(wall float64, n int) float64 {
	length := float64(n) * g.size
	switch {
	case g.unit == days:
		return wall + length*day
	case g.unit == workdays:
		from := g.position(wall, 0)
		weekends := math.Floor((from+length)/5) - math.Floor(from/5)
		return wall + (length+2*weekends)*day
	case g.unit == months:
		t := toTime(wall)
		first := time.Date(t.Year(), t.Month()+time.Month(length), 1, 0, 0, 0, 0, time.UTC)
		return wall + float64(first.Unix()) - math.Floor(wall/day)*day + float64(g.monthDay.in(first)-1)*day
	case g.unit == halfMonths:
		half := int(g.position(wall, 0) + length)
		date := time.Date(0, time.Month(half/2), g.halfDays[half%2], 0, 0, 0, 0, time.UTC)
		return wall + float64(date.Unix()) - math.Floor(wall/day)*day
	case g.zone != nil:
		return localAfter(g.zone, wall, length)
	}
	return wall + length
}

func (g grid) describe(dated bool) string {
	if !dated {
		return strconv.FormatFloat(g.size, 'g', 6, 64)
	}
	if g.unit == halfMonths {
		return "half a month"
	}
	for _, name := range []string{"year", "quarter", "month", "workday", "week", "day", "hour", "minute", "second"} {
		named := stepUnits[name]
		if named.unit == days && g.unit <= elapsed {
			named = grid{size: named.size * day}
		}
		count := g.size / named.size
		whole := count > 0.99 && math.Abs(count-math.Round(count)) < 0.01
		if sameUnit := named.unit == g.unit || named.unit == linear && g.unit == elapsed; sameUnit && whole {
			name = strings.Replace(name, "workday", "working day", 1)
			if count < 1.5 {
				return "1 " + name
			}
			return fmt.Sprintf("%.0f %ss", count, name)
		}
	}
	return fmt.Sprintf("%.4g seconds", g.size)
}

// monthDay is the day of each month on which a step falls: from its start if positive, and its last if 0.
type monthDay struct {
	day     int
	working bool // a weekend gives way to the nearest working day within the month

	onWeekday bool // the step falls on the first such weekday from day on, or on the last in the month
	weekday   time.Weekday
}

// in returns the day in the month of t.
func (m monthDay) in(t time.Time) int {
	last := lastDay(t)
	if m.onWeekday {
		from := cmp.Or(m.day, last-6)
		return from + int(m.weekday-t.AddDate(0, 0, from-t.Day()).Weekday()+7)%7
	}
	if m.day > 0 && !m.working {
		return min(m.day, last)
	}
	date, direction := last, -1
	if m.day > 0 {
		date, direction = 1, 1
	}
	for m.working && isWeekend(t.AddDate(0, 0, date-t.Day())) {
		date += direction
	}
	return date
}

func lastDay(t time.Time) int { return time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day() }

func isWeekend(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday }

// usualMonthDay returns the rule that gives most of a series' latest dates.
func usualMonthDay(wall []float64) (best monthDay) {
	wall = wall[max(len(wall)-24, 0):]
	latest := 0
	for _, seconds := range wall {
		latest = max(latest, toTime(seconds).Day())
	}
	end, most := toTime(wall[len(wall)-1]), -1
	for _, rule := range []monthDay{
		{}, {day: end.Day()}, {day: latest}, {working: true}, {day: 1, working: true},
		{day: min((end.Day()-1)/7, 3)*7 + 1, onWeekday: true, weekday: end.Weekday()}, {onWeekday: true, weekday: end.Weekday()},
	} {
		hits := 0
		for _, seconds := range wall {
			if t := toTime(seconds); rule.in(t) == t.Day() {
				hits++
			}
		}
		if hits == len(wall) {
			return rule
		} else if hits > most {
			best, most = rule, hits
		}
	}
	return best
}

// usualHalfDays returns the latest days on which the steps of half months fall.
func usualHalfDays(wall []float64) [2]int {
	halfDays := [2]int{1, 15}
	for _, seconds := range wall {
		switch date := toTime(seconds).Day(); date {
		case 1:
			halfDays[0] = 1
		case 15, 16:
			halfDays[1] = date
		default:
			halfDays[0] = 0
		}
	}
	return halfDays
}
