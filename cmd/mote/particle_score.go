package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/ssm/particle"
)

type particleScore struct {
	particleFlags
	checkFlags
	Repeats int    `default:"1" help:"Run each series this many times: the likelihoods are averaged, and the spread of their logs is reported."`
	Out     string `placeholder:"FILE" help:"Write the log-likelihoods to this .csv, .tsv, .npy or .npz."`
}

func (particleScore) Help() string {
	return "Example:\n\n\tmote particle score --model volatility.mote volatility.csv --repeats 20"
}

func (c *particleScore) Run(ctx context.Context, g *globals) error {
	err := cmp.Or(asUsage(config.Within("--repeats", c.Repeats, 1, particle.MaxRepeated)), (&resultFlags{Out: c.Out}).check(c.sources(c.Data)...))
	if err != nil {
		return err
	}
	return c.open(ctx, g, particleLoad{particles: particle.DefaultParticles, atOnce: float64(c.Repeats), runs: float64(c.Repeats)}, func(job *particleJob) error {
		job.options.Unchecked = c.Unchecked
		engine, err := particle.New(job.device, job.model, job.options)
		if err != nil {
			return err
		}
		bar := g.progress(0)
		r, err := engine.Repeat(ctx, job.batch, c.Repeats, showSteps(bar))
		if bar.finish(); err != nil {
			return err
		}
		o := job.outcome(g, r.Scores)
		if c.Repeats == 1 {
			return o.deliverScores(g, c.Out)
		}
		runs, spread := slices.Concat(r.Runs...), floats.Norm(r.Spreads, 2)
		o.fields["repeats"], o.fields["log_likelihood_sds"], o.fields["log_likelihood_sd"] = numbers(runs, c.Repeats), numbers(r.Spreads), finite(spread)
		if collapsed := floats.Count(func(x float64) bool { return math.IsInf(x, -1) }, runs); collapsed > 0 && r.Err() == nil {
			o.warn(g, "%d of %s collapsed, and count as a likelihood of 0: use more --particles", collapsed, plural(len(runs), "run"))
		}
		if err := o.deliverScores(g, c.Out); err != nil || g.JSON || finite(spread) == nil {
			return err
		}
		return g.report(nil, fmt.Sprintf("That is from the mean likelihood of %s. The log-likelihood of one run has a standard deviation of %.3g.", plural(c.Repeats, "run"), spread))
	})
}
