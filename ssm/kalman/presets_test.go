package kalman

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm"
)

var presetNames = []string{LocalLevel, LocalTrend, ConstantVelocity}

// wandering returns a level with a slope, and noises of those deviations on each and on the observation.
func wandering(r *rand.Rand, steps int, onLevel, onSlope, noise float64) []float64 {
	y, level, slope := make([]float64, steps), 10*r.NormFloat64(), 10*onSlope*r.NormFloat64()
	for t := range y {
		y[t] = level + noise*r.NormFloat64()
		level, slope = level+slope+onLevel*r.NormFloat64(), slope+onSlope*r.NormFloat64()
	}
	return y
}

// awkward returns a short series with any mix of noises. Some have a cycle or an outlier, which make for local maxima.
func awkward(r *rand.Rand) []float64 {
	size := func(decades float64) float64 { return math.Pow(10, -decades*r.Float64()) * indicator(r.IntN(5) > 0) }
	y := wandering(r, 12+r.IntN(50), size(2), size(3), size(2)+1e-3)
	cycle, period := indicator(r.IntN(3) == 0)*size(1), 3+20*r.Float64()
	for t := range y {
		y[t] += cycle*math.Sin(2*math.Pi*float64(t)/period) + indicator(r.IntN(100) == 0)*5*r.NormFloat64()
	}
	return y
}

func fitPresets(t testing.TB, name string, data Data) []Estimate {
	starts, free, err := Presets(name, data, false)
	if err != nil {
		t.Fatal(err)
	}
	return must(FitEach(t.Context(), device, data, starts, FitOptions{Free: free}))
}

// profile is the diffuse log-likelihood of a preset on a series without gaps, at the best scale for noises whose
// variances are in those ratios. It uses no filter: the differences of the series are a moving average.
func profile(name string, y, logRatios []float64) float64 {
	q, order := math.Exp(logRatios[0]), 2
	lags := [3]float64{6 + 2*q/3, -4 + q/6, 1}
	switch name {
	case LocalLevel:
		lags, order = [3]float64{2 + q, -1, 0}, 1
	case LocalTrend:
		lags = [3]float64{6 + 2*q + math.Exp(logRatios[1]), -4 - q, 1}
	}
	// This is a banded LDLᵀ. d and e are the last two pivots and errors, and l the last factor beside the diagonal.
	var d, e [2]float64
	var l, squares float64
	determinant, n := 1.0, float64(len(y)-order)
	for t := order; t < len(y); t++ {
		change := y[t] - y[t-1]
		if order == 2 {
			change -= y[t-1] - y[t-2]
		}
		var near, far float64
		if d[1] > 0 {
			far = lags[2] / d[1]
		}
		if d[0] > 0 {
			near = (lags[1] - far*l*d[1]) / d[0]
		}
		d = [2]float64{lags[0] - near*near*d[0] - far*far*d[1], d[0]}
		e, l = [2]float64{change - near*e[0] - far*e[1], e[0]}, near
		squares, determinant = squares+e[0]*e[0]/d[0], determinant*d[0]/lags[0]
	}
	return -(n*(math.Log(2*math.Pi*squares/n*lags[0])+1) + math.Log(determinant)) / 2
}

// compass returns the highest value that a pattern search reaches, with each coordinate within ±30.
func compass(f func([]float64) float64, x []float64) float64 {
	best := f(x)
	for step, sweeps := 2.0, 0; step > 0.01 && sweeps < 25; sweeps++ {
		before := best
		for k := range 2 * len(x) {
			old := x[k/2]
			x[k/2] = min(max(old+step*float64(1-k%2*2), -30), 30)
			if value := f(x); value > best {
				best = value
			} else {
				x[k/2] = old
			}
		}
		if best < before+1e-5 {
			step /= 4
		}
	}
	return best
}

func bestOfStarts(name string, y []float64, starts int) float64 {
	r, best := rand.New(rand.NewPCG(1, 2)), math.Inf(-1)
	for range starts {
		x := []float64{20*r.Float64() - 12, 24*r.Float64() - 16}
		if name != LocalTrend {
			x = x[:1]
		}
		best = max(best, compass(func(x []float64) float64 { return profile(name, y, x) }, x))
	}
	return best
}

func TestPresetsReachTheBestOfTwentyStarts(t *testing.T) {
	r, series := rand.New(rand.NewPCG(3, 4)), make([][]float64, 300)
	for i := range series {
		series[i] = awkward(r)
	}
	data := Data{Series: datasets.NewSeries(1, series...)}
	for _, name := range presetNames {
		fits, best := fitPresets(t, name, data), make([]float64, len(series))
		scores := must(must(New(device, Models(fits)...)).Score(t.Context(), data))
		parallel.Each(len(series), func(i int) { best[i] = bestOfStarts(name, series[i], 20) })
		disputed := 0
		for i, fit := range fits {
			near(t, fmt.Sprint(name, " scored, series ", i), []float64{fit.LogLikelihood}, scores.LogLikelihoods[i:i+1], 1e-9)
			if !(fit.LogLikelihood > best[i]-1e-6) || fit.Stop != ssm.Converged {
				t.Errorf("%s, series %d: %s at %v, and the best is %v", name, i, fit.Stop, fit.LogLikelihood, best[i])
			}
			if fit.Agreed < fit.Starts {
				disputed++
			}
		}
		if disputed == 0 && name == LocalTrend {
			t.Errorf("%s: no series had two maxima", name)
		}
	}
}

