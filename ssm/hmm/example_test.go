package hmm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/hmm"
)

// The weather in two towns, from whether people carry umbrellas (symbol 0) or not (1).
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	models, err := hmm.Load("../../examples/umbrella.json")
	if err != nil {
		log.Fatal(err)
	}
	engine, err := hmm.New(device, models...)
	if err != nil {
		log.Fatal(err)
	}
	paths, err := engine.Decode(context.Background(), datasets.NewSeries(1, []float64{0, 0, 0, 1, 1}, []float64{1, 0, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(models[0].States, paths.States.At(0), paths.States.At(1))
	// Output: [sunny rainy] [1 1 1 0 0] [0 0 0]
}
