package tabular

import (
	"slices"
	"strconv"
	"strings"
)

// indexNames are the usual names of a column that says which step a row is.
var indexNames = []string{
	"#", "index", "step", "t", "time", "timestep", "timestamp", "datetime", "date", "ds",
	"year", "quarter", "month", "week", "day", "hour", "minute", "period", "frame",
}

// IsIndexName reports whether a column of that name usually holds times or steps.
func IsIndexName(name string) bool { return slices.Contains(indexNames, strings.ToLower(name)) }

// Matches returns where name is in names or, failing that, where it is in another letter case.
func Matches(names []string, name string) []int {
	var exact, folded []int
	for i, other := range names {
		if other == name {
			exact = append(exact, i)
		} else if strings.EqualFold(other, strings.TrimSpace(name)) {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	return folded
}

// Numbered returns the names of columns that have none: "1", "2", …
func Numbered(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}
