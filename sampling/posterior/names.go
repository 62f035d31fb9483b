package posterior

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/mcmc"
)

// listedName matches one name of a list. So Sigma[1,2] is whole again after a flag has been split at its commas.
var listedName = regexp.MustCompile(`(?:[^,\[]|\[[^\]]*\]?)+`)

// selectNames returns the places of the wanted names or variables, or of all. Those that
// most deserve a row come first: every variable's first element is before any second.
func selectNames(names, wanted []string) (chosen []int, err error) {
	var variables []string
	wanted = listedName.FindAllString(strings.Join(wanted, ","), -1)
	element, counts := make([]int, len(names)), map[string]int{}
	all := len(wanted) == 0 || slices.Contains(wanted, "all")
	for i, name := range names {
		variable := variableOf(name, "[")
		if counts[variable] == 0 {
			variables = append(variables, variable)
		}
		element[i] = counts[variable]
		counts[variable]++
		if all || slices.Contains(wanted, name) || slices.Contains(wanted, variable) {
			chosen = append(chosen, i)
		}
	}
	for _, name := range wanted {
		if name != "all" && counts[name] == 0 && !slices.Contains(names, name) {
			return nil, advice.Usagef("%v names nothing that the model reports; it has %s",
				advice.Option("Show").To(name), phrase.List(variables))
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int { return element[a] - element[b] })
	return chosen, nil
}

func firstOf[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// fit returns at most n of some places in the model's order, with a quarter of the room for those of the highest R-hat.
func (f *Fit) fit(places []int, n int) []int {
	kept := firstOf(places, n-n/4)
	rest := slices.Clone(places[len(kept):])
	badness := func(i int) float64 {
		if math.IsNaN(f.Parameters[i].Mean) {
			return math.Inf(1)
		}
		return f.Parameters[i].Rhat
	}
	slices.SortStableFunc(rest, func(a, b int) int { return cmp.Compare(badness(b), badness(a)) })
	return slices.Sorted(slices.Values(slices.Concat(kept, firstOf(rest, n/4))))
}

// Rows returns the places of the names for a table, and how many it would have with more room. Output.Show overrides the room.
func (f *Fit) Rows(room int) (places []int, of int) {
	if len(f.Output.Show) > 0 {
		room = len(f.shown)
	}
	return f.fit(f.shown, room), len(f.shown)
}

// ModeColumns returns the places of up to n of the shown names that best tell the modes apart, in the model's order.
func (f *Fit) ModeColumns(n int) []int {
	shown := slices.Sorted(slices.Values(f.shown))
	places := slices.DeleteFunc(mcmc.Telling(f.Modes), func(i int) bool {
		_, found := slices.BinarySearch(shown, i)
		return !found
	})
	return slices.Sorted(slices.Values(firstOf(places, n)))
}

// Level returns the cell of a column of text that an element stands for, if there is one.
func (f *Fit) Level(name string) string {
	if f.Output.level == nil {
		return ""
	}
	return f.Output.level(name)
}

// Label returns a name with its level, such as a[2] "north".
func (f *Fit) Label(name string) string { return label(name, f.Output.level) }

func label(name string, level func(name string) string) string {
	if level != nil && level(name) != "" {
		return fmt.Sprintf("%s %.24q", name, level(name))
	}
	return name
}
