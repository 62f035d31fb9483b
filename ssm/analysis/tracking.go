package analysis

import (
	"context"
	"fmt"
	"math"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/recent"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/nonlinear"
)

// Tracking is a state-space formula with normal noise, and its data, for the extended or the unscented Kalman filter.
// Its fields are as in [Particle].
type Tracking struct {
	session.Session
	Data      Data
	Model     Models[*formula.Formula]
	Constants []string
	Set       map[string]string
	Method    nonlinear.Method
	Track     bool // plots the first series' path in the plane of its first two states
}

func (t Tracking) particle() Particle {
	return Particle{Session: t.Session, Data: t.Data, Model: t.Model, Constants: t.Constants, Set: t.Set}
}

// trackingJob is a model and its data, ready on a device.
type trackingJob struct {
	Tracking
	engine *nonlinear.Engine
	source *formula.Formula
	model  *nonlinear.Model
	table  *datasets.Table
	data   nonlinear.Data
}

func (t Tracking) open(ctx context.Context, fits bool) (job *trackingJob, err error) {
	job = &trackingJob{Tracking: t}
	if job.source, job.model, err = t.particle().load(ctx, fits); err != nil {
		return nil, err
	}
	if _, err := nonlinear.New(nil, job.model, t.Method); err != nil { // No data would mend that, so this error comes first.
		return nil, err
	}
	states, passes := len(job.model.States), 1.0
	if t.Track && states < 2 {
		return nil, advice.Usagef("%v needs two states, and the model has one", advice.Option("Track"))
	}
	if job.table, err = t.particle().readColumns(ctx, job.source); err != nil {
		return nil, err
	}
	if fits {
		passes = usualPasses * float64(2*len(job.model.Parameters)+1)
	}
	device, err := deviceFor(t.Session, job.table.Series, passes, 4*math.Pow(float64(states+job.table.Dim), 3), float64(2*states))
	if err != nil {
		return nil, err
	}
	job.data = nonlinear.Data{Series: job.table.Series, Inputs: job.table.Inputs}
	job.engine, err = recent.Get(t.Session, func(session.Session) (*nonlinear.Engine, error) {
		return nonlinear.New(device, job.model, t.Method)
	}, device, job.model, t.Method)
	return job, err
}

func (job *trackingJob) result(scores ssm.Scores, arrays ...datasets.Result) *Result {
	r := newResult(job.table, job.model.States, scores, arrays...)
	r.Fields["state_names"], r.Fields["method"] = r.States, job.engine.Method()
	return r
}

// Score finds the log-likelihood of each series.
func (t Tracking) Score(ctx context.Context) (*Result, error) {
	job, err := t.open(ctx, false)
	if err != nil {
		return nil, err
	}
	scores, err := job.engine.Score(ctx, job.data)
	if err != nil {
		return nil, err
	}
	return job.result(scores), nil
}

// Filter is as [Kalman.Filter].
func (t Tracking) Filter(ctx context.Context, spread kalman.Spread) (*Result, error) {
	return t.posterior(ctx, "Filtered", (*nonlinear.Engine).Filter, spread)
}

// Smooth is as [Kalman.Smooth].
func (t Tracking) Smooth(ctx context.Context, spread kalman.Spread) (*Result, error) {
	return t.posterior(ctx, "Smoothed", (*nonlinear.Engine).Smooth, spread)
}

type trackingPass func(*nonlinear.Engine, context.Context, nonlinear.Data, kalman.Spread) (kalman.Posterior, error)

func (t Tracking) posterior(ctx context.Context, title string, pass trackingPass, spread kalman.Spread) (*Result, error) {
	job, err := t.open(ctx, false)
	if err != nil {
		return nil, err
	}
	p, err := pass(job.engine, ctx, job.data, spread)
	if err != nil {
		return nil, err
	}
	r := job.result(p.Scores, momentArrays("", job.model.States, p.Moments, spread)...)
	r.plot = func(ctx context.Context, path string) error { return job.plot(ctx, path, title, pass) }
	return r, nil
}

func (job *trackingJob) plot(ctx context.Context, path, title string, pass trackingPass) error {
	first := nonlinear.Data{Series: firstSeries(job.data.Series, 1), Inputs: firstSeries(job.data.Inputs, 1), Parameters: job.data.Parameters}
	p, err := pass(job.engine, ctx, first, kalman.Variances)
	if err != nil {
		return err
	}
	return plotMoments(path, title, job.table, job.model.States, p.Moments, job.Track)
}

// plotMoments draws the first states of the first series, from their means and variances: against time, or as a track.
func plotMoments(path, title string, table *datasets.Table, names []string, m kalman.Moments, track bool) error {
	like := panels(table, title, func(*chart.Panel, int, int) {})[0]
	var all []chart.Panel
	for d, name := range names[:min(len(names), chart.MaxPanels)] {
		panel, state := like, signal{states: []int{d}, weights: []float64{1}}
		panel.Hidden, panel.YLabel, panel.Mean, panel.BandName = true, name, state.means(m.Means, 0), "95% interval"
		panel.Lower, panel.Upper = interval(panel.Mean, state.deviations(m, 0), 0.95)
		all, like.Title = append(all, panel), ""
	}
	if track && len(all) > 1 {
		return chart.Track(path, all[0].Title, names[0], names[1], chart.Positions{}, chart.Positions{X: all[0].Mean, Y: all[1].Mean})
	}
	return chart.Series(path, all)
}

// LikeliestHeading starts a formula that [TrackingFit.Save] wrote.
const LikeliestHeading = "# mote kalman fit has set the parameters to their likeliest values.\n"

// TrackingFit is the likeliest values of a formula's parameters, with a plot of the smoothed states.
type TrackingFit struct {
	*Result
	Estimate ssm.Estimate
	source   *formula.Formula
}

// Save writes the formula with each parameter a constant.
func (f *TrackingFit) Save(path string) error {
	names := make([]string, len(f.Estimate.Estimates))
	for i, p := range f.Estimate.Estimates {
		names[i] = p.Name
	}
	return saveFormula(path, LikeliestHeading, f.source, names, f.Estimate.Values())
}

// Fit estimates the parameters from all the series together, by maximum likelihood. It does not use their priors.
func (t Tracking) Fit(ctx context.Context, o nonlinear.FitOptions) (*TrackingFit, error) {
	job, err := t.open(ctx, true)
	if err != nil {
		return nil, err
	}
	o.Limits = watched(t.Session, o.Limits)
	estimate, err := job.engine.Fit(ctx, job.data, o)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", t.Data, placed(job.table, err))
	}
	job.data.Parameters = estimate.Values()
	scores, err := job.engine.Score(ctx, job.data)
	if err != nil {
		return nil, err
	}
	r := job.result(scores)
	r.Summary, r.Fields["estimates"] = r.addFit(estimate.Report, nil), estimate.Estimates
	delete(r.Fields, "model")
	r.plot = func(ctx context.Context, path string) error {
		return job.plot(ctx, path, "Smoothed", (*nonlinear.Engine).Smooth)
	}
	return &TrackingFit{r, estimate, job.source}, nil
}
