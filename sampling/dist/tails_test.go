package dist

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

// tailsOf returns a family's two log-tails with their gradients, as a compiler records them: under a promise of finite branches.
func tailsOf(f *Family) (both [2]func(x ...float64) []float64) {
	for k, tail := range []logForm{f.LogCDF, f.LogCCDF} {
		both[k] = differentiated(1+len(f.Parameters), func(b *lanes.Builder, in lanes.Array) value {
			defer b.PromiseFiniteBranches()()
			return tail(b, elements(in)[0], elements(in)[1:]...)
		})
	}
	return both
}

// mpmath's answers come from testdata/tails.py.
func TestTailsAgreeWithMpmath(t *testing.T) {
	var cases []struct {
		Name  string
		At    []float64
		Tails [2][]*float64 // each log, and its derivatives by all but counts
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/tails.json")), &cases); err != nil {
		t.Fatal(err)
	}
	compiled := map[string][2]func(...float64) []float64{}
	for _, c := range cases {
		if f, _ := Named(c.Name); compiled[c.Name][0] == nil {
			compiled[c.Name] = tailsOf(f)
		}
		for k, tail := range compiled[c.Name] {
			got := tail(c.At...)
			for i, want := range c.Tails[k] {
				if tolerance := []float64{5e-11, 1e-9}[min(i, 1)]; want != nil && !near(got[i], *want, tolerance, 1e-290) {
					t.Errorf("%s%v, tail %d: number %d is %v, want %v", c.Name, c.At, k, i, got[i], *want)
				}
			}
		}
	}
}

func TestTailsInvertQuantilesAndHaveEnds(t *testing.T) {
	us := []float64{0.02, 0.3, 0.5, 0.98}
	for _, d := range usual {
		tails := tailsOf(d.Family)
		at := func(x float64) []float64 { return append([]float64{x}, d.Values...) }
		for i, x := range must(d.Quantiles(t.Context(), host, us)) {
			lower, upper := math.Exp(tails[0](at(x)...)[0]), math.Exp(tails[1](at(x)...)[0])
			fits := near(lower, us[i], 1e-10, 0)
			if d.Discrete {
				fits = lower > us[i]-1e-12 && math.Exp(tails[0](at(x - 0.5)...)[0]) < us[i]
			}
			if !fits || !near(lower+upper, 1, 1e-14, 0) {
				t.Errorf("%v: the quantile of %v is %v, whose tails are %v and %v", d, us[i], x, lower, upper)
			}
			fixed := func(i int) bool { return d.Discrete && (i == 0 || d.IsCount(i-1) || upper == 0) }
			checkGradient(t, d, tails[i%2], at(x), fixed)
		}
		for x, want := range map[float64][2]float64{-inf: {-inf, 0}, inf: {0, -inf}, nan: {nan, nan}} {
			for k, tail := range tails {
				if got := tail(at(x)...); !math.IsNaN(x) {
					wantAll(t, []any{d, x, k}, got, append([]float64{want[k]}, make([]float64, 1+len(d.Values))...), 0)
				} else {
					wantAll(t, []any{d, x, k}, got, want[k:k+1], 0)
				}
			}
		}
	}
}
