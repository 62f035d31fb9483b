package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/structured"
)

// Kalman is linear Gaussian models and their data. Without a Model, each call first fits the Preset.
type Kalman struct {
	session.Session
	Seed   uint64
	Data   Data
	Model  Models[kalman.Model]
	Preset string // by default, [kalman.LocalLevel]
	Pool   bool   // fits one model to all the series together; by default, a preset fits each by itself
	Track  bool   // plots the first series' path in the plane of its first two columns, and not against time
}

const poolOption advice.Option = "Pool"

// kalmanJob is models and their data, on a device.
type kalmanJob struct {
	Kalman
	device kernels.Device
	engine *kalman.Engine // nil until the models are final
	models []kalman.Model
	table  *datasets.Table
	free   []kalman.Part     // what a fit estimates by default
	fits   []kalman.Estimate // nil if the models were given

	// See structured.go.
	structures []structured.Model
	estimates  []structured.Estimate
	resolved   kalman.Data
}

func (job *kalmanJob) batch() kalman.Data {
	if job.structures != nil {
		return job.resolved
	}
	return kalman.Data{Series: job.table.Series, Inputs: job.table.Inputs}
}

// open reads the data, and its models or the starts of its presets.
func (k Kalman) open(ctx context.Context, fits bool) (job *kalmanJob, err error) {
	switch {
	case k.Model.given() && k.Preset != "":
		return nil, advice.Usagef("give %v or %v, not both", modelOption, presetOption)
	case k.Pool && !fits:
		return nil, advice.Usagef("%v is for a fit, and %v gives the models as they are", poolOption, modelOption)
	}
	if !structured.IsFactor(k.Preset) {
		err = advice.OneOf(presetOption, k.Preset, kalman.LocalLevel, kalman.LocalTrend, kalman.ConstantVelocity, "factor(k,p)")
		if err != nil {
			err = advice.Usagef("%w, or to forecast, auto, damped or arima(p,d,q)", err)
		}
	} else if _, _, err = structured.ParseFactor(k.Preset); err == nil && k.Data.Inputs != nil {
		err = advice.Usagef("a factor model takes no %v", inputsOption)
	}
	if err != nil {
		return nil, err
	}
	job = &kalmanJob{Kalman: k}
	if k.Model.given() {
		err = job.loadModels(ctx)
	} else {
		err = job.makePresets(ctx)
	}
	if err != nil {
		return nil, err
	}
	if k.Track && job.table.Dim < 2 {
		return nil, advice.Usagef("%v needs two columns of values, and the data has one", advice.Option("Track"))
	}
	states, observed, _ := job.models[0].Dims()
	passes := 1.0
	if fits {
		passes = usualPasses
	}
	job.device, err = deviceFor(k.Session, job.table.Series, passes, math.Pow(float64(states+observed), 3)/3, float64(2*states))
	return job, err
}

func (job *kalmanJob) makePresets(ctx context.Context) (err error) {
	job.Data.Uneven = !structured.IsFactor(job.Preset)
	if job.table, err = readTable(ctx, job.Session, job.Data); err != nil {
		return err
	}
	job.Preset = cmp.Or(job.Preset, kalman.LocalLevel)
	if uneven := job.Data.Table == nil && job.table.Inputs.Dim > len(job.Data.Inputs); uneven || structured.IsFactor(job.Preset) {
		return job.makeStructures()
	}
	if job.models, job.free, err = kalman.Presets(job.Preset, job.batch(), job.Pool); err != nil {
		return fmt.Errorf("%v: %w", job.Data, err)
	}
	noteColumns(job.Session, job.Data, job.table)
	return nil
}

func (job *kalmanJob) loadModels(ctx context.Context) error {
	models, err := job.Model.load(kalman.Load)
	if err != nil && HoldsFits(job.Model.Path) {
		return advice.Usagef("%v reports a fit, and is no model to run: give the name of its model to %v", job.Model, presetOption)
	} else if err != nil {
		if job.structures, err = loadStructures(job.Model.Path, err); err != nil {
			return err
		}
		return job.readStructured(ctx)
	}
	if err := checkOneStart(job.Model, len(models)); err != nil && job.Pool {
		return err
	}
	_, observed, inputs := models[0].Dims()
	d := job.Data
	if d.Table == nil && inputs != len(d.Inputs) && (d.Inputs != nil || models[0].Inputs == nil) {
		return advice.Usagef("%v takes %s, and %v names %d: name a column for each of its control matrix",
			job.Model, phrase.Count(inputs, "input"), inputsOption, len(d.Inputs))
	}
	d.Dim = observed
	job.Pool, job.free = len(models) == 1, []kalman.Part{kalman.ProcessNoise, kalman.ObservationNoise}
	job.table, job.models, err = readMatched(ctx, job.Session, d, job.Model, models)
	return err
}

