package tabular

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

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
	at, line int  // where the next row starts
	unquoted bool // the text is known to have no quotes, so each row is one line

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
		if s.unquoted {
			s.line++
		} else {
			s.line += strings.Count(s.text[s.start:s.at], "\n")
		}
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
		if cell == "" || isPlain(cell[0]) && isPlain(cell[len(cell)-1]) {
			continue
		}
		if cell = strings.TrimSpace(cell); !s.verbatim {
			cell = celltext.Unguard(cell)
		}
		s.cells[i] = cell
	}
}

// isPlain is false for any byte of a space or an apostrophe.
func isPlain(c byte) bool { return c > '\'' && c < utf8.RuneSelf }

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
		patterns[separator] = regexp.MustCompile(fmt.Sprintf(`^%s(?:"((?:[^"]|"")*)"%s|([^%[3]c\n]*))([%[3]c\n]|$)`, before, after, separator))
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
