package stan_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/stan"
)

// Two heads in eight tosses give a coin the posterior beta(3, 7), whose mean is 0.3.
func Example() {
	program, err := stan.Parse("coin.stan", `
		data { int<lower=0> N; array[N] int<lower=0, upper=1> y; }
		parameters { real<lower=0, upper=1> theta; }
		model { y ~ bernoulli(theta); }`)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	model, err := program.Bind(ctx, datasets.Variables{
		"N": {Values: []float64{8}},
		"y": {Shape: []int{8}, Values: []float64{0, 1, 0, 0, 0, 0, 1, 0}},
	}, stan.Options{})
	if err != nil {
		log.Fatal(err)
	}
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := mcmc.Run(ctx, device, model, mcmc.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s is about %.1f\n", result.Names[0], result.Parameters[0].Mean)
	// Output: theta is about 0.3
}
