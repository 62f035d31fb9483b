package forecast

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var engine = New(must(cpu.New(cpu.Options{})))

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.10g, want %.10g", what, got, want)
	}
}

func airline(t *testing.T) []float64 {
	return must(tables.Read(t.Context(), "../../examples/airline.csv", datasets.TableOptions{})).Values
}

func dataOf(series ...[]float64) Data { return Data{Series: datasets.NewSeries(1, series...)} }

func run(t *testing.T, name string, data Data, steps int) []Result {
	return must(engine.Forecast(t.Context(), data, Options{Model: must(Parse(name)), Steps: steps, Details: true}))
}

func estimate(f Fit, name string) Estimate {
	return f.Estimates[slices.IndexFunc(f.Estimates, func(e Estimate) bool { return e.Name == name })]
}

// seasonalWalk is a random walk with a fixed season of 4, seen through noise.
func seasonalWalk(r *rand.Rand, n int) []float64 {
	y, level := make([]float64, n), 100.0
	for i := range y {
		level += r.NormFloat64()
		y[i] = level + []float64{6, -2, 3, -7}[i%4] + r.NormFloat64()
	}
	return y
}

// The values are those that R's arima gives for Box and Jenkins' series G.
func TestTheAirlineModel(t *testing.T) {
	f := run(t, "arima(0,1,1)(0,1,1)[12]+log", dataOf(airline(t)), 0)[0].Fits[0]
	near(t, "the log-likelihood", f.LogLikelihood, 244.70, 0.005)
	near(t, "AIC", f.AIC(), -483.4, 0.05)
	for name, want := range map[string][2]float64{"ma1": {-0.4018, 0.0896}, "sma1": {-0.5569, 0.0731}} {
		near(t, name, estimate(f, name).Value, want[0], 1e-4)
		near(t, name+"'s error", estimate(f, name).StandardError, want[1], 1e-4)
	}
}

func TestFitsMatchStatsmodels(t *testing.T) {
	var cases []struct {
		Name                          string
		Values                        []*float64
		Regressors, Means, Deviations []float64
		LogLikelihood                 float64
		Estimates                     map[string][3]float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/statsmodels.json")), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			values := slices.Repeat([]float64{math.NaN()}, len(c.Values))
			for i, v := range c.Values {
				if v != nil {
					values[i] = *v
				}
			}
			data := dataOf(values)
			if n := 2 * len(values); len(c.Regressors) > 0 {
				data.Regressors, data.Future, data.Names = datasets.NewSeries(2, c.Regressors[:n]), datasets.NewSeries(2, c.Regressors[n:]), []string{"a", "b"}
			}
			r := run(t, c.Name, data, len(c.Means))[0]
			if f := r.Fits[0]; f.Stop != ssm.Converged || r.Note != "" || f.Parameters != len(c.Estimates) {
				t.Errorf("%s, with %d parameters: %s", f.Stop, f.Parameters, r.Note)
			}
			near(t, "the log-likelihood", r.Fits[0].LogLikelihood, c.LogLikelihood, 1e-5)
			for name, want := range c.Estimates {
				e := estimate(r.Fits[0], name)
				near(t, name, e.Value, want[0], want[1]/100)
				near(t, name+"'s error", e.StandardError, want[1], want[1]/100)
				near(t, name+"'s error by OPG", e.OPGError, want[2], want[2]/100)
			}
			for h, deviation := range c.Deviations {
				near(t, "a forecast", r.Forecast.Mean[h], c.Means[h], deviation/1000)
				near(t, "its deviation", r.Forecast.Deviation[h], deviation, deviation/1000)
			}
		})
	}
}

