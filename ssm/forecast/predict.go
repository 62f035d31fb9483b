package forecast

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/internal/numeric"
)

// vague is a variance, as a multiple of the noise's, that only a diffuse state gives.
const vague = 1e10

// prediction is a fit's view of each step from the ones before it, in the units of the rows.
type prediction struct {
	means     []float64 // from the series' first value to the end of its forecast
	variances []float64 // as multiples of noise, with the fixed weights taken as known
	leverages []float64 // what those weights add to the forecast's variances

	noise         float64
	weights       []float64 // of the fixed regressors
	unidentified  []int     // the places of those that the data does not tell
	values        int       // that the likelihood counts
	logLikelihood float64   // of the transformed series
	bridged       bool      // some of the forecast is from [fit.bridgeUnseen]
}

// predict runs some fits through their series, and that many steps further.
func (e *Engine) predict(ctx context.Context, fits []*fit, ahead int) error {
	return e.eachBatch(ctx, fits, true, ahead, func(b *batch) {
		b.take = func(place, _ int, t tally, innovations []float64) { b.fits[place].takePrediction(t, innovations) }
		for place, f := range b.fits {
			b.add(ctx, place, f.x, 0)
		}
	})
}

func (f *fit) takePrediction(t tally, innovations []float64) {
	s, p := f.series, prediction{noise: t.variance(), weights: t.weights(), values: t.freedom()}
	p.logLikelihood = t.logLikelihood() - float64(p.values)*math.Log(s.scale)
	for _, x := range s.regressors[:s.drifting] {
		p.logLikelihood -= math.Log(x.scale)
	}
	for j := range p.weights {
		if !t.identified(t.diffuse + j) {
			p.unidentified = append(p.unidentified, j)
		}
	}
	width := len(p.weights) + 2
	steps := len(innovations) / width
	p.means, p.variances = make([]float64, steps), make([]float64, steps)
	for step := range steps {
		row := innovations[step*width:][:width]
		p.means[step], p.variances[step] = -residual(row, p.weights), row[0]
		if step >= len(s.values) {
			p.leverages = append(p.leverages, t.leverage(row[1:width-1]))
		} else if !math.IsNaN(s.values[step]) {
			p.means[step] += s.values[step]
		}
	}
	f.prediction = p
	f.bridgeUnseen()
}

// bridgeUnseen gives a forecast to the steps of a season that never have a value, such as the days on which a shop is shut.
// The model knows little or nothing of those, so each takes the last prediction of another step, widened by the values' spread.
func (f *fit) bridgeUnseen() {
	s := f.series
	if s.gapless() || len(f.leverages) == 0 {
		return
	}
	unseen := make([]bool, len(f.means))
	for _, season := range f.model.Seasons {
		if period := int(season.Period); float64(period) == season.Period && period < s.span {
			s.markUnseen(unseen, period)
		}
	}
	spread, last := 2*stat.Variance(observed(s.values), nil)/f.noise, -1
	for step, variance := range f.variances {
		h := step - len(s.values)
		switch {
		case !unseen[step] && variance <= vague:
			last = step
		case unseen[step] && h >= 0 && last >= 0 && !(variance+f.leverages[h] < f.variances[last]+spread):
			f.means[step], f.variances[step], f.leverages[h] = f.means[last], f.variances[last]+spread, 0
			f.bridged = true
		}
	}
}

// residual returns the value's innovation in a row that the filter wrote, less the regressors'.
func residual(row, weights []float64) float64 {
	return row[len(row)-1] - floats.Dot(row[1:len(row)-1], weights)
}

// sound reports whether the fit has a likelihood, and a forecast that the data has pinned down.
func (f *fit) sound() bool {
	for step := len(f.series.values); step < len(f.means); step++ {
		if !(f.variances[step] > 0 && f.variances[step] < 1e-3/firstPivot) || !numeric.Finite(f.means[step]) {
			return false
		}
	}
	return numeric.Finite(f.logLikelihood)
}

// standardised returns the residual at one of the series' own steps. It is NaN at a gap, and while the start is diffuse.
func (f *fit) standardised(step int) float64 {
	if f.variances[step] > vague {
		return math.NaN()
	}
	return (f.series.values[step] - f.means[step]) / math.Sqrt(f.noise*f.variances[step])
}

// Band is a prediction for each of some steps, with its interval. Under a transform, Mean is the median, and Deviation is that
// of a Gaussian whose interval would be as wide.
type Band struct{ Mean, Deviation, Lower, Upper []float64 }

func newBand(steps int, value float64) Band {
	all := slices.Repeat([]float64{value}, 4*steps)
	part := func(i int) []float64 { return all[i*steps : (i+1)*steps : (i+1)*steps] }
	return Band{part(0), part(1), part(2), part(3)}
}

func (b Band) set(step int, mean, lower, upper, z float64) {
	b.Mean[step], b.Lower[step], b.Upper[step], b.Deviation[step] = mean, lower, upper, (upper-lower)/(2*z)
}

func normalQuantile(level float64) float64 { return -distuv.UnitNormal.Quantile((1 - level) / 2) }

// forecast takes the estimates as known. If it is wary, it allows for the errors of the variance and the fixed weights.
func (f *fit) forecast(level float64, wary bool) Band {
	s, z := f.series, normalQuantile(level)
	band, factor := newBand(len(f.leverages), 0), z
	if wary {
		freedom := float64(max(f.values-f.unknowns()+1, 2))
		factor = -distuv.StudentsT{Sigma: math.Sqrt(float64(f.values) / freedom), Nu: freedom}.Quantile((1 - level) / 2)
	}
	for h, leverage := range f.leverages {
		mean, variance := f.means[len(s.values)+h], f.variances[len(s.values)+h]
		if wary {
			variance += leverage
		}
		reach := factor * math.Sqrt(f.noise*variance)
		band.set(h, s.restore(mean), s.restore(mean-reach), s.restore(mean+reach), z)
	}
	return band
}

// ljungBox tests standardised residuals for autocorrelation (Ljung and Box 1978), at the lags that Hyndman and
// Athanasopoulos advise: two seasons or 10, at most a fifth of the series, and at least 3 beyond the fitted coefficients.
func ljungBox(residuals []float64, period, coefficients int) (test LjungBox) {
	seen := observed(residuals)
	n := float64(len(seen))
	test.Lags = max(min(max(2*period, 10), len(seen)/5), coefficients+3)
	if test.Lags >= len(seen) {
		return LjungBox{Statistic: math.NaN(), PValue: math.NaN()}
	}
	centred, mean := make([]float64, len(residuals)), floats.Sum(seen)/n
	for t, r := range residuals {
		if !math.IsNaN(r) {
			centred[t] = r - mean
		}
	}
	squares := floats.Dot(centred, centred)
	for lag := 1; lag <= test.Lags; lag++ {
		correlation := floats.Dot(centred[lag:], centred[:len(centred)-lag]) / squares
		test.Statistic += n * (n + 2) * correlation * correlation / (n - float64(lag))
	}
	if test.PValue = math.NaN(); numeric.Finite(test.Statistic) {
		test.PValue = distuv.ChiSquared{K: float64(test.Lags - coefficients)}.Survival(test.Statistic)
	}
	return test
}
