// Package posterior is the whole of mote mcmc in one call: from a formula and its data files to a summary, the draws' files
// and a plot. Package mcmc is the sampler alone, for a caller that has its data in memory.
package posterior

import (
	"context"
	"errors"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/session"
)

// Data is the files that give a formula its values: Stan's JSON, or tables.
type Data struct {
	Files []string
	datasets.FileOptions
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
	values, err := d.Read(ctx, s, append([]string{}, f.Needs()...))
	if err != nil {
		return *new(M), nil, err
	}
	model, err := bind(values)
	if err != nil && len(d.Files) == 0 && len(f.Required()) > 0 {
		err = advice.Errorf("%w (%v would give %s)", err, advice.Option("Data").To("FILE"), phrase.List(f.Required()))
	}
	return model, values, err
}

// Job is a posterior to sample.
type Job struct {
	session.Session
	Output
	Data    Data
	Init    string       // a file of Stan's JSON with a value for each parameter, where all the chains start
	Options mcmc.Options // Progress goes to the session, in place of theirs.
}

// Run runs the chains of the formula in the file Model. It returns the fit with an error if only the plot failed.
func (j Job) Run(ctx context.Context) (*Fit, error) {
	if err := outputs.Check(j.Out, j.Plot, append([]string{j.Model, j.Init}, j.Data.Files...)...); err != nil {
		return nil, err
	}
	f, err := formula.Load(j.Model)
	if err != nil {
		return nil, err
	}
	model, values, err := Bind(ctx, j.Session, j.Data, f, f.Bind)
	if err != nil {
		return nil, err
	}
	j.Warn(model.Warnings()...)
	o := j.Options.WithDefaults(model)
	if j.Init != "" {
		o.Start, err = readStart(ctx, j.Init, model)
		if err != nil {
			return nil, err
		}
	}
	j.Sampler, j.level = string(o.Sampler), model.Level
	return Record(j.Session, model.Names(), j.Output, o, func(o mcmc.Options) (*mcmc.Result, error) {
		device, err := j.Open(work(o, model.Dim(), values))
		if err != nil {
			return nil, err
		}
		result, err := mcmc.Run(ctx, device, model, o)
		if _, ok := errors.AsType[*mcmc.StartError](err); ok {
			err = advice.Errorf("%w, or give a start with %v", err, advice.Option("Init").To("FILE"))
		}
		return result, err
	})
}

func readStart(ctx context.Context, path string, model *formula.Model) ([][]float64, error) {
	values, err := tables.ReadVariables(ctx, path, model.Parameters())
	if err != nil {
		return nil, err
	}
	point, err := model.Unconstrain(values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return [][]float64{point}, nil
}

// work returns the size of a run, for the choice of a device.
func work(o mcmc.Options, dim int, values datasets.Variables) kernels.Work {
	const secondsOfParameter, secondsOfDatum = 1.3e-9, 2e-10
	evaluation := secondsOfParameter * float64(dim)
	for _, v := range values {
		evaluation += secondsOfDatum * float64(len(v.Values))
	}
	iterations := float64(o.Chains) * (float64(o.Warmup) + float64(o.Draws)*float64(o.Thin))
	return kernels.Work{
		Seconds: iterations * float64(o.EvaluationsEach(dim)) * evaluation,
		Lanes:   float64(o.Chains),
		Numbers: float64(o.Chains) * float64(o.Draws) * float64(dim),
	}
}
