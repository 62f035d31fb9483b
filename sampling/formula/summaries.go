package formula

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

// A formula may centre its data by mean(x), or size a parameter by max(group). The parameters then mean
// what they do only beside those numbers, so a prediction takes them from the fit, and not from its new data.

// Summaries are what a fit found for each call such as mean(x), by its text. That of factor is the distinct values.
type Summaries map[string][]float64

// Summaries returns those that [Formula.BindPredictive] needs.
func (m *Model) Summaries() Summaries { return maps.Clone(m.summaries) }

// summarise binds a call of a function.
func (c *binder) summarise(f function, call *node, args []argument) *term {
	if len(args) != 1 || !args[0].IsData() || !slices.Contains([]string{"mean", "sd", "variance", "min", "max", "factor"}, call.Text) {
		return f.bind(c, call, args)
	}
	x, key := args[0], spelling(call)
	switch fitted := c.summaries[key]; {
	case !c.predicting:
	case len(fitted) > 0 && call.Text == "factor":
		return c.numbered(x, fitted)
	case len(fitted) > 0:
		return graph.Number(fitted[0])
	case x.observed && call.Text != "max":
		c.Warn(Refitted, call.At, "the draws do not record this %s, so it is taken of the data that is given now; "+
			"if that is new, the predictions are wrong, so write the value that the fit had", call.Text)
	}
	t := f.bind(c, call, args)
	found := t.Values
	if call.Text == "factor" {
		found = lists.Distinct(x.Values)
	}
	if c.recurring == nil && !slices.ContainsFunc(found, numeric.NotFinite) { // In a recurrence, the same text has a value for each step.
		c.summaries[key] = found
	}
	return t
}

// spelling returns a text that only the same expression has.
func spelling(n *node) string {
	switch {
	case n == nil:
		return ""
	case n.Kind == syntax.Name:
		return n.Text
	case n.Kind == syntax.Number:
		return fmt.Sprint(n.Value)
	}
	var args []string
	for _, arg := range n.Args {
		args = append(args, spelling(arg))
	}
	head := map[syntax.Kind]string{syntax.Call: n.Text, syntax.Condition: "?", syntax.List: "[]", syntax.Index: "at", syntax.Range: ":"}[n.Kind]
	return head + "(" + strings.Join(args, ", ") + ")"
}
