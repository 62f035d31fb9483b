package tabular

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
)

// Text is a column's cells, packed into one string.
type Text struct {
	cells strings.Builder
	ends  []int
}

// At returns the cell of a row.
func (t *Text) At(row int) string {
	if row == 0 {
		return t.cells.String()[:t.ends[0]]
	}
	return t.cells.String()[t.ends[row-1]:t.ends[row]]
}

func (t *Text) add(cell string) {
	t.cells.WriteString(cell)
	t.ends = append(t.ends, t.cells.Len())
}

func (t *Text) join(more *Text) {
	t.cells.Grow(more.cells.Len()) // This doubles the room, where writing would add a quarter.
	for _, end := range more.ends {
		t.ends = append(t.ends, t.cells.Len()+end)
	}
	t.cells.WriteString(more.cells.String())
}

// Labels is a column whose cells repeat.
type Labels struct {
	Distinct []string // in order of first appearance
	Codes    []int32  // each row's place in Distinct
	known    map[string]int32
}

// Add adds a row.
func (l *Labels) Add(cell string) {
	if last := len(l.Codes) - 1; last >= 0 && l.Distinct[l.Codes[last]] == cell { // Most rows are of the series above them.
		l.Codes = append(l.Codes, l.Codes[last])
	} else {
		l.Codes = append(l.Codes, l.code(cell))
	}
}

// code numbers a label. It keeps its first spelling where macOS has written its accents in another way.
func (l *Labels) code(cell string) int32 {
	if l.known == nil {
		l.known = map[string]int32{}
	}
	code, ok := l.known[norm.NFC.String(cell)]
	if !ok {
		cell = strings.Clone(cell) // It would keep its whole row in memory.
		code = int32(len(l.Distinct))
		l.known[norm.NFC.String(cell)] = code
		l.Distinct = append(l.Distinct, cell)
	}
	return code
}

func (l *Labels) join(more Labels) {
	codes := make([]int32, len(more.Distinct))
	for i, cell := range more.Distinct {
		codes[i] = l.code(cell)
	}
	for _, code := range more.Codes {
		l.Codes = append(l.Codes, codes[code])
	}
}

// Symbols returns the distinct symbols in order, and each row's place among them, or NaN if its
// cell is missing and not a known symbol. If all are numbers they are sorted by value, and 1 and
// 1.0 are one symbol; but 007 and 7 are two, as are ids that differ past a float64's digits.
func (l Labels) Symbols(mark byte, known []string) (symbols []string, places []float64) {
	type symbol struct {
		value float64 // 0 among words
		text  string
	}
	present := func(cell string) bool { return !celltext.IsMissing(cell) || cell != "" && slices.Contains(known, cell) }
	words := slices.ContainsFunc(l.Distinct, func(cell string) bool {
		value, ok := celltext.ParseNumber(cell, mark)
		return present(cell) && (!ok || math.IsNaN(value) || math.IsInf(value, 0))
	})
	symbolOf := func(cell string) symbol {
		if words {
			return symbol{0, cell}
		}
		value, _ := celltext.ParseNumber(cell, mark)
		if celltext.IsID(cell) {
			return symbol{value, cell}
		}
		return symbol{value, celltext.Spell(value)}
	}
	compare := func(a, b symbol) int { return cmp.Or(cmp.Compare(a.value, b.value), strings.Compare(a.text, b.text)) }

	var sorted []symbol
	for _, cell := range l.Distinct {
		if present(cell) {
			sorted = append(sorted, symbolOf(cell))
		}
	}
	slices.SortFunc(sorted, compare)
	sorted = slices.Compact(sorted)
	symbols = make([]string, len(sorted))
	for rank, s := range sorted {
		symbols[rank] = s.text
	}
	ranks := make([]float64, len(l.Distinct))
	for code, cell := range l.Distinct {
		ranks[code] = math.NaN()
		if present(cell) {
			rank, _ := slices.BinarySearchFunc(sorted, symbolOf(cell), compare)
			ranks[code] = float64(rank)
		}
	}
	places = make([]float64, len(l.Codes))
	for row, code := range l.Codes {
		places[row] = ranks[code]
	}
	return symbols, places
}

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
