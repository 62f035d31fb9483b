package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanCommand struct {
	Score    kalmanScore    `cmd:"" help:"Find the log-likelihood of each series."`
	Filter   kalmanFilter   `cmd:"" help:"Estimate the states, given the data so far."`
	Smooth   kalmanSmooth   `cmd:"" help:"Estimate the states, given all the data."`
	Forecast kalmanForecast `cmd:"" help:"Predict the steps after the data, with intervals."`
	Fit      kalmanFit      `cmd:"" help:"Estimate a model by maximum likelihood."`
	Simulate kalmanSimulate `cmd:"" help:"Draw series from a model."`
}

func (kalmanCommand) Help() string {
	return "Example:\n\n\tmote kalman smooth nile.csv --plot nile.png\n\tmote kalman filter --model tracking.json tracking.csv --out states.npz"
}

// kalmanFlags is the flags of the verbs that run a model on data.
type kalmanFlags struct {
	dataFlags
	Input  []string `sep:"none" placeholder:"NAME" help:"A column of control inputs, which act on the next step; repeat it for several."`
	Model  string   `placeholder:"MODEL.json" help:"One model, or a list with one for each series."`
	Preset string   `placeholder:"NAME" help:"Without --model, fit this one to each series: level, trend or velocity (default: level)."`
	Pool   bool     `help:"Fit one model to all the series together (default: a preset fits each by itself)."`
}

// kalmanJob is models and their data, ready on a device.
type kalmanJob struct {
	*kalman.Engine
	device kernels.Device
	models []kalman.Model
	table  *datasets.Table
	data   kalman.Data
	free   []kalman.Part     // what a fit estimates by default
	pool   bool              // a fit estimates one model from all the series
	fits   []kalman.Estimate // nil if the models were given
}

// open reads the models, or makes the preset, and gives use a job with no engine yet.
func (f *kalmanFlags) open(ctx context.Context, g *globals, fits bool, use func(*kalmanJob) error) (err error) {
	if f.Model != "" && f.Preset != "" {
		return usagef("give --model or --preset, not both")
	}
	if f.Pool && !fits {
		return usagef("--pool is for a fit, and --model gives the models as they are")
	}
	if err := config.OneOf("--preset", f.preset(), kalman.LocalLevel, kalman.LocalTrend, kalman.ConstantVelocity); err != nil {
		return asUsage(err)
	}
	job := &kalmanJob{}
	if f.Model == "" {
		err = f.makePresets(ctx, g, job)
	} else {
		err = f.loadModels(ctx, g, job)
	}
	if err != nil {
		return err
	}
	states, seen, _ := job.models[0].Dims()
	work := math.Pow(float64(states+seen), 3)
	if fits {
		work *= 100 // the passes of a usual fit
	}
	if job.device, err = g.openFor(job.table.Series, work); err != nil {
		return err
	}
	return cmp.Or(use(job), job.device.Close())
}

func (f *kalmanFlags) preset() string { return cmp.Or(f.Preset, kalman.LocalLevel) }

func (f *kalmanFlags) makePresets(ctx context.Context, g *globals, job *kalmanJob) (err error) {
	if job.table, err = f.read(ctx, g, datasets.TableOptions{Inputs: f.Input}); err != nil {
		return err
	}
	table := job.table
	job.data, job.pool = kalman.Data{Series: table.Series, Inputs: table.Inputs}, f.Pool
	if job.models, job.free, err = kalman.Presets(f.preset(), job.data, f.Pool); err != nil {
		return fmt.Errorf("%s: %w", f.Data, err)
	}
	if table.Dim > 1 && table.Padded == 0 && f.Column == nil {
		g.note("Modelling the columns %s: choose others with --column", shortList(table.Columns))
	}
	return nil
}

