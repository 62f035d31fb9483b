package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
)

type sampleCommand struct {
	Checkpoint string `arg:"" optional:"" default:"mote-run" help:"A folder that mote or diffusers wrote (default: ${default})."`
	N          *int   `name:"n" short:"n" placeholder:"N" help:"Number of images (default: 64, or as many as --noise has)."`
	solverFlags
	Class    *int     `placeholder:"K" help:"Class of every image (default: image i has class i mod K)."`
	Guidance *float64 `placeholder:"W" help:"Weight of classifier-free guidance; 1, the default, is none."`
	Noise    string   `placeholder:"START.npy" help:"Starting noise, float32 [N,C,H,W]."`
	Batch    *int     `placeholder:"N" help:"Most images at once. It does not change them."`
	Out      string   `placeholder:"PATH" help:"grid.png, images.npy, denoising.gif or DIR/ (default: a new samples*.png)."`
	Plot     string   `placeholder:"FILE" help:"Also draw the first batch to this .png or .svg."`
}

func (sampleCommand) Help() string {
	return "Examples:\n\n\tmote sample mote-run --n 100 --guidance 2 --out digits.png\n\tmote sample mote-run --class 7 --n 16 --out sevens.gif"
}

func (c *sampleCommand) Run(ctx context.Context, g *globals) (err error) {
	options, err := c.options(g)
	if err != nil {
		return err
	}
	model, err := diffusion.Load(c.Checkpoint)
	if err != nil {
		return err
	}
	if options.Solver, err = options.Resolve(model.Schedule); err != nil {
		return asUsage(err)
	}
	steps, err := options.StepCount(model.Schedule)
	if err := cmp.Or(options.Check(model), err); err != nil {
		return asUsage(err)
	}
	if channels := model.UNet.InChannels; c.Plot != "" && !datasets.IsPicture(channels) {
		return usagef("--plot cannot draw images of %d channels: leave it out", channels)
	}
	size := model.UNet.SampleSize
	device, err := g.open(float64(model.Weights.Count()) * float64(size.Height*size.Width) * float64(options.Count) * float64(steps))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	out, err := c.createOutput(model, &options, steps)
	if err != nil {
		return err
	}
	defer out.Discard()

	began, bar := time.Now(), g.progress(0)
	options.Progress = func(done, total int) {
		bar.show(float64(done)/float64(total), "", float64(done)/float64(steps), "images")
	}
	sampler, err := diffusion.NewSampler(device, model, options)
	if err != nil {
		return err
	}
	defer sampler.Close()
	g.note("Drawing %s in %s, on %v", plural(options.Count, "image"), describeSolver(options.Solver, steps), device)
	var first *tensor.Dense
	err = sampler.Stream(ctx, func(batch *tensor.Dense) error {
		if first == nil {
			first = batch.Clone().(*tensor.Dense)
		}
		return out.Write(batch)
	})
	if bar.finish(); err != nil {
		return err
	}
	if err := out.Commit(); err != nil {
		return err
	}
	if err := c.plot(first, model); err != nil {
		return fmt.Errorf("%s is written, but not the plot: %w", c.Out, err)
	}
	took := time.Since(began)
	return g.report(
		map[string]any{"out": c.Out, "device": device.String(), "images": options.Count, "sampler": options.Method, "steps": steps, "seconds": took.Seconds()},
		fmt.Sprintf("Wrote %s to %s in %v.", plural(options.Count, "image"), c.Out, took.Round(time.Second/100)))
}

func (c *sampleCommand) options(g *globals) (o diffusion.SampleOptions, err error) {
	o = diffusion.SampleOptions{
		Count: valueOr(c.N, 64), Class: c.Class, Guidance: c.Guidance, Seed: g.seed(), Batch: valueOr(c.Batch, 0),
		Solver: c.solver(),
	}
	if c.Plot != "" && filepath.Clean(c.Plot) == filepath.Clean(c.Out) {
		return o, usagef("--plot and --out both name %s", c.Out)
	}
	if err := cmp.Or(positive("--n", c.N), c.check(), positive("--batch", c.Batch), checkPlot(c.Plot)); err != nil || c.Noise == "" {
		return o, err
	}
	if sameFile(c.Noise, c.Out) {
		return o, usagef("--out would replace the noise in %s: name another file", c.Noise)
	}
	if o.Noise, err = datasets.ReadFloats(c.Noise); err != nil {
		return o, err
	}
	if o.Noise.Dims() != 4 {
		return o, fmt.Errorf("%s has the shape %v, and noise must be [N,C,H,W]", c.Noise, o.Noise.Shape())
	}
	o.Count = valueOr(c.N, o.Noise.Shape()[0])
	return o, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (c *sampleCommand) createOutput(m *diffusion.Model, o *diffusion.SampleOptions, steps int) (datasets.Writer, error) {
	for i := 1; c.Out == ""; i++ {
		name := strings.Replace(fmt.Sprintf("samples-%d.png", i), "-1.", ".", 1)
		if _, err := os.Lstat(name); err != nil {
			c.Out = name
		}
	}
	shape, columns := m.Shape(o.Count), c.columns(m, o.Count)
	if !strings.EqualFold(filepath.Ext(c.Out), ".gif") {
		out, err := datasets.Create(c.Out, shape, columns)
		if errors.Is(err, datasets.ErrFormat) {
			err = usagef("--out %s must end in .png, .npy, .gif or a slash", c.Out)
		}
		return out, err
	}
	lastFrame := min(steps, 50)
	animation, err := datasets.NewAnimation(shape, columns, lastFrame+1)
	o.Watch = func(step, first int, batch *tensor.Dense) error {
		// Each frame shows the first step that reaches it.
		if frame := step * lastFrame / steps; step == 0 || frame > (step-1)*lastFrame/steps {
			return animation.Set(frame, first, batch)
		}
		return nil
	}
	return gifWriter{animation, c.Out}, cmp.Or(err, atomicfile.Probe(c.Out))
}

// columns gives each class a column, where the grid stays a pleasant shape.
func (c *sampleCommand) columns(m *diffusion.Model, count int) int {
	if k := m.Classes; c.Class == nil && k >= 5 && k <= 20 && count >= k && count <= 2*k*k {
		return k
	}
	return 0
}

func (c *sampleCommand) plot(images *tensor.Dense, m *diffusion.Model) error {
	if c.Plot == "" {
		return nil
	}
	grid, err := datasets.Grid(images, c.columns(m, images.Shape()[0]))
	if err != nil {
		return err
	}
	return chart.Picture(c.Plot, grid)
}

// gifWriter saves an animation whose frames were painted along the way.
type gifWriter struct {
	*datasets.Animation
	path string
}

func (gifWriter) Write(*tensor.Dense) error { return nil }
func (gifWriter) Discard()                  {}
func (w gifWriter) Commit() error           { return w.Save(w.path) }
