package analysis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
)

// Result is what a call found. A series that failed leaves the others alone: see [Result.Err].
type Result struct {
	Table  *datasets.Table   // the data, as the model saw it; nil for a call that reads and draws none
	Scores ssm.Scores        // of each series
	States []string          // the names of the model's states
	Layout datasets.Layout   // the rows of the arrays, with their series and dates
	Arrays []datasets.Result // the first is the main one
	Fields map[string]any    // the other findings, under their names in JSON
	// Warnings begins with the table's, which the session has had. It is nil for a call that reads no series.
	Warnings []advice.Warning
	Summary  string // for people

	written string            // is the file that the call itself wrote the arrays to
	labels  []datasets.Result // are columns of words, which only a table of text has
	plot    func(ctx context.Context, path string) error
}

// The kinds of warning that a call gives, beside those of tables and fits.
const (
	Diffuse advice.Kind = "diffuse" // the data has not pinned down a state, so its deviation is infinite
	Rough   advice.Kind = "rough"   // the particles are too few for a sound estimate
	Dropped advice.Kind = "dropped" // some particles, steps or models were left out
)

// newResult returns that of a model with those states on a table.
func newResult(table *datasets.Table, states []string, scores ssm.Scores, arrays ...datasets.Result) *Result {
	r := &Result{Table: table, Scores: scores, States: states, Layout: table.Layout()}
	r.Arrays = append(slices.Clip(arrays), perSeries("log_likelihoods", scores.LogLikelihoods))
	r.Fields = map[string]any{"log_likelihood": scores.Total(), "log_likelihoods": scores.LogLikelihoods}
	r.Fields["statuses"] = statuses(scores)
	if table.SeriesNames != nil {
		r.Fields["series"] = table.SeriesNames
	}
	r.Warnings = append([]advice.Warning{}, table.Warnings...)
	r.Summary = r.likelihood() + "."
	return r
}

func (r *Result) likelihood() string {
	return fmt.Sprintf("The log-likelihood of %s is %.10g", extent(r.Table.Series), r.Scores.Total())
}

func statuses(scores ssm.Scores) []string {
	all := slices.Repeat([]string{"ok"}, len(scores.Failures))
	for i, failure := range scores.Failures {
		if failure != nil {
			all[i] = failure.Error()
		}
	}
	return all
}

func (r *Result) warn(kind advice.Kind, format string, args ...any) {
	r.Warnings = append(r.Warnings, advice.Warnf(kind, format, args...))
}

// Array returns the values of the array of that name, or nil if there is none.
func (r *Result) Array(name string) []float64 {
	if i := slices.IndexFunc(r.Arrays, func(a datasets.Result) bool { return a.Name == name }); i >= 0 {
		return r.Arrays[i].Values
	}
	return nil
}

// SeriesNames returns the name of each of the table's series, or else its number.
func (r *Result) SeriesNames() []string {
	names := make([]string, r.Table.Count())
	for i := range names {
		names[i] = seriesName(r.Table, i)
	}
	return names
}

// Write writes the arrays as [datasets.WriteResults] does: to a file, or else as CSV to stdout.
// A result that has only scores gets a row for each series.
func (r *Result) Write(ctx context.Context, path string, stdout io.Writer) error {
	if r.written != "" && path != r.written {
		return fmt.Errorf("the results are only in %s", r.written)
	} else if r.written != "" {
		return nil
	}
	layout, arrays := r.Rows(!outputs.HasEnding(path, ".npy", ".npz"))
	return datasets.WriteResultsContext(ctx, path, stdout, layout, arrays...)
}

// Rows returns what is written: to a table, which may have columns of words too, or else to a file of arrays.
func (r *Result) Rows(table bool) (datasets.Layout, []datasets.Result) {
	if !r.Arrays[0].PerSeries && table {
		return r.Layout, slices.Concat(r.Arrays, r.labels)
	} else if !r.Arrays[0].PerSeries {
		return r.Layout, r.Arrays
	}
	var scores []datasets.Result
	for _, a := range r.Arrays {
		scores = append(scores, scalars(a.Name, strings.TrimSuffix(a.Name, "s"), a.Values))
	}
	if table {
		return datasets.Names(r.SeriesNames()).Layout("series"), scores
	}
	layout := datasets.Layout{Offsets: make([]int, r.Table.Count()+1)} // An array is [series,1].
	for i := range layout.Offsets {
		layout.Offsets[i] = i
	}
	return layout, scores
}

// Plot draws the first few series, or the main array, to a .png or .svg file. Scores alone have no plot.
func (r *Result) Plot(ctx context.Context, path string) error {
	if r.plot == nil {
		return errors.New("there is nothing to plot")
	}
	return r.plot(ctx, path)
}

// BatchError says that some series failed.
type BatchError struct {
	Failed, Series int
	First          []string // the place and the reason of the first few failures
}

func (e *BatchError) Error() string {
	return fmt.Sprintf("%d of %d series failed: %s", e.Failed, e.Series, strings.Join(e.First, "; "))
}

// Err returns a [BatchError] if any series failed.
func (r *Result) Err() error {
	const mostNamed = 5
	e := &BatchError{Series: len(r.Scores.Failures)}
	for i, failure := range r.Scores.Failures {
		if failure == nil {
			continue
		}
		e.Failed++
		if e.Failed <= mostNamed {
			e.First = append(e.First, place(r.Table, i, failure.Step)+": "+failure.Reason)
		}
	}
	if e.Failed == 0 {
		return nil
	}
	return e
}

// scalars is an array with a number at each step.
func scalars(name, column string, values []float64) datasets.Result {
	return datasets.Result{Name: name, Columns: []string{column}, Values: values}
}

// vectors is an array with a vector at each step, whose columns are some names with a suffix.
func vectors(name string, names []string, suffix string, values []float64) datasets.Result {
	return datasets.Result{Name: name, Columns: phrase.Affixed("", names, suffix), Shape: []int{len(names)}, Values: values}
}

func perSeries(name string, values []float64) datasets.Result {
	return datasets.Result{Name: name, Values: values, PerSeries: true}
}
