package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanFit struct {
	kalmanFlags
	Method string   `placeholder:"NAME" help:"ml climbs the likelihood directly, and em by EM (default: ml for up to 40 parameters)."`
	Free   []string `placeholder:"PART" help:"The parts to estimate, or all that the model has and allows (default: the two noises, and a preset's control)."`
	Fix    []string `placeholder:"PART" help:"Parts to take out of those, and hold as they start."`
	fitFlags
}

func (kalmanFit) Help() string {
	return "One model is estimated from all the series, starting from --model or --preset. The parts are " + strings.Join(kalmanPartNames(), ", ") + ".\n\n" +
		"Example:\n\n\tmote kalman fit nile.csv --out nile.json\n\tmote kalman fit --model start.json data.csv --free all --fix observation --method em"
}

func kalmanPartNames() (names []string) {
	for _, part := range kalman.Parts() {
		names = append(names, string(part))
	}
	return names
}

func (c *kalmanFit) Run(ctx context.Context, g *globals) error {
	err := config.OneOf("--method", cmp.Or(c.Method, "ml"), "ml", "em")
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
		if err := oneStart(c.Model, len(job.models)); err != nil {
			return err
		}
		free := c.parts(job)
		if len(free) == 0 {
			return usagef("--fix leaves nothing to estimate: name more parts with --free")
		}
		if err := job.fit(ctx, g, &c.fitFlags, kalman.FitOptions{Free: free, Method: kalman.Method(c.Method)}); err != nil {
			return fmt.Errorf("%s: %w", c.Data, err)
		}
		model := job.fitted.Model
		if err := cmp.Or(saveModel(c.Out, model.Save), job.plot(ctx, c.Plot, "Smoothed", false, (*kalman.Engine).Smooth)); err != nil {
			return err
		}
		scores, err := job.Score(ctx, job.data)
		if err != nil {
			return err
		}
		o, err := job.outcome(g, scores)
		if err != nil {
			return err
		}
		o.fields["method"], o.fields["free"] = job.fitted.Method, free
		return o.deliverFit(g, c.Out, kalmanDescribe(model, free)+o.summary)
	})
}

// parts returns what to estimate.
func (c *kalmanFit) parts(job *kalmanJob) (free []kalman.Part) {
	for _, part := range kalman.Parts() {
		chosen := slices.Contains(c.Free, string(part)) || c.Free == nil && slices.Contains(job.free, part)
		chosen = chosen || slices.Contains(c.Free, "all") && kalmanCanFit(job.models[0], part)
		held := slices.Contains(c.Fix, string(part)) || part == kalman.ProcessScale && c.Free == nil && slices.Contains(c.Fix, string(kalman.ProcessNoise))
		if chosen && !held {
			free = append(free, part)
		}
	}
	return free
}

// kalmanCanFit reports whether --free all includes a part.
func kalmanCanFit(m kalman.Model, part kalman.Part) bool {
	switch part {
	case kalman.ProcessScale:
		return false
	case kalman.Transition, kalman.Observation, kalman.InitialMean, kalman.InitialCovariance:
		return !slices.Contains(m.Diffuse, true)
	}
	return kalmanPart(m, part) != nil
}

func (f *kalmanFlags) makePreset(g *globals, job *kalmanJob) error {
	table := job.table
	model, free, err := kalman.Preset(f.preset(), table.Series)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Data, err)
	}
	if table.Dim > 1 && table.Padded == 0 && f.Column == nil {
		g.note("Modelling the columns %s: choose others with --column", shortList(table.Columns))
	}
	if f.Input != nil {
		model.Control, free = mat.NewDense(len(model.States), len(f.Input), nil), append(free, kalman.Control)
	}
	job.models, job.free = []kalman.Model{model}, free
	return nil
}

// fit replaces the job's model with its estimate, and makes the engine.
func (job *kalmanJob) fit(ctx context.Context, g *globals, flags *fitFlags, options kalman.FitOptions) error {
	progress := g.progress(0)
	defer progress.finish()
	options.Limits = flags.limits(progress)
	fit, err := kalman.Fit(ctx, job.device, job.data, job.models[0], options)
	if err != nil {
		return placed(job.table, err)
	}
	job.fitted, job.models = &fit, []kalman.Model{fit.Model}
	job.Engine, err = kalman.New(job.device, fit.Model)
	return err
}

// kalmanPart returns a part as a matrix, or nil if the model lacks it.
func kalmanPart(m kalman.Model, part kalman.Part) *mat.Dense {
	vectors := map[kalman.Part][]float64{kalman.InitialMean: m.InitialMean, kalman.StateOffset: m.StateOffset, kalman.ObservationOffset: m.ObservationOffset}
	if vector := vectors[part]; len(vector) > 0 {
		return mat.NewDense(1, len(vector), vector)
	}
	return map[kalman.Part]*mat.Dense{kalman.Transition: m.Transition, kalman.Observation: m.Observation, kalman.ProcessNoise: m.ProcessNoise,
		kalman.ProcessScale: m.ProcessNoise, kalman.ObservationNoise: m.ObservationNoise, kalman.InitialCovariance: m.InitialCovariance, kalman.Control: m.Control}[part]
}

// kalmanDescribe shows the estimated parts to people.
func kalmanDescribe(m kalman.Model, parts []kalman.Part) string {
	var text strings.Builder
	for _, part := range parts {
		if part == kalman.ProcessScale {
			part = kalman.ProcessNoise
		}
		if values := kalmanPart(m, part); values != nil {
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
