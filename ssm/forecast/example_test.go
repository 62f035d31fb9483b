package forecast_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/forecast"
)

// A random walk with a drift, which is the mean change, and a series that needs no model.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := forecast.Parse("arima(0,1,0)+drift")
	if err != nil {
		log.Fatal(err)
	}
	data := forecast.Data{Series: datasets.NewSeries(1, []float64{10, 13, 14, 17, 18, 21, 22}, []float64{5, 5, 5})}
	results, err := forecast.New(device).Forecast(context.Background(), data, forecast.Options{Model: model, Steps: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Printf("%s: %.1f ± %.2f\n", r.Name(), r.Forecast.Mean, r.Forecast.Deviation)
	}
	// Output:
	// arima(0,1,0)+drift: [24.0 26.0] ± [1.00 1.41]
	// constant: [5.0 5.0] ± [0.00 0.00]
}
