package diffusion

import (
	"context"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
)

// Frozen says how to reach the pretrained parts that a model uses and does not hold: a text encoder and a VAE.
// A checkpoint records the place and a checksum of each, and refuses one that has changed.
type Frozen struct {
	// TextEncoder and VAE, if set, are where those parts now are: a folder or a Hugging Face id.
	TextEncoder, VAE string
	// Downloading, if set, hears of each piece of a download.
	Downloading func(file string, done, total int64)
	// Encoding, if set, hears how many "captions" or "images" training has encoded, before its first step.
	Encoding func(what string, done, total int)
}

// OpenFrozen finds and checks the model's frozen parts, and fetches any that have an id and are not in the cache.
// Without this call, that happens silently when each is first needed.
func (m *Model) OpenFrozen(ctx context.Context, f Frozen) error {
	o := hub.Options{Progress: f.Downloading}
	hasEncoder := m.Text != nil && m.Text.IsFrozen()
	if f.TextEncoder != "" && !hasEncoder {
		return advice.Usagef("this model was not trained with a %v: leave it out", advice.Option("TextEncoder"))
	}
	if hasEncoder {
		if err := m.Text.Open(ctx, f.TextEncoder, o); err != nil {
			return err
		}
	}
	latent, isLatent := m.Codec.(Latent)
	if f.VAE != "" && !isLatent {
		return advice.Usagef("this model was not trained with a %v: leave it out", advice.Option("VAE"))
	}
	if !isLatent {
		return nil
	}
	latent, err := latent.located(ctx, f.VAE, o)
	if err == nil {
		m.Codec = latent
	}
	return err
}

// preparation runs the frozen parts over a trainer's examples once, so that no step has to.
type preparation struct {
	ctx context.Context
	Frozen
	kept *latentFile // nil unless a run keeps the latents
}

func (p preparation) hubOptions() hub.Options { return hub.Options{Progress: p.Downloading} }

func (p preparation) progress(what string) func(done, total int) error {
	return func(done, total int) error {
		if p.Encoding != nil {
			p.Encoding(what, done, total)
		}
		return p.ctx.Err()
	}
}

// encode readies the model's text encoder for the captions. It returns the examples' latents, if the model has any.
func (p preparation) encode(device kernels.Device, m *Model, data *datasets.Examples, flips bool) (*datasets.Examples, error) {
	if m.Text != nil {
		if err := m.Text.Prepare(device, data.Captions, p.progress("captions")); err != nil {
			return nil, err
		}
	}
	latent, isLatent := m.Codec.(Latent)
	if !isLatent {
		return nil, nil //nolint:nilnil // other codecs are cheap enough to run at each step
	}
	codes, err := latent.codesOf(data, flips)
	if err != nil || p.kept.read(latent, codes) {
		return codes, err
	}
	if err := latent.encodeAll(device, codes, data, p.progress("images")); err != nil {
		return nil, err
	}
	return codes, p.kept.write(latent, codes)
}

// latentFile keeps a run's latents, so that resuming need not encode them again. Its methods take nil for no file.
type latentFile struct {
	path     string
	images   string // their checksum
	writable bool
}

const latentsKey = "latents"

// read reports whether the file had the values of these codes. If it is damaged, they are made again.
func (f *latentFile) read(l Latent, codes *datasets.Examples) bool {
	if f == nil {
		return false
	}
	file, err := tensorfile.Read(f.path)
	values := file.Tensors[latentsKey]
	if err != nil || file.Metadata[latentsKey] != f.images+l.VAE.Checksum || values == nil || values.Size() != codes.Count*codes.Size() {
		return false
	}
	codes.Values = values.Float32s()
	return true
}

func (f *latentFile) write(l Latent, codes *datasets.Examples) error {
	if f == nil || !f.writable {
		return nil
	}
	values := tensor.New(tensor.WithShape(append([]int{codes.Count}, codes.Shape...)...), tensor.WithBacking(codes.Values))
	return tensorfile.File{
		Tensors: map[string]*tensor.Dense{latentsKey: values}, Metadata: map[string]string{latentsKey: f.images + l.VAE.Checksum},
	}.Write(f.path)
}

func (m *Model) hasFrozenParts() bool {
	_, isLatent := m.Codec.(Latent)
	return isLatent || m.Text != nil && m.Text.IsFrozen()
}
