package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
)

// partBytes is about how much text one core reads at a time.
var partBytes = 1 << 20

// separatorHint matches the line that some programs put first, for Excel.
var separatorHint = regexp.MustCompile(`^"?sep=.*\n`)

// openText opens delimited text, whose separator may be known.
func openText(text string, separator rune, o Options) (*File, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if o.Verbatim {
		return openVerbatim(text, separator, o)
	}
	if hint := separatorHint.FindString(text); hint != "" {
		text = text[len(hint)-1:] // Its line break stays, so that lines keep their numbers.
	}
	p := sampleOf(text, separator)
	if len(p.rows) == 0 {
		return nil, ErrNoRows
	}
	p.addRowNamesHeading()
	first, isHeader := p.firstRow(o)
	f := &File{marksVary: marksVary(text, p.separator), semicolons: p.separator == ';'}
	if o.Header != "no" && (!isHeader || p.rows[first].hasNumber() && o.Header == "yes") {
		f.Names = p.commentedHeader(first, o)
	}
	if separator == anySeparator {
		if lone, err := p.splitsNumbers(first, isHeader, o); lone {
			return openText(text, oneColumn, o)
		} else if err != nil && f.Names == nil {
			return nil, err
		}
	}
	var err error
	switch {
	case f.Names != nil:
		isHeader = false
	case isHeader:
		f.Warnings, err = p.checkHeader(first, o)
	case o.Header == "":
		isHeader, err = p.isNumericHeader(first, o)
	}
	if err != nil {
		return nil, err
	}
	start := p.rows[first].start
	if isHeader {
		f.Names, start = trimTrailing(p.rows[first].cells), p.rows[first].end
	}
	f.Header = f.Names != nil
	if !f.Header {
		f.Names = Numbered(p.width)
	}
	f.parts = p.splitIntoParts(p.text[:p.bodyEnd(start)], start, o.Skipped, len(f.Names))
	return f, nil
}

// openVerbatim takes as the header the first row that has one of the names, under any separator.
func openVerbatim(text string, separator rune, o Options) (*File, error) {
	d := dialect{separator: separator, verbatim: true}
	if o.Names == nil {
		if separator == anySeparator {
			p := findSeparator(text, d)
			d, text = p.dialect, p.text
		}
		return &File{parts: d.splitIntoParts(text, 0, 0, 1)}, nil
	}
	for at, line := 0, 1; at < len(text) && !isFullSample(line, 0); at, line = lineEnd(text, at), line+1 {
		for _, d.separator = range separators {
			s := d.scan(text, at, line)
			s.next()
			if names := trimTrailing(s.cells); len(names) > 1 && slices.ContainsFunc(names, o.wants) {
				return &File{Names: names, Header: true, parts: d.splitIntoParts(text, s.at, 0, 1)}, nil
			}
		}
	}
	return nil, fmt.Errorf("%w with %s and another column", ErrNoHeader, o.Names[0])
}

// bodyEnd returns where the rows end, before any empty rows and footnotes. A footnote is a
// phrase alone in the first column, below numbers, dates or an empty row.
func (p sample) bodyEnd(start int) int {
	text := p.text
	amongWords := p.comments == nil || p.comments[0] == Word
	end := len(text)
	for at := end; at > start; {
		from := max(lineStart(text, at), start)
		line := text[from:at]
		at = from
		if strings.Trim(line, " \t\r\n"+string(p.separator)) == "" {
			end = at
			continue
		}
		cells := trimTrailing(p.cellsIn(line))
		if p.width == 1 || len(cells) != 1 || !isPhrase(cells[0]) || strings.Count(line, `"`)%2 == 1 {
			break
		}
		if !amongWords {
			end = at
		}
	}
	return end
}

func isPhrase(cell string) bool {
	return kindOf(cell) == Word && strings.ContainsAny(cell, " :") && !celltext.IsDigits(cell[:1])
}

// splitIntoParts divides the text from start into parts, at the ends of lines that are outside quotes.
func (d dialect) splitIntoParts(text string, start, skipped, width int) (parts []part) {
	line := 1 + skipped + strings.Count(text[:start], "\n")
	for start < len(text) {
		end := lineEnd(text, min(start+partBytes, len(text)))
		for quotes := strings.Count(text[start:end], `"`); quotes%2 == 1 && end < len(text); {
			next := lineEnd(text, end)
			quotes += strings.Count(text[end:next], `"`)
			end = next
		}
		lines := 1 + strings.Count(text[start:end-1], "\n")
		// A full row has a byte for each cell, which bounds the room that short lines can claim.
		parts = append(parts, part{min(lines, (end-start+1)/width), d.rows(text[:end], start, line)})
		start, line = end, line+lines
	}
	return parts
}

func (d dialect) rows(text string, start, line int) func([]int, func(int, []string) error) error {
	return func(_ []int, visit func(int, []string) error) error {
		s := d.scan(text, start, line)
		s.csv.LazyQuotes = !strings.Contains(text[start:], `"`) // This only saves a search of each cell for a quote.
		for s.next() {
			if err := visit(s.startLine, s.cells); err != nil {
				return err
			}
		}
		return s.err
	}
}

// marksVary reports whether a text could hold a number that has no decimal point for its mark.
func marksVary(text string, separator rune) bool {
	switch separator {
	case ',':
		return strings.Contains(text, `"`)
	case ';':
		return strings.ContainsAny(text, ".,")
	}
	return strings.Contains(text, ",")
}
