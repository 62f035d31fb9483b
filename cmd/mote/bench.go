package main

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/mote/mote/bench"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
)

type benchCommand struct {
	Workloads []string `arg:"" optional:"" name:"workload" help:"train, sample, or by default both."`
	Model     string   `placeholder:"CONFIG.json" help:"A U-Net config, mnist-small (the default) or cifar-ddpm."`
	Batch     *int     `placeholder:"N" help:"Images in a step (default: 64)."`
	Length    *int     `placeholder:"N" help:"DDIM steps in each timed run of sample (default: 10)."`
	Profile   bool     `help:"Also give the share of a step that each kernel takes."`
	Plot      string   `placeholder:"FILE" help:"Draw the times to this .png or .svg."`
}

func (benchCommand) Help() string {
	return "Each figure is the median time of one step.\n\nExample:\n\n\tmote bench train --model cifar-ddpm --batch 8 --profile"
}

func (c *benchCommand) Run(ctx context.Context, g *globals) (err error) {
	if err := cmp.Or(positive("--batch", c.Batch), positive("--length", c.Length), checkPlot(c.Plot)); err != nil {
		return err
	}
	if c.Workloads == nil {
		c.Workloads = bench.Workloads()
	}
	for _, workload := range c.Workloads {
		if err := config.OneOf("the workload", workload, bench.Workloads()...); err != nil {
			return asUsage(err)
		}
	}
	device, err := g.open(math.Inf(1))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	options := bench.Options{Model: c.Model, Batch: valueOr(c.Batch, 0), Length: valueOr(c.Length, 0), Seed: g.seed(), Profile: c.Profile}
	var names []string
	var milliseconds []float64
	for _, workload := range c.Workloads {
		r, err := bench.Run(ctx, device, workload, options)
		if err != nil {
			return err
		}
		names, milliseconds = append(names, workload), append(milliseconds, 1000*r.Seconds)
		text := fmt.Sprintf("%-7s %9.2f ms a step   batch %d, %d parameters, on %s", workload, 1000*r.Seconds, r.Batch, r.Parameters, r.Device)
		for _, k := range r.Kernels {
			text += fmt.Sprintf("\n  %5.1f%%  %s ×%d", 100*k.Share, k.Kernel, k.Calls)
			names, milliseconds = append(names, workload+": "+k.Kernel), append(milliseconds, 1000*r.Seconds*k.Share)
		}
		if err := g.report(r, text); err != nil {
			return err
		}
	}
	if c.Plot == "" {
		return nil
	}
	return chart.Bars(c.Plot, device.String(), "milliseconds a step", names, milliseconds)
}
