package tabular

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/mote/mote/datasets/internal/celltext"
)

// These stand where a separator does.
const (
	anySeparator = 0      // it is still to be found
	oneColumn    = '\x1f' // there is none
	spaces       = ' '    // any run of spaces
)

// dialect is how a text is to be split into rows.
type dialect struct {
	separator rune
	verbatim  bool
	comments  commentRule
}

// scanner reads rows through encoding/csv. It adds what that leaves out: blank lines, the place
// of each row, padding, and comments that cannot be told by their first character alone.
type scanner struct {
	dialect
	text     string
	at, line int // where the next row starts

	start, startLine int // where the last row did
	cells            []string
	err              error

	csv    *csv.Reader
	buffer *bufio.Reader
	origin int // the place in text of the reader's offset 0
}

func (d dialect) scan(text string, at, line int) *scanner {
	s := &scanner{dialect: d, text: text, line: line, buffer: bufio.NewReader(nil)}
	s.csv = csv.NewReader(s.buffer)
	s.csv.Comma, s.csv.FieldsPerRecord, s.csv.ReuseRecord = d.separator, -1, true
	// Trimming takes time, so it is left to the texts that need it for their quotes. Between tabs it would drop empty cells.
	padsQuotes := strings.Contains(text[at:min(at+s.buffer.Size(), len(text))], ` "`)
	s.csv.TrimLeadingSpace = d.separator == spaces || padsQuotes && d.separator != '\t'
	s.seek(at)
	return s
}

func (s *scanner) seek(at int) {
	s.buffer.Reset(strings.NewReader(s.text[at:]))
	s.at, s.origin = at, at-int(s.csv.InputOffset())
}

// next moves to the next row that is no comment. A blank line has one empty cell.
func (s *scanner) next() bool {
	for s.at < len(s.text) && s.err == nil {
		s.start, s.startLine = s.at, s.line
		s.readRow()
		comment := false
		if s.text[s.start] == '#' && !s.verbatim {
			comment, s.err = s.comments.isComment(s.startLine, s.text[s.start:s.at], s.cells)
		}
		if comment && s.at != lineEnd(s.text, s.start) {
			s.seek(lineEnd(s.text, s.start)) // A quote in a comment opens no cell.
		}
		s.line += strings.Count(s.text[s.start:s.at], "\n")
		if !comment {
			return s.err == nil
		}
	}
	return false
}

func (s *scanner) readRow() {
	if rest := s.text[s.at:]; rest[0] == '\n' || rest == "\r" || strings.HasPrefix(rest, "\r\n") {
		s.at, s.cells = lineEnd(s.text, s.at), append(s.cells[:0], "")
		return
	}
	var err error
	if s.cells, err = s.csv.Read(); err == nil {
		s.at = s.origin + int(s.csv.InputOffset())
	} else {
		s.readLooseRow()
	}
	for i, cell := range s.cells {
		s.cells[i] = strings.TrimSpace(cell)
		if !s.verbatim {
			s.cells[i] = celltext.Unguard(s.cells[i])
		}
	}
}

// readLooseRow reads a row whose quotes break RFC 4180. Quotes that do not enclose a whole cell,
// padding aside, are ordinary characters. LazyQuotes would let them swallow the rows below.
func (s *scanner) readLooseRow() {
	s.cells = s.cells[:0]
	at := s.start
	for more := true; more; {
		match := looseCells()[s.separator].FindStringSubmatch(s.text[at:])
		s.cells = append(s.cells, unquote.Replace(match[1])+match[2])
		at += len(match[0])
		more = match[3] == string(s.separator)
	}
	s.seek(at)
}

var unquote = strings.NewReplacer(`""`, `"`, "\r\n", "\n")

// looseCells match a quoted or a plain cell, and what ends it, for each separator.
var looseCells = sync.OnceValue(func() map[rune]*regexp.Regexp {
	patterns := map[rune]*regexp.Regexp{}
	for _, separator := range separators + string(spaces) + string(oneColumn) {
		before, after := `[ \t]*`, `[ \t\r]*?`
		if separator == '\t' {
			before = ` *`
		}
		const cell = `^%s(?:"((?:[^"]|"")*)"%s|([^%[3]c\n]*))([%[3]c\n]|$)`
		patterns[separator] = regexp.MustCompile(fmt.Sprintf(cell, before, after, separator))
	}
	return patterns
})

// lineEnd returns the start of the line after the one at position.
func lineEnd(text string, position int) int {
	if i := strings.IndexByte(text[position:], '\n'); i >= 0 {
		return position + i + 1
	}
	return len(text)
}

// lineStart returns the start of the line that holds the byte before position.
func lineStart(text string, position int) int {
	return strings.LastIndexByte(text[:max(position-1, 0)], '\n') + 1
}

// commentRule tells comments from rows that start with #, such as "#101,10". It holds the kinds
// of the columns in the other rows. Without them, every such line is a comment.
type commentRule []Kind

func (kinds commentRule) isComment(line int, text string, cells []string) (bool, error) {
	first := cells[0]
	namesIndex := len(text) > 1 && strings.ContainsAny(text[1:2], ",;\t") // A lone # heads a column of row numbers.
	if namesIndex || celltext.SpreadsheetError.MatchString(first) {
		return false, nil
	}
	rest := strings.TrimLeft(first, "#")
	spaced := strings.HasPrefix(text[len(first)-len(rest):], " ")
	if kinds == nil || len(cells) < len(kinds) || len(trimTrailing(cells)) > len(kinds) {
		return true, nil
	}
	fits := kinds.fit(cells)
	if kinds[0] == Word || kinds[0] == Missing {
		return spaced && !fits, nil
	}
	// The other rows start with numbers or dates, so this may be one of them, commented out.
	switch {
	case spaced:
		return true, nil
	case kinds[0] == Number && celltext.IsDigits(rest):
		return false, fmt.Errorf("line %d: %.40q could be data or a comment; put the cell in double quotes, or a space after the #",
			line, first)
	}
	return !fits || kindOf(rest) != Word, nil
}

// fit reports whether the cells after the first have numbers or dates just where the other rows do.
func (kinds commentRule) fit(cells []string) bool {
	some := false
	for column := 1; column < len(kinds); column++ {
		switch usual, kind := kinds[column], kindOf(cells[column]); {
		case usual == Word || kind == Missing:
		case kind == usual || usual == Missing && kind != Word:
			some = true
		case usual != Missing:
			return false
		}
	}
	return some
}
