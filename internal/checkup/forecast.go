package checkup

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/forecast"
)

func forecastFamily() Family {
	r := philox.Stream{Purpose: philox.Testing}.Rand()
	rows := make([][]float64, 12)
	for i := range rows {
		for step := range 20 + i {
			rows[i] = append(rows[i], float64(step%3)+r.NormFloat64())
		}
		rows[i][1+i] = math.NaN()
	}
	with := func(name string) Case {
		return sameBits(name, func(ctx context.Context, device lanes.Runner) (all []float64, err error) {
			o := forecast.Options{Steps: 2, Starts: 1, Limits: ssm.Limits{Iterations: 2}}
			if o.Model, err = forecast.Parse(name); err != nil {
				return nil, err
			}
			results, err := forecast.New(device).Forecast(ctx, forecast.Data{Series: datasets.NewSeries(1, rows...)}, o)
			for _, r := range results {
				all = slices.Concat(all, r.Forecast.Lower, r.Forecast.Upper)
			}
			return all, err
		})
	}
	return Family{"Forecasts", []Case{with("arima(1,0,1)(0,1,1)[3]+drift"), with("damped+season(3)")}}
}
