package calendar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mote/mote/datasets/calendar"
)

func column(name string, cells []string) calendar.Column {
	return calendar.Column{Name: name, At: func(row int) string { return cells[row] }}
}

// rowsOf returns one series with an index for each text, which is a name and then cells, parted by bars.
func rowsOf(indices ...string) calendar.Rows {
	r := calendar.Rows{Line: func(row int) int { return row + 2 }}
	for _, text := range indices {
		cells := strings.Split(text, "|")
		r.Offsets, r.Indices = []int{0, len(cells) - 1}, append(r.Indices, column(cells[0], cells[1:]))
	}
	return r
}

// dates spells n times from a start, each of them next after the last, for rowsOf.
func dates(layout string, start time.Time, n int, next func(time.Time) time.Time) string {
	text := "date"
	for range n {
		text, start = text+"|"+start.Format(layout), next(start)
	}
	return text
}

func every(d time.Duration) func(time.Time) time.Time {
	return func(t time.Time) time.Time { return t.Add(d) }
}

func on(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func arrange(t testing.TB, r calendar.Rows, o calendar.Options) *calendar.Timeline {
	t.Helper()
	line, err := calendar.Arrange(r, o)
	if err != nil {
		t.Fatal(err)
	}
	return line
}

// rows returns the row at each step, or -1.
func rows(line *calendar.Timeline) (all []int) {
	for step := range line.Offsets[len(line.Offsets)-1] {
		row, _ := line.Row(step)
		all = append(all, max(row, -1))
	}
	return all
}

// next returns the times of the two steps after the first series.
func next(line *calendar.Timeline) string {
	steps := line.Offsets[1]
	return line.Time(0, steps) + "|" + line.Time(0, steps+1)
}
