package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/forecast"
)

// outcomes gathers what became of each fit, in far less memory than the data takes.
type outcomes struct {
	table    *datasets.Table // that of the only part, or else the names and lengths of all
	scores   ssm.Scores      // by series
	statuses []string
	warnings []advice.Warning
	models   []int    // by fit, the place of its model's name
	names    []string // of the models
	places   map[string]int
}

func (o *outcomes) add(table *datasets.Table, results []forecast.Result) {
	first := o.join(table)
	for i := range table.Count() {
		var failure *ssm.Failure
		var notes []string
		logLikelihood := 0.0
		for d, r := range results[i*table.Dim:][:table.Dim] {
			column := ""
			if table.Dim > 1 {
				column = fmt.Sprintf("column %.40q: ", table.Columns[d])
			}
			warn := func(kind advice.Kind, text string) {
				notes = append(notes, column+text)
				o.warnings = append(o.warnings, advice.Warnf(kind, "series %s: %s", seriesName(o.table, first+i), column+text))
			}
			o.models = append(o.models, o.placeOf(r.Name()))
			if r.Note != "" {
				warn(Simplified, r.Note)
			}
			if r.Failure != nil {
				failure, logLikelihood = &ssm.Failure{Step: r.Failure.Step, Reason: column + r.Failure.Reason}, math.Inf(-1)
			} else if r.Fits != nil {
				logLikelihood += r.Fits[0].LogLikelihood
			}
			if len(r.Fits) == 1 && r.Fits[0].Stop != ssm.Converged {
				warn(ssm.NotConverged, "the fit did not converge: "+string(r.Fits[0].Stop))
			}
		}
		if failure != nil {
			notes = []string{failure.Error()}
		}
		o.scores.LogLikelihoods, o.scores.Failures = append(o.scores.LogLikelihoods, logLikelihood), append(o.scores.Failures, failure)
		o.statuses = append(o.statuses, cmp.Or(strings.Join(notes, "; "), "ok"))
	}
}

// join adds the series of a part to the table, and returns the place of the first.
func (o *outcomes) join(part *datasets.Table) int {
	if o.table == nil {
		own := *part
		own.Offsets, own.SeriesNames = slices.Clip(own.Offsets), slices.Clip(own.SeriesNames)
		o.table, o.places = &own, map[string]int{}
		return 0
	}
	t, first := o.table, o.table.Count()
	o.table = &datasets.Table{
		Series: datasets.Series{Offsets: t.Offsets, Dim: t.Dim}, Columns: t.Columns, IndexName: t.IndexName,
		SeriesNames: append(t.SeriesNames, part.SeriesNames...), Warnings: t.Warnings,
	}
	for _, end := range part.Offsets[1:] {
		o.table.Offsets = append(o.table.Offsets, t.Steps()+end)
	}
	return first
}

func (o *outcomes) placeOf(name string) int {
	if _, known := o.places[name]; !known {
		o.places[name], o.names = len(o.names), append(o.names, name)
	}
	return o.places[name]
}

func (o *outcomes) result(arrays ...datasets.Result) *Result {
	r := newResult(o.table, nil, o.scores, arrays...)
	r.Warnings = append(r.Warnings, o.warnings...)
	r.Fields["statuses"], r.Fields["model_names"] = o.statuses, lists.Pick(o.names, o.models)
	used := slices.Compact(slices.Sorted(slices.Values(o.models)))
	used = slices.DeleteFunc(used, func(place int) bool { return o.names[place] == "" }) // A failure has no model.
	what := phrase.Count(len(used), "different model")
	if len(used) == 1 {
		what = o.names[used[0]]
	}
	r.Summary = fmt.Sprintf("Fitted %s to %s.", what, extent(o.table.Series))
	return r
}

// modelColumn names the model in each row of a CSV, whose layout has the latest series.
func (o *outcomes) modelColumn(layout datasets.Layout) datasets.Result {
	dim, series := o.table.Dim, len(layout.Offsets)-1
	models := o.models[len(o.models)-series*dim:]
	column := datasets.Result{Name: "model", Columns: []string{"model"}, Shape: []int{dim}, Integer: true, Labels: o.names}
	if dim > 1 {
		column.Columns = phrase.Affixed("", o.table.Columns, "_model")
	}
	column.Values = make([]float64, 0, layout.Offsets[series]*dim)
	for i := range series {
		for range layout.Offsets[i+1] - layout.Offsets[i] {
			for _, place := range models[i*dim:][:dim] {
				column.Values = append(column.Values, float64(place))
			}
		}
	}
	return column
}
