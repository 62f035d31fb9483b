package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/particle"
)

type particleCommand struct {
	Score    particleScore    `cmd:"" help:"Estimate the log-likelihood of each series."`
	Filter   particleFilter   `cmd:"" help:"Estimate the states, given the data so far."`
	Smooth   particleSmooth   `cmd:"" help:"Estimate the states, given all the data."`
	Fit      particleFit      `cmd:"" help:"Infer the model's parameters, by particle marginal Metropolis-Hastings."`
	Simulate particleSimulate `cmd:"" help:"Draw series from a model."`
}

// formulaFlags says what the model is.
type formulaFlags struct {
	Model string `required:"" placeholder:"MODEL.mote" help:"The state-space model, as a formula."`
	constantFlags
}

// constantFlags gives a formula its values.
type constantFlags struct {
	Constants []string `name:"data" sep:"none" placeholder:"FILE" help:"Constants that the formula does not define: Stan's JSON, or a table in CSV, Parquet or .xlsx; - is standard input. Repeat it for several."`
	Set       []string `sep:"none" placeholder:"NAME=VALUE" help:"Fix a parameter or change a constant, as in rho=0.9 or b=[1,2]; repeat it for several."`
}

// sources returns the files that the model comes from, after some others.
func (f *formulaFlags) sources(others ...string) []string {
	return slices.Concat(others, []string{f.Model}, f.Constants)
}

func (f *formulaFlags) formula(g *globals) (analysis.Particle, error) {
	model := analysis.Models[*formula.Formula]{Path: f.Model}
	p := analysis.Particle{Session: g.session(), Seed: g.seed(), Model: model, Constants: f.Constants, Set: map[string]string{}}
	for _, setting := range f.Set {
		name, value, _ := strings.Cut(setting, "=")
		if strings.TrimSpace(value) == "" {
			return p, usagef("--set %s gives no value: write --set NAME=VALUE", setting)
		}
		p.Set[strings.TrimSpace(name)] = value
	}
	return p, nil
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

func (f *particleFlags) particle(g *globals, unchecked bool) (analysis.Particle, error) {
	p, err := f.formula(g)
	p.Data = f.data(f.Input)
	p.Options = particle.Options{Particles: optional.Or(f.Particles, 0), Scheme: particle.Scheme(f.Resample), Threshold: f.Threshold,
		Bootstrap: f.Bootstrap, Unchecked: unchecked}
	if !(f.Threshold > 0 && f.Threshold <= 1) {
		return p, usagef("--threshold must be above 0 and at most 1, not %v", f.Threshold)
	}
	return p, cmp.Or(advice.Within("Particles", optional.Or(f.Particles, 1), 1, particle.MaxParticles), err)
}

// checkFlags is the flags of the verbs that estimate their Monte Carlo error.
type checkFlags struct {
	Unchecked bool `help:"Estimate no Monte Carlo errors, and give a result even where the particles have collapsed."`
}

type particleScore struct {
	particleFlags
	checkFlags
	Repeats int `default:"1" help:"Run each series this many times: the likelihoods are averaged, and the spread of their logs is reported."`
	likelihoodFlags
}

func (c *particleScore) Run(ctx context.Context, g *globals) error {
	p, err := c.particle(g, c.Unchecked)
	if err != nil {
		return err
	}
	return c.deliver(ctx, g, c.sources(c.Data), func(ctx context.Context) (*analysis.Result, error) { return p.Score(ctx, c.Repeats) })
}

// particlePosterior is what filter and smooth share.
type particlePosterior struct {
	particleFlags
	checkFlags
	resultFlags
	Quantiles []string `default:"0.05,0.5,0.95" placeholder:"P" help:"The quantiles of each state, or none, which is faster (default: 0.05,0.5,0.95)."`
}

// wanted asks for no more than the output holds.
func (c *particlePosterior) wanted(paths int) (w analysis.Wanted, err error) {
	for _, text := range c.Quantiles {
		if text == "none" {
			continue
		}
		q, err := strconv.ParseFloat(text, 64)
		if err != nil || !(q >= 0 && q <= 1) {
			return w, usagef("--quantiles takes probabilities from 0 to 1, or none, and not %q", text)
		}
		if !outputs.HasEnding(c.Out, ".npy") && !slices.Contains(w.Quantiles, q) {
			w.Quantiles = append(w.Quantiles, q)
		}
	}
	w.Paths, w.Cloud = paths, c.Plot != ""
	if paths > 0 && outputs.HasEnding(c.Out, ".npy") {
		return w, usagef("a .npy holds only the means: write --paths to a .csv or .npz")
	}
	return w, nil
}

// particlePass is Filter or Smooth.
type particlePass func(analysis.Particle, context.Context, analysis.Wanted) (*analysis.Result, error)

func (c *particlePosterior) infer(ctx context.Context, g *globals, pass particlePass, paths int) error {
	w, err := c.wanted(paths)
	if err != nil {
		return err
	}
	p, err := c.particle(g, c.Unchecked)
	if err != nil {
		return err
	}
	return c.deliver(ctx, g, c.sources(c.Data), func(ctx context.Context) (*analysis.Result, error) { return pass(p, ctx, w) })
}

type particleFilter struct{ particlePosterior }

func (c *particleFilter) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, analysis.Particle.Filter, 0)
}

