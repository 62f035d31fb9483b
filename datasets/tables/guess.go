package tables

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

// These rules guess what a column is for, from its name and its first rows, where the options do not say.

var (
	timeOfDay = regexp.MustCompile(`^\d\d?:\d\d`)
	// dateCode matches a date without its separators, such as 20240131.
	dateCode = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$`)
	// timeWithUnit matches names such as "time (s)" and "timestamp_ms".
	timeWithUnit = regexp.MustCompile(`^(t|time|timestamp|unix|epoch|unix_?time)[ _.]*[(\[_ .]` +
		`(s|secs?|seconds|ms|us|ns|mins?|minutes|h|hours|days|utc|time)[)\]]?$`)
)

// isIndex reports whether a column holds times, by its name or its cells.
func isIndex(f *tabular.File, column int) bool {
	name := strings.ToLower(f.Names[column])
	switch f.Kind(column) {
	case tabular.Date:
		return true
	case tabular.Word:
		return tabular.IsIndexName(name) || timeOfDay.MatchString(f.Top(column)[0]) || calendar.Part(name) == "month" && hasYears(f)
	}
	// Beside dates, fractions under these names are a temperature, a price index or a wave's period.
	if slices.Contains([]string{"t", "index", "period"}, name) && hasFractions(f, column) {
		for other := range f.Names {
			if f.Kind(other) == tabular.Date {
				return false
			}
		}
	}
	// Beside a count of trials, a time that goes up and down is how long each took.
	if name == "time" && !isMonotone(f, column) && countsTrials(f) {
		return false
	}
	return tabular.IsIndexName(name) || numbersAreTimes(f, column)
}

// countsTrials reports whether a column numbers the rows in order, and is not one that software would have added.
func countsTrials(f *tabular.File) bool {
	for column, name := range f.Names {
		if !calendar.IsCounterName(name) && !isRowNames(f, column) && !holdsIDs(f, column) && isCounter(f, column, fewUnnamed) {
			return true
		}
	}
	return false
}

// numbersAreTimes reports whether a column's first numbers bear out a name that might be a measurement's.
func numbersAreTimes(f *tabular.File, column int) bool {
	const fewestCodes = 5 // so many numbers hardly spell dates by chance
	cells := f.Top(column)
	if len(cells) >= fewestCodes && !slices.ContainsFunc(cells, func(cell string) bool { return !dateCode.MatchString(cell) }) {
		return true
	}
	name := calendar.Part(f.Names[column])
	if tabular.IsIndexName(name) && tabular.Matches(f.Names, name) != nil { // Beside "day", "dd" is something else.
		return false
	}
	switch name {
	case "year":
		return areWhole(f, column, 1600, 2200)
	case "quarter", "month", "week", "day":
		most := map[string]float64{"quarter": 4, "month": 12, "week": 53, "day": 366}[name]
		return hasYears(f) && areWhole(f, column, 1, most)
	default:
		return timeWithUnit.MatchString(name) && isMonotone(f, column)
	}
}

func hasYears(f *tabular.File) bool {
	return slices.ContainsFunc(f.Names, func(name string) bool { return calendar.Part(name) == "year" })
}

func areWhole(f *tabular.File, column int, least, most float64) bool {
	values, all := f.Numbers(column)
	return all && values != nil && !slices.ContainsFunc(values, func(x float64) bool { return !isWhole(x) || x < least || x > most })
}

// isMonotone reports whether numbers mostly rise, or mostly fall. They may start again for each of several series.
func isMonotone(f *tabular.File, column int) bool {
	const fewest = 5 // Fewer may do so by chance.
	values, _ := f.Numbers(column)
	moves := map[int]int{}
	for row := 1; row < len(values); row++ {
		moves[cmp.Compare(values[row], values[row-1])]++
	}
	return max(moves[1], moves[-1]) >= max(fewest, 9*min(moves[1], moves[-1]))
}

var (
	// rowNames matches what R, readr and pandas call the names of rows, whatever those hold.
	rowNames = regexp.MustCompile(`(?i)^(row[._ ]?(names?|id|num|number)|unnamed: 0(\.\d+)?|\.\.\.1|level_0)$`)
	// counterName matches what may count the rows, or may be a measurement.
	counterName = regexp.MustCompile(`^(X(\.\d+)?|(?i:i|idx|n|no\.?|nr\.?|num|number|obs|row|case|record|sample|seq|s\.? ?no\.?))$`)
	idName      = regexp.MustCompile(`(?i:(^|[_. ])id)$|[a-z](Id|ID)$`)
)

// A few rows may rise by one by chance, so a column that is not named as a counter needs more of them.
const fewNamed, fewUnnamed = 3, 10

// splitCounters divides columns into those that measure something, and those that only name rows.
// Of the latter it returns the ones that can label the results.
func splitCounters(o datasets.TableOptions, f *tabular.File, r roles, columns []int) (counters, measured []int) {
	for _, column := range columns {
		name := f.Names[column]
		switch {
		case name == "" && f.Kind(column) == tabular.Missing: // It only makes a gap in a spreadsheet.
		case isRowNames(f, column), holdsIDs(f, column) && (r.series != nil || !repeats(f.Top(column))),
			len(columns) != o.Dim && counterName.MatchString(name) && isCounter(f, column, fewNamed):
			if calendar.IsCounterName(name) {
				counters = append(counters, column)
			}
		case len(columns) != o.Dim && r.indices == nil && r.values == nil && isCounter(f, column, fewUnnamed):
			counters = append(counters, column)
		default:
			measured = append(measured, column)
		}
	}
	return counters, measured
}

// isRowNames reports whether a column is the row names of R or pandas, which leave it first and unnamed.
func isRowNames(f *tabular.File, column int) bool {
	unnamed := !slices.ContainsFunc(f.Names[:column+1], func(name string) bool { return name != "" })
	return unnamed || slices.Contains(f.Index, column) || rowNames.MatchString(f.Names[column])
}

func holdsIDs(f *tabular.File, column int) bool {
	return idName.MatchString(f.Names[column]) && !hasFractions(f, column)
}

func repeats(cells []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(cells)))) < len(cells)
}

func hasFractions(f *tabular.File, column int) bool {
	return slices.ContainsFunc(f.Top(column), func(cell string) bool {
		value, ok := celltext.ParseNumber(cell, '.')
		return ok && !isWhole(value) || !ok && celltext.IsNumber(cell)
	})
}

func isWhole(x float64) bool { return x == math.Trunc(x) }

// isCounter reports whether a column starts with at least that many whole numbers, each one more than
// the last or each one less. The count may start again, as it does for each of several series.
func isCounter(f *tabular.File, column, least int) bool {
	at, all := f.Numbers(column)
	if !all || len(at) < least || !isWhole(at[0]) || math.Abs(at[1]-at[0]) != 1 {
		return false
	}
	for row := 1; row < len(at); row++ {
		if at[row]-at[row-1] != at[1]-at[0] && (at[row] != at[0] || row < least) {
			return false
		}
	}
	return true
}
