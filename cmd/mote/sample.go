package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/workflow"
	"github.com/mote/mote/internal/phrase"
)

type sampleCommand struct {
	Checkpoint string `arg:"" optional:"" help:"A folder that mote or diffusers wrote, a Hugging Face id, or builtin for a model of digits (default: mote-run if it exists, else builtin)."`

	imageFlags    `embed:""`
	solverFlags   `group:"Sampler"`
	editFlags     `group:"Editing"`
	observeFlags  `group:"Inverse problems"`
	pipelineFlags `group:"Stable Diffusion"`
}

type imageFlags struct {
	N           *int     `name:"n" short:"n" placeholder:"N" help:"Number of samples (default: 64, 1000 for points, one for each prompt of a pipeline, or as many as --noise has)."`
	Class       *string  `placeholder:"K" help:"Class of every image, by name or number (default: image i has class i mod K; floats follow the data's mix)."`
	Prompt      []string `sep:"none" placeholder:"TEXT" help:"What to draw, for a pipeline or a model trained on captions. Repeat it, and the images take the prompts in turn."`
	Negative    string   `placeholder:"TEXT" help:"What not to draw: guidance moves away from this prompt."`
	Embeddings  string   `placeholder:"FILE" help:"A .safetensors file of the prompts' CLIP or T5 embeddings, for a model that reads them."`
	TextEncoder string   `placeholder:"MODEL" help:"Where the text encoder that a run was trained with is, if it has moved."`
	Given       string   `placeholder:"SOURCE" help:"What a model of pairs sees: a picture, a folder or a .npy. The images take them in turn."`
	Guidance    *float64 `placeholder:"W" help:"Weight of classifier-free guidance; 1 is none (default: the model's own, which training sets to 2 if it has classes or captions)."`
	Noise       string   `placeholder:"START.npy" help:"Starting noise, float32 [N,C,H,W]; for a pipeline, its latents."`
	Batch       *int     `placeholder:"N" help:"Most images at once, on each rank. It does not change them."`
	Out         string   `placeholder:"PATH" help:"grid.png, images.npy, denoising.gif or DIR/; for floats a .npy, .csv, .tsv or plot (default: a new samples*.png, .npy or .csv, as the data was)."`
	Plot        string   `placeholder:"FILE" help:"Also draw the first samples to this .png or .svg."`
}

type solverFlags struct {
	Sampler    *diffusion.Method  `placeholder:"NAME" enum:"unipc,dpm++,ddim,ddpm,euler,euler-a,heun,pndm,lcm" help:"unipc, dpm++, ddim, ddpm, euler, euler-a, heun, pndm or lcm (default: unipc, or a pipeline's own)."`
	Steps      *int               `placeholder:"N" help:"Denoising steps (default: 15; 20 for ddim, euler and heun; all for ddpm; or a pipeline's own)."`
	Order      *int               `placeholder:"2" help:"Order of dpm++ or unipc, from 1 to 3."`
	Eta        *float64           `placeholder:"0" help:"Share of fresh noise in ddim or dpm++, from 0 to 1. Without --sampler it means ddim."`
	Spacing    *diffusion.Spacing `placeholder:"NAME" enum:"quadratic,spanning,logsnr,karras,trailing,leading,linspace" help:"Grid of timesteps: quadratic, spanning, logsnr or karras; or diffusers' trailing, leading or linspace, which without --sampler mean ddim."`
	Correctors *int               `placeholder:"0" help:"Langevin steps between one step and the next."`
	SNR        *float64           `name:"snr" placeholder:"0.3" help:"Signal-to-noise ratio of a Langevin step, which sets its size."`
}

type editFlags struct {
	Image       []string `sep:"none" placeholder:"FILE" help:"Start from this picture, or from the images in a .npy. Repeat it for several."`
	Strength    *float64 `placeholder:"S" help:"How far to stray from --image, from 0 to 1 (default: 0.4, or 0.8 for a pipeline; with --mask, 1)."`
	Mask        []string `sep:"none" placeholder:"FILE" help:"Repaint --image, or ignore --observed, where this picture or .npy is white. Repeat it for several."`
	Interpolate []uint64 `placeholder:"SEED" help:"Move through the images of these seeds, a row for each walk."`
	Frames      *int     `placeholder:"N" help:"Images in each walk of --interpolate (default: --n, or 8)."`
}

