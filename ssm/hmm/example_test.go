package hmm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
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

// On a GPU the data and the result stay on the card between calls, and only the last step of one series comes back.
func ExampleEngine_SmoothInto() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	device, err := cpu.New(cpu.Options{})
	check(err)
	models, err := hmm.Load("../../examples/umbrella.json")
	check(err)
	engine, err := hmm.New(device, models...)
	check(err)

	data := datasets.NewSeries(1, []float64{0, 0, 0}, []float64{1, 0, 1})
	var posterior hmm.Posterior
	posterior.Probabilities.Values = make([]float64, data.Steps()*len(models[0].States))
	for _, values := range [][]float64{data.Values, posterior.Probabilities.Values} {
		release, err := lanes.Keep(device, values)
		check(err)
		defer release()
	}
	for _, symbol := range []float64{0, 1} {
		data.At(0)[2] = symbol
		check(lanes.Send(device, data.At(0)[2:]))
		check(engine.SmoothInto(context.Background(), &posterior, data))
		last := posterior.Probabilities.At(0)[4:]
		check(lanes.Fetch(device, last))
		fmt.Println("rain is likelier:", last[1] > last[0])
	}
	// Output:
	// rain is likelier: true
	// rain is likelier: false
}
