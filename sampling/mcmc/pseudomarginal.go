package mcmc

// Pseudo-marginal Metropolis (Andrieu and Roberts, 2009) puts an unbiased estimate in place of the likelihood. It is
// exact so long as a chain keeps the estimate of its own position. All the chains' estimates are made
// in one call, so the host proposes and evaluates, and the kernel only accepts or rejects.

import (
	"context"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

// Estimator gives a likelihood that can only be estimated. Its points are what the model reports.
type Estimator interface {
	// Estimate returns the log of a fresh, unbiased estimate at each point. One that is not finite rejects the point.
	Estimate(ctx context.Context, points [][]float64) ([]float64, error)
	// Adapt may change the estimator to suit some of the chains' points. It is never called once draws are kept.
	Adapt(ctx context.Context, points [][]float64) error
}

// proposalSlot is the stream of a whitened proposal and its estimated log-density.
const proposalSlot = warmupSlot + 1

func (k *kernel) pseudoMarginal() {
	proposal := k.Read(proposalSlot, 1, k.dim+1)
	logDensity := proposal.Get(lanes.I(k.dim))
	probability, _ := k.accept(k.Sub(logDensity, k.get(logDensityWord)), logDensity, part(proposal, 0, k.dim), k.gradient)
	k.finish(k.Const(1), k.plainInfo(probability))
}

// runPseudoMarginal does the job of a block an iteration at a time.
func (c *chains) runPseudoMarginal(ctx context.Context, job lanes.Job, slot, wait, thin int) error {
	draws, proposals := job.Lengths[0], make([]float64, c.count*(c.dim+1))
	job.Lengths = slices.Repeat([]int{1}, c.count)
	job.Streams = append(job.Streams, lanes.Stream{Values: proposals, Starts: spaced(c.count, 1, 0)})
	for draw := range draws {
		job.Streams[slot].Starts = spaced(c.count, draws, draw)
		for range wait { // Each writes over the row of the one before.
			if err := c.proposeAll(ctx, proposals); err != nil {
				return err
			}
			c.setAll(waitWord, 1)
			if err := lanes.Run(ctx, c.device, job); err != nil {
				return err
			}
			c.progress(1)
		}
		wait = thin
	}
	return nil
}

// proposeAll fills the rows of proposalSlot. While the chains are tuned, it also estimates their own positions
// afresh. No chain can then stick on a lucky estimate, and however great the noise, half of all small
// steps are accepted, so that tuning cannot shrink the step to nothing.
func (c *chains) proposeAll(ctx context.Context, rows []float64) error {
	xs := make([][]float64, c.count)
	for chain := range c.count {
		s, row := c.state(chain), rows[chain*(c.dim+1):]
		random := c.proposals(s[chainWord], float64(c.iterations))
		for j, z := range c.whitened(chain) {
			row[j] = z + s[stepSizeWord]*random.NormFloat64()
		}
		xs[chain] = c.unwhitened(row)
		if c.iterations < c.tuning() {
			xs = append(xs, c.position(chain))
		}
	}
	points, err := c.evaluate(ctx, xs)
	c.evaluations -= int64(c.count) // The chains count their own proposals.
	for i, p := range points {
		if i < c.count {
			rows[i*(c.dim+1)+c.dim] = p.LogDensity
		} else if p.Possible() {
			c.state(i - c.count)[logDensityWord] = p.LogDensity
		}
	}
	return err
}

// tuning returns the iterations of warm-up that tune. Fresh estimates widen the target a little, so the last tenth is exact.
func (c *chains) tuning() int {
	if c.Likelihood == nil {
		return c.warmup
	}
	return c.warmup - c.warmup/10
}

// addEstimates adds the estimated log-likelihood to some points. One that the model rules out costs no estimate.
func (r *run) addEstimates(ctx context.Context, points []search.Point) error {
	allowed := slices.DeleteFunc(slices.Clone(points), func(p search.Point) bool { return !p.Possible() })
	reports, err := r.report(ctx, positionsOf(allowed))
	if err != nil || len(allowed) == 0 {
		return err
	}
	logs, err := r.Likelihood.Estimate(ctx, reports)
	if err != nil {
		return err
	}
	for i := range points {
		if p := &points[i]; p.Possible() {
			p.LogDensity = finiteOrImpossible(p.LogDensity + logs[0])
			logs = logs[1:]
		}
	}
	return nil
}

// adaptEstimator shows any estimator some of these positions: a few for a rough measure, and more if this is the last time.
func (r *run) adaptEstimator(ctx context.Context, xs [][]float64, final bool) error {
	if r.Likelihood == nil {
		return nil
	}
	shown := make([][]float64, 16)
	if final {
		shown = make([][]float64, 128)
	}
	for i := range shown {
		shown[i] = xs[(2*i+1)*len(xs)/(2*len(shown))]
	}
	reports, err := r.report(ctx, shown)
	if err != nil {
		return err
	}
	return r.Likelihood.Adapt(ctx, reports)
}
