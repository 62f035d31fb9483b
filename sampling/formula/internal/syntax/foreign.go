package syntax

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/source"
)

// People bring habits from Stan, BUGS, R and Python. A statement that cannot be read is looked
// at again for those, so that its error names the construct and not a symbol inside it.

//go:embed foreign.txt
var foreign string

// Advice returns what foreign.txt says of a word, or "".
func Advice(kind, word string) string {
	for line := range strings.Lines(foreign) {
		head, text, _ := strings.Cut(line, " => ")
		if words := strings.Fields(head); len(words) > 1 && words[0] == kind && slices.Contains(words[1:], word) {
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// blameForeign replaces a fault in some tokens by the construct that they are, if they are one.
func blameForeign(f *source.Faults, tokens []token) {
	if what := foreignConstruct(tokens); what != "" {
		f.Err = f.Errorf(tokens[0].at, "%s", what)
	}
}

func foreignConstruct(tokens []token) string {
	const longestType = 32 // tokens
	if len(tokens) < 2 {
		return ""
	}
	if what := Advice("keyword", tokens[0].text); what != "" && (tokens[1].kind == Name || tokens[1].is("(", "{")) {
		return what
	}
	parts, _ := split(tokens, "=", "~", "+=")
	left := parts[0]
	for i, t := range left[:min(len(left), longestType)] {
		if slices.Contains(Types, t.text) && t.depth == 0 && isType(left, i) && (i != 1 || left[min(2, len(left)-1)].kind != Name) {
			return "a constrained type goes between param and the name; write param " + t.text + " x[K]"
		} else if mend := Advice("type", t.text); t.depth == 0 && mend != "" && isType(left, i) {
			return t.text + " is a type of Stan's, and formulas have none; " + mend
		}
	}
	for i, t := range tokens[:len(tokens)-1] {
		next, third := tokens[i+1], token{kind: symbol}
		if i+2 < len(tokens) {
			third = tokens[i+2]
		}
		switch declares := tokens[0].text == "param"; {
		case t.is("<") && (next.text == "lower" || next.text == "upper") && third.is("="):
			return "<" + next.text + "=…> is Stan's way to write a bound; write param x > a, param x < b or param a < x < b"
		case declares && i > 0 && t.endsValue() && next.text == "in":
			return Advice("infix", "in")
		case !declares && i < len(left) && t.depth == 0 && t.is("<") && next.is("-") && t.to == next.from:
			return Advice("infix", "<-")
		case t.is(")") && (next.text == "T" && third.is("(") || next.text == "I" && third.is("[", "(")):
			return Advice("infix", "T")
		case t.endsValue() && next.text == "for" && next.kind == Name:
			return Advice("infix", "for")
		case t.is("=") && (next.text == "function" || next.text == "lambda") && third.startsValue():
			return Advice("keyword", next.text)
		}
	}
	return ""
}

// isType reports whether a word among some tokens declares a name, as in real x, vector[n] x and param simplex x.
func isType(tokens []token, i int) bool {
	rest := slices.DeleteFunc(slices.Clone(tokens[i+1:]), func(t token) bool { return t.depth > 0 || t.is("[", "]") })
	return len(rest) > 0 && (rest[0].kind == Name || i == 0 && rest[0].is("<")) || i > 1 && tokens[i-1].endsValue()
}