// Each tenth has 100 series, whose next 10 values are forecast from 10 origins far apart. The models see only the first 100 values.
func TestIntervalsCoverAtEveryScale(t *testing.T) {
	const count, seen, ahead, origins = 1000, 100, 10, 10
	r, series := rand.New(rand.NewPCG(5, 6)), make([][]float64, count)
	for i := range series {
		series[i] = wandering(r, seen+origins*ahead, 0.2+r.Float64(), 0, 1)
		floats.Scale(math.Pow(10, 6*float64(i)/(count-1)), series[i])
	}
	upTo := func(steps int) Data {
		past := make([][]float64, count)
		for i := range past {
			past[i] = series[i][:steps]
		}
		return Data{Series: datasets.NewSeries(1, past...)}
	}
	e := must(New(device, Models(fitPresets(t, LocalLevel, upTo(seen)))...))
	var covered [10]float64
	for origin := seen; origin < seen+origins*ahead; origin += ahead {
		f := must(e.Forecast(t.Context(), upTo(origin), ahead, datasets.Series{}, Variances)).Observations
		for at, mean := range f.Means.Values {
			within := math.Abs(series[at/ahead][origin+at%ahead]-mean) < 1.959964*math.Sqrt(f.Spreads.Values[at])
			covered[at/ahead*10/count] += indicator(within) / (count / 10 * ahead * origins)
		}
	}
	t.Logf("coverage by tenth: %.3f", covered)
	if !(slices.Min(covered[:]) > 0.92 && slices.Max(covered[:]) < 0.97) {
		t.Error("that is not 92-97%")
	}
}

// sideBySide makes columns into one series.
func sideBySide(columns ...[]float64) Data {
	var values []float64
	for t := range columns[0] {
		for _, column := range columns {
			values = append(values, column[t])
		}
	}
	return one(len(columns), values...)
}

func TestColumnsAreFittedApart(t *testing.T) {
	r, columns := rand.New(rand.NewPCG(7, 8)), make([][]float64, 30)
	for i := range columns {
		columns[i] = wandering(r, 80, r.Float64(), 0.1*r.Float64(), 1)
		floats.Scale(math.Pow10(i%13-6), columns[i])
	}
	together := fitPresets(t, LocalTrend, sideBySide(columns...))[0]
	total := 0.0
	for i, alone := range fitPresets(t, LocalTrend, Data{Series: datasets.NewSeries(1, columns...)}) {
		total += alone.LogLikelihood
		if alone.Model.ObservationNoise.At(0, 0) != together.Model.ObservationNoise.At(i, i) || alone.Model.ProcessNoise.At(1, 1) != together.Model.ProcessNoise.At(30+i, 30+i) {
			t.Errorf("column %d has other noises beside the rest", i)
		}
	}
	near(t, "the log-likelihood", []float64{together.LogLikelihood, together.Trace[len(together.Trace)-1]}, []float64{total, total}, 1e-12)
	if together.Stop != ssm.Converged || together.Method != Direct || together.Parameters != 90 {
		t.Errorf("got %+v", together.Report)
	}
}

// The columns share one size of acceleration, and each could give the likelihood a maximum at its own.
func TestVelocityOnColumnsOfUnlikeScales(t *testing.T) {
	for seed := range uint64(6) {
		r, columns := rand.New(rand.NewPCG(seed, 9)), make([][]float64, 3)
		for i := range columns {
			columns[i] = wandering(r, 40, 0, math.Pow(10, 1.5*r.Float64()-1), 1)
			floats.Scale(math.Pow(10, -6*r.Float64()), columns[i])
			floats.AddConst(50, columns[i])
		}
		data := sideBySide(columns...)
		fit := fitPresets(t, ConstantVelocity, data)[0]
		near(t, "scored", []float64{fit.LogLikelihood}, must(must(New(device, fit.Model)).Score(t.Context(), data)).LogLikelihoods, 1e-7)

		// Given the acceleration the columns are independent, so a grid can give each its best noise.
		const sizes, noises = 40, 30
		var models []Model
		var lanes [][]float64
		for k := range sizes * 3 * noises {
			m, column := preset(ConstantVelocity, datasets.NewSeries(1, []float64{0, 10})), columns[k/noises%3]
			m.ProcessNoise.Scale(math.Pow(10, 2-float64(k/noises/3)/2), m.ProcessNoise)
			m.ObservationNoise = mat.NewDense(1, 1, []float64{stepVariances(datasets.NewSeries(1, column))[0] * math.Pow(10, 2-float64(k%noises)/5)})
			models, lanes = append(models, m), append(lanes, column)
		}
		scores := must(must(New(device, models...)).Score(t.Context(), Data{Series: datasets.NewSeries(1, lanes...)})).LogLikelihoods
		best := math.Inf(-1)
		for size := range slices.Chunk(scores, 3*noises) {
			best = max(best, slices.Max(size[:noises])+slices.Max(size[noises:2*noises])+slices.Max(size[2*noises:]))
		}
		if !(fit.LogLikelihood >= best) || fit.Stop != ssm.Converged {
			t.Errorf("seed %d: %s at %v, and a grid has %v", seed, cmp.Or(fit.Stop, "nothing"), fit.LogLikelihood, best)
		}
	}
}
