package calendar_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets/calendar"
	_ "github.com/mote/mote/internal/seeded"
)

func TestCalendarsOrderRowsFindGapsAndGoOn(t *testing.T) {
	for _, c := range []struct{ index, rows, next string }{
		{"date|2023-03-04|2023-03-03|2023-03-02", "[2 1 0]", "2023-03-05|2023-03-06"},
		{"date|2024-02-26|2024-02-27|2024-03-01|2024-03-02", "[0 1 -1 -1 2 3]", "2024-03-03|2024-03-04"},
		{"date|2024-03-27|2024-03-28|2024-04-01|2024-04-02|2024-04-03|2024-04-04", "[0 1 -1 2 3 4 5]", "2024-04-05|2024-04-08"},
		{"date|2023-10-31|2023-11-30|2023-12-31", "[0 1 2]", "2024-01-31|2024-02-29"},
		{"date|2023-11-30|2023-12-30|2024-01-30", "[0 1 2]", "2024-02-29|2024-03-30"},
		{"date|2023-09-29|2023-10-31|2023-11-30|2023-12-29|2024-01-31", "[0 1 2 3 4]", "2024-02-29|2024-03-29"},
		{"date|2024-04-01|2024-05-01|2024-06-03|2024-07-01", "[0 1 2 3]", "2024-08-01|2024-09-02"},
		{"date|2021-03-31|2021-06-30|2021-12-31", "[0 1 -1 2]", "2022-03-31|2022-06-30"},
		{"date|2019-01-01|2020-01-01|2021-01-01", "[0 1 2]", "2022-01-01|2023-01-01"},
		{"date|2024-03-15|2024-03-22|2024-03-28|2024-04-05|2024-04-12", "[0 1 2 3 4]", "2024-04-19|2024-04-26"},
		{"date|2023-01-02|2023-01-30|2023-02-27|2023-03-27", "[0 1 2 3]", "2023-04-24|2023-05-22"},
		{"date|1659-11|1659-12|1660-02", "[0 1 -1 2]", "1660-03|1660-04"},
		{"date|Dec-49|Jan-50|Feb-50", "[0 1 2]", "1950-03|1950-04"},
		{"date|30/12/99|31/12/99|01/01/00", "[0 1 2]", "2000-01-02|2000-01-03"},
		{"date|2023Q3|2024Q1|2023Q4", "[0 2 1]", "2024Q2|2024Q3"},
		{"date|2020-W52|2020-W53|2021-W02", "[0 1 -1 2]", "2021-W03|2021-W04"},
		{"date|20240130|20240131|20240201", "[0 1 2]", "2024-02-02|2024-02-03"},
		{"date|202311|202312|202401", "[0 1 2]", "2024-02|2024-03"},
		{"week|202351|202352|202401", "[0 1 2]", "2024-W02|2024-W03"},
		{"period|2023.1|2023.2|2023.3|2023.4|2024.1", "[0 1 2 3 4]", "2024Q2|2024Q3"},
		{"year|2010/11|2011/12|2013/14", "[0 1 -1 2]", "2014/15|2015/16"},
		{"year|FY2022|FY2021|FY2020", "[2 1 0]", "FY2023|FY2024"},
		{"year|1990|1995|2005", "[0 1 -1 2]", "2010|2015"},
		{"t|0.1|0.2|0.3|0.5", "[0 1 2 -1 3]", "0.6|0.7"},
		{"t|0,5|1,0|1,5", "[0 1 2]", "2|2.5"},
		{"time|1949|1949.083|1949.167|1949.25", "[0 1 2 3]", "1949.333|1949.417"},
		{"t|0|1.02|1.99|4", "[0 1 2 -1 3]", "5|6"},
		{"time|2024-05-01T23:30:00Z|2024-05-01T23:45:00Z", "[0 1]", "2024-05-02T00:00:00Z|2024-05-02T00:15:00Z"},
		{"time|5/31/2024 11:00 PM|6/1/2024 12:00 AM|6/1/2024 1:00 AM", "[0 1 2]", "2024-06-01 02:00|2024-06-01 03:00"},
		{"time|2024-05-01 23:00|2024-05-02|2024-05-02 01:00", "[0 1 2]", "2024-05-02 02:00|2024-05-02 03:00"},
		{"time|23:58|23:59|00:01|00:02", "[0 1 -1 2 3]", "00:03|00:04"},
		{"time|2024-03-09 00:00-05:00|2024-03-10 00:00-05:00|2024-03-11 00:00-04:00", "[0 1 2]", "2024-03-12 00:00-04:00|2024-03-13 00:00-04:00"},
		{"date|Jan-20|Feb-20|Mar-20|Apr-20", "[0 1 2 3]", "2020-05|2020-06"},
		{"date|21-Nov|21-Dec|22-Jan|22-Feb", "[0 1 2 3]", "2022-03|2022-04"},
		{"date|3. März 2024|2. März 2024|1. März 2024", "[2 1 0]", "2024-03-04|2024-03-05"},
		{"date|juin 2023|juil. 2023|août 2023", "[0 1 2]", "2023-09|2023-10"},
		{"date|200130|200131|200201", "[0 1 2]", "2020-02-02|2020-02-03"},
		{"date|240228|240229|240302", "[0 1 -1 2]", "2024-03-03|2024-03-04"},
		{"date|2024-01-01|2024-01-15|2024-02-01|2024-03-01", "[0 1 2 -1 3]", "2024-03-15|2024-04-01"},
		{"date|2023-12-15|2023-12-31|2024-01-15|2024-01-31", "[0 1 2 3]", "2024-02-15|2024-02-29"},
		{"date|2024-01-19|2024-02-16|2024-03-15|2024-04-19", "[0 1 2 3]", "2024-05-17|2024-06-21"},
		{"date|2024-01-25|2024-02-29|2024-03-28|2024-04-25", "[0 1 2 3]", "2024-05-30|2024-06-27"},
		{"date|2023-01-09|2023-02-08|2023-03-10|2023-04-09|2023-05-09", "[0 1 2 3 4]", "2023-06-08|2023-07-08"},
		{"week|2024-01-08/2024-01-14|2024-01-01/2024-01-07", "[1 0]", "2024-01-15|2024-01-22"},
		{"time|0 days 12:00:00|1 days 00:00:00|2 days 00:00:00", "[0 1 -1 2]", "2 days 12:00:00|3 days 00:00:00"},
		{"time|0|0.03|0.07|0.1|0.13|0.17|0.2", "[0 1 2 3 4 5 6]", "0.23|0.27"},
		{"time|2024-03-30 19:00|2024-03-30 22:00|2024-03-31 01:00|2024-03-31 05:00|2024-03-31 08:00", "[0 1 2 3 4]", "2024-03-31 11:00|2024-03-31 14:00"},
		{"time|10/Oct/2023:13:55:37 -0700|10/Oct/2023:13:55:36 -0700", "[1 0]", "2023-10-10 13:55:38-07:00|2023-10-10 13:55:39-07:00"},
		{"time|Sun Dec 31 23:00:00 2023|Mon Jan  1 00:00:00 2024", "[0 1]", "2024-01-01 01:00:00|2024-01-01 02:00:00"},
		{"time|20240101T100000Z|20240101T103000Z", "[0 1]", "2024-01-01 11:00:00Z|2024-01-01 11:30:00Z"},
		{"time|2024-01-01_10-00-00|2024-01-01_11-00-00", "[0 1]", "2024-01-01 12:00:00|2024-01-01 13:00:00"},
		{"time|2024-01-01 22|2024-01-01 23", "[0 1]", "2024-01-02 00:00|2024-01-02 01:00"},
		{"time|10:00:00:250|10:00:00:500", "[0 1]", "10:00:00.750000|10:00:01.000000"},
		{"time|2024-01-01T10:00+01:00[Europe/Paris]|2024-01-01T11:00+01:00[Europe/Paris]", "[0 1]", "2024-01-01T12:00+01:00|2024-01-01T13:00+01:00"},
		{"quarter|FY24 Q1|FY23 Q4", "[1 0]", "2024Q2|2024Q3"},
		{"period|1995-1999|1990-1994", "[1 0]", "2000|2005"},
		{"year|2020|2021|2022p|2023*", "[0 1 2 3]", "2024|2025"},
		{"|1902|1901|1900", "[2 1 0]", "1903|1904"},

		// These have an order, or not even that, and so no times ahead.
		{"|7|3|5|3", "[0 1 2 3]", "|"},
		{"month|11|12|1|2", "[0 1 2 3]", "|"},
		{"month|Feb|Jan|Dec|Nov", "[3 2 1 0]", "|"},
		{"quarter|1|2|3|4|1|2|3|4", "[0 1 2 3 4 5 6 7]", "|"},
		{"day|Mon|Tue|Mon", "[0 1 2]", "|"},
		{"week|2024-00|2023-52|2023-51", "[2 1 0]", "|"},
		{"week|2023-W52|2023-W53|2024-W01", "[0 1 2]", "|"},
		{"week|201501|201452|201453", "[1 2 0]", "|"},
	} {
		line, err := calendar.Arrange(rowsOf(c.index), calendar.Options{})
		if err != nil {
			t.Errorf("%s: %v", c.index, err)
		} else if fmt.Sprint(rows(line)) != c.rows || next(line) != c.next {
			t.Errorf("%s: rows %v and then %s, want %s and %s", c.index, rows(line), next(line), c.rows, c.next)
		}
	}
}

