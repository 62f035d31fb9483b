package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/particle"
)

// fittedHeading starts a model that a fit wrote, which alone a later fit may replace.
const fittedHeading = "# mote particle fit has set the parameters to their posterior means.\n"

type particleFit struct {
	particleFlags
	chainFlags `set:"draws=5000"`
	Out        []string `sep:"none" placeholder:"MODEL.mote|DIR/|FILE" help:"Write the model at its posterior means, or the draws as mote mcmc does; repeat it for both."`
}

func (particleFit) Help() string {
	return "Example:\n\n\tmote particle fit --model volatility_fit.mote volatility.csv --out fitted.mote --plot traces.png\n" +
		"\tmote particle smooth --model fitted.mote volatility.csv"
}

// outputs returns where the model and the draws go.
func (c *particleFit) outputs() (model, draws string, err error) {
	for _, path := range c.Out {
		kind := &draws
		if hasEnding(path, ".mote") {
			kind = &model
		}
		if *kind != "" {
			return "", "", usagef("--out takes one model and one place for the draws, not both %s and %s", *kind, path)
		}
		*kind = path
		err = cmp.Or(err, checkOutputs(path, "", c.sources(c.Data)...))
	}
	if err == nil && model != "" {
		err = checkReplaceable(model, "a model that a fit wrote", func(path string) bool {
			text, _ := os.ReadFile(path)
			return bytes.HasPrefix(text, []byte(fittedHeading))
		})
	}
	return model, draws, cmp.Or(err, checkOutputs("", c.Plot, c.sources(c.Data)...))
}

func (c *particleFit) Run(ctx context.Context, g *globals) error {
	modelOut, drawsOut, err := c.outputs()
	if err := cmp.Or(c.checkChains(), err); err != nil {
		return err
	}
	const likelyParticles = 256
	o, finish := c.chainFlags.options(g)
	o.Warmup, o.Thin = cmp.Or(o.Warmup, mcmc.DefaultWarmup), cmp.Or(o.Thin, 1)
	runs := float64(o.Chains) * (float64(o.Warmup) + float64(o.Draws)*float64(o.Thin))
	load := particleLoad{particles: likelyParticles, atOnce: float64(c.Chains), runs: runs, fits: true}
	return c.open(ctx, g, load, func(job *particleJob) error {
		var fields map[string]any
		var remark string
		out := posterior.Output{Model: c.Model, Sampler: "pmmh", Out: drawsOut, Plot: c.Plot, Show: c.Show}
		fit, err := posterior.Record(job.model.Prior.Names(), out, o, func(o mcmc.Options) (*mcmc.Result, error) {
			fitted, err := particle.Fit(ctx, job.device, job.batch, job.model, particle.FitOptions{Filters: job.options, Chains: o})
			if _, ok := errors.AsType[*ssm.SeriesError](err); ok {
				return nil, fmt.Errorf("no chain can start, since a filter fails at every point that was tried: %w", placed(job.table, err))
			} else if err != nil {
				return nil, err
			}
			scores, err := job.scoreAtMeans(ctx, fitted)
			if err != nil {
				return nil, err
			}
			if err := scores.Err(); err != nil {
				fitted.Warnings = append(fitted.Warnings, advice.Warnf("fails at means", "The model fails at its posterior means, in %v.", placed(job.table, err)))
			}
			fields = map[string]any{"particles": fitted.Particles, "log_likelihood_sd": finite(fitted.Noise),
				"log_likelihood": finite(scores.Total()), "log_likelihoods": numbers(scores.LogLikelihoods),
				"log_likelihood_mcse": finite(scores.TotalError())}
			remark = fmt.Sprintf("\nWith %s, the estimated log-likelihood has a standard deviation of %.2f. At the posterior means it is %.1f.",
				plural(fitted.Particles, "particle"), fitted.Noise, scores.Total())
			if fitted.Modes != nil {
				remark += " Those are the means of the heaviest mode."
			}
			if modelOut != "" {
				fields["out"], remark = modelOut, remark+"\nWrote "+modelOut+"."
				err = atomicfile.Save(modelOut, func() ([]byte, error) { return job.atMeans(fitted.Point) })
			}
			return fitted.Result, err
		})
		if errors.Is(err, datasets.ErrFormat) {
			return usagef("%w, or .mote for the model", err)
		}
		finish()
		if fit == nil {
			return err
		}
		return cmp.Or(reportChains(g, fit, fields, remark), err)
	})
}

func (job *particleJob) scoreAtMeans(ctx context.Context, fitted particle.Estimate) (particle.Repeated, error) {
	const repeats = 64
	b, o := job.batch, job.options
	b.Parameters = fitted.Point
	o.Particles, o.Unchecked = fitted.Particles, true // the spread of the runs gives the error
	engine, err := particle.New(job.device, job.model, o)
	if err != nil {
		return particle.Repeated{}, err
	}
	return engine.Repeat(ctx, b, min(repeats, max(particle.MaxRepeated/b.Count(), 1)), nil)
}

// atMeans returns the formula with each parameter a constant.
func (job *particleJob) atMeans(point []float64) ([]byte, error) {
	values := map[string]string{}
	for j, element := range job.model.Parameters {
		name, _, _ := strings.Cut(element, "[")
		mean := strconv.FormatFloat(point[j], 'g', -1, 64)
		if earlier, ok := strings.CutSuffix(values[name], "]"); ok {
			mean = earlier + ", " + mean + "]"
		} else if name != element {
			mean = "[" + mean + "]"
		}
		values[name] = mean
	}
	fixed, err := job.source.Set(values)
	if err != nil {
		return nil, err
	}
	return []byte(fittedHeading + fixed.Text()), nil
}
