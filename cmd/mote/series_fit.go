package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/ssm"
)

// fitFlags is the flags of the verbs that estimate a model.
type fitFlags struct {
	Iterations *int     `placeholder:"N" help:"Stop after this many iterations (default: 1000)."`
	Tolerance  *float64 `placeholder:"X" help:"Stop when the log-likelihood has less than this to gain for each step of the data (default: 1e-10)."`
	Out        string   `placeholder:"MODEL.json" help:"Write the model here."`
	Plot       string   `placeholder:"FILE" help:"Draw the data under the fitted model to this .png or .svg."`
}

func (f *fitFlags) check(kind string, holds func(path string) bool, inputs ...string) error {
	if math.IsInf(valueOr(f.Tolerance, 0), 1) {
		return usagef("--tolerance must be finite")
	}
	return cmp.Or(positive("--iterations", f.Iterations), positive("--tolerance", f.Tolerance),
		checkOutputs(f.Out, f.Plot, inputs...), checkModelOut(f.Out, kind, holds))
}

// limits shows progress towards the limit of iterations, which most fits end well before.
func (f *fitFlags) limits(p *progress) ssm.Limits {
	limits := ssm.Limits{Iterations: valueOr(f.Iterations, ssm.DefaultIterations), Tolerance: valueOr(f.Tolerance, ssm.DefaultTolerance)}
	most := float64(limits.Iterations)
	limits.Progress = func(iteration int, logLikelihood float64) {
		p.show(float64(iteration)/most, fmt.Sprintf("%.8g", logLikelihood), float64(iteration), "iterations")
	}
	return limits
}

// oneStart refuses a list of models as the start of a fit.
func oneStart(path string, models int) error {
	if models > 1 {
		return fmt.Errorf("%s has %d models, and this fit estimates one from all the series: give it one to start from", path, models)
	}
	return nil
}

// addFit records how a fit went, warns of what went wrong, and returns a summary for people.
func (o *outcome) addFit(g *globals, r ssm.Report, format func() ([]byte, error)) (string, error) {
	model, err := format()
	if err != nil {
		return "", err
	}
	var warnings []string
	if r.Stop != ssm.Failed { // the series' status says why
		warnings = slices.Concat(wordedAll(r.Warnings), stopWarning(r.Stop))
	}
	o.warnOfFits(g, warnings)
	maps.Copy(o.fields, fitFields(r))
	o.fields["model"], o.fields["trace"] = json.RawMessage(model), numbers(r.Trace)
	if r.Stop == ssm.Failed {
		return "The fit failed.", nil
	}
	text := fmt.Sprintf("Stopped after %s: %s.", plural(iterations(r), "iteration"), r.Stop)
	if r.Starts > 1 {
		text += fmt.Sprintf(" %d of %d starts agreed.", r.Agreed, r.Starts)
	}
	return fmt.Sprintf("%s\nThe log-likelihood of %s is %.10g. With %s, AIC is %.8g and BIC is %.8g.",
		text, extent(o.table.Series), r.LogLikelihood, plural(r.Parameters, "parameter"), r.AIC(), r.BIC()), nil
}

// addFits is addFit for a fit to each series.
func (o *outcome) addFits(g *globals, reports []ssm.Report) string {
	var warnings, counts []string
	var total float64
	var steps, starts, agreed, disputed int
	fits, stops := make([]map[string]any, len(reports)), map[ssm.Stop]int{}
	for i, r := range reports {
		fits[i] = fitFields(r)
		stops[r.Stop]++
		if r.Stop == ssm.Failed {
			continue
		}
		for _, warning := range slices.Concat(wordedAll(r.Warnings), stopWarning(r.Stop)) {
			warnings = append(warnings, "series "+seriesName(o.table, i)+": "+warning)
		}
		total, steps = total+r.LogLikelihood, steps+o.table.Len(i)
		starts, agreed = starts+r.Starts, agreed+r.Agreed
		if r.Agreed < r.Starts {
			disputed++
		}
	}
	o.warnOfFits(g, warnings)
	worst := ssm.Converged
	for _, stop := range []ssm.Stop{ssm.Converged, ssm.Capped, ssm.Stalled, ssm.Fell, ssm.Unbounded, ssm.Failed} {
		if stops[stop] > 0 {
			worst, counts = stop, append(counts, fmt.Sprint(stops[stop], " ", stop))
		}
	}
	maps.Copy(o.fields, map[string]any{"fits": fits, "stop": worst, "converged": worst == ssm.Converged, "starts": starts, "agreed": agreed})
	return fmt.Sprintf("Of %d fits, %s. %d of %d starts agreed, and all did in %d series.\nThe log-likelihood of %s in %d series is %.10g.",
		len(reports), strings.Join(counts, ", "), agreed, starts, len(reports)-stops[ssm.Failed]-disputed,
		plural(steps, "step"), len(reports)-stops[ssm.Failed], total)
}

func iterations(r ssm.Report) int { return max(len(r.Trace)-1, 0) }

// fitFields returns what JSON says of one fit.
func fitFields(r ssm.Report) map[string]any {
	return map[string]any{"stop": r.Stop, "converged": r.Stop == ssm.Converged, "iterations": iterations(r),
		"starts": r.Starts, "agreed": r.Agreed, "parameters": r.Parameters, "aic": finite(r.AIC()), "bic": finite(r.BIC())}
}

// stopWarning returns one warning, or none.
func stopWarning(stop ssm.Stop) []string {
	switch stop {
	case ssm.Converged:
		return nil
	case ssm.Capped:
		return []string{"the fit did not converge: run fit with more --iterations"}
	}
	return []string{"the fit did not converge: " + string(stop)}
}

// warnOfFits records warnings, and prints the first few.
func (o *outcome) warnOfFits(g *globals, warnings []string) {
	const mostPrinted = 5
	o.warnings = append(o.warnings, warnings...)
	for _, warning := range warnings[:min(len(warnings), mostPrinted)] {
		g.note("Warning: %s", warning)
	}
	if more := len(warnings) - mostPrinted; more > 0 {
		g.note("Warning: and %d more, which --json lists", more)
	}
}

// deliverFit reports a fit whose model has been written to out, if there is one.
func (o *outcome) deliverFit(g *globals, out, text string) error {
	if out != "" {
		o.fields["out"], text = out, text+"\nWrote "+out+"."
	}
	return cmp.Or(g.report(o.json(), text), o.failures())
}
