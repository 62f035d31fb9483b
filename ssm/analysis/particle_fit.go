package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/particle"
)

// FittedHeading starts a formula that [ParticleFit.Save] wrote.
const FittedHeading = "# mote particle fit has set the parameters to their posterior means.\n"

// ParticleFit is the posterior of a formula's parameters.
type ParticleFit struct {
	Chains   *posterior.Fit
	Estimate particle.Estimate
	Scores   particle.Scores // at the estimate's Point
	Fields   map[string]any  // what the filters add to the chains' findings, under their names in JSON
	Summary  string          // the same, for people

	job *particleJob
}

// Fit infers the parameters by particle marginal Metropolis-Hastings.
// It writes the draws and the plot that out asks for, and returns the fit with an error if only the plot failed.
func (p Particle) Fit(ctx context.Context, chains mcmc.Options, out posterior.Output) (*ParticleFit, error) {
	chains.Chains = cmp.Or(chains.Chains, mcmc.DefaultChains) // The files and the plot need the sizes beforehand.
	chains.Warmup = cmp.Or(chains.Warmup, mcmc.DefaultWarmup)
	chains.Draws = cmp.Or(chains.Draws, particle.DefaultDraws)
	chains.Thin = cmp.Or(chains.Thin, 1)
	chains.Seed = p.Seed
	iterations := float64(max(chains.Warmup, 0)) + float64(chains.Draws)*float64(chains.Thin)
	job, err := p.open(ctx, particleLoad{atOnce: float64(chains.Chains), runs: float64(chains.Chains) * iterations, fits: true})
	if err != nil {
		return nil, err
	}
	f := &ParticleFit{job: job}
	out.Model, out.Sampler = p.Model.Path, "pmmh"
	f.Chains, err = posterior.Record(p.Session, job.model.Prior.Names(), out, chains, func(o mcmc.Options) (*mcmc.Result, error) {
		err := f.sample(ctx, o)
		return f.Estimate.Result, err
	})
	if f.Chains == nil {
		return nil, err
	}
	f.Fields = map[string]any{"particles": f.Estimate.Particles, "log_likelihood_sd": f.Estimate.Noise,
		"log_likelihood": f.Scores.Total(), "log_likelihoods": f.Scores.LogLikelihoods, "log_likelihood_mcse": f.Scores.TotalError()}
	f.Summary = fmt.Sprintf("With %s, the estimated log-likelihood has a standard deviation of %.2f. At the posterior means it is %.1f.",
		phrase.Count(f.Estimate.Particles, "particle"), f.Estimate.Noise, f.Scores.Total())
	if f.Estimate.Modes != nil {
		f.Summary += " Those are the means of the heaviest mode."
	}
	return f, err
}

// sample runs the chains, and scores the data at their means.
func (f *ParticleFit) sample(ctx context.Context, chains mcmc.Options) (err error) {
	const repeats = 64 // The error of their mean is an eighth of one run's, which warm-up brings to about 1.
	job := f.job
	batch, options := job.batch(), job.Options
	f.Estimate, err = particle.Fit(ctx, job.device, batch, job.model, particle.FitOptions{Filters: options, Chains: chains})
	if _, failed := errors.AsType[*ssm.SeriesError](err); failed {
		return fmt.Errorf("no chain can start, since a filter fails at every point that was tried: %w", placed(job.table, err))
	} else if err != nil {
		return err
	}
	batch.Parameters, options.Particles = f.Estimate.Point, f.Estimate.Particles
	options.Unchecked = true // The spread of the runs gives the error.
	engine, err := particle.New(job.device, job.model, options)
	if err != nil {
		return err
	}
	runs, err := engine.Repeat(ctx, batch, min(repeats, max(particle.MaxRepeated/batch.Count(), 1)), nil)
	if failure := runs.Err(); failure != nil {
		warning := advice.Warnf(ssm.Degenerate, "The model fails at its posterior means, in %v.", placed(job.table, failure))
		f.Estimate.Warnings = append(f.Estimate.Warnings, warning)
	}
	f.Scores = runs.Scores
	return err
}

// Save writes the formula with each parameter a constant, at its posterior mean.
func (f *ParticleFit) Save(path string) error {
	return saveFormula(path, FittedHeading, f.job.source, f.job.model.Parameters, f.Estimate.Point)
}

// saveFormula writes a formula under a heading, with values for the elements of its parameters.
func saveFormula(path, heading string, source *formula.Formula, names []string, point []float64) error {
	elements := map[string]string{}
	values := map[string]string{}
	for j, element := range names {
		name, index, indexed := strings.Cut(element, "[")
		separator, open, end := ", ", "[", "]"
		if _, col, isMatrix := strings.Cut(index, ","); isMatrix {
			open, end = "[[", "]]"
			if col == "1]" {
				separator = "], ["
			}
		} else if !indexed {
			open, end = "", ""
		}
		if elements[name] != "" {
			elements[name] += separator
		}
		elements[name] += strconv.FormatFloat(point[j], 'g', -1, 64)
		values[name] = open + elements[name] + end
	}
	fixed, err := source.Set(values)
	if err != nil {
		return err
	}
	return atomicfile.Save(path, func() ([]byte, error) { return []byte(heading + fixed.Text()), nil })
}
