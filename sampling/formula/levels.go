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
