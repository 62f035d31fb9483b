package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm/kalman"
)

// plot draws the data under its estimate. That may need covariances, so it runs the few series shown by themselves.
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
	spread := kalman.Variances
	for panel := range min(n*table.Dim, chart.MaxPanels) {
		if states, _ := kalmanWeights(modelOf(job.models, panel/table.Dim), panel%table.Dim); len(states) > 1 {
			spread = kalman.Covariances
		}
	}
	p, err := pass(engine, ctx, kalman.Data{Series: firstSeries(table.Series, n), Inputs: firstSeries(table.Inputs, n)}, spread)
	if err != nil {
		return err
	}
	all := panels(table, title, func(data chart.Panel, i, d int) chart.IntervalPanel {
		mean := kalmanSignal(modelOf(job.models, i), d, p.Means.At(i))
		lower, upper := interval(mean, kalmanDeviations(modelOf(job.models, i), d, p.Spreads, i), 0.95)
		return chart.IntervalPanel{Panel: data, Mean: mean, Lower: lower, Upper: upper, BandName: "95% interval"}
	})
	if track {
		x, y := all[0], all[1]
		return chart.Track(path, x.Title, x.YLabel, y.YLabel, chart.Positions{X: x.Data, Y: y.Data}, chart.Positions{X: x.Mean, Y: y.Mean})
	}
	return chart.Intervals(path, all)
}

// kalmanWeights returns the states that observed value d depends on. Another may have an infinite variance.
func kalmanWeights(m kalman.Model, d int) (states []int, weights []float64) {
	for i, weight := range m.Observation.RawRowView(d) {
		if weight != 0 {
			states, weights = append(states, i), append(weights, weight)
		}
	}
	return states, weights
}

// kalmanSignal returns observed value d without its noise, at each step.
func kalmanSignal(m kalman.Model, d int, means []float64) []float64 {
	n, _, _ := m.Dims()
	states, weights := kalmanWeights(m, d)
	return eachStep(len(means)/n, func(t int) (signal float64) {
		if m.ObservationOffset != nil {
			signal = m.ObservationOffset[d]
		}
		for k, i := range states {
			signal += weights[k] * means[t*n+i]
		}
		return signal
	})
}

// kalmanDeviations returns those of that signal in one series, from covariances or, if it depends on one state, from variances.
func kalmanDeviations(m kalman.Model, d int, spreads datasets.Series, series int) []float64 {
	n, _, _ := m.Dims()
	states, weights := kalmanWeights(m, d)
	values, rowLength := spreads.At(series), n
	if spreads.Dim == n {
		rowLength = 0
	}
	return eachStep(spreads.Len(series), func(t int) float64 {
		variance := 0.0
		for a, i := range states {
			for b, j := range states {
				variance += weights[a] * weights[b] * values[t*spreads.Dim+i*rowLength+j]
			}
		}
		return math.Sqrt(max(variance, 0))
	})
}

// interval returns the central intervals of Gaussians that hold that much probability.
func interval(means, deviations []float64, level float64) (lower, upper []float64) {
	bound := func(z float64) []float64 {
		return eachStep(len(means), func(t int) float64 { return means[t] + z*deviations[t] })
	}
	z := distuv.UnitNormal.Quantile((1 - level) / 2)
	return bound(z), bound(-z)
}

func eachStep(steps int, value func(step int) float64) []float64 {
	values := make([]float64, steps)
	parallel.Spans(steps, 4, func(from, to int) {
		for t := from; t < to; t++ {
			values[t] = value(t)
		}
	})
	return values
}

func kalmanPlotSimulation(path string, table *datasets.Table, models []kalman.Model, states datasets.Series) error {
	if path == "" {
		return nil
	}
	return chart.Intervals(path, panels(table, "Simulation", func(data chart.Panel, i, d int) chart.IntervalPanel {
		return chart.IntervalPanel{Panel: data, Mean: kalmanSignal(modelOf(models, i), d, states.At(i)), MeanName: "without noise"}
	}))
}
