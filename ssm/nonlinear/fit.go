package nonlinear

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/mle"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// A formula gives its parameters no starting values. So a fit scores a few hundred points of all sizes, and climbs from the
// likeliest. The gradient is by central differences, each of which is a lane.

// FitOptions adjusts [Engine.Fit].
type FitOptions struct {
	Starts int // by default, 8
	ssm.Limits
}

// Fit estimates the parameters from all the series together, by maximum likelihood. Of the model's Prior it uses only the bounds.
func (e *Engine) Fit(ctx context.Context, data Data, o FitOptions) (ssm.Estimate, error) {
	const usualStarts = 8
	if e.model.Prior == nil {
		return ssm.Estimate{}, errors.New("the model has no parameter to fit")
	}
	if err := e.checkSeries(data); err != nil {
		return ssm.Estimate{}, err
	}
	steps := recur.Observed(data.Series)
	if steps == 0 {
		return ssm.Estimate{}, errors.New("there is nothing to fit: every value is missing")
	}
	defer recur.Keep(e.device, data.Series)()
	defer recur.Keep(e.device, data.Inputs)()
	dim, values := e.model.Prior.Dim(), constrainer(e.model.Prior, len(e.model.Parameters))
	search := mle.Search{
		Numerical: true, Names: e.model.Parameters, Starts: cmp.Or(o.Starts, usualStarts), Limits: o.Limits,
		Values: func(_ int, x []float64) []float64 { return values(x) },
		Cost: func(ctx context.Context, _ []int, points, costs, _ []float64) error {
			return e.costs(ctx, data, points, costs, values)
		},
	}
	for j := range dim { // A parameter without bounds is its own coordinate.
		x := make([]float64, dim)
		x[j] = math.E
		search.Logarithmic = append(search.Logarithmic, !slices.Contains(values(x), math.E))
	}
	results, err := search.Maximise(ctx, []mle.Problem{{Candidates: candidates(search.Logarithmic, search.Starts), Steps: steps}})
	if err != nil {
		return ssm.Estimate{}, err
	}
	best := results[0].Estimate
	if best.Stop != ssm.Failed {
		return best, nil
	}
	data.Parameters = best.Values()
	scores, err := e.Score(ctx, data)
	return best, cmp.Or(err, scores.Err(), errors.New(brokenModel))
}

// constrainer returns the function that takes a point without bounds to the first n values that a prior reports.
func constrainer(prior dynamics.Prior, n int) func(x []float64) []float64 {
	stepper := cpu.NewStepper(lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) {
		b.Write(1, prior.Report(b, b.Read(0, 1, prior.Dim())))
	}}, 1))
	return func(x []float64) []float64 {
		copy(stepper.Rows[0], x)
		stepper.Step()
		return slices.Clone(stepper.Rows[1][:n])
	}
}

// candidates returns the origin, and points around it of which some are far.
func candidates(logarithmic []bool, starts int) [][]float64 {
	const fewest = 256
	r := philox.Stream{Purpose: philox.Restarts}.Rand()
	points := [][]float64{make([]float64, len(logarithmic))}
	for len(points) < max(fewest, 2*starts) {
		x, width := make([]float64, len(logarithmic)), float64(1+len(points)%5)
		for j, bounded := range logarithmic {
			if x[j] = width * r.NormFloat64(); !bounded {
				x[j] = math.Sinh(x[j] / 2)
			}
		}
		points = append(points, x)
	}
	return points
}

// costs gives each series a lane at each point.
func (e *Engine) costs(ctx context.Context, data Data, points, costs []float64, values func([]float64) []float64) error {
	const lanesAtOnce = 1 << 15
	dim, count := e.model.Prior.Dim(), data.Count()
	for some := range slices.Chunk(lists.Range(len(costs)), max(lanesAtOnce/count, 1)) {
		data.Parameters = nil
		for _, i := range some {
			data.Parameters = append(data.Parameters, slices.Repeat(values(points[i*dim:][:dim]), count)...)
		}
		scores, err := e.run(ctx, data, slices.Repeat(lists.Range(count), len(some)), variant{task: scoring}, kalman.Moments{})
		if err != nil {
			return err
		}
		for k, i := range some {
			costs[i] = -ssm.Scores{LogLikelihoods: scores.LogLikelihoods[k*count:][:count]}.Total()
		}
	}
	return nil
}
