package integrate

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

func TestAnIntegrandPastTheRangeOfAFloatGivesItsLog(t *testing.T) {
	logBell := math.Log(math.SqrtPi / 4 * math.Erf(2))
	cases := map[string]struct {
		Problem
		log float64
	}{
		"underflow":         {problem("exp(-2000 - 4 * x^2)", unit), logBell - 2000},
		"partial underflow": {problem("exp(-706 - 4 * x^2)", unit), logBell - 706},
		"overflow":          {problem("exp(900 - 4 * x^2)", unit), logBell + 900},
		"negative product":  {problem("-exp(-500) * exp(-400 - (x - 3)^2)", line), math.Log(math.SqrtPi) - 900},
		"overflow far out":  {problem("x^200 * exp(-x)", between("x", 0, inf)), 863.2319871924054},
		"undone by weight":  {problem("exp(-706 - 4 * x^2)", unit).weighedBy("706", false), logBell},
		"average":           {problem("exp(x - 800)", normal).weighedBy("x", true), 1.5 - 800},
	}
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 1 << 14
		for name, c := range cases {
			r := integral(t, device, c.Problem, o)
			if !(math.Abs(r.LogEstimate-c.log) <= 5*r.RelativeError && r.RelativeError < 0.2) || warns(r, "zero at every") || math.Signbit(r.Estimate) != (name == "negative product") {
				t.Errorf("%s: got %v ± %v and %q, want %v", name, r.LogEstimate, r.RelativeError, r.Warnings, c.log)
			}
		}
	})
	_, err := Run(t.Context(), shared, problem("exp(x / 2)", between("x", 0, inf)), Options{N: 1 << 14})
	if e, ok := errors.AsType[*PointError](err); !ok || !e.Far {
		t.Errorf("an integrand that grows for ever got %v", err)
	}
	tiny := Problem{Integrand: Func(func(x []float64) float64 { return math.Exp(-2000 - x[0]) }), Over: []Variable{unit}}
	if r := integral(t, shared, tiny, Options{N: 1000}); !warns(r, "underflows") {
		t.Errorf("a Go function that underflows got %q", r.Warnings)
	}
}

func TestAnIntegralThatDivergesFailsAndIsNullInJSON(t *testing.T) {
	all, err := Compare(t.Context(), shared, problem("x^-1.3", unit), Options{N: 1 << 15})
	check(t, err)
	for _, c := range all {
		text := string(must(json.Marshal(c)))
		if c.Method != Importance && (c.Failure == nil || !strings.Contains(text, `"StandardError":null`) || !strings.Contains(text, `"Cost":`)) {
			t.Errorf("got %s", text)
		}
	}
	if text := string(must(json.Marshal(integral(t, shared, bell, Options{N: 100})))); !strings.Contains(text, `"LogNormaliser":null`) {
		t.Errorf("got %s", text)
	}
}