type particleSmooth struct {
	particlePosterior
	Paths int `placeholder:"N" help:"Also write this many whole trajectories of each series."`
}

func (c *particleSmooth) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, analysis.Particle.Smooth, c.Paths)
}

type particleSimulate struct {
	formulaFlags
	simulateFlags
	Inputs string `placeholder:"FILE" help:"The formula's inputs: a row for each step, the same for every series."`
	fileFlags
	timeFlags
}

func (c *particleSimulate) Run(ctx context.Context, g *globals) error {
	p, err := c.formula(g)
	if err != nil {
		return err
	}
	return c.simulate(ctx, g, c.sources(), tableIn(c.Inputs, c.fileFlags, c.timeFlags), p.Simulate)
}

type particleFit struct {
	particleFlags
	chainFlags `set:"draws=5000"`
	Out        []string `sep:"none" placeholder:"MODEL.mote|DIR/|FILE" help:"Write the model at its posterior means, or the draws as mote mcmc does; repeat it for both."`
}

// destinations returns where the model and the draws go.
func (c *particleFit) destinations() (model, draws string, err error) {
	for _, path := range c.Out {
		kind := &draws
		if outputs.HasEnding(path, ".mote") {
			kind = &model
		}
		if *kind != "" {
			return "", "", usagef("--out takes one model and one place for the draws, not both %s and %s", *kind, path)
		}
		*kind = path
		if err := outputs.Check(path, "", c.sources(c.Data)...); err != nil {
			return "", "", err
		}
	}
	if err := outputs.Check("", c.Plot, c.sources(c.Data)...); err != nil || model == "" {
		return model, draws, err
	}
	return model, draws, checkReplaceable(model, "a model that a fit wrote", func(path string) bool {
		text, _ := os.ReadFile(path)
		return bytes.HasPrefix(text, []byte(analysis.FittedHeading))
	})
}

func (c *particleFit) Run(ctx context.Context, g *globals) error {
	p, err := c.particle(g, false)
	if err := cmp.Or(c.checkChains(), err); err != nil {
		return err
	}
	modelOut, drawsOut, err := c.destinations()
	if err != nil {
		return err
	}
	fit, err := p.Fit(ctx, c.options(g), posterior.Output{Out: drawsOut, Plot: c.Plot, Show: c.Show, Keep: g.caller != nil})
	if errors.Is(err, datasets.ErrFormat) {
		return advice.Usagef("%w, or .mote for the model", err)
	} else if fit == nil {
		return err
	}
	for _, path := range g.modelFiles(modelOut) {
		if err := fit.Save(path); err != nil {
			return err
		}
	}
	if modelOut != "" {
		fit.Fields["out"] = modelOut
		fit.Summary += "\nWrote " + modelOut + "."
	}
	return errors.Join(reportChains(g, fit.Chains, fit.Fields, "\n"+fit.Summary), err)
}
