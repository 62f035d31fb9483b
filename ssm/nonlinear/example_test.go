package nonlinear_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm/nonlinear"
)

// A heading drifts as time passes, and a compass reads it on both sides of ±π.
func ExampleTracker() {
	source, err := formula.Parse("compass", `state heading
		heading[1] ~ normal(3, 1)
		heading[t] ~ normal(wrap(heading[t-1]), 0.1 * sqrt(dt[t]))
		compass[t] ~ normal(wrap(heading[t]), 0.1)`)
	if err != nil {
		log.Fatal(err)
	}
	model, err := source.BindDynamics(nil)
	if err != nil {
		log.Fatal(err)
	}
	tracker, err := nonlinear.NewTracker(model, nonlinear.Unscented, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, reading := range []float64{3.1, -3.1} {
		if err := tracker.Step(2, []float64{reading}, nil); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.2f\n", tracker.Mean()[0])
	}
	// Output:
	// 3.10
	// -3.12
}
