package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/ranks"
)

type sampleCommand struct {
	Checkpoint string   `arg:"" optional:"" help:"A folder that mote or diffusers wrote, or builtin for a model of digits (default: mote-run if it exists, else builtin)."`
	N          *int     `name:"n" short:"n" placeholder:"N" help:"Number of images (default: 64, or as many as --noise has)."`
	Class      *string  `placeholder:"K" help:"Class of every image, by name or number (default: image i has class i mod K)."`
	Prompt     []string `sep:"none" placeholder:"TEXT" help:"What to draw, for a model trained on captions. Repeat it, and the images take the prompts in turn."`
	Embeddings string   `placeholder:"FILE" help:"A .safetensors file of the prompts' CLIP or T5 embeddings, for a model that reads them."`
	Guidance   *float64 `placeholder:"W" help:"Weight of classifier-free guidance; 1 is none (default: the model's own, which training sets to 2 if it has classes or captions)."`
	Noise      string   `placeholder:"START.npy" help:"Starting noise, float32 [N,C,H,W]."`
	Batch      *int     `placeholder:"N" help:"Most images at once, on each rank. It does not change them."`
	Out        string   `placeholder:"PATH" help:"grid.png, images.npy, denoising.gif or DIR/ (default: a new samples*.png)."`
	Plot       string   `placeholder:"FILE" help:"Also draw the first 100 images to this .png or .svg."`

	solverFlags `group:"Sampler"`
	editFlags   `group:"Editing"`
}

func (sampleCommand) Help() string {
	return "Examples:\n\n\tmote sample\n\tmote sample mote-run --n 100 --out digits.png\n\tmote sample mote-run --class 7 --n 16 --out sevens.gif\n" +
		"\tmote sample run --prompt 'a red seven' --guidance 3\n\tmote sample run --image photo.jpg --mask hole.png\n\tmote sample --interpolate 1,2 --out walks.gif"
}

func (c *sampleCommand) Run(ctx context.Context, g *globals) (err error) {
	if !g.leads() {
		c.Out, c.Plot = "", ""
	}
	if err := cmp.Or(positive("--n", c.N), positive("--batch", c.Batch), positive("--frames", c.Frames), c.check(), c.checkOutputs()); err != nil {
		return err
	}
	if c.Checkpoint, err = ranks.Share(g.ranks, g.findCheckpoint(c.Checkpoint)); err != nil {
		return err
	}
	model, err := loadModel(c.Checkpoint, c.Embeddings)
	if err != nil {
		return err
	}
	options, err := c.options(ctx, g, model)
	if err != nil {
		return err
	}
	steps, err := options.StepCount(model.Schedule)
	if err != nil {
		return err
	}
	if channels := model.UNet.InChannels; c.Plot != "" && !drawing.Possible(channels) {
		return usagef("--plot cannot draw images of %d channels: leave it out", channels)
	}
	size := model.UNet.SampleSize
	device, err := g.open(float64(model.Weights.Count()) * float64(size.Height*size.Width) * float64(options.Count) * float64(steps))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	var out pictures.Writer
	if g.leads() {
		if c.Out == "" {
			var release func()
			if c.Out, release, err = atomicfile.Claim("samples.png"); err != nil {
				return err
			}
			defer release()
		}
		if out, err = c.createOutput(model, &options, steps); err != nil {
			return err
		}
		defer func() { _ = out.Close() }()
	}

	began, bar := time.Now(), g.progress(0)
	options.Progress = func(done, total int) {
		bar.show(float64(done)/float64(total), "", float64(done)/float64(steps), "images")
	}
	sampler, err := diffusion.NewSampler(device, model, options)
	if err != nil {
		return err
	}
	defer sampler.Close()
	g.note("Drawing %s in %s, on %v", plural(options.Count, "image"), describeSolver(options.Solver, steps), g.describe(device))
	if examples := prompts(model, options); c.Prompt == nil && examples != nil {
		g.note("There is no --prompt, so the images take these in turn: %s", quoteSome(examples))
	}
	var plotted []float32
	err = sampler.Stream(ctx, func(batch *tensor.Dense) error {
		if values := batch.Float32s(); c.Plot != "" {
			plotted = append(plotted, values[:min(len(values), mostPlotted*len(values)/batch.Shape()[0]-len(plotted))]...)
		}
		return out.Write(batch)
	})
	if bar.finish(); err != nil || !g.leads() {
		return err
	}
	if err := out.Commit(); err != nil {
		return err
	}
	if err := c.plot(plotted, model, options); err != nil {
		return fmt.Errorf("%s is written, but not the plot: %w", c.Out, err)
	}
	took := time.Since(began)
	return g.report(
		map[string]any{"out": c.Out, "device": device.String(), "images": options.Count, "sampler": options.Method, "steps": steps, "seconds": took.Seconds(), "ranks": g.ranks.Size()},
		fmt.Sprintf("Wrote %s to %s in %v.", plural(options.Count, "image"), c.Out, took.Round(time.Second/100)))
}

// options reads the flags and the files that they name, and fills in the defaults that suit the model.
func (c *sampleCommand) options(ctx context.Context, g *globals, m *diffusion.Model) (o diffusion.SampleOptions, err error) {
	o = diffusion.SampleOptions{Count: 64, Solver: c.solver(), Prompts: c.Prompt, Guidance: c.Guidance, Seed: g.seed(), Batch: valueOr(c.Batch, 0), Ranks: g.ranks}
	if o.Class, err = classNumber(c.Class, m.ClassNames); err != nil {
		return o, err
	}
	if o.Edit, err = c.edit(ctx, m); err != nil {
		return o, err
	}
	if o.Walk, err = c.walk(g, c.N); err != nil {
		return o, err
	}
	switch {
	case c.Noise != "":
		if o.Noise, err = pictures.ReadFloats(c.Noise); err != nil {
			return o, err
		}
		if o.Noise.Dims() != 4 {
			return o, fmt.Errorf("%s has the shape %v, and noise must be [N,C,H,W]", c.Noise, o.Noise.Shape())
		}
		o.Count = o.Noise.Shape()[0]
	case o.Walk != nil:
		o.Count = 8 * o.Walk.Frames
	case o.Edit != nil && o.Edit.Pictures.Shape()[0] > 1:
		o.Count = o.Edit.Pictures.Shape()[0]
	}
	o.Count = valueOr(c.N, o.Count)
	o.Solver, err = o.Resolve(m.Schedule)
	// A zero that was given overrules inpainting's defaults.
	if o.Eta = valueOr(c.Eta, o.Eta); valueOr(c.Correctors, 1) == 0 {
		o.Correctors, o.SNR = 0, valueOr(c.SNR, 0)
	}
	return o, asUsage(cmp.Or(err, o.Check(m)))
}
