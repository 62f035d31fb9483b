package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mote/mote/datasets/internal/celltext"
)

// firstRow returns the first row below any titles, and whether it is a header.
func (p sample) firstRow(o Options) (first int, isHeader bool) {
	isWanted := func(cell string) bool { return isText(cell) && o.wants(cell) }
	for i, row := range p.rows {
		if o.Header != "no" && p.isFull(row) && slices.ContainsFunc(row.cells, isWanted) {
			return i, true
		}
	}
	// Notes may hold anything, if an empty row parts them from a header.
	const longestNotes = 20
	for i := 0; i+1 < len(p.rows) && isText(p.rows[i].cells[0]) && i < longestNotes; i++ {
		if p.rows[i+1].afterGap && (p.isHeaderOfNumbers(i+1) && (!o.Symbols || !p.hasWordsBelow(i+1)) || p.endsNotes(i, o)) {
			first = i + 1
		}
	}
	for first+1 < len(p.rows) && !p.isData(first, o.Known) && p.isTitle(first, o) {
		first++
	}
	if o.Header != "" {
		return first, o.Header == "yes"
	}
	return first, !p.isData(first, o.Known) && p.isHeader(first, o.Symbols)
}

// isData reports whether a row has a date above another, or a known symbol with no name of an index beside it.
func (p sample) isData(i int, known []string) bool {
	cells := p.rows[i].cells
	if i+1 < len(p.rows) {
		for column, below := range p.rows[i+1].cells {
			if column < len(cells) && kindOf(cells[column]) == Date && kindOf(below) == Date {
				return true
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(trimTrailing(cells)), func(cell string) bool { return isText(cell) && slices.Contains(known, cell) })
	return len(cells) >= p.width && len(others) < len(trimTrailing(cells)) && !slices.ContainsFunc(others, isIndexHeading)
}

// isIndexHeading allows for pandas and R, which leave the index unnamed.
func isIndexHeading(name string) bool { return name == "" || IsIndexName(name) }

func (p sample) isHeaderOfNumbers(i int) bool {
	return i+1 < len(p.rows) && len(trimTrailing(p.rows[i].cells)) == p.width && !p.rows[i].hasNumber() &&
		slices.ContainsFunc(p.rows[i].cells, isText) && p.rows[i+1].hasNumber()
}

func (p sample) hasWordsBelow(i int) bool {
	return slices.ContainsFunc(p.rows[i+1:], func(r sampledRow) bool { return isText(r.cells[0]) && !r.hasNumber() })
}

func (p sample) isTitle(i int, o Options) bool {
	row := p.rows[i]
	cells := trimTrailing(row.cells)
	switch {
	case !isText(row.cells[0]):
		return false
	case len(cells) == p.width:
		return strings.Contains(row.text, " ") && (p.isHeaderOfNumbers(i+1) || p.isTitleOfWords(i, o))
	case len(cells) == 1 && !unicode.IsDigit(rune(cells[0][0])):
		return true
	}
	return !p.rows[i+1].hasNumber()
}

// isUnique reports whether a row of a lone column is a word that is no symbol, as far as the file shows.
func (p sample) isUnique(i int, o Options) bool {
	return p.width == 1 && kindOf(p.rows[i].cells[0]) == Word && !p.isData(i, o.Known) && !p.recursBelow(i)
}

// endsNotes reports whether a row is the last of the phrases above the header of a lone column of words.
func (p sample) endsNotes(i int, o Options) bool {
	for row := range i + 2 {
		if !p.isUnique(row, o) {
			return false
		}
	}
	return i+2 < len(p.rows) && strings.Contains(p.rows[0].text, " ")
}

// isTitleOfWords reports whether a phrase stands directly above the header of a lone column of single words.
func (p sample) isTitleOfWords(i int, o Options) bool {
	if i+2 >= len(p.rows) || !p.isUnique(i, o) || !p.isUnique(i+1, o) {
		return false
	}
	words := p.column(0, i+2)
	return Matches(symbolNames, p.rows[i+1].text) != nil ||
		!resembles(p.rows[i+1].text, words, false) && !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, " ") })
}

