package syntax

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mote/mote/sampling/internal/source"
)

// Limits on the text. They bound the time, memory and depth of recursion that any input can ask for.
const (
	MaxBytes     = 1 << 20
	MaxNesting   = 64      // of brackets, and of indices in a row
	maxDepth     = 10_000  // of operators
	maxNodes     = 200_000 // in which a < b < c holds b twice
	maxNameBytes = 100
)

type token struct {
	kind     Kind // Number, Name or symbol
	text     string
	at       source.Position
	depth    int // of the brackets round it
	from, to int // its bytes in the text
}

const symbol Kind = -1

func (t token) is(symbols ...string) bool {
	return t.kind == symbol && slices.Contains(symbols, t.text)
}

func (t token) startsValue() bool { return t.kind != symbol || t.is("(", "[") }
func (t token) endsValue() bool   { return t.kind != symbol || t.is(")", "]") }

// lexeme matches a number, a name, or else a comment or a symbol. It knows other languages' symbols too, to advise on them.
var lexeme = regexp.MustCompile(`^(?:` +
	`((?:\d+\.?\d*|\.\d+)(?:[eE][-+−]?\d+)?)|` +
	`([\pL_][\pL\p{Mn}\d_]*(?:\.[\pL\d_]+)*|∞|` + "`[^`\\pC]+`" + `)|` +
	`\r\n|#[^\r\n]*|[-+*/<>=!]=|\*\*|&&|\|\||/[/*]|\.[*/^]|%\*%|(?s:.))`)

var symbols = strings.Fields("+ - * / ^ < > <= >= == != && || ? : , | ( ) [ ] = += ~")

// synonyms are other ways to write a symbol, most of them a word processor's.
var synonyms = map[string]string{
	"−": "-", "–": "-", "‐": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/",
	"≤": "<=", "≥": ">=", "≠": "!=", "∼": "~", "˜": "~", "～": "~", "**": "^", "and": "&&", "or": "||",
	"\r\n": "\n", "\r": "\n", "\u2028": "\n", "\ufeff": " ", "\u200b": " ",
}

var closing = map[string]string{"(": ")", "[": "]"}

type scanner struct {
	*source.Faults
	lines   [][]token
	current []token
	open    []token // brackets
}

// scan cuts a text into the tokens of each statement, whose brackets balance.
func scan(f *source.Faults, text string) [][]token {
	if len(text) > MaxBytes {
		f.Fail(source.Start, "the text is longer than %d bytes; give numbers as data, and use vectors", MaxBytes)
	}
	s := scanner{Faults: f}
	for at, from := source.Start, 0; from < len(text) && f.Err == nil; {
		match := lexeme.FindStringSubmatch(text[from:])
		t := token{kind: symbol, text: cmp.Or(synonyms[match[0]], match[0]), at: at, from: from, to: from + len(match[0])}
		if match[1] != "" {
			t.kind, t.text = Number, strings.ReplaceAll(t.text, "−", "-")
		} else if match[2] == t.text {
			t.kind, t.text = Name, strings.Trim(t.text, "`")
		}
		s.add(t)
		from = t.to
		at.Column += utf8.RuneCountInString(match[0])
		if t.is("\n") {
			at = source.Position{Line: at.Line + 1, Column: 1}
		}
	}
	s.endLine()
	return s.lines
}

func (s *scanner) add(t token) {
	switch first, _ := utf8.DecodeRuneInString(t.text); {
	case t.kind == Name && len(t.text) > maxNameBytes:
		s.Fail(t.at, "a name may have %d bytes at most; shorten it", maxNameBytes)
	case t.kind != symbol:
	case t.is(";"), t.is("\n") && len(s.open) == 0 && len(s.current) > 0 && s.current[len(s.current)-1].endsValue():
		s.endLine()
		return
	case first == '#', unicode.IsSpace(first):
		return
	case first == utf8.RuneError, first == 0:
		s.Fail(t.at, "formulas have no %q; save the file as UTF-8 text", t.text)
	case !t.is(symbols...):
		s.Fail(t.at, "formulas have no %q; %s", t.text, cmp.Or(Advice("symbol", t.text), "remove it"))
		blameForeign(s.Faults, append(s.current, t))
	case t.is(")", "]"):
		s.closeBracket(t)
	}
	t.depth = len(s.open)
	s.current = append(s.current, t)
	if t.is("(", "[") {
		s.open = append(s.open, t)
	}
	if len(s.open) > MaxNesting {
		s.Fail(t.at, "brackets nest more than %d deep; define the inner part on a line of its own", MaxNesting)
	}
}

func (s *scanner) closeBracket(t token) {
	if len(s.open) == 0 {
		s.Fail(t.at, "this %s closes no bracket; remove it", t.text)
		return
	}
	if last := s.open[len(s.open)-1]; closing[last.text] != t.text {
		s.Fail(last.at, "this %s is closed by %s; close it with %s", last.text, t.text, closing[last.text])
	}
	s.open = s.open[:len(s.open)-1]
}

func (s *scanner) endLine() {
	if len(s.open) > 0 {
		s.Fail(s.open[0].at, "this %s is never closed; add %s", s.open[0].text, closing[s.open[0].text])
	}
	if s.current != nil {
		s.lines = append(s.lines, s.current)
		s.current = nil
	}
}
