package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/bench"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/kernels"
)

type benchCommand struct {
	Workloads []string `arg:"" optional:"" name:"workload" help:"train, sample, unet, vae, stationary, hmm_smooth, hmm_viterbi, hmm_fit, kalman, kalman_dense, kalman_arma, particle, metropolis, draw, sobol, nuts_eight_schools, nuts_kidiq, nuts, integrate_plain, integrate_sobol or diagnose (default: all the small ones that need no file, or with --model or --profile the first two)."`
	Model     string   `placeholder:"FILE" help:"A network's config, or mnist-small (the default), cifar-ddpm, dit-mnist or dit-s2; for unet and vae, a pipeline's folder (default: Stable Diffusion 1.5 with random weights); for nuts, a .mote formula or a .stan program."`
	Data      string   `placeholder:"FILE" help:"The data of nuts_kidiq (posteriordb's kidiq.json) or nuts."`
	Batch     *int     `placeholder:"N" help:"Images in a step (default: 64), series or Metropolis chains (1024), or NUTS chains (4)."`
	Length    *int     `placeholder:"N" help:"DDIM steps in each timed run of sample (default: 10), steps in a series or chain, or points."`
	Size      *int     `placeholder:"N" help:"States of an HMM (default: 16) or a Kalman filter (4), particles (8192), the side of the latents (64), or dimensions."`
	Memory    string   `enum:"pageable,pinned,kept" default:"pageable" help:"Where the data and results of an HMM or a Kalman filter lie: pageable, pinned, or kept on the GPU."`
	Profile   bool     `help:"Also give the share of a network's step that each kernel takes."`
	Plot      string   `placeholder:"FILE" help:"Draw the times to this .png or .svg."`
}

func (benchCommand) Help() string {
	return "Each figure is the median time of one step of a network, or of one call of the Go API.\n" +
		"hmm_fit runs 10 iterations of EM.\n\nExamples:\n\n" +
		"\tmote bench train --model cifar-ddpm --batch 8 --profile\n\tmote bench hmm_smooth kalman --batch 1 --length 1000000 --size 8\n" +
		"\tmote bench nuts_eight_schools --batch 256"
}

func (c *benchCommand) Run(ctx context.Context, g *globals) error {
	err := cmp.Or(advice.Positive("Batch", c.Batch), advice.Positive("Length", c.Length), advice.Positive("Size", c.Size),
		outputs.Check("", c.Plot))
	if err != nil {
		return err
	}
	if c.Workloads == nil {
		c.Workloads = slices.DeleteFunc(bench.Workloads(), func(w string) bool {
			return w == "nuts" || w == "nuts_kidiq" && c.Data == "" || slices.Contains(bench.LatentWorkloads(), w)
		})
		if c.Model != "" || c.Profile {
			c.Workloads = bench.UNetWorkloads()
		}
	}
	for _, workload := range c.Workloads {
		if err := advice.CheckChoice("the workload", workload, bench.Workloads()...); err != nil {
			return advice.Usage(err)
		}
	}
	device, err := g.device(kernels.Work{Seconds: math.Inf(1)})
	if err != nil {
		return err
	}
	options := bench.Options{
		Model: c.Model, Data: c.Data, Seed: g.seed(), Profile: c.Profile, Memory: bench.Memory(c.Memory),
		Batch: optional.Or(c.Batch, 0), Length: optional.Or(c.Length, 0), Size: optional.Or(c.Size, 0),
	}
	var names []string
	var milliseconds []float64
	for _, workload := range c.Workloads {
		r, err := bench.Run(ctx, device, workload, options)
		if err != nil {
			return err
		}
		names, milliseconds = append(names, workload), append(milliseconds, 1000*r.Seconds)
		text := fmt.Sprintf("%-18s %9.2f ms a step   batch %d, %d parameters, on %s", workload, 1000*r.Seconds, r.Batch, r.Parameters, r.Device)
		if r.Size > 0 {
			text = fmt.Sprintf("%-18s %9.2f ms a call   batch %d, length %d, size %d, on %s", workload, 1000*r.Seconds, r.Batch, r.Length, r.Size, r.Device)
		}
		if r.ESSPerSecond > 0 {
			text += fmt.Sprintf("; %.0f effective draws a second", r.ESSPerSecond)
		}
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
	return chart.Bars(c.Plot, device.String(), "milliseconds", names, milliseconds)
}
