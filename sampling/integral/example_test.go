package integral_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/integral"
	"github.com/mote/mote/session"
)

func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	r, err := integral.Job{
		Session:   session.On(device),
		Integrand: "exp(-x^2 - y^2)",
		Over:      []string{"x=0:1", "y ~ normal(0, 1)"},
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f by %s\n", r.Methods[0].Estimate, r.Methods[0].Method)
	// Output: 0.43118 by sobol
}
