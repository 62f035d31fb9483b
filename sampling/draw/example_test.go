package draw_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/draw"
	"github.com/mote/mote/session"
)

// x(1 - x) is a beta(2, 2) density, and fills two thirds of its box.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	r, err := draw.Job{
		Session: session.On(device),
		Density: "x * (1 - x)", Proposal: "uniform(0, 1)", Bound: "1/4", N: 100_000,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.2f, variance %.2f, acceptance %.1f\n", r.Mean[0], r.SD[0]*r.SD[0], r.Accepted.Rate())
	// Output: mean 0.50, variance 0.05, acceptance 0.7
}