func (p sample) isHeader(i int, symbols bool) bool {
	cells := trimTrailing(p.rows[i].cells)
	if cells[0] == "" && len(cells) > 1 && countsFrom(0, cells[1:]) {
		return true // pandas numbers the columns that have no names.
	}
	for column, cell := range cells {
		if i+1 < len(p.rows) && column < len(p.rows[i+1].cells) && kindOf(cell) == Word {
			if below := kindOf(p.rows[i+1].cells[column]); below == Number || below == Date {
				// A label among numbers, such as 3+, may come first too.
				return !symbols || !p.recursBelow(i) || p.repeatsHeader(i)
			}
		}
	}
	if p.rows[i].hasNumber() || !isText(cells[len(cells)-1]) {
		return false
	}
	return !symbols || !p.recursBelow(i) || p.repeatsHeader(i)
}

// recursBelow reports whether the last cell of a row is found lower in its column, as a symbol would be.
func (p sample) recursBelow(i int) bool {
	row := p.rows[i]
	last := len(trimTrailing(row.cells)) - 1
	if p.separator == oneColumn && strings.Contains(p.text[row.end:], "\n"+p.text[row.start:row.end]) {
		return true
	}
	return isText(row.cells[last]) && slices.Contains(p.column(last, i+1), row.cells[last])
}

// repeatsHeader reports whether a row that names an index comes again, as where files were joined.
func (p sample) repeatsHeader(i int) bool {
	return p.width > 1 && slices.ContainsFunc(p.rows[i].cells, IsIndexName)
}

// addRowNamesHeading gives an empty name to the first column if R's write.table left it out of the header.
func (p sample) addRowNamesHeading() {
	if len(p.rows) < 2 || len(p.rows[0].cells) != p.width-1 || p.rows[0].hasNumber() {
		return
	}
	head, next := &p.rows[0], p.rows[1]
	if head.text[0] == '"' && next.text[0] == '"' && next.hasNumber() && p.isFull(next) && !next.afterGap {
		head.cells = append([]string{""}, head.cells...)
	}
}

// commentedHeader returns the names in a comment directly above a row, as numpy.savetxt writes them.
func (p sample) commentedHeader(i int, o Options) []string {
	end := p.rows[i].start
	comment := p.text[lineStart(p.text, end):end]
	if !strings.HasPrefix(comment, "#") || slices.ContainsFunc(o.Names, celltext.IsDigits) {
		return nil
	}
	names := p.cellsIn(comment)
	if !o.wants(names[0]) {
		names = p.cellsIn(strings.TrimLeft(comment, "# "))
	}
	names = trimTrailing(names)
	if len(names) != p.width || slices.ContainsFunc(names, celltext.IsNumber) || p.width == 1 && !o.wants(names[0]) {
		return nil
	}
	return names
}

// cellsIn splits one line, which has at least one cell.
func (d dialect) cellsIn(line string) []string {
	d.verbatim = true
	s := d.scan(line+"\n", 0, 1)
	s.next()
	return s.cells
}

var paddedDigits = regexp.MustCompile(`[, ]0\d|^-0,`)

// splitsNumbers reports whether the separator falls inside the numbers of a lone
// column, as in 1,5 or 1 234.
func (p sample) splitsNumbers(first int, isHeader bool, o Options) (bool, error) {
	if p.separator != ',' && p.separator != spaces || isHeader && len(trimTrailing(p.rows[first].cells)) > 1 {
		return false, nil
	}
	if isHeader {
		first++
	}
	rows, shown := p.rows[first:], false
	for _, row := range rows {
		if isText(row.text) {
			return false, nil
		}
		shown = shown || len(row.cells) == 1 || paddedDigits.MatchString(row.text)
	}
	switch {
	case len(rows) == 0 || o.wants("2"):
		return false, nil
	case shown || isHeader:
		return true, nil
	case first == 0 || rows[0].afterGap:
		return false, fmt.Errorf("line %d: %.40q could be one number or several; add a header line that names the columns",
			rows[0].line, rows[0].text)
	}
	// One cell stands directly above. A single word is a header, and a phrase may as well be a title.
	above := p.rows[first-1]
	if o.Header == "" && strings.Contains(above.text, " ") && !o.wants(above.text) {
		return false, fmt.Errorf("line %d: %.40q could be a title, or name one column of numbers such as %.40q; %w",
			above.line, above.text, rows[0].text, ErrHeader)
	}
	return o.Header != "no", nil
}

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