func (f *kalmanFlags) loadModels(ctx context.Context, g *globals, job *kalmanJob) error {
	models, err := kalman.Load(f.Model)
	if err != nil {
		return err
	}
	if f.Pool {
		if err := oneStart(f.Model, len(models)); err != nil {
			return err
		}
	}
	_, seen, inputs := models[0].Dims()
	if inputs != len(f.Input) && (f.Input != nil || models[0].Inputs == nil) {
		return usagef("%s takes %s, and --input names %d: name a column for each of its control matrix", f.Model, plural(inputs, "input"), len(f.Input))
	}
	if job.table, job.models, err = readMatched(ctx, g, &f.dataFlags, datasets.TableOptions{Inputs: f.Input, Dim: seen}, f.Model, models); err != nil {
		return err
	}
	job.data, job.pool = kalman.Data{Series: job.table.Series, Inputs: job.table.Inputs}, len(models) == 1
	job.free = []kalman.Part{kalman.ProcessNoise, kalman.ObservationNoise}
	return f.matches(job.table, f.Model, len(job.models), seen)
}

// run gives verb the models of the file, or else the presets once they are fitted.
func (f *kalmanFlags) run(ctx context.Context, g *globals, verb func(*kalmanJob) error) error {
	return f.open(ctx, g, f.Model == "", func(job *kalmanJob) error {
		if err := f.start(ctx, g, job); err != nil {
			return err
		}
		return verb(job)
	})
}

// start fits the presets, if there is no file of models, and makes the engine.
func (f *kalmanFlags) start(ctx context.Context, g *globals, job *kalmanJob) (err error) {
	if f.Model == "" {
		if err := job.fit(ctx, g, &fitFlags{}, kalman.FitOptions{Free: job.free}); err != nil {
			return fmt.Errorf("%s: %w", f.Data, err)
		}
		if len(job.fits) == 1 && job.fits[0].Failure == nil {
			g.note("Fitted the preset %q: %s", f.preset(), kalmanNoises(job.models[0]))
		} else if len(job.fits) > 1 {
			g.note("Fitted the preset %q to each series by itself: --pool fits one model to all", f.preset())
		}
	}
	if job.Engine, err = kalman.New(job.device, job.models...); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(f.Model, f.Data), err)
	}
	return nil
}

// outcome includes how the models were fitted, if they were.
func (job *kalmanJob) outcome(g *globals, scores ssm.Scores, results ...datasets.Result) (o *outcome, err error) {
	o = newOutcome(job.table, scores, results...)
	o.fields["state_names"] = kalmanNames(job.models)
	reports := make([]ssm.Report, len(job.fits))
	for i, fit := range job.fits {
		reports[i] = fit.Report
		if fit.Failure != nil && !job.pool {
			scores.Failures[i] = fit.Failure // which knows its step
		}
	}
	if len(reports) == 1 {
		o.summary, err = o.addFit(g, reports[0], job.models[0].JSON)
	} else if len(reports) > 1 {
		o.summary, o.fields["models"] = o.addFits(g, reports), job.models
	}
	return o, err
}

// kalmanNames returns the names of the states, or makes some if the models have none in common.
func kalmanNames(models []kalman.Model) []string {
	names := models[0].States
	if names == nil || slices.ContainsFunc(models, func(m kalman.Model) bool { return !slices.Equal(m.States, names) }) {
		states, _, _ := models[0].Dims()
		return numbered("state", states)
	}
	return names
}

// kalmanSpread asks for no more than the output holds.
func kalmanSpread(out string) kalman.Spread {
	switch {
	case hasEnding(out, ".npy"):
		return kalman.MeansOnly
	case hasEnding(out, ".npz"):
		return kalman.Covariances
	}
	return kalman.Variances
}

