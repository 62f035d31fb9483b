package qmc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/qmc"
)

func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	points, err := qmc.Sobol{Dim: 2, Unscrambled: true}.Points(context.Background(), device, 0, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(points.Shape(), points.Float64s())
	// Output: (4, 2) [0 0 0.5 0.5 0.75 0.25 0.25 0.75]
}
