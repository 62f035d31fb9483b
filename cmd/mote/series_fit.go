package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/mote/mote/ssm"
)

// fitFlags is the flags of the verbs that estimate a model.
type fitFlags struct {
	Iterations *int     `placeholder:"N" help:"Stop after this many iterations (default: 1000)."`
	Tolerance  *float64 `placeholder:"X" help:"Stop when the log-likelihood gains less than this for each step of the data (default: 1e-10)."`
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
		return fmt.Errorf("%s has %d models, and a fit estimates one from all the series: give it one to start from", path, models)
	}
	return nil
}

// addFit records how a fit went, warns of what went wrong, and returns a summary for people.
func (o *outcome) addFit(g *globals, r ssm.Report, format func() ([]byte, error)) (string, error) {
	model, err := format()
	if err != nil {
		return "", err
	}
	iterations := max(len(r.Trace)-1, 0)
	printed := len(o.warnings)
	o.warnings = append(o.warnings, r.Warnings...)
	switch r.Stop {
	case ssm.Converged:
	case ssm.Capped:
		o.warnings = append(o.warnings, "the fit did not converge: run fit with more --iterations")
	default:
		o.warnings = append(o.warnings, "the fit did not converge: "+string(r.Stop))
	}
	for _, warning := range o.warnings[printed:] {
		g.note("Warning: %s", warning)
	}
	for key, value := range map[string]any{"model": json.RawMessage(model), "stop": r.Stop, "converged": r.Stop == ssm.Converged,
		"iterations": iterations, "trace": numbers(r.Trace), "parameters": r.Parameters, "aic": finite(r.AIC()), "bic": finite(r.BIC())} {
		o.fields[key] = value
	}
	return fmt.Sprintf("Stopped after %s: %s.\nThe log-likelihood of %s is %.10g. With %s, AIC is %.8g and BIC is %.8g.",
		plural(iterations, "iteration"), r.Stop, extent(o.table.Series), r.LogLikelihood, plural(r.Parameters, "parameter"), r.AIC(), r.BIC()), nil
}

// deliverFit reports a fit whose model has been written to out, if there is one.
func (o *outcome) deliverFit(g *globals, out, text string) error {
	if out != "" {
		o.fields["out"], text = out, text+"\nWrote "+out+"."
	}
	return cmp.Or(g.report(o.json(), text), o.failures())
}
