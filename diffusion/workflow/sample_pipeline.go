package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/latent"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// PipelineOptions are for Stable Diffusion's pipelines: see docs/stable-diffusion.md.
type PipelineOptions struct {
	Size       string   // "512" or "512x768", with the width first.
	Lora       []string // A file, a folder or a Hugging Face id, with any :WEIGHT.
	VAE        string   // The folder or id of an autoencoder to take in place of the model's.
	PreviewVAE string   // That of one for the frames of a GIF.
	Tile       *int     // The side of the autoencoder's tiles, in pixels.
}

// PipelineSummary holds the settings that a pipeline may have chosen.
type PipelineSummary struct {
	Width    int               `json:"width"`
	Height   int               `json:"height"`
	Guidance float64           `json:"guidance"`
	Spacing  diffusion.Spacing `json:"spacing"`
}

// pipeline returns the checkpoint's files if it is a latent pipeline. For any other it returns nil, and refuses their options.
func (o SampleJob) pipeline(ctx context.Context) (*hub.Repo, error) {
	if info, err := os.Stat(o.Checkpoint); !isBuiltin(o.Checkpoint) && (err == nil && info.IsDir() || hub.IsID(o.Checkpoint)) {
		repo, err := openModel(ctx, o.Session, o.Checkpoint)
		if err != nil {
			return nil, err
		}
		if is, err := latent.Is(repo); is || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return repo, err
		}
	} else if !isBuiltin(o.Checkpoint) {
		return nil, nil //nolint:nilnil // Loading it says what is wrong.
	}
	return nil, refuseGiven("is for Stable Diffusion's pipelines, and this model is none", []given{
		{"Size", o.Size != ""}, {"Lora", o.Lora != nil}, {"PreviewVAE", o.PreviewVAE != ""}, {"Tile", o.Tile != nil},
	})
}

// given says whether an option was set.
type given struct {
	option option
	set    bool
}

func refuseGiven(why string, options []given) error {
	for _, g := range options {
		if g.set {
			return advice.Usagef("%v %s: leave it out", g.option, why)
		}
	}
	return nil
}

// runPipeline is [SampleJob.Run] for a latent pipeline.
func (o SampleJob) runPipeline(ctx context.Context, repo *hub.Repo) (_ *Sampling, err error) {
	began := time.Now()
	p, err := o.openPipeline(ctx, repo)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	options, err := o.pipelineOptions(ctx, p)
	if err != nil {
		return nil, err
	}
	if o.PreviewVAE != "" {
		if options.Preview, err = o.openVAE(ctx, o.PreviewVAE); err != nil {
			return nil, err
		}
		defer options.Preview.Close()
	}
	if options, err = p.Resolve(options); err != nil {
		return nil, advice.Usage(err)
	}
	steps, runs, err := p.Steps(options)
	if err != nil {
		return nil, err
	}
	const secondsOfOne = 2e-11 // multiplication
	device, err := o.Open(kernels.Work{Seconds: secondsOfOne * p.Work(options.Size) * float64(options.Count*runs)})
	if err != nil {
		return nil, err
	}
	drawn := picturesOf(p, options.Size)
	out, release, err := o.output(drawn, &options.SampleOptions, runs, pictures.Options{Bare: true, Parameters: o.parameters(options)})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, release()) }()

	if p.HasSafetyChecker() {
		o.Note("The pipeline's safety checker is not run, so its pictures are not filtered")
	}
	o.Note("Drawing %s of %v in %s of %s, at a guidance of %g, on %v",
		phrase.Count(options.Count, "image"), options.Size, phrase.Count(steps, "step"), options.Method, *options.Guidance, device)
	var stage func(done, total int)
	options.Progress = func(done, total int) {
		if done == 0 { // Any downloads had stages of their own.
			stage = o.Stage("steps", 1)
		}
		stage(done, total)
	}
	plot, decoded := samplePlot{path: o.Plot, model: drawn}, 0
	if err := p.Stream(ctx, device, options, func(picture *tensor.Dense) error {
		if decoded == 0 && options.Count > 1 {
			stage = o.Stage("images", 1)
		}
		if decoded++; options.Count > 1 {
			stage(decoded, options.Count)
		}
		plot.add(picture)
		return out.Write(picture)
	}); err != nil {
		return nil, err
	}
	if err := o.commit(out, plot, options.SampleOptions); err != nil {
		return nil, err
	}
	return &Sampling{
		Out: o.Out, Device: device.String(), Images: options.Count, Example: "image", Sampler: options.Method, Steps: runs,
		Seconds: time.Since(began).Seconds(), Ranks: 1,
		Pipeline: &PipelineSummary{options.Size.Width, options.Size.Height, *options.Guidance, options.Spacing},
	}, nil
}

func (o SampleJob) openPipeline(ctx context.Context, repo *hub.Repo) (_ *latent.Pipeline, err error) {
	if err := refuseGiven("is not for Stable Diffusion's pipelines", []given{
		{"Class", o.Class != nil}, {"Embeddings", o.Embeddings != ""}, {"TextEncoder", o.TextEncoder != ""},
		{"Given", o.Given != ""}, {"Observed", o.Observed != ""},
	}); err != nil {
		return nil, err
	}
	if o.PreviewVAE != "" && (!outputs.HasEnding(o.Out, ".gif") || o.Interpolate != nil) {
		return nil, advice.Usagef("%v draws the frames of the denoising: end %v in .gif", option("PreviewVAE"), option("Out"))
	}
	var autoencoder *hub.Repo
	if o.VAE != "" {
		if autoencoder, err = openModel(ctx, o.Session, o.VAE); err != nil {
			return nil, err
		}
	}
	return latent.Open(repo, autoencoder)
}

