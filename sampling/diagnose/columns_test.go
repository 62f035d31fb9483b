package diagnose

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestANameRepeatsAnotherOnlyIfEveryDrawDoes(t *testing.T) {
	const chains, draws, stretch, names, width = 2, 100, 25, 6, 7
	random := rand.New(rand.NewPCG(1, 2))
	for odd := range chains * draws {
		var rows [][]float64
		for range chains * draws {
			x := random.NormFloat64()
			rows = append(rows, []float64{x, 7, x, x, 7, -x, 0})
		}
		rows[odd][2]++
		m := NewMonitor(make([]string, names), chains, draws)
		for first := 0; first < draws; first += stretch {
			m.Add(slices.Concat(slices.Concat(rows[first:][:stretch], rows[draws+first:][:stretch])...), stretch, width)
		}
		if got, want := m.columns.originals, []int{0, 1, 2, 0, 1, 5}; !slices.Equal(got, want) {
			t.Fatalf("with a difference in row %d: got %v, want %v", odd, got, want)
		}
		for i, got := range slices.Collect(slices.Chunk(m.Draws().Float64s(), names)) {
			if !slices.Equal(got, rows[i][:names]) {
				t.Fatalf("with a difference in row %d: row %d is %v, want %v", odd, i, got, rows[i])
			}
		}
	}
}
