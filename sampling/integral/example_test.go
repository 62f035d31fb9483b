package integral_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/integral"
)

func Example() {
	r, err := integral.Run(context.Background(), integral.Job{
		Integrand: "exp(-x^2 - y^2)",
		Over:      []string{"x=0:1", "y ~ normal(0, 1)"},
		Device:    func(float64) (kernels.Device, error) { return cpu.New(cpu.Options{}) },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f by %s\n", r.Methods[0].Estimate, r.Methods[0].Method)
	// Output: 0.43118 by sobol
}
