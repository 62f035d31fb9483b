package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/ssm/kalman"
)

// plot draws the data under its estimate. That needs covariances, so it runs the few series shown by themselves.
func (job *kalmanJob) plot(ctx context.Context, path, title string, track bool, pass kalmanPass) error {
	if path == "" {
		return nil
	}
	table := job.table
	if track && table.Dim < 2 {
		return usagef("--track needs two columns of values, and the data has one")
	}
	n := min(table.Count(), (chart.MaxPanels+table.Dim-1)/table.Dim)
	engine, err := kalman.New(job.device, job.models[:min(n, len(job.models))]...)
	if err != nil {
		return err
	}
	p, err := pass(engine, ctx, kalman.Data{Series: firstSeries(table.Series, n), Inputs: firstSeries(table.Inputs, n)}, kalman.Covariances)
	if err != nil {
		return err
	}
	all := panels(table, title, func(data chart.Panel, i, d int) chart.IntervalPanel {
		mean, deviation := kalmanSignal(modelOf(job.models, i), d, p.Means.At(i), p.Spreads.At(i))
		lower, upper := interval(mean, deviation, 0.95)
		return chart.IntervalPanel{Panel: data, Mean: mean, Lower: lower, Upper: upper, BandName: "95% interval"}
	})
	if track {
		x, y := all[0], all[1]
		return chart.Track(path, x.Title, x.YLabel, y.YLabel, chart.Positions{X: x.Data, Y: y.Data}, chart.Positions{X: x.Mean, Y: y.Mean})
	}
	return chart.Intervals(path, all)
}

// kalmanSignal returns observed value d without its noise, at each step. covariances may be nil.
func kalmanSignal(m kalman.Model, d int, states, covariances []float64) (mean, deviation []float64) {
	row := m.Observation.RawRowView(d)
	n := len(row)
	mean, deviation = make([]float64, len(states)/n), make([]float64, len(states)/n)
	for t := range mean {
		if m.ObservationOffset != nil {
			mean[t] = m.ObservationOffset[d]
		}
		variance := 0.0
		for i, a := range row {
			mean[t] += a * states[t*n+i]
			for j, b := range row {
				if a*b != 0 && covariances != nil { // a state that is not observed may have an infinite variance
					variance += a * b * covariances[(t*n+i)*n+j]
				}
			}
		}
		deviation[t] = math.Sqrt(max(variance, 0))
	}
	return mean, deviation
}

// interval returns the central intervals of Gaussians that hold that much probability.
func interval(means, deviations []float64, level float64) (lower, upper []float64) {
	z := -distuv.UnitNormal.Quantile((1 - level) / 2)
	lower, upper = make([]float64, len(means)), make([]float64, len(means))
	for i, mean := range means {
		lower[i], upper[i] = mean-z*deviations[i], mean+z*deviations[i]
	}
	return lower, upper
}

func kalmanPlotSimulation(path string, table *datasets.Table, models []kalman.Model, states datasets.Series) error {
	if path == "" {
		return nil
	}
	return chart.Intervals(path, panels(table, "Simulation", func(data chart.Panel, i, d int) chart.IntervalPanel {
		signal, _ := kalmanSignal(modelOf(models, i), d, states.At(i), nil)
		return chart.IntervalPanel{Panel: data, Mean: signal, MeanName: "without noise"}
	}))
}
