package main

import (
	"cmp"
	"context"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/posterior"
)

// chainFlags is the flags of the commands that run Markov chains. Each sets the default of --draws.
type chainFlags struct {
	Chains int      `default:"4" help:"Chains to run at once."`
	Warmup *int     `placeholder:"N" help:"Iterations that tune the sampler, and are dropped (default: 1,000 times the default of --thin, or for nuts fewer once the chains mix)."`
	Draws  int      `default:"${draws}" help:"Draws to keep from each chain."`
	Thin   *int     `placeholder:"N" help:"Iterations for each draw that is kept (default: 1, but more for mala, metropolis and gibbs)."`
	Metric string   `enum:"auto,diagonal,dense" default:"auto" help:"The mass matrix that warm-up learns: auto, diagonal or dense."`
	Show   []string `placeholder:"NAME" help:"What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst)."`
	Plot   string   `placeholder:"FILE" help:"Draw densities and traces to this .png or .svg."`
}

// checkChains refuses what the library would take for a default, such as 0.
func (f *chainFlags) checkChains() error {
	return cmp.Or(
		advice.Within("Chains", f.Chains, 1, mcmc.MaxChains),
		advice.Within("Warmup", optional.Or(f.Warmup, 0), 0, mcmc.MaxIterations),
		advice.Within("Draws", f.Draws, 1, mcmc.MaxIterations),
		advice.Within("Thin", optional.Or(f.Thin, 1), 1, mcmc.MaxIterations/max(f.Draws, 1)),
	)
}

func (f *chainFlags) options(g *globals) mcmc.Options {
	o := mcmc.Options{Metric: mcmc.Metric(f.Metric), Chains: f.Chains, Draws: f.Draws, Thin: optional.Or(f.Thin, 0), Seed: g.seed()}
	if f.Warmup != nil {
		o.Warmup = cmp.Or(*f.Warmup, mcmc.NoWarmup)
	}
	return o
}

// modelFlags names a model and its data.
type modelFlags struct {
	Model string   `arg:"" help:"The posterior or density: a .mote formula, or a .stan program."`
	Data  []string `sep:"none" placeholder:"FILE" help:"The model's data: Stan's JSON or a table; - is standard input. Repeat it for several."`
	fileFlags
}

func (f *modelFlags) job(g *globals) posterior.Job {
	return posterior.Job{
		Session: g.session(), Output: posterior.Output{Model: f.Model, Keep: g.caller != nil}, Options: mcmc.Options{Seed: g.seed()},
		Data: posterior.Data{Files: f.Data, FileOptions: datasets.FileOptions(f.fileFlags)},
	}
}

type mcmcCommand struct {
	modelFlags
	Init       []string `sep:"none" placeholder:"FILE|R" help:"Start at these values of the parameters, in Stan's JSON, and look for no other mode; repeat it for each chain. A number R starts the unconstrained values within R of 0."`
	Sampler    string   `enum:"nuts,hmc,mala,metropolis,gibbs" default:"nuts" help:"One of nuts, hmc, mala, metropolis and gibbs."`
	chainFlags `set:"draws=1000"`
	Acceptance *float64 `placeholder:"P" help:"The target acceptance (default: the sampler's own). A higher one takes smaller steps."`
	Step       *float64 `placeholder:"SIZE" help:"The first step size, and with --warmup 0 the only one."`
	MaxDepth   int      `default:"10" help:"The depth limit: a trajectory doubles at most this many times."`
	Out        string   `placeholder:"DIR/|FILE" help:"Write the draws: a CmdStan CSV for each chain to a folder, or a .npy [chain,draw,parameter]."`
}

func (mcmcCommand) Help() string {
	return "Example:\n\n\tmote mcmc examples/eight_schools.mote --data examples/eight_schools.json --plot schools.png"
}

func (c *mcmcCommand) Run(ctx context.Context, g *globals) error {
	err := cmp.Or(c.checkChains(), advice.Within("MaxDepth", c.MaxDepth, 1, mcmc.MaxDepth),
		advice.Positive("Acceptance", c.Acceptance), advice.Positive("Step", c.Step))
	if err != nil {
		return err
	}
	o := c.options(g)
	o.Sampler, o.MaxDepth = mcmc.Sampler(c.Sampler), c.MaxDepth
	o.Acceptance, o.Step = optional.Or(c.Acceptance, 0), optional.Or(c.Step, 0)
	job := c.job(g)
	job.Init, job.Out, job.Plot, job.Show, job.Options = c.Init, c.Out, c.Plot, c.Show, o
	fit, err := job.Run(ctx)
	if fit == nil {
		return err
	}
	return cmp.Or(reportChains(g, fit, nil, ""), err)
}
