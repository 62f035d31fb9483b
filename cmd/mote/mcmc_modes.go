package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
)

type modeJSON struct {
	Mass   float64   `json:"mass"`
	Chains int       `json:"chains"`
	Mean   []float64 `json:"mean"`
	SD     []float64 `json:"sd"`
}

func modesJSON(modes []mcmc.Mode) []modeJSON {
	list := make([]modeJSON, len(modes))
	for k, m := range modes {
		list[k] = modeJSON(m)
	}
	return list
}

// modesTable has a row for each mode, and a column for each of the shown names that best tell them apart.
func (c *chainJob) modesTable(r *mcmc.Result, shown selection) string {
	const mostColumns = 4
	if r.Modes == nil {
		return ""
	}
	isShown := make([]bool, len(r.Names))
	for _, i := range shown {
		isShown[i] = true
	}
	columns := slices.Sorted(slices.Values(selection(slices.DeleteFunc(mcmc.Telling(r.Modes), func(i int) bool { return !isShown[i] })).first(mostColumns)))
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	cells := []string{"mode", "mass", "chains"}
	for _, i := range columns {
		cells = append(cells, c.label(r.Names[i]))
	}
	_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	for k, m := range r.Modes {
		cells = []string{fmt.Sprint(k + 1), twoDigits(100*m.Mass) + "%", fmt.Sprint(m.Chains)}
		for _, i := range columns {
			// A mode's figures are good to about a tenth of its spread, and rounding goes to a hundredth of what it is given.
			round := rounding(diagnose.Summary{SD: 10 * m.SD[i], Q95: 10 * m.SD[i]})
			cells = append(cells, round(m.Mean[i])+" ± "+round(m.SD[i]))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a Builder cannot fail
	return "\nThe table above mixes these modes by their chains:\n" + text.String()
}
