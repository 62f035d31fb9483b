// Package posterior is the whole of mote mcmc, optimize, predict, density and loo, each in one call: from a formula or a Stan program
// and its data files to a summary, the draws' files and a plot. Package mcmc is the sampler alone, for a caller that has its data in memory.
package posterior

import (
	"cmp"
	"context"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/session"
)

// Data is the files that give a model its values: Stan's JSON, or tables.
type Data struct {
	Files []string
	datasets.FileOptions
	Option advice.Option // that gives the files, for messages; "Data" if it is empty

	also []string // to read, beside what the model needs
}

// Read returns the wanted variables, or with nil all of them. It tells what was decided, such as the order of the rows.
func (d Data) Read(ctx context.Context, s session.Session, wanted []string) (datasets.Variables, error) {
	values, err := tables.ReadVariableFiles(ctx, d.Files, wanted, d.FileOptions)
	for _, note := range values.Notes() {
		s.Note("%s", note)
	}
	return values, err
}

// Bind reads the values that a formula needs, and gives them to bind, which is one of its methods.
func Bind[M any](
	ctx context.Context, s session.Session, d Data, f *formula.Formula, bind func(datasets.Variables) (M, error),
) (M, datasets.Variables, error) {
	return bindData(ctx, s, d, f, bind)
}

func bindData[M any](
	ctx context.Context, s session.Session, d Data, f source, bind func(datasets.Variables) (M, error),
) (M, datasets.Variables, error) {
	values, err := d.Read(ctx, s, append(append([]string{}, f.Needs()...), d.also...))
	if err != nil {
		return *new(M), nil, err
	}
	model, err := bind(values)
	if err != nil && len(d.Files) == 0 && len(f.Required()) > 0 {
		err = advice.Errorf("%w (%v would give %s)", err, cmp.Or(d.Option, "Data").To("FILE"), phrase.List(f.Required()))
	}
	return model, values, err
}

// Job is a posterior to sample, optimise or predict from.
type Job struct {
	session.Session
	Output
	Data Data
	// Init is files of Stan's JSON with values for some parameters: one where all the chains start, or one for each.
	// A lone number R starts each unconstrained value between -R and R.
	Init    []string
	Options mcmc.Options // Progress goes to the session, in place of theirs.
}

func (j Job) load(ctx context.Context, fitted *chains.Fitted) (*model, error) {
	if err := outputs.Check(j.Out, j.Plot, slices.Concat([]string{j.Model}, j.Init, j.Data.Files)...); err != nil {
		return nil, err
	}
	return load(ctx, j.Session, j.Model, j.Data, j.Options.Seed, fitted)
}

// Run runs the chains of the model in the file Model. It returns the fit with an error if only the plot failed.
func (j Job) Run(ctx context.Context) (*Fit, error) {
	m, err := j.load(ctx, nil)
	if err != nil {
		return nil, err
	}
	o := j.Options.WithDefaults(m.frontEnd)
	if o.Start, err = m.starts(ctx, j, o.Chains); err != nil {
		return nil, err
	}
	j.Sampler, j.level, j.fitted = string(o.Sampler), m.level, m.fitted
	return Record(j.Session, mcmc.Names(m.frontEnd), j.Output, o, func(o mcmc.Options) (*mcmc.Result, error) {
		iterations := float64(o.Warmup) + float64(o.Draws)*float64(o.Thin)
		device, err := m.open(j.Session, float64(o.Chains), iterations*float64(o.EvaluationsEach(m.frontEnd.Dim())), float64(o.Draws))
		if err != nil {
			return nil, err
		}
		result, err := mcmc.Run(ctx, device, m.frontEnd, o)
		return result, m.outcome(err)
	})
}
