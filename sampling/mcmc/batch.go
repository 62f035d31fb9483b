package mcmc

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

// densityKey names the batch program of the run's own model in its cache.
const densityKey = "density"

// batchProgram returns the one that writes a row for each position that it reads.
func (r *run) batchProgram(key string, row func(b *lanes.Builder, x lanes.Array) lanes.Array) *lanes.Program {
	_ = r.compiled() // The chains report its error.
	return r.programs.Compile(lanes.Step{Key: key, Record: func(b *lanes.Builder) { b.Write(1, row(b, b.Read(0, 1, r.dim))) }}, r.Chains)
}

// densityProgram is the batch program of a model's log-density and any gradient.
func (r *run) densityProgram(key string, m Model, withGradient bool) *lanes.Program {
	return r.batchProgram(key, func(b *lanes.Builder, x lanes.Array) lanes.Array {
		logDensity, gradient := evaluate(b, m, x, withGradient)
		return join(b, b.List(logDensity), gradient)
	})
}

// runBatch runs a batch program, with a lane for each position.
func (r *run) runBatch(ctx context.Context, p *lanes.Program, xs [][]float64) ([][]float64, error) {
	if err := p.Err(); err != nil || len(xs) == 0 {
		return nil, err
	}
	width := p.Slots[1].Dim
	rows, err := memory.Floats("the densities at the starts", len(xs)*width)
	if err != nil {
		return nil, err
	}
	starts := spaced(len(xs), 1, 0)
	r.batch = r.batch[:0]
	for _, x := range xs {
		r.batch = append(r.batch, x...)
	}
	err = lanes.Run(ctx, r.device, lanes.Job{
		Lengths: slices.Repeat([]int{1}, len(xs)), Passes: []lanes.Pass{{Program: p}},
		Streams: []lanes.Stream{{Values: r.batch, Starts: starts}, {Values: rows, Starts: starts}},
	})
	return slices.Collect(slices.Chunk(rows, width)), err
}

// points runs a density program. A point is impossible where its gradient is not finite.
func (r *run) points(ctx context.Context, p *lanes.Program, xs [][]float64) ([]search.Point, error) {
	rows, err := r.runBatch(ctx, p, xs)
	points := make([]search.Point, len(rows))
	for i, row := range rows {
		gradient := row[1:]
		points[i] = search.Point{X: xs[i], Gradient: gradient, LogDensity: finiteOrImpossible(row[0] + 0*floats.Dot(gradient, gradient))}
	}
	return points, err
}

// evaluate finds the density at some positions, with any estimated likelihood.
func (r *run) evaluate(ctx context.Context, xs [][]float64) ([]search.Point, error) {
	r.evaluations += int64(len(xs))
	points, err := r.points(ctx, r.density, xs)
	if err != nil || r.Likelihood == nil {
		return points, err
	}
	return points, r.addEstimates(ctx, points)
}

// report returns what the model reports at some positions.
func (r *run) report(ctx context.Context, xs [][]float64) ([][]float64, error) {
	return r.runBatch(ctx, r.batchProgram("report", r.model.Report), xs)
}

func positionsOf(points []search.Point) [][]float64 {
	xs := make([][]float64, len(points))
	for i, p := range points {
		xs[i] = p.X
	}
	return xs
}

func finiteOrImpossible(logDensity float64) float64 {
	if numeric.NotFinite(logDensity) {
		return impossible
	}
	return logDensity
}
