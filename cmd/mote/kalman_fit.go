package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanFit struct {
	kalmanFlags
	Method   string   `placeholder:"NAME" help:"ml climbs the likelihood directly, and em begins with EM (default: ml for presets, and for up to 40 parameters)."`
	Free     []string `placeholder:"PART" help:"The parts to estimate, or all that the model has and allows (default: the two noises, and a preset's control)."`
	Fix      []string `placeholder:"PART" help:"Parts to take out of those, and hold as they start."`
	Each     bool     `help:"Fit each series by itself, from the one --model."`
	Restarts *int     `placeholder:"N" help:"Climb from this many starts, of which the first is the given one (default: 5, and more until two agree)."`
	fitFlags
}

func (kalmanFit) Help() string {
	return "A preset, or a --model with a list, fits each series by itself. A single --model is estimated from all the series together. The parts are " + strings.Join(kalmanPartNames(), ", ") + ".\n\n" +
		"Example:\n\n\tmote kalman fit nile.csv --out nile.json\n\tmote kalman fit --model start.json data.csv --free all --fix observation --method em"
}

func kalmanPartNames() (names []string) {
	for _, part := range kalman.Parts() {
		names = append(names, string(part))
	}
	return names
}

func (c *kalmanFit) Run(ctx context.Context, g *globals) error {
	if c.Pool && c.Each {
		return usagef("give --pool or --each, not both")
	}
	err := cmp.Or(config.OneOf("--method", cmp.Or(c.Method, "ml"), "ml", "em"), config.Within("--restarts", valueOr(c.Restarts, 1), 1, kalman.MaxStarts))
	for _, part := range c.Free {
		err = cmp.Or(err, config.OneOf("--free", part, append(kalmanPartNames(), "all")...))
	}
	for _, part := range c.Fix {
		err = cmp.Or(err, config.OneOf("--fix", part, kalmanPartNames()...))
	}
	holds := func(path string) bool { _, err := kalman.Load(path); return err == nil }
	if err := cmp.Or(asUsage(err), c.check("a linear Gaussian model", holds, c.Data, c.Model)); err != nil {
		return err
	}
	return c.open(ctx, g, true, func(job *kalmanJob) error {
		if c.Each && job.pool {
			job.models, job.pool = slices.Repeat(job.models, job.table.Count()), false
		}
		free := c.parts(job)
		if len(free) == 0 {
			return usagef("--fix leaves nothing to estimate: name more parts with --free")
		}
		options := kalman.FitOptions{Free: free, Method: kalman.Method(c.Method), Starts: valueOr(c.Restarts, 0)}
		if err := job.fit(ctx, g, &c.fitFlags, options); err != nil {
			return fmt.Errorf("%s: %w", c.Data, err)
		}
		return c.deliver(ctx, g, job, free)
	})
}

func (c *kalmanFit) deliver(ctx context.Context, g *globals, job *kalmanJob, free []kalman.Part) error {
	scores, err := job.fittedScores(ctx)
	if err != nil {
		return err
	}
	if len(job.fits) == 1 && job.fits[0].Failure != nil { // there is no model to write
		return fmt.Errorf("%s: %s", c.Data, job.fits[0].Failure.Reason)
	}
	save := job.models[0].Save
	if len(job.models) > 1 {
		save = func(path string) error { return kalman.SaveList(path, job.models) }
	}
	if err := saveModel(c.Out, save); err != nil {
		return err
	}
	if err := job.plot(ctx, c.Plot, "Smoothed", false, (*kalman.Engine).Smooth); err != nil {
		return err
	}
	o, err := job.outcome(g, scores)
	if err != nil {
		return err
	}
	o.fields["method"], o.fields["free"] = job.fits[0].Method, free
	if len(job.models) == 1 {
		return o.deliverFit(g, c.Out, kalmanDescribe(job.models[0], free)+o.summary)
	}
	if c.Out != "" {
		delete(o.fields, "models") // the file has them
	}
	return o.deliverFit(g, c.Out, job.describeEach()+o.summary)
}

