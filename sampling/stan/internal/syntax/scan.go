package syntax

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mote/mote/sampling/internal/source"
)

// MaxBytes bounds the text of a program, with all that it includes.
const MaxBytes = 4 << 20

// Includer returns the text of the file that another includes under some name, and that file's own name.
type Includer func(from, name string) (file, text string, err error)

type tokenKind int

const (
	symbolToken tokenKind = iota
	nameToken
	numberToken
	stringToken
	endToken
)

type token struct {
	Place
	kind tokenKind
	text string
}

// symbols has each before any that it begins with.
var symbols = strings.Fields(`%/% .*= ./= .* ./ .^ += -= *= /= <= >= == != && || + - * / % \ ^ ' ! < > = ~ ? : ; , | ( ) [ ] { }`)

var (
	numberPattern  = regexp.MustCompile(`^(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)([eE][-+]?\d+)?`)
	includePattern = regexp.MustCompile(`^#include\s+(?:"([^"\n]*)"|<([^>\n]*)>|'([^'\n]*)'|(\S+))`)
)

type scanner struct {
	include Includer
	tokens  []token
	open    []string // the files that are being read
	bytes   int
}

func isLetter(c byte) bool { return 'a' <= c|' ' && c|' ' <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// scan adds the tokens of a file, and returns the place of its end.
func (s *scanner) scan(file, text string) Place {
	at := Place{file, source.Start}
	const leastCharge = 1 << 10 // so that many small files pass the limit too
	s.bytes += max(len(text), leastCharge)
	if s.bytes > MaxBytes {
		at.Failf("the program, with what it includes, is longer than %d bytes", MaxBytes)
	}
	s.open = append(s.open, file)
	for text != "" {
		n := s.next(at, text)
		for i, c := range text[:n] {
			at.Column++
			if c == '\n' || c == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
				at.Line, at.Column = at.Line+1, 1
			}
		}
		text = text[n:]
	}
	s.open = s.open[:len(s.open)-1]
	return at
}

// next takes what a text begins with, and returns its length.
func (s *scanner) next(at Place, text string) int {
	add := func(kind tokenKind, n int) int {
		s.tokens = append(s.tokens, token{at, kind, text[:n]})
		return n
	}
	switch c := text[0]; {
	case strings.IndexByte(" \t\r\n\f", c) >= 0:
		return 1
	case c == '#' && includePattern.MatchString(text):
		match := includePattern.FindStringSubmatch(text)
		s.scanIncluded(at, strings.Join(match[1:], ""))
		return len(match[0])
	case c == '#', strings.HasPrefix(text, "//"):
		if n := strings.IndexAny(text, "\r\n"); n >= 0 {
			return n
		}
		return len(text)
	case strings.HasPrefix(text, "/*"):
		n := strings.Index(text[2:], "*/")
		if n < 0 {
			at.Failf("this comment never ends; close it with */")
		}
		return n + 4
	case c == '"':
		n := strings.IndexAny(text[1:], "\"\n")
		if n < 0 || text[1+n] != '"' {
			at.Failf(`this string does not end on its line; close it with "`)
		}
		return add(stringToken, n+2)
	case isLetter(c):
		n := 1
		for n < len(text) && (isLetter(text[n]) || isDigit(text[n]) || text[n] == '_') {
			n++
		}
		return add(nameToken, n)
	case isDigit(c), c == '.' && len(text) > 1 && isDigit(text[1]):
		return add(numberToken, len(numberPattern.FindString(text)))
	}
	i := slices.IndexFunc(symbols, func(symbol string) bool { return strings.HasPrefix(text, symbol) })
	if i < 0 {
		c, _ := utf8.DecodeRuneInString(text)
		at.Failf("the character %q may stand only in a comment or a string; remove it", c)
	}
	return add(symbolToken, len(symbols[i]))
}

func (s *scanner) scanIncluded(at Place, name string) {
	file, text, err := s.include(at.File, name)
	if err != nil {
		at.Failf("cannot include %.80q: %v", name, err)
	}
	if slices.Contains(s.open, file) {
		at.Failf("%.80q includes itself; remove this line", name)
	}
	s.scan(file, text)
}
