package tables

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

var (
	timeOfDay = regexp.MustCompile(`^\d\d?:\d\d`)
	// dateCode matches a date without its separators, such as 20240131.
	dateCode = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$`)
	// timeWithUnit matches names such as "time (s)" and "timestamp_ms".
	timeWithUnit = regexp.MustCompile(`^(t|time|timestamp|unix|epoch|unix_?time)[ _.]*[(\[_ .](s|secs?|seconds|ms|us|ns|mins?|minutes|h|hours|days|utc|time)[)\]]?$`)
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
	if name == "time" && !runsOneWay(f.Top(column)) && countsTrials(f) {
		return false
	}
	return tabular.IsIndexName(name) || numbersAreTimes(f, column)
}

// countsTrials reports whether a column numbers the rows in order, and is not one that software would have added.
func countsTrials(f *tabular.File) bool {
	for column, name := range f.Names {
		if !calendar.IsCounterName(name) && !namesRows(f, column) && !holdsIDs(f, column) && counts(f, column, fewUnnamed) {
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
		return areWhole(cells, 1600, 2200)
	case "quarter", "month", "week", "day":
		most := map[string]float64{"quarter": 4, "month": 12, "week": 53, "day": 366}[name]
		return hasYears(f) && areWhole(cells, 1, most)
	default:
		return timeWithUnit.MatchString(name) && runsOneWay(cells)
	}
}

func hasYears(f *tabular.File) bool {
	return slices.ContainsFunc(f.Names, func(name string) bool { return calendar.Part(name) == "year" })
}

func areWhole(cells []string, least, most float64) bool {
	return cells != nil && !slices.ContainsFunc(cells, func(cell string) bool {
		value, ok := celltext.ParseNumber(cell, '.')
		return !ok || value != math.Trunc(value) || value < least || value > most
	})
}

// runsOneWay reports whether numbers mostly rise, or mostly fall. They may start again for each of several series.
func runsOneWay(cells []string) bool {
	const fewest = 5 // fewer may do so by chance
	rises, falls := 0, 0
	for row := 1; row < len(cells); row++ {
		before, _ := celltext.ParseNumber(cells[row-1], '.')
		if value, _ := celltext.ParseNumber(cells[row], '.'); value > before {
			rises++
		} else if value < before {
			falls++
		}
	}
	return max(rises, falls) >= max(fewest, 9*min(rises, falls))
}
