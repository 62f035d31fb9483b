package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
)

type mcmcCommand struct {
	Model      string   `arg:"" help:"The posterior or density: a .mote formula."`
	Data       string   `placeholder:"FILE" help:"Values of the names that the formula does not define: Stan's JSON, CSV or TSV."`
	Sampler    string   `enum:"nuts,hmc,mala,metropolis,gibbs" default:"nuts" help:"One of nuts, hmc, mala, metropolis and gibbs."`
	Chains     int      `default:"4" help:"Chains to run at once."`
	Warmup     int      `default:"1000" help:"Iterations of each chain that tune the sampler, and are dropped."`
	Draws      int      `default:"1000" help:"Draws to keep from each chain."`
	Thin       int      `default:"1" help:"Iterations for each draw that is kept."`
	Metric     string   `enum:"auto,diagonal,dense" default:"auto" help:"The scales that warm-up learns: auto, diagonal or dense."`
	Acceptance *float64 `placeholder:"P" help:"The target acceptance (default: the sampler's own). A higher one takes smaller steps."`
	Step       *float64 `placeholder:"SIZE" help:"The first step size, and with --warmup 0 the only one."`
	MaxDepth   int      `default:"10" help:"The depth limit: a trajectory doubles at most this many times."`
	Show       []string `placeholder:"NAME" help:"What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst)."`
	Out        string   `placeholder:"DIR/|FILE" help:"Write the draws: a CmdStan CSV for each chain to a folder, or a .npy [chain,draw,parameter]."`
	Plot       string   `placeholder:"FILE" help:"Draw densities and traces to this .png or .svg."`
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
	return cmp.Or(asUsage(cmp.Or(
		config.Within("--chains", c.Chains, 1, mcmc.MaxChains),
		config.Within("--warmup", c.Warmup, 0, mcmc.MaxIterations),
		config.Within("--draws", c.Draws, 1, mcmc.MaxIterations),
		config.Within("--thin", c.Thin, 1, mcmc.MaxIterations/max(c.Draws, 1)),
		config.Within("--max-depth", c.MaxDepth, 1, mcmc.MaxDepth),
	)), positive("--step", c.Step), checkOutputs(c.Out, c.Plot, c.Model, c.Data))
}

func (c *mcmcCommand) options(g *globals) mcmc.Options {
	return mcmc.Options{
		Sampler: mcmc.Sampler(c.Sampler), Metric: mcmc.Metric(c.Metric),
		Chains: c.Chains, Warmup: cmp.Or(c.Warmup, mcmc.NoWarmup), Draws: c.Draws, Thin: c.Thin, MaxDepth: c.MaxDepth,
		Acceptance: valueOr(c.Acceptance, 0), Step: valueOr(c.Step, 0), Seed: g.seed(),
		Discard: true, // the files and the plot take the draws as they come
	}
}

// load returns the model, and how many numbers of data it has.
func (c *mcmcCommand) load(ctx context.Context, g *globals) (*formula.Model, int, error) {
	f, err := formula.Load(c.Model)
	if err != nil {
		return nil, 0, err
	}
	var data datasets.Variables
	if c.Data != "" {
		if data, err = datasets.ReadVariables(ctx, c.Data, append([]string{}, f.Needs()...)); err != nil {
			return nil, 0, err
		}
	}
	model, err := f.Bind(data)
	if err != nil && c.Data == "" && len(f.Needs()) > 0 {
		return nil, 0, fmt.Errorf("%w (--data FILE would give %s)", err, shortList(f.Needs()))
	} else if err != nil {
		return nil, 0, err
	}
	for _, warning := range model.Warnings() {
		g.note("Warning: %s", warning)
	}
	size := 0
	for _, v := range data {
		size += len(v.Values)
	}
	return model, size, nil
}

// work is the size of the job, for the choice of a device.
func (c *mcmcCommand) work(dim, data int) float64 {
	const fewestChains, workOfOne = 1024, 2000 // a GPU runs a chain on each thread, so it needs many
	if c.Chains < fewestChains {
		return 0
	}
	evaluations := map[string]int{"nuts": 16, "hmc": 16, "gibbs": dim}[c.Sampler]
	iterations := float64(c.Warmup) + float64(c.Draws)*float64(c.Thin)
	return workOfOne * float64(c.Chains) * iterations * float64(max(evaluations, 1)) * float64(dim+data)
}

func (c *mcmcCommand) createOut(g *globals, names []string) (*datasets.ChainWriter, error) {
	out, err := datasets.CreateChains(c.Out, datasets.ChainLayout{
		Chains: c.Chains, Draws: c.Draws, Names: names, Statistics: mcmc.StatNames,
		Model: strings.TrimSuffix(filepath.Base(c.Model), filepath.Ext(c.Model)), Sampler: c.Sampler,
		Warmup: c.Warmup, Thin: c.Thin, MaxDepth: c.MaxDepth, Seed: g.seed(),
	})
	if errors.Is(err, datasets.ErrFormat) {
		return nil, asUsage(err)
	}
	return out, err
}

func (c *mcmcCommand) Run(ctx context.Context, g *globals) error {
	if err := c.check(); err != nil {
		return err
	}
	model, data, err := c.load(ctx, g)
	if err != nil {
		return err
	}
	names := model.Names()
	shown, err := selectNames(names, c.Show)
	if err != nil {
		return err
	}
	var out *datasets.ChainWriter
	if c.Out != "" {
		if out, err = c.createOut(g, names); err != nil {
			return err
		}
		defer out.Discard()
	}
	var recorder *chart.Recorder
	recorded := shown.first(chart.MaxRecorded)
	if c.Plot != "" {
		recorder = chart.NewRecorder(recorded, c.Chains, c.Draws)
	}
	divergent := len(names) + slices.Index(mcmc.StatNames, "divergent__")
	result, err := c.sample(ctx, g, model, data, func(b mcmc.Block) error {
		if recorder != nil {
			recorder.Add(b.Values, b.Draws, b.Width, divergent)
		}
		if out != nil {
			return out.Write(b.Values)
		}
		return nil
	})
	if err == nil && out != nil {
		err = out.Commit()
	}
	if err != nil {
		return err
	}
	if result.Stranded > 0 {
		g.note("Warm-up moved %s from where the density is negligible, to join the others.", plural(result.Stranded, "chain"))
	}
	if err := c.report(g, result, shown); err != nil || recorder == nil {
		return err
	}
	return c.plot(recorder, result, recorded, len(shown))
}

func (c *mcmcCommand) sample(ctx context.Context, g *globals, model mcmc.Model, data int, watch func(mcmc.Block) error) (*mcmc.Result, error) {
	device, err := g.open(c.work(model.Dim(), data))
	if err != nil {
		return nil, err
	}
	defer func() { _ = device.Close() }()
	runtime.GOMAXPROCS(g.Threads) // the diagnostics and the files follow it; 0 changes nothing
	bar, options := g.progress(0), c.options(g)
	defer bar.finish()
	options.Watch, options.Progress = watch, func(done, total int) {
		status := "sampling"
		if done < c.Warmup {
			status = "warm-up"
		}
		bar.show(float64(done)/float64(total), status, float64(done), "iterations")
	}
	return mcmc.Run(ctx, device, model, options)
}
