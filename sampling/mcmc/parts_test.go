package mcmc

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// manyRows has the posterior of a mean of that many draws with unit variance, beside a normal as narrow.
func manyRows(n int) (m Model, mean float64) {
	rows := make([]float64, n)
	for i := range rows {
		rows[i] = math.Sqrt(float64(i) / float64(n)) // so that no stretch can stand for another
		mean += rows[i] / float64(n)
	}
	return Program{names(2), func(t *lanes.Total, x lanes.Array) {
		table := t.Table(1, n, rows)
		t.Term(halfSquare(t.Builder, t.Mul(x.Get(lanes.I(1)), t.Const(math.Sqrt(float64(n))))))
		t.Terms(n, func(i lanes.Index) lanes.Value { return halfSquare(t.Builder, t.Sub(table.Get(i), x.Get(first))) })
	}}, mean
}

// countingHost counts the jobs of a device.
type countingHost struct {
	lanes.Runner
	jobs   atomic.Int64
	before func(jobs int64)
}

func (h *countingHost) RunLanes(ctx context.Context, job lanes.Job) error {
	h.before(h.jobs.Add(1))
	return h.Runner.RunLanes(ctx, job)
}

func TestALongSumIsSharedWithoutChangingTheDraws(t *testing.T) {
	const n = 700_003
	m, mean := manyRows(n)
	for _, sampler := range []Sampler{NUTS, Metropolis} {
		o := Options{Sampler: sampler, Chains: 2, Warmup: NoWarmup, Draws: 300, Start: [][]float64{{mean, 0}}, Step: 1e-3}
		host := &countingHost{Runner: device(t, cpu.Options{Threads: 5}), before: func(int64) {}}
		r := must(Run(t.Context(), host, m, o))
		if checkMeans(t, r.Parameters, mean, 0); host.jobs.Load() < r.Evaluations || !(math.Abs(r.Parameters[0].SD*math.Sqrt(n)-1) < 0.25) {
			t.Errorf("%s: %d jobs for %d evaluations gave %+v", sampler, host.jobs.Load(), r.Evaluations, r.Parameters[0])
		}
		o.Draws = 20
		alone, shared := must(Run(t.Context(), device(t, cpu.Options{Threads: 1}), m, o)), must(Run(t.Context(), host, m, o))
		if !slices.Equal(alone.Draws.Float64s(), shared.Draws.Float64s()) {
			t.Errorf("%s: the threads change the draws", sampler)
		}
	}
}

func TestAModelThatFitsIsNotCutIntoPartsThatDoNot(t *testing.T) {
	m, _ := manyRows(700_003)
	roomy := Program{m.Names(), func(t *lanes.Total, x lanes.Array) {
		t.NewArray(1, lanes.MaxWords/2)
		m.LogDensity(t, x)
	}}
	if _, err := Run(t.Context(), device(t, cpu.Options{}), roomy, Options{Chains: 1, Warmup: NoWarmup, Draws: 1, MaxDepth: 1}); err != nil {
		t.Error(err)
	}
}

func TestASharedSumCanBeCancelled(t *testing.T) {
	m, _ := manyRows(700_003)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	host := &countingHost{Runner: device(t, cpu.Options{}), before: func(jobs int64) {
		if jobs == 20 {
			cancel()
		}
	}}
	if _, err := Run(ctx, host, m, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Cheap densities rest between iterations, and a density with a call in it never does.
func TestRestingChangesNoDraw(t *testing.T) {
	m := newSkewed().Program
	calling := Program{m.Parameters, func(t *lanes.Total, x lanes.Array) {
		m.Density(t, x)
		t.Term(t.Call(t.Scalar(t.Const(0)), 1, func(_, _ []float64) {}).Get(first))
	}}
	o := Options{Chains: 9, Warmup: 100, Draws: 300, Metric: Diagonal, Start: [][]float64{{0, 0}}}
	if resting, plain := sample(t, m, o), sample(t, calling, o); resting.Evaluations != plain.Evaluations || !slices.Equal(resting.Draws.Float64s(), plain.Draws.Float64s()) {
		t.Errorf("other draws, after %d evaluations and %d", resting.Evaluations, plain.Evaluations)
	}
}
