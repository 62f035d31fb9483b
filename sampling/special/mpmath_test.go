package special_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

var byName = map[string]any{
	"Asinh": special.Asinh, "Acosh": special.Acosh, "Atanh": special.Atanh, "Cbrt": special.Cbrt, "Exp2": special.Exp2,
	"Hypot": special.Hypot, "Atan2": special.Atan2, "Gamma": special.Gamma, "Trigamma": special.Trigamma, "LogChoose": special.LogChoose,
	"LambertW0": special.LambertW0, "LambertWm1": special.LambertWm1, "InvLogPhi": special.InvLogPhi, "LogScaledPhi": special.LogScaledPhi,
	"OwensT": special.OwensT, "LogScaledBesselI0": special.LogScaledBesselI0, "LogBesselI": special.LogBesselI, "BesselK": special.BesselK,
	"Mod": special.Mod, "Trunc": special.Trunc,
}

func named(name string, n int) func(x ...float64) []float64 {
	return compile(n, func(b *lanes.Builder, x []lanes.Value) lanes.Value {
		if f, ok := byName[name].(func(*lanes.Builder, lanes.Value) lanes.Value); ok {
			return f(b, x[0])
		}
		return byName[name].(func(*lanes.Builder, lanes.Value, lanes.Value) lanes.Value)(b, x[0], x[1])
	})
}

// mpmath's answers come from testdata/generate.py.
func TestAgreesWithMpmath(t *testing.T) {
	var cases []struct {
		Name string
		At   []float64
		Want []*float64 // the value, and its derivatives by all but counts
	}
	text, err := os.ReadFile("testdata/mpmath.json")
	if err == nil {
		err = json.Unmarshal(text, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		got := named(c.Name, len(c.At))(c.At...)
		for i, want := range c.Want {
			if tolerance := []float64{1e-13, 1e-9}[min(i, 1)]; want != nil && !near(got[i], *want, tolerance, 0) {
				t.Errorf("%s%v: number %d is %v, want %v", c.Name, c.At, i, got[i], *want)
			}
		}
	}
}

func TestExactValues(t *testing.T) {
	for _, c := range []struct {
		name string
		at   []float64
		want float64
	}{
		{"Gamma", []float64{17}, 20922789888000}, {"Gamma", []float64{-2}, nan}, {"Gamma", []float64{0}, inf},
		{"Exp2", []float64{-1022}, 0x1p-1022}, {"Exp2", []float64{10}, 1024}, {"Exp2", []float64{2000}, inf}, {"Exp2", []float64{-inf}, 0},
		{"Cbrt", []float64{0}, 0}, {"Cbrt", []float64{-8}, -2}, {"Cbrt", []float64{inf}, inf}, {"Trunc", []float64{-2.7}, -2},
		{"Hypot", []float64{0, 0}, 0}, {"Hypot", []float64{inf, 1}, inf}, {"Atan2", []float64{0, 0}, 0}, {"Atan2", []float64{0, -1}, math.Pi},
		{"Mod", []float64{-7.5, 2}, -1.5}, {"Mod", []float64{1, 0.1}, math.Mod(1, 0.1)}, {"Mod", []float64{3, inf}, 3}, {"Mod", []float64{3, 0}, nan},
		{"LogChoose", []float64{7, 0}, 0}, {"LogChoose", []float64{7, 7}, 0}, {"LogBesselI", []float64{0, 0}, 0}, {"LogBesselI", []float64{2, 0}, -inf},
		{"LambertW0", []float64{0}, 0}, {"LambertW0", []float64{-1 / math.E}, -1}, {"LambertW0", []float64{-1}, nan}, {"LambertWm1", []float64{1}, nan},
		{"InvLogPhi", []float64{0}, inf}, {"InvLogPhi", []float64{-inf}, -inf}, {"Acosh", []float64{0.5}, nan}, {"Atanh", []float64{-1}, -inf},
	} {
		if got := named(c.name, len(c.at))(c.at...)[0]; !near(got, c.want, 0, 0) {
			t.Errorf("%s%v is %v, want %v", c.name, c.at, got, c.want)
		}
	}
}
