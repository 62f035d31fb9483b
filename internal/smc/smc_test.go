package smc

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

func TestSystematicOffspringAreWithinOneOfTheirShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights := append(rapid.SliceOfN(rapid.Float64Range(0, 1), 0, 20).Draw(t, "weights"), 0.5, 0)
		floats.Scale(1/floats.Sum(weights), weights)
		ancestors, counts := make([]int, rapid.IntRange(1, 50).Draw(t, "offspring")), make([]float64, len(weights))
		Systematic(ancestors, weights, rapid.Float64Range(1e-6, 1-1e-6).Draw(t, "u"))
		for _, n := range ancestors {
			counts[n]++
		}
		for n, weight := range weights {
			if !(math.Abs(counts[n]-weight*float64(len(ancestors))) < 1) {
				t.Fatalf("particle %d of weight %g has %g offspring", n, weight, counts[n])
			}
		}
	})
}
