package dist

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/kernels/lanes"
)

// A program with no subject is built afresh, with its parameters as constants.
func TestAKeptProgramServesOtherSeedsAndParameters(t *testing.T) {
	us := []float64{0, 0.01, 0.5, 0.9, 1}
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(families).Draw(t, "family")
		for range 3 {
			d := Distribution{f, rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.5, 1, 20}), len(f.Parameters), len(f.Parameters)).Draw(t, "parameters")}
			if d.CheckParameters(d.Values...) != nil {
				continue
			}
			seed := rapid.Uint64().Draw(t, "seed")
			fresh := must(subject{}.sampleNumbers(t.Context(), host, seed, 9, func(b *lanes.Builder, r *lanes.Random, _ ...value) value {
				constants := d.Constants(b)
				return d.Draw(b, r, constants...)
			})).Float64s()
			logDensity := Function(func(b *lanes.Builder, x value) value { return d.LogDensity(b, x, d.Constants(b)...) })
			want := slices.Concat(fresh, must(logDensity.Apply(t.Context(), host, us)), must(Function(d.Inverse).Apply(t.Context(), host, us)))
			got := slices.Concat(must(d.Sample(t.Context(), host, seed, 9)).Float64s(), must(d.LogDensities(t.Context(), host, us)), must(d.Quantiles(t.Context(), host, us)))
			if !slices.Equal(got, want) {
				t.Fatalf("%v: got %v, want %v", d, got, want)
			}
		}
	})
}
