package stan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
)

func TestAFatalErrorEndsTheRunIfAChainComesToIt(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))(t)
	const functions = `functions { vector f(real t, vector y) { if (y[1] > 2) fatal_error("in a solver"); return -y; } }`
	const interpreted = "vector[1 + (x > 0)] v;"
	for _, c := range []struct{ model, generated, want string }{
		{`if (x > 2) fatal_error("x is ", x > 2);`, "", "line 2, column 12: fatal_error: x is 1"},
		{`if (x > 2) fatal_error("x is ", x > 2);` + interpreted, "", "line 2, column 12: fatal_error: x is 1"},
		{`real y = x; while (y > 0) { y -= 1; if (y > 1) fatal_error("in a loop"); }`, "", "in a loop"},
		{`real y = x; while (y > 2) y += 0;`, "", "line 2, column 13: this loop has not ended"},
		{`target += 0 * ode_rk45(f, [x]', 0, {1.0})[1, 1];`, "", "in a solver"},
		{"", `if (x > 2) fatal_error("x is ", x > 2);`, "line 3, column 12: fatal_error: x is 1"},
		{"", `if (x > 2) fatal_error("x is ", x > 2); {` + interpreted + "}", "line 3, column 12: fatal_error: x is 1"},
		{"", `if (uniform_rng(0, 1) < 0.004) fatal_error("rare");`, "line 3, column 32: fatal_error: rare"},
		// Only the search for modes goes this far.
		{`if (abs(x) > 1e4) fatal_error("far");`, "", ""},
		{`if (abs(x) > 1e4) fatal_error("far");` + interpreted, "", ""},
		// Stan ends an evaluation at its first rejection.
		{`if (x > 1) reject("first"); if (x > 2) fatal_error("second");`, "", ""},
		{`1 ~ normal(0, 2 - x); if (x > 2) fatal_error("second");`, "", ""},
		{`real y = 0; if (x < 0.1) reject("first"); while (y < 1) y += x;`, "", ""},
		{"", `if (x > 1) reject("first"); if (x > 2) fatal_error("second");`, ""},
	} {
		m := bind(t, functions+fmt.Sprintf("parameters { real x; } model { x ~ normal(0, 1);\n%s } generated quantities { real z = x;\n%s }", c.model, c.generated), "")
		_, err := mcmc.Run(t.Context(), device, m, mcmc.Options{Warmup: 100, Draws: 400, Start: starts(c.want != "")})
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s%s: the error is %v, and should say %q", c.model, c.generated, err, c.want)
		}
	}
}

// starts spares the search for modes, if asked to.
func starts(given bool) [][]float64 { return map[bool][][]float64{true: {{0.5}}}[given] }

func TestAFatalErrorEndsAClimbThatItBlocks(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))(t)
	m := bind(t, `parameters { real x; } model { x ~ normal(5, 1); if (x > 3) fatal_error("too far"); }`, "")
	_, climbing := mcmc.Optimize(t.Context(), device, m.WithoutJacobian(), mcmc.Options{})
	_, _, evaluating := mcmc.Density(t.Context(), device, m, []float64{4})
	for _, err := range []error{climbing, evaluating} {
		if !strings.Contains(fmt.Sprint(err), "too far") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestACancelledContextEndsASolversCall(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))(t)
	m := bind(t, `functions { vector f(real t, vector y, real k) { return [y[2], -k * 1e10 * y[1]]'; } }
		parameters { real<lower=1> k; } model { target += ode_bdf(f, [1, 0]', 0, linspaced_array(500, 1, 500), k)[500, 1]; }`, "")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond) // The call would take hours.
	defer cancel()
	if _, _, err := mcmc.Density(ctx, device, m, []float64{0}); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestAWarningSaysWhereTheSamplerFailsInALongTail(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))(t)
	for width, want := range map[string]bool{"1": false, "1 / (1 + 0.1 * x)": true} {
		m := bind(t, "parameters { real<lower=0> x; real y; } model { x ~ lognormal(0, 1.5); y ~ normal(0, "+width+"); }", "")
		result := must(mcmc.Run(t.Context(), device, m, mcmc.Options{Draws: 2000}))(t)
		if slices.ContainsFunc(result.Warnings, func(w advice.Warning) bool { return w.Kind == diagnose.HardTail }) != want {
			t.Errorf("with the width %s, the warnings are %v", width, result.Warnings)
		}
	}
}
