package hmm

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// In a batch with a dense model, a banded one has its zeros multiplied out.
func TestBandsEqualWholeMatrices(t *testing.T) {
	for seed, c := range []struct {
		states, series int
		apart          float64 // far means send series to the logarithmic space
		band
	}{{30, 1, 1, band{0, 3}}, {30, 5, 1, band{28, 5}}, {41, 2, 30, band{7, 1}}, {26, 9, 30, band{0, 2}}, {64, 3, 1, band{50, 27}}} {
		r := rand.New(rand.NewPCG(uint64(seed), 5))
		m, dense := randomModel(r, "diagonal", c.states, 1, 0, c.apart), randomModel(r, "diagonal", c.states, 1, 0, 1)
		for i := range c.states {
			row := m.Transition.RawRowView(i)
			for d := c.width; d < c.states; d++ {
				row[(i+c.first+d)%c.states] = 0
			}
			floats.Scale(1/floats.Sum(row), row)
		}
		if got := bandOf([]Model{m}); got != c.band {
			t.Fatalf("got the band %v, want %v", got, c.band)
		}
		_, data, _ := m.Simulate(1, slices.Repeat([]int{40}, c.series))
		results := func(models ...Model) []float64 {
			e := must(New(device, models...))
			b := e.batch(data, nil)
			_, smoothed, err := e.produce(t.Context(), b, beliefSlot, c.states, scaled, foresee, smooth)
			scores, paths, failed := e.produce(t.Context(), b, pathSlot, 1, best, record, trace)
			_, counts, stopped := e.run(t.Context(), b, scaled, foresee, count)
			if err := cmp.Or(err, failed, stopped); err != nil {
				t.Fatal(err)
			}
			return slices.Concat(smoothed.Values, scores.LogLikelihoods, paths.Values, counts[:m.summed()])
		}
		near(t, "the results", results(m), results(m, dense), 1e-12)
	}
}
