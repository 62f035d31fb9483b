package analysis

import (
	"context"
	"fmt"
	"math"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm/particle"
)

// Wanted is what a particle filter tells of each step, beyond the moments.
type Wanted struct {
	Quantiles []float64 // their probabilities
	Paths     int       // of a smoother: whole trajectories of each series
	Cloud     bool      // keeps the particles of a lone series, so that its plot need not run it again
}

// Filter estimates the states, given the data so far: their "means", "standard_deviations" and "quantiles", with the
// "effective_sample_sizes" and the Monte Carlo errors, "mean_mcses".
func (p Particle) Filter(ctx context.Context, w Wanted) (*Result, error) {
	return p.posterior(ctx, w, false)
}

// Smooth is [Particle.Filter], given all the data. It may also draw "paths".
func (p Particle) Smooth(ctx context.Context, w Wanted) (*Result, error) {
	return p.posterior(ctx, w, true)
}

func (p Particle) posterior(ctx context.Context, w Wanted, smooths bool) (*Result, error) {
	title, pass, runs := "Filtered", (*particle.Engine).Filter, 1.0
	if smooths {
		title, pass, runs = "Smoothed", (*particle.Engine).Smooth, 8 // It costs about eight filters.
	}
	if err := advice.Within("Paths", w.Paths, 0, p.particles()); err != nil {
		return nil, err
	}
	job, err := p.open(ctx, particleLoad{atOnce: 1, runs: runs})
	if err != nil {
		return nil, err
	}
	wanted := particle.Wanted{Quantiles: w.Quantiles, Paths: w.Paths, Progress: p.Stage("steps", 1)}
	if w.Cloud && job.table.Count() == 1 { // The clouds of many series might not fit in memory.
		wanted.Cloud = job.cloudSize()
	}
	found, err := pass(job.engine, ctx, job.batch(), wanted)
	if err != nil {
		return nil, err
	}
	r := job.result(found.Scores, posteriorArrays(job.model.States, found, w)...)
	if w.Quantiles != nil {
		r.Fields["probabilities"] = w.Quantiles
	}
	if smooths {
		job.warnOfMerging(r, found)
	}
	r.plot = func(ctx context.Context, path string) (err error) {
		shown := found
		if wanted.Cloud == 0 {
			first := particle.Batch{Series: firstSeries(job.table.Series, 1), Inputs: firstSeries(job.table.Inputs, 1)}
			if shown, err = pass(job.engine, ctx, first, particle.Wanted{Cloud: job.cloudSize()}); err != nil {
				return err
			}
		}
		return plotClouds(path, title, job.table, r.States, shown.Cloud, shown.Means)
	}
	return r, nil
}

// warnOfMerging tells of a smoother whose paths have merged, which the filter's effective size does not show.
func (job *particleJob) warnOfMerging(r *Result, p particle.Posterior) {
	if least, where := job.tooFew(p.Scores, p.Variety); where != "" {
		r.warn(Rough, "the paths pass through only about %.0f of %s, so the smoothed states are rough: "+
			"use more %v, or moves with more noise", least, where, particlesOption)
	}
}

// cloudSize is the particles to draw at each step: enough for a smooth shade, unless that would pass 32 MB.
func (job *particleJob) cloudSize() int {
	const words, fewest, most = 1 << 22, 4, 4000
	return min(max(words/max(job.table.Len(0)*len(job.model.States), 1), fewest), most, job.particles())
}

// posteriorArrays overwrites the variances.
func posteriorArrays(names []string, p particle.Posterior, w Wanted) []datasets.Result {
	variances := p.Variances.Values
	deviations := fill(variances, func(i int) float64 { return math.Sqrt(variances[i]) })
	arrays := []datasets.Result{vectors("means", names, "", p.Means.Values), vectors("standard_deviations", names, "_sd", deviations)}
	if w.Quantiles != nil {
		quantiles := datasets.Result{Name: "quantiles", Shape: []int{len(names), len(w.Quantiles)}, Values: p.Quantiles.Values}
		for _, name := range names {
			for _, q := range w.Quantiles {
				quantiles.Columns = append(quantiles.Columns, fmt.Sprintf("%s_q%.12g", name, 100*q))
			}
		}
		arrays = append(arrays, quantiles)
	}
	arrays = append(arrays, scalars("effective_sample_sizes", "ess", p.Effective.Values))
	if w.Paths > 0 {
		paths := datasets.Result{Name: "paths", Shape: []int{w.Paths, len(names)}, Values: sideBySide(p.Paths, p.Means.Offsets, w.Paths).Values}
		for k := range w.Paths {
			paths.Columns = append(paths.Columns, phrase.Affixed("", names, fmt.Sprint("_path_", k+1))...)
		}
		arrays = append(arrays, paths)
	}
	return append(arrays, vectors("mean_mcses", names, "_mcse", p.MeanErrors.Values))
}
