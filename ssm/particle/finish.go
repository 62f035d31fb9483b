package particle

import (
	"fmt"
	"math"
	"strings"

	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// finish adds up each filter's rows, and fails one whose weights were all zero.
func (r *run) finish(b Batch) {
	p, dim := &r.result, len(r.model.States)
	p.Scores = r.newScores(len(b.Filters), p.Effective)
	for step := range p.Means.Steps() {
		copy(p.Means.Values[step*dim:][:dim], r.both.Values[2*step*dim:])
		copy(p.Variances.Values[step*dim:][:dim], r.both.Values[(2*step+1)*dim:])
	}
	if r.options.Unchecked {
		for i := range p.MeanErrors.Values {
			p.MeanErrors.Values[i] = math.NaN()
		}
	}
	for i, f := range b.Filters {
		for step := 0; step < r.scores.Len(i) && p.Failures[i] == nil; step++ {
			row := r.row(i, step)
			p.LogLikelihoods[i] += row[incrementWord]
			p.Invalid[i] += int(row[invalidWord])
			p.Effective.At(i)[step], p.LogLikelihoodErrors[i] = row[effectiveWord], logError(row[varianceWord])
			if !(row[incrementWord] > impossible) {
				r.fail(i, &ssm.Failure{Step: step, Reason: r.explain(b, f.Series, step, int(row[invalidWord]))})
			}
		}
	}
}

func (r *run) row(filter, step int) []float64 { return r.scores.At(filter)[step*scoreWords:] }

// logError returns the root mean square error of a log-likelihood of that variance.
// The likelihood is unbiased and about log-normal, so its log is too low by half the variance.
func logError(variance float64) float64 { return math.Sqrt(variance + variance*variance/4) }

// logVariance is the inverse of logError.
func logVariance(e float64) float64 { return 2 * e * e / (1 + math.Hypot(1, e)) }

func (r *run) explain(b Batch, series, step, invalid int) string {
	for j, name := range r.model.Inputs {
		if v := b.Inputs.At(series)[step*b.Inputs.Dim+j]; invalid > 0 && math.IsNaN(v-v) {
			return fmt.Sprintf("the input %s is missing or infinite", name)
		}
	}
	if invalid > 0 {
		return fmt.Sprintf("the weights collapsed, and the state or weight of %d particles is NaN or infinite: check the model's scales and logarithms", invalid)
	}
	var seen []string
	for j, name := range r.model.Observed {
		if v := b.At(series)[step*b.Dim+j]; !math.IsNaN(v) {
			seen = append(seen, fmt.Sprintf("%s = %v", name, v))
		}
	}
	const few = 4
	if len(seen) > few {
		seen = append(seen[:few], "…")
	}
	return fmt.Sprintf("the weights collapsed: the observation (%s) is impossible under every particle; "+
		"check that its distribution can give that value, or use more particles or heavier tails", strings.Join(seen, ", "))
}

// fail marks what a failure leaves undefined.
func (r *run) fail(filter int, f *ssm.Failure) {
	p, step := &r.result, f.Step
	p.Failures[filter], p.LogLikelihoods[filter], p.LogLikelihoodErrors[filter] = f, impossible, math.NaN()
	recur.Spoil(p.Effective, filter, step)
	if r.smooths() {
		step = 0
	}
	for _, s := range p.byFilter() {
		recur.Spoil(s, filter, step)
	}
	for path := range r.Paths {
		recur.Spoil(p.Paths, filter*r.Paths+path, 0)
	}
}

func (r *run) smooths() bool { return r.tasks[0] == record }
