package formula_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
)

// A model goes to mcmc.Run. This evaluates one at a point.
func Example() {
	f, err := formula.Parse("mean", `
		param mu
		param sigma > 0
		y ~ normal(mu, sigma)`)
	if err != nil {
		log.Fatal(err)
	}
	model, err := f.Bind(datasets.Variables{"y": {Shape: []int{3}, Values: []float64{1, 2, 3}}})
	if err != nil {
		log.Fatal(err)
	}

	b := lanes.NewBuilder(1, false)
	x := b.Read(0, 1, model.Dim())
	density, gradient := b.Gradient(x, func(t *lanes.Total) { model.LogDensity(t, x) })
	b.Write(1, b.Scalar(density))
	b.Write(2, gradient)
	stepper := cpu.NewStepper(b.Finish())
	copy(stepper.Rows[0], []float64{1, 0}) // mu, and the log of sigma
	stepper.Step()
	fmt.Printf("%v %.4f %.4f\n", model.Names(), stepper.Rows[1][0], stepper.Rows[2])
	// Output: [mu sigma] -5.2568 [3.0000 3.0000]
}

func ExampleParse() {
	_, err := formula.Parse("model.mote", "param mu\nmu ~ nromal(0, 1)")
	fmt.Println(err)
	// Output: model.mote: line 2, column 6: there is no distribution nromal; did you mean normal?
}