func TestColumnsJoinIntoOneDate(t *testing.T) {
	for want, indices := range map[string][]string{
		"[2 1 0] 2024-02":             {"month|1|12|11", "year|2024|2023|2023"},
		"[0 1 -1 2] 2024-03":          {"Year|2023|2023|2024", "Month|Nov|Dec|Feb"},
		"[0 1 2] 1960Q2":              {"|0|1|2", "year|1959|1959|1960", "quarter|3|4|1"},
		"[1 0 2] 2024-03-02":          {"year|2024|2024|2024", "month|2|2|3", "day|29|28|1"},
		"[0 1 2] 2024-05-02 00:30":    {"date|2024-05-01|2024-05-01|2024-05-02", "time|23:00|23:30|00:00"},
		"[0 1 2] 2024-05-02 02:00":    {"date|2024-05-01|2024-05-01|2024-05-02", "hour|23|24|1"},
		"[1 0] 2024-01-03":            {"step|0|1", "year|2024|2024", "date|2024-01-02|2024-01-01"},
		"[1 0 2] 2020Q2":              {"Yr|2019|2019|2020", "Qtr|4|3|1"},
		"[0 1 2] 2024-05-03 00:30":    {"date|2024-05-02|2024-05-02|2024-05-03", "time|2300|2330|0"},
		"[0 1 2] 2024-05-14 01:00:00": {"Date|13/05/2024|13/05/2024|14/05/2024", "Time|22.00.00|23.00.00|00.00.00"},
		"[1 0 2] ":                    {"date|2024-05-01|2024-05-01|2024-05-02", "period|48|47|1"},
		"[2 1 0] ":                    {"day|2|1|1", "hour|0|23|22"},
	} {
		line := arrange(t, rowsOf(indices...), calendar.Options{})
		if got := fmt.Sprint(rows(line), " ", line.Time(0, line.Offsets[1])); got != want {
			t.Errorf("%q gave %s, want %s", indices, got, want)
		}
	}
}

