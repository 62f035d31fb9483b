package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
)

const mostRows = 50 // of the table, unless --show names more

// withFlags adds to the library's advice the flags that follow it.
var withFlags = strings.NewReplacer(
	"target acceptance to 0.95 or more", "target acceptance (--acceptance 0.95 or more)",
	"at a target acceptance of 0.95", "with --acceptance 0.95",
	"a prior or a start.", "a prior or --init.",
	"Raise the limit", "Raise --max-depth",
)

// selection is columns of the draws, with those that most deserve a row first.
type selection []int

func variableOf(name string) string {
	variable, _, _ := strings.Cut(name, "[")
	return variable
}

// selectNames returns the wanted names or variables, or all. Every variable's first element comes before any second.
func selectNames(names, wanted []string) (selection, error) {
	var chosen selection
	var variables []string
	place, counts := make([]int, len(names)), map[string]int{}
	all := len(wanted) == 0 || slices.Contains(wanted, "all")
	for i, name := range names {
		variable := variableOf(name)
		if counts[variable] == 0 {
			variables = append(variables, variable)
		}
		place[i] = counts[variable]
		if counts[variable]++; all || slices.Contains(wanted, name) || slices.Contains(wanted, variable) {
			chosen = append(chosen, i)
		}
	}
	for _, name := range wanted {
		if name != "all" && counts[name] == 0 && !slices.Contains(names, name) {
			return nil, usagef("--show %s names nothing that the model reports; it has %s", name, shortList(variables))
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int { return place[a] - place[b] })
	return chosen, nil
}

func (s selection) first(n int) selection { return s[:min(len(s), n)] }

// fit returns at most n columns in the model's order, with a quarter of the room for those of the highest R-hat.
func (s selection) fit(n int, summaries []diagnose.Summary) []int {
	kept, rest := s.first(n-n/4), slices.Clone(s[len(s.first(n-n/4)):])
	badness := func(i int) float64 {
		if math.IsNaN(summaries[i].Mean) {
			return math.Inf(1)
		}
		return summaries[i].Rhat
	}
	slices.SortStableFunc(rest, func(a, b int) int { return cmp.Compare(badness(b), badness(a)) })
	return slices.Sorted(slices.Values(slices.Concat(kept, rest.first(n/4))))
}

type parameterJSON struct {
	Name    string  `json:"name"`
	Mean    float64 `json:"mean"`
	SD      float64 `json:"sd"`
	MCSE    float64 `json:"mcse"`
	ESSBulk float64 `json:"ess_bulk"`
	ESSTail float64 `json:"ess_tail"`
	Rhat    float64 `json:"rhat"`
	Q5      float64 `json:"q5"`
	Median  float64 `json:"median"`
	Q95     float64 `json:"q95"`
	Level   string  `json:"level,omitempty"`
}

func (c *chainJob) levelOf(name string) string {
	if c.level == nil {
		return ""
	}
	return c.level(name)
}

// label is a name with its level, such as a[2] "north".
func (c *chainJob) label(name string) string {
	if level := c.levelOf(name); level != "" {
		return fmt.Sprintf("%s %.24q", name, level)
	}
	return name
}

func (c *chainJob) report(g *globals, r *mcmc.Result, shown selection) error {
	warnings := []string{}
	for _, warning := range r.Warnings {
		warnings = append(warnings, withFlags.Replace(warning))
	}
	var err error
	if g.JSON {
		err = g.report(c.json(r, warnings), "")
	} else {
		err = g.report(nil, c.table(r, shown))
	}
	for _, warning := range warnings {
		g.note("Warning: %s", warning)
	}
	return err
}

func (c *chainJob) json(r *mcmc.Result, warnings []string) map[string]any {
	parameters, statuses, stuck := make([]parameterJSON, len(r.Parameters)), make([]string, len(r.Parameters)), []int{}
	for i, s := range r.Parameters {
		parameters[i] = parameterJSON{s.Name, s.Mean, s.SD, s.MCSE, s.ESSBulk, s.ESSTail, s.Rhat, s.Q5, s.Median, s.Q95, c.levelOf(s.Name)}
		if statuses[i] = "ok"; s.SD == 0 {
			statuses[i] = "constant"
		} else if finite(s.MCSE+s.ESSBulk+s.ESSTail+s.Rhat) == nil {
			statuses[i] = "not defined: see the warnings"
		}
	}
	for _, chain := range r.Stuck {
		stuck = append(stuck, chain+1)
	}
	fields := map[string]any{
		"parameters": parameters, "statuses": statuses, "warnings": warnings, "batched": r.Batched,
		"sampler": c.sampler, "chains": c.Chains, "warmup": c.warmup(), "draws": c.Draws, "thin": c.thin(),
		"acceptance": r.Acceptance, "divergences": r.Divergent, "at_depth_limit": r.Saturated, "stuck_chains": stuck,
		"bfmi": numbers(r.BFMI), "step_size": r.Step, "metric": r.Metric, "evaluations": r.Evaluations,
		"modes": modesJSON(r.Modes), "stranded_chains": r.Stranded,
	}
	maps.Copy(fields, c.fields)
	return fields
}

func (c *chainJob) table(r *mcmc.Result, shown selection) string {
	room := mostRows
	if len(c.Show) > 0 {
		room = len(shown)
	}
	rows, width := pick(r.Parameters, shown.fit(room, r.Parameters)), 0
	for _, s := range rows {
		width = max(width, len([]rune(c.label(s.Name))))
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 0, ' ', tabwriter.AlignRight)
	line := func(name string, cells ...string) {
		_, _ = fmt.Fprintf(w, "%-*s\t  %s\t\n", width, name, strings.Join(cells, "\t  "))
	}
	line("", "mean", "sd", "5%", "50%", "95%", "mcse", "ess_bulk", "ess_tail", "rhat")
	for _, s := range rows {
		round := rounding(s)
		line(c.label(s.Name), round(s.Mean), round(s.SD), round(s.Q5), round(s.Median), round(s.Q95),
			twoDigits(s.MCSE), cell(s.ESSBulk, 'f', 0), cell(s.ESSTail, 'f', 0), cell(s.Rhat, 'f', 3))
	}
	_ = w.Flush() // a Builder cannot fail
	if len(rows) < len(shown) {
		fmt.Fprintf(&text, "These are %d of %s: the first, and those of the highest R-hat. --show all or --json gives the rest.\n", len(rows), plural(len(shown), "value"))
	}
	text.WriteString(c.modesTable(r, shown))
	draws := plural(c.Draws, "draw")
	if c.thin() > 1 {
		draws += ", one in " + plural(c.thin(), "iteration") + ","
	}
	fmt.Fprintf(&text, "\n%s, %s of %s after %d of warm-up. Acceptance %.2f, %s, step size %.3g, %s metric.",
		c.sampler, plural(c.Chains, "chain"), draws, c.warmup(), r.Acceptance, plural(int(r.Divergent), "divergence"), r.Step, r.Metric)
	if r.Batched {
		text.WriteString("\nThe draws were too many to hold, so the quantiles and diagnostics are close estimates from running sums.")
	}
	return text.String() + c.remark
}

// cell writes a number, or a dash if there is none.
func cell(x float64, format byte, digits int) string {
	if math.IsNaN(x) {
		return "-"
	}
	return strconv.FormatFloat(x, format, digits, 64)
}

func twoDigits(x float64) string {
	if x >= 1e-4 && x < 1e6 {
		return cell(x, 'f', max(0, 1-int(math.Floor(math.Log10(x)))))
	}
	return cell(x, 'g', 2)
}

// rounding returns how to write a summary's values: to the first digit of their error, and three of their spread.
func rounding(s diagnose.Summary) func(float64) string {
	fine := min(s.SD, s.Q95-s.Q5) / 100
	if s.MCSE > 0 {
		fine = min(fine, s.MCSE)
	}
	place := math.Floor(math.Log10(fine))
	return func(x float64) string {
		switch size := math.Log10(math.Abs(x)); {
		case finite(place) == nil || size-place > 9 && size > 7:
			return cell(x, 'g', 6)
		case place < -7 || size > 9:
			return cell(x, 'e', int(max(2, min(9, math.Floor(size)-place))))
		}
		return cell(x, 'f', int(max(0, -place)))
	}
}

func (c *chainJob) plot(recorder *chart.Recorder, r *mcmc.Result, recorded selection, wanted int) error {
	var rows []chart.Row
	for _, i := range recorded.fit(chart.MaxRows, r.Parameters) {
		s := r.Parameters[i]
		note := "R-hat " + cell(s.Rhat, 'f', 3)
		if s.ESSBulk > 0 {
			note += ", " + plural(int(s.ESSBulk), "effective draw")
		}
		rows = append(rows, chart.Row{Column: i, Name: c.label(s.Name), Note: note})
	}
	title := fmt.Sprintf("%s: %s, %s", filepath.Base(c.model), c.sampler, plural(c.Chains, "chain"))
	if len(rows) < wanted {
		title += fmt.Sprintf(", %d of %s", len(rows), plural(wanted, "value"))
	}
	return recorder.Traces(c.Plot, title, rows)
}
