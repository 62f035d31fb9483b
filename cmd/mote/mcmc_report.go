package main

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/posterior"
)

// reportChains prints a fit. Its sampler may add fields to the JSON, and a remark to the end of the table.
func reportChains(g *globals, f *posterior.Fit, fields map[string]any, remark string) error {
	if f.Stranded > 0 {
		g.note("Warm-up found %s far below the others, weighed the mass where each was, and started again.", phrase.Count(f.Stranded, "chain"))
	}
	object := chainsJSON(f)
	maps.Copy(object, summaryJSON(f))
	maps.Copy(object, fields)
	return g.reportFit(f, object, summaryTable(f)+modesTable(f)+runLine(f)+remark)
}

// reportFit reports any draws, and then their warnings.
func (g *globals) reportFit(f *posterior.Fit, fields map[string]any, text string) error {
	if g.caller != nil {
		g.caller.Chains(f.Layout(), f.Values)
	}
	err := g.report(fields, text)
	g.session().Warn(f.Warnings...)
	return err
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

type modeJSON struct {
	Mass   float64   `json:"mass"`
	Chains int       `json:"chains"`
	Mean   []float64 `json:"mean"`
	SD     []float64 `json:"sd"`
}

// summaryJSON has what any draws have, from whatever source.
func summaryJSON(f *posterior.Fit) map[string]any {
	parameters, statuses := []parameterJSON{}, []string{}
	for _, s := range f.Parameters {
		row := parameterJSON{s.Name, s.Mean, s.SD, s.MCSE, s.ESSBulk, s.ESSTail, s.Rhat, s.Q5, s.Median, s.Q95, f.Level(s.Name)}
		parameters = append(parameters, row)
		status := "ok"
		if s.SD == 0 {
			status = "constant"
		} else if !(s.MCSE+s.ESSBulk+s.ESSTail+s.Rhat < math.Inf(1)) {
			status = "not defined: see the warnings"
		}
		statuses = append(statuses, status)
	}
	return map[string]any{
		"parameters": parameters, "statuses": statuses, "warnings": wordedAll(f.Warnings), "batched": f.Batched,
		"chains": f.Options.Chains, "draws": f.Options.Draws,
	}
}

func chainsJSON(f *posterior.Fit) map[string]any {
	stuck, modes := []int{}, []modeJSON{}
	for _, chain := range f.Stuck {
		stuck = append(stuck, chain+1)
	}
	for _, m := range f.Modes {
		modes = append(modes, modeJSON(m))
	}
	o := f.Options
	return map[string]any{
		"sampler": f.Output.Sampler, "warmup": o.Warmup, "thin": o.Thin,
		"acceptance": f.Acceptance, "divergences": f.Divergent, "at_depth_limit": f.Saturated, "stuck_chains": stuck,
		"bfmi": append([]float64{}, f.BFMI...), "step_size": f.Step, "metric": f.Metric, "evaluations": f.Evaluations,
		"modes": modes, "stranded_chains": f.Stranded,
	}
}

// tableRoom is the rows of a table of names, unless the user says what to show.
const tableRoom = 50

func summaryTable(f *posterior.Fit) string {
	rows, all := f.Rows(tableRoom)
	width := 0
	for _, i := range rows {
		width = max(width, len([]rune(f.Label(f.Names[i]))))
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 0, ' ', tabwriter.AlignRight)
	line := func(name string, cells ...string) {
		_, _ = fmt.Fprintf(w, "%-*s\t  %s\t\n", width, name, strings.Join(cells, "\t  "))
	}
	line("", "mean", "sd", "5%", "50%", "95%", "mcse", "ess_bulk", "ess_tail", "rhat")
	for _, i := range rows {
		s := f.Parameters[i]
		round := rounding(s)
		line(f.Label(s.Name), round(s.Mean), round(s.SD), round(s.Q5), round(s.Median), round(s.Q95),
			twoDigits(s.MCSE), cell(s.ESSBulk, 'f', 0), cell(s.ESSTail, 'f', 0), cell(s.Rhat, 'f', 3))
	}
	_ = w.Flush() // A Builder cannot fail.
	if len(rows) < all {
		fmt.Fprintf(&text, flagged("These are %d of %s: the first, and those of the highest R-hat. --show all or --json gives the rest.\n"),
			len(rows), phrase.Count(all, "value"))
	}
	return text.String()
}

// modesTable has a row for each mode, and a column for each of the names that best tell them apart.
func modesTable(f *posterior.Fit) string {
	if f.Modes == nil {
		return ""
	}
	const room = 4
	columns := f.ModeColumns(room)
	lines := []string{"mode\tmass\tchains"}
	for _, i := range columns {
		lines[0] += "\t" + f.Label(f.Names[i])
	}
	for k, m := range f.Modes {
		line := fmt.Sprintf("%d\t%s%%\t%d", k+1, twoDigits(100*m.Mass), m.Chains)
		for _, i := range columns {
			// A mode's figures are good to about a tenth of its spread, and rounding goes to a hundredth of what it is given.
			round := rounding(diagnose.Summary{SD: 10 * m.SD[i], Q95: 10 * m.SD[i]})
			line += fmt.Sprintf("\t%s ± %s", round(m.Mean[i]), round(m.SD[i]))
		}
		lines = append(lines, line)
	}
	return "\nThe table above mixes these modes by their chains:\n" + aligned(lines) + "\n"
}

func runLine(f *posterior.Fit) string {
	o := f.Options
	draws := phrase.Count(o.Draws, "draw")
	if o.Thin > 1 {
		draws += ", one in " + phrase.Count(o.Thin, "iteration") + ","
	}
	if f.Count == 0 {
		return fmt.Sprintf("\nThe model has no parameters, so these are %s of %s at random.", phrase.Count(o.Chains, "chain"), draws)
	}
	line := fmt.Sprintf("\n%s, %s of %s after %d of warm-up. Acceptance %.2f, %s, step size %.3g, %s metric.",
		f.Output.Sampler, phrase.Count(o.Chains, "chain"), draws, o.Warmup, f.Acceptance, phrase.Count(int(f.Divergent), "divergence"), f.Step, f.Metric)
	if f.Batched {
		line += "\nThe draws were too many to hold, so the quantiles and diagnostics are close estimates from running sums."
	}
	return line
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
		case !(math.Abs(place) < math.Inf(1)) || size-place > 9 && size > 7:
			return cell(x, 'g', 6)
		case place < -7 || size > 9:
			return cell(x, 'e', int(max(2, min(9, math.Floor(size)-place))))
		}
		return cell(x, 'f', int(max(0, -place)))
	}
}
