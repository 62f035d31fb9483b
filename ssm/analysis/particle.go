package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/recent"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/particle"
)

// Particle is a state-space formula and its data. The data's Columns and Inputs may give the formula's other names, in order.
type Particle struct {
	session.Session
	Seed      uint64
	Data      Data
	Model     Models[*formula.Formula]
	Constants []string          // files with the values that the formula does not define
	Set       map[string]string // fixes parameters or changes constants, as in "rho": "0.9" or "b": "[1,2]"
	Options   particle.Options  // whose seed is Seed
}

// ErrUnset is a model that is to run with free parameters, as only a fit can.
var ErrUnset = errors.New("parameters with no value")

// load returns the formula with the values of Set, and its model.
func (p Particle) load(ctx context.Context, fits bool) (*formula.Formula, *particle.Model, error) {
	type bound struct {
		source *formula.Formula
		model  *particle.Model
	}
	b, err := recent.Get(p.Session, func(s session.Session) (b bound, err error) {
		p.Session = s
		b.source, b.model, err = p.bind(ctx, fits)
		return b, err
	}, recent.Files(append([]string{p.Model.Path}, p.Constants...)), fmt.Sprintf("%q", p.Set), p.Data.Totals, fits)
	return b.source, b.model, err
}

func (p Particle) bind(ctx context.Context, fits bool) (*formula.Formula, *particle.Model, error) {
	const set advice.Option = "Set"
	source, err := p.Model.loadOne(formula.Load)
	if err != nil {
		return nil, nil, err
	}
	if !source.HasState() { // No data would mend that, so this error comes first.
		_, err := source.BindDynamics(nil)
		return nil, nil, err
	}
	if len(p.Set) > 0 {
		if source, err = source.Set(p.Set); err != nil {
			return nil, nil, advice.Usagef("%v: %w", set, err)
		}
	}
	// The header and the sheet in the data's options are those of the series, and do not apply to the constants.
	constants := posterior.Data{Files: p.Constants, Option: "Constants", FileOptions: datasets.FileOptions{Totals: p.Data.Totals}}
	model, _, err := posterior.Bind(ctx, p.Session, constants, source, source.BindDynamics)
	if err != nil {
		return nil, nil, err
	}
	warnings := source.Warnings()
	if prior, ok := model.Prior.(*formula.Model); ok {
		warnings = prior.Warnings()
	}
	p.Warn(warnings...)
	switch {
	case fits && model.Prior == nil:
		return nil, nil, fmt.Errorf("%v has no free parameter to fit: declare one with param, and give it a prior", p.Model)
	case !fits && model.Prior != nil:
		return nil, nil, advice.Usagef("%v has %w (%s): give each with %v",
			p.Model, ErrUnset, phrase.List(model.Parameters), set.To("NAME=VALUE"))
	}
	return source, model, nil
}

// columnsFor returns the data's options, with the columns that the formula observes and takes as inputs.
func (p Particle) columnsFor(source *formula.Formula) (Data, error) {
	observed, inputs := source.Columns()
	d := p.Data
	d.Loose, d.Dim, d.Elapsed = d.Columns == nil, len(observed), true
	if d.Columns == nil {
		d.Columns = observed
	}
	if d.Inputs == nil {
		d.Inputs = inputs
	}
	if len(d.Columns) != len(observed) {
		return d, advice.Usagef("%v observes %s, and %v names %d: name a column for each, in that order",
			p.Model, phrase.List(observed), columnsOption, len(d.Columns))
	}
	if len(d.Inputs) != len(inputs) {
		return d, advice.Usagef("%v takes %s (%s), and %v names %d: name a column for each, in that order",
			p.Model, phrase.Count(len(inputs), "input"), phrase.List(inputs), inputsOption, len(d.Inputs))
	}
	return d, nil
}

// readColumns reads those columns.
func (p Particle) readColumns(ctx context.Context, source *formula.Formula) (*datasets.Table, error) {
	observed, inputs := source.Columns()
	d, err := p.columnsFor(source)
	if err != nil {
		return nil, err
	}
	table, err := readTable(ctx, p.Session, d)
	switch lack, lacks := errors.AsType[*tables.NoColumnError](err); {
	case lacks && lack.Columns == nil:
		return nil, source.ColumnError(lack.Name, err.Error())
	case lacks && p.Data.Columns == nil && slices.Contains(observed, lack.Name):
		return nil, advice.Errorf("%w; rename one, or choose it with %v", source.ColumnError(lack.Name, err.Error()), columnsOption)
	case lacks && p.Data.Inputs == nil && slices.Contains(inputs, lack.Name):
		return nil, advice.Errorf("%w; rename one, or choose it with %v", source.ColumnError(lack.Name, err.Error()), inputsOption)
	case err != nil:
		return nil, err
	}
	if err := source.CheckHeader(table.Header); err != nil {
		return nil, err
	}
	return table, d.checkDim(table, p.Model)
}

// particleJob is a model and its data, ready on a device.
type particleJob struct {
	Particle
	device kernels.Device
	engine *particle.Engine // nil for a fit
	source *formula.Formula
	model  *particle.Model
	table  *datasets.Table
}

func (job *particleJob) batch() particle.Batch {
	return particle.Batch{Series: job.table.Series, Inputs: job.table.Inputs}
}

// particles returns how many a filter starts with.
func (p Particle) particles() int { return cmp.Or(p.Options.Particles, particle.DefaultParticles) }

// particleLoad is how much a call asks of a device: that many filters of each series at once, and that many in all.
type particleLoad struct {
	atOnce, runs float64
	fits         bool
}

