package search

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

func TestChainsAreSharedByMass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shares := rapid.SliceOfN(rapid.Float64Range(0.001, 1), 1, 6).Draw(t, "masses")
		slices.SortFunc(shares, func(a, b float64) int { return cmp.Compare(b, a) })
		floats.Scale(1/floats.Sum(shares), shares)
		chains := rapid.IntRange(len(shares), 200).Draw(t, "chains")
		counts := make([]float64, len(shares))
		for _, k := range apportion(shares, chains) {
			counts[k]++
		}
		for k, share := range shares {
			if counts[k] == 0 && share >= 0.05 || chains >= 40 && math.Abs(counts[k]-share*float64(chains)) > 1.5 {
				t.Fatalf("the shares %v got %v chains", shares, counts)
			}
		}
	})
}
