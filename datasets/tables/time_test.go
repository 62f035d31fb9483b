package tables

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestIndicesUnderOtherNames(t *testing.T) {
	for text, want := range map[string]string{
		"fiscal_year,y\n2021,3\n2020,2\n2018,1\n":                              "[y] [1 NaN 2 3]",
		"yr,mo,y\n2021,1,3\n2020,12,2\n2020,11,1\n":                            "[y] [1 2 3]",
		"sold,y\n20240202,5\n20240201,4\n20240131,3\n20240130,2\n20240129,1\n": "[y] [1 2 3 4 5]",
		"time (s),y\n0,1\n0.5,2\n1,3\n1.5,4\n2,5\n3,6\n":                       "[y] [1 2 3 4 5 NaN 6]",
		"time_ms,y\n310,1\n280,2\n450,3\n390,4\n300,5\n520,6\n":                "[time_ms y] [310 1 280 2 450 3 390 4 300 5 520 6]",
		"fx,fy\n1,2\n4,3\n": "[fx fy] [1 2 4 3]",
		"year,month,day,dd,y\n2020,1,1,270,1\n2020,1,2,90,2\n":                       "[dd y] [270 1 90 2]",
		"period,y\nSet 2,2\nSet 1,1\nSet 4,4\n":                                      "[y] [1 2 NaN 4]",
		"mon,tue\n3,2\n1,5\n":                                                        "[mon tue] [3 2 1 5]",
		"trial,time\n1,.5\n2,.3\n3,.9\n4,.4\n5,.8\n6,.2\n7,.6\n8,.1\n9,.7\n10,.35\n": "[time] [0.5 0.3 0.9 0.4 0.8 0.2 0.6 0.1 0.7 0.35]",
	} {
		table, err := parseTable(text, datasets.TableOptions{})
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := fmt.Sprint(table.Columns, table.Values); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

// calendars give the date of each step, by arithmetic of their own.
var calendars = map[string]func(step int) time.Time{
	"hours":        func(step int) time.Time { return time.Date(2023, 12, 31, step, 0, 0, 0, time.UTC) },
	"days":         func(step int) time.Time { return time.Date(2024, 2, 20+step, 0, 0, 0, 0, time.UTC) },
	"working days": func(step int) time.Time { return time.Date(2024, 2, 19+step+step/5*2, 0, 0, 0, 0, time.UTC) },
	"weeks":        func(step int) time.Time { return time.Date(2020, 11, 1+7*step, 0, 0, 0, 0, time.UTC) },
	"month ends":   func(step int) time.Time { return time.Date(2019, time.Month(9+step), 0, 0, 0, 0, 0, time.UTC) },
}

func TestTheOrderOfRowsAndColumnsChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "panel.csv")
	rapid.Check(t, func(t *rapid.T) {
		dateOf := calendars[rapid.SampledFrom([]string{"hours", "days", "working days", "weeks", "month ends"}).Draw(t, "calendar")]
		layout := rapid.SampledFrom([]string{time.DateTime, "2 Jan 2006 15:04", time.RFC3339}).Draw(t, "layout")
		var rows [][]string
		values, next := map[string][]float64{}, map[string]time.Time{}
		for i, shop := range []string{"north", "south", "east"}[:rapid.IntRange(1, 3).Draw(t, "shops")] {
			start, steps := rapid.IntRange(0, 30).Draw(t, "start"), rapid.IntRange(12, 20).Draw(t, "steps")
			absent := rapid.IntRange(1, steps-2).Draw(t, "absent")
			for step := range steps {
				a, b := float64(100*i+step)+0.5, -float64(step)-0.25
				if step == absent {
					a, b = math.NaN(), math.NaN()
				} else {
					rows = append(rows, []string{shop, dateOf(start + step).Format(layout), fmt.Sprint(a), fmt.Sprint(b)})
				}
				values[shop] = append(values[shop], a, b)
			}
			next[shop] = dateOf(start + steps)
		}

		var text strings.Builder
		order := rapid.Permutation([]int{0, 1, 2, 3}).Draw(t, "columns")
		for _, row := range slices.Insert(rapid.Permutation(rows).Draw(t, "rows"), 0, []string{"shop", "date", "a", "b"}) {
			fmt.Fprintf(&text, "%s,%s,%s,%s\n", row[order[0]], row[order[1]], row[order[2]], row[order[3]])
		}
		if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		table, err := Read(t.Context(), path, datasets.TableOptions{Series: "shop", Columns: []string{"a", "b"}})
		if err != nil {
			t.Fatal(err)
		}
		wantPrinted(t, fmt.Sprint(len(values)), table.Count())
		for i, shop := range table.SeriesNames {
			date, _ := table.Date(i, table.Len(i))
			wantPrinted(t, fmt.Sprint(values[shop], next[shop]), table.At(i), date)
		}
	})
}

func TestClockTimesMayCrossTheEndOfALeapYear(t *testing.T) {
	for _, year := range []int{2024, 2028, 2040} {
		text := fmt.Sprintf("time,y\n%d-12-30 18:00,1\n%[1]d-12-31 06:00,2\n%d-01-01 06:00,3\n", year, year+1)
		table, err := parseTable(text, datasets.TableOptions{})
		datatest.Must(t, err)
		wantPrinted(t, "[1 2 NaN 3]", table.Values)
	}
}
