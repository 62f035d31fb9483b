package formula

import (
	"slices"
	"testing"

	"github.com/mote/mote/sampling/dynamics"
)

// stepMistakes follow a first line that gives a state x.
var stepMistakes = map[string]string{
	// Time
	"y[t] ~ normal(x[t+1], 1)":           "line 2, column 15: x[t+1] looks ahead",
	"y[t] ~ normal(x[t], y[1+t])":        "y[t+1] looks ahead",
	"y[t+1] ~ normal(x[t], 1)":           "given for every step at once",
	"y[t] ~ normal(x[t-2], 1)":           "x[t-2] is not the step before; keep that in another state",
	"y[t] ~ normal(x[t-1], 1)":           "an observation cannot depend on x[t-1]",
	"m = x[t-1]; target += m * y[t]":     "column 23: an observation cannot depend on x[t-1]",
	"y[t] ~ normal(x[t] + y[t-1], 1)":    "as an input, in a column of their own",
	"m[t] = x[t]; y[t] ~ cauchy(m[t-1])": "only a state has a past; declare state m",
	"y[t] ~ normal(x, 1)":                "x is a state, so it needs a time",
	"y[t] ~ normal(x[1], 1)":             "the first index of the state x is a time",
	"y[t] ~ normal(x[t], sd(y))":         "y is a column that is read a step at a time",
	"y ~ normal(x[t], 1)":                "write y[t] ~",
	"t = 3":                              "t is the time",
	"param a > x[t]":                     "bound cannot depend on x[t]",
	"state v[t]":                         "a size cannot depend on t",
	"m = x[t]; report m":                 "m changes from step to step",
	"y[t] ~ normal(m[t], 1)\nm[t] = 1":   "m is used before line 3 defines it",
	"y[t] ~ normal(x[t], t[t])":          "to read a column named t, rename it",
	"target += normal_lpdf([y[t], z[t]] | x[t], 1) - log(Phi(x[t]))": "to count it once",
	// States
	"state v; v[t] = 1; y[t] ~ normal(0, 1)":                 "column 7: the state v has no start",
	"state v; v[1] = 1; y[t] ~ normal(0, 1)":                 "the state v has no move",
	"x[t] = 2; y[t] ~ normal(0, 1)":                          "line 1 already gives x",
	"x[0] ~ normal(0, 1)":                                    "write x[1] ~ … and x[t] ~ …",
	"v[1] = 0":                                               "v is not a state",
	"state v ~ normal(0, 1)":                                 "a state is a new name",
	"state x":                                                "already defined",
	"state v[2]; v[t, 1] = 0":                                "a whole state",
	"state v; v[1] = v[t-1]":                                 "the first step has no v[t-1]",
	"state v; v[1] = 0; v[t] = y[t]; y[t] ~ normal(0, 1)":    "cannot depend on the observation y[t]",
	"state v, w; [v[1], w[1]] = 0; v[t] = w[t]; w[t] = v[t]": "depends on itself within a step",
	"state v; v[1] = y; v[t] = 0; z[t] ~ normal(0, 1)":       "v[t] is one number, but y is a vector of 3",
	"state v; [v[t], y[t]] ~ normal(0, 1)":                   "this list mixes",
	"state v[256]; v[1] = 0; v[t] = 0; y[t] ~ normal(0, 1)":  "more than 256 elements",
	"state v, w; [v[t], w[t]] ~ normal(0, 1); propose v[t] ~ poisson(1)\n[v[1], w[1]] = 0": "propose them all",
	// Observations
	"":                "line 1, column 7: the formula names no observation",
	"target += -x[t]": "names no observation",
	"y[t] ~ normal(0, 1); y[t] ~ normal(0, 1)":  "line 2 already gives y",
	"y[t] ~ normal(y[t], 1)":                    "depends on itself",
	"log(y[t]) ~ normal(x[t], 1)":               "write target +=",
	"param a; a ~ normal(x[t], 1)":              "neither a state nor a column",
	"z[t] ~ normal(y, 1)":                       "z[t] is one number, but y is a vector of 3",
	"y[t] ~ normal(x[t], -1)":                   "must be positive",
	"y[t] ~ normal(x[t], sigma)":                "sigma is not defined",
	"y[t] ~ categorical(X[x[t]])":               "categorical must",
	"z[t] ~ normal(y[[x[t], 1]], 1)":            "must be one number",
	"v = seq(1, 257); y[t] ~ normal(v[t], 1)":   "the most is 256",
	"y[t] ~ poisson(sum(rep_vector(t, 60000)))": "operations on elements",
	"target += lgamma(rep_vector(y[t], 9000))":  "operations on elements",
	"param a; y[t] ~ normal(x[t], 1)":           "no density depends on a",
	// Proposals
	"propose xx[t] ~ normal(0, 1)":                             "xx is not a state; did you mean x?",
	"propose x[t] ~ poisson(1)":                                "only one of them is discrete",
	"propose x[t] = 1":                                         "a proposal is a distribution",
	"propose x[t] ~ normal(0, 1); propose x[t] ~ normal(0, 1)": "already gives x",
	"state v; v[1] = 0; v[t] = 0; propose v[t] ~ normal(0, 1)": "leaves v no choice",
	"y[t] ~ normal(x[t], 1); propose x[t] ~ normal(y[t+1], 1)": "looks ahead",
}

func TestStepMistakes(t *testing.T) {
	for text, want := range stepMistakes {
		_, err := bindDynamics(walk+text, smallData)
		wantError(t, text, err, want)
	}
	_, err := bindText(walk+"y[t] ~ normal(x[t], 1)", nil)
	wantError(t, "a state", err, "run it with mote particle")
	_, err = bindDynamics("param a; a ~ normal(0, 1)", nil)
	wantError(t, "no state", err, "run it with mote mcmc")
}

func TestStateIsStillAName(t *testing.T) {
	if _, err := bindText("param state[2], propose, t; state[1] ~ normal(t, 1); state ~ normal(0, 1); propose ~ normal(0, 1)", nil); err != nil {
		t.Error(err)
	}
}

// recordAll calls each of a model's functions.
func recordAll(m *dynamics.Model) {
	ones := func(names []string) []float64 { return slices.Repeat(of(1), len(names)) }
	for _, previous := range [][]float64{nil, ones(m.States)} {
		at := moment{previous, ones(m.States), ones(m.Observed), ones(m.Inputs), ones(m.Parameters)}
		calls := []call{moves(m), weighs(m)}
		if m.Guide != nil {
			calls = append(calls, guides(m))
		}
		if m.Emit != nil {
			calls = append(calls, emits(m))
		}
		if m.Transition != nil && previous != nil {
			calls = append(calls, transits(m))
		}
		for _, f := range calls {
			at.run(2, f)
		}
	}
}

// Any text gives a one-line error with a place, or a model whose functions can be recorded.
func FuzzDynamics(f *testing.F) {
	for text := range stepMistakes {
		f.Add(walk + text)
	}
	f.Add(walk + "param s > 0; m[t] = u[t] * X[x[t]]; [a[t], b[t]] ~ multi_normal(m[t], diag_matrix([s, t])); propose x[t] ~ normal(a[t], s)")
	f.Add("state z, v[2]; [z[1], v[1]] = 1; z[t] ~ categorical(pair); v[t] ~ gamma(v[t-1], y[z[t]]); target += w[t] * v[t, 2]")
	defer func(usual int) { room = usual }(room)
	room = 10_000
	f.Fuzz(func(t *testing.T, text string) {
		m, err := bindDynamics(text, smallData)
		if checkPlaced(t, err); err == nil {
			recordAll(m)
		}
	})
}
