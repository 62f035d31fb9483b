package analysis

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/structured"
)

// AllParts stands, among the free parts, for all that the model has and allows.
const AllParts kalman.Part = "all"

// KalmanFitOptions says what [Kalman.Fit] estimates, and how. By default, the free parts are the two noises
// and a preset's control.
type KalmanFitOptions struct {
	kalman.FitOptions
	Fix  []kalman.Part // are taken out of Free, and held as they start
	Each bool          // fits each series by itself, from the one model that is given
}

// KalmanFit is fitted linear Gaussian models, with their scores and a plot of the smoothed data.
type KalmanFit struct {
	*Result
	Estimates []kalman.Estimate // one for all the series, or one for each
	Free      []kalman.Part     // the parts that were estimated
	// Structured has the same fits by their parameters, for models that name those. It is otherwise nil.
	Structured []structured.Estimate
}

// Save writes the model, or the list of them.
func (f *KalmanFit) Save(path string) error {
	if f.Structured != nil {
		models := make([]structured.Model, len(f.Structured))
		for i, e := range f.Structured {
			models[i] = e.Model
		}
		return structured.Save(path, models...)
	}
	if len(f.Estimates) == 1 {
		return f.Estimates[0].Model.Save(path)
	}
	return kalman.SaveList(path, kalman.Models(f.Estimates))
}

// Fit estimates by maximum likelihood. A preset, or a list of models, fits each series by itself.
// A single model is estimated from all the series together.
func (k Kalman) Fit(ctx context.Context, o KalmanFitOptions) (*KalmanFit, error) {
	if err := o.check(k.Pool); err != nil {
		return nil, err
	}
	job, err := k.open(ctx, true)
	if err != nil {
		return nil, err
	}
	if o.Each && job.Pool {
		job.models, job.Pool = slices.Repeat(job.models, job.table.Count()), false
		if job.structures != nil {
			job.structures = slices.Repeat(job.structures, job.table.Count())
		}
	}
	if job.structures != nil {
		err = o.checkStructured()
	} else if o.Free = job.freeParts(o.Free, o.Fix); len(o.Free) == 0 {
		err = advice.Usagef("%v leaves nothing to estimate: name more parts with %v", advice.Option("Fix"), advice.Option("Free"))
	}
	if err != nil {
		return nil, err
	}
	if err := job.fit(ctx, o.FitOptions); err != nil {
		return nil, err
	}
	if len(job.fits) == 1 && job.fits[0].Failure != nil { // There is no model to return.
		return nil, fmt.Errorf("%v: %s", k.Data, job.fits[0].Failure.Reason)
	}
	scores, err := job.fittedScores(ctx)
	if err != nil {
		return nil, err
	}
	r := job.result(scores)
	r.Fields["method"], r.Fields["free"] = job.fits[0].Method, o.Free
	r.plot = func(ctx context.Context, path string) error {
		return job.plot(ctx, path, "Smoothed", (*kalman.Engine).Smooth)
	}
	return &KalmanFit{r, job.fits, o.Free, job.estimates}, nil
}

func (o KalmanFitOptions) check(pool bool) error {
	if pool && o.Each {
		return advice.Usagef("give %v or %v, not both", poolOption, advice.Option("Each"))
	}
	for _, part := range o.Free {
		if err := advice.OneOf("Free", part, append(kalman.Parts(), AllParts)...); err != nil {
			return err
		}
	}
	for _, part := range o.Fix {
		if err := advice.OneOf("Fix", part, kalman.Parts()...); err != nil {
			return err
		}
	}
	return advice.OneOf("Method", o.Method, kalman.Direct, kalman.EM)
}

// freeParts returns what to estimate, in the order of [kalman.Parts].
func (job *kalmanJob) freeParts(free, fix []kalman.Part) []kalman.Part {
	if free == nil {
		free = job.free
		if slices.Contains(fix, kalman.ProcessNoise) { // Some presets estimate it through its scale.
			fix = append(slices.Clip(fix), kalman.ProcessScale)
		}
	}
	if slices.Contains(free, AllParts) {
		together := 1
		if job.Pool {
			together = job.table.Count()
		}
		free = slices.Concat(free, job.models[0].Estimable(together))
	}
	return slices.DeleteFunc(slices.Clone(kalman.Parts()), func(part kalman.Part) bool {
		return !slices.Contains(free, part) || slices.Contains(fix, part)
	})
}

// fit replaces the job's models with their estimates.
func (job *kalmanJob) fit(ctx context.Context, o kalman.FitOptions) (err error) {
	o.Limits = watched(job.Session, o.Limits)
	if job.structures != nil {
		return job.fitStructures(ctx, o)
	}
	o.Done = func(series int) { job.Advance(series, job.table.Count(), "series", "") }
	kalman.Name(job.models, job.table, job.Pool)
	if job.Pool {
		job.fits = make([]kalman.Estimate, 1)
		job.fits[0], err = kalman.Fit(ctx, job.device, job.batch(), job.models[0], o)
	} else {
		job.fits, err = kalman.FitEach(ctx, job.device, job.batch(), job.models, o)
	}
	if err != nil {
		return fmt.Errorf("%v: %w", job.Data, placed(job.table, err))
	}
	job.models = kalman.Models(job.fits)
	return nil
}

// fittedScores returns those of each series under its fitted model.
func (job *kalmanJob) fittedScores(ctx context.Context) (scores ssm.Scores, err error) {
	if len(job.fits) < job.table.Count() {
		engine, err := kalman.New(job.device, job.models...)
		if err != nil {
			return scores, err
		}
		return engine.Score(ctx, job.batch())
	}
	for _, fit := range job.fits {
		scores.LogLikelihoods = append(scores.LogLikelihoods, fit.LogLikelihood)
		scores.Failures = append(scores.Failures, fit.Failure)
	}
	return scores, nil
}

// Noises words the variances of a model's two noises, which are all that a fit of a preset finds.
func Noises(m kalman.Model) string {
	variances := func(noise *mat.Dense) string {
		all := make([]string, noise.RawMatrix().Rows)
		for i := range all {
			all[i] = fmt.Sprintf("%.6g", noise.At(i, i))
		}
		return phrase.List(all)
	}
	return fmt.Sprintf("process variance %s; observation variance %s", variances(m.ProcessNoise), variances(m.ObservationNoise))
}
