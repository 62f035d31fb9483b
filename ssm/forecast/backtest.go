package forecast

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
)

// Accuracy is how forecasts of a series' own last steps fared, beside the seasonal naive forecast, which repeats the last season.
// MASE is the mean absolute error over that of the naive forecast one step ahead in the data that was fitted (Hyndman and
// Koehler 2006). Coverage is the share of the values that lay in their intervals. All are NaN if no value could be scored.
type Accuracy struct {
	Values        int     `json:"values"`
	MASE          float64 `json:"mase"`
	Coverage      float64 `json:"coverage"`
	NaiveMASE     float64 `json:"naive_mase"`
	NaiveCoverage float64 `json:"naive_coverage"`
}

func (a *Accuracy) add(b Accuracy) {
	a.Values, a.MASE, a.NaiveMASE = a.Values+b.Values, a.MASE+b.MASE, a.NaiveMASE+b.NaiveMASE
	a.Coverage, a.NaiveCoverage = a.Coverage+b.Coverage, a.NaiveCoverage+b.NaiveCoverage
}

func (a Accuracy) over(count int) Accuracy {
	n := float64(count)
	return Accuracy{a.Values, a.MASE / n, a.Coverage / n, a.NaiveMASE / n, a.NaiveCoverage / n}
}

// MeanAccuracy averages over the series that were scored, and counts them.
func MeanAccuracy(each []Accuracy) (mean Accuracy, series int) {
	for _, a := range each {
		if a.Values > 0 {
			mean.add(a)
			series++
		}
	}
	return mean.over(series), series
}

// Backtest forecasts from rolling origins, which lie o.Steps apart and end that far before each series does. At each it
// chooses and fits anew, from the earlier values alone. The regressors of the steps ahead are taken as known.
func (e *Engine) Backtest(ctx context.Context, data Data, o Options, origins int) ([]Accuracy, error) {
	const mostOrigins = 10_000
	if err := advice.Within("Backtest", origins, 1, mostOrigins); err != nil {
		return nil, err
	}
	steps, z := o.Steps, normalQuantile(o.level())
	o.Steps = 0 // The data's own future is not needed.
	if err := o.check(data); err != nil {
		return nil, err
	}
	if err := advice.Within("Steps", steps, 1, mostSteps); err != nil {
		return nil, err
	}
	o.Steps, o.Details = steps, false
	sums := make([]Accuracy, data.Count())
	for origin := 1; origin <= origins; origin++ {
		past, kept := data.before(origin*steps, steps)
		if kept == nil {
			break
		}
		results, err := e.Forecast(ctx, past, o)
		if err != nil {
			return nil, err
		}
		for i, series := range kept {
			if results[i].Failure == nil {
				sums[series].add(score(past.At(i), data.At(series)[past.Len(i):][:steps], results[i].Forecast, data.naivePeriod(series, o.Model), z))
			}
		}
	}
	for i, sum := range sums {
		sums[i] = sum.over(sum.Values)
	}
	return sums, nil
}

// before returns the series that are longer than cut, less that many steps, with the next steps' regressors as their future.
func (d Data) before(cut, steps int) (Data, []int) {
	var kept []int
	var values, regressors, future [][]float64
	dim := d.Regressors.Dim
	for i := range d.Count() {
		n := d.Len(i) - cut
		if n < 1 {
			continue
		}
		kept, values = append(kept, i), append(values, d.At(i)[:n])
		if dim > 0 {
			regressors, future = append(regressors, d.Regressors.At(i)[:n*dim]), append(future, d.Regressors.At(i)[n*dim:][:steps*dim])
		}
	}
	past := d
	past.Series, past.Regressors, past.Future = datasets.NewSeries(1, values...), datasets.NewSeries(dim, regressors...), datasets.NewSeries(dim, future...)
	past.Periods = func(i int) []float64 { return d.periods(kept[i]) }
	return past, kept
}

// naivePeriod returns the model's shortest season, or else that of the dates.
func (d Data) naivePeriod(series int, m Model) int {
	if periods := d.periods(series); m.Seasons == nil && len(periods) > 0 {
		return int(math.Round(periods[0]))
	}
	return m.shortestPeriod()
}

// score returns sums over the values ahead. A past that never changes gives MASE no scale, and is not scored.
func score(past, ahead []float64, forecast Band, period int, z float64) (sum Accuracy) {
	if period >= len(past) {
		period = 1
	}
	changes := observed(difference(slices.Clone(past), period, 1))
	n := float64(len(changes))
	scale, deviation := floats.Norm(changes, 1)/n, floats.Norm(changes, 2)/math.Sqrt(n)
	for h, y := range ahead {
		seasons := h/period + 1
		for len(past)+h-(seasons+1)*period >= 0 && math.IsNaN(past[len(past)+h-seasons*period]) {
			seasons++
		}
		if naive := math.Abs(y - past[len(past)+h-seasons*period]); scale > 0 && numeric.Finite(naive) {
			sum.add(Accuracy{
				Values: 1, MASE: math.Abs(y-forecast.Mean[h]) / scale, NaiveMASE: naive / scale,
				Coverage:      float64(count(forecast.Lower[h] <= y && y <= forecast.Upper[h])),
				NaiveCoverage: float64(count(naive <= z*deviation*math.Sqrt(float64(seasons)))),
			})
		}
	}
	return sum
}
