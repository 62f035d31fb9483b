package datasets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
)

// Result is an array with an entry for each step of each series.
type Result struct {
	Name    string    // in a .npz file
	Columns []string  // one for each element of a step; without them, CSV leaves the result out
	Shape   []int     // of a step: nil, [k] or [k,k]
	Values  []float64 // [step]…, on the layout's Offsets; NaN is missing
	Integer bool      // the values are whole, and fit an int32
	Labels  []string  // optional text in CSV for the values 0, 1, …
	// PerSeries means that Values has an entry for each series instead, as
	// log-likelihoods do. Only a .npz file holds such a result.
	PerSeries bool
}

// width returns the number of values in an entry.
func (r Result) width() int { return int(ndarray.Product(r.Shape...)) }

// Layout says which steps results have, and what to call them.
type Layout struct {
	Offsets     []int // as in Series
	Padded      int   // the least length of an array's time axis
	SeriesNames []string
	Index       Index // if nil, the steps are numbered
	IndexName   string
	FirstStep   []int // optional number of each series' first step, for forecasts
}

func (l Layout) series() Series { return Series{Offsets: l.Offsets} }

// timed reports whether the index is a table's times, and not some other labels.
func (l Layout) timed() bool {
	switch l.Index.(type) {
	case *calendar.Timeline, indexAhead, Times:
		return true
	}
	return false
}

// longest returns the length of an array's time axis.
func (l Layout) longest() int {
	steps := l.Padded
	for i := range l.series().Count() {
		steps = max(steps, l.series().Len(i))
	}
	return steps
}

func (l Layout) check(results []Result) error {
	count, steps := l.series().Count(), l.series().Steps()
	switch {
	case count == 0 || l.Offsets[0] != 0 || !slices.IsSorted(l.Offsets):
		return errors.New("the layout needs a series, and offsets that start at 0 and never fall")
	case l.SeriesNames != nil && len(l.SeriesNames) != count, l.FirstStep != nil && len(l.FirstStep) != count:
		return fmt.Errorf("the layout needs a name and a first step for each of its %d series, or for none", count)
	case len(results) == 0 || results[0].PerSeries:
		return errors.New("the first result must have an entry for each step")
	}
	for _, r := range results {
		entries := steps
		if r.PerSeries {
			entries = count
		}
		if len(r.Values) != entries*r.width() || len(r.Columns) > 0 && len(r.Columns) != r.width() {
			return fmt.Errorf("the result %q has %d values and %d columns, for %d entries of shape %v",
				r.Name, len(r.Values), len(r.Columns), entries, r.Shape)
		}
	}
	return nil
}

func resultFormatOf(path string) (func(io.Writer, Layout, []Result) error, error) {
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case path == "", ending == ".csv":
		return delimited(',').write, nil
	case ending == ".tsv":
		return delimited('\t').write, nil
	case ending == ".npy":
		return func(w io.Writer, l Layout, results []Result) error { return writeNPY(w, l, results[0]) }, nil
	case ending == ".npz":
		return writeNPZ, nil
	}
	return nil, fmt.Errorf("%s: %w; end it with .csv, .tsv, .npy or .npz", path, ErrFormat)
}

// CheckResultPath says why [WriteResults] could not write to path, and leaves no trace.
func CheckResultPath(path string) error {
	if _, err := resultFormatOf(path); err != nil || path == "" {
		return err
	}
	return atomicfile.Probe(path)
}

// WriteResults writes results to path, whose ending picks the format:
//
//   - .csv and .tsv have a row for each step, with every result that has Columns.
//     An empty path is CSV on stdout.
//   - .npy is the first result as [series,time,…]: float64 padded with NaN, or
//     int32 padded with -1.
//   - .npz is every result likewise, by Name, and the series' "lengths". It also has their
//     names as "series", and a table's index as "times", padded with "".
//
// Missing folders are made, and the file appears whole or not at all.
func WriteResults(path string, stdout io.Writer, layout Layout, results ...Result) error {
	return WriteResultsContext(context.Background(), path, stdout, layout, results...)
}

// WriteResultsContext is [WriteResults], but stops when ctx ends. It then leaves no file.
func WriteResultsContext(ctx context.Context, path string, stdout io.Writer, layout Layout, results ...Result) error {
	format, err := resultFormatOf(path)
	if err != nil {
		return err
	}
	if err := layout.check(results); err != nil {
		return err
	}
	write := func(w io.Writer) error { return format(cancellable{ctx, w}, layout, results) }
	if path == "" {
		return write(stdout)
	}
	return atomicfile.Write(path, write)
}

// cancellable fails once its context has ended.
type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

// ErrFormat means that the ending of a path names no format that can be written.
var ErrFormat = errors.New("unknown format")
