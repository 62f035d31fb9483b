package mcmc

// Warm-up is Stan's windowed adaptation. After each window but the last, the mass matrix is estimated from that window's
// draws of all the chains together. The last tunes only the step size. Stan waits 100 iterations for its first estimate,
// and doubles its windows. Here they start at 10 and grow by half, since an estimate from gradients needs few draws,
// and even a rough one makes the iterations much cheaper. A short warm-up goes on to the last window as soon as the chains
// have mixed within one.

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// windows returns their lengths.
func (c *chains) windows() (lengths []int) {
	const shortest = 10 // Dual averaging needs about its t₀ to find a step size.
	// The last has an eighth, where Stan's has a twentieth, because its gentler averaging moves more slowly.
	last := min(c.tuning(), max(c.warmup/8, shortest))
	left := c.tuning() - last
	if left < shortest || c.custom() {
		return []int{c.tuning()}
	}
	for n := shortest; left >= n+n*3/2; n += n / 2 { // while there is room for the next as well
		lengths = append(lengths, n)
		left -= n
	}
	return append(lengths, left, last)
}

// errStranded stops a warm-up whose chains are at very different heights.
var errStranded = errors.New("some chains are stranded")

// warmUp tunes the chains. If it watches for stranded ones, it looks a sixth of the way in,
// when chains have had time to climb and little is lost by starting again.
func (c *chains) warmUp(ctx context.Context, watch bool) error {
	if c.warmup == 0 {
		return nil
	}
	const fitted = 40 // iterations, or three windows, after which the metric mostly has the right scale
	windows, early := c.windows(), c.warmup/6
	for i := 0; ; i++ {
		n, last := windows[i], i == len(windows)-1
		// Long trajectories are wasted until the metric fits, so the first window's are only what a unit Gaussian needs.
		depth := 4 + i
		if i >= len(windows)-2 {
			depth = MaxDepth
		}
		c.setAll(maxStepsWord, c.maxSteps(depth))
		if last && i > 0 || c.plan.Gentle {
			c.startAveraging(gentleAveraging)
		} else {
			c.startAveraging(boldAveraging)
		}
		w, err := c.runWindow(ctx, n, !last)
		if err != nil {
			return err
		}
		c.endAveraging()
		c.returnToModes()
		if last {
			break
		}
		var mixing metric.Mixing
		judged := c.Sampler == NUTS && !c.pilot && c.iterations >= fitted
		if judged {
			mixing = w.Mixing() // The estimate spoils the rows.
		}
		if err := c.adaptMetric(ctx, w, i == len(windows)-2); err != nil {
			return err
		}
		if judged && i < len(windows)-2 && c.mayEnd(w, mixing) {
			windows = append(windows[:i+1], min(c.iterations/2, windows[len(windows)-1]))
			c.warmup = c.iterations + windows[i+1]
		}
		if judged {
			c.setLeastTime(mixing, i == len(windows)-2)
		}
		if c.iterations-n < early {
			c.chees.logLength = min(c.chees.logLength, 0) // A length that suited a rough metric is a false optimum.
			if watch && c.iterations >= early && c.stranded() > 0 {
				return errStranded
			}
		}
	}
	c.poolStepSizes()
	c.setAll(trajectoryLengthWord, c.chees.length())
	if c.iterations == c.warmup {
		return c.freeChains(ctx)
	}
	c.startAveraging(noAveraging) // The rest is exact: see [chains.tuning].
	_, err := c.runWindow(ctx, c.warmup-c.iterations, false)
	return err
}

// mayEnd reports whether a window can be the last to estimate the metric from. R-hat needs several chains, and must see them all.
// The new metric must be near the window's own, since the last window can change the step size only a little.
func (c *chains) mayEnd(w metric.Window, mixing metric.Mixing) bool {
	const fewestIterations = 100
	return c.ShortWarmup && c.iterations >= fewestIterations && c.count >= DefaultChains && w.Chains == c.count &&
		c.stranded() == 0 && w.Near(c.metric) && w.Suffices(mixing, c.metricCost())
}

// setLeastTime keeps NUTS from stopping too soon. A unit Gaussian takes the time π to turn, but in few dimensions a much shorter
// span often turns by chance, and wastes its subtree. In many, the bulk of the coordinates turn while a wider direction has hardly moved.
// So the draws get twice as long if some coordinate mixed slowly. Separate modes get none, since the metric may not fit them all.
func (c *chains) setLeastTime(mixing metric.Mixing, final bool) {
	const usual, long, slow = 2.5, 5.5, 0.4
	switch {
	case c.plan.Modes != nil:
	case final && mixing.Correlation > slow:
		c.setAll(leastTimeWord, long)
	default:
		c.setAll(leastTimeWord, usual)
	}
}

// runWindow runs n iterations, and may keep some draws to estimate the metric from.
func (c *chains) runWindow(ctx context.Context, n int, keep bool) (w metric.Window, err error) {
	// 2,000 draws give a variance within a few percent, and a dense metric needs 20 for each coordinate. 2²³ bounds the memory.
	const fewestRows, fewestChains = 8, 4
	wanted := min(max(2000, 20*c.dim), max(1<<23/c.dim, 64))
	thin, most := n, n
	if keep {
		thin = max(min(c.count*n/wanted, n/fewestRows), 1)
	}
	if c.Sampler == HMC {
		thin = min(thin, cheesPeriod)
		most = cheesPeriod / thin
		c.centreChees()
	}
	w = metric.Window{Metric: c.metric, Width: c.dim + c.gradientDim}
	if keep {
		w.Chains = min(c.count, max(wanted/(n/thin), fewestChains))
		c.window, err = memory.Reuse("the draws that warm-up learns from", c.window, w.Chains*(n/thin)*w.Width)
		if err != nil {
			return w, err
		}
		w.Rows = c.window
	}
	done := 0
	err = c.advance(ctx, warmupSlot, n, thin, most, func(b Block) error {
		words := b.Draws * b.Width
		for chain := range w.Chains {
			copy(w.Chain(chain)[done:], b.Values[chain*words:][:words])
		}
		done += words
		if c.Sampler == HMC {
			c.updateChees()
		}
		return nil
	})
	return w, err
}

// adaptMetric estimates the mass matrix from a window.
func (c *chains) adaptMetric(ctx context.Context, w metric.Window, final bool) error {
	if c.Likelihood != nil && !c.pilot { // A pilot's mode may not be the one that the estimator should suit.
		if err := c.adaptEstimator(ctx, c.positions(w.Rows, w.Width), final); err != nil {
			return err
		}
	}
	c.setMetric(w.Estimate(c.metricCost()))
	return nil
}

// metricCost is what [metric.Window.Estimate] takes.
func (c *chains) metricCost() float64 {
	switch c.Metric {
	case Diagonal:
		return 0
	case Dense:
		return math.Inf(1)
	}
	return c.cost
}

// setMetric moves the chains to the coordinates of a new metric.
func (c *chains) setMetric(m metric.Metric) {
	c.each(func(chain int, _ []float64) {
		c.metric.Unwhiten(c.whitened(chain))
		m.Whiten(c.whitened(chain))
	})
	c.metric = m
	c.programs.Refresh()
}

// unwhitened returns the position at the start of a row, in the model's coordinates.
func (c *chains) unwhitened(row []float64) []float64 {
	x := slices.Clone(row[:c.dim])
	c.metric.Unwhiten(x)
	return x
}

func (c *chains) positions(rows []float64, width int) (xs [][]float64) {
	for row := range slices.Chunk(rows, width) {
		xs = append(xs, c.unwhitened(row))
	}
	return xs
}
