package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
)

// cloudOf has points of one value, in units of 100.
func cloudOf(t *testing.T, values []float32) *Cloud {
	scale := diffusion.Standard{Mean: []float64{5000}, Deviation: []float64{100}}
	c, err := NewCloud(&datasets.Examples{Count: len(values), Shape: []int{1}, Values: values}, scale)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func normalValues(seed uint64, n int, mean float64) (values []float32) {
	for random := rand.New(rand.NewPCG(seed, 0)); len(values) < n; {
		values = append(values, float32(mean+100*random.NormFloat64()))
	}
	return values
}

// Between unit normals that are δ apart, x − r is N(δ, 2), whose folded mean is known.
func TestDistancesBetweenTwoNormals(t *testing.T) {
	folded := func(mean float64) float64 {
		return 2/math.SqrtPi*math.Exp(-mean*mean/4) + mean*math.Erf(mean/2)
	}
	got, err := cloudOf(t, normalValues(0, 4000, 5000)).Compare(t.Context(), cloudOf(t, normalValues(1, 1000, 5000)), cloudOf(t, normalValues(2, 1000, 5100)))
	if err != nil || got[0].Tied(got[1]) {
		t.Fatal(got, err)
	}
	for shift, d := range got {
		energy, gap := 2*(folded(float64(shift))-folded(0)), 2*distuv.UnitNormal.CDF(float64(shift)/2)-1
		if !(math.Abs(d.Energy-energy) < 4*d.EnergyError && math.Abs(d.Marginal-gap) < 0.05) {
			t.Errorf("a shift of %d gives %+v, want %.4f and %.4f", shift, d, energy, gap)
		}
	}
}

func TestTheEnergysErrorIsTheJackknifes(t *testing.T) {
	values := normalValues(3, 9, 5050)
	clouds := []*Cloud{cloudOf(t, values)}
	for i := range values {
		clouds = append(clouds, cloudOf(t, slices.Delete(slices.Clone(values), i, i+1)))
	}
	got, err := cloudOf(t, normalValues(4, 20, 5000)).Compare(t.Context(), clouds...)
	if err != nil {
		t.Fatal(err)
	}
	var without []float64
	for _, d := range got[1:] {
		without = append(without, d.Energy)
	}
	if want := math.Sqrt(8 * stat.PopVariance(without, nil)); !(math.Abs(got[0].EnergyError-want) < 1e-9) {
		t.Errorf("got %g, want %g", got[0].EnergyError, want)
	}
}

func TestTheNearestPointPassesOverRepeats(t *testing.T) {
	training := &datasets.Examples{Count: 4, Shape: []int{1}, Values: []float32{5300, 5100, 5100, 5150}}
	found, err := cloudOf(t, []float32{5090}).Nearest(t.Context(), training, nil)
	if err != nil {
		t.Fatal(err)
	}
	if n := found[0]; n.Index != 1 || !(math.Hypot(n.Distance-0.1, n.Next-0.6) < 1e-6) || !n.IsCopy() {
		t.Errorf("got %+v", n)
	}
}
