package latent

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/nn"
)

// OtherSampler is the kind of warning that the pipeline's own solver is not implemented, and another takes its place.
const OtherSampler advice.Kind = "other sampler"

// Options says what to draw. A zero field takes the pipeline's usual value, which [Pipeline.Resolve] fills in.
//
// The fields of SampleOptions are as there, but for these:
//
//   - Prompts are needed, and Count is their number if it is 0.
//   - A Guidance of at most 1 is none, as in diffusers.
//   - Noise holds latents, and sets the Size.
//   - An Edit has pictures and masks of the Size. It takes the last Strength of the steps, and at least one.
//   - Progress hears 0 when the steps begin.
//   - There are no classes, given examples, path or ranks.
type Options struct {
	diffusion.SampleOptions
	Size  nn.Size
	LoRAs []LoRA
	// Tile is the side of the autoencoder's tiles, as in [vae.VAE.Codec].
	Tile int
	// Preview, if set, decodes what Watch sees before the last step. A tiny autoencoder does that quickly.
	Preview *vae.VAE
	// Notify, if set, hears of the choices that are made for the caller.
	Notify func(advice.Warning)
}

func (o Options) notify(kind advice.Kind, format string, args ...any) {
	if o.Notify != nil {
		o.Notify(advice.Warnf(kind, format, args...))
	}
}

// Resolve returns the options with the pipeline's defaults filled in, or says why they cannot work.
func (p *Pipeline) Resolve(o Options) (_ Options, err error) {
	if o, err = p.resolveSolver(o); err != nil {
		return o, err
	}
	if o.Noise != nil && o.Noise.Dims() == 4 {
		shape, f := o.Noise.Shape(), p.VAE.Factor()
		o.Count, o.Size = cmp.Or(o.Count, shape[0]), cmp.Or(o.Size, nn.Size{Height: shape[2] * f, Width: shape[3] * f})
	}
	if o.Edit != nil && o.Edit.Pictures != nil && o.Edit.Pictures.Dims() == 4 {
		shape := o.Edit.Pictures.Shape()
		o.Count, o.Size = cmp.Or(o.Count, max(shape[0], len(o.Prompts))), cmp.Or(o.Size, nn.Size{Height: shape[2], Width: shape[3]})
	}
	o.Count, o.Size = cmp.Or(o.Count, len(o.Prompts)), cmp.Or(o.Size, p.Size())
	return o, p.check(o)
}

// resolveSolver takes the steps and guidance of diffusers' pipelines, and for distilled models those that their makers give.
func (p *Pipeline) resolveSolver(o Options) (_ Options, err error) {
	s, named := p.scheduler, o.Method != ""
	if !named {
		o.Method = s.method()
		if o.Eta != 0 && o.Method != diffusion.DPM && o.Order == 0 {
			o.Method = diffusion.DDIM
		}
		if lacking := s.lacking(); lacking != "" {
			o.notify(OtherSampler, "mote does not implement the scheduler's %s, so it samples with its own %s", lacking, o.Method)
		}
	}
	steps, guidance := 50, 7.5
	switch {
	case p.UNet.GuidanceFeatures > 0:
		steps, guidance = 4, 8.5
	case o.Method == diffusion.LCM:
		steps, guidance = 4, 1
	case p.isTurbo():
		steps, guidance = 1, 1
		if p.Size().Width >= 1024 { // as SDXL Lightning is
			steps = 4
		}
		if o.Edit != nil && o.Edit.Strength > 0 {
			steps = max(steps, turboSteps(o.Edit.Strength))
		}
		if o.Steps == 0 || o.Guidance == nil {
			o.notify(advice.Note, "The scheduler is that of a Turbo model, which needs few steps and no guidance")
		}
	case p.index.family() == xlFamily && !p.Inpaints():
		guidance = 5
	}
	if multistep(o.Method) && o.Method != s.method() {
		steps = min(steps, 25)
	}
	o.Steps, o.Guidance = cmp.Or(o.Steps, min(steps, s.Timesteps)), cmp.Or(o.Guidance, &guidance)
	o.Solver, err = s.resolve(o.Solver, named)
	return o, err
}

// turboSteps returns the fewest steps that have a level at a strength, or a little below it.
func turboSteps(strength float64) int {
	const taught, most = 4, 50 // A Turbo model was taught each quarter of the schedule.
	if strength >= 1-1.0/taught && strength < 1 {
		return taught
	}
	return int(min(math.Ceil(1/strength), most))
}

// isTurbo goes by the scheduler, since no config says that a model was distilled.
func (p *Pipeline) isTurbo() bool {
	s, m := p.scheduler, p.scheduler.method()
	return (m == diffusion.Euler || m == diffusion.EulerAncestral) && s.Spacing == diffusion.Trailing && s.Prediction == diffusion.PredictNoise
}

// guided reports whether the U-Net runs a second time, on the negative prompt.
func (p *Pipeline) guided(o Options) bool { return *o.Guidance > 1 && p.UNet.GuidanceFeatures == 0 }

