package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/sampling/mcmc"
)

// chainFlags is the flags of the commands that run Markov chains. Each sets the default of --draws.
type chainFlags struct {
	Chains int      `default:"4" help:"Chains to run at once."`
	Warmup *int     `placeholder:"N" help:"Iterations of each chain that tune the sampler, and are dropped (default: 1,000 times the default of --thin)."`
	Draws  int      `default:"${draws}" help:"Draws to keep from each chain."`
	Thin   *int     `placeholder:"N" help:"Iterations for each draw that is kept (default: 1, but more for mala, metropolis and gibbs)."`
	Metric string   `enum:"auto,diagonal,dense" default:"auto" help:"The scales that warm-up learns: auto, diagonal or dense."`
	Show   []string `placeholder:"NAME" help:"What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst)."`
	Plot   string   `placeholder:"FILE" help:"Draw densities and traces to this .png or .svg."`
}

func (f *chainFlags) warmup() int { return valueOr(f.Warmup, mcmc.DefaultWarmup) }
func (f *chainFlags) thin() int   { return valueOr(f.Thin, 1) }

func (f *chainFlags) checkChains() error {
	return asUsage(cmp.Or(
		config.Within("--chains", f.Chains, 1, mcmc.MaxChains),
		config.Within("--warmup", f.warmup(), 0, mcmc.MaxIterations),
		config.Within("--draws", f.Draws, 1, mcmc.MaxIterations),
		config.Within("--thin", f.thin(), 1, mcmc.MaxIterations/max(f.Draws, 1)),
	))
}

// iterations counts those of all the chains.
func (f *chainFlags) iterations() float64 {
	return float64(f.Chains) * (float64(f.warmup()) + float64(f.Draws)*float64(f.thin()))
}

// chainJob is a run of chains, from its progress to its files and summary.
type chainJob struct {
	chainFlags
	model, sampler, out string
	maxDepth            int
	level               func(name string) string // the text that a name stands for; nil if none can
	// A sampler may add to the JSON, and to the end of the table.
	fields map[string]any
	remark string
}

// chainSampler completes the options, and runs the chains.
type chainSampler func(mcmc.Options) (*mcmc.Result, error)

func (c *chainJob) run(g *globals, names []string, sample chainSampler) error {
	shown, err := selectNames(names, c.Show)
	if err != nil {
		return err
	}
	var out *chains.Writer
	if c.out != "" {
		if out, err = c.createOut(g, names); err != nil {
			return err
		}
		defer func() { _ = out.Close() }()
	}
	var recorder *chart.Recorder
	recorded := shown.first(chart.MaxRecorded)
	if c.Plot != "" {
		recorder = chart.NewRecorder(recorded, c.Chains, c.Draws)
	}
	divergent := len(names) + slices.Index(mcmc.StatNames, "divergent__")
	result, err := c.sample(g, sample, func(b mcmc.Block) error {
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
		g.note("Warm-up found %s far below the others, weighed the mass where each was, and started again.", plural(result.Stranded, "chain"))
	}
	if err := c.report(g, result, shown); err != nil || recorder == nil {
		return err
	}
	return c.plot(recorder, result, recorded, len(shown))
}

func (c *chainJob) createOut(g *globals, names []string) (*chains.Writer, error) {
	out, err := chains.Create(c.out, chains.Layout{
		Chains: c.Chains, Draws: c.Draws, Names: names, Statistics: mcmc.StatNames,
		Model: strings.TrimSuffix(filepath.Base(c.model), filepath.Ext(c.model)), Sampler: c.sampler,
		Warmup: c.warmup(), Thin: c.thin(), MaxDepth: c.maxDepth, Seed: g.seed(),
	})
	if errors.Is(err, datasets.ErrFormat) {
		return nil, asUsage(err)
	}
	return out, err
}

func (c *chainJob) sample(g *globals, sample chainSampler, watch func(mcmc.Block) error) (*mcmc.Result, error) {
	bar := g.progress(0)
	defer bar.finish()
	return sample(mcmc.Options{
		Metric: mcmc.Metric(c.Metric), Chains: c.Chains, Warmup: cmp.Or(c.warmup(), mcmc.NoWarmup), Draws: c.Draws, Thin: c.thin(), Seed: g.seed(),
		Discard: true, Watch: watch, // the files and the plot take the draws as they come
		Progress: func(done, total int) {
			status := "sampling"
			if done < c.warmup() {
				status = "warm-up"
			}
			bar.show(float64(done)/float64(total), status, float64(done), "iterations")
		},
	})
}
