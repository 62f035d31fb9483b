package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/ssm/particle"
)

type particleCommand struct {
	Score    particleScore    `cmd:"" help:"Estimate the log-likelihood of each series."`
	Filter   particleFilter   `cmd:"" help:"Estimate the states, given the data so far."`
	Smooth   particleSmooth   `cmd:"" help:"Estimate the states, given all the data."`
	Fit      particleFit      `cmd:"" help:"Infer the model's parameters, by particle marginal Metropolis-Hastings."`
	Simulate particleSimulate `cmd:"" help:"Draw series from a model."`
}

func (particleCommand) Help() string {
	return "Example:\n\n\tmote particle filter --model corridor.mote corridor.csv --plot corridor.png\n" +
		"\tmote particle fit --model volatility_fit.mote volatility.csv --out fitted.mote"
}

// formulaFlags says what the model is.
type formulaFlags struct {
	Model     string   `required:"" placeholder:"MODEL.mote" help:"The state-space model, as a formula."`
	Constants []string `name:"data" sep:"none" placeholder:"FILE" help:"Constants that the formula does not define: Stan's JSON, or a table in CSV, Parquet or .xlsx; - is standard input. Repeat it for several."`
	Set       []string `sep:"none" placeholder:"NAME=VALUE" help:"Fix a parameter or change a constant, as in rho=0.9 or b=[1,2]; repeat it for several."`
}

// sources returns the files that the model comes from, after some others.
func (f *formulaFlags) sources(others ...string) []string {
	return slices.Concat(others, []string{f.Model}, f.Constants)
}

// load returns the formula with the values of --set, and its model. Only a fit leaves parameters free.
// The header and sheet of the files' flags are those of the series, and do not apply to the constants.
func (f *formulaFlags) load(ctx context.Context, g *globals, files fileFlags, fits bool) (*formula.Formula, *particle.Model, error) {
	source, err := formula.Load(f.Model)
	if err != nil {
		return nil, nil, err
	}
	if !source.HasState() { // which no data would mend
		_, err := source.BindDynamics(nil)
		return nil, nil, err
	}
	if source, err = f.withValues(source); err != nil {
		return nil, nil, err
	}
	constants := posterior.Data{Files: f.Constants, FileOptions: datasets.FileOptions{Totals: files.Totals}, Notify: g.notify}
	model, _, err := posterior.Bind(ctx, constants, source, source.BindDynamics)
	if err != nil {
		return nil, nil, err
	}
	warnings := source.Warnings()
	if prior, ok := model.Prior.(*formula.Model); ok {
		warnings = prior.Warnings()
	}
	for _, warning := range warnings {
		g.note("Warning: %s", warning)
	}
	switch {
	case fits && model.Prior == nil:
		return nil, nil, fmt.Errorf("%s has no free parameter to fit: declare one with param, and give it a prior", f.Model)
	case !fits && model.Prior != nil:
		return nil, nil, usagef("%s has parameters with no value (%s): give each with --set NAME=VALUE, or use the model that mote particle fit --out FILE.mote writes",
			f.Model, shortList(model.Parameters))
	}
	return source, model, nil
}

func (f *formulaFlags) withValues(source *formula.Formula) (*formula.Formula, error) {
	if f.Set == nil {
		return source, nil
	}
	values := map[string]string{}
	for _, setting := range f.Set {
		name, value, _ := strings.Cut(setting, "=")
		if strings.TrimSpace(value) == "" {
			return nil, usagef("--set %s gives no value: write --set NAME=VALUE", setting)
		}
		values[strings.TrimSpace(name)] = value
	}
	source, err := source.Set(values)
	if err != nil {
		return nil, usagef("--set: %w", err)
	}
	return source, nil
}

// particleFlags is the flags of the verbs that run filters on data.
type particleFlags struct {
	formulaFlags
	dataFlags
	Input     []string `sep:"none" placeholder:"NAME" help:"The column of each of the formula's inputs, in order (default: those of the same names)."`
	Particles *int     `placeholder:"N" help:"Particles in each filter (default: 10,000, and more for a series that collapses; for a fit, what warm-up chooses)."`
	Resample  string   `enum:"systematic,stratified,residual,multinomial" default:"systematic" help:"The scheme: systematic, stratified, residual or multinomial."`
	Threshold float64  `default:"0.5" help:"Resample when the effective share of the particles falls below this; 1 is at every step."`
	Bootstrap bool     `help:"Ignore the formula's proposals."`
}

// checkFlags is the flags of the verbs that estimate their Monte Carlo error.
type checkFlags struct {
	Unchecked bool `help:"Estimate no Monte Carlo errors, and give a result even where the particles have collapsed."`
}

// particleJob is a model and its data, ready on a device.
type particleJob struct {
	device  kernels.Device
	source  *formula.Formula
	model   *particle.Model
	options particle.Options
	table   *datasets.Table
	batch   particle.Batch
}

// particles returns how many a filter starts with.
func (job *particleJob) particles() int {
	return cmp.Or(job.options.Particles, particle.DefaultParticles)
}

// particleLoad is how much a verb asks of a device: that many filters of each series at once, and that many in all.
type particleLoad struct {
	particles    int // without --particles
	atOnce, runs float64
	fits         bool
}

