package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/utf"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/structured"
)

// A Kalman job whose models have named parameters keeps those in structures. Its models and data are then what they resolve to.

// loadStructures reads a file that package kalman has refused, unless it has nothing of package structured.
func loadStructures(path string, refusal error) ([]structured.Model, error) {
	if text, err := disk.ReadFile(path); err != nil || !structured.Marked(utf.Bytes(text)) {
		return nil, refusal
	}
	return structured.Load(path)
}

// columnsFor returns the data's options, with the model's columns, inputs and regressors.
func (k Kalman) columnsFor(m structured.Model) (Data, error) {
	_, observed, controls := m.Dims()
	d := k.Data
	d.TableOptions = m.Select(d.TableOptions)
	if len(d.Inputs) != controls {
		return d, advice.Usagef("%v takes %s, and %v names %d: name a column for each of its control matrix",
			k.Model, phrase.Count(controls, "input"), inputsOption, len(d.Inputs))
	}
	d.Dim, d.Elapsed, d.Inputs = observed, true, slices.Concat(d.Inputs, m.Regressors())
	return d, nil
}

// readStructured reads the data of the job's structures, and pairs the two.
func (job *kalmanJob) readStructured(ctx context.Context) error {
	if err := checkOneStart(job.Model, len(job.structures)); err != nil && job.Pool {
		return err
	}
	d, err := job.columnsFor(job.structures[0])
	if err != nil {
		return err
	}
	inputs := job.structures[0].Inputs
	for i := range job.structures { // For now the regressors count as inputs, so that they are matched too.
		job.structures[i].Inputs = d.Inputs
	}
	d.Columns, job.Pool = job.Data.Columns, len(job.structures) == 1
	source := Models[structured.Model]{Path: job.Model.Path}
	if job.table, job.structures, err = readMatched(ctx, job.Session, d, source, job.structures); err != nil {
		return err
	}
	for i := range job.structures {
		job.structures[i].Inputs = inputs
	}
	return job.resolve(datasets.Series{}, 0)
}

// makeStructures starts a factor model, or a preset whose rows have turned out to be uneven.
func (job *kalmanJob) makeStructures() (err error) {
	if structured.IsFactor(job.Preset) {
		factors, order, _ := structured.ParseFactor(job.Preset) // It has been checked.
		job.structures, err = structured.Factor(factors, order, job.table.Series, job.table.Columns, job.Pool)
	} else {
		job.structures, err = structured.Continuous(job.Preset, job.batch(), job.timeUnit(), job.Pool)
	}
	if err != nil {
		return fmt.Errorf("%v: %w", job.Data, err)
	}
	noteColumns(job.Session, job.Data, job.table)
	return job.resolve(datasets.Series{}, 0)
}

// timeUnit returns a day for dates that are mostly over an hour apart, and otherwise the unit of dt. It tells which.
func (job *kalmanJob) timeUnit() float64 {
	const hour, day = 3600, 86400
	unit, name, gaps := 1.0, "the unit of "+job.table.IndexName, slices.Sorted(slices.Values(job.table.Inputs.Values))
	if _, dated := job.table.Date(0, 0); dated && gaps[len(gaps)/2] > hour {
		unit, name = day, "a day"
	} else if dated {
		name = "a second"
	}
	job.Note("The times are uneven, so the preset is in continuous time, with rates for %s", name)
	return unit
}

func (job *kalmanJob) resolve(future datasets.Series, steps int) (err error) {
	data := kalman.Data{Series: job.table.Series, Inputs: job.table.Inputs}
	if job.models, job.resolved, err = structured.Resolve(job.structures, data, future, steps); err != nil {
		return fmt.Errorf("%v: %w", job.Data, placed(job.table, err))
	}
	return nil
}

