package kalman_test

import (
	"fmt"
	"log"
	"math"

	"github.com/mote/mote/ssm/kalman"
)

// Follow blood pressure as readings arrive. One is missing.
func ExampleTracker() {
	models, err := kalman.Load("../../examples/pressure.json")
	if err != nil {
		log.Fatal(err)
	}
	tracker, err := kalman.NewTracker(models[0])
	if err != nil {
		log.Fatal(err)
	}
	for _, reading := range []float64{130, math.NaN()} {
		if err := tracker.Step([]float64{reading}, nil); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.0f, variance %.0f\n", tracker.Mean()[0], tracker.Covariance()[0])
	}
	// Output:
	// 128, variance 20
	// 128, variance 21
}
