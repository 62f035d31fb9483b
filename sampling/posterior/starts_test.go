package posterior

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/stan"
	"github.com/mote/mote/session"
)

func written(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func jobOf(t *testing.T, name, text string) Job {
	t.Helper()
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Job{Session: session.On(device), Output: Output{Model: written(t, name, text), Keep: true}}
}

const exponential = "parameters { real<lower=0> x; } model { x ~ exponential(1); }"

func TestEachChainStartsWhereItIsTold(t *testing.T) {
	job := jobOf(t, "m.stan", exponential)
	job.Options = mcmc.Options{Chains: 2, Warmup: mcmc.NoWarmup, Draws: 1, Step: 1e-12, MaxDepth: 1}
	starts := func(init ...string) (first, second float64) {
		job.Init = init
		fit, err := job.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return fit.Values[0], fit.Values[len(fit.Values)/2]
	}
	if a, b := starts(written(t, "a.json", `{"x": 3}`), written(t, "b.json", `{"x": 7}`)); !(math.Hypot(a-3, b-7) < 1e-9) {
		t.Errorf("from files: %v and %v", a, b)
	}
	if a, b := starts("0"); !(math.Hypot(a-1, b-1) < 1e-9) {
		t.Errorf("from the origin: %v and %v", a, b)
	}
	if a, b := starts("0.1"); !(max(math.Abs(math.Log(a)), math.Abs(math.Log(b))) < 0.1 && math.Abs(a-b) > 1e-6) {
		t.Errorf("within a radius: %v and %v", a, b)
	}
	for want, init := range map[string][]string{"3 starts for 2 chains": {"a", "b", "c"}, "a radius of 0 or more": {"-1"}} {
		job.Init = init
		if _, err := job.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", init, err)
		}
	}
}

func TestADensityAtNamedValues(t *testing.T) {
	job, at := jobOf(t, "m.stan", exponential), written(t, "at.json", `{"x": 3}`)
	for jacobian, want := range map[bool][2]float64{true: {math.Log(3) - 3, -2}, false: {-3, -3}} {
		e, err := job.Density(t.Context(), at, jacobian)
		if err != nil || !(math.Hypot(e.LogDensity-want[0], e.Gradient[0]-want[1]) < 1e-12) {
			t.Errorf("jacobian %v: got %+v and %v", jacobian, e, err)
		}
	}
	job = jobOf(t, "m.stan", "parameters { real x, z; } model { x ~ normal(z, 1); }")
	if _, err := job.Density(t.Context(), at, true); err == nil || !strings.Contains(err.Error(), "lacks some parameters") {
		t.Errorf("got %v", err)
	}
}

func TestInspectingFindsSizesAndObservations(t *testing.T) {
	y := stan.Declaration{Name: "y", Block: "data", Observed: true}
	b := stan.Declaration{Name: "b", Block: "parameters", Sizes: []string{"N", ""}}
	for _, c := range []struct {
		name, text string
		want       []stan.Declaration
	}{
		{"m.mote", "param b[N, 2]\ny ~ normal(b[1, 1], 1)", []stan.Declaration{y, b, {Name: "N", Block: "data"}}},
		{"m.stan", "data { int N; real x, y; } parameters { array[N] vector[2] b; } model { if (N > 0) target += 2 * normal_lpdf(y | x, 1); }",
			[]stan.Declaration{y, b, {Name: "N", Block: "data", Integer: true}, {Name: "x", Block: "data"}}},
	} {
		job := jobOf(t, c.name, c.text)
		job.Data.Files = []string{written(t, "data.json", `{"N": 3, "x": 1, "y": 2, "unused": 4}`)}
		got, data, err := job.Inspect(t.Context())
		if err != nil || len(data) != len(c.want)-1 || len(got) != len(c.want) {
			t.Fatalf("%s: got %v, %v and %v", c.name, got, data, err)
		}
		for _, want := range c.want {
			if !slices.ContainsFunc(got, func(d stan.Declaration) bool { return reflect.DeepEqual(d, want) }) {
				t.Errorf("%s: %+v lacks %+v", c.name, got, want)
			}
		}
	}
}