// fitStructures replaces the job's structures with their estimates.
func (job *kalmanJob) fitStructures(ctx context.Context, o kalman.FitOptions) (err error) {
	_, _, controls := job.structures[0].Dims()
	for i := range job.structures {
		names, own := ssm.NamesOfSeries(job.table, i), &job.structures[i].Names
		if own.Series = names.Series; job.Pool {
			own.Series = ""
		}
		if names.Columns != nil {
			own.Columns = names.Columns
		}
		if names.Inputs != nil && controls > 0 {
			own.Inputs = names.Inputs[:controls]
		}
	}
	data := kalman.Data{Series: job.table.Series, Inputs: job.table.Inputs}
	job.estimates, err = structured.Fit(ctx, job.device, data, job.structures, structured.FitOptions{Starts: o.Starts, Limits: o.Limits})
	if err != nil {
		return fmt.Errorf("%v: %w", job.Data, placed(job.table, err))
	}
	job.fits = make([]kalman.Estimate, len(job.estimates))
	for i, e := range job.estimates {
		job.structures[i], job.fits[i] = e.Model, kalman.Estimate{Method: kalman.Direct, Report: e.Report}
		if e.Stop == ssm.Failed {
			job.fits[i].Failure = &ssm.Failure{Reason: e.Model.Unfitted}
		}
	}
	if err := job.resolve(datasets.Series{}, 0); err != nil {
		return err
	}
	for i := range job.fits {
		job.fits[i].Model = job.models[i]
	}
	return nil
}

// addEstimates puts the fitted structures, and their parameters, in the place of the models that they resolve to.
func (job *kalmanJob) addEstimates(r *Result) {
	if len(job.estimates) == 1 {
		r.Fields["model"], r.Fields["estimates"] = job.structures[0], job.estimates[0].Estimates
	}
	if fits, ok := r.Fields["fits"].([]map[string]any); ok && job.estimates != nil {
		r.Fields["models"] = job.structures
		for i, fit := range fits {
			fit["estimates"] = job.estimates[i].Estimates
		}
	}
}

// describeFit words the first fit.
func (job *kalmanJob) describeFit() string {
	if job.estimates == nil {
		return Noises(job.models[0])
	}
	return Values(job.estimates[0].Estimates)
}

// Values words the first few of some estimates.
func Values(estimates []ssm.Parameter) string {
	texts := make([]string, len(estimates))
	for i, p := range estimates {
		texts[i] = fmt.Sprintf("%s %.6g", p.Name, p.Value)
	}
	return phrase.List(texts)
}

// checkStructured refuses the options that choose among a plain model's parts.
func (o KalmanFitOptions) checkStructured() error {
	if o.Free != nil || o.Fix != nil || cmp.Or(o.Method, kalman.Direct) != kalman.Direct {
		return advice.Usagef(`%v, %v and %v are for models without named parameters: mark a parameter "fixed" in the model's file`,
			advice.Option("Free"), advice.Option("Fix"), advice.Option("Method").To(kalman.EM))
	}
	return nil
}

// resolveAhead gives the parts that vary their steps of a forecast, and returns the control inputs for those.
// The future may have more rows than that.
func (job *kalmanJob) resolveAhead(future datasets.Series, steps int) (controls datasets.Series, err error) {
	if err := job.resolve(future, steps); err != nil || future.Dim == 0 {
		return controls, err
	}
	rows := make([][]float64, future.Count())
	for i := range rows {
		rows[i] = future.At(i)[:steps*future.Dim]
	}
	return job.structures[0].Controls(datasets.NewSeries(future.Dim, rows...)), nil
}

// loadConstant is [kalman.Load] that also takes named parameters, if nothing varies with time.
func loadConstant(path string) ([]kalman.Model, error) {
	models, err := kalman.Load(path)
	if err == nil {
		return models, nil
	}
	structures, err := loadStructures(path, err)
	if err == nil && structures[0].Varies() {
		err = fmt.Errorf("%s varies with time, so it cannot be simulated", path)
	}
	models = make([]kalman.Model, len(structures))
	for i := 0; i < len(models) && err == nil; i++ {
		models[i], err = structures[i].Kalman()
	}
	return models, err
}
