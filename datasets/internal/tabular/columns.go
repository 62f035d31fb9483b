package tabular

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
)

// Text is a column's cells, packed into one string.
type Text struct {
	cells string
	ends  []int // row i is cells[ends[i]:ends[i+1]]
}

// At returns the cell of a row.
func (t Text) At(row int) string { return t.cells[t.ends[row]:t.ends[row+1]] }

// Labels is a column whose cells repeat.
type Labels struct {
	Distinct []string // in order of first appearance
	Codes    []int32  // each row's place in Distinct
}

// dictionary numbers texts in order of first appearance.
type dictionary struct {
	texts []string
	codes map[string]int32
	last  int32 // the likeliest to come next
}

func (d *dictionary) code(text string) int32 {
	if d.codes == nil {
		d.codes = map[string]int32{}
	} else if d.texts[d.last] == text {
		return d.last
	}
	code, ok := d.codes[text]
	if !ok {
		text = strings.Clone(text) // It would keep its whole row in memory.
		code = int32(len(d.texts))
		d.codes[text] = code
		d.texts = append(d.texts, text)
	}
	d.last = code
	return code
}

// NewLabels numbers cells.
func NewLabels(cells []string) Labels {
	var d dictionary
	codes := make([]int32, len(cells))
	for row, cell := range cells {
		codes[row] = d.code(cell)
	}
	return Labels{d.texts, codes}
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
		if ranks[code] = math.NaN(); present(cell) {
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
