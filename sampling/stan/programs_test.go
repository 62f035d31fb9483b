package stan

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/mote/mote/datasets/tables"
)

// These are of the kinds that brms writes, and that Stan's guide and example models have.
func TestUsualProgramsHaveStansGradients(t *testing.T) {
	const folder = "testdata/programs/"
	var cases map[string]struct {
		Point, Gradient []float64
		Density         float64
	}
	must(0, json.Unmarshal(must(os.ReadFile(folder+"expected.json"))(t), &cases))(t)
	values := must(tables.ReadVariables(t.Context(), folder+"data.json", nil))(t)
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			m := must(must(Load(folder+name))(t).Bind(t.Context(), values, Options{}))(t)
			drawsSizes := strings.Contains("change_point.stan mixture_n.stan", name)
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
