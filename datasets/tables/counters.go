package tables

import (
	"math"
	"regexp"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

var (
	// rowNames matches what R, readr and pandas call the names of rows, whatever those hold.
	rowNames = regexp.MustCompile(`(?i)^(row[._ ]?(names?|id|num|number)|unnamed: 0(\.\d+)?|\.\.\.1|level_0)$`)
	// counterName matches what may count the rows, or may be a measurement.
	counterName = regexp.MustCompile(`^(X(\.\d+)?|(?i:i|idx|n|no\.?|nr\.?|num|number|obs|row|case|record|sample|seq|s\.? ?no\.?))$`)
	idName      = regexp.MustCompile(`(?i:(^|[_. ])id)$|[a-z](Id|ID)$`)
)

// A few rows may rise by one by chance, so a column that is not named as a counter needs more of them.
const fewNamed, fewUnnamed = 3, 10

// partCounters divides columns into those that measure something, and those that only name rows.
// Of the latter it returns the ones that can label the results.
func partCounters(o datasets.TableOptions, f *tabular.File, r roles, columns []int) (counters, measured []int) {
	for _, column := range columns {
		name := f.Names[column]
		switch {
		case name == "" && f.Kind(column) == tabular.Missing: // It only makes a gap in a spreadsheet.
		case namesRows(f, column), holdsIDs(f, column) && (r.series != nil || !repeats(f.Top(column))),
			len(columns) != o.Dim && counterName.MatchString(name) && counts(f, column, fewNamed):
			if calendar.IsCounterName(name) {
				counters = append(counters, column)
			}
		case len(columns) != o.Dim && r.indices == nil && r.values == nil && counts(f, column, fewUnnamed):
			counters = append(counters, column)
		default:
			measured = append(measured, column)
		}
	}
	return counters, measured
}

// namesRows reports whether a column is the row names of R or pandas, which leave it first and unnamed.
func namesRows(f *tabular.File, column int) bool {
	unnamed := !slices.ContainsFunc(f.Names[:column+1], func(name string) bool { return name != "" })
	return unnamed || rowNames.MatchString(f.Names[column])
}

func holdsIDs(f *tabular.File, column int) bool {
	return idName.MatchString(f.Names[column]) && !hasFractions(f, column)
}

func hasFractions(f *tabular.File, column int) bool {
	return slices.ContainsFunc(f.Top(column), func(cell string) bool {
		value, ok := celltext.ParseNumber(cell, '.')
		return ok && value != math.Trunc(value) || !ok && celltext.IsNumber(cell)
	})
}

func repeats(cells []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(cells)))) < len(cells)
}

// counts reports whether a column starts with at least that many whole numbers, each one more than
// the last or each one less. The count may start again, as it does for each of several series.
func counts(f *tabular.File, column, least int) bool {
	cells := f.Top(column)
	if len(cells) < least || f.Kind(column) != tabular.Number {
		return false
	}
	at := func(row int) float64 {
		value, _ := celltext.ParseNumber(cells[row], '.')
		return value
	}
	first, step := at(0), at(1)-at(0)
	if first != math.Trunc(first) || math.Abs(step) != 1 {
		return false
	}
	for row := 1; row < len(cells); row++ {
		if at(row) != at(row-1)+step && (at(row) != first || row < least) {
			return false
		}
	}
	return true
}
