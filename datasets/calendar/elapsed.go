package calendar

import (
	"fmt"
	"math"

	"github.com/mote/mote/internal/numeric"
)

// Elapsed returns for each step the time since the one before, which is 0 at the start of a series.
// That is in seconds for dates, and otherwise in the index's own unit. The timeline must have a step for each row.
func (t *Timeline) Elapsed() ([]float64, error) {
	if t.index.wall == nil || t.index.orderOnly || t.Absent > 0 {
		return nil, fmt.Errorf("the column %.40q does not say how much time passes from row to row", t.Name)
	}
	elapsed := make([]float64, t.Offsets[len(t.Offsets)-1])
	for i, first := range t.Offsets[:len(t.Offsets)-1] {
		s := newSeries(t.index, first, t.Offsets[i+1])
		for k := 1; k < len(s.wall); k++ {
			elapsed[first+k] = Between(s.instant(k-1), s.instant(k), t.index.dated)
		}
	}
	return elapsed, nil
}

// Between returns the time from one instant to another. Seconds since 1970 keep only microseconds, so it rounds to those.
func Between(from, to float64, dated bool) float64 {
	if dated {
		return math.Round((to-from)*1e6) / 1e6
	}
	return to - from
}

// StepsBetween returns how many steps lie between two dates, given the seconds that one step took.
// Months differ in length, so if the step and the wait are both whole months, it counts those.
func StepsBetween(from, to, step float64) float64 {
	const month, slack = 365.25 * day / 12, 2.5 * day
	a, b, stepMonths := toTime(from), toTime(to), math.Round(step/month)
	sameDay := a.Day() == b.Day() || a.Day() == lastDay(a) && b.Day() == lastDay(b)
	if sameDay && stepMonths >= 1 && math.Abs(step-stepMonths*month) < slack {
		return float64(12*(b.Year()-a.Year())+int(b.Month()-a.Month())) / stepMonths
	}
	return (to - from) / step
}

// Instant reads one cell, with no column to settle it, as a number or as seconds since 1970.
func Instant(cell string, order Order) (instant float64, dated bool, err error) {
	if x := number(cell); numeric.Finite(x) {
		return x, false, nil
	}
	candidates, found := orders, false
	if order != "" {
		candidates = []Order{order}
	}
	for _, o := range candidates {
		s, ok := (&stampReader{o, map[string]stamp{}}).read(cell)
		if !ok {
			continue
		}
		at := s.seconds - float64(s.offset)
		if found && at != instant {
			return 0, true, fmt.Errorf("%.40q %w", cell, ErrDateOrder)
		}
		instant, found = at, true
	}
	if !found {
		return 0, false, fmt.Errorf("%.40q %w", cell, ErrNotTime)
	}
	return instant, true, nil
}
