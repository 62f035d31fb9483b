package chart

import (
	"strings"
	"testing"
	"time"
)

func TestDateTicksAreRoundAndInRange(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"2024-03-05 10:00:02", "2024-03-05 10:00:21", "10:00:05|10:00:10|10:00:15|10:00:20"},
		{"2024-03-05 09:40:00", "2024-03-05 14:10:00", "10:00|11:00|12:00|13:00|14:00"},
		{"2024-03-05 09:00:00", "2024-03-06 13:00:00", "Mar 5 12:00|Mar 5 18:00|Mar 6 00:00|Mar 6 06:00|Mar 6 12:00"},
		{"2024-02-27 00:00:00", "2024-03-03 12:00:00", "2024-02-27|2024-02-28|2024-02-29|2024-03-01|2024-03-02|2024-03-03"},
		{"2024-03-01 00:00:00", "2024-03-31 00:00:00", "2024-03-04|2024-03-11|2024-03-18|2024-03-25"},
		{"2023-02-10 00:00:00", "2024-04-01 00:00:00", "2023-04|2023-07|2023-10|2024-01|2024-04"},
		{"1871-01-01 00:00:00", "1970-01-01 00:00:00", "1880|1900|1920|1940|1960"},
	} {
		seconds := func(text string) float64 {
			date, err := time.Parse(time.DateTime, text)
			if err != nil {
				t.Fatal(err)
			}
			return float64(date.Unix())
		}
		var labels []string
		for _, tick := range (dateTicks{}).Ticks(seconds(c.from), seconds(c.to)) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != c.want {
			t.Errorf("from %s to %s the ticks are %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestEveryLossAxisHasLabels(t *testing.T) {
	for _, r := range [][2]float64{{0.52, 0.95}, {0.47, 1.3}, {0.011, 0.019}, {0.008, 1.2}} {
		if ticks := lossTicks(r[0], r[1]); len(ticks) < 3 {
			t.Errorf("from %v to %v the ticks are %v", r[0], r[1], ticks)
		}
	}
}