func (f *particleFlags) open(ctx context.Context, g *globals, load particleLoad, use func(*particleJob) error) (err error) {
	if !(f.Threshold > 0 && f.Threshold <= 1) {
		return usagef("--threshold must be above 0 and at most 1, not %v", f.Threshold)
	}
	particles := valueOr(f.Particles, load.particles)
	if err := config.Within("--particles", particles, 1, particle.MaxParticles); err != nil {
		return asUsage(err)
	}
	job := &particleJob{options: particle.Options{
		Particles: valueOr(f.Particles, 0), Scheme: particle.Scheme(f.Resample), Threshold: f.Threshold, Bootstrap: f.Bootstrap, Seed: g.seed(),
	}}
	if job.source, job.model, err = f.load(ctx, g, f.fileFlags, load.fits); err != nil {
		return err
	}
	if job.table, err = f.readColumns(ctx, g, job.source); err != nil {
		return err
	}
	job.batch = particle.Batch{Series: job.table.Series, Inputs: job.table.Inputs}
	const fewestAtOnce, workOfOne = 1 << 16, 5000 // fewer particles leave a GPU waiting at each step
	work := workOfOne * float64(particles) * load.runs * float64(job.table.Steps()*len(job.model.States))
	if float64(particles)*load.atOnce*float64(job.table.Count()) < fewestAtOnce {
		work = 0
	}
	if job.device, err = g.open(work); err != nil {
		return err
	}
	return cmp.Or(use(job), job.device.Close())
}

// readColumns reads what the formula observes and takes as inputs. --column and --input give them other names.
func (f *particleFlags) readColumns(ctx context.Context, g *globals, source *formula.Formula) (*datasets.Table, error) {
	observed, inputs := source.Columns()
	flags, options := f.dataFlags, datasets.TableOptions{Inputs: f.Input, Loose: f.Column == nil, Dim: len(observed)}
	if flags.Column == nil {
		flags.Column = observed
	}
	if options.Inputs == nil {
		options.Inputs = inputs
	}
	if len(flags.Column) != len(observed) {
		return nil, usagef("%s observes %s, and --column names %d: name a column for each, in that order", f.Model, shortList(observed), len(f.Column))
	}
	if len(options.Inputs) != len(inputs) {
		return nil, usagef("%s takes %s (%s), and --input names %d: name a column for each, in that order", f.Model, plural(len(inputs), "input"), shortList(inputs), len(f.Input))
	}
	table, err := flags.read(ctx, g, options)
	if lack, ok := errors.AsType[*tables.NoColumnError](err); ok {
		switch {
		case lack.Columns == nil:
			return nil, source.ColumnError(lack.Name, err.Error())
		case f.Column == nil && slices.Contains(observed, lack.Name):
			return nil, source.ColumnError(lack.Name, err.Error()+"; rename one, or choose it with --column")
		case f.Input == nil && slices.Contains(inputs, lack.Name):
			return nil, source.ColumnError(lack.Name, err.Error()+"; rename one, or choose it with --input")
		}
	}
	if err != nil {
		return nil, err
	}
	return table, cmp.Or(source.CheckHeader(table.Header), f.matches(table, f.Model, 1, len(observed)))
}

// showSteps returns what shows the progress of filters.
func showSteps(bar *progress) func(done, total int) {
	return func(done, total int) { bar.show(float64(done)/float64(total), "", float64(done), "steps") }
}

// outcome includes the warnings that the filters call for.
func (job *particleJob) outcome(g *globals, s particle.Scores, results ...datasets.Result) *outcome {
	o, invalid := newOutcome(job.table, s.Scores, results...), 0
	for i, failure := range s.Failures {
		if failure == nil {
			invalid += s.Invalid[i]
		}
	}
	o.fields["state_names"], o.fields["particles"], o.fields["invalid_particles"] = job.model.States, job.particles(), s.Invalid
	o.fields["particle_counts"] = s.Particles
	job.noteReruns(g, s)
	o.mcses, o.mcse = s.LogLikelihoodErrors, s.TotalError()
	if invalid > 0 {
		o.warn(g, "%s had a state or weight that is NaN or infinite, and got no weight: check the model's scales and logarithms", plural(invalid, "particle"))
	}
	for j, name := range job.model.Observed {
		if !slices.ContainsFunc(chart.Column(job.table.Values, job.table.Dim, j), func(y float64) bool { return !math.IsNaN(y) }) {
			o.warn(g, "every value of %s is missing, so it says nothing of the states: check its column", name)
		}
	}
	if least, where := job.tooFew(s, s.Effective); where != "" {
		o.warn(g, "the effective sample size falls to %.1f of %s, so the results are rough: use more --particles, a proposal, or a model with heavier tails",
			least, where)
	}
	return o
}

// noteReruns tells of the series that the engine gave more particles.
func (job *particleJob) noteReruns(g *globals, s particle.Scores) {
	grown := slices.DeleteFunc(slices.Clone(s.Particles), func(n int) bool { return n == job.particles() })
	if len(grown) > 0 {
		g.note("%d of %d series collapsed or nearly did with %s, and ran again with up to %s.",
			len(grown), len(s.Particles), plural(job.particles(), "particle"), plural(slices.Max(grown), "particle"))
	}
}

// tooFew finds the least of some effective sizes, in the series that did not fail, if it makes estimates rough.
// where says among how many particles that is, and at what step.
func (job *particleJob) tooFew(s particle.Scores, sizes datasets.Series) (least float64, where string) {
	least = min(50, max(float64(job.particles())/10, 2))
	for i, failure := range s.Failures {
		if series := sizes.At(i); failure == nil && len(series) > 0 && slices.Min(series) < least {
			least = slices.Min(series)
			where = plural(s.Particles[i], "particle") + " in " + place(job.table, i, slices.Index(series, least))
		}
	}
	return least, where
}

func (o *outcome) warn(g *globals, format string, args ...any) {
	o.warnings = append(o.warnings, fmt.Sprintf(format, args...))
	g.note("Warning: "+format, args...)
}
