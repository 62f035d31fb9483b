package analysis

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/ssm/kalman"
)

// plot draws the data under its estimate. That may need covariances, so it runs the few series shown by themselves.
func (job *kalmanJob) plot(ctx context.Context, path, title string, pass kalmanPass) error {
	table, n := job.table, seriesShown(job.table)
	engine, err := kalman.New(job.device, job.models[:min(n, len(job.models))]...)
	if err != nil {
		return err
	}
	spread := kalman.Variances
	for panel := range min(n*table.Dim, chart.MaxPanels) {
		if len(signalOf(modelOf(job.models, panel/table.Dim), panel%table.Dim).states) > 1 {
			spread = kalman.Covariances
		}
	}
	data, shown := job.batch(), map[kalman.Part]datasets.Series{}
	for part, steps := range data.Varying {
		shown[part] = firstSeries(steps, n)
	}
	hidden := shown[kalman.Observation].Dim+shown[kalman.ObservationOffset].Dim > 0 // The states are drawn in place of the signal.
	if hidden {
		spread = kalman.Variances
	}
	p, err := pass(engine, ctx, kalman.Data{Series: firstSeries(data.Series, n), Inputs: firstSeries(data.Inputs, n), Varying: shown}, spread)
	if err != nil {
		return err
	}
	if hidden {
		return plotMoments(path, title, table, kalmanStates(job.models), p.Moments, job.Track)
	}
	all := panels(table, title, func(panel *chart.Panel, i, d int) {
		s := signalOf(modelOf(job.models, i), d)
		panel.Mean, panel.BandName = s.means(p.Means, i), "95% interval"
		panel.Lower, panel.Upper = interval(panel.Mean, s.deviations(p.Moments, i), 0.95)
	})
	if job.Track {
		x, y := all[0], all[1]
		return chart.Track(path, x.Title, x.YLabel, y.YLabel, chart.Positions{X: x.Data, Y: y.Data}, chart.Positions{X: x.Mean, Y: y.Mean})
	}
	return chart.Series(path, all)
}

// signal is an observed value without its noise: an offset plus a weighted sum of states.
// It leaves out the states of no weight, whose variance may be infinite.
type signal struct {
	offset  float64
	states  []int
	weights []float64
}

func signalOf(m kalman.Model, d int) (s signal) {
	if m.ObservationOffset != nil {
		s.offset = m.ObservationOffset[d]
	}
	for i, weight := range m.Observation.RawRowView(d) {
		if weight != 0 {
			s.states, s.weights = append(s.states, i), append(s.weights, weight)
		}
	}
	return s
}

// means returns the signal at each step of one series of states.
func (s signal) means(states datasets.Series, series int) []float64 {
	values := states.At(series)
	return fill(make([]float64, states.Len(series)), func(t int) float64 {
		sum := s.offset
		for k, i := range s.states {
			sum += s.weights[k] * values[t*states.Dim+i]
		}
		return sum
	})
}

// deviations returns those of the signal in one series. m needs covariances, unless the signal has one state.
func (s signal) deviations(m kalman.Moments, series int) []float64 {
	values, rowLength := m.Spreads.At(series), m.Means.Dim
	if m.Spreads.Dim == m.Means.Dim { // These are variances, so each row is the diagonal.
		rowLength = 0
	}
	return fill(make([]float64, m.Spreads.Len(series)), func(t int) float64 {
		variance := 0.0
		for a, i := range s.states {
			for b, j := range s.states {
				variance += s.weights[a] * s.weights[b] * values[t*m.Spreads.Dim+i*rowLength+j]
			}
		}
		return math.Sqrt(max(variance, 0))
	})
}

// interval returns the central intervals of Gaussians that hold that much probability.
func interval(means, deviations []float64, level float64) (lower, upper []float64) {
	bound := func(z float64) []float64 {
		return fill(make([]float64, len(means)), func(t int) float64 { return means[t] + z*deviations[t] })
	}
	z := distuv.UnitNormal.Quantile((1 - level) / 2)
	return bound(z), bound(-z)
}
