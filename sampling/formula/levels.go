package formula

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// warnOfTwins looks for two cells of a column of text that were likely meant to be one group.
func (c *binder) warnOfTwins(column *node, levels []string) {
	seen := map[string]string{}
	for _, level := range levels {
		key := strings.TrimRight(strings.ToLower(norm.NFKC.String(level)), " .")
		if twin, ok := seen[key]; ok {
			c.warn(column.at, "%s has both %+.40q and %+.40q, which count as two groups; if they are one, spell them alike", column.text, twin, level)
			return
		}
		seen[key] = level
	}
}

// label notes that a vector has an element for each level, as do those that it is computed from element by element.
// One that columns with other levels index is left with none.
func (c *binder) label(t *term, levels []string) {
	known, ok := c.levels[t]
	if ok && (known == nil || slices.Equal(known, levels)) || t.size() != len(levels) || len(t.shape) != 1 {
		return
	}
	if c.levels[t] = levels; ok {
		c.levels[t] = nil
	}
	for _, arg := range t.args {
		if t.kind == applyTerm || t.kind == choiceTerm {
			c.label(arg, levels)
		}
	}
}

// wordsAmong returns the levels that are not numbers, which are what made a column text.
func wordsAmong(levels []string) []string {
	words := slices.DeleteFunc(slices.Clone(levels), func(level string) bool {
		_, err := strconv.ParseFloat(level, 64)
		return err == nil
	})
	if len(words) == 0 {
		return levels
	}
	return words
}
