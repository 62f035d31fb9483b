package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
)

// outcome is what a verb found out about a batch of series.
type outcome struct {
	table    *datasets.Table
	scores   ssm.Scores
	layout   datasets.Layout
	results  []datasets.Result // the first is what a .npy holds
	fields   map[string]any    // more for JSON
	warnings []string
	summary  string // for people; by default, the log-likelihood
	// The Monte Carlo errors of the log-likelihoods and of their total, if they are estimates.
	mcses []float64
	mcse  float64
}

func newOutcome(table *datasets.Table, scores ssm.Scores, results ...datasets.Result) *outcome {
	return &outcome{table: table, scores: scores, layout: table.Layout(), results: results, fields: map[string]any{}, warnings: wordedAll(table.Warnings)}
}

func (o *outcome) likelihood() string {
	text := fmt.Sprintf("The log-likelihood of %s is %.10g", extent(o.table.Series), o.scores.Total())
	if o.mcses != nil && finite(o.mcse) != nil {
		text += fmt.Sprintf(", with a Monte Carlo error of %.2g", o.mcse)
	}
	return text + "."
}

// deliver writes the results, and then fails if any series did.
func (o *outcome) deliver(g *globals, out string) error {
	result := o.json()
	summary := cmp.Or(o.summary, o.likelihood())
	results := append(slices.Clip(o.results), datasets.Result{Name: "log_likelihoods", Values: o.scores.LogLikelihoods, PerSeries: true})
	if o.mcses != nil {
		results = append(results, datasets.Result{Name: "log_likelihood_mcses", Values: o.mcses, PerSeries: true})
	}
	if err := writeResults(g, out, o.layout, results, result, summary); err != nil {
		return err
	}
	return o.failures()
}

// writeResults puts the arrays in the file out, or else in the JSON, or else on standard output.
func writeResults(g *globals, out string, layout datasets.Layout, results []datasets.Result, fields map[string]any, summary string) error {
	if out == "" && g.JSON {
		return datasets.WriteJSON(g.stdout, fields, layout, results...)
	}
	if err := datasets.WriteResults(out, g.stdout, layout, results...); err != nil {
		return err
	}
	if out == "" {
		g.note("%s", summary)
		return nil
	}
	fields["out"] = out
	return g.report(fields, summary+"\nWrote "+out+".")
}

// deliverScores is deliver for an outcome that has only a number for each series.
func (o *outcome) deliverScores(g *globals, out string) error {
	result, n := o.json(), o.table.Count()
	names := make([]string, n)
	for i := range names {
		names[i] = seriesName(o.table, i)
	}
	text := o.likelihood()
	if out != "" {
		// One row for each series, in the place of the steps of a single one.
		layout := datasets.Layout{Offsets: []int{0, n}, Index: textIndex(names), IndexName: "series"}
		scores := []datasets.Result{{Name: "log_likelihoods", Columns: []string{"log_likelihood"}, Values: o.scores.LogLikelihoods}}
		if o.mcses != nil {
			scores = append(scores, datasets.Result{Name: "log_likelihood_mcses", Columns: []string{"log_likelihood_mcse"}, Values: o.mcses})
		}
		if hasEnding(out, ".npy") || hasEnding(out, ".npz") {
			layout = datasets.Layout{Offsets: make([]int, n+1)} // [series,1]
			for i := range layout.Offsets {
				layout.Offsets[i] = i
			}
		}
		if err := datasets.WriteResults(out, g.stdout, layout, scores...); err != nil {
			return err
		}
		result["out"], text = out, text+"\nWrote "+out+"."
	} else if n > 1 && !g.JSON {
		headings, columns := []string{"log-likelihood"}, [][]float64{o.scores.LogLikelihoods}
		if o.mcses != nil {
			headings, columns = append(headings, "mcse"), append(columns, o.mcses)
		}
		text = labelledTable("series", "%.10g", names, headings, columns...) + "\n\n" + text
	}
	return cmp.Or(g.report(result, text), o.failures())
}

func (o *outcome) json() map[string]any {
	statuses := make([]string, len(o.scores.Failures))
	for i, failure := range o.scores.Failures {
		if statuses[i] = "ok"; failure != nil {
			statuses[i] = failure.Error()
		}
	}
	result := map[string]any{"log_likelihood": finite(o.scores.Total()), "log_likelihoods": numbers(o.scores.LogLikelihoods),
		"statuses": statuses, "warnings": o.warnings}
	if o.table.SeriesNames != nil {
		result["series"] = o.table.SeriesNames
	}
	if o.mcses != nil {
		result["log_likelihood_mcse"], result["log_likelihood_mcses"] = finite(o.mcse), numbers(o.mcses)
	}
	maps.Copy(result, o.fields)
	return result
}

// failures names the series that failed, in one line.
func (o *outcome) failures() error {
	const mostNamed = 5
	var named []string
	count := 0
	for i, failure := range o.scores.Failures {
		if failure == nil {
			continue
		}
		if count++; count > mostNamed {
			continue
		}
		named = append(named, place(o.table, i, failure.Step)+": "+failure.Reason)
	}
	if count == 0 {
		return nil
	}
	if count > mostNamed {
		named = append(named, "--json lists the rest")
	}
	return fmt.Errorf("%d of %d series failed: %s", count, o.table.Count(), strings.Join(named, "; "))
}

// place names a step as the file does.
func place(table *datasets.Table, series, step int) string {
	text := fmt.Sprintf("series %s at step %d", seriesName(table, series), step)
	if step < 0 || step >= table.Len(series) {
		return text
	}
	if _, dated := table.Date(series, step); dated {
		text += ", on " + table.Time(series, step)
	}
	if line := table.Line(series, step); line > 0 {
		text += fmt.Sprintf(" (line %d)", line)
	}
	return text
}

// placed words the failure of a series in a fit as the other verbs do.
func placed(table *datasets.Table, err error) error {
	if failed := (*ssm.SeriesError)(nil); errors.As(err, &failed) {
		return fmt.Errorf("%s: %s", place(table, failed.Series, failed.Step), failed.Reason)
	}
	return err
}

func extent(data datasets.Series) string {
	if data.Count() == 1 {
		return plural(data.Steps(), "step")
	}
	return fmt.Sprintf("%s in %d series", plural(data.Steps(), "step"), data.Count())
}