// kalmanResults returns the means, then the standard deviations and covariances as far as m has them. It overwrites variances.
func kalmanResults(prefix string, names []string, m kalman.Moments, spread kalman.Spread) []datasets.Result {
	n := len(names)
	results := []datasets.Result{{Name: prefix + "means", Columns: names, Shape: []int{n}, Values: m.Means.Values}}
	if spread == kalman.MeansOnly {
		return results
	}
	deviations := m.Spreads.Values
	if spread == kalman.Covariances {
		deviations = make([]float64, len(m.Means.Values))
	}
	parallel.Spans(len(deviations), 2, func(from, to int) {
		for i := from; i < to; i++ {
			if spread == kalman.Covariances {
				deviations[i] = m.Spreads.Values[i*n+i%n]
			}
			deviations[i] = math.Sqrt(deviations[i])
		}
	})
	results = append(results, datasets.Result{Name: prefix + "standard_deviations", Columns: affixed("", names, "_sd"), Shape: []int{n}, Values: deviations})
	if spread == kalman.Covariances {
		results = append(results, datasets.Result{Name: prefix + "covariances", Shape: []int{n, n}, Values: m.Spreads.Values})
	}
	return results
}

// warnUnbounded explains the deviations that are infinite, and so null in JSON.
func (o *outcome) warnUnbounded() {
	if len(o.results) > 1 && slices.Contains(o.results[1].Values, math.Inf(1)) {
		o.warnings = append(o.warnings, "a standard deviation is infinite where the data has not pinned down a diffuse state")
	}
}

type kalmanScore struct {
	kalmanFlags
	Out string `placeholder:"FILE" help:"Write the log-likelihoods to this .csv, .tsv, .npy or .npz."`
}

func (kalmanScore) Help() string {
	return "Example:\n\n\tmote kalman score --model pressure.json pressure.csv"
}

func (c *kalmanScore) Run(ctx context.Context, g *globals) error {
	if err := (&resultFlags{Out: c.Out}).check(c.Data, c.Model); err != nil {
		return err
	}
	return c.run(ctx, g, func(job *kalmanJob) error {
		scores, err := job.Score(ctx, job.data)
		if err != nil {
			return err
		}
		o, err := job.outcome(g, scores)
		if err != nil {
			return err
		}
		return o.deliverScores(g, c.Out)
	})
}

// kalmanPosterior is what filter and smooth share.
type kalmanPosterior struct {
	kalmanFlags
	resultFlags
	Track bool `help:"Plot the first series' path in the plane of its first two columns, and not against time."`
}

// kalmanPass is the engine's Filter or Smooth.
type kalmanPass func(*kalman.Engine, context.Context, kalman.Data, kalman.Spread) (kalman.Posterior, error)

func (c *kalmanPosterior) infer(ctx context.Context, g *globals, title string, pass kalmanPass) error {
	if c.Track && c.Plot == "" {
		return usagef("--track needs --plot")
	}
	if err := c.check(c.Data, c.Model); err != nil {
		return err
	}
	return c.run(ctx, g, func(job *kalmanJob) error {
		if err := job.plot(ctx, c.Plot, title, c.Track, pass); err != nil {
			return err
		}
		spread := kalmanSpread(c.Out)
		p, err := pass(job.Engine, ctx, job.data, spread)
		if err != nil {
			return err
		}
		o, err := job.outcome(g, p.Scores, kalmanResults("", kalmanNames(job.models), p.Moments, spread)...)
		if err != nil {
			return err
		}
		o.warnUnbounded()
		return o.deliver(g, c.Out)
	})
}

type kalmanFilter struct{ kalmanPosterior }

func (kalmanFilter) Help() string {
	return "Example:\n\n\tmote kalman filter --model pressure.json pressure.csv --plot pressure.png"
}

func (c *kalmanFilter) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, "Filtered", (*kalman.Engine).Filter)
}

type kalmanSmooth struct{ kalmanPosterior }

func (kalmanSmooth) Help() string {
	return "Example:\n\n\tmote kalman smooth nile.csv --plot nile.png\n\tmote kalman smooth --model tracking.json tracking.csv --track --plot path.png"
}

func (c *kalmanSmooth) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, "Smoothed", (*kalman.Engine).Smooth)
}
