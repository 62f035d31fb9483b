package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/printable"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/forecast"
)

// forecasterFlags add to a preset.
type forecasterFlags struct {
	Season    []string `placeholder:"P[:K]" help:"A season of P steps, or K harmonics of it; repeat it for several (default: from the dates, for auto and arima)."`
	Regressor []string `sep:"none" placeholder:"NAME" help:"A column that acts on the value at its own step; repeat it for several."`
	Drifting  []string `sep:"none" placeholder:"NAME" help:"A regressor whose weight drifts, for level, trend or damped."`
	Transform string   `placeholder:"NAME" help:"Fit a transform of the values: log, a Box-Cox power such as 0.5, or boxcox to choose one for each series."`
}

func (f *kalmanFlags) forecaster(g *globals) analysis.Forecaster {
	return analysis.Forecaster{
		Session: g.session(), Data: f.data(f.Input), Preset: f.Preset, Pool: f.Pool,
		Season: f.Season, Regressor: f.Regressor, Drifting: f.Drifting, Transform: f.Transform,
	}
}

// withoutModel returns a call of a forecaster, which takes no model file.
func (f *kalmanFlags) withoutModel(call analysisCall) analysisCall {
	return func(ctx context.Context) (*analysis.Result, error) {
		if f.Model != "" {
			return nil, modelAndPreset()
		}
		return call(ctx)
	}
}

func modelAndPreset() error {
	return usagef("--model is a whole model, so it takes no --preset, --season, --regressor, --drifting, --transform or --backtest")
}

func (c *kalmanPosterior) components(ctx context.Context, g *globals, call analysisCall) error {
	if err := c.checkLinear(c.Method); err != nil && c.Model == "" {
		return err
	}
	if c.Track {
		return usagef("--track is for the presets level, trend and velocity alone, or a --model")
	}
	return c.deliver(ctx, g, c.files(), c.withoutModel(call))
}

func (c *kalmanForecast) forecast(ctx context.Context, g *globals, f analysis.Forecaster, o analysis.Horizon) error {
	if f.Ranks = g.ranks; g.caller == nil { // Rows that go straight to a file are not kept.
		f.Out = c.Out
	}
	call := c.withoutModel(func(ctx context.Context) (*analysis.Result, error) { return f.Forecast(ctx, o) })
	if !g.leads() {
		_, err := call(ctx)
		return err
	}
	return c.deliver(ctx, g, append(c.files(), c.Future), call)
}

func (c *kalmanFit) fitForecaster(ctx context.Context, g *globals, f analysis.Forecaster, limits ssm.Limits) error {
	switch {
	case c.Model != "":
		return modelAndPreset()
	case c.Method != "" || c.Free != nil || c.Fix != nil || c.Each:
		return usagef("this preset estimates all its parameters, so it takes no --method, --free, --fix or --each")
	}
	if err := c.check("fitted forecasting models", analysis.HoldsFits, c.files()...); err != nil {
		return err
	}
	f.Limits, f.Restarts = limits, optional.Or(c.Restarts, 0)
	fit, err := f.Fit(ctx)
	if err != nil {
		return err
	}
	if len(fit.Fits) > 1 {
		return c.deliver(ctx, g, fit.Result, fit.Save, describeForecasters(fit))
	}
	var tables []string
	for _, part := range fit.Fits[0].Fits {
		tables = append(tables, describeEstimates(part))
	}
	return c.deliver(ctx, g, fit.Result, fit.Save, strings.Join(tables, "\n\n"))
}

func describeEstimates(f forecast.Fit) string {
	title := f.Model.String()
	if f.Weight < 1 {
		title += fmt.Sprintf(", with the weight %.2f", f.Weight)
	}
	var names []string
	var values, errors, outer []float64
	for _, e := range f.Estimates {
		names, values = append(names, e.Name), append(values, e.Value)
		errors, outer = append(errors, e.StandardError), append(outer, e.OPGError)
	}
	return fmt.Sprintf("%s\n%s\nLog-likelihood %.4f, AICc %.4f. Ljung-Box Q(%d) = %.2f, p = %.3g.", title,
		labelledTable("", "%.6g", names, []string{"estimate", "standard error", "by OPG"}, values, errors, outer),
		f.LogLikelihood, f.AICc(), f.LjungBox.Lags, f.LjungBox.Statistic, f.LjungBox.PValue)
}

// describeForecasters has a line for each of the first series.
func describeForecasters(fit *analysis.ForecasterFit) string {
	lines := []string{"series\tlog-likelihood\tAICc\tLjung-Box p\tmodel"}
	for i, r := range fit.Fits[:min(len(fit.Fits), phrase.MostShown)] {
		line := "\t\t\t\t" + r.Name()
		if r.Failure != nil {
			line += "failed"
		} else if r.Fits != nil {
			line = fmt.Sprintf("\t%.4f\t%.4f\t%.3g\t%s", r.Fits[0].LogLikelihood, r.Fits[0].AICc(), r.Fits[0].LjungBox.PValue, r.Name())
		}
		lines = append(lines, printable.Line(fit.FitName(i))+line)
	}
	if more := len(fit.Fits) - phrase.MostShown; more > 0 {
		lines = append(lines, fmt.Sprintf(flagged("and %d more, which --out and --json hold"), more))
	}
	return aligned(lines)
}