// Both filters, at random points and in programs with room to spare, give what package kalman gives for the dense model.
func TestLikelihoodsAreThoseOfTheKalmanFilter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial, name := range []string{
		"arima(3,0,0)", "arima(0,2,3)", "arima(2,1,1)(1,1,2)[3]", "arima(1,0,2)(2,0,0)[4]+season(9.5:2)", "arima(0,1,0)+drift", "arima(2,1,1)(1,1,2)[3]",
		"damped+cycle+season(4:2)", "trend+season(3)+season(10.5:2)", "level+drift",
	} {
		m, y, x := must(Parse(name)), seasonalWalk(r, 40), make([]float64, 80)
		for i := range x {
			x[i] = 30 * r.NormFloat64()
		}
		if trial >= 5 {
			y[0], y[3], y[20] = math.NaN(), math.NaN(), math.NaN()
		}
		f := newFit(newSeries(y, Transform{}, []string{"a", "b"}, count(m.structural()), x), m, 1)
		if a, ok := f.process.(arima); ok && trial%2 == 0 {
			a.room = Order{5, 2, 5, 2, 1, 2}
			f.process = a
		}
		for i := range f.starts[0] {
			f.starts[0][i] = r.NormFloat64()
		}
		f.x = f.starts[0]
		if err := engine.predict(t.Context(), []*fit{f}, 0); err != nil {
			t.Fatal(err)
		}
		dense := must(engine.states(t.Context(), []*fit{f}, []kalman.Model{f.stateSpace()}, false)).LogLikelihoods[0]
		err := engine.eachBatch(t.Context(), []*fit{f}, false, 0, func(b *batch) {
			b.take = func(_, _ int, got tally, _ []float64) { near(t, name, got.logLikelihood(), dense, 1e-7) }
			b.add(t.Context(), 0, f.x, 0)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// The likelihood of the differences is the filter's, but for a constant that the diffuse start gives.
func TestDifferencesKeepTheLikelihood(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 16))
	for trial, name := range []string{
		"level+season(7)", "trend+season(12)", "damped+drift+season(5)", "level+season(3)+season(6)", "trend+cycle+season(4)",
		"damped+cycle+season(8)+season(4)", "arima(1,1,1)(1,1,1)[4]", "level+season(4)",
	} {
		y := seasonalWalk(r, 60)
		for range trial % 4 {
			y[r.IntN(len(y))] = math.NaN()
		}
		if name == "trend+season(12)" { // One step of the season is never seen.
			for step := 5; step < len(y); step += 12 {
				y[step] = math.NaN()
			}
		}
		f := newFit(newSeries(y, Transform{}, nil, 0, nil), must(Parse(name)), 1)
		if !f.key(false).differenced {
			t.Errorf("%s takes the filter", name)
		}
		var offsets []float64
		for range 4 {
			x, offset := make([]float64, f.process.coordinates()), 0.0
			for i := range x {
				x[i] = 2 * r.NormFloat64()
			}
			for _, writes := range []bool{true, false} {
				err := engine.eachBatch(t.Context(), []*fit{f}, writes, 0, func(b *batch) {
					b.take = func(_, _ int, got tally, _ []float64) { offset = got.logLikelihood() - offset }
					b.add(t.Context(), 0, x, 0)
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			offsets = append(offsets, offset)
			near(t, name, offset, offsets[0], 1e-7)
		}
	}
}

func TestMirroredRootsKeepTheAutocorrelations(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	correlation := func(c []float64, lag int) float64 {
		c = append([]float64{1}, c...)
		return floats.Dot(c[lag:], c[:len(c)-lag]) / floats.Dot(c, c)
	}
	for trial := range 200 {
		c := make([]float64, 1+trial%5)
		for i := range c {
			c[i] = 2 * r.NormFloat64()
		}
		mirrored := slices.Clone(c)
		if makeInvertible(mirrored); !rootsBeyond(mirrored, 1, 1-1e-9) {
			t.Errorf("%v is not invertible", mirrored)
		}
		for lag := range len(c) + 1 {
			near(t, "an autocorrelation", correlation(mirrored, lag), correlation(c, lag), 1e-9)
		}
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	y, x := airline(t), make([]float64, 144)
	for i := range x {
		x[i] = math.Sin(float64(i))
	}
	fit := func(name string, drifting int, scale, shift float64) Fit {
		data := dataOf(floats.ScaleTo(make([]float64, len(y)), scale, y))
		floats.AddConst(shift, data.Values)
		data.Regressors, data.Names, data.Drifting = datasets.NewSeries(1, floats.ScaleTo(make([]float64, len(x)), 1/scale, x)), []string{"x"}, drifting
		return run(t, name, data, 0)[0].Fits[0]
	}
	for drifting, name := range []string{"arima(0,1,1)(0,1,1)[12]", "level+season(12:2)"} {
		plain := fit(name, drifting, 1, 0)
		near(t, name+", shifted", fit(name, drifting, 1, 1e9).LogLikelihood, plain.LogLikelihood, 1e-5)
		near(t, name+", scaled", fit(name, drifting, 1e-40, 0).LogLikelihood, plain.LogLikelihood+float64(plain.Values-drifting)*math.Log(1e40), 1e-5)
	}
}

func TestBadSeriesGetSimplerModels(t *testing.T) {
	nan, y := math.NaN(), airline(t)
	sparse, line := slices.Repeat([]float64{nan}, 60), floats.Span(make([]float64, 60), 1, 60)
	sparse[3], sparse[20], sparse[50] = 4, 6, 5
	januaries := slices.Clone(y)
	for i := 0; i < len(y); i += 12 {
		januaries[i] = nan
	}
	cases := []struct {
		values []float64
		note   string
		next   float64
	}{
		{y, "", 450}, {slices.Repeat([]float64{7}, 40), "constant", 7}, {make([]float64, 40), "all zeros", 0}, {[]float64{nan, 3}, "one value", 3},
		{sparse, "3 values in 60 steps", 5}, {y[:10], "10 values", 125}, {[]float64{2, 3}, "2 values", 3}, {line, "", 61}, {januaries, "", 450},
		{[]float64{nan, nan}, "no values", nan}, {[]float64{1, math.Inf(1)}, "infinite", nan}, {nil, "no values", nan},
	}
	var all [][]float64
	for _, c := range cases {
		all = append(all, c.values)
	}
	for _, name := range []string{"auto+season(12)", "arima(0,1,1)(0,1,1)[12]", "trend+season(12)"} {
		results := run(t, name, dataOf(all...), 2)
		for i, r := range results {
			c, b := cases[i], r.Forecast
			if math.IsNaN(c.next) {
				if r.Failure == nil || !strings.Contains(r.Failure.Reason, c.note) {
					t.Errorf("%s, series %d: the failure is %v", name, i, r.Failure)
				}
			} else if !strings.Contains(r.Note, c.note) || !(math.Abs(b.Mean[0]-c.next) <= c.next/5 && b.Lower[1] <= b.Mean[1] && b.Mean[1] <= b.Upper[1]) {
				t.Errorf("%s, series %d: %s gives %v, with the note %q", name, i, r.Name(), b, r.Note)
			}
		}
		if alone := run(t, name, dataOf(y), 2)[0]; !slices.Equal(alone.Forecast.Upper, results[0].Forecast.Upper) {
			t.Errorf("%s: a forecast depends on the other series", name)
		}
	}
}

func TestAStepThatIsNeverSeenKeepsTheSeason(t *testing.T) {
	r, week := rand.New(rand.NewPCG(9, 10)), []float64{100, 100, 100, 100, 100, 140, math.NaN()}
	y := slices.Repeat(week, 20)
	for i := range y {
		y[i] += r.NormFloat64()
	}
	for _, name := range []string{"auto+season(7)", "arima(0,1,1)(0,1,1)[7]", "level+season(7)", "trend+season(7:3)+log"} {
		got := run(t, name, dataOf(y), 7)[0]
		for h, want := range week[:6] {
			near(t, name, got.Forecast.Mean[h], want, 2)
		}
		if b := got.Forecast; !(b.Lower[6] < 110 && b.Upper[6] > 140 && b.Upper[6] < 300) || !strings.Contains(got.Note, "never have a value") {
			t.Errorf("%s gives %v, with the note %q", name, b, got.Note)
		}
	}
}

func TestAutoFollowsSteadyGrowth(t *testing.T) {
	r, y := rand.New(rand.NewPCG(11, 12)), make([]float64, 96)
	for _, rate := range []float64{0.05, -0.05} {
		for i := range y {
			y[i] = math.Exp(rate*float64(i) + 0.02*r.NormFloat64())
		}
		near(t, "the logarithm", math.Log(run(t, "auto+season(12)", dataOf(y), 12)[0].Forecast.Mean[11]), rate*107, 0.05)
	}
}

func TestAutoFindsTheWeekendInHours(t *testing.T) {
	const past = 3 * 168
	r, y := rand.New(rand.NewPCG(13, 14)), make([]float64, past)
	truth := func(i int) float64 { return 50 + 10*math.Sin(float64(i)*math.Pi/12) - 15*float64(i%168/120) }
	for i := range y {
		y[i] = truth(i) + r.NormFloat64()
	}
	means := run(t, "auto+season(24)+season(168)", dataOf(y), 168)[0].Forecast.Mean
	for h := 12; h < len(means); h += 24 {
		near(t, "a noon", means[h], truth(past+h), 2)
	}
}

func TestAutoFitsAllOfALongSeries(t *testing.T) {
	r, y := rand.New(rand.NewPCG(17, 18)), make([]float64, 4500)
	for i := 2; i < len(y); i++ {
		y[i] = 1.2*y[i-1] - 0.7*y[i-2] + r.NormFloat64()
	}
	f := run(t, "auto", dataOf(y), 1)[0].Fits[0]
	named := run(t, f.Model.String(), dataOf(y), 1)[0].Fits[0]
	if f.Model.Order.AR < 2 || f.Values != len(y) {
		t.Errorf("the model is %v, of %d values", f.Model, f.Values)
	}
	near(t, "the log-likelihood", f.LogLikelihood, named.LogLikelihood, 0.01)
}

func TestATransformYieldsToAValueThatIsNotPositive(t *testing.T) {
	y := airline(t)
	results := run(t, "arima(0,1,1)(0,1,1)[12]+boxcox", dataOf(y, append([]float64{0}, y...)), 1)
	if got := results[0].Fits[0].Model.Transform; got != Log { // Guerrero's power is negative, so the least is taken.
		t.Errorf("the transform is %v", got)
	}
	if r := results[1]; r.Fits[0].Model.Transform.BoxCox || !strings.Contains(r.Note, "not transformed") {
		t.Errorf("%s, with the note %q", r.Name(), r.Note)
	}
}

func TestAutoIsCalibratedAndFindsTheDifferences(t *testing.T) {
	const series, n, steps = 200, 80, 4
	r := rand.New(rand.NewPCG(5, 6))
	var all [][]float64
	for range series {
		all = append(all, seasonalWalk(r, n))
	}
	accuracy, _ := MeanAccuracy(must(engine.Backtest(t.Context(), dataOf(all...), Options{Model: must(Parse("auto+season(4)")), Steps: steps}, 1)))
	near(t, "the coverage", accuracy.Coverage, 0.95, 0.03)
	if accuracy.Values != series*steps || !(accuracy.MASE < 0.9*accuracy.NaiveMASE) {
		t.Errorf("%+v", accuracy)
	}
	white := make([]float64, 300)
	for i := range white {
		white[i] = r.NormFloat64()
	}
	walk := floats.CumSum(make([]float64, len(white)), white)
	for want, y := range map[Order][]float64{
		{}: white, {Differences: 1}: slices.Clone(walk), {Differences: 1, SeasonalDifferences: 1}: airline(t),
		{Differences: 2}: floats.CumSum(make([]float64, len(walk)), walk),
	} {
		if got := chooseDifferences(y, 12); got != want {
			t.Errorf("the differences are %+v, want %+v", got, want)
		}
	}
}

func TestTheNaiveForecastOfABacktest(t *testing.T) {
	// The changes over a season are 1, 3 and 2. The naive errors are 2, 0 and 12, and the forecast's 1, 2 and 10.
	band := Band{Mean: []float64{8, 6, 6}, Lower: []float64{0, 0, 0}, Upper: []float64{8, 8, 8}}
	got := score([]float64{1, 4, 2, 7, 4}, []float64{9, 4, 19}, band, 2, 2)
	if want := (Accuracy{Values: 3, MASE: 8, Coverage: 1, NaiveMASE: 7, NaiveCoverage: 2}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}

func TestAPoolSharesItsCoefficients(t *testing.T) {
	y := airline(t)
	o := Options{Model: must(Parse("arima(0,1,1)(0,1,1)[12]+log")), Pool: true, Details: true}
	squares := floats.MulTo(make([]float64, len(y)), y, y)
	for _, r := range must(engine.Forecast(t.Context(), dataOf(y, squares), o)) {
		near(t, "ma1", estimate(r.Fits[0], "ma1").Value, -0.4018, 1e-4)
		near(t, "its error", estimate(r.Fits[0], "ma1").StandardError, 0.0896/math.Sqrt2, 1e-4)
	}
}

func TestComponentsFollowADriftingWeight(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	y, x, effect, weight := seasonalWalk(r, 300), make([]float64, 300), make([]float64, 300), 2.0
	for i := range y {
		weight += 0.1 * r.NormFloat64()
		x[i] = 10 * r.NormFloat64()
		effect[i] = weight * x[i]
		y[i] += effect[i]
	}
	data := dataOf(y)
	data.Regressors, data.Names, data.Drifting = datasets.NewSeries(1, x), []string{"x"}, 1
	fits := run(t, "level+season(4)", data, 0)[0].Fits
	e := estimate(fits[0], "x_variance")
	near(t, "the weight's variance", e.Value, 0.01, 3*e.StandardError)
	near(t, "the residuals' deviation", stat.StdDev(observed(fits[0].Residuals), nil), 1, 0.02)
	parts := must(engine.Components(t.Context(), fits, true))[0]
	near(t, "a season", parts[1].Means[100], 6, 0.5)
	errors := floats.SubTo(make([]float64, len(y)), parts[2].Means, effect)
	floats.Div(errors, parts[2].Deviations)
	near(t, "the regression's standardised error", stat.StdDev(errors, nil), 1, 0.2)
	near(t, "the parts' sum", parts[0].Means[150]+parts[1].Means[150]+parts[2].Means[150], y[150], 3)
}

func TestNames(t *testing.T) {
	for _, name := range []string{"auto", "arima(1,1,1)(0,1,2)[7]+season(365.25:3)+boxcox(0.5)", "damped+drift+cycle+season(12)+log"} {
		if got := must(Parse(name)).String(); got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
	for _, name := range []string{
		"", "arima", "arima(1,1)", "arima(25,0,0)", "arima(0,2,1)+drift", "arima(0,1,1)+cycle", "level+season(7.5)",
		"level+season(12:7)", "level+season(nan)", "level+season(4)+season(4)", "level+boxcox(9)", "level+walk",
	} {
		if _, err := Parse(name); err == nil {
			t.Errorf("%q was read", name)
		}
	}
}