type pipelineFlags struct {
	Size       string   `placeholder:"N|WxH" help:"Size of the pictures, in multiples of 8 (default: that of --image, or the pipeline's own)."`
	Lora       []string `sep:"none" placeholder:"FILE[:WEIGHT]" help:"Merge this LoRA: a .safetensors file, a folder or a Hugging Face id. Repeat it for several."`
	VAE        string   `name:"vae" placeholder:"MODEL" help:"Take this autoencoder, a folder or an id, in place of a pipeline's own. For a run, where its own has moved."`
	PreviewVAE string   `name:"preview-vae" placeholder:"MODEL" help:"A tiny autoencoder for the frames of --out denoising.gif."`
	Tile       *int     `placeholder:"PIXELS" help:"Run the autoencoder in tiles of this side (default: 512, if the picture is over 1280x1024 or memory is short)."`
}

type observeFlags struct {
	Observed  string   `placeholder:"FILE" help:"Draw from the posterior given this measurement: a picture, a .npy or a table's row. NaN is not observed."`
	Operator  string   `placeholder:"NAME" help:"What was measured: mask (the default), downsample:4, blur:2, or MATRIX.npy on the flattened example."`
	NoiseSD   *float64 `name:"noise-sd" placeholder:"S" help:"Deviation of the measurement's noise, in the data's units. Pixels run from -1 to 1."`
	Particles *int     `placeholder:"N" help:"Particles in each filter; 1 is plain guidance (default: 16, or 1024 for examples of up to 64 values)."`
}

func (sampleCommand) Help() string {
	return "Examples:\n\n\tmote sample\n\tmote sample mote-run --n 100 --out digits.png\n\tmote sample mote-run --class 7 --n 16 --out sevens.gif\n" +
		"\tmote sample stabilityai/sd-turbo --prompt 'a lighthouse at dusk' --out lighthouse.png\n" +
		"\tmote sample run --prompt 'a red seven' --guidance 3\n\tmote sample run --image photo.jpg --mask hole.png\n" +
		"\tmote sample --interpolate 1,2 --out walks.gif\n\tmote sample --observed small.png --operator downsample:4 --noise-sd 0.05 --plot posterior.png"
}

func (c *sampleCommand) Run(ctx context.Context, g *globals) error {
	job := workflow.SampleJob{
		Session:         g.session(),
		Ranks:           g.ranks,
		Checkpoint:      g.orDefaultRun(c.Checkpoint),
		Seed:            g.Seed,
		DrawOptions:     workflow.DrawOptions(c.imageFlags),
		SolverOptions:   workflow.SolverOptions(c.solverFlags),
		EditOptions:     workflow.EditOptions(c.editFlags),
		ObserveOptions:  workflow.ObserveOptions(c.observeFlags),
		PipelineOptions: workflow.PipelineOptions(c.pipelineFlags),
	}
	if g.caller != nil {
		job.Also = heldSamples
	}
	s, err := job.Run(ctx)
	if err != nil || s == nil {
		return err
	}
	if s.Posterior != nil {
		g.session().Warn(s.Posterior.Warnings...)
		result := struct {
			*workflow.Sampling
			Warnings []string `json:"warnings"`
		}{s, wordedAll(s.Posterior.Warnings)}
		return g.report(result, describePosterior(s, c.Plot != ""))
	}
	return g.report(s, fmt.Sprintf("Wrote %s to %s in %v.", phrase.Count(s.Images, s.Example), s.Out, duration(s.Seconds).Round(time.Second/100)))
}

func describePosterior(s *workflow.Sampling, plotted bool) string {
	const mostListed = 20
	p := s.Posterior
	text := fmt.Sprintf("Wrote %s to %s in %v.\nThe effective sample size was %.1f of %s at the end, and %.1f at its least.",
		phrase.Count(s.Images, "draw"), s.Out, duration(s.Seconds).Round(time.Second/100), p.Effective, phrase.Count(p.Particles, "particle"), p.LeastEffective)
	if tooMany := len(p.Shape) > 1 || len(p.Mean) > mostListed; tooMany && plotted {
		return text
	} else if tooMany {
		return text + flagged("\n--plot draws the posterior's mean and spread, and --json lists them.")
	}
	names, means, sds := p.Names, []float64{}, []float64{}
	for i, mean := range p.Mean {
		if p.Names == nil {
			names = append(names, fmt.Sprint(i))
		}
		means, sds = append(means, float64(mean)), append(sds, float64(p.SD[i]))
	}
	return text + "\n" + labelledTable("column", "%.6g", names, []string{"mean", "sd"}, means, sds)
}

// orDefaultRun returns the checkpoint that was named, or else the default run if it is there.
func (g *globals) orDefaultRun(named string) string {
	if _, err := os.Stat(defaultRun); err != nil || named != "" {
		return named
	}
	g.note("Using the model in %s", defaultRun)
	return defaultRun
}
