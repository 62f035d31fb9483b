package evaluate

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func TestTheKernelErrorIsTheJackknifes(t *testing.T) {
	const n = 9
	random := rand.New(rand.NewPCG(1, 2))
	reference, features := must(NewReference(t.Context(), normals(50, 3, 0, 1, random))), normals(n, 3, 0.5, 1, random)
	var without []float64
	for left := range n {
		var rest []float64
		for i := range n {
			if i != left {
				rest = append(rest, features.RawRowView(i)...)
			}
		}
		without = append(without, must(reference.Distances(t.Context(), mat.NewDense(n-1, 3, rest))).Kernel)
	}
	near(t, "the error", must(reference.Distances(t.Context(), features)).KernelError, math.Sqrt((n-1)*stat.PopVariance(without, nil)), 1e-9)
}

func TestOnlyUnlikeSetsAreRanked(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	reference := must(NewReference(t.Context(), normals(300, 8, 0, 1, random)))
	distances := func(mean float64) Distances {
		return must(reference.Distances(t.Context(), normals(20, 8, mean, 1, random)))
	}
	var alike, unlike int
	for range 100 {
		held := distances(0)
		if !held.Tied(distances(0)) {
			alike++
		}
		if !held.Tied(distances(2)) {
			unlike++
		}
	}
	if alike > 5 || unlike < 95 {
		t.Errorf("of 100 pairs, it ranks %d that are alike and %d that are not", alike, unlike)
	}
}
