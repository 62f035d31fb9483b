package integrate_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integrate"
)

func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	f, err := formula.ParseExpression("exp(-x^2)", []formula.Variable{{Name: "x"}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	problem := integrate.Problem{Integrand: f, Over: []integrate.Variable{{Name: "x", Low: math.Inf(-1), High: math.Inf(1)}}}
	r, err := integrate.Run(context.Background(), device, problem, integrate.Options{Tolerance: 1e-6})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f, stopped by the %s\n", r.Estimate, r.Stop)
	// Output: 1.77245, stopped by the tolerance
}

// The price of an Asian call, from a path of twelve normal steps.
func ExampleFunc() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	normal, err := dist.New("normal", 0, 1)
	if err != nil {
		log.Fatal(err)
	}
	payoff := func(steps []float64) float64 {
		price, average := 100.0, 0.0
		for _, z := range steps {
			price *= math.Exp(0.05*z - 0.05*0.05/2)
			average += price / 12
		}
		return max(average-100, 0)
	}
	problem := integrate.Problem{Integrand: integrate.Func(payoff), Over: []integrate.Variable{{Name: "z", Len: 12, Distribution: &normal}}}
	r, err := integrate.Run(context.Background(), device, problem, integrate.Options{N: 1 << 16})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", r.Estimate)
	// Output: 4.2
}
