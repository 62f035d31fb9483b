package formula

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxNameBytes = 100

type tokenKind int

const (
	symbolToken tokenKind = iota
	numberToken
	nameToken
)

type token struct {
	kind     tokenKind
	text     string
	at       position
	depth    int // of the brackets round it
	from, to int // its bytes in the text
}

func (t token) is(symbols ...string) bool {
	return t.kind == symbolToken && slices.Contains(symbols, t.text)
}

func (t token) startsValue() bool { return t.kind != symbolToken || t.is("(", "[") }
func (t token) endsValue() bool   { return t.kind != symbolToken || t.is(")", "]") }

var lexeme = regexp.MustCompile(`^(?:` +
	`((?:\d+\.?\d*|\.\d+)(?:[eE][-+−]?\d+)?)|` +
	`([\pL_][\pL\p{Mn}\d_]*(?:\.[\pL\d_]+)*|∞|` + "`[^`\\pC]+`" + `)|` +
	`\r\n|#[^\r\n]*|[-+*/<>=!]=|\*\*|&&|\|\||/[/*]|\.[*/^]|%\*%|(?s:.))`)

var symbols = strings.Fields("+ - * / ^ < > <= >= == != && || ? : , | ( ) [ ] = += ~")

// respelt are other ways to write a symbol, most of them a word processor's.
var respelt = map[string]string{
	"−": "-", "–": "-", "‐": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=",
	"∼": "~", "˜": "~", "～": "~", "**": "^", "and": "&&", "or": "||", "\r\n": "\n", "\r": "\n", "\u2028": "\n", "\ufeff": " ", "\u200b": " ",
}

// foreign is advice on the symbols of other languages.
var foreign = map[string]string{
	`" “ ” ‘ ’ '`: "write a name without quotes, or between backquotes if it has spaces",
	"`":           "close the name with a second backquote",
	"// /*":       "start a comment with #; for whole division write floor(a / b)",
	".* ./ .^":    "leave out the point: arithmetic is element by element",
	"@ %*%":       "write dot(X, b)",
	"%":           "write a - b * floor(a / b)",
	"!":           "write not(x), or lgamma(n + 1) for the log of a factorial",
	"$":           "a column of data goes by its own name, so remove it and what comes before",
	"&":           "write &&",
	"{ }":         "there are no blocks or loops: a statement acts on whole vectors",
	"-= *= /=":    "only target changes, by +=",
	"² ³":         "write a power with ^",
	"√":           "write sqrt(x)",
	"\\":          "a statement continues after an operator or inside brackets",
	"\ufffd \x00": "save the file as UTF-8 text",
}

func adviceOn(symbol string) string {
	return cmp.Or(lookUp(foreign, strings.ToValidUTF8(symbol, "\ufffd")), "remove it")
}

// scanner cuts text into the tokens of each statement.
type scanner struct {
	*faults
	statements [][]token
	current    []token
	open       []token // brackets
}

func scan(f *faults, text string) [][]token {
	s, at, size := scanner{faults: f}, position{1, 1}, len(text)
	if len(text) > MaxBytes {
		f.fail(at, "the text is longer than %d bytes; give numbers as data, and use vectors", MaxBytes)
	}
	for text != "" && f.err == nil {
		match := lexeme.FindStringSubmatch(text)
		t := token{text: cmp.Or(respelt[match[0]], match[0]), at: at, from: size - len(text), to: size - len(text) + len(match[0])}
		switch {
		case match[1] != "":
			t.kind, t.text = numberToken, strings.ReplaceAll(t.text, "−", "-")
		case match[2] == t.text:
			t.kind, t.text = nameToken, strings.Trim(t.text, "`")
		}
		s.add(t)
		if text, at.column = text[len(match[0]):], at.column+utf8.RuneCountInString(match[0]); t.is("\n") {
			at = position{at.line + 1, 1}
		}
	}
	s.end()
	return s.statements
}

func (s *scanner) add(t token) {
	switch first, _ := utf8.DecodeRuneInString(t.text); {
	case t.kind == nameToken && len(t.text) > maxNameBytes:
		s.fail(t.at, "a name may have %d bytes at most; shorten it", maxNameBytes)
	case t.kind != symbolToken:
	case t.is(";"), t.is("\n") && len(s.open) == 0 && len(s.current) > 0 && s.current[len(s.current)-1].endsValue():
		s.end()
		return
	case first == '#', unicode.IsSpace(first):
		return
	case !t.is(symbols...):
		s.fail(t.at, "formulas have no %q; %s", t.text, adviceOn(t.text))
		s.nameForeign(append(s.current, t))
	case t.is(")", "]"):
		s.closeBracket(t)
	}
	t.depth = len(s.open)
	s.current = append(s.current, t)
	if t.is("(", "[") {
		if s.open = append(s.open, t); len(s.open) > MaxNesting {
			s.fail(t.at, "brackets nest more than %d deep; define the inner part on a line of its own", MaxNesting)
		}
	}
}

var closing = map[string]string{"(": ")", "[": "]"}

func (s *scanner) closeBracket(t token) {
	if len(s.open) == 0 {
		s.fail(t.at, "this %s closes no bracket; remove it", t.text)
		return
	}
	if last := s.open[len(s.open)-1]; closing[last.text] != t.text {
		s.fail(last.at, "this %s is closed by %s; close it with %s", last.text, t.text, closing[last.text])
	}
	s.open = s.open[:len(s.open)-1]
}

func (s *scanner) end() {
	if len(s.open) > 0 {
		s.fail(s.open[0].at, "this %s is never closed; add %s", s.open[0].text, closing[s.open[0].text])
	}
	if s.current != nil {
		s.statements, s.current = append(s.statements, s.current), nil
	}
}
