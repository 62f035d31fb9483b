package kalman

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
)

// noInputs returns zeros for a forecast of that many steps.
func noInputs(s sizes, d Data, steps int) datasets.Series {
	return must(s.inputsFor(datasets.Series{}, slices.Repeat([]int{steps}, d.Count()), true))
}

func TestATrackerOutlivesABadStep(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	m := randomModel(r, sizes{3, 1, 1})
	m.Diffuse = []bool{true, false, true}
	clean, disturbed := must(NewTracker(m)), must(NewTracker(m))
	state := func(t *Tracker) []float64 {
		return slices.Concat(t.Mean(), t.Covariance(), []float64{t.LogLikelihood()})
	}
	for range 6 {
		for _, bad := range [][2]float64{{math.Inf(1), 0}, {math.Inf(-1), 0}, {1, nan}, {1, math.Inf(1)}} {
			if disturbed.Step(bad[:1], bad[1:]) == nil {
				t.Fatalf("%v was taken", bad)
			}
			near(t, "after a bad step", state(disturbed), state(clean), 0)
		}
		y, input := []float64{r.NormFloat64()}, []float64{r.NormFloat64()}
		if err := errors.Join(clean.Step(y, input), disturbed.Step(y, input)); err != nil {
			t.Fatal(err)
		}
		near(t, "after a good step", state(disturbed), state(clean), 0)
	}
}

const explosive = `{"transition": [[1e3]], "observation": [[1]], "process_noise": [[1]], "observation_noise": [[1]], `

func TestASimulationThatOverflowsFails(t *testing.T) {
	_, data, err := must(Parse([]byte(explosive+`"diffuse": true}`))).Simulate(1, []int{20, 150}, datasets.Series{})
	failed, ok := errors.AsType[*ssm.SeriesError](err)
	if !ok || failed.Series != 1 || failed.Step < 100 {
		t.Fatalf("got %v", err)
	}
	for i, v := range data.Values {
		if math.IsInf(v, 0) || math.IsNaN(v) != (i >= 20+failed.Step) {
			t.Fatalf("value %d is %v", i, v)
		}
	}
}

func TestAForecastThatOverflowsFails(t *testing.T) {
	for _, start := range []string{`"diffuse": true}`, `"initial_covariance": [[1]]}`} {
		f := must(engine(explosive+start).Forecast(t.Context(), one(1, 0, 0), 80, datasets.Series{}, Variances))
		// The variance is about 1e6 to the power of the steps ahead.
		if f.Failures[0] == nil || f.Failures[0].Step < 2+50 || f.Failures[0].Step > 2+51 {
			t.Fatalf("%s: got %v", start, f.Failures[0])
		}
		for step, v := range f.Observations.Spreads.Values {
			if step < 50 {
				near(t, "the log of a variance", []float64{math.Log10(v)}, []float64{6 * float64(step+1)}, 1e-5)
			} else if step > 50 && !math.IsNaN(v) {
				t.Fatalf("%s: step %d has %v", start, step, v)
			}
		}
	}
}

// A variance that has grown huge is still finite, and is no diffuse start.
func TestAHugeVarianceAfterAGap(t *testing.T) {
	const gap = 25
	y := append(append([]float64{0}, slices.Repeat([]float64{nan}, gap)...), 1)
	variance := (0.5 + 1/(1e6-1)) * math.Pow(1e6, gap+1)
	want := -(math.Log(2*math.Pi*2) + math.Log(2*math.Pi*variance)) / 2
	near(t, "the score", must(engine(explosive+`"initial_covariance": [[1]]}`).Score(t.Context(), one(1, y...))).LogLikelihoods, []float64{want}, 1e-12)
}

func TestAFailedResultIsJSON(t *testing.T) {
	p := must(engine(explosive+`"diffuse": true}`).Filter(t.Context(), one(1, 2, math.Inf(1)), MeansOnly))
	if text := string(must(json.Marshal(p))); !strings.Contains(text, `"LogLikelihoods":[null]`) || !strings.Contains(text, "[2,null]") {
		t.Errorf("got %s", text)
	}
}

func TestThePackageIsLight(t *testing.T) {
	for name := range strings.Lines(string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()))) {
		if name == "net/http\n" || strings.Contains(name, "image/") && !strings.HasPrefix(name, "image/color") {
			t.Errorf("the package imports %s", name)
		}
	}
}
