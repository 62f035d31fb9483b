package dist_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example() {
	ctx, device := context.Background(), must(cpu.New(cpu.Options{}))
	gamma := must(dist.New("gamma", 2, 4))

	draws := must(gamma.Sample(ctx, device, 0, 1_000_000))
	fmt.Printf("mean %.2f\n", stat.Mean(draws.Float64s(), nil))
	fmt.Printf("quantiles %.4g\n", must(gamma.Quantiles(ctx, device, []float64{1e-100, 0.5, 0.99})))
	fmt.Printf("log-densities %.4f\n", must(gamma.LogDensities(ctx, device, []float64{-1, 1})))
	// Output:
	// mean 0.50
	// quantiles [3.536e-51 0.4196 1.66]
	// log-densities [-Inf -1.2274]
}

// The semicircle √(1 - x²) fills π/4 of the box round it.
func ExampleRejection() {
	ctx, device := context.Background(), must(cpu.New(cpu.Options{}))
	semicircle := dist.Rejection{
		LogDensity: func(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Log(b.Sqrt(b.MulSub(x, x, b.Const(1)))) },
		Proposal:   must(dist.New("uniform", -1, 1)),
		Bound:      2,
	}
	accepted := must(semicircle.Sample(ctx, device, 0, 1_000_000))
	fmt.Printf("sd %.2f, π %.1f\n", stat.StdDev(accepted.Draws.Float64s(), nil), 4*accepted.Rate())
	// Output: sd 0.50, π 3.1
}
