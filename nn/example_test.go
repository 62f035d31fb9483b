package nn_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// A network of your own: two layers learn exclusive or.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	g := nn.NewGraph()
	x, target := g.Input("x", 4, 2), g.Input("target", 4, 1)
	y := g.Linear("out", 1, g.SiLU(g.Linear("hidden", 16, x)))
	loss := g.MeanSquaredError(y, target)

	weights, err := nn.NewWeights(g.Params())
	if err != nil {
		log.Fatal(err)
	}
	weights.Randomize(0)
	trainer, err := nn.NewTrainer(device, g, weights, nn.DefaultAdamW(), loss, y)
	if err != nil {
		log.Fatal(err)
	}
	if err := trainer.Set(x, []float32{0, 0, 0, 1, 1, 0, 1, 1}); err != nil {
		log.Fatal(err)
	}
	if err := trainer.Set(target, []float32{0, 1, 1, 0}); err != nil {
		log.Fatal(err)
	}
	for range 300 {
		if err := trainer.Step(0.02, 0); err != nil {
			log.Fatal(err)
		}
	}
	answers := make([]float32, 4)
	if err := trainer.Get(y, answers); err != nil {
		log.Fatal(err)
	}
	trainer.Close()
	fmt.Println(answers[0] > 0.5, answers[1] > 0.5, answers[2] > 0.5, answers[3] > 0.5)
	// Output: false true true false
}

// The gradient of a function of an input: here, of the length of a vector.
func ExampleGraph_Gradient() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	g := nn.NewGraph()
	x := g.Input("x", 2)
	length := g.Map(kernels.Sqrt, g.Sum(g.Multiply(x, x)))
	gradient := g.Gradient(length, g.Constant([]float32{1}, 1), x)

	weights, err := nn.NewWeights(g.Params())
	if err != nil {
		log.Fatal(err)
	}
	plan, err := nn.Compile(device, g, weights, gradient)
	if err != nil {
		log.Fatal(err)
	}
	values := []float32{3, 4}
	if err := plan.Set(x, values); err != nil {
		log.Fatal(err)
	}
	if err := plan.Compute(gradient, values); err != nil {
		log.Fatal(err)
	}
	plan.Close()
	fmt.Printf("%.2f\n", values)
	// Output: [0.60 0.80]
}
