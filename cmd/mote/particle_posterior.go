package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/ssm/particle"
)

// particlePosterior is what filter and smooth share.
type particlePosterior struct {
	particleFlags
	checkFlags
	resultFlags
	Quantiles []string `default:"0.05,0.5,0.95" placeholder:"P" help:"The quantiles of each state, or none, which is faster (default: 0.05,0.5,0.95)."`
}

// particlePass is the engine's Filter or Smooth.
type particlePass func(*particle.Engine, context.Context, particle.Batch, particle.Wanted) (particle.Posterior, error)

// wanted asks for no more than the output holds.
func (c *particlePosterior) wanted(paths int) (w particle.Wanted, err error) {
	for _, text := range c.Quantiles {
		if text == "none" {
			continue
		}
		q, err := strconv.ParseFloat(text, 64)
		if err != nil || !(q >= 0 && q <= 1) {
			return w, usagef("--quantiles takes probabilities from 0 to 1, or none, and not %q", text)
		}
		if !hasEnding(c.Out, ".npy") && !slices.Contains(w.Quantiles, q) {
			w.Quantiles = append(w.Quantiles, q)
		}
	}
	if w.Paths = paths; paths > 0 && hasEnding(c.Out, ".npy") {
		return w, usagef("a .npy holds only the means: write --paths to a .csv or .npz")
	}
	return w, nil
}

func (c *particlePosterior) infer(ctx context.Context, g *globals, smooths bool, paths int) error {
	w, err := c.wanted(paths)
	if err := cmp.Or(err, c.check(c.sources(c.Data)...)); err != nil {
		return err
	}
	title, pass, runs := "Filtered", particlePass((*particle.Engine).Filter), 1.0
	if smooths {
		title, pass, runs = "Smoothed", (*particle.Engine).Smooth, 8
	}
	return c.open(ctx, g, particleLoad{particles: particle.DefaultParticles, atOnce: 1, runs: runs}, func(job *particleJob) error {
		if err := config.Within("--paths", paths, 0, job.particles()); err != nil {
			return asUsage(err)
		}
		job.options.Unchecked = c.Unchecked
		engine, err := particle.New(job.device, job.model, job.options)
		if err != nil {
			return err
		}
		bar, alone := g.progress(0), job.table.Count() == 1
		if w.Progress = showSteps(bar); c.Plot != "" && alone {
			w.Cloud = job.cloudSize()
		}
		p, err := pass(engine, ctx, job.batch, w)
		shown := p
		if err == nil && c.Plot != "" && !alone { // the clouds of all the series might not fit in memory
			first := particle.Batch{Series: firstSeries(job.batch.Series, 1), Inputs: firstSeries(job.batch.Inputs, 1)}
			shown, err = pass(engine, ctx, first, particle.Wanted{Cloud: job.cloudSize()})
		}
		if bar.finish(); err != nil {
			return err
		}
		if err := plotClouds(c.Plot, title, job.table, job.model.States, shown.Cloud, shown.Means); err != nil {
			return err
		}
		o := job.outcome(g, p.Scores, particleResults(job.model.States, p, w)...)
		if w.Quantiles != nil {
			o.fields["probabilities"] = w.Quantiles
		}
		if smooths {
			job.judgePaths(g, o, p)
		}
		return o.deliver(g, c.Out)
	})
}

// judgePaths warns of a smoother whose paths have merged, which the filter's effective size does not show.
func (job *particleJob) judgePaths(g *globals, o *outcome, p particle.Posterior) {
	if least, where := job.tooFew(p.Scores, p.Variety); where != "" {
		o.warn(g, "the paths pass through only about %.0f of %s, so the smoothed states are rough: "+
			"use more --particles, or moves with more noise", least, where)
	}
}

// cloudSize is the particles to draw at each step: many, unless the series is long.
func (job *particleJob) cloudSize() int {
	const words, fewest, most = 1 << 22, 4, 4000
	return min(max(words/max(job.table.Len(0)*len(job.model.States), 1), fewest), most, job.particles())
}

// plotClouds draws the first series: its states, above as much of its data as there is room for.
func plotClouds(path, title string, table *datasets.Table, states []string, cloud, means datasets.Series) error {
	if path == "" {
		return nil
	}
	all := panels(table, title, func(data chart.Panel, _, _ int) chart.CloudPanel { return chart.CloudPanel{Panel: data} })
	var hidden []chart.CloudPanel
	for d, name := range states[:min(len(states), chart.MaxPanels-1)] {
		panel := chart.CloudPanel{Panel: all[0].Panel, Mean: chart.Column(means.At(0), len(states), d)}
		if panel.YLabel = name; cloud.Dim > 0 {
			panel.Particles = chart.Column(cloud.At(0), len(states), d)
		}
		hidden = append(hidden, panel)
	}
	return chart.Clouds(path, append(hidden, all[:min(len(all), table.Dim)]...))
}

func particleResults(names []string, p particle.Posterior, w particle.Wanted) []datasets.Result {
	n, deviations := len(names), p.Variances.Values
	for i, variance := range deviations {
		deviations[i] = math.Sqrt(variance)
	}
	results := []datasets.Result{
		{Name: "means", Columns: names, Shape: []int{n}, Values: p.Means.Values},
		{Name: "standard_deviations", Columns: affixed("", names, "_sd"), Shape: []int{n}, Values: deviations},
	}
	if w.Quantiles != nil {
		quantiles := datasets.Result{Name: "quantiles", Shape: []int{n, len(w.Quantiles)}, Values: p.Quantiles.Values}
		for _, name := range names {
			for _, q := range w.Quantiles {
				quantiles.Columns = append(quantiles.Columns, fmt.Sprintf("%s_q%.12g", name, 100*q))
			}
		}
		results = append(results, quantiles)
	}
	results = append(results, datasets.Result{Name: "effective_sample_sizes", Columns: []string{"ess"}, Values: p.Effective.Values})
	if w.Paths > 0 {
		results = append(results, pathResults(names, p, w))
	}
	return append(results, datasets.Result{Name: "mean_mcses", Columns: affixed("", names, "_mcse"), Shape: []int{n}, Values: p.MeanErrors.Values})
}

func pathResults(names []string, p particle.Posterior, w particle.Wanted) datasets.Result {
	n := len(names)
	paths := datasets.Result{Name: "paths", Shape: []int{w.Paths, n}, Values: make([]float64, 0, len(p.Paths.Values))}
	for k := range w.Paths {
		paths.Columns = append(paths.Columns, affixed("", names, fmt.Sprint("_path_", k+1))...)
	}
	for i := range p.Means.Count() {
		for step := range p.Means.Len(i) {
			for k := range w.Paths {
				paths.Values = append(paths.Values, p.Paths.At(i*w.Paths + k)[step*n:][:n]...)
			}
		}
	}
	return paths
}

type particleFilter struct{ particlePosterior }

func (particleFilter) Help() string {
	return "Example:\n\n\tmote particle filter --model corridor.mote corridor.csv --plot corridor.png"
}

func (c *particleFilter) Run(ctx context.Context, g *globals) error { return c.infer(ctx, g, false, 0) }

type particleSmooth struct {
	particlePosterior
	Paths int `placeholder:"N" help:"Also write this many whole trajectories of each series."`
}

func (particleSmooth) Help() string {
	return "Example:\n\n\tmote particle smooth --model volatility.mote volatility.csv --paths 10 --out states.csv"
}

func (c *particleSmooth) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, true, c.Paths)
}