func (p Particle) open(ctx context.Context, load particleLoad) (job *particleJob, err error) {
	const usualInFit = 256 // Warm-up chooses about that many particles.
	const secondsOfOne = 5e-9
	job = &particleJob{Particle: p}
	job.Options.Seed = p.Seed
	if job.source, job.model, err = p.load(ctx, load.fits); err != nil {
		return nil, err
	}
	if job.table, err = p.readColumns(ctx, job.source); err != nil {
		return nil, err
	}
	particles := float64(p.particles())
	if load.fits {
		particles = float64(cmp.Or(p.Options.Particles, usualInFit))
	}
	work := kernels.Work{
		Seconds: secondsOfOne * particles * load.runs * float64(job.table.Steps()*len(job.model.States)),
		Lanes:   particles * load.atOnce * float64(job.table.Count()),
	}
	if job.device, err = p.Open(work); err != nil || load.fits {
		return job, err
	}
	job.engine, err = recent.Get(p.Session, func(session.Session) (*particle.Engine, error) {
		return particle.New(job.device, job.model, job.Options)
	}, job.device, job.model, job.Options)
	return job, err
}

// Score estimates the log-likelihood of each series, from the mean likelihood of that many runs.
func (p Particle) Score(ctx context.Context, repeats int) (*Result, error) {
	if err := advice.Within("Repeats", repeats, 1, particle.MaxRepeated); err != nil {
		return nil, err
	}
	job, err := p.open(ctx, particleLoad{atOnce: float64(repeats), runs: float64(repeats)})
	if err != nil {
		return nil, err
	}
	s, err := job.engine.Repeat(ctx, job.batch(), repeats, p.Stage("steps", 1))
	if err != nil {
		return nil, err
	}
	r := job.result(s.Scores)
	if repeats == 1 {
		return r, nil
	}
	runs, spread := slices.Concat(s.Runs...), floats.Norm(s.Spreads, 2)
	r.Fields["repeats"], r.Fields["log_likelihood_sds"], r.Fields["log_likelihood_sd"] = s.Runs, s.Spreads, spread
	if collapsed := floats.Count(func(x float64) bool { return math.IsInf(x, -1) }, runs); collapsed > 0 && s.Err() == nil {
		r.warn(Rough, "%d of %s collapsed, and count as a likelihood of 0: use more %v",
			collapsed, phrase.Count(len(runs), "run"), particlesOption)
	}
	if spread < math.Inf(1) && s.Err() == nil {
		r.Summary += fmt.Sprintf("\nThat is from the mean likelihood of %s. The log-likelihood of one run has a standard deviation of %.3g.",
			phrase.Count(repeats, "run"), spread)
	}
	return r, nil
}

// result includes the Monte Carlo errors, and the warnings that the filters call for.
func (job *particleJob) result(s particle.Scores, arrays ...datasets.Result) *Result {
	r := newResult(job.table, job.model.States, s.Scores, arrays...)
	r.Arrays = append(r.Arrays, perSeries("log_likelihood_mcses", s.LogLikelihoodErrors))
	r.Fields["state_names"], r.Fields["invalid_particles"] = r.States, s.Invalid
	r.Fields["particles"], r.Fields["particle_counts"] = job.particles(), s.Particles
	r.Fields["log_likelihood_mcse"], r.Fields["log_likelihood_mcses"] = s.TotalError(), s.LogLikelihoodErrors
	if s.TotalError() < math.Inf(1) {
		r.Summary = fmt.Sprintf("%s, with a Monte Carlo error of %.2g.", r.likelihood(), s.TotalError())
	}
	if grown := slices.DeleteFunc(slices.Clone(s.Particles), func(n int) bool { return n == job.particles() }); len(grown) > 0 {
		job.Note("%d of %d series collapsed or nearly did with %s, and ran again with up to %s.",
			len(grown), len(s.Particles), phrase.Count(job.particles(), "particle"), phrase.Count(slices.Max(grown), "particle"))
	}
	invalid := 0
	for i, failure := range s.Failures {
		if failure == nil {
			invalid += s.Invalid[i]
		}
	}
	if invalid > 0 {
		r.warn(Dropped, "%s had a state or weight that is NaN or infinite, and got no weight: check the model's scales and logarithms",
			phrase.Count(invalid, "particle"))
	}
	for j, name := range job.model.Observed {
		if !slices.ContainsFunc(chart.Column(job.table.Values, job.table.Dim, j), func(y float64) bool { return !math.IsNaN(y) }) {
			r.warn(ssm.Unobserved, "every value of %s is missing, so it says nothing of the states: check its column", name)
		}
	}
	if least, where := job.tooFew(s, s.Effective); where != "" {
		r.warn(Rough, "the effective sample size falls to %.1f of %s, so the results are rough: "+
			"use more %v, a proposal, or a model with heavier tails", least, where, particlesOption)
	}
	return r
}

// tooFew finds the least of some effective sizes, in the series that did not fail, if it makes estimates rough.
// where says among how many particles that is, and at what step.
func (job *particleJob) tooFew(s particle.Scores, sizes datasets.Series) (least float64, where string) {
	least = min(50, max(float64(job.particles())/10, 2)) // With 50, a mean's error is a seventh of the state's deviation.
	for i, failure := range s.Failures {
		if series := sizes.At(i); failure == nil && len(series) > 0 && slices.Min(series) < least {
			least = slices.Min(series)
			where = phrase.Count(s.Particles[i], "particle") + " in " + place(job.table, i, slices.Index(series, least))
		}
	}
	return least, where
}
