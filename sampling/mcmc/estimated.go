package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Estimator gives a likelihood that can only be estimated, for pseudo-marginal Metropolis
// (Andrieu and Roberts, 2009). Its points are what the model reports.
type Estimator interface {
	// Estimate returns the log of a fresh, unbiased estimate at each point. One that is not finite rejects the point.
	Estimate(ctx context.Context, points [][]float64) ([]float64, error)
	// Adapt may change the estimator to suit some of the chains' points. It is never called once draws are kept.
	Adapt(ctx context.Context, points [][]float64) error
}

// offerSlot is the stream of a whitened proposal and its estimated log-density.
const offerSlot = warmSlot + 1

// offered is the step that judges a proposal which the host has made and assessed.
func (c *chain) offered() {
	offer := c.Read(offerSlot, 1, c.dim+1)
	c.finish(c.always(), c.plain(c.judge(offer.Get(lanes.I(c.dim)), part(offer, 0, c.dim), c.Const(0))))
}

// describe returns the model's log-density at each point, and what it reports there.
func (r *run) describe(ctx context.Context, points [][]float64) (densities []float64, reports [][]float64, err error) {
	if r.describer == nil {
		c := &chain{Builder: r.newBuilder(), run: r}
		x := c.Read(0, 1, r.dim)
		density, _ := evaluate(c.Builder, r.model, x, false)
		c.Write(1, c.join(c.List(density), r.model.Report(c.Builder, x)))
		r.describer = c.Finish()
	}
	width, starts := r.describer.Slots[1].Dim, places(len(points), 1, 0)
	rows := make([]float64, len(points)*width)
	err = lanes.Run(ctx, r.device, lanes.Job{
		Lengths: slices.Repeat([]int{1}, len(points)), Passes: []lanes.Pass{{Program: r.describer}},
		Streams: []lanes.Stream{{Values: slices.Concat(points...), Starts: starts}, {Values: rows, Starts: starts}},
	})
	for row := range slices.Chunk(rows, width) {
		densities, reports = append(densities, row[0]), append(reports, row[1:])
	}
	return densities, reports, err
}

// places returns n rows of a stream that lie evenly apart.
func places(n, apart, from int) []int {
	starts := make([]int, n)
	for i := range starts {
		starts[i] = from + i*apart
	}
	return starts
}

// assess estimates the whole log-density at some points, in one batch. One that the model rules out costs no estimate.
func (r *run) assess(ctx context.Context, points [][]float64) ([]float64, error) {
	densities, reports, err := r.describe(ctx, points)
	if err != nil {
		return nil, err
	}
	var allowed []int
	for i, density := range densities {
		if density > impossible {
			reports[len(allowed)], allowed = reports[i], append(allowed, i)
		}
	}
	if allowed == nil {
		return densities, nil
	}
	logs, err := r.Likelihood.Estimate(ctx, reports[:len(allowed)])
	if err != nil {
		return nil, err
	}
	for k, i := range allowed {
		if densities[i] += logs[k]; math.IsNaN(densities[i] - densities[i]) {
			densities[i] = impossible
		}
	}
	return densities, nil
}

func (r *run) unwhitened(point []float64) []float64 {
	point = slices.Clone(point)
	r.metric.unwhiten(point)
	return point
}

// runEstimated does the job of a block an iteration at a time, since all the chains' estimates are made together.
func (r *run) runEstimated(ctx context.Context, job lanes.Job, slot, wait, thin int) error {
	draws, done := job.Lengths[0], r.iterations
	job.Lengths = slices.Repeat([]int{1}, r.Chains)
	job.Streams = append(job.Streams, lanes.Stream{Starts: places(r.Chains, 1, 0)})
	for draw := range draws {
		job.Streams[slot].Starts = places(r.Chains, draws, draw)
		for range wait { // each writes over the row of the one before
			offers, err := r.offer(ctx, done)
			if err != nil {
				return err
			}
			job.Streams[offerSlot].Values = offers
			r.share(waitWord, 1)
			if err := lanes.Run(ctx, r.device, job); err != nil {
				return err
			}
			done++
			r.Progress(done, r.Warmup+r.Draws*r.Thin)
		}
		wait = thin
	}
	return nil
}

// offer returns the rows of offerSlot. While the chains are tuned, it also estimates their own points
// afresh. No chain can then stick on a lucky estimate, and however great the noise, half of all small
// steps are accepted, so that tuning cannot shrink the step to nothing.
func (r *run) offer(ctx context.Context, iteration int) ([]float64, error) {
	offers, points := make([]float64, r.Chains*(r.dim+1)), make([][]float64, r.Chains)
	for chain := range r.Chains {
		random := philox.Stream{Seed: r.Seed, Purpose: philox.Proposals, Item: uint32(chain), Step: uint32(iteration)}.Rand()
		to := offers[chain*(r.dim+1):][:r.dim]
		for j := range to {
			to[j] = r.state(chain)[stepWord] * random.NormFloat64()
		}
		floats.Add(to, r.point(chain))
		if points[chain] = r.unwhitened(to); iteration < r.tuning() {
			points = append(points, r.unwhitened(r.point(chain)))
		}
	}
	densities, err := r.assess(ctx, points)
	for i, density := range densities {
		if i < r.Chains {
			offers[i*(r.dim+1)+r.dim] = density
		} else if density > impossible {
			r.state(i - r.Chains)[densityWord] = density
		}
	}
	return offers, err
}

// tuning returns the iterations of warm-up that tune. Fresh estimates widen the target a little, so the last tenth is exact.
func (r *run) tuning() int {
	if r.Likelihood == nil {
		return r.Warmup
	}
	return r.Warmup - r.Warmup/10
}

// settle runs the rest of warm-up, with the step held.
func (r *run) settle(ctx context.Context) error {
	left := r.Warmup - r.tuning()
	if left == 0 {
		return nil
	}
	r.share(gainWord, 0)
	r.share(anchorWord, math.Log(r.state(0)[stepWord]))
	_, err := r.window(ctx, left, nil)
	return err
}

// adapt shows the estimator some of the whitened points in rows, and more if this is the last time.
func (r *run) adapt(ctx context.Context, rows []float64, last bool) error {
	points := make([][]float64, 16)
	if last {
		points = make([][]float64, 128)
	}
	for i := range points {
		points[i] = r.unwhitened(rows[(2*i+1)*(len(rows)/r.dim)/(2*len(points))*r.dim:][:r.dim])
	}
	_, reports, err := r.describe(ctx, points)
	if err != nil {
		return err
	}
	return r.Likelihood.Adapt(ctx, reports)
}
