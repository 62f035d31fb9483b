package ssm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/hmm"
)

// A series that fails leaves the others alone. Here no state can emit the symbol 2.
func Example() {
	model, err := hmm.Parse([]byte(`{"transition": [[1]], "emission": {"kind": "categorical", "probabilities": [[0.5, 0.5, 0]]}}`))
	if err != nil {
		log.Fatal(err)
	}
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	engine, err := hmm.New(device, model)
	if err != nil {
		log.Fatal(err)
	}
	scores, err := engine.Score(context.Background(), datasets.NewSeries(1, []float64{0, 1}, []float64{1, 0, 2}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f, failing at step %d\n", scores.LogLikelihoods, scores.Failures[1].Step)
	// Output: [-1.386 -Inf], failing at step 2
}
