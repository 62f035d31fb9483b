package hmm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/markov"
)

// Where all moves are alike, the path takes each step's likeliest state, and the first of those that tie.
func TestTiesGoToTheFirstState(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, k := range []int{1, 2, 3, 5, 6, 11, 16, 24, 25} {
		uniform := slices.Repeat([]float64{1 / float64(k)}, k*k)
		m := Model{Chain: markov.Chain{Start: uniform[:k], Transition: mat.NewDense(k, k, uniform)}, Emission: Supplied{}}
		series := make([][]float64, 20)
		var want []float64
		for i := range series {
			for range 1 + i {
				row := make([]float64, k)
				for j := range row {
					row[j] = -float64(r.IntN(4))
				}
				series[i], want = append(series[i], row...), append(want, float64(floats.MaxIdx(row)))
			}
		}
		near(t, "paths", must(must(New(device, m)).Decode(t.Context(), datasets.NewSeries(k, series...))).States.Values, want, 0)
	}
}
