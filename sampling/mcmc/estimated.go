package mcmc

import (
	"context"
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

// places returns n rows of a stream that lie evenly apart.
func places(n, apart, from int) []int {
	starts := make([]int, n)
	for i := range starts {
		starts[i] = from + i*apart
	}
	return starts
}

// estimate adds the estimated log-likelihood to some sites' densities, in one batch. One that the model rules out costs no estimate.
func (r *run) estimate(ctx context.Context, sites []site) error {
	var allowed []*site
	var points [][]float64
	for i, s := range sites {
		if s.possible() {
			allowed, points = append(allowed, &sites[i]), append(points, s.point)
		}
	}
	reports, err := r.describe(ctx, points)
	if err != nil || allowed == nil {
		return err
	}
	logs, err := r.Likelihood.Estimate(ctx, reports)
	if err != nil {
		return err
	}
	for k, s := range allowed {
		if s.density += logs[k]; !finite(s.density) {
			s.density = impossible
		}
	}
	return nil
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
		random := philox.Stream{Seed: r.Seed, Purpose: philox.Proposals, Item: uint32(r.state(chain)[numberWord]), Step: uint32(iteration)}.Rand()
		to := offers[chain*(r.dim+1):][:r.dim]
		for j := range to {
			to[j] = r.state(chain)[stepWord] * random.NormFloat64()
		}
		floats.Add(to, r.point(chain))
		if points[chain] = r.unwhitened(to); iteration < r.tuning() {
			points = append(points, r.unwhitened(r.point(chain)))
		}
	}
	sites, err := r.assess(ctx, points)
	r.assessed -= r.Chains // The chains count their own proposals.
	for i, s := range sites {
		if i < r.Chains {
			offers[i*(r.dim+1)+r.dim] = s.density
		} else if s.possible() {
			r.state(i - r.Chains)[densityWord] = s.density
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
	r.holdStep()
	_, err := r.window(ctx, left, nil)
	return err
}

// adapt shows any estimator some of these points, and more if this is the last time.
// A pilot leaves it alone, since the estimator would else be changed to suit a mode that may not matter.
func (r *run) adapt(ctx context.Context, points [][]float64, last bool) error {
	if r.Likelihood == nil || r.piloting {
		return nil
	}
	shown := make([][]float64, 16)
	if last {
		shown = make([][]float64, 128)
	}
	for i := range shown {
		shown[i] = points[(2*i+1)*len(points)/(2*len(shown))]
	}
	reports, err := r.describe(ctx, shown)
	if err != nil {
		return err
	}
	return r.Likelihood.Adapt(ctx, reports)
}
