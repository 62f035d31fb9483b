package formula

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets"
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

// shareLevels numbers alike the columns of text that index one vector, as in skill[home] - skill[away].
// Each would else number its own cells, and a team that one lacks would shift the others.
func shareLevels(data datasets.Variables, indexers [][]string) datasets.Variables {
	data = maps.Clone(data)
	for changed := true; changed; {
		changed = false
		for _, names := range indexers {
			names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return data[name].Levels == nil })
			for i, name := range names {
				for _, earlier := range names[:i] {
					if a, b := data[earlier], data[name]; differ(a.Levels, b.Levels) {
						levels := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Levels, b.Levels))))
						data[earlier], data[name], changed = renumbered(a, levels), renumbered(b, levels), true
					}
				}
			}
		}
	}
	return data
}

// differ reports whether two lists have a level in common, but are not the same.
func differ(a, b []string) bool {
	if slices.Equal(a, b) {
		return false
	}
	has := map[string]bool{}
	for _, level := range a {
		has[level] = true
	}
	return slices.ContainsFunc(b, func(level string) bool { return has[level] })
}

// renumbered numbers a column by sorted levels that include its own.
func renumbered(v datasets.Variable, levels []string) datasets.Variable {
	values := slices.Clone(v.Values)
	for i, x := range values {
		if wholeWithin(x, 1, len(v.Levels)) {
			rank, _ := slices.BinarySearch(levels, v.Levels[int(x)-1])
			values[i] = float64(rank + 1)
		}
	}
	v.Values, v.Levels = values, levels
	return v
}

// checkNumbering refuses an index that numbers a vector's groups in another way than an earlier one did.
func (c *binder) checkNumbering(base, index argument) {
	earlier, groups := c.numberings[base.term], index.groups
	if earlier == nil {
		c.numberings[base.term] = groups
	} else if n := min(len(earlier), len(groups)); differ(earlier, groups) && !slices.Equal(earlier[:n], groups[:n]) {
		c.refuse(index, "%s numbers its groups in another way than the earlier index of %s does; number both at once, as in g = factor(append_row(a, b)), and take slices of g",
			index.from.label(), base.from.label())
	}
}
