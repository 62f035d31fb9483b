package calendar

import "testing"

func TestStepsBetweenCountsWholeMonths(t *testing.T) {
	for _, c := range []struct {
		from, to   string
		days, want float64
	}{
		{"2023-03-01", "2024-03-01", 28, 12}, {"2023-02-28", "2023-08-31", 31, 6}, {"2020-04-01", "2030-04-01", 90, 40},
		{"2023-03-01", "2023-04-26", 28, 2}, {"2023-02-01", "2023-03-01", 7, 4},
	} {
		from, _, _ := Instant(c.from, "")
		to, _, _ := Instant(c.to, "")
		if got := StepsBetween(from, to, c.days*day); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