func TestTheWholeColumnSettlesDayOrMonthFirst(t *testing.T) {
	monthly := func(t time.Time) time.Time { return t.AddDate(0, 1, 0) }
	for _, layout := range []string{"02/01/2006", "1/2/2006", "2.1.06", "06/01/02", "2 Jan 2006", "Monday, January 2, 2006", "02-Jan-06"} {
		if got := next(arrange(t, rowsOf(dates(layout, on(2021, 2, 1), 40, every(24*time.Hour))), calendar.Options{})); got != "2021-03-13|2021-03-14" {
			t.Errorf("days as %s go on with %s", layout, got)
		}
		if got := next(arrange(t, rowsOf(dates(layout, on(2021, 2, 1), 40, monthly)), calendar.Options{})); got != "2024-06-01|2024-07-01" {
			t.Errorf("months as %s go on with %s", layout, got)
		}
	}
	open := rowsOf("date|01/02/2024|01/03/2024|01/04/2024")
	if _, err := calendar.Arrange(open, calendar.Options{}); !errors.Is(err, calendar.ErrDateOrder) {
		t.Errorf("three days or three months gave %v", err)
	}
	for order, want := range map[calendar.Order]string{calendar.DayFirst: "2024-05-01", calendar.MonthFirst: "2024-01-05"} {
		if got := arrange(t, open, calendar.Options{Order: order}).Time(0, 3); got != want {
			t.Errorf("%s goes on with %s, want %s", order, got, want)
		}
	}
}

func TestDaylightSavingLeavesNoGapAndNoRepeat(t *testing.T) {
	for _, name := range []string{"America/Chicago", "Europe/Paris", "Europe/Dublin", "Australia/Melbourne", "UTC"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, layout := range []string{time.DateTime, time.RFC3339, "2006-01-02 15:04 MST"} {
			for _, step := range []time.Duration{30 * time.Minute, time.Hour} {
				start, n := on(2023, 2, 1).In(zone), int(300*24*time.Hour/step)
				var cells []string
				for i := range n {
					cells = append(cells, start.Add(time.Duration(i)*step).Format(layout))
				}
				slices.Reverse(cells)
				line := arrange(t, rowsOf("time|"+strings.Join(cells, "|")), calendar.Options{})
				if got := rows(line); len(got) != n || !slices.IsSortedFunc(got, func(a, b int) int { return b - a }) {
					t.Errorf("%s, every %v as %s: %d absent, or out of order", name, step, layout, line.Absent)
				}
			}
		}
	}
}

