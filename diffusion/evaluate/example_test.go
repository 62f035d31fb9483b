package evaluate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/kernels/cpu"
)

// Catch samples that are copies of training images.
func ExampleNearest() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	training := datasets.Digits()
	samples, err := training.Subset([]int{42, 7000})
	if err != nil {
		log.Fatal(err)
	}
	found, err := evaluate.Nearest(context.Background(), device, samples, training, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, neighbour := range found {
		fmt.Println(neighbour.Index, neighbour.IsCopy())
	}
	// Output:
	// 42 true
	// 7000 true
}
