package diagnose

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run is draws as [chain][draw][name].
type run struct {
	shape
	values []float64
}

// autoregressive returns stationary standard normal chains with this correlation at lag 1.
func autoregressive(seed uint64, chains, draws, names int, memory float64) run {
	random, r := rand.New(rand.NewPCG(seed, 1)), run{shape{chains, draws}, make([]float64, chains*draws*names)}
	for i := range r.values {
		if r.values[i] = random.NormFloat64(); i/names%draws > 0 {
			r.values[i] = memory*r.values[i-names] + math.Sqrt(1-memory*memory)*r.values[i]
		}
	}
	return r
}

// with changes every value.
func (r run) with(change func(chain, draw int, x float64) float64) run {
	names := len(r.values) / r.total()
	for i, x := range r.values {
		r.values[i] = change(i/names/r.draws, i/names%r.draws, x)
	}
	return r
}

func (r run) names() []string {
	names := make([]string, len(r.values)/r.total())
	for i := range names {
		names[i] = fmt.Sprintf("x[%d]", i+1)
	}
	return names
}

func (r run) tensor() *tensor.Dense {
	return tensor.New(tensor.WithShape(r.chains, r.draws, len(r.values)/r.total()), tensor.WithBacking(r.values))
}

func (r run) check(t testing.TB) Report {
	return must(Assess(t.Context(), r.names(), r.tensor(), Transitions{}))
}

// monitor feeds the run to a monitor, in blocks whose rows are wider than the names.
func (r run) monitor(budget, block int) *Monitor {
	m, names := newMonitor(r.names(), r.shape, budget), len(r.values)/r.total()
	var values []float64
	for first := 0; first < r.draws; first += block {
		draws := min(block, r.draws-first)
		values = values[:0]
		for chain := range r.chains {
			for draw := first; draw < first+draws; draw++ {
				values = append(append(values, r.values[(chain*r.draws+draw)*names:][:names]...), float64(draw))
			}
		}
		m.Add(values, draws, names+1)
	}
	return m
}

func numbers(s Summary) []float64 {
	return []float64{s.Mean, s.SD, s.Q5, s.Median, s.Q95, s.MCSE, s.ESSBulk, s.ESSTail, s.Rhat}
}

// agrees compares relatively, or absolutely near zero. NaN agrees only with NaN.
func agrees(t interface {
	Helper()
	Errorf(string, ...any)
}, got Summary, want []float64, tolerance float64,
) {
	t.Helper()
	for i, x := range numbers(got) {
		near := !math.IsInf(want[i], 0) && math.Abs(x-want[i]) <= tolerance*max(math.Abs(want[i]), 1e-3)
		if !near && x != want[i] && (!math.IsNaN(x) || !math.IsNaN(want[i])) {
			t.Errorf("number %d of %+v should be %v", i, got, want[i])
		}
	}
}
