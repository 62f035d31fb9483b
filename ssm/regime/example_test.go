package regime_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/regime"
)

// Two regimes differ in their means, and share a variance.
func ExampleFit() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	data := regime.Data{Series: datasets.NewSeries(1, []float64{1, -1, 1, -1, 21, 19, 21, 19, 1, -1, 3, 1})}
	family := regime.Family{States: 2, Switching: []regime.Part{regime.Mean}}
	fit, err := regime.Fit(context.Background(), device, data, family, ssm.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", fit.Model.Means)
	// Output: [0.5 20.0]
}
