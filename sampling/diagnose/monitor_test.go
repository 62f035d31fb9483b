package diagnose

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

const tight = 1 << 20 // a budget that the runs below exceed

func (r run) sketched(t *testing.T) Report {
	t.Helper()
	m := r.monitor(tight, 37)
	if m.Exact() {
		t.Fatal("the run fits")
	}
	return must(m.Report(t.Context(), Transitions{}))
}

func TestMonitorIsExactWhileTheDrawsFit(t *testing.T) {
	r := autoregressive(1, 5, 301, 3, 0.5)
	for _, block := range []int{1, 70, 301} {
		if got, want := must(r.monitor(MaxMonitorBytes, block).Report(t.Context(), Transitions{})), r.check(t); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestSketchesAreCloseToExact(t *testing.T) {
	for _, size := range []shape{{1, 200_001}, {4, 50_000}, {200, 1001}, {3000, 300}} {
		for _, memory := range []float64{-0.3, 0.7} {
			normal := autoregressive(1, size.chains, size.draws, 1, memory)
			for name, f := range shapesOfDraws {
				r := run{size, slices.Clone(normal.values)}.with(func(_, _ int, x float64) float64 { return f(x) })
				got, want := r.sketched(t).Parameters[0], r.check(t).Parameters[0]
				near := func(what string, got, want, tolerance float64) {
					if !(math.Abs(got-want) <= tolerance) {
						t.Errorf("%s of %v, %v, %s: got %v, want %v", what, size, memory, name, got, want)
					}
				}
				near("mean", got.Mean, want.Mean, 1e-10*want.SD)
				near("sd", got.SD, want.SD, 1e-10*want.SD)
				near("R-hat", got.Rhat, want.Rhat, 3e-4+0.05*math.Abs(want.Rhat-1))
				near("error", got.MCSE, want.MCSE, 0.1*want.MCSE)
				near("bulk", got.ESSBulk, want.ESSBulk, 0.2*want.ESSBulk)
				near("tail", got.ESSTail, want.ESSTail, 0.2*want.ESSTail)
				for p, q := range map[float64]float64{0.05: got.Q5, 0.5: got.Median, 0.95: got.Q95} {
					below, above := 0, 0
					for _, x := range r.values {
						if x < q {
							below++
						} else if x > q {
							above++
						}
					}
					near("quantile", max(0, float64(below)/float64(r.total())-p, float64(above)/float64(r.total())-(1-p)), 0, 0.002)
				}
			}
		}
	}
}

// The exact estimate is a quarter too high here: its bias is of the order of one over the length of a chain.
func TestSketchOfShortChainsAgainstTheory(t *testing.T) {
	const memory = -0.3
	r := autoregressive(1, 4000, 100, 1, memory)
	if got, want := r.sketched(t).Parameters[0].ESSBulk, float64(r.total())*(1-memory)/(1+memory); !(math.Abs(got/want-1) < 0.07) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMonitorKeepsToItsBudget(t *testing.T) {
	const chains, draws, names, budget = 500, 400, 20, 4 << 20 // the draws are 32 MB
	used := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	block := autoregressive(1, chains, 10, names, 0)
	before, m := used(), newMonitor(block.names(), shape{chains, draws}, budget)
	for range draws / 10 {
		if m.Add(block.values, 10, names); used()-before > budget {
			t.Fatalf("it holds %d bytes", used()-before)
		}
	}
	must(m.Report(t.Context(), Transitions{}))
}

func TestMonitorRefusesWrongBlocks(t *testing.T) {
	for name, feed := range map[string]func(*Monitor){
		"too few":  func(m *Monitor) { m.Add(make([]float64, 8), 2, 2) },
		"too many": func(m *Monitor) { m.Add(make([]float64, 16), 4, 2) },
		"short":    func(m *Monitor) { m.Add(make([]float64, 11), 3, 2) },
		"narrow":   func(m *Monitor) { m.Add(make([]float64, 6), 3, 1) },
	} {
		m := NewMonitor([]string{"a", "b"}, 2, 3)
		feed(m)
		if _, err := m.Report(t.Context(), Transitions{}); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
