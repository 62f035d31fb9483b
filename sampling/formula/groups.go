package formula

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/internal/graph"
)

// A column of text, or the result of factor, numbers some groups from 1, as a factor does in R. The groups' names are its levels.

type groupFacts struct {
	groups    []string // that the values number
	isText    bool     // so the values are no numbers to compute with
	numbering []string // the groups of the vector's first index
	labels    []string // of its elements; empty, but not nil, if two indices disagree on them
}

// gather keeps what the values number.
func (c *binder) gather(from *term, s shape, indices []int) *term {
	t := c.Gather(from, s, indices)
	c.about(t).groups, c.about(t).isText = c.about(from).groups, c.about(from).isText
	return t
}

// factor numbers the distinct values of data from 1, in rising order.
func (c *binder) factor(_ *node, args []argument) *term {
	x := args[0]
	if !x.IsData() {
		return c.refuse(x, "groups cannot depend on parameters; compute them from data")
	}
	return c.numbered(x, lists.Distinct(x.Values))
}

// numbered gives each element its place among some distinct values.
func (c *binder) numbered(x argument, distinct []float64) *term {
	if !c.Fits(x.Size()) {
		return graph.Unknown()
	}
	t := graph.Data(x.Shape, make([]float64, x.Size()))
	for i, v := range x.Values {
		rank, found := slices.BinarySearch(distinct, v)
		if !found {
			return c.refuse(x, "%s, which is a group that the fit never saw; leave out that row", x.describe(i))
		}
		t.Values[i] = float64(rank + 1)
	}
	groups := make([]string, min(len(distinct), MaxColumns))
	for i := range groups {
		groups[i] = strconv.FormatFloat(distinct[i], 'f', -1, 64)
		if wholeWithin(distinct[i], 1, len(x.groups)) {
			groups[i] = x.groups[int(distinct[i])-1]
		}
	}
	c.about(t).groups = groups
	return t
}

// warnOfTwins looks for two cells of a column of text that were likely meant to be one group.
func (c *binder) warnOfTwins(column *node, levels []string) {
	seen := map[string]string{}
	for _, level := range levels {
		key := strings.TrimRight(strings.ToLower(norm.NFKC.String(level)), " .")
		if twin, ok := seen[key]; ok {
			c.Warn(TwinGroups, column.At, "%s has both %+.40q and %+.40q, which count as two groups; if they are one, spell them alike",
				column.Text, twin, level)
			return
		}
		seen[key] = level
	}
}

// label notes that a vector has an element for each level, as do those that it is computed from element by element.
func (c *binder) label(t *term, levels []string) {
	f := c.about(t)
	switch {
	case len(t.Shape) != 1 || t.Size() != len(levels):
		return
	case f.labels == nil:
		f.labels = levels
	case len(f.labels) == 0 || slices.Equal(f.labels, levels):
		return
	default:
		f.labels = []string{}
	}
	for _, arg := range t.Args {
		if t.IsElementwise() {
			c.label(arg, levels)
		}
	}
}

// wordsAmong lists the levels that are not numbers, which are what made a column text.
func wordsAmong(levels []string) string {
	words := slices.DeleteFunc(slices.Clone(levels), func(level string) bool {
		_, err := strconv.ParseFloat(level, 64)
		return err == nil
	})
	if len(words) == 0 {
		words = levels
	}
	return phrase.List(words)
}

// shareLevels numbers alike the columns of text that index one vector, as in skill[home] - skill[away].
// Each would else number its own cells, and a team that one lacks would shift the others.
func shareLevels(data datasets.Variables, indexers map[string][]string) datasets.Variables {
	data = maps.Clone(data)
	for changed := true; changed; {
		changed = false
		for _, vector := range keys(indexers) {
			names := indexers[vector]
			for i, name := range names {
				for _, earlier := range names[:i] {
					if a, b := data[earlier], data[name]; overlap(a.Levels, b.Levels) {
						levels := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Levels, b.Levels))))
						data[earlier], data[name] = renumbered(a, levels), renumbered(b, levels)
						changed = true
					}
				}
			}
		}
	}
	return data
}

// overlap reports whether two lists have a level in common, but are not the same.
func overlap(a, b []string) bool {
	if len(b) == 0 || slices.Equal(a, b) {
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
	earlier, groups := base.numbering, index.groups
	if earlier == nil {
		base.numbering = groups
	} else if n := min(len(earlier), len(groups)); overlap(earlier, groups) && !slices.Equal(earlier[:n], groups[:n]) {
		c.refuse(index, "%s numbers its groups in another way than the earlier index of %s does; "+
			"number both at once, as in g = factor(append_row(a, b)), and take slices of g", index.from.Label(), base.from.Label())
	}
}
