package loo_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/sampling/loo"
)

// A normal mean is one effective parameter.
func ExampleAssess() {
	y := []float64{-1.5, -1, -0.8, -0.3, 0, 0, 0.3, 0.8, 1, 1.5}
	posterior := distuv.Normal{Mu: 0, Sigma: 0.316}
	logLikelihoods := mat.NewDense(1000, len(y), nil)
	logLikelihoods.Apply(func(draw, i int, _ float64) float64 {
		mean := posterior.Quantile((float64(draw) + 0.5) / 1000)
		return distuv.Normal{Mu: mean, Sigma: 1}.LogProb(y[i])
	}, logLikelihoods)
	e, err := loo.Assess(context.Background(), logLikelihoods)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("elpd %.0f, with %.0f parameter and %d warnings\n", e.ELPD, e.Parameters, len(e.Warnings))
	// Output: elpd -14, with 1 parameter and 0 warnings
}
