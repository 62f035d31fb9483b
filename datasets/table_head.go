package datasets

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// sampleRows is how many rows decide the separator and the header.
const sampleRows = 200

var errNoRows = errors.New("the table has no rows of data")

// sampledRow is a row that is not empty.
type sampledRow struct {
	cells      []string
	line       string
	start, end int
	afterGap   bool // an empty row is above it
}

func (r sampledRow) hasNumber() bool { return slices.ContainsFunc(r.cells, isNumber) }

func isWord(cell string) bool { return !isNumber(cell) && !isMissing(cell) }

// sample is the top of a file, split by one separator.
type sample struct {
	rows      []sampledRow
	separator byte
	width     int // the usual number of cells, less trailing separators
	irregular int // rows with another number of cells
}

func newSample(text string, separator byte) sample {
	p := sample{separator: separator}
	counts, usual, gap := map[int]int{}, 0, false
	for s := (rowScanner{text: text, separator: separator}); len(p.rows) < sampleRows && s.more(); {
		start := s.at
		cells := s.next(nil)
		if len(filled(cells)) == 0 {
			gap = true
			continue
		}
		if separator == ' ' {
			cells = filled(cells)
		}
		p.rows = append(p.rows, sampledRow{cells, strings.TrimSpace(text[start:s.at]), start, s.at, gap})
		gap = false
		n := len(cells)
		if counts[n]++; counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
			usual = n
		}
	}
	p.irregular = len(p.rows) - counts[usual]
	for _, row := range p.rows {
		if len(row.cells) == usual {
			p.width = max(p.width, len(filled(row.cells)))
		}
	}
	return p
}

// separates reports whether the sample's separator is the file's.
func (p sample) separates() bool {
	split := 0
	for _, row := range p.rows {
		// Spaces are also found inside words and dates.
		if len(row.cells) > 1 && (p.separator != ' ' || row.hasNumber()) {
			split++
		}
	}
	if split == 0 || 2*split >= len(p.rows) {
		return split > 0
	}
	if p.separator == ' ' {
		return p.width > 1
	}
	// A header that fits its first row makes a table, however ragged the rest.
	head := p.rows[0]
	return len(head.cells) > 1 && len(head.cells) == len(p.rows[1].cells) && !head.hasNumber() && p.rows[1].hasNumber()
}

// bestSample tries the separators, the least likely to be inside a cell first.
func bestSample(text string) (best sample) {
	for _, separator := range []byte("\t;,|") {
		if p := newSample(text, separator); p.separates() && (best.rows == nil || p.irregular < best.irregular) {
			best = p
		}
	}
	if best.rows != nil {
		return best
	}
	if p := newSample(text, ' '); p.separates() {
		return p
	}
	return newSample(text, oneColumn)
}

// readHead finds the names of the columns, and returns a scanner at the first row of data.
func readHead(text string, o TableOptions) (names []string, body rowScanner, err error) {
	p := bestSample(text)
	if len(p.rows) == 0 {
		return nil, body, errNoRows
	}
	first, isHeader := p.firstRow(o)
	if !isHeader || len(filled(p.rows[first].cells)) == 1 {
		if lone, err := p.splitsNumbers(text, first, isHeader, o); err != nil {
			return nil, body, err
		} else if lone {
			p = newSample(text, oneColumn)
			first, isHeader = p.firstRow(o)
		}
	}
	row := p.rows[first]
	if isHeader {
		return filled(row.cells), rowScanner{text, row.end, p.separator}, nil
	}
	return numbered(p.width), rowScanner{text, row.start, p.separator}, nil
}

// firstRow returns the first row below any titles, and whether it is a header.
func (p sample) firstRow(o TableOptions) (first int, isHeader bool) {
	for i, row := range p.rows {
		if len(filled(row.cells)) >= p.width && slices.ContainsFunc(row.cells, func(cell string) bool { return isWord(cell) && o.names(cell) }) {
			return i, true
		}
	}
	// Notes may hold anything, if an empty row parts them from a header.
	for i := 0; i+1 < len(p.rows) && isWord(p.rows[i].cells[0]) && i < 20; i++ {
		if p.rows[i+1].afterGap && p.headsNumbers(i+1) && (!o.Text || !p.hasWordsBelow(i+1)) {
			first = i + 1
		}
	}
	for first+1 < len(p.rows) && p.isTitle(first) {
		first++
	}
	return first, p.isHeader(first, o.Text)
}

func (p sample) headsNumbers(i int) bool {
	return i+1 < len(p.rows) && len(filled(p.rows[i].cells)) == p.width && !p.rows[i].hasNumber() &&
		slices.ContainsFunc(p.rows[i].cells, isWord) && p.rows[i+1].hasNumber()
}

func (p sample) hasWordsBelow(i int) bool {
	return slices.ContainsFunc(p.rows[i+1:], func(r sampledRow) bool { return isWord(r.cells[0]) && !r.hasNumber() })
}

func (p sample) isTitle(i int) bool {
	row := p.rows[i]
	cells := filled(row.cells)
	switch {
	case !isWord(row.cells[0]):
		return false
	case len(cells) == p.width:
		return strings.Contains(row.line, " ") && p.headsNumbers(i+1)
	case len(cells) == 1 && !unicode.IsDigit(rune(cells[0][0])):
		return true
	}
	return !p.rows[i+1].hasNumber()
}

func (p sample) isHeader(i int, symbols bool) bool {
	cells, below := filled(p.rows[i].cells), p.rows[i+1:]
	last := len(cells) - 1
	if cells[0] == "" && last > 0 && cells[1] == "0" && slices.Equal(cells[2:], numbered(last-1)) {
		return true // pandas numbers the columns that have no names
	}
	for column, cell := range cells {
		if isWord(cell) && len(below) > 0 && column < len(below[0].cells) && isNumber(below[0].cells[column]) {
			return true
		}
	}
	if p.rows[i].hasNumber() || !isWord(cells[last]) {
		return false
	}
	// A word that comes again is a symbol.
	return !symbols || !slices.ContainsFunc(below, func(r sampledRow) bool { return last < len(r.cells) && r.cells[last] == cells[last] })
}

var paddedDigits = regexp.MustCompile(`[, ]0\d|^-0,`)

// splitsNumbers reports whether the separator falls inside the numbers of a lone
// column, as in 1,5 or 1 234.
func (p sample) splitsNumbers(text string, first int, isHeader bool, o TableOptions) (bool, error) {
	if p.separator != ',' && p.separator != ' ' {
		return false, nil
	}
	settled := isHeader || first > 0 && !p.rows[first].afterGap // by a header of one name
	if isHeader {
		first++
	}
	rows := p.rows[first:]
	for _, row := range rows {
		if isWord(row.line) {
			return false, nil
		}
		settled = settled || len(row.cells) == 1 || paddedDigits.MatchString(row.line)
	}
	if len(rows) == 0 || o.names("2") {
		return false, nil
	}
	if !settled {
		return false, fmt.Errorf("line %d: %.40q could be one number or several; add a header line that names the columns",
			lineAt(text, rows[0].start), rows[0].line)
	}
	return true, nil
}