func TestWhatCannotBeStepsIsRefused(t *testing.T) {
	hourly := dates(time.DateTime, on(2024, 5, 1), 30, every(time.Hour))
	for index, want := range map[string]string{
		"t|0|0.7|1.1|2.9|3.2":                              "not evenly spaced",
		hourly + "|2024-05-01 07:30:00":                    `line 32: the times are not evenly spaced: "2024-05-01 07:30:00" follows`,
		"date|2024-01-01|2024-01-02|2204-01-03":            `line 4: the times are not evenly spaced: "2204-01-03"`,
		"date|2024-02-28|2024-02-29|2024-02-30":            `line 4, column "date": "2024-02-30" is not a date`,
		"date|20240228|20240229|20240230|20240301":         `line 4, column "date": "20240230" is not a date`,
		"date|2024-02-28||2024-03-01":                      `line 3, column "date": "" is not a date`,
		"date|2 marca 2024|1 marca 2024":                   "is not a date",
		"date|13/01/2024|01/14/2024":                       "is not a date",
		"date|2024-01-01|2024-01-02|2024-01-02|2024-01-03": `lines 3 and 4 both have the time "2024-01-02"`,
		"step|1|2|3|1|2|3":                                 `lines 2 and 5 both have the time "1"`,
	} {
		if _, err := calendar.Arrange(rowsOf(index), calendar.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %s", index, err, want)
		}
	}
}

func TestRepeatsNameTheColumnOfSeries(t *testing.T) {
	for _, index := range []string{"date|2024-01-01|2024-01-02|2024-01-03|2024-01-01|2024-01-02|2024-01-03", "month|1|2|3|1|2|3"} {
		r := rowsOf(index)
		r.Others = func() []calendar.Column { return rowsOf("price|1|2|3|4|5|6", "store|a|a|a|b|b|b").Indices }
		for _, need := range []calendar.Need{calendar.EvenSteps, calendar.Sequence, calendar.EventLog} {
			_, err := calendar.Arrange(r, calendar.Options{Need: need})
			if repeat, ok := errors.AsType[*calendar.RepeatError](err); !ok || repeat.By != "store" {
				t.Errorf("%s with need %d gave %v", index, need, err)
			}
		}
	}
}

func TestEventsNeedOnlyAnOrder(t *testing.T) {
	for index, want := range map[string]string{
		"time|2024-01-01 10:00:07|2024-01-01 10:00:07|2024-01-01 10:00:01|2024-01-01 09:13:00": "[3 2 1 0]",
		"date|2024-01-01|2024-01-02|2024-01-05|2024-01-09|2024-01-11":                          "[0 1 2 3 4]",
		"date|2024-01-01|2024-01-01|2024-01-02|2024-01-04":                                     "[0 1 2 3]",
		"date|2024-01-01|2024-01-02|2024-01-03|2024-01-05":                                     "[0 1 2 -1 3]",
	} {
		if got := fmt.Sprint(rows(arrange(t, rowsOf(index), calendar.Options{Need: calendar.EventLog}))); got != want {
			t.Errorf("%s gave %s, want %s", index, got, want)
		}
	}
}

func TestANamedStepSettlesTheCalendar(t *testing.T) {
	r := rowsOf("time|2024-01-08 21:00|2024-01-05 07:00|2024-01-04 18:30")
	for step, want := range map[calendar.Step]string{
		"day": "[2 1 -1 -1 0]", "workday": "[2 1 0]", "12h": "[2 1 -1 -1 -1 -1 -1 -1 0]", calendar.EachRow: "[2 1 0]", calendar.FileOrder: "[0 1 2]",
	} {
		if got := fmt.Sprint(rows(arrange(t, r, calendar.Options{Step: step}))); got != want {
			t.Errorf("%s gave %s, want %s", step, got, want)
		}
	}
	if calendar.Step("fortnight").Check() == nil || calendar.Step("0").Check() == nil {
		t.Error("a step that means nothing passed")
	}
}

func TestRowsWithInputsSkipHolidaysOnly(t *testing.T) {
	o := calendar.Options{NoGaps: true}
	if line := arrange(t, rowsOf("date|2024-03-27|2024-03-28|2024-04-01|2024-04-02"), o); line.Absent != 0 || line.Time(0, 4) != "2024-04-03" {
		t.Errorf("Good Friday left %d absent, and then %s", line.Absent, line.Time(0, 4))
	}
	if _, err := calendar.Arrange(rowsOf("day|1|2|4"), o); !errors.Is(err, calendar.ErrAbsent) {
		t.Errorf("an absent day gave %v", err)
	}
}

