package analysis

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/ssm"
)

// candidate is the fit of one number of states.
type candidate struct {
	States        int     `json:"states"`
	LogLikelihood float64 `json:"log_likelihood"`
	BIC           float64 `json:"bic"`
	Degenerate    bool    `json:"degenerate"` // a variance has collapsed, so its likelihood means nothing
	Chosen        bool    `json:"chosen"`
}

// chooseStates fits each number of states from the fewest to the most, and returns the fit of least BIC.
// A degenerate fit is chosen only if all are.
func chooseStates[E any](fewest, most int, fit func(states int) (E, ssm.Report, error)) (best E, all []candidate, err error) {
	chosen := 0
	for states := fewest; states <= max(most, fewest); states++ {
		estimate, report, err := fit(states)
		if err != nil {
			return best, nil, err
		}
		c := candidate{States: states, LogLikelihood: report.LogLikelihood, BIC: report.BIC()}
		c.Degenerate = slices.ContainsFunc(report.Warnings, func(w advice.Warning) bool { return w.Kind == ssm.Degenerate })
		all = append(all, c)
		if old := all[chosen]; len(all) == 1 || old.Degenerate && !c.Degenerate || old.Degenerate == c.Degenerate && c.BIC < old.BIC {
			best, chosen = estimate, len(all)-1
		}
	}
	all[chosen].Chosen = true
	return best, all, nil
}

// fitted returns the result of a fit, whose model the job runs.
func (job *hmmJob) fitted(ctx context.Context, report ssm.Report, model any, candidates []candidate) (*Result, error) {
	scores, err := job.Score(ctx, job.table.Series)
	if err != nil {
		return nil, err
	}
	r := newResult(job.table, job.names, scores)
	r.Summary = r.addFit(report, model)
	if len(candidates) > 1 {
		r.Fields["candidates"], r.Summary = candidates, describeCandidates(candidates)+"\n\n"+r.Summary
	}
	r.plot = func(ctx context.Context, path string) error {
		paths, err := job.Decode(ctx, firstSeries(job.table.Series, seriesShown(job.table)))
		if err != nil {
			return err
		}
		return plotStates(path, "Likeliest path", job.table, job.models, paths.States)
	}
	return r, nil
}

func describeCandidates(all []candidate) string {
	lines := []string{"states  log-likelihood  BIC"}
	for _, c := range all {
		line := fmt.Sprintf("%-6d  %-14.8g  %-10.8g", c.States, c.LogLikelihood, c.BIC)
		if c.Degenerate {
			line += "  degenerate"
		}
		if c.Chosen {
			line += "  chosen"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}
