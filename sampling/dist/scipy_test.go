package dist

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

// SciPy's answers come from testdata/generate.py. The parameters here are not constants to the program.
func TestAgreesWithSciPy(t *testing.T) {
	var cases []struct {
		Name       string
		Parameters []float64
		Points     [][3]float64 // u, its quantile, and the log-density there
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/scipy.json")), &cases); err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, c := range cases {
		d := of(c.Name, c.Parameters...)
		seen[d.Name] = true
		run := stepper(2+len(d.Values), func(b *lanes.Builder, in lanes.Array) {
			v := elements(in)
			b.Write(1, b.Scalar(d.Quantile(b, v[0], v[2:]...)))
			b.Write(2, b.Scalar(d.LogDensity(b, v[1], v[2:]...)))
		})
		for _, p := range c.Points {
			got := run(append(p[:2:2], d.Values...)...)
			if !near(got[0][0], p[1], 2e-12, 0) {
				t.Errorf("%v: the quantile of %v is %v, want %v", d, p[0], got[0][0], p[1])
			}
			// SciPy's own error grows with the parameters and counts.
			size := slices.Max(append([]float64{0}, d.Values...))
			if d.Discrete {
				size = max(size, p[1])
			}
			if !near(got[1][0], p[2], 2e-14, 1+size+math.Abs(p[2])) {
				t.Errorf("%v: the log-density of %v is %v, want %v", d, p[1], got[1][0], p[2])
			}
		}
	}
	for _, f := range families {
		if !seen[f.Name] || !slices.ContainsFunc(usual, func(d Distribution) bool { return d.Family == f }) {
			t.Errorf("%s needs cases in testdata/generate.py, and a member in usual", f.Name)
		}
	}
}
