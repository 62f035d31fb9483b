package datasets

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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

const monthName = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

var date = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
	`\d{4}[-/.]\d\d?[-/.]\d\d?`, `\d\d?[-/.]\d\d?[-/.](\d\d){1,2}`, `\d{4}[-/]\d\d`, `\d\d?/\d{4}`, `\d{4}[- ]?[qmw]\d\d?`, `q\d[- ]\d{4}`,
	`(\d\d?[- ])?` + monthName + `[- ](\d\d?, )?(\d\d){1,2}`, `\d{4}[- ]` + monthName,
}, "|") + `)([t ]\d\d?:\d\d.*)?$`)

func isDate(cell string) bool { return date.MatchString(cell) }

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

// head is what the top of a file says.
type head struct {
	names []string
	line  int // of the header; 0 if there is none
}

// readHead finds the names of the columns, and returns a scanner at the first row of data.
func readHead(text string, o TableOptions) (h head, body rowScanner, err error) {
	p := bestSample(text)
	if len(p.rows) == 0 {
		return h, body, errNoRows
	}
	first, isHeader := p.firstRow(o)
	if !isHeader || len(filled(p.rows[first].cells)) == 1 {
		if lone, err := p.splitsNumbers(text, first, isHeader, o); err != nil {
			return h, body, err
		} else if lone {
			p = newSample(text, oneColumn)
			first, isHeader = p.firstRow(o)
		}
	}
	row := p.rows[first]
	if isHeader {
		return head{filled(row.cells), lineAt(text, row.start)}, rowScanner{text, row.end, p.separator}, nil
	}
	return head{names: numbered(p.width)}, rowScanner{text, row.start, p.separator}, nil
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
	for first+1 < len(p.rows) && !p.isData(first, o.Known) && p.isTitle(first) {
		first++
	}
	return first, !p.isData(first, o.Known) && p.isHeader(first, o.Text)
}

// isData reports whether a row has a date above another, or a known symbol with no name of an index beside it.
func (p sample) isData(i int, known []string) bool {
	cells := p.rows[i].cells
	if i+1 < len(p.rows) {
		for column, below := range p.rows[i+1].cells {
			if column < len(cells) && isDate(cells[column]) && isDate(below) {
				return true
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(filled(cells)), func(cell string) bool { return isWord(cell) && slices.Contains(known, cell) })
	return len(cells) >= p.width && len(others) < len(filled(cells)) && !slices.ContainsFunc(others, isIndexName)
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

// mistypedNumber matches 1O20, 12kg, O.5 and a mark such as "?", but not y1.
var mistypedNumber = regexp.MustCompile(`^\PL*\d|^[OolI][\d.,]+$|^\PL+$`)

// doubts warns of a header that may be the first row of the table's data.
func (h head) doubts(t *Table, o TableOptions) []string {
	if h.line == 0 || slices.ContainsFunc(h.names, o.names) || len(h.names) > 1 && slices.ContainsFunc(h.names, isIndexName) {
		return nil
	}
	for _, name := range t.Columns {
		if isWord(name) && !isDate(name) && mistypedNumber.MatchString(name) || resembles(name, t.Symbols, o.Known != nil) {
			return []string{fmt.Sprintf("line %d, with %.40q, was taken as the header: if it is data, add a header above it", h.line, name)}
		}
	}
	return nil
}

// resembles reports whether a name could be one more of the symbols. If all the
// symbols are known, and it is none of them, it must be close to one.
func resembles(name string, symbols []string, known bool) bool {
	casing := func(s string) [2]bool { return [2]bool{s == strings.ToLower(s), s == strings.ToUpper(s)} }
	alike, shortest, longest := false, math.MaxInt, 0
	for _, symbol := range symbols {
		if strings.EqualFold(symbol, name) {
			return true
		}
		n := utf8.RuneCountInString(symbol)
		alike, shortest, longest = alike || isWord(symbol) && casing(symbol) == casing(name), min(shortest, n), max(longest, n)
	}
	if n := utf8.RuneCountInString(name); known || longest == 1 {
		return alike && shortest == n && longest == n
	}
	return alike && matches([]string{"state", "states", "symbol", "symbols", "value", "observation", "y"}, name) == nil
}
