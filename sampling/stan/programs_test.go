package stan

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets/tables"
)

const programsFolder = "testdata/programs/"

// These are of the kinds that brms writes, and that Stan's guide and example models have.
func TestUsualProgramsHaveStansGradients(t *testing.T) {
	var cases map[string]struct {
		Point, Gradient []float64
		Density         float64
	}
	must(0, json.Unmarshal(must(os.ReadFile(programsFolder+"expected.json"))(t), &cases))(t)
	values := must(tables.ReadVariables(t.Context(), programsFolder+"data.json", nil))(t)
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			m := must(must(Load(programsFolder+name))(t).Bind(t.Context(), values, Options{}))(t)
			drawsSizes := name == "change_point.stan" || name == "mixture_n.stan"
			if m.density == nil || (m.quantities == nil) != drawsSizes {
				t.Errorf("the warnings are %v", m.Warnings())
			}
			for _, layout := range layouts {
				density, gradient := gradientAt(t, m, layout, want.Point)
				near(t, "the density", []float64{density}, []float64{want.Density}, 1e-10)
				near(t, "the gradient", gradient, want.Gradient, 1e-9)
			}
			for name, x := range drawAt(t, m, want.Point) {
				if math.IsNaN(x) {
					t.Errorf("%s is NaN", name)
				}
			}
		})
	}
}

func TestACOMPoissonOfShapeOneIsAPoisson(t *testing.T) {
	values := must(tables.ReadVariables(t.Context(), programsFolder+"data.json", nil))(t)
	m := must(must(Load(programsFolder+"com_poisson.stan"))(t).Bind(t.Context(), values, Options{}))(t)
	want := make([]float64, 3) // the slopes by a and b, and the log-density
	for n, x := range values["x"].Values {
		k, rate := values["k"].Values[n], math.Exp(0.4+0.7*x)
		want[0], want[1], want[2] = want[0]+k-rate, want[1]+(k-rate)*x, want[2]+distuv.Poisson{Lambda: rate}.LogProb(k)
	}
	density, gradient := gradientAt(t, m, layouts[0], []float64{0.4, 0.7, 0})
	near(t, "the slopes and the density", []float64{gradient[0], gradient[1], density}, want, 1e-12)
	checkAgainstPlainRuns(t, m, []float64{0.4, 0.7, -0.5})
	if len(m.Warnings()) > 0 {
		t.Error(m.Warnings())
	}
}
