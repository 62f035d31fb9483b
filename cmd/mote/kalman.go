package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/structured"
)

type kalmanCommand struct {
	Score    kalmanScore    `cmd:"" help:"Find the log-likelihood of each series."`
	Filter   kalmanFilter   `cmd:"" help:"Estimate the states, given the data so far."`
	Smooth   kalmanSmooth   `cmd:"" help:"Estimate the states, given all the data."`
	Forecast kalmanForecast `cmd:"" help:"Predict the steps after the data, with intervals."`
	Fit      kalmanFit      `cmd:"" help:"Estimate a model by maximum likelihood."`
	Simulate kalmanSimulate `cmd:"" help:"Draw series from a model."`
}

// kalmanFlags is the flags of the verbs that run a model on data.
type kalmanFlags struct {
	dataFlags
	Input  []string `sep:"none" placeholder:"NAME" help:"A column of control inputs, which act on the next step; repeat it for several."`
	Model  string   `placeholder:"MODEL.json" help:"One model, a list with one for each series, or a nonlinear MODEL.mote."`
	Preset string   `placeholder:"NAME" help:"Without --model, fit this one to each series: auto, autoarima, level, trend, damped, velocity, 'factor(k,p)' or 'arima(p,d,q)(P,D,Q)'; some take +drift or +cycle (default: level)."`
	Pool   bool     `help:"Fit one model to all the series together (default: a preset fits each by itself)."`
	forecasterFlags
	constantFlags
}

func (f *kalmanFlags) files() []string { return append([]string{f.Data, f.Model}, f.Constants...) }

func (f *kalmanFlags) kalman(g *globals) analysis.Kalman {
	model := analysis.Models[kalman.Model]{Path: f.Model}
	return analysis.Kalman{Session: g.session(), Data: f.data(f.Input), Model: model, Preset: f.Preset, Pool: f.Pool}
}

// spreadFlag says how much of the uncertainty to compute.
type spreadFlag struct {
	Spread string `enum:",none,sd,covariance" default:"" placeholder:"KIND" help:"What to give beside the means: none, sd or covariance (default: sd, or what a .npy or .npz holds)."`
}

// spread asks by default for no more than the output holds.
func (f spreadFlag) spread(out string) kalman.Spread {
	switch {
	case f.Spread == "none", f.Spread == "" && outputs.HasEnding(out, ".npy"):
		return kalman.MeansOnly
	case f.Spread == "covariance", f.Spread == "" && outputs.HasEnding(out, ".npz"):
		return kalman.Covariances
	}
	return kalman.Variances
}

type kalmanScore struct {
	kalmanFlags
	methodFlag
	likelihoodFlags
}

func (c *kalmanScore) Run(ctx context.Context, g *globals) error {
	family, err := c.family(g, c.Method, false)
	if err != nil {
		return err
	}
	if f := c.forecaster(g); f.Needed() {
		return c.deliver(ctx, g, c.files(), c.withoutModel(f.Score))
	}
	return c.deliver(ctx, g, c.files(), family.Score)
}

// kalmanPosterior is what filter and smooth share.
type kalmanPosterior struct {
	kalmanFlags
	methodFlag
	spreadFlag
	resultFlags
	Track bool `help:"Plot the first series' path in the plane of its first two columns, or a formula's first two states, and not against time."`
}

// kalmanPass is Filter or Smooth.
type kalmanPass func(kalmanFamily, context.Context, kalman.Spread) (*analysis.Result, error)

func (c *kalmanPosterior) infer(ctx context.Context, g *globals, pass kalmanPass) error {
	if c.Track && c.Plot == "" {
		return usagef("--track needs --plot")
	}
	k, err := c.family(g, c.Method, c.Track)
	if err != nil {
		return err
	}
	return c.deliver(ctx, g, c.files(), func(ctx context.Context) (*analysis.Result, error) { return pass(k, ctx, c.spread(c.Out)) })
}

type kalmanFilter struct {
	kalmanPosterior
	followFlags
}