// start fits the presets, if no models were given, and makes the engine.
func (job *kalmanJob) start(ctx context.Context) (err error) {
	var source fmt.Stringer = job.Model
	if !job.Model.given() {
		source = job.Data
		if err := job.fit(ctx, kalman.FitOptions{Free: job.free}); err != nil {
			return err
		}
		if len(job.fits) > 1 {
			job.Note("Fitted the preset %q to each series by itself: %v fits one model to all", job.Preset, poolOption)
		} else if job.fits[0].Failure == nil {
			job.Note("Fitted the preset %q: %s", job.Preset, job.describeFit())
		}
	}
	file := job.Model
	if job.structures != nil { // Its matrices depend on the data too.
		file.Path = ""
	}
	if job.engine, err = engineFor(job.device, file, job.models, kalman.New); err != nil {
		return fmt.Errorf("%v: %w", source, err)
	}
	return nil
}

// ready is open and start.
func (k Kalman) ready(ctx context.Context) (*kalmanJob, error) {
	job, err := k.open(ctx, !k.Model.given())
	if err != nil {
		return nil, err
	}
	return job, job.start(ctx)
}

// result includes how the models were fitted, if they were.
func (job *kalmanJob) result(scores ssm.Scores, arrays ...datasets.Result) *Result {
	reports := make([]ssm.Report, len(job.fits))
	for i, fit := range job.fits {
		reports[i] = fit.Report
		if fit.Failure != nil && !job.Pool {
			scores.Failures[i] = fit.Failure // This one knows its step.
		}
	}
	r := newResult(job.table, kalmanStates(job.models), scores, arrays...)
	r.Fields["state_names"] = r.States
	if len(reports) == 1 {
		r.Summary = r.addFit(reports[0], job.models[0])
	} else if len(reports) > 1 {
		r.Summary = r.addFits(reports, job.models)
	}
	job.addEstimates(r)
	if slices.Contains(r.Array("standard_deviations"), math.Inf(1)) {
		r.warn(Diffuse, "a standard deviation is infinite where the data has not pinned down a diffuse state")
	}
	return r
}

// kalmanStates returns the names of the states, or makes some if the models have none in common.
func kalmanStates(models []kalman.Model) []string {
	names := models[0].States
	if names == nil || slices.ContainsFunc(models, func(m kalman.Model) bool { return !slices.Equal(m.States, names) }) {
		states, _, _ := models[0].Dims()
		return phrase.Numbered("state", states)
	}
	return names
}

// Score finds the log-likelihood of each series.
func (k Kalman) Score(ctx context.Context) (*Result, error) {
	job, err := k.ready(ctx)
	if err != nil {
		return nil, err
	}
	scores, err := job.engine.Score(ctx, job.batch())
	if err != nil {
		return nil, err
	}
	r := job.result(scores)
	r.Summary = r.likelihood() + "."
	return r, nil
}

// Filter estimates the states, given the data so far: their "means" and, as far as spread asks, their
// "standard_deviations" and "covariances".
func (k Kalman) Filter(ctx context.Context, spread kalman.Spread) (*Result, error) {
	return k.posterior(ctx, "Filtered", (*kalman.Engine).Filter, spread)
}

// Smooth is [Kalman.Filter], given all the data.
func (k Kalman) Smooth(ctx context.Context, spread kalman.Spread) (*Result, error) {
	return k.posterior(ctx, "Smoothed", (*kalman.Engine).Smooth, spread)
}

// kalmanPass is the engine's Filter or Smooth.
type kalmanPass func(*kalman.Engine, context.Context, kalman.Data, kalman.Spread) (kalman.Posterior, error)

func (k Kalman) posterior(ctx context.Context, title string, pass kalmanPass, spread kalman.Spread) (*Result, error) {
	job, err := k.ready(ctx)
	if err != nil {
		return nil, err
	}
	p, err := pass(job.engine, ctx, job.batch(), spread)
	if err != nil {
		return nil, err
	}
	r := job.result(p.Scores, momentArrays("", kalmanStates(job.models), p.Moments, spread)...)
	r.plot = func(ctx context.Context, path string) error { return job.plot(ctx, path, title, pass) }
	return r, nil
}

// momentArrays returns the means, then the standard deviations and covariances as far as m has them. It overwrites variances.
func momentArrays(prefix string, names []string, m kalman.Moments, spread kalman.Spread) []datasets.Result {
	n, arrays := len(names), []datasets.Result{vectors(prefix+"means", names, "", m.Means.Values)}
	switch spreads := m.Spreads.Values; spread {
	case kalman.MeansOnly:
	case kalman.Variances:
		deviations := fill(spreads, func(i int) float64 { return math.Sqrt(spreads[i]) })
		arrays = append(arrays, vectors(prefix+"standard_deviations", names, "_sd", deviations))
	case kalman.Covariances:
		deviations := fill(make([]float64, len(m.Means.Values)), func(i int) float64 { return math.Sqrt(spreads[i*n+i%n]) })
		arrays = append(arrays, vectors(prefix+"standard_deviations", names, "_sd", deviations),
			datasets.Result{Name: prefix + "covariances", Shape: []int{n, n}, Values: spreads})
	}
	return arrays
}

// fill sets each element of dst to a cheap function of its index, on all the cores.
func fill(dst []float64, value func(i int) float64) []float64 {
	parallel.Spans(len(dst), 4, func(from, to int) {
		for i := from; i < to; i++ {
			dst[i] = value(i)
		}
	})
	return dst
}
