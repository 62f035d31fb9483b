package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
)

type mcmcCommand struct {
	Model string   `arg:"" help:"The posterior or density: a .mote formula."`
	Data  []string `sep:"none" placeholder:"FILE" help:"Values of the names that the formula does not define: Stan's JSON or a table; - is standard input. Repeat it for several."`
	fileFlags
	Init       string `placeholder:"FILE" help:"Start every chain at these values of the parameters, in Stan's JSON, and look for no other mode."`
	Sampler    string `enum:"nuts,hmc,mala,metropolis,gibbs" default:"nuts" help:"One of nuts, hmc, mala, metropolis and gibbs."`
	chainFlags `set:"draws=1000"`
	Acceptance *float64 `placeholder:"P" help:"The target acceptance (default: the sampler's own). A higher one takes smaller steps."`
	Step       *float64 `placeholder:"SIZE" help:"The first step size, and with --warmup 0 the only one."`
	MaxDepth   int      `default:"10" help:"The depth limit: a trajectory doubles at most this many times."`
	Out        string   `placeholder:"DIR/|FILE" help:"Write the draws: a CmdStan CSV for each chain to a folder, or a .npy [chain,draw,parameter]."`
}

func (mcmcCommand) Help() string {
	return "Example:\n\n\tmote mcmc examples/eight_schools.mote --data examples/eight_schools.json --plot schools.png"
}

func (c *mcmcCommand) check() error {
	if a := valueOr(c.Acceptance, 0.5); !(a > 0 && a < 1) {
		return usagef("--acceptance must be between 0 and 1, not %v", a)
	}
	if math.IsInf(valueOr(c.Step, 1), 0) {
		return usagef("--step must be finite")
	}
	return cmp.Or(c.checkChains(), asUsage(config.Within("--max-depth", c.MaxDepth, 1, mcmc.MaxDepth)),
		positive("--step", c.Step), checkOutputs(c.Out, c.Plot, append([]string{c.Model, c.Init}, c.Data...)...))
}

// readData reads the files of --data, and says what was decided about them, such as the order of their rows.
func readData(ctx context.Context, g *globals, paths, wanted []string, o datasets.FileOptions) (datasets.Variables, error) {
	data, err := tables.ReadVariableFiles(ctx, paths, wanted, o)
	if err != nil {
		return nil, err
	}
	for _, note := range data.Notes() {
		g.note("%s", note)
	}
	return data, nil
}

// bindData gives a formula the values that it needs from the files of --data.
func bindData[M any](ctx context.Context, g *globals, f *formula.Formula, paths []string, o datasets.FileOptions, bind func(datasets.Variables) (M, error)) (model M, data datasets.Variables, err error) {
	if data, err = readData(ctx, g, paths, append([]string{}, f.Needs()...), o); err != nil {
		return model, nil, err
	}
	if model, err = bind(data); err != nil && len(paths) == 0 && len(f.Required()) > 0 {
		err = fmt.Errorf("%w (--data FILE would give %s)", err, shortList(f.Required()))
	}
	return model, data, err
}

// start returns the point of --init, if there is one.
func (c *mcmcCommand) start(ctx context.Context, model *formula.Model) ([][]float64, error) {
	if c.Init == "" {
		return nil, nil
	}
	values, err := tables.ReadVariables(ctx, c.Init, model.Parameters())
	if err != nil {
		return nil, err
	}
	point, err := model.Unconstrain(values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Init, err)
	}
	return [][]float64{point}, nil
}

// work is the size of the job, for the choice of a device.
func (c *mcmcCommand) work(dim int, data datasets.Variables) float64 {
	const fewestChains, workOfOne = 1024, 2000 // a GPU runs a chain on each thread, so it needs many
	if c.Chains < fewestChains {
		return 0
	}
	size := dim
	for _, v := range data {
		size += len(v.Values)
	}
	evaluations := map[string]int{"nuts": 16, "hmc": 16, "gibbs": dim}[c.Sampler]
	return workOfOne * c.iterations() * float64(max(evaluations, 1)) * float64(size)
}

func (c *mcmcCommand) Run(ctx context.Context, g *globals) error {
	if err := c.check(); err != nil {
		return err
	}
	f, err := formula.Load(c.Model)
	if err != nil {
		return err
	}
	model, data, err := bindData(ctx, g, f, c.Data, datasets.FileOptions(c.fileFlags), f.Bind)
	if err != nil {
		return err
	}
	for _, warning := range model.Warnings() {
		g.note("Warning: %s", warning)
	}
	start, err := c.start(ctx, model)
	if err != nil {
		return err
	}
	usual := mcmc.Options{Sampler: mcmc.Sampler(c.Sampler), Draws: c.Draws}.WithDefaults(model)
	c.Warmup, c.Thin = cmp.Or(c.Warmup, &usual.Warmup), cmp.Or(c.Thin, &usual.Thin)
	job := &chainJob{chainFlags: c.chainFlags, model: c.Model, sampler: c.Sampler, out: c.Out, maxDepth: c.MaxDepth, level: model.Level}
	return job.run(g, model.Names(), func(o mcmc.Options) (*mcmc.Result, error) {
		device, err := g.open(c.work(model.Dim(), data))
		if err != nil {
			return nil, err
		}
		defer func() { _ = device.Close() }()
		o.Sampler, o.MaxDepth, o.Acceptance, o.Step = mcmc.Sampler(c.Sampler), c.MaxDepth, valueOr(c.Acceptance, 0), valueOr(c.Step, 0)
		o.Start = start
		result, err := mcmc.Run(ctx, device, model, o)
		if _, ok := errors.AsType[*mcmc.StartError](err); ok {
			err = fmt.Errorf("%w, or give a start with --init FILE", err)
		}
		return result, err
	})
}
