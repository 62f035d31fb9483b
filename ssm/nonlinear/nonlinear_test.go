package nonlinear

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/peertest"
	"github.com/mote/mote/ssm/kalman"
)

var (
	device  = must(cpu.New(cpu.Options{}))
	methods = []Method{Extended, Unscented}
	nan     = math.NaN()
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func bind(text string) *Model { return must(must(formula.Parse("m.mote", text)).BindDynamics(nil)) }

func radar(t testing.TB) (*Model, Data) {
	o := datasets.TableOptions{Inputs: []string{"dt"}, TimeOptions: datasets.TimeOptions{Elapsed: true}}
	table := must(tables.Read(t.Context(), "../../examples/radar.csv", o))
	return bind(string(must(os.ReadFile("../../examples/radar.mote")))), Data{Series: table.Series, Inputs: table.Inputs}
}

func TestRangeAndBearingMatchFilterpy(t *testing.T) {
	var peers map[Method]struct {
		LogLikelihood                                        float64
		Filtered, Covariances, Smoothed, SmoothedCovariances []float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/peers.json")), &peers); err != nil {
		t.Fatal(err)
	}
	thinned := func(s datasets.Series) (kept []float64) {
		for step := 0; step < s.Steps(); step += 11 {
			kept = append(kept, s.Values[step*s.Dim:][:s.Dim]...)
		}
		return kept
	}
	model, data := radar(t)
	for _, method := range methods {
		e, want := must(New(device, model, method)), peers[method]
		filtered, smoothed := must(e.Filter(t.Context(), data, kalman.Covariances)), must(e.Smooth(t.Context(), data, kalman.Covariances))
		peertest.Agrees(t, "likelihood", filtered.LogLikelihoods, []float64{want.LogLikelihood})
		peertest.Agrees(t, "means", thinned(filtered.Means), want.Filtered)
		peertest.Agrees(t, "covariances", thinned(filtered.Spreads), want.Covariances)
		peertest.Agrees(t, "smoothed means", thinned(smoothed.Means), want.Smoothed)
		peertest.Agrees(t, "smoothed covariances", thinned(smoothed.Spreads), want.SmoothedCovariances)
	}
}

// The process noise and the start are singular, one noise reaches a state through another, and the sensors are correlated.
func TestLinearModelsEqualTheKalmanFilter(t *testing.T) {
	model := bind(`state x, v, old
		x[1] ~ normal(1, 2); v[1] ~ normal(0, 1); old[1] = 3
		v[t] ~ normal(0.9 * v[t-1] + 0.1, 0.5); x[t] = x[t-1] + v[t]; old[t] = x[t-1]
		[a[t], b[t]] ~ multi_normal([x[t], x[t] - old[t]], [[2, 0.5], [0.5, 1]])`)
	exact := must(kalman.New(device, kalman.Model{
		Transition: mat.NewDense(3, 3, []float64{1, 0.9, 0, 0, 0.9, 0, 1, 0, 0}), StateOffset: []float64{0.1, 0.1, 0},
		ProcessNoise: mat.NewDense(3, 3, []float64{0.25, 0.25, 0, 0.25, 0.25, 0, 0, 0, 0}),
		Observation:  mat.NewDense(2, 3, []float64{1, 0, 0, 1, 0, -1}), ObservationNoise: mat.NewDense(2, 2, []float64{2, 0.5, 0.5, 1}),
		InitialMean: []float64{1, 0, 3}, InitialCovariance: mat.NewDense(3, 3, []float64{4, 0, 0, 0, 1, 0, 0, 0, 0}),
	}))
	engines := []*Engine{must(New(device, model, Extended)), must(New(device, model, Unscented))}
	all := func(p kalman.Posterior) []float64 {
		return slices.Concat(p.LogLikelihoods, p.Means.Values, p.Spreads.Values)
	}
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(-9, 9), rapid.Just(nan))
		series := rapid.Map(rapid.SliceOfN(value, 2, 24), func(v []float64) []float64 { return v[:len(v)/2*2] })
		data := datasets.NewSeries(2, rapid.SliceOfN(series, 1, 5).Draw(r, "series")...)
		for _, e := range engines {
			peertest.Agrees(t, "filter", all(must(e.Filter(t.Context(), Data{Series: data}, kalman.Variances))),
				all(must(exact.Filter(t.Context(), kalman.Data{Series: data}, kalman.Variances))))
			peertest.Agrees(t, "smoother", all(must(e.Smooth(t.Context(), Data{Series: data}, kalman.Covariances))),
				all(must(exact.Smooth(t.Context(), kalman.Data{Series: data}, kalman.Covariances))))
		}
	})
}

func TestKnownPosteriors(t *testing.T) {
	const still = "; x[t] = x[t-1]; "
	for text, want := range map[string][3]float64{ // an observation, and the mean and variance after it
		"x[1] ~ normal(0, 1e8)" + still + "y[t] ~ normal(x[t], 1)":                           {3, 3, 1},
		"x[1] ~ normal(3, 1)" + still + "y[t] ~ normal(wrap(x[t]), 1)":                       {-3, math.Pi, 0.5},
		"x[1] ~ normal(0, 3)" + still + "y[t] ~ normal(wrap(x[t]), 3)":                       {1, 0.5, 4.5},
		"x[1] ~ normal(3, 1)" + still + "y[t] ~ von_mises(x[t], 1)":                          {-3, math.Pi, 0.5},
		"x[1] ~ normal(3, 1); x[t] = wrap(x[t-1]); y[t] ~ von_mises(x[t], 1)":                {-2, 0.5 - math.Pi, 0.5},
		"x[1] ~ normal(0, 1)" + still + "y[t] ~ normal(wrap(x[t] * pi / 180) * 180 / pi, 1)": {358, -1, 0.5},
		"x[1] ~ normal(0, 1)" + still + "y[t] ~ normal(0.5 * wrap(x[t]), 0.5)":               {10, 10, 0.5},
	} {
		for _, method := range methods {
			e := must(New(device, bind("state x; "+text), method))
			p := must(e.Smooth(t.Context(), Data{Series: datasets.NewSeries(1, []float64{want[0], nan})}, kalman.Variances))
			if !(math.Abs(p.Means.Values[0]-want[1]) < 1e-7 && math.Abs(p.Spreads.Values[0]-want[2]) < 1e-7) {
				t.Errorf("%s, %s: got %v and %v, want %v", text, method, p.Means.Values, p.Spreads.Values, want[1:])
			}
		}
	}
}