func (o SampleJob) openVAE(ctx context.Context, name string) (*vae.VAE, error) {
	repo, err := openModel(ctx, o.Session, name)
	if err != nil {
		return nil, err
	}
	return vae.Open(repo)
}

// picturesOf describes a pipeline's pictures as a model's, for reading and writing them.
func picturesOf(p *latent.Pipeline, size nn.Size) *diffusion.Model {
	channels, _ := p.VAE.Channels()
	return &diffusion.Model{Example: []int{channels, size.Height, size.Width}, Schedule: diffusion.DefaultSchedule()}
}

// pipelineOptions reads the files that the options name.
func (o SampleJob) pipelineOptions(ctx context.Context, p *latent.Pipeline) (r latent.Options, err error) {
	size, err := datasets.ParseSize(o.Size)
	if err = cmp.Or(advice.Usage(err), advice.Positive("Tile", o.Tile)); err != nil {
		return r, err
	}
	r = latent.Options{Size: nn.Size{Height: size.Height, Width: size.Width}, Tile: optional.Or(o.Tile, 0), Notify: o.Notify}
	r.Solver, r.Prompts, r.Negative, r.Guidance = o.solver(), o.Prompt, o.Negative, o.Guidance
	r.Count, r.Seed, r.Batch, r.Ranks = optional.Or(o.N, 0), optional.Or(o.Seed, 0), optional.Or(o.Batch, 0), o.Ranks
	if r.Walk, err = o.walk(); err != nil {
		return r, err
	}
	if r.Walk != nil {
		r.Count = cmp.Or(r.Count, r.Walk.Frames*len(r.Prompts))
	}
	if o.Noise != "" {
		if r.Noise, err = pictures.ReadFloats(o.Noise); err != nil {
			return r, err
		}
	}
	if o.Image != nil && o.Size == "" {
		if r.Size, err = o.sizeToEdit(ctx, p); err != nil {
			return r, err
		}
	}
	if r.Edit, err = o.edit(ctx, picturesOf(p, r.Size)); err != nil {
		return r, err
	}
	if r.Edit != nil {
		r.Edit.Strength = optional.Or(o.Strength, p.Strength(o.Mask != nil))
	}
	for _, name := range o.Lora {
		lora, err := o.findLoRA(ctx, name)
		if err != nil {
			return r, err
		}
		r.LoRAs = append(r.LoRAs, lora)
	}
	return r, nil
}

// sizeToEdit returns that of the first picture, or one near it that suits the pipeline.
func (o SampleJob) sizeToEdit(ctx context.Context, p *latent.Pipeline) (nn.Size, error) {
	path := o.Image[0]
	if outputs.HasEnding(path, ".npy") {
		images, err := pictures.ReadFloats(path)
		if err != nil || images.Dims() != 4 { // Reading it as pictures says what is wrong.
			return p.Size(), err
		}
		return nn.Size{Height: images.Shape()[2], Width: images.Shape()[3]}, nil
	}
	format, err := pictures.ReadFormat(ctx, path)
	if err != nil {
		return nn.Size{}, err
	}
	const mostArea = 2 // times the usual; far beyond it, a model repeats itself
	own, usual, scale := nn.Size{Height: format.Height, Width: format.Width}, p.Size(), 1.0
	if share := float64(own.Height) * float64(own.Width) / float64(usual.Height*usual.Width); share > mostArea {
		scale = 1 / math.Sqrt(share)
	}
	fit := func(side int) int { return max(int(scale*float64(side)+0.5)/p.VAE.Factor(), 1) * p.VAE.Factor() }
	size := nn.Size{Height: fit(own.Height), Width: fit(own.Width)}
	if size != own {
		o.Note("%s is %v, and is edited at %v: %v chooses another", path, own, size, option("Size"))
	}
	return size, nil
}

// findLoRA reads NAME[:WEIGHT]. A folder or an id holds the file under the name that diffusers or PEFT gives it.
func (o SampleJob) findLoRA(ctx context.Context, name string) (latent.LoRA, error) {
	lora := latent.LoRA{Path: name, Weight: 1}
	if _, err := os.Stat(name); err != nil {
		if at := strings.LastIndex(name, ":"); at > 1 { // Windows has one after a drive's letter.
			if lora.Weight, err = strconv.ParseFloat(name[at+1:], 64); err != nil {
				return lora, advice.Usagef("%v %s: the weight after the colon must be a number", option("Lora"), name)
			}
			lora.Path = name[:at]
		}
	}
	if info, err := os.Stat(lora.Path); !hub.IsID(lora.Path) && (err != nil || !info.IsDir()) {
		return lora, cmp.Or(err, outputs.Spare("LoRA", []string{lora.Path}, o.Out, o.Plot))
	}
	repo, err := openModel(ctx, o.Session, lora.Path)
	if err != nil {
		return lora, err
	}
	file := "pytorch_lora_weights.safetensors"
	if adapter := "adapter_model.safetensors"; !repo.Has(file) && repo.Has(adapter) {
		file = adapter
	}
	if lora.Path, err = repo.File(file); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: give the path of the LoRA's own file, once it is on the disk", err)
	}
	return lora, err
}
