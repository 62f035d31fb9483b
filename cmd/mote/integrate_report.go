package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/sampling/integral"
	"github.com/mote/mote/sampling/integrate"
)

// report prints a result, or a comparison under the result of the default method, which is the last. It then fails if that did.
func (c *integrateCommand) report(g *globals, r *integral.Result) error {
	last := r.Methods[len(r.Methods)-1].Result
	object, text := c.describe(last), c.summary(last)
	if len(r.Methods) > 1 {
		var methods []map[string]any
		for _, m := range r.Methods {
			row := c.describe(m.Result)
			row["variance_reduction"], row["cost"], row["seconds"] = m.VarianceReduction, m.Cost, m.Elapsed.Seconds()
			methods = append(methods, row)
		}
		object["methods"], object["warnings"] = methods, wordedAll(r.Warnings)
		text = comparisonTable(r.Methods)
	}
	err := g.report(object, text)
	g.session().Warn(r.Warnings...)
	if err == nil && last.Failure != nil {
		return last.Failure
	}
	return err
}

func (c *integrateCommand) weighs(r *integrate.Result) bool {
	return r.Method == integrate.Importance || c.LogWeight != "" || c.Method != string(integral.All) && len(c.Proposal) > 0
}

func (c *integrateCommand) describe(r *integrate.Result) map[string]any {
	object := map[string]any{
		"method": r.Method, "estimate": r.Estimate, "standard_error": r.StandardError, "evaluations": r.Evaluations,
		"interval": []float64{r.Low, r.High}, "stop": r.Stop, "warnings": wordedAll(r.Warnings), "status": "ok",
	}
	if r.Failure != nil {
		object["status"] = r.Failure.Error()
	}
	if r.Allocation != "" {
		object["allocation"] = r.Allocation
	}
	if c.weighs(r) {
		object["effective_sample_size"], object["effective_terms"] = r.EffectiveSampleSize, r.EffectiveTerms
	}
	if !math.IsNaN(r.ParetoK) {
		object["pareto_k"] = r.ParetoK
	}
	if r.Estimate != 0 && c.LogWeight != "" || r.OutOfRange() {
		object["log_estimate"], object["relative_error"] = r.LogEstimate, r.RelativeError
	}
	if c.SelfNormalise {
		object["log_normaliser"] = r.LogNormaliser
	}
	if r.Coefficients != nil {
		object["coefficients"] = r.Coefficients
	}
	return object
}

// toError prints x as far as the second digit of its error.
func toError(x, standardError float64) string {
	digits := math.Floor(math.Log10(math.Abs(x))) - math.Floor(math.Log10(standardError)) + 2
	if standardError == 0 || math.IsNaN(digits) {
		return fmt.Sprintf("%.15g", x)
	}
	return strings.TrimSuffix(fmt.Sprintf("%#.*g", int(min(max(digits, 2), 17)), x), ".")
}

func (c *integrateCommand) summary(r *integrate.Result) string {
	lines := []string{
		"estimate\t" + toError(r.Estimate, r.StandardError),
		"standard error\t" + toError(r.StandardError, r.StandardError),
		"95% interval\t" + toError(r.Low, r.StandardError) + " to " + toError(r.High, r.StandardError),
	}
	if r.OutOfRange() {
		lines = []string{"log |estimate|\t" + toError(r.LogEstimate, r.RelativeError), fmt.Sprintf("relative error\t%.2g", r.RelativeError)}
	}
	if r.Failure != nil {
		lines = []string{"estimate\tfailed"}
	}
	stop := map[integrate.Stop]string{integrate.ToleranceMet: ", which met the tolerance", integrate.LimitReached: ", the limit"}[r.Stop]
	lines = append(lines, "evaluations\t"+humanize.Comma(int64(r.Evaluations))+stop, "method\t"+r.Name())
	if c.weighs(r) {
		size := humanize.Commaf(math.Round(r.EffectiveSampleSize))
		if r.EffectiveTerms != r.EffectiveSampleSize && !c.SelfNormalise {
			size += " by weight, and " + humanize.Commaf(math.Round(r.EffectiveTerms)) + " by weight times integrand"
		}
		lines = append(lines, "effective sample size\t"+size)
	}
	if c.weighs(r) && !math.IsNaN(r.ParetoK) {
		lines = append(lines, fmt.Sprintf("Pareto k\t%.2f", r.ParetoK))
	}
	if c.SelfNormalise {
		lines = append(lines, fmt.Sprintf("log normaliser\t%.9g", r.LogNormaliser))
	}
	for i, coefficient := range r.Coefficients {
		lines = append(lines, fmt.Sprintf("coefficient %d\t%.6g", i+1, coefficient))
	}
	return aligned(lines)
}

func comparisonTable(results []integrate.Comparison) string {
	times := func(x float64) string {
		if math.IsNaN(x) { // both errors are zero
			return "-"
		}
		return strings.TrimPrefix(fmt.Sprintf("%.3g", x), "+")
	}
	lines := []string{"method\testimate\tstandard error\tevaluations\tvariance reduction\tcost\tefficiency"}
	for _, r := range results {
		estimate, standardError := toError(r.Estimate, r.StandardError), toError(r.StandardError, r.StandardError)
		if r.OutOfRange() {
			estimate, standardError = "exp("+toError(r.LogEstimate, r.RelativeError)+")", fmt.Sprintf("%.2g of it", r.RelativeError)
		}
		if r.Failure != nil {
			estimate, standardError = "failed", "-"
		}
		lines = append(lines, strings.Join([]string{
			r.Name(), estimate, standardError, humanize.Comma(int64(r.Evaluations)),
			times(r.VarianceReduction), times(r.Cost), times(r.VarianceReduction / r.Cost),
		}, "\t"))
	}
	return aligned(lines) + "\n\nVariance and cost are for each evaluation, beside plain. Efficiency is the reduction over the cost."
}
