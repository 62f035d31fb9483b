package datasets

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"regexp"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mote/mote/internal/memory"
)

// readText returns the whole file, with no byte-order mark and with lines that end in \n or \r\n.
func readText(in *input) (string, error) {
	data, err := readUTF8(in)
	if err != nil {
		return "", err
	}
	text := strings.TrimPrefix(data, "\ufeff")
	if strings.Contains(text[:min(len(text), 4096)], "\x00") {
		return "", errors.New("the file is neither text nor .npy; save it as CSV in UTF-8")
	}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return text, nil
}

func readUTF8(in *input) (string, error) {
	source := io.Reader(in)
	if in.startsWith("\xff\xfe") || in.startsWith("\xfe\xff") {
		source = transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	} else if in.size > 0 {
		data, err := in.readBytes("the table", int(in.size))
		return unsafe.String(unsafe.SliceData(data), len(data)), err
	}
	if err := memory.Check("the table", max(in.size, 0)); err != nil {
		return "", err
	}
	var all strings.Builder
	most := max(in.size*2, memory.Limit()/4) // of an unknown size, the buffer is copied as it grows
	n, err := io.CopyBuffer(&all, io.LimitReader(source, most), make([]byte, 256<<10))
	if n == most {
		err = errors.New("the table unpacks to over a quarter of this machine's memory; unpack it first, or use less data")
	}
	return all.String(), err
}

// oneColumn is the separator of a table that has none.
const oneColumn = '\n'

// rowScanner splits text into rows of cells. Unlike encoding/csv it reports blank
// lines, starts anywhere and does not allocate.
type rowScanner struct {
	text      string
	at        int
	separator byte // a space stands for any run of spaces and tabs
}

var spreadsheetError = regexp.MustCompile(`^#(N/A|NV\b|[A-Z/0]+[!?]|[,;\t])`)

// more passes over comments, and reports whether a row follows.
func (s *rowScanner) more() bool {
	for s.at < len(s.text) && s.text[s.at] == '#' && !spreadsheetError.MatchString(s.text[s.at:]) {
		s.at = lineEnd(s.text, s.at)
	}
	return s.at < len(s.text)
}

// lineEnd returns the start of the line after the one at position.
func lineEnd(text string, position int) int {
	if i := strings.IndexByte(text[position:], '\n'); i >= 0 {
		return position + i + 1
	}
	return len(text)
}

// next appends the cells of a row, at least one, without their quotes and padding.
func (s *rowScanner) next(cells []string) []string {
	text, separator := s.text, s.separator
	other := separator
	if separator == ' ' {
		other = '\t'
	}
	for at := s.pastPadding(s.at); ; {
		start, cell, quoted := at, "", false
		if at < len(text) && text[at] == '"' {
			cell, at, quoted = s.unquote(at)
		}
		if at = cellEnd(text, at, separator, other); !quoted {
			cell = text[start:at]
		}
		if n := len(cell); n > 0 && (cell[0]-'!' > '~'-'!' || cell[n-1]-'!' > '~'-'!') {
			cell = strings.TrimSpace(cell)
		}
		cells = append(cells, cell)
		if at == len(text) || text[at] == '\n' {
			s.at = min(at+1, len(text))
			return cells
		}
		at = s.pastPadding(at + 1)
	}
}

// cellEnd returns the place of the next separator or line break. It looks at eight bytes at a time.
func cellEnd(text string, at int, separator, other byte) int {
	const ones = 0x0101010101010101
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		a, b, c := word^(ones*uint64(separator)), word^(ones*uint64(other)), word^(ones*'\n')
		if zeros := ((a-ones)&^a | (b-ones)&^b | (c-ones)&^c) & (ones << 7); zeros != 0 { // the first mark is never false
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	for at < len(text) && text[at] != separator && text[at] != '\n' && text[at] != other {
		at++
	}
	return at
}

func (s *rowScanner) pastPadding(at int) int {
	for at < len(s.text) && (s.text[at] == ' ' || s.text[at] == '\t' && s.separator != '\t') {
		at++
	}
	return at
}

// unquote reads the cell whose quote opens at start. Quotes that do not enclose a
// whole cell are ordinary characters.
func (s *rowScanner) unquote(start int) (cell string, end int, ok bool) {
	for end = start + 1; ; end++ {
		i := strings.IndexByte(s.text[end:], '"')
		if i < 0 {
			return "", start, false
		}
		if end += i + 1; end == len(s.text) || s.text[end] != '"' {
			break
		}
	}
	if after := s.pastPadding(end); s.separator != ' ' && after < len(s.text) {
		if c := s.text[after]; c != s.separator && c != '\r' && c != '\n' {
			return "", start, false
		}
	}
	return strings.ReplaceAll(s.text[start+1:end-1], `""`, `"`), end, true
}

// filled returns cells without the empty ones at the end.
func filled(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