// fittedScores returns those of each series under its fitted model.
func (job *kalmanJob) fittedScores(ctx context.Context) (scores ssm.Scores, err error) {
	if len(job.fits) < job.table.Count() {
		engine, err := kalman.New(job.device, job.models...)
		if err != nil {
			return scores, err
		}
		return engine.Score(ctx, job.data)
	}
	for _, fit := range job.fits {
		scores.LogLikelihoods, scores.Failures = append(scores.LogLikelihoods, fit.LogLikelihood), append(scores.Failures, fit.Failure)
	}
	return scores, nil
}

// parts returns what to estimate.
func (c *kalmanFit) parts(job *kalmanJob) (free []kalman.Part) {
	together := 1
	if job.pool {
		together = job.table.Count()
	}
	all := job.models[0].Estimable(together)
	for _, part := range kalman.Parts() {
		chosen := slices.Contains(c.Free, string(part)) || c.Free == nil && slices.Contains(job.free, part)
		chosen = chosen || slices.Contains(c.Free, "all") && slices.Contains(all, part)
		held := slices.Contains(c.Fix, string(part)) || part == kalman.ProcessScale && c.Free == nil && slices.Contains(c.Fix, string(kalman.ProcessNoise))
		if chosen && !held {
			free = append(free, part)
		}
	}
	return free
}

// fit replaces the job's models with their estimates.
func (job *kalmanJob) fit(ctx context.Context, g *globals, flags *fitFlags, options kalman.FitOptions) (err error) {
	progress := g.progress(0)
	defer progress.finish()
	options.Limits = flags.limits(progress)
	options.Done = func(series int) {
		progress.show(float64(series)/float64(job.table.Count()), "", float64(series), "series")
	}
	kalman.Name(job.models, job.table, job.pool)
	if job.pool {
		job.fits = make([]kalman.Estimate, 1)
		job.fits[0], err = kalman.Fit(ctx, job.device, job.data, job.models[0], options)
	} else {
		job.fits, err = kalman.FitEach(ctx, job.device, job.data, job.models, options)
	}
	job.models = kalman.Models(job.fits)
	return placed(job.table, err)
}

// describeEach has a line for each of the first series.
func (job *kalmanJob) describeEach() string {
	var text strings.Builder
	for i, fit := range job.fits[:min(len(job.fits), mostShown)] {
		if fit.Failure != nil {
			fmt.Fprintf(&text, "%s: failed\n", seriesName(job.table, i))
		} else {
			fmt.Fprintf(&text, "%s: log-likelihood %.10g; %s\n", seriesName(job.table, i), fit.LogLikelihood, kalmanNoises(fit.Model))
		}
	}
	if more := len(job.fits) - mostShown; more > 0 {
		fmt.Fprintf(&text, "and %d more, which --out and --json hold\n", more)
	}
	return text.String() + "\n"
}

// kalmanDescribe shows the estimated parts to people.
func kalmanDescribe(m kalman.Model, parts []kalman.Part) string {
	var text strings.Builder
	for _, part := range parts {
		if part == kalman.ProcessScale {
			part = kalman.ProcessNoise
		}
		if values := m.Part(part); values != nil {
			fmt.Fprintf(&text, "%s\n  %.6g\n\n", part, mat.Formatted(values, mat.Prefix("  "), mat.Squeeze(), mat.Excerpt(mostShown/4)))
		}
	}
	return text.String()
}

func kalmanNoises(m kalman.Model) string {
	variances := func(noise *mat.Dense) string {
		all := make([]string, noise.RawMatrix().Rows)
		for i := range all {
			all[i] = fmt.Sprintf("%.6g", noise.At(i, i))
		}
		return shortList(all)
	}
	return fmt.Sprintf("process variance %s; observation variance %s", variances(m.ProcessNoise), variances(m.ObservationNoise))
}
