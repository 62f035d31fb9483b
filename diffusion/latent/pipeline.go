package latent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/nn"
)

const unetFolder = "unet"

// Pipeline is a latent diffusion model with its text encoders, its autoencoder and its scheduler.
// It serves one goroutine at a time.
type Pipeline struct {
	UNet nn.UNetConfig
	VAE  *vae.VAE

	repo      *hub.Repo
	index     index
	params    []nn.Param // of the U-Net
	scheduler scheduler
	encoders  []encoder
}

// encoder is a text encoder, under its component's name.
type encoder struct {
	*text.Pretrained
	name string
}

// Open reads a pipeline's configs, its tokenizers and its autoencoder. Its other weights are fetched and mapped when it draws.
// If autoencoder is not nil, that model or pipeline gives the autoencoder.
func Open(repo, autoencoder *hub.Repo) (_ *Pipeline, err error) {
	p := &Pipeline{repo: repo}
	if p.index, err = component.Read(repo, indexFile, parseIndex); err != nil {
		return nil, err
	}
	if err := p.index.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", repo.Name, err)
	}
	if p.scheduler, err = component.Read(repo, "scheduler/scheduler_config.json", p.index.parseScheduler); err != nil {
		return nil, err
	}
	if p.UNet, err = component.Read(repo, unetFolder+"/config.json", parseUNet); err != nil {
		return nil, err
	}
	if p.params, err = p.UNet.Params(); err != nil {
		return nil, err
	}
	const leastSize = 2 // bytes of a weight
	if err := memory.Check("the U-Net of "+repo.Name, leastSize*int64(count(p.params))); err != nil {
		return nil, err
	}
	for _, ending := range []string{"", "_2"} {
		e := encoder{name: "text_encoder" + ending}
		if p.index.classes[e.name] == "" {
			continue
		}
		if e.Pretrained, err = text.OpenPretrained(repo, e.name, "tokenizer"+ending); err != nil {
			return nil, err
		}
		p.encoders = append(p.encoders, e)
	}
	if p.VAE, err = vae.Open(cmp.Or(autoencoder, repo)); err != nil {
		return nil, err
	}
	if err := p.checkComponents(); err != nil {
		p.Close()
		return nil, fmt.Errorf("%s: %w", repo.Name, err)
	}
	return p, nil
}

// parseUNet mends the sample_size that converters wrote before diffusers 0.9, as diffusers does.
func parseUNet(data []byte) (nn.UNetConfig, error) {
	c, err := nn.ParseUNetConfig(data)
	var notes struct {
		Version string `json:"_diffusers_version"`
	}
	_ = config.Peek(data, &notes) // It need not have one.
	var minor int
	if n, _ := fmt.Sscanf(notes.Version, "0.%d", &minor); n == 1 && minor < 9 && c.SampleSize.Height < 64 {
		c.SampleSize = nn.Size{Height: 64, Width: 64}
	}
	return c, err
}

// checkComponents says why the components cannot work together, if they cannot.
func (p *Pipeline) checkComponents() error {
	u, width, last := p.UNet, 0, p.encoders[len(p.encoders)-1]
	for _, e := range p.encoders {
		width += e.Width
	}
	_, channels := p.VAE.Channels()
	added := last.PooledWidth + len(p.sizes(nn.Size{}, true))*int(u.SizeFeatures)
	switch {
	case width != int(u.ContextWidth):
		return fmt.Errorf("the text's features are %d wide, and the U-Net's cross_attention_dim is %d", width, u.ContextWidth)
	case p.encoders[0].Tokens != last.Tokens:
		return fmt.Errorf("one text encoder reads %d tokens, and the other %d", p.encoders[0].Tokens, last.Tokens)
	case u.OutChannels != channels || u.InChannels != channels && !p.Inpaints():
		return fmt.Errorf("the autoencoder has %d latent channels, and the U-Net maps %d to %d", channels, u.InChannels, u.OutChannels)
	case u.ClassEmbeddings > 0:
		return errors.New("the U-Net has num_class_embeds, and this pipeline gives it no class")
	case u.SampleSize == nn.Size{}:
		return errors.New("the U-Net's config has no sample_size: add the size of its latents")
	case (u.AddedEmbedding == nn.TextTime) != (p.index.family() == xlFamily):
		return fmt.Errorf("only the U-Net of an XL pipeline has the addition_embed_type %s, and this is a %s", nn.TextTime, p.index.Class)
	case u.AddedEmbedding == nn.TextTime && !last.Projects():
		return fmt.Errorf(`the config of %s must have "architectures": ["CLIPTextModelWithProjection"], as %s has`, last.name, indexFile)
	case u.AddedEmbedding == nn.TextTime && added != int(u.AddedFeatures):
		return fmt.Errorf("the pooled text and the sizes make %d features, and projection_class_embeddings_input_dim is %d", added, u.AddedFeatures)
	}
	return nil
}

// Close unmaps the autoencoder.
func (p *Pipeline) Close() { p.VAE.Close() }

// Inpaints reports whether the U-Net was trained to see a mask and the rest of a picture, so that it needs both.
func (p *Pipeline) Inpaints() bool { return p.UNet.InChannels == 2*p.UNet.OutChannels+1 }

// HasSafetyChecker reports whether the pipeline lists one. It is never run.
func (p *Pipeline) HasSafetyChecker() bool { return p.index.classes["safety_checker"] != "" }

// Size returns that of the pictures which the pipeline was trained on.
func (p *Pipeline) Size() nn.Size {
	return nn.Size{Height: p.UNet.SampleSize.Height * p.VAE.Factor(), Width: p.UNet.SampleSize.Width * p.VAE.Factor()}
}

// Strength returns the usual one for an edit, with a mask or without.
func (p *Pipeline) Strength(masked bool) float64 {
	switch {
	case p.index.Aesthetics: // A refiner only adds detail.
		return 0.3
	case !masked:
		return 0.8
	case p.Inpaints() && p.index.family() == xlFamily: // diffusers starts this one from the picture, and not from pure noise.
		return 0.9999
	}
	return 1
}

// Work returns about how many multiplications a run of the U-Net on a picture of some size takes.
func (p *Pipeline) Work(size nn.Size) float64 {
	const share = 0.1 // Most weights act on few pixels.
	f := float64(p.VAE.Factor())
	return share * float64(count(p.params)) * float64(size.Height*size.Width) / f / f
}

// count returns the number of values in some parameters.
func count(params []nn.Param) (total int) {
	for _, p := range params {
		n := 1
		for _, side := range p.Shape {
			n *= side
		}
		total += n
	}
	return total
}
