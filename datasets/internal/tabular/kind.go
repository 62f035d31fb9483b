package tabular

import (
	"slices"
	"strings"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
)

// Kind is what a cell holds.
type Kind int

// The kinds of cells.
const (
	Missing Kind = iota
	Number
	Date
	Word
)

func kindOf(cell string) Kind {
	switch {
	case celltext.IsMissing(cell):
		return Missing
	case celltext.IsNumber(cell):
		return Number
	case calendar.IsDate(cell):
		return Date
	}
	return Word
}

// commonestKind prefers numbers to dates, and dates to words, where they tie.
func commonestKind(cells []string) Kind {
	var counts [Word + 1]int
	for _, cell := range cells {
		counts[kindOf(cell)]++
	}
	return Kind(slices.Index(counts[:], slices.Max(counts[:])))
}

// isText reports whether a cell is a word or a date.
func isText(cell string) bool { return !celltext.IsNumber(cell) && !celltext.IsMissing(cell) }

// parseLogical reads TRUE and FALSE, in any letter case, as 1 and 0.
func parseLogical(cell string) (float64, bool) {
	if strings.EqualFold(cell, "true") {
		return 1, true
	}
	return 0, strings.EqualFold(cell, "false")
}
