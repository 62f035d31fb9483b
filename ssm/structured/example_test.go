package structured_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/structured"
)

// A level wanders with half the variance of the noise that it is read with. One parameter ties the two.
func ExampleFit() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	start, err := structured.Parse([]byte(`{"parameters": [{"name": "v", "value": 1, "lower": 0}], "diffuse": true,
		"transition": [[1]], "observation": [[1]], "process_noise": [["v / 2"]], "observation_noise": [["v"]]}`))
	if err != nil {
		log.Fatal(err)
	}
	data := kalman.Data{Series: datasets.NewSeries(1, []float64{0, 5})}
	fits, err := structured.Fit(context.Background(), device, data, []structured.Model{start}, structured.FitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f ± %.1f\n", fits[0].Estimates[0].Value, fits[0].Estimates[0].StandardError)
	// Output: 10.0 ± 14.1
}
