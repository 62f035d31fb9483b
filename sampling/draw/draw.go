// Package draw is the whole of mote draw in one call: from a distribution, a quantile function or a density in text to
// its draws, their summary and their plot. Packages dist and qmc are the samplers alone.
package draw

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/qmc"
	"github.com/mote/mote/session"
)

// Job says what to draw. It has one of Distribution, Quantile, Density and LogDensity, unless it is of Sobol points alone.
type Job struct {
	session.Session
	Distribution string // such as "gamma(2, 3)" or "multi_normal([0, 0], [[2, 1], [1, 2]])"
	Quantile     string // a formula in u, for inverse transform sampling
	// Density and LogDensity are formulas in x, for rejection sampling from the distribution Proposal. They
	// are at most Bound times its density, and 0 outside a Range such as "0:inf". The last two are optional.
	Density, LogDensity, Proposal, Bound, Range string
	// Sobol, unless it is 0, is the dimension of Sobol points from the index First. A Distribution or Quantile maps each coordinate.
	Sobol, First int
	Unscrambled  bool

	N    int // 1000 by default, or 1024 Sobol points
	Seed uint64
	// Unsummarised leaves out all of the [Summary] but its Infinities, for a caller that has the draws to look at.
	Unsummarised bool
}

// The kinds of warning.
const (
	Uneven   advice.Kind = "uneven"   // the Sobol points are no whole net
	Infinite advice.Kind = "infinite" // some of the draws are
)

// Result is some draws.
type Result struct {
	Title    string // of what they are from
	N, Dim   int
	IsVector bool      // a draw is, even if it has one element
	Values   []float64 // [N][Dim]
	Summary
	Accepted *dist.Accepted // after rejection sampling
	Warnings []advice.Warning

	first  int
	from   *sampler
	device lanes.Runner
}

// Run draws.
func (j Job) Run(ctx context.Context) (*Result, error) {
	n, err := j.count()
	if err != nil {
		return nil, err
	}
	s, err := j.sampler()
	if err != nil {
		return nil, err
	}
	const secondsOfOne = 1e-9
	numbers := float64(n) * float64(s.dim)
	device, err := j.Open(kernels.Work{Seconds: secondsOfOne * numbers, Lanes: float64(n), Numbers: numbers})
	if err != nil {
		return nil, err
	}
	draws, err := s.sample(ctx, device, j.Seed, n)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Title: s.title, N: n, Dim: s.dim, IsVector: s.vector, Values: draws.Float64s(),
		Accepted: s.accepted, first: j.First, from: s, device: device,
	}
	if !j.Unsummarised {
		r.Summary = summarise(r.Values, s.dim)
	}
	if j.Sobol == 0 || j.Distribution+j.Quantile != "" {
		r.Infinities = countInfinities(r.Values)
	}
	if j.Sobol > 0 && (n&(n-1) != 0 || j.First%n != 0) {
		r.Warnings = append(r.Warnings, advice.Warnf(Uneven, "Sobol points are most even when %v is a power of two, and %v a multiple of it",
			advice.Option("N"), advice.Option("First")))
	}
	if r.Infinities > 0 {
		r.Warnings = append(r.Warnings, advice.Warnf(Infinite, "%s of the numbers are infinite, or too large for a float64",
			humanize.Comma(int64(r.Infinities))))
	}
	return r, nil
}

// count checks that the fields agree, and returns the number of draws.
func (j Job) count() (int, error) {
	const quantile, density, logDensity advice.Option = "Quantile", "Density", "LogDensity"
	const proposal, sobol, first advice.Option = "Proposal", "Sobol", "First"
	n, most := cmp.Or(j.N, 1000), dist.MaxDraws
	if j.Sobol != 0 {
		n, most = cmp.Or(j.N, 1024), qmc.MaxPoints
	}
	sources := len(slices.DeleteFunc([]string{j.Distribution, j.Quantile, j.Density, j.LogDensity}, func(s string) bool { return s == "" }))
	switch rejecting := j.Density+j.LogDensity != ""; {
	case sources == 0 && j.Sobol == 0:
		return 0, advice.Usagef("say what to draw: a distribution, such as 'normal(0, 1)', or %v, %v or %v", quantile, density, sobol)
	case sources > 1:
		return 0, advice.Usagef("give only one of a distribution, %v, %v and %v; an envelope's distribution goes in %v",
			quantile, density, logDensity, proposal)
	case rejecting && j.Sobol != 0:
		return 0, advice.Usagef("rejection would spoil the evenness of Sobol points: leave out %v", sobol)
	case rejecting && j.Proposal == "":
		return 0, advice.Usagef("a density needs a %v to draw from, such as 'student_t(3, 0, 1)'", proposal)
	case !rejecting && j.Proposal+j.Bound+j.Range != "":
		return 0, advice.Usagef("%v, %v and %v are for rejection sampling: give a %v",
			proposal, advice.Option("Bound"), advice.Option("Range"), density)
	case j.Sobol == 0 && (j.Unscrambled || j.First != 0):
		return 0, advice.Usagef("%v and %v are for Sobol points: give %v DIM", advice.Option("Unscrambled"), first, sobol)
	case n < 1 || n > most:
		return 0, advice.Usagef("%v must be a whole number from 1 to %d, not %d", advice.Option("N"), most, n)
	case j.Sobol < 0 || j.Sobol > qmc.MaxDim:
		return 0, advice.Within(sobol, j.Sobol, 1, qmc.MaxDim)
	}
	return n, advice.Within(first, j.First, 0, most-n)
}

// Names returns those of a draw's elements.
func (r *Result) Names() []string { return phrase.Numbered("x", r.Dim) }

// countFrom numbers the rows of a table.
type countFrom int

func (first countFrom) At(row int) string { return strconv.Itoa(int(first) + row) }

// Write writes the draws to a .csv, .tsv or .npy, or with no path as CSV to stdout.
func (r *Result) Write(ctx context.Context, path string, stdout io.Writer) error {
	if isArray := outputs.HasEnding(path, ".npy"); isArray && r.IsVector {
		return datasets.WriteArray(path, r.Values, r.Dim)
	} else if isArray {
		return datasets.WriteArray(path, r.Values)
	}
	layout := datasets.Layout{Offsets: []int{0, r.N}, Index: countFrom(r.first)}
	return datasets.WriteResultsContext(ctx, path, stdout, layout, datasets.Result{Columns: r.Names(), Shape: []int{r.Dim}, Values: r.Values})
}

// Plot draws a histogram under the true density, or the first two dimensions, to a .png or .svg. The job's device must still be open.
func (r *Result) Plot(ctx context.Context, path string) error {
	const mostBinned = 1 << 21 // More would not change the picture.
	title, names := fmt.Sprintf("%s from %.60s", phrase.Count(r.N, "draw"), r.Title), r.Names()
	if r.Dim > 1 {
		shown := r.Values[:min(r.N, chart.MaxPoints)*r.Dim]
		return chart.Scatter(path, title, names[0], names[1], chart.Column(shown, r.Dim, 0), chart.Column(shown, r.Dim, 1))
	}
	sample := chart.Sample{Title: title, Label: names[0], Values: r.Values[:min(r.N, mostBinned)], Discrete: r.from.discrete}
	if r.from.logDensities != nil {
		sample.Truth = func(xs []float64) ([]float64, error) {
			ys, err := r.from.logDensities(ctx, r.device, xs)
			for i, log := range ys {
				ys[i] = math.Exp(log - cmp.Or(r.Accepted, &dist.Accepted{}).LogMass)
			}
			return ys, err
		}
	}
	return chart.Histogram(path, sample)
}
