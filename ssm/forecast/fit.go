package forecast

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
)

// A fit maximises the likelihood by BFGS. The few coordinates are cheaper to differentiate by forward differences than by a
// smoother, and each difference is one more lane. Each round gathers the lanes of the descents that still go on.

// nudge is the step of a forward difference. It moves the maximum by half as much.
const nudge = 1e-6

// negligibleGain is a log-likelihood that is not worth another stage of a descent.
const negligibleGain = 1e-3

// process is a model's noise, as a function of coordinates that have no bounds.
type process interface {
	shape() shape
	coordinates() int
	parameters(dst, x []float64)             // sets the words that the shape's program reads
	starts(s *series, count int) [][]float64 // 0 asks for the usual count
	settle(x []float64)                      // chooses among points of the same likelihood
	estimates(x []float64) []Estimate
	bounds(x []float64) (coordinates, estimates []int) // those that lie on one
	lags() (lags []int, ok bool)                       // of the differences that leave an ARMA process, if any do
}

// fit is a model of one series.
type fit struct {
	series  *series
	model   Model
	process process
	starts  [][]float64

	x      []float64
	height float64 // the log-likelihood at x of all the series in a pool, in the units of the rows; a structure's may be off by a constant
	stop   ssm.Stop
	pool   []*fit // that share x, this one among them
	prediction
}

// newFit returns a fit from that many starts.
func newFit(s *series, m Model, starts int) *fit {
	m.Transform = s.transform
	f := &fit{series: s, model: m, process: newStructure(m, s.drifting)}
	if m.Kind == ARIMA {
		f.process = arima{arimaShape{m.Order, m.period()}, m.Order}
	}
	f.starts = f.process.starts(s, starts)
	return f
}

// regressors returns how many [series.design] has.
func (f *fit) regressors() int {
	n := len(f.series.regressors) + count(f.model.Drift)
	if f.model.Kind != ARIMA {
		return n
	}
	for _, s := range f.model.Seasons {
		n += count(s.Harmonics > 0) * s.states()
	}
	return n + count(f.model.hasMean())
}

// unknowns returns how many parameters are estimated, the variance and the fixed weights among them.
func (f *fit) unknowns() int { return f.process.coordinates() + 1 + f.regressors() - f.series.drifting }

// freedom returns how many values are left once the diffuse start is known.
func (f *fit) freedom() int {
	if a, ok := f.process.(arima); ok {
		return f.series.seen - a.diffuse()
	}
	return f.series.seen - f.process.shape().diffuse()
}

// aicc returns Akaike's criterion with the correction of Hurvich and Tsai (1989).
func aicc(logLikelihood float64, unknowns, values int) float64 {
	if values <= unknowns+1 {
		return math.Inf(1)
	}
	return -2*logLikelihood + 2*float64(unknowns*values)/float64(values-unknowns-1)
}

// alone makes a problem of each fit.
func alone(fits []*fit) [][]*fit { return slices.Collect(slices.Chunk(fits, 1)) }

// maximise solves some problems, each of which is fits that share their coordinates.
func (e *Engine) maximise(ctx context.Context, problems [][]*fit, limits ssm.Limits) error {
	type search struct {
		programKey
		coordinates int
	}
	searches, groups := grouped(problems, func(fits []*fit) search {
		worst := slices.MaxFunc(fits, func(a, b *fit) int { return cmp.Compare(a.series.gaps(), b.series.gaps()) })
		return search{worst.key(false), fits[0].process.coordinates()}
	})
	for i, s := range searches {
		b := e.newBatch(s.programKey, slices.Concat(groups[i]...), 0)
		err := b.maximise(ctx, groups[i], s.coordinates, limits)
		b.close()
		if err != nil {
			return err
		}
	}
	return nil
}

// maximise takes several starts only near their maxima, and then the best of them all the way. A descent goes in stages,
// between which it settles, since a moving average that is not invertible may otherwise run off towards infinity.
func (b *batch) maximise(ctx context.Context, problems [][]*fit, dim int, limits ssm.Limits) error {
	const stage, roughTolerance = 50, 1e-5
	firsts := []int{0} // by problem, the place of its first fit
	newRun := func(p int, x []float64, tolerance float64, iterations int) bfgs.Run {
		steps := float64(b.firsts[firsts[p+1]] - b.firsts[firsts[p]])
		return bfgs.Run{Problem: p, X: slices.Clone(x), Iterations: min(iterations, stage), Tolerance: tolerance * steps, Rounding: 1e-13 * steps}
	}
	var runs []bfgs.Run
	for p, fits := range problems {
		firsts = append(firsts, firsts[p]+len(fits))
		tolerance := limits.Tolerance
		if len(fits[0].starts) > 1 {
			tolerance = max(tolerance, roughTolerance)
		}
		for _, start := range fits[0].starts {
			runs = append(runs, newRun(p, start, tolerance, limits.Iterations))
		}
	}
	m := bfgs.Minimizer{Cost: b.cost(firsts, dim), Logarithmic: slices.Repeat([]bool{true}, dim)}
	for left := limits.Iterations; len(runs) > 0; {
		if err := m.Minimize(ctx, runs); err != nil {
			return err
		}
		left -= stage
		_, groups := grouped(runs, func(r bfgs.Run) int { return r.Problem })
		runs = nil
		for _, own := range groups {
			best := slices.MinFunc(own, func(a, b bfgs.Run) int { return cmp.Compare(a.Cost, b.Cost) })
			fits := problems[best.Problem]
			fits[0].process.settle(best.X)
			if fits[0].x != nil && best.Stop != ssm.Converged && -best.Cost < fits[0].height+negligibleGain {
				best.Stop = ssm.Converged // The maximum is on the edge, as a unit root is, and the rest of the way gains nothing.
			}
			for _, f := range fits {
				f.x, f.height, f.stop, f.pool = best.X, -best.Cost, best.Stop, fits
			}
			if numeric.Finite(best.Cost) && (len(own) > 1 || best.Stop != ssm.Converged && left > 0) {
				runs = append(runs, newRun(best.Problem, best.X, limits.Tolerance, max(left, min(limits.Iterations, stage))))
			}
		}
	}
	return nil
}

// cost returns minus the log-likelihood of each problem, whose fits begin at those places.
func (b *batch) cost(firsts []int, dim int) bfgs.Cost {
	var sums []float64
	b.take = func(_, tag int, t tally, _ []float64) { sums[tag] -= t.logLikelihood() }
	moved := make([]float64, dim)
	return func(ctx context.Context, problems []int, points, costs, gradients []float64) error {
		sums = resized(sums, len(problems)*(dim+1))
		for i, p := range problems {
			x := points[i*dim:][:dim]
			for place := firsts[p]; place < firsts[p+1]; place++ {
				b.add(ctx, place, x, i*(dim+1)+dim)
				for j := range dim {
					copy(moved, x)
					moved[j] += nudge
					b.add(ctx, place, moved, i*(dim+1)+j)
				}
			}
		}
		err := b.flush(ctx)
		for i := range problems {
			costs[i] = sums[i*(dim+1)+dim]
			for j := range dim {
				gradients[i*dim+j] = (sums[i*(dim+1)+j] - costs[i]) / nudge
			}
		}
		return err
	}
}
