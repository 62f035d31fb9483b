package analysis

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/forecast"
)

// ForecasterFit is fitted forecasting models, with a plot of the first series' components.
type ForecasterFit struct {
	*Result
	Fits []forecast.Result
}

// Save writes the field "fits", as JSON.
func (f *ForecasterFit) Save(path string) error {
	return atomicfile.Save(path, func() ([]byte, error) { return nulljson.Marshal(map[string]any{"fits": f.Fields["fits"]}) })
}

// HoldsFits reports whether a file is one that [ForecasterFit.Save] wrote.
func HoldsFits(path string) bool {
	var file struct{ Fits []json.RawMessage }
	text, err := disk.ReadFile(path)
	return err == nil && json.Unmarshal(text, &file) == nil && file.Fits != nil
}

// FitName names the series, and the column if there are several, of one of the Fits.
func (f *ForecasterFit) FitName(i int) string {
	t := f.Table
	switch {
	case t.Dim == 1:
		return seriesName(t, i)
	case t.Count() == 1:
		return t.Columns[i]
	}
	return seriesName(t, i/t.Dim) + ", " + t.Columns[i%t.Dim]
}

// fitted reads the whole table, and fits it.
func (f Forecaster) fitted(ctx context.Context, details bool) (job *forecastJob, all outcomes, results []forecast.Result, err error) {
	if job, err = f.newJob(); err != nil {
		return nil, all, nil, err
	}
	table, err := readTable(ctx, job.Session, job.Data)
	if err != nil {
		return nil, all, nil, err
	}
	data, err := job.open(table, datasets.Series{})
	if err != nil {
		return nil, all, nil, err
	}
	job.options.Details = details
	if results, err = job.engine.Forecast(ctx, data, job.options); err == nil {
		all.add(table, results)
	}
	return job, all, results, err
}

// Score finds the log-likelihood of each series under its fitted model; for auto, under the weightiest.
func (f Forecaster) Score(ctx context.Context) (*Result, error) {
	_, all, _, err := f.fitted(ctx, false)
	if err != nil {
		return nil, err
	}
	r := all.result()
	r.Summary += " " + r.likelihood() + "."
	return r, nil
}

// Fit estimates by maximum likelihood. The field "fits" has an object for each, with its estimates, criteria and test of the
// residuals. For auto those are of the weightiest model, and its "combined" has such an object for each of them.
func (f Forecaster) Fit(ctx context.Context) (*ForecasterFit, error) {
	job, all, results, err := f.fitted(ctx, true)
	if err != nil {
		return nil, err
	}
	fit := &ForecasterFit{all.result(), results}
	fields := make([]map[string]any, len(results))
	for i, r := range results {
		fields[i] = map[string]any{"model": r.Name()}
		var combined []map[string]any
		for _, part := range r.Fits {
			combined = append(combined, forecastFitFields(part))
		}
		if combined != nil {
			maps.Copy(fields[i], combined[0])
		}
		if len(combined) > 1 {
			fields[i]["combined"] = combined
		}
		if len(results) == 1 {
			maps.Copy(fit.Fields, fields[0])
		}
		fields[i]["series"], fields[i]["column"] = seriesName(all.table, i/all.table.Dim), all.table.Columns[i%all.table.Dim]
	}
	fit.Fields["fits"] = fields
	fit.plot = func(ctx context.Context, path string) error {
		return job.plotComponents(ctx, path, all.table, results[0], true)
	}
	return fit, nil
}

func forecastFitFields(f forecast.Fit) map[string]any {
	return map[string]any{
		"model": f.Model.String(), "weight": f.Weight, "log_likelihood": f.LogLikelihood, "parameters": f.Parameters,
		"aic": f.AIC(), "aicc": f.AICc(), "bic": f.BIC(), "stop": f.Stop, "converged": f.Stop == ssm.Converged,
		"estimates": f.Estimates, "ljung_box": f.LjungBox,
	}
}

// Filter gives the components of each series, given the data so far, with their deviations; see [forecast.Component].
// Then come "predicted", each value's prediction from the ones before it, and "residual", its standardised error.
func (f Forecaster) Filter(ctx context.Context) (*Result, error) { return f.components(ctx, false) }

