package mcmc_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
)

func printSummary(model mcmc.Model, options mcmc.Options) {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := mcmc.Run(context.Background(), device, model, options)
	if closed := device.Close(); err != nil || closed != nil {
		log.Fatal(err, closed)
	}
	for _, p := range result.Parameters {
		fmt.Printf("%s = %.1f ± %.1f\n", p.Name, p.Mean, p.SD)
	}
	fmt.Println(len(result.Warnings), "warnings")
}

// The chance of heads, after 15 in 20 tosses.
func Example() {
	f, err := formula.Parse("coin", "param 0 < p < 1\nheads ~ binomial(20, p)")
	if err != nil {
		log.Fatal(err)
	}
	model, err := f.Bind(datasets.Variables{"heads": {Values: []float64{15}}})
	if err != nil {
		log.Fatal(err)
	}
	printSummary(model, mcmc.Options{})
	// Output:
	// p = 0.7 ± 0.1
	// 0 warnings
}

func ExampleProgram() {
	model := mcmc.Program{Parameters: []string{"x"}, Density: func(t *lanes.Total, x lanes.Array) {
		distance := t.Sub(x.Get(lanes.I(0)), t.Const(3))
		t.Term(t.Neg(t.Mul(distance, distance)))
	}}
	printSummary(model, mcmc.Options{Sampler: mcmc.HMC, Chains: 64})
	// Output:
	// x = 3.0 ± 0.7
	// 0 warnings
}

// In GARCH(1,1) each variance follows from the one before. The loop stays a loop, however long the series.
func ExampleProgram_recurrence() {
	random, returns, variance := rand.New(rand.NewPCG(1, 2)), make([]float64, 5000), 1.0
	for i := range returns {
		returns[i] = math.Sqrt(variance) * random.NormFloat64()
		variance = 0.2 + 0.3*returns[i]*returns[i] + 0.5*variance
	}
	model := mcmc.Program{Parameters: []string{"omega", "alpha", "beta"}, Density: func(t *lanes.Total, x lanes.Array) {
		omega, alpha, beta := x.Get(lanes.I(0)), x.Get(lanes.I(1)), x.Get(lanes.I(2))
		series := t.Table(1, len(returns), returns)
		t.Reduce(len(returns), []lanes.Value{t.Const(1)}, func(i lanes.Index, variance []lanes.Value) {
			square := t.Mul(series.Get(i), series.Get(i))
			t.Term(t.Mul(t.Add(t.Log(variance[0]), t.Div(square, variance[0])), t.Const(-0.5)))
			variance[0] = t.MulAdd(beta, variance[0], t.MulAdd(alpha, square, omega))
		})
	}}
	printSummary(model, mcmc.Options{Warmup: 200, Draws: 400, Start: [][]float64{{0.5, 0.1, 0.1}}})
	// Output:
	// omega = 0.2 ± 0.0
	// alpha = 0.3 ± 0.0
	// beta = 0.5 ± 0.0
	// 0 warnings
}

// A proposal that multiplies is not symmetric, so it returns its Hastings ratio.
func ExampleFunc() {
	gamma := mcmc.Func([]string{"x"}, func(x []float64) float64 { return 3*math.Log(x[0]) - 2*x[0] }, nil)
	printSummary(gamma, mcmc.Options{Draws: 20_000, Proposal: func(r *rand.Rand, from, to []float64) float64 {
		to[0] = from[0] * math.Exp(r.NormFloat64())
		return math.Log(to[0] / from[0])
	}})
	// Output:
	// x = 2.0 ± 1.0
	// 0 warnings
}
