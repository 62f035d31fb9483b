package kalman

import (
	"context"
	"math/big"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm"
)

// A faint diffuse start needs the precise filter only until the data has pinned the state down. The rest of the series,
// its tail, then runs in float64, with the predicted a and P as its a₁ and P₁. The smoother comes back from the tail
// with r and N, which the gradient by those two gives: see gradient.go.

// tails runs those of a runner's series, one at a time.
type tails struct {
	sync.Mutex
	*runner
}

// mayHandOver reports whether float64 can take over before that step: only the start was in doubt,
// P∞ is zero, and no variance is vague.
func (f *preciseFilter) mayHandOver(m *laneModel, step int) bool {
	const shortestTail = 64 // Fewer steps cost less than the tail's programs.
	remaining := f.batch.data.Len(f.batch.series[f.lane]) - step
	if f.runner == nil || !f.batch.faint[f.lane] || remaining < shortestTail {
		return false
	}
	for i, scale := range m.scales {
		if scale > 0 && f.finite.at(i, i) > vagueAbove*scale {
			return false
		}
	}
	return !slices.ContainsFunc(f.diffuse.values, func(v *big.Float) bool { return v != nil })
}

// runTail writes the results from that step on, and adds their log-likelihood. For a smoother it sets r and N.
func (f *preciseFilter) runTail(ctx context.Context, model system, from int) (*ssm.Failure, error) {
	b, tail := f.batch, f.newTail(model, from)
	if err := f.runner.runTail(ctx, tail); err != nil {
		return nil, err
	}
	f.logLikelihood += tail.LogLikelihoods[0]
	for slot, result := range tail.results {
		if result.Dim > 0 {
			whole := b.results[slot].At(f.lane)
			copy(whole[len(whole)-len(result.Values):], result.Values)
		}
	}
	if failure := tail.Failures[0]; failure != nil {
		return b.failureAt(b.series[f.lane], from+failure.Step), nil
	}
	if b.task != smoothTask {
		return nil, nil
	}
	tail.task, tail.spread = gradientTask, MeansOnly
	tail.wanted[partA1], tail.wanted[partP1] = true, true
	if err := f.runner.runTail(ctx, tail); err != nil {
		return nil, err
	}
	r := tail.gradients[partA1].Values
	n := mat.NewDense(len(r), len(r), tail.gradients[partP1].Values)
	n.Apply(func(i, j int, gradient float64) float64 { return r[i]*r[j] - 2*gradient }, n)
	f.r[0], f.n[0] = f.column(r), f.padded(n, 0)
	return nil, nil
}

// newTail returns the batch's task on the lane's steps from that one on.
func (f *preciseFilter) newTail(start system, from int) *batch {
	b, series := f.batch, f.batch.series[f.lane:][:1]
	tail := &batch{variant: b.variant, series: []int{0}}
	tail.data = Data{pickSeries(b.data.Series, series, from), pickSeries(b.data.Inputs, series, from), b.data.pickVarying(series, from)}
	tail.future = Data{Series: pickSeries(b.future.Series, series, 0), Inputs: pickSeries(b.future.Inputs, series, 0)}
	if b.task == gradientTask { // The precise filter gives only its likelihood.
		tail.task = likelihoodTask
	}
	n := start.states
	start.diffuse, start.parts[partA1], start.parts[partP1] = nil, make([]float64, n), make([]float64, n*n)
	for i := range n {
		start.parts[partA1][i] = f.mean.at(i, 0)
		for j := range n {
			start.parts[partP1][i*n+j] = f.finite.at(max(i, j), min(i, j))
		}
	}
	tail.model = func(_ int, m *laneModel) { m.system = start }
	return tail
}

func (r *runner) runTail(ctx context.Context, tail *batch) error {
	r.tails.Lock()
	defer r.tails.Unlock()
	if r.tails.runner == nil {
		r.tails.runner = newRunner(r.device, shape{sizes: r.sizes, pattern: r.pattern})
	}
	return r.tails.run(ctx, tail)
}
