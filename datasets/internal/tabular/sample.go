package tabular

import (
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
)

// separators are in the order of how seldom they are found inside a cell.
const separators = "\t;,|"

// isFullSample reports whether that many rows and cells show what a table is like. Few rows of a very wide one do.
func isFullSample(rows, cells int) bool { return rows >= 200 || rows >= 20 && cells >= 100_000 }

// sampledRow is a row that is not empty.
type sampledRow struct {
	cells            []string
	text             string
	line, start, end int
	afterGap         bool // an empty row is above it
}

func (r sampledRow) hasNumber() bool { return slices.ContainsFunc(r.cells, celltext.IsNumber) }

func (r sampledRow) startsWithHash() bool { return strings.HasPrefix(r.text, "#") }

// sample is the top of a text, split in one dialect.
type sample struct {
	dialect
	text      string
	rows      []sampledRow
	width     int // the usual number of cells, less trailing separators
	irregular int // rows with another number of cells
}

func newSample(text string, d dialect) sample {
	p := sample{dialect: d, text: text}
	counts, usual, size, gap := map[int]int{}, 0, 0, false
	for s := d.scan(text, 0, 1); !isFullSample(len(p.rows), size) && s.next(); {
		cells := slices.Clone(s.cells)
		if len(trimTrailing(cells)) == 0 {
			gap = true
			continue
		}
		if d.separator == spaces {
			cells = trimTrailing(cells)
		}
		p.rows = append(p.rows, sampledRow{cells, strings.TrimSpace(text[s.start:s.at]), s.startLine, s.start, s.at, gap})
		gap = false
		n := len(cells)
		size += n
		counts[n]++
		if counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
			usual = n
		}
	}
	p.irregular = len(p.rows) - counts[usual]
	for _, row := range p.rows {
		if len(row.cells) == usual {
			p.width = max(p.width, len(trimTrailing(row.cells)))
		}
	}
	return p
}

// column returns a column's cells from a row down, without the missing ones.
func (p sample) column(column, from int) []string {
	var rows [][]string
	for _, row := range p.rows[from:] {
		rows = append(rows, row.cells)
	}
	return cellsOf(rows, column)
}

// separates reports whether the sample's separator is the file's.
func (p sample) separates() bool {
	split := 0
	for _, row := range p.rows {
		// Spaces are also found inside words and dates.
		if len(row.cells) > 1 && (p.separator != spaces || row.hasNumber()) {
			split++
		}
	}
	if split == 0 || 2*split >= len(p.rows) {
		return split > 0
	}
	if p.separator == spaces {
		return p.width > 1
	}
	// A header that fits its first row makes a table, however ragged the rest.
	head := p.rows[0]
	return len(head.cells) > 1 && len(head.cells) == len(p.rows[1].cells) && !head.hasNumber() && p.rows[1].hasNumber()
}

// findSeparator returns the sample under the separator that splits the rows most evenly.
func findSeparator(text string, d dialect) (best sample) {
	for _, d.separator = range separators {
		if p := newSample(text, d); p.separates() && (best.rows == nil || p.irregular < best.irregular) {
			best = p
		}
	}
	if best.rows != nil {
		return best
	}
	d.separator = spaces
	if p := newSample(strings.ReplaceAll(text, "\t", " "), d); p.separates() {
		return p
	}
	d.separator = oneColumn
	return newSample(text, d)
}

// sampleOf samples a text whose separator may be known, with the rows that start with # and are data.
func sampleOf(text string, separator rune) sample {
	take := func(d dialect) sample {
		if d.separator == anySeparator {
			return findSeparator(text, d)
		}
		return newSample(text, d)
	}
	plain := take(dialect{separator: separator})
	kinds := plain.kinds()
	if len(plain.rows) == 0 { // Every line starts with #.
		plain = take(dialect{separator: separator, verbatim: true})
		kinds = make([]Kind, plain.width)
	}
	if len(kinds) == 0 {
		return plain
	}
	p := newSample(plain.text, dialect{separator: plain.separator, comments: kinds})
	p.width = plain.width
	p.dropLeadingComments()
	return p
}

// kinds returns the commonest kind in each column, below the first full row if that has only words.
func (p sample) kinds() []Kind {
	first := max(slices.IndexFunc(p.rows, p.isFull), 0)
	if first < len(p.rows) && commonestKind(trimTrailing(p.rows[first].cells)) == Word && !p.rows[first].hasNumber() {
		first++
	}
	kinds := make([]Kind, p.width)
	for column := range kinds {
		kinds[column] = commonestKind(p.column(column, first))
	}
	return kinds
}

func (p sample) isFull(row sampledRow) bool { return len(trimTrailing(row.cells)) >= p.width }

// dropLeadingComments removes the lines with # above a header, however full they are.
func (p *sample) dropLeadingComments() {
	first := slices.IndexFunc(p.rows, func(row sampledRow) bool { return p.isFull(row) && !row.startsWithHash() })
	if first < 0 || p.rows[first].hasNumber() {
		return
	}
	if p.isHeaderOfNumbers(first) || !slices.ContainsFunc(p.rows[first:], sampledRow.startsWithHash) {
		above := slices.DeleteFunc(slices.Clone(p.rows[:first]), sampledRow.startsWithHash)
		p.rows = append(above, p.rows[first:]...)
	}
}
