// Package phrase words counts and lists for messages.
package phrase

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mote/mote/internal/printable"
)

// MostShown is how many names a list, a printed matrix or a bar chart holds.
const MostShown = 20

// Count returns "1 step" or "1,000 steps".
func Count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, Plural(noun))
}

// Plural returns the word for several.
func Plural(noun string) string {
	if strings.HasSuffix(noun, "series") {
		return noun
	}
	return english.PluralWord(2, noun, "")
}

// List joins the first names with commas, on one line, and counts the rest.
func List(names []string) string {
	if more := len(names) - MostShown; more > 0 {
		return fmt.Sprintf("%s and %d more", List(names[:MostShown]), more)
	}
	return printable.Line(strings.Join(names, ", "))
}

// Numbered names n columns: the noun alone, or with numbers from 1.
func Numbered(noun string, n int) []string {
	if n == 1 {
		return []string{noun}
	}
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(noun, "_", i+1)
	}
	return names
}

// Affixed returns each name between a prefix and a suffix.
func Affixed(prefix string, names []string, suffix string) []string {
	longer := make([]string, len(names))
	for i, name := range names {
		longer[i] = prefix + name + suffix
	}
	return longer
}