// Smooth is [Forecaster.Filter], with components given all the data.
func (f Forecaster) Smooth(ctx context.Context) (*Result, error) { return f.components(ctx, true) }

// decomposable returns the fit whose components stand for a series. Of auto's, the one with a drift is in the units that were asked for.
func decomposable(r forecast.Result) forecast.Fit {
	i := slices.IndexFunc(r.Fits, func(f forecast.Fit) bool { return f.Model.Kind != forecast.ARIMA && f.Model.Drift })
	return r.Fits[max(i, 0)]
}

func (f Forecaster) components(ctx context.Context, smooth bool) (*Result, error) {
	job, all, results, err := f.fitted(ctx, true)
	if err != nil {
		return nil, err
	}
	table := all.table
	var fits []forecast.Fit
	var places []int
	for i, r := range results {
		if r.Fits != nil {
			fits, places = append(fits, decomposable(r)), append(places, i)
			all.models[i] = all.placeOf(decomposable(r).Model.String())
		}
	}
	components, err := job.engine.Components(ctx, fits, smooth)
	if err != nil {
		return nil, err
	}
	means, deviations, checks := newColumns(table), newColumns(table), newColumns(table)
	for n, i := range places {
		for _, c := range components[n] {
			means.set(i, c.Name, c.Means)
			deviations.set(i, c.Name, c.Deviations)
		}
		checks.set(i, "predicted", fits[n].Predictions)
		checks.set(i, "residual", fits[n].Residuals)
	}
	for i, r := range results {
		if values := chart.Column(table.At(i/table.Dim), table.Dim, i%table.Dim); r.Fits == nil { // A constant is all trend.
			means.set(i, "trend", values)
			deviations.set(i, "trend", make([]float64, len(values)))
			checks.set(i, "predicted", values)
		}
	}
	r := all.result(means.array("means", ""), deviations.array("standard_deviations", "_sd"), checks.array("innovations", ""))
	r.States, r.Fields["state_names"], r.Fields["innovation_names"] = means.names, means.names, checks.names
	if job.options.Model.Kind == forecast.Auto {
		r.labels = append(r.labels, all.modelColumn(r.Layout))
	}
	r.plot = func(ctx context.Context, path string) error {
		return job.plotComponents(ctx, path, table, results[0], smooth)
	}
	return r, nil
}

// columns is results at each step of a table, of which each fit may have only some.
type columns struct {
	table  *datasets.Table
	names  []string
	values [][]float64
}

func newColumns(table *datasets.Table) *columns { return &columns{table: table} }

func (c *columns) set(fit int, name string, values []float64) {
	t := c.table
	if t.Dim > 1 {
		name = t.Columns[fit%t.Dim] + "_" + name
	}
	i := slices.Index(c.names, name)
	if i < 0 {
		i, c.names, c.values = len(c.names), append(c.names, name), append(c.values, slices.Repeat([]float64{math.NaN()}, t.Steps()))
	}
	copy(c.values[i][t.Offsets[fit/t.Dim]:], values)
}

func (c *columns) array(name, suffix string) datasets.Result {
	n := len(c.names)
	return vectors(name, c.names, suffix, fill(make([]float64, n*c.table.Steps()), func(i int) float64 { return c.values[i%n][i/n] }))
}

// plotComponents draws the first series under its predictions, and below it each component.
func (job *forecastJob) plotComponents(ctx context.Context, path string, table *datasets.Table, r forecast.Result, smooth bool) error {
	all := panels(table, r.Name(), func(*chart.Panel, int, int) {})[:1]
	if r.Fits == nil {
		return chart.Series(path, all)
	}
	fit := decomposable(r)
	components, err := job.engine.Components(ctx, []forecast.Fit{fit}, smooth)
	if err != nil {
		return err
	}
	all[0] = panels(table, fit.Model.String(), func(p *chart.Panel, _, _ int) { p.Mean, p.MeanName = fit.Predictions, "estimate" })[0]
	for _, c := range components[0] {
		p := all[0]
		p.Title, p.YLabel, p.Hidden, p.Mean, p.BandName = "", c.Name, true, c.Means, "95% interval"
		p.Lower, p.Upper = interval(c.Means, c.Deviations, 0.95)
		all = append(all, p)
	}
	return chart.Stack(path, all)
}
