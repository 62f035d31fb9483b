// Package printable keeps text from users' files from acting on a terminal or breaking a picture.
// It spells each control character as JSON does, such as \u001b for escape, so JSON stays valid.
package printable

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Line escapes every control character, and replaces bytes that are not UTF-8.
func Line(text string) string { return escape(text, "") }

// Text is [Line] for text that is laid out: it keeps its newlines and tabs.
func Text(text string) string { return escape(text, "\n\t") }

func escape(text, kept string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if acts(r) && !strings.ContainsRune(kept, r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// acts reports whether a character is an order and not text, or is one that XML forbids.
func acts(r rune) bool {
	switch {
	case r >= 0x2028 && r <= 0x202e, r >= 0x2066 && r <= 0x2069: // they break a line, or reorder the rest of it
		return true
	case r == 0xfffe, r == 0xffff:
		return true
	}
	return unicode.IsControl(r)
}

// Writer passes each write through [Text]. No write may end inside a character.
type Writer struct{ To io.Writer }

func (w Writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.To, Text(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
