package diagnose

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestANameRepeatsAnotherOnlyIfEveryDrawDoes(t *testing.T) {
	const rows, names = 200, 6
	random := rand.New(rand.NewPCG(1, 2))
	for odd := range rows {
		var values []float64
		for range rows {
			x := random.NormFloat64()
			values = append(values, x, 7, x, x, 7, -x)
		}
		values[odd*names+2]++
		if got, want := findOriginals(values, names), []int{0, 1, 2, 0, 1, 5}; !slices.Equal(got, want) {
			t.Fatalf("with a difference in row %d: got %v, want %v", odd, got, want)
		}
	}
}
