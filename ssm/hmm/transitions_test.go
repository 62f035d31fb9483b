package hmm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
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
			b := must(e.newBatch(data, 1))
			var smoothed, paths datasets.Series
			must(e.runInto(t.Context(), &smoothed, b, smoothing, scaled))
			scores := must(e.runInto(t.Context(), &paths, b, backtracking, maxPlus))
			f := &fitter{Engine: e, batch: must(e.newBatch(data, 1)), order: b.series}
			counts := must(f.eStep(t.Context(), []int{0}))[0]
			return slices.Concat(smoothed.Values, scores.LogLikelihoods, paths.Values, counts.transitions.RawMatrix().Data, counts.emission.RawMatrix().Data)
		}
		near(t, "the results", results(m), results(m, dense), 1e-12)
	}
}
