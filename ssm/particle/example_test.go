package particle_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/ssm/particle"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// The level of the Nile in its first year, given all hundred.
func Example() {
	ctx, device := context.Background(), must(cpu.New(cpu.Options{}))
	model := must(must(formula.Load("../../examples/nile.mote")).BindDynamics(nil))
	table := must(tables.Read(ctx, "../../examples/nile.csv", datasets.TableOptions{Columns: model.Observed}))

	engine := must(particle.New(device, model, particle.Options{Particles: 50_000}))
	smoothed := must(engine.Smooth(ctx, particle.Batch{Series: table.Series}, particle.Wanted{}))
	fmt.Printf("level %.2g, log-likelihood %.0f\n", smoothed.Means.At(0)[0], smoothed.Total())
	// Output: level 1.1e+03, log-likelihood -639
}

// A robot takes each reading as it comes.
func ExampleTracker() {
	model := must(must(formula.Parse("robot", `
		state x
		x[1] ~ uniform(0, 10)
		x[t] ~ normal(x[t-1] + speed[t], 0.1)
		range[t] ~ normal(abs(x[t] - 5), 0.1)`)).BindDynamics(nil))
	engine := must(particle.New(must(cpu.New(cpu.Options{})), model, particle.Options{}))

	tracker := engine.NewTracker(nil, particle.Wanted{Quantiles: []float64{0.25, 0.75}})
	for _, reading := range []float64{3, 2} {
		belief := must(tracker.Step(context.Background(), []float64{reading}, []float64{1}))
		fmt.Printf("%.0f\n", belief.Quantiles)
	}
	// Output:
	// [2 8]
	// [3 3]
}

// The mean level of some counts, whose rate varies.
func ExampleFit() {
	model := must(must(formula.Parse("counts", `
		param mu
		mu ~ normal(0, 5)
		state x
		x[1] ~ normal(mu, 0.2)
		x[t] ~ normal((mu + x[t-1]) / 2, 0.2)
		y[t] ~ poisson(exp(x[t]))`)).BindDynamics(nil))
	counts := particle.Batch{Series: datasets.NewSeries(1, []float64{18, 25, 22, 15, 19, 27, 21, 16})}

	estimate := must(particle.Fit(context.Background(), must(cpu.New(cpu.Options{})), counts, model, particle.FitOptions{Chains: mcmc.Options{Draws: 2000}}))
	fmt.Printf("%s is %.1f, with %d warnings\n", estimate.Names[0], estimate.Parameters[0].Mean, len(estimate.Warnings))
	// Output: mu is 3.0, with 0 warnings
}