func (c *kalmanFilter) Run(ctx context.Context, g *globals) error {
	if f := c.forecaster(g); f.Needed() && !c.Follow && c.State == "" {
		return c.components(ctx, g, f.Filter)
	} else if f.Needed() {
		return usagef("--follow and --state need a --model alone")
	}
	if c.Follow || c.State != "" {
		return c.follow(ctx, g)
	}
	return c.infer(ctx, g, kalmanFamily.Filter)
}

type kalmanSmooth struct{ kalmanPosterior }

func (c *kalmanSmooth) Run(ctx context.Context, g *globals) error {
	if f := c.forecaster(g); f.Needed() {
		return c.components(ctx, g, f.Smooth)
	}
	return c.infer(ctx, g, kalmanFamily.Smooth)
}

type kalmanForecast struct {
	kalmanFlags
	Steps    int     `default:"10" placeholder:"N" help:"Steps to look ahead (default: 10)."`
	Level    float64 `default:"0.95" placeholder:"P" help:"Probability that each interval holds (default: 0.95)."`
	Future   string  `placeholder:"FILE" help:"The --regressor or --input columns for the steps ahead, matched by series and time if it has them."`
	Assume   string  `placeholder:"INPUTS" help:"Without --future, take those columns ahead as zero, or as the last ones: zero or last."`
	Backtest int     `placeholder:"N" help:"Also forecast the last steps of the data from N rolling origins, and report MASE and coverage beside the seasonal naive forecast."`
	Restarts *int    `placeholder:"N" help:"Climb from this many starts. Fewer are quicker, and may miss the best maximum (default: 1 to 75, as the model needs)."`
	spreadFlag
	resultFlags
}

func (kalmanForecast) Help() string {
	return "The forecasts are of the observations, with their noise."
}

func (c *kalmanForecast) Run(ctx context.Context, g *globals) error {
	if c.hasFormula() {
		return advice.Usagef("a .mote model has no forecast: add rows with empty observations, and use mote kalman filter")
	} else if err := c.checkLinear(""); err != nil {
		return err
	}
	if err := advice.Within("Restarts", optional.Or(c.Restarts, 1), 1, kalman.MaxStarts); err != nil {
		return err
	}
	o := analysis.Horizon{Steps: c.Steps, Level: c.Level, Spread: c.spread(c.Out), Future: analysis.Data{Path: c.Future}, Assume: c.Assume}
	f := c.forecaster(g)
	if f.Backtest, f.Restarts = c.Backtest, optional.Or(c.Restarts, 0); f.Needed() {
		return c.forecast(ctx, g, f, o)
	} else if c.Restarts != nil {
		return advice.Usagef("--restarts is for auto, arima, damped, and presets with a season or a regressor")
	} else if g.ranks.Size() > 1 {
		return advice.Usagef("ranks share the series of auto, arima, damped, and presets with a season or a regressor: start one copy")
	}
	return c.deliver(ctx, g, append(c.files(), c.Future), func(ctx context.Context) (*analysis.Result, error) {
		return c.kalman(g).Forecast(ctx, o)
	})
}

type kalmanSimulate struct {
	modelsFlag
	simulateFlags
	Inputs string   `placeholder:"FILE" help:"Control inputs, a row for each step, the same for every series (default: zeros)."`
	Input  []string `sep:"none" placeholder:"NAME" help:"A column of --inputs; repeat it for several (default: the model's, or else all)."`
	fileFlags
	timeFlags
}

func (c *kalmanSimulate) Run(ctx context.Context, g *globals) error {
	inputs := tableIn(c.Inputs, c.fileFlags, c.timeFlags)
	inputs.Inputs = c.Input
	k := analysis.Kalman{Session: g.session(), Seed: g.seed(), Model: analysis.Models[kalman.Model]{Path: c.Model}}
	return c.simulate(ctx, g, []string{c.Model}, inputs, k.Simulate)
}