// The square of a standard normal has the mean 1, which a Jacobian misses.
func TestSigmaPointsFollowNoiseThroughAFunction(t *testing.T) {
	e := must(New(device, bind("state x, z; x[1] ~ normal(0, 1); z[1] = x[1]^2; [x[t], z[t]] = 0; y[t] ~ normal(z[t], 1)"), Unscented))
	p := must(e.Filter(t.Context(), Data{Series: datasets.NewSeries(1, []float64{nan})}, kalman.MeansOnly))
	peertest.Agrees(t, "means", p.Means.Values, []float64{0, 1})
}

func TestModelsThatAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"y[t] ~ poisson(exp(x[t]))":   "line 2, column 8: a Kalman filter needs normal noise, and not poisson",
		"target += -abs(y[t] - x[t])": "cannot take target +=",
		"y[t] ~ normal(0, exp(x[t]))": "only the spread",
	} {
		_, err := New(device, bind("state x; x[1] ~ normal(0, 1); x[t] ~ normal(x[t-1], 1)\n"+line), "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestOneSeriesFailsAlone(t *testing.T) {
	e := must(New(device, bind("state x; x[1] ~ normal(0, 1); x[t] ~ normal(x[t-1] + u[t], 1); y[t] ~ normal(x[t], 1)"), ""))
	data := Data{Series: datasets.NewSeries(1, []float64{1, 2}, []float64{1, 2}), Inputs: datasets.NewSeries(1, []float64{0, nan}, []float64{nan, 0})}
	p := must(e.Filter(t.Context(), data, kalman.Variances))
	if f := p.Failures[0]; f == nil || f.Step != 1 || !strings.Contains(f.Reason, "input") || p.Failures[1] != nil {
		t.Errorf("got the failures %v", p.Failures)
	}
	peertest.Agrees(t, "the means that remain", slices.Delete(p.Means.Values, 1, 2), []float64{0.5, 0.5, 1.4})
}

func TestTrackerIsTheFilterAndResumes(t *testing.T) {
	model, data := radar(t)
	want := must(must(New(device, model, Unscented)).Filter(t.Context(), data, kalman.Covariances))
	tracker := must(NewTracker(model, Unscented, nil))
	for step := range data.Steps() {
		if step == 40 {
			if tracker.Step(1, []float64{math.Inf(1), 0}, nil) == nil || tracker.Step(-1, []float64{1, 0}, nil) == nil {
				t.Error("a bad step succeeds")
			}
			saved := must(json.Marshal(tracker))
			tracker = must(NewTracker(model, Unscented, nil))
			if err := json.Unmarshal(saved, tracker); err != nil {
				t.Fatal(err)
			}
		}
		err := tracker.Step(data.Inputs.Values[step], data.Values[2*step:][:2], nil)
		if err != nil || !slices.Equal(tracker.Mean(), want.Means.Values[4*step:][:4]) {
			t.Fatalf("step %d: got %v, %v", step, tracker.Mean(), err)
		}
	}
	peertest.Agrees(t, "likelihood", []float64{tracker.LogLikelihood()}, want.LogLikelihoods)
	if n := testing.AllocsPerRun(5, func() { _ = tracker.Step(1, data.Values[198:], nil) }); n > 0 {
		t.Errorf("a step allocates %v times", n)
	}
}

// A state that never moves leaves a normal sample, whose estimates and standard errors are known.
func TestFitOfANormalSample(t *testing.T) {
	model := bind("param mu; param s > 0; state x; x[1] = mu; x[t] = x[t-1]; y[t] ~ normal(x[t], s)")
	data := Data{Series: datasets.NewSeries(1, []float64{7000, 9000}, []float64{9000, nan, 7000})}
	fit := must(must(New(device, model, Extended)).Fit(t.Context(), data, FitOptions{}))
	for i, want := range [][2]float64{{8000, 500}, {1000, 1000 / math.Sqrt(8)}} {
		if p := fit.Estimates[i]; !(math.Abs(p.Value-want[0]) < 0.1 && math.Abs(p.StandardError-want[1]) < 0.1) || fit.Stop != ssm.Converged {
			t.Errorf("got %+v, %s; want %v", p, fit.Stop, want)
		}
	}
}

// BenchmarkRadar is the job that testdata/peers.py --time gives filterpy, on 1,024 tracks.
func BenchmarkRadar(b *testing.B) {
	model, one := radar(b)
	many := func(s datasets.Series) datasets.Series {
		return datasets.NewSeries(s.Dim, slices.Repeat([][]float64{s.Values}, 1024)...)
	}
	for _, method := range methods {
		for name, data := range map[string]Data{"one": one, "many": {Series: many(one.Series), Inputs: many(one.Inputs)}} {
			e := must(New(device, model, method))
			must(e.Smooth(b.Context(), data, kalman.Covariances))
			b.Run(string(method)+"/"+name, func(b *testing.B) {
				for b.Loop() {
					must(e.Smooth(b.Context(), data, kalman.Covariances))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*data.Steps()), "ns/step")
			})
		}
	}
}