func (p *Pipeline) check(o Options) error {
	const mostGuidance = 1000
	switch masked := o.Edit != nil && o.Edit.Masks != nil; {
	case len(o.Prompts) == 0:
		return advice.Errorf("this pipeline draws from text: say what to draw with %v", advice.Option("Prompt"))
	case o.Class != nil || o.Classes != nil || o.Given != nil || o.Path != nil:
		return errors.New("a latent pipeline takes no class, given examples or path: leave them out")
	case o.Ranks.Size() > 1:
		return errors.New("a latent pipeline runs in one process: start one for each seed, and not several ranks")
	case p.Inpaints() && !masked:
		return advice.Errorf("this pipeline was trained to inpaint: give it %v and %v", advice.Option("Image"), advice.Option("Mask"))
	case o.Negative != "" && p.UNet.GuidanceFeatures > 0:
		return errors.New("this model's guidance was distilled into it, so it takes no negative prompt: leave that out")
	case o.Negative != "" && !p.guided(o):
		return errors.New("a negative prompt acts only through guidance: give a guidance above 1")
	case o.Preview != nil && (o.Preview.Factor() != p.VAE.Factor() || channelsOf(o.Preview) != channelsOf(p.VAE)):
		return errors.New("the autoencoder for previews has other latents than the pipeline's: name one that was made for this model")
	}
	for _, e := range p.encoders {
		for _, prompt := range o.Prompts {
			if err := e.Check(prompt); err != nil {
				return err
			}
		}
		if err := e.Check(o.Negative); err != nil {
			return advice.Errorf("%v: %w", advice.Option("Negative"), err)
		}
	}
	latents, err := p.VAE.LatentSize(o.Size)
	if err == nil && !p.UNet.TakesAnySize() {
		err = p.UNet.CheckSize(latents)
	}
	if want := []int{o.Count, p.UNet.OutChannels, latents.Height, latents.Width}; err == nil && o.Noise != nil && !slices.Equal(o.Noise.Shape(), want) {
		err = fmt.Errorf("the noise must be latents of the shape %v, not %v", want, o.Noise.Shape())
	}
	return cmp.Or(err, p.checkEdit(o), p.VAE.CheckTile(o.Tile),
		advice.CheckRange("the guidance", *o.Guidance, 0, mostGuidance),
		(diffusion.SampleOptions{Count: o.Count, Batch: o.Batch, Walk: o.Walk, Noise: o.Noise}).Check(p.model(o, nil, nil)))
}

func (p *Pipeline) checkEdit(o Options) error {
	e := o.Edit
	switch {
	case e == nil:
		return nil
	case e.Pictures == nil:
		return errors.New("an edit needs pictures")
	}
	err := drawing.Check("the pictures", e.Pictures, channelsOf(p.VAE)[0], o.Size.Height, o.Size.Width, -1, 1)
	if e.Masks != nil {
		err = cmp.Or(err, drawing.Check("the masks", e.Masks, 1, o.Size.Height, o.Size.Width, 0, 1))
	}
	return cmp.Or(err, advice.CheckRange("the strength", e.Strength, 0, 1))
}

func channelsOf(v *vae.VAE) [2]int {
	image, latent := v.Channels()
	return [2]int{image, latent}
}

// model returns the U-Net as a model of latents. Without a network it serves only to check options.
func (p *Pipeline) model(o Options, network diffusion.Network, weights *nn.Weights) *diffusion.Model {
	f := p.VAE.Factor()
	return &diffusion.Model{
		Network: network, Weights: weights, Schedule: p.scheduler.schedule(o.Method),
		Example: []int{p.UNet.OutChannels, o.Size.Height / f, o.Size.Width / f}, Floats: true,
	}
}

// onLatents returns the options of that model's sampler, apart from any edit.
func (p *Pipeline) onLatents(o Options) (s diffusion.SampleOptions, err error) {
	s = diffusion.SampleOptions{Count: o.Count, Solver: o.Solver, Seed: o.Seed, Noise: o.Noise, Walk: o.Walk, Batch: o.Batch, Progress: o.Progress}
	strength, fromPicture := 1.0, false
	if o.Edit != nil { // Inpainting at full strength starts from pure noise.
		strength, fromPicture = o.Edit.Strength, o.Edit.Masks == nil || o.Edit.Strength < 1
	}
	s.Path, err = p.scheduler.path(o.Solver, strength, fromPicture)
	return s, err
}

// Steps returns how many steps resolved options take for each image, and how often the sampler runs the network in them.
func (p *Pipeline) Steps(o Options) (steps, runs int, err error) {
	s, err := p.onLatents(o)
	if err != nil {
		return 0, 0, err
	}
	runs, err = s.StepCount(p.model(o, nil, nil))
	return len(s.Path.Levels) - 1, runs, err
}

// images views values as a batch whose other dimensions are these.
func images(values []float32, channels int, size nn.Size) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(values)/channels/size.Height/size.Width, channels, size.Height, size.Width), tensor.WithBacking(values))
}

// each returns the values of each item of a batch.
func each(batch *tensor.Dense) [][]float32 {
	return slices.Collect(slices.Chunk(batch.Materialize().(*tensor.Dense).Float32s(), batch.Size()/batch.Shape()[0]))
}
