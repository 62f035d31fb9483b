package kalman_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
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

// A regression is a model whose states are the weights, and whose observation matrix has each step's regressors.
func ExampleData_regression() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	engine, err := kalman.New(device, kalman.Model{
		Transition:       mat.NewDense(2, 2, []float64{1, 0, 0, 1}),
		ProcessNoise:     mat.NewDense(2, 2, nil), // The weights do not drift.
		Observation:      mat.NewDense(1, 2, []float64{1, 10}),
		ObservationNoise: mat.NewDense(1, 1, []float64{4}),
		Diffuse:          []bool{true, true},
	})
	if err != nil {
		log.Fatal(err)
	}
	sales := datasets.NewSeries(1, []float64{80, 77, 69, 61})
	prices := datasets.NewSeries(2, []float64{1, 10, 1, 12, 1, 15, 1, 20}) // each with a 1, for the intercept
	data := kalman.Data{Series: sales, Varying: map[kalman.Part]datasets.Series{kalman.Observation: prices}}
	posterior, err := engine.Smooth(context.Background(), data, kalman.Variances)
	if err != nil {
		log.Fatal(err)
	}
	weights, variances := posterior.Means.At(0), posterior.Spreads.At(0)
	fmt.Printf("sales = %.2f %+.2f·price, and the slope's standard error is %.2f\n", weights[0], weights[1], math.Sqrt(variances[1]))
	// Output:
	// sales = 99.56 -1.95·price, and the slope's standard error is 0.27
}

// A random walk is read at uneven times, so each step's process noise is a rate times the wait for the next.
// The chain rule gives the derivative of the log-likelihood by that rate.
func ExampleEngine_Gradient() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	one := mat.NewDense(1, 1, []float64{1})
	engine, err := kalman.New(device, kalman.Model{Transition: one, ProcessNoise: one, Observation: one, ObservationNoise: one, Diffuse: []bool{true}})
	if err != nil {
		log.Fatal(err)
	}
	const rate = 0.5
	waits := []float64{4, 0}
	noises := datasets.NewSeries(1, []float64{rate * waits[0], rate * waits[1]})
	data := kalman.Data{Series: datasets.NewSeries(1, []float64{10, 14}), Varying: map[kalman.Part]datasets.Series{kalman.ProcessNoise: noises}}
	gradient, err := engine.Gradient(context.Background(), data, kalman.ProcessNoise)
	if err != nil {
		log.Fatal(err)
	}
	byRate := 0.0
	for step, byNoise := range gradient.Parts[kalman.ProcessNoise].At(0) {
		byRate += byNoise * waits[step]
	}
	fmt.Printf("%.3f, with the slope %.3f\n", gradient.Total(), byRate)
	// Output:
	// -3.612, with the slope 1.500
}
