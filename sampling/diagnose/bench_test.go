package diagnose

import (
	"fmt"
	"testing"
)

func benchmark(b *testing.B, report func(*testing.B, run)) {
	const names = 10
	for _, chains := range []int{4, 256, 10_000} {
		for _, memory := range []float64{0.2, 0.95} {
			b.Run(fmt.Sprintf("chains=%d/memory=%g", chains, memory), func(b *testing.B) {
				r := autoregressive(1, chains, 1000, names, memory)
				b.ReportAllocs()
				for b.Loop() {
					report(b, r)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(r.values)), "ns/value")
			})
		}
	}
}

func BenchmarkCheck(b *testing.B) { benchmark(b, func(b *testing.B, r run) { r.check(b) }) }

func BenchmarkMonitor(b *testing.B) {
	benchmark(b, func(b *testing.B, r run) {
		m := NewMonitor(r.names(), r.chains, r.draws)
		m.Add(r.values, r.draws, len(r.names()))
		must(m.Report(b.Context(), Transitions{}))
	})
}