func TestShortSeriesTakeTheTablesCalendar(t *testing.T) {
	daily := dates(time.DateOnly, on(2024, 1, 1), 20, every(24*time.Hour))
	weekly := dates(time.DateOnly, on(2024, 1, 1), 10, every(7*24*time.Hour))
	r := rowsOf(daily + "|2024-01-02|2024-01-05" + "|2024-01-09" + strings.TrimPrefix(weekly, "date"))
	r.Offsets = []int{0, 20, 22, 23, 33}
	line := arrange(t, r, calendar.Options{})
	if !slices.Equal(line.Offsets, []int{0, 20, 24, 25, 35}) || line.At(21) != "2024-01-03" || line.Time(2, 1) != "2024-01-10" || line.Step(3) != "1 week" {
		t.Errorf("the offsets are %v, with %s, %s and %s", line.Offsets, line.At(21), line.Time(2, 1), line.Step(3))
	}
}

func TestAnyRowsOfACalendarFallOnTheirSteps(t *testing.T) {
	workday := func(t time.Time) time.Time {
		for t = t.AddDate(0, 0, 1); t.Weekday()%6 == 0; {
			t = t.AddDate(0, 0, 1)
		}
		return t
	}
	monthEnd := func(t time.Time) time.Time { return on(t.Year(), t.Month()+2, 0) }
	calendars := []func(time.Time) time.Time{
		every(time.Second), every(15 * time.Minute), every(24 * time.Hour), every(7 * 24 * time.Hour), workday, monthEnd,
	}
	rapid.Check(t, func(t *rapid.T) {
		step := rapid.SampledFrom(calendars).Draw(t, "calendar")
		start := step(on(1960, 1, rapid.IntRange(1, 30000).Draw(t, "start")))
		all := strings.Split(dates(time.RFC3339, start, 61, step), "|")[1:]
		absent := rapid.SliceOfN(rapid.IntRange(16, 58), 0, 15).Draw(t, "absent")
		var kept []string
		for i, cell := range all[:60] {
			if !slices.Contains(absent, i) {
				kept = append(kept, cell)
			}
		}
		kept = rapid.Permutation(kept).Draw(t, "order")
		line, err := calendar.Arrange(rowsOf("date|"+strings.Join(kept, "|")), calendar.Options{})
		if err != nil || line.Offsets[1] != 60 {
			t.Fatalf("%v, %v", line, err)
		}
		for i, want := range all {
			if got := line.Time(0, i); got != want {
				t.Fatalf("step %d is %s, want %s", i, got, want)
			}
		}
		for i, row := range rows(line) {
			if row != slices.Index(kept, all[i]) {
				t.Fatalf("step %d has row %d", i, row)
			}
		}
	})
}

func TestIsDate(t *testing.T) {
	for _, cell := range strings.Split("2020-01-31|31/1/2020|2020Q1|Jan 2020|2020-01|1/2020|3rd May 2021|2020-01-31T10:00:00+01:00|2020年1月31日", "|") {
		if !calendar.IsDate(cell) {
			t.Errorf("%s is a date", cell)
		}
	}
	for _, cell := range strings.Split("|2020|20200131|2020.1|2020,1|1 234|1,234,567|1.234.567|3/4|1.2.3|May|-2020-01|10:30|s1|2020-13|a:b", "|") {
		if calendar.IsDate(cell) {
			t.Errorf("%s is no date", cell)
		}
	}
}

func TestASequenceMayBeALogWithTiedDays(t *testing.T) {
	log := func(rowsOnDay ...int) calendar.Rows {
		text := "date"
		for i, n := range rowsOnDay {
			text += strings.Repeat("|"+on(2024, 5, 1+i).Format(time.DateOnly), n)
		}
		return rowsOf(text)
	}
	if line := arrange(t, log(3, 1, 5, 2, 2, 7, 4, 1, 6), calendar.Options{Need: calendar.Sequence}); line.Moved || line.Absent > 0 {
		t.Errorf("the steps of a log are %v", rows(line))
	}
	for _, counts := range [][]int{{1, 1, 1, 2, 1, 1, 1, 1, 1}, {2, 2, 3, 3, 3, 3, 3, 3, 1}} {
		_, err := calendar.Arrange(log(counts...), calendar.Options{Need: calendar.Sequence})
		if _, repeated := errors.AsType[*calendar.RepeatError](err); !repeated {
			t.Errorf("%v rows a day gave %v", counts, err)
		}
	}
}
