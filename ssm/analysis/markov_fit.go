package analysis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/markov"
)

// ErrMeasurements is data with so many fractional values that they are unlikely to be states.
var ErrMeasurements = errors.New("look like measurements, not states")

const pseudoCountOption advice.Option = "PseudoCount"

// MarkovFit is a fitted chain, with its scores and a plot of the commonest transitions.
type MarkovFit struct {
	*Result
	Estimate markov.Estimate
}

// Fit estimates a chain from sequences of words or numbers, and does not use m.Model.
// The states are those of the options, in order, or else those in the data, sorted.
func (m Markov) Fit(ctx context.Context, d Data, o markov.FitOptions) (*MarkovFit, error) {
	if !(o.PseudoCount >= 0) || math.IsInf(o.PseudoCount, 0) {
		return nil, advice.Usagef("%v must be 0 or more, and finite, not %v", pseudoCountOption, o.PseudoCount)
	}
	table, err := m.readStates(ctx, d, o.States)
	if err != nil {
		return nil, err
	}
	o.States, o.Names = table.Symbols, ssm.NamesOf(table)
	fit, err := markov.Fit(table.Series, o)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", d, err)
	}
	scores, err := fit.LogLikelihoods(ctx, table.Series)
	if err != nil {
		return nil, err
	}
	names := chainStates(fit.Chain)
	r := newResult(table, names, ssm.Scores{LogLikelihoods: scores})
	r.Fields = map[string]any{"states": names, "start": fit.Start, "transition": fit.Transition, "counts": fit.Counts,
		"never_left": append([]int{}, fit.NeverLeft...), "log_likelihood": r.Scores.Total(), "log_likelihoods": scores}
	r.Summary = fmt.Sprintf("Counted %s in %d series. The log-likelihood is %.10g.",
		phrase.Count(int(mat.Sum(fit.Counts)), "transition"), table.Count(), r.Scores.Total())
	r.warnOfCounts(fit, o.PseudoCount)
	r.plot = func(_ context.Context, path string) error { return plotTransitions(path, fit, names) }
	return &MarkovFit{r, fit}, nil
}

// readStates returns a table whose Symbols, if it has any, are the names of the states.
func (m Markov) readStates(ctx context.Context, d Data, states []string) (*datasets.Table, error) {
	const mostFractional = 100 // More states than this are seldom named by fractions.
	d.Text, d.Events, d.Known = true, true, states
	table, err := readTable(ctx, m.Session, d)
	switch {
	case err != nil:
		return nil, err
	case states == nil && len(table.Symbols) > mostFractional && slices.ContainsFunc(table.Symbols, isFractional):
		return nil, fmt.Errorf("%v has %s that %w: round them", d, phrase.Count(len(table.Symbols), "distinct value"), ErrMeasurements)
	case states == nil:
		return table, nil
	}
	known := map[string]bool{}
	for _, state := range states {
		known[symbolKey(state)] = true
	}
	for _, symbol := range table.Symbols {
		if !isArray(table) && !known[symbolKey(symbol)] {
			return nil, advice.Errorf("%v has the state %q: add it to %v", d, symbol, statesOption)
		}
	}
	err = d.recode(table, statesOption, states)
	table.Symbols = states
	return table, err
}

func (r *Result) warnOfCounts(fit markov.Estimate, pseudoCount float64) {
	const neverLeft = "the data has no transition from %s: such a row is no estimate, and is set to be "
	states := phrase.List(lists.Pick(r.States, fit.NeverLeft))
	if len(fit.NeverLeft) > 0 && pseudoCount > 0 {
		r.warn(ssm.Unobserved, neverLeft+"uniform", states)
	} else if len(fit.NeverLeft) > 0 {
		r.warn(ssm.Unobserved, neverLeft+"absorbing (%v would make it uniform)", states, pseudoCountOption)
	}
	if fit.Gaps > 0 {
		r.warn(Dropped, "no transition was counted across %s of missing values", phrase.Count(fit.Gaps, "run"))
	}
	if math.IsInf(r.Scores.Total(), 0) {
		r.warn(ssm.Degenerate, "the log-likelihood is not finite, since the counted transitions cannot bridge some missing values: "+
			"give a %v", pseudoCountOption)
	}
}

func plotTransitions(path string, fit markov.Estimate, names []string) error {
	var labels []string
	var probabilities []float64
	for _, cell := range largest(fit.Counts.RawMatrix().Data) {
		from, to := cell/len(names), cell%len(names)
		labels = append(labels, names[from]+" to "+names[to])
		probabilities = append(probabilities, fit.Transition.At(from, to))
	}
	return chart.Bars(path, "Commonest transitions", "probability", labels, probabilities)
}
