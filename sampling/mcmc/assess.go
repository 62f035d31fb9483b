package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
)

// site is a point that is not whitened, with its log-density, and its gradient if the sampler has one.
// No slice of a site is ever changed, so sites may share them.
type site struct {
	point, gradient []float64
	density         float64
}

func (s site) possible() bool { return s.density > impossible }

func byDensity(a, b site) int { return cmp.Compare(a.density, b.density) }

// along returns from + t·(to - from).
func along(from, to []float64, t float64) []float64 {
	point := floats.SubTo(make([]float64, len(from)), to, from)
	return floats.AddScaledTo(point, from, t, point)
}

// mapping returns the program that writes a row for each point that it reads.
func (r *run) mapping(row func(c *chain, point lanes.Array) lanes.Array) *lanes.Program {
	c := &chain{Builder: r.newBuilder(), run: r}
	c.Write(1, row(c, c.Read(0, 1, r.dim)))
	return c.Finish()
}

// apply runs a [run.mapping], with a lane for each point.
func (r *run) apply(ctx context.Context, p *lanes.Program, points [][]float64) ([][]float64, error) {
	const fewestLanes = 64 // A device compiles a program again for a job of very few lanes.
	width := p.Slots[1].Dim
	rows, err := memory.Floats("the densities at the starts", len(points)*width)
	if err != nil || len(points) == 0 {
		return nil, err
	}
	lengths, starts := make([]int, max(len(points), fewestLanes)), make([]int, max(len(points), fewestLanes))
	for i := range points {
		lengths[i], starts[i] = 1, i
	}
	err = lanes.Run(ctx, r.device, lanes.Job{
		Lengths: lengths, Passes: []lanes.Pass{{Program: p}},
		Streams: []lanes.Stream{{Values: slices.Concat(points...), Starts: starts}, {Values: rows, Starts: starts}},
	})
	return slices.Collect(slices.Chunk(rows, width)), err
}

// newAssessor returns the mapping from a point to the model's log-density and any gradient.
// The density is impossible where the gradient is not finite.
func (r *run) newAssessor() *lanes.Program {
	return r.mapping(func(c *chain, point lanes.Array) lanes.Array {
		density, gradient := evaluate(c.Builder, r.model, point, r.Sampler.derives())
		if r.gradients > 0 {
			density = c.Select(notFinite(c.Builder, c.dot(gradient, gradient)), c.Const(impossible), density)
		}
		return c.join(c.List(density), gradient)
	})
}

// assess evaluates the density at some points, in one batch, with any estimated likelihood.
func (r *run) assess(ctx context.Context, points [][]float64) ([]site, error) {
	rows, err := r.apply(ctx, r.assessor, points)
	if err != nil {
		return nil, err
	}
	sites := make([]site, len(points))
	for i, row := range rows {
		sites[i] = site{points[i], row[1:], row[0]}
	}
	r.assessed += len(points)
	if r.Likelihood != nil {
		err = r.estimate(ctx, sites)
	}
	return sites, err
}

// describe returns what the model reports at each point.
func (r *run) describe(ctx context.Context, points [][]float64) ([][]float64, error) {
	if r.describer == nil {
		r.describer = r.mapping(func(c *chain, point lanes.Array) lanes.Array { return r.model.Report(c.Builder, point) })
	}
	return r.apply(ctx, r.describer, points)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