type kalmanFit struct {
	kalmanFlags
	Method   kalman.Method `placeholder:"NAME" help:"ml climbs the likelihood directly, and em begins with EM (default: ml for presets, and for up to 40 parameters). For a .mote model: ekf or ukf."`
	Free     []kalman.Part `placeholder:"PART" help:"The parts to estimate, or all that the model has and allows (default: the two noises, and a preset's control)."`
	Fix      []kalman.Part `placeholder:"PART" help:"Parts to take out of those, and hold as they start."`
	Each     bool          `help:"Fit each series by itself, from the one --model."`
	Restarts *int          `placeholder:"N" help:"Climb from this many starts, of which the first is the given one (default: 5, and more until two agree)."`
	limitFlags
	fitFlags
}

func (kalmanFit) Help() string {
	var parts []string
	for _, part := range kalman.Parts() {
		parts = append(parts, string(part))
	}
	return "A preset, or a --model with a list, fits each series by itself. A single --model is estimated from all the series together. " +
		"The parts are " + strings.Join(parts, ", ") + "."
}

func (c *kalmanFit) Run(ctx context.Context, g *globals) error {
	limits, err := c.limits()
	if err := cmp.Or(err, advice.Within("Restarts", optional.Or(c.Restarts, 1), 1, kalman.MaxStarts)); err != nil {
		return err
	}
	if err := c.checkLinear(""); err != nil && !c.hasFormula() {
		return err
	}
	if f := c.forecaster(g); f.Needed() {
		return c.fitForecaster(ctx, g, f, limits)
	}
	if c.hasFormula() {
		return c.fitFormula(ctx, g, limits)
	}
	isModel := func(path string) bool { return loads(kalman.Load)(path) || loads(structured.Load)(path) }
	if err := c.check("a linear Gaussian model", isModel, c.files()...); err != nil {
		return err
	}
	o := kalman.FitOptions{Free: c.Free, Method: c.Method, Starts: optional.Or(c.Restarts, 0), Limits: limits}
	fit, err := c.kalman(g).Fit(ctx, analysis.KalmanFitOptions{FitOptions: o, Fix: c.Fix, Each: c.Each})
	if err != nil {
		return err
	}
	if len(fit.Estimates) > 1 {
		return c.deliver(ctx, g, fit.Result, fit.Save, describeEach(fit))
	}
	if fit.Structured != nil {
		return c.deliver(ctx, g, fit.Result, fit.Save, estimateTable(fit.Structured[0].Estimates))
	}
	return c.deliver(ctx, g, fit.Result, fit.Save, describeParts(fit.Estimates[0].Model, fit.Free))
}

// describeEach has a line for each of the first series.
func describeEach(fit *analysis.KalmanFit) string {
	var lines []string
	for i, name := range fit.SeriesNames()[:min(len(fit.Estimates), phrase.MostShown)] {
		if e := fit.Estimates[i]; e.Failure != nil {
			lines = append(lines, name+": failed")
		} else if fit.Structured != nil {
			lines = append(lines, fmt.Sprintf("%s: log-likelihood %.10g; %s", name, e.LogLikelihood, analysis.Values(fit.Structured[i].Estimates)))
		} else {
			lines = append(lines, fmt.Sprintf("%s: log-likelihood %.10g; %s", name, e.LogLikelihood, analysis.Noises(e.Model)))
		}
	}
	if more := len(fit.Estimates) - phrase.MostShown; more > 0 {
		lines = append(lines, fmt.Sprintf(flagged("and %d more, which --out and --json hold"), more))
	}
	return strings.Join(lines, "\n")
}

// describeParts shows the estimated parts to people.
func describeParts(m kalman.Model, parts []kalman.Part) string {
	var shown []string
	for _, part := range parts {
		if part == kalman.ProcessScale {
			part = kalman.ProcessNoise
		}
		if values := m.Part(part); values != nil {
			shown = append(shown, fmt.Sprintf("%s\n  %.6g", part, mat.Formatted(values, mat.Prefix("  "), mat.Squeeze(), mat.Excerpt(phrase.MostShown/4))))
		}
	}
	return strings.Join(shown, "\n\n")
}
