package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
)

// watched has a fit report its progress towards the limit of iterations, which most fits end well before.
func watched(s session.Session, limits ssm.Limits) ssm.Limits {
	most := cmp.Or(limits.Iterations, ssm.DefaultIterations)
	s.Report(session.Progress{Units: "iterations"})
	if limits.Progress == nil {
		limits.Progress = func(iteration int, logLikelihood float64) {
			s.Advance(iteration, most, "iterations", fmt.Sprintf("%.8g", logLikelihood))
		}
	}
	return limits
}

// checkOneStart refuses a list of models as the start of a fit.
func checkOneStart(source fmt.Stringer, models int) error {
	if models > 1 {
		return fmt.Errorf("%v has %d models, and this fit estimates one from all the series: give it one to start from", source, models)
	}
	return nil
}

// addFit records how the fit of one model went, and returns a summary.
func (r *Result) addFit(fit ssm.Report, model any) string {
	maps.Copy(r.Fields, fitFields(fit))
	r.Fields["model"], r.Fields["trace"] = model, append([]float64{}, fit.Trace...)
	if fit.Stop == ssm.Failed { // The status of the series says why.
		return "The fit failed."
	}
	r.warnOfFit("", fit)
	text := fmt.Sprintf("Stopped after %s: %s.", phrase.Count(iterations(fit), "iteration"), fit.Stop)
	if fit.Starts > 1 {
		text += fmt.Sprintf(" %d of %d starts agreed.", fit.Agreed, fit.Starts)
	}
	return fmt.Sprintf("%s\nThe log-likelihood of %s is %.10g. With %s, AIC is %.8g and BIC is %.8g.",
		text, extent(r.Table.Series), fit.LogLikelihood, phrase.Count(fit.Parameters, "parameter"), fit.AIC(), fit.BIC())
}

// addFits is addFit for a fit to each series.
func (r *Result) addFits(fits []ssm.Report, models any) string {
	var sum ssm.Report // of the fits that did not fail
	var fields []map[string]any
	stops, unanimous := map[ssm.Stop]int{}, 0
	for i, fit := range fits {
		fields = append(fields, fitFields(fit))
		stops[fit.Stop]++
		if fit.Stop == ssm.Failed {
			continue
		}
		r.warnOfFit("series "+seriesName(r.Table, i)+": ", fit)
		sum.LogLikelihood += fit.LogLikelihood
		sum.Steps += r.Table.Len(i)
		sum.Starts += fit.Starts
		sum.Agreed += fit.Agreed
		if fit.Agreed >= fit.Starts {
			unanimous++
		}
	}
	var counts []string
	for _, stop := range []ssm.Stop{ssm.Converged, ssm.Capped, ssm.Stalled, ssm.Fell, ssm.Unbounded, ssm.Failed} {
		if stops[stop] > 0 {
			sum.Stop = stop // The worst comes last.
			counts = append(counts, fmt.Sprint(stops[stop], " ", stop))
		}
	}
	maps.Copy(r.Fields, convergenceFields(sum))
	r.Fields["fits"], r.Fields["models"] = fields, models
	return fmt.Sprintf("Of %d fits, %s. %d of %d starts agreed, and all did in %d series.\n"+
		"The log-likelihood of %s in %d series is %.10g.", len(fits), strings.Join(counts, ", "), sum.Agreed, sum.Starts, unanimous,
		phrase.Count(sum.Steps, "step"), len(fits)-stops[ssm.Failed], sum.LogLikelihood)
}

func (r *Result) warnOfFit(prefix string, fit ssm.Report) {
	for _, warning := range fit.Warnings {
		r.warn(warning.Kind, "%s%w", prefix, warning)
	}
	if fit.Stop == ssm.Capped {
		r.warn(ssm.NotConverged, "%sthe fit did not converge: run fit with more %v", prefix, advice.Option("Iterations"))
	} else if fit.Stop != ssm.Converged {
		r.warn(ssm.NotConverged, "%sthe fit did not converge: %s", prefix, fit.Stop)
	}
}

func iterations(fit ssm.Report) int { return max(len(fit.Trace)-1, 0) }

func convergenceFields(fit ssm.Report) map[string]any {
	return map[string]any{"stop": fit.Stop, "converged": fit.Stop == ssm.Converged, "starts": fit.Starts, "agreed": fit.Agreed}
}

func fitFields(fit ssm.Report) map[string]any {
	fields := map[string]any{"iterations": iterations(fit), "parameters": fit.Parameters, "aic": fit.AIC(), "bic": fit.BIC()}
	maps.Copy(fields, convergenceFields(fit))
	return fields
}
