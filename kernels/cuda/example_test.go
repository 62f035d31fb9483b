package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda"
	"github.com/mote/mote/kernels/lanes"
)

// This uses a GPU where the build and the machine have one, and gives the same result without.
func ExampleNew() {
	device, err := cuda.New(cuda.Options{})
	if err != nil {
		log.Println("using the CPU:", err)
		if device, err = cpu.New(cpu.Options{}); err != nil {
			log.Fatal(err)
		}
	}

	// Any call that takes a device will do. Here two lanes take the roots of two numbers each.
	b := lanes.NewBuilder(1, false)
	b.Write(1, b.List(b.Sqrt(b.Read(0, 1, 1).Get(lanes.I(0)))))
	squares, roots, starts := []float64{1, 4, 9, 16}, make([]float64, 4), []int{0, 2}
	err = lanes.Run(context.Background(), device, lanes.Job{
		Lengths: []int{2, 2},
		Streams: []lanes.Stream{{Values: squares, Starts: starts}, {Values: roots, Starts: starts}},
		Passes:  []lanes.Pass{{Program: b.Finish()}},
	})
	if err := errors.Join(err, device.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(roots)
	// Output: [1 2 3 4]
}
