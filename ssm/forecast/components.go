package forecast

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm/kalman"
)

// Component is a part of a series at each of its steps, in the units of the transformed series: "trend", "season_12", "cycle",
// "regression", or "arima" for an ARIMA model's own part. It is NaN before the first value. Deviations take the parameters and
// the fixed weights as known.
type Component struct {
	Name              string
	Means, Deviations []float64
}

const trendName, regressionName = "trend", "regression"

// Components splits the series of some fits, which must have their details, into parts that add up to it but for the irregular.
// With smooth each step is estimated from the whole series, and otherwise from the steps up to it.
func (e *Engine) Components(ctx context.Context, fits []Fit, smooth bool) ([][]Component, error) {
	const mostWords = 1 << 24 // of covariances at once
	places := make([]int, len(fits))
	for i, f := range fits {
		if places[i] = i; f.fit == nil {
			return nil, errors.New("components need fits with their details")
		}
	}
	all := make([][]Component, len(fits))
	_, groups := grouped(places, func(i int) string { return fmt.Sprint(fits[i].fit.process) })
	for _, group := range groups {
		var some []*fit
		var models []kalman.Model
		words := 0
		for n, i := range group {
			some, models = append(some, fits[i].fit), append(models, fits[i].fit.stateSpace())
			if words += len(fits[i].Residuals) * len(models[0].States) * len(models[0].States); words < mostWords && n+1 < len(group) {
				continue
			}
			p, err := e.states(ctx, some, models, smooth)
			if err != nil {
				return nil, fmt.Errorf("the components of %v: %w", fits[i].Model, err)
			}
			for j, f := range some {
				all[group[n+1-len(some)+j]] = f.components(models[j], p.Means.At(j), p.Spreads.At(j))
			}
			some, models, words = nil, nil, 0
		}
	}
	return all, nil
}

// states runs package kalman on some fits' series, less their fixed regressions.
func (e *Engine) states(ctx context.Context, fits []*fit, models []kalman.Model, smooth bool) (kalman.Posterior, error) {
	engine, err := kalman.New(e.device, models...)
	if err != nil {
		return kalman.Posterior{}, err
	}
	values, loadings := make([][]float64, len(fits)), make([][]float64, len(fits))
	for i, f := range fits {
		s := f.series
		values[i] = slices.Clone(s.values)
		for j, x := range s.design(f.model, len(s.values))[s.drifting:] {
			floats.AddScaled(values[i], -f.weights[j], x.values[:len(s.values)])
		}
		for step := 0; s.drifting > 0 && step < len(s.values); step++ {
			loadings[i] = append(loadings[i], f.loading(models[i], step)...)
		}
	}
	data := kalman.Data{Series: datasets.NewSeries(1, values...)}
	if fits[0].series.drifting > 0 {
		data.Varying = map[kalman.Part]datasets.Series{kalman.Observation: datasets.NewSeries(len(models[0].States), loadings...)}
	}
	if smooth {
		return engine.Smooth(ctx, data, kalman.Covariances)
	}
	return engine.Filter(ctx, data, kalman.Covariances)
}

// loading returns the observation matrix at a step.
func (f *fit) loading(m kalman.Model, step int) []float64 {
	z := slices.Clone(m.Observation.RawRowView(0))
	for j, x := range f.series.regressors[:f.series.drifting] {
		z[len(z)-f.series.drifting+j] = x.values[step]
	}
	return z
}

func (f *fit) components(m kalman.Model, means, covariances []float64) (all []Component) {
	s, n := f.series, len(m.States)
	named := func(name string) (means, variances []float64) {
		i := slices.IndexFunc(all, func(c Component) bool { return c.Name == name })
		if i < 0 {
			empty := append(slices.Repeat([]float64{math.NaN()}, s.offset), make([]float64, len(s.values))...)
			i, all = len(all), append(all, Component{name, empty, slices.Clone(empty)})
		}
		return all[i].Means[s.offset:], all[i].Deviations[s.offset:]
	}
	for step := range s.values {
		z := f.loading(m, step)
		for i, name := range m.States {
			mean, variance := named(name)
			mean[step] += z[i] * means[step*n+i]
			for j := 0; j < n && z[i] != 0; j++ {
				if m.States[j] == name && z[j] != 0 {
					variance[step] += z[i] * z[j] * covariances[(step*n+i)*n+j]
				}
			}
		}
	}
	for j, x := range s.design(f.model, len(s.values))[s.drifting:] {
		name := x.component
		if name == trendName {
			name = all[0].Name
		}
		mean, _ := named(name)
		floats.AddScaled(mean, f.weights[j], x.values[:len(mean)])
	}
	for _, c := range all {
		floats.Scale(s.scale, c.Means)
		for step, variance := range c.Deviations {
			if math.IsNaN(variance) && numeric.Finite(c.Means[step]) { // Diffuse states' infinite covariances have met.
				variance = math.Inf(1)
			}
			c.Deviations[step] = s.scale * math.Sqrt(max(variance, 0))
		}
	}
	floats.AddConst(s.centre, all[0].Means)
	return all
}
