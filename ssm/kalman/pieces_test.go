package kalman

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// longestLane notes the most steps that a lane has run.
type longestLane struct {
	lanes.Runner
	steps int
}

func (l *longestLane) RunLanes(ctx context.Context, job lanes.Job) error {
	l.steps = max(l.steps, slices.Max(job.Lengths))
	return l.Runner.RunLanes(ctx, job)
}

// Beside enough short series, a long one runs whole.
func TestPiecesEqualWholeSeries(t *testing.T) {
	t.Parallel()
	const steps = 8000
	r, vague := rand.New(rand.NewPCG(9, 9)), seasonal(11, 1)
	vague.Transition.Scale(0.5, vague.Transition)
	vague.InitialCovariance.Scale(1e6, vague.InitialCovariance)
	pair := `{"observation": [[1, 0], [0, 1]], "observation_noise": [[1, 0], [0, 1]], "diffuse": true, `
	for _, c := range []struct {
		name string
		Model
		forgets bool
	}{
		{"inputs", randomModel(r, sizes{3, 2, 1}), true},
		{"a vague prior", vague, true},
		{"a trend", must(Parse([]byte(pair + `"transition": [[1, 1], [0, 1]], "process_noise": [[1, 0], [0, 0.1]]}`))), true},
		{"a trend that needs a second run-up", must(Parse([]byte(pair + `"transition": [[1, 1], [0, 1]], "process_noise": [[1, 0], [0, 0.04]]}`))), true},
		{"a constant", must(Parse([]byte(pair + `"transition": [[1, 0], [0, 1]], "process_noise": [[1, 0], [0, 0]]}`))), false},
		{"a late start", must(Parse([]byte(pair + `"transition": [[1, 0], [0, 1]], "process_noise": [[1, 0], [0, 0]], "initial_mean": [0, 5]}`))), false},
	} {
		if c.Control != nil {
			c.Transition.Scale(0.4, c.Transition)
		}
		many := simulated(r, c.Model, 0.1, append([]int{steps}, slices.Repeat([]int{1}, recur.FewLanes)...)...)
		for i := 1; c.name == "a late start" && i < 2*(steps-10); i += 2 {
			many.Values[i] = nan
		}
		alone, watched := many, &longestLane{Runner: device}
		alone.Series = one(many.Dim, many.At(0)...).Series
		if c.Control != nil {
			alone.Inputs = one(1, many.Inputs.At(0)...).Series
		}
		cut, whole := must(New(watched, c.Model)), must(New(device, c.Model))
		results := func(e *Engine, d Data) []float64 {
			f, g := must(e.Filter(t.Context(), d, Variances)), must(e.Gradient(t.Context(), d, ProcessNoise, InitialMean))
			means, s := must(e.Smooth(t.Context(), d, MeansOnly)), must(e.Smooth(t.Context(), d, Covariances))
			return slices.Concat(f.LogLikelihoods[:1], f.Means.At(0), f.Spreads.At(0), means.Means.At(0), s.Means.At(0), s.Spreads.At(0),
				g.Parts[ProcessNoise].At(0), g.Parts[InitialMean].At(0))
		}
		near(t, c.name, results(cut, alone), results(whole, many), 1e-10)
		ahead := func(e *Engine, d Data) []float64 {
			return must(e.Forecast(t.Context(), d, 2, noInputs(e.sizes, d, 2), Variances)).States.Means.At(0)
		}
		near(t, c.name+": the forecast", ahead(cut, alone), ahead(whole, many), 1e-10)
		if c.forgets != (watched.steps < steps/2) {
			t.Errorf("%s: a lane ran %d steps", c.name, watched.steps)
		}
	}
}

func TestAFailureInALongSeriesIsPlaced(t *testing.T) {
	e := engine(`{"transition": [[1]], "observation": [[1]], "process_noise": [[1]], "observation_noise": [[1]], "diffuse": true}`)
	d := one(1, make([]float64, 5000)...)
	d.Values[3210] = 1e300
	if failure := must(e.Score(t.Context(), d)).Failures[0]; failure == nil || failure.Step != 3210 {
		t.Errorf("the failure is %v", failure)
	}
}
