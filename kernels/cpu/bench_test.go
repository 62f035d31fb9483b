package cpu

import (
	"fmt"
	"testing"

	"github.com/mote/mote/kernels"
)

// BenchmarkConv reports the speed that a direct convolution would need to keep up.
func BenchmarkConv(b *testing.B) {
	for _, s := range [][3]int{{64, 28, 32}, {64, 14, 64}, {64, 7, 64}, {33, 20, 48}, {8, 32, 128}, {8, 8, 256}, {1, 28, 32}} {
		k := kernels.Conv{Batch: s[0], Height: s[1], Width: s[1], In: s[2], Out: s[2]}
		for passes, k := range []kernels.Kernel{k, kernels.Backward{Of: k}} {
			b.Run(fmt.Sprint(k.Name(), s), func(b *testing.B) {
				benchmark(b, k)
				flops := (passes + 1) * 18 * s[0] * s[1] * s[1] * s[2] * s[2]
				b.ReportMetric(float64(flops)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
			})
		}
	}
}

func benchmark(b *testing.B, k kernels.Kernel) {
	d := open(b, Options{})
	program, _ := compileOne(b, d, k)
	for b.Loop() {
		if err := program.Run(); err != nil {
			b.Fatal(err)
		}
	}
}
