package latent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Sample draws pictures and returns them all, as float32 [N,C,H,W] in [-1, 1].
func (p *Pipeline) Sample(ctx context.Context, device kernels.Device, o Options) (*tensor.Dense, error) {
	o, err := p.Resolve(o)
	if err != nil {
		return nil, err
	}
	channels, _ := p.VAE.Channels()
	if err := memory.Check("holding all the pictures", 4*int64(o.Count)*int64(channels*o.Size.Height*o.Size.Width)); err != nil {
		return nil, err
	}
	var all []float32
	if err := p.Stream(ctx, device, o, func(picture *tensor.Dense) error {
		all = append(all, picture.Float32s()...)
		return nil
	}); err != nil {
		return nil, err
	}
	return images(all, channels, o.Size), nil
}

// Stream is [Pipeline.Sample], and gives each picture to emit as it is decoded. It reuses the tensor once emit returns.
func (p *Pipeline) Stream(ctx context.Context, device kernels.Device, o Options, emit func(picture *tensor.Dense) error) error {
	o, err := p.Resolve(o)
	if err != nil {
		return err
	}
	_, runs, err := p.Steps(o)
	if err != nil {
		return err
	}
	codec, err := o.codec(ctx, p.VAE, device)
	if err != nil {
		return err
	}
	defer codec.Close()
	latents, err := p.denoise(ctx, device, o, codec, runs)
	if err != nil {
		return err
	}
	return p.decode(codec, o.Size, latents, func(i int, picture *tensor.Dense) error {
		if i == 0 && o.Tile == 0 && codec.Tile() > 0 {
			o.notify(advice.Note, "The autoencoder works in tiles of %d pixels, to save memory", codec.Tile())
		}
		if o.Watch != nil {
			if err := o.Watch(runs, i, picture); err != nil {
				return err
			}
		}
		return emit(picture)
	})
}

// codec returns an autoencoder's, which stops when the context ends.
func (o Options) codec(ctx context.Context, v *vae.VAE, device kernels.Device) (*vae.Codec, error) {
	codec, err := v.Codec(device, o.Size, o.Tile)
	if err != nil {
		return nil, err
	}
	codec.Stop = ctx.Err
	return codec, nil
}

// denoise returns the latents of all the pictures, and leaves nothing in memory but those.
func (p *Pipeline) denoise(ctx context.Context, device kernels.Device, o Options, codec *vae.Codec, runs int) (*tensor.Dense, error) {
	options, err := p.onLatents(o)
	if err != nil {
		return nil, err
	}
	models, closeAll, err := p.mapAll(o)
	if err != nil {
		return nil, err
	}
	defer closeAll()
	d, err := p.prompted(ctx, device, o, models)
	if err != nil {
		return nil, err
	}
	if o.Edit != nil {
		if options.Edit, err = p.edit(codec, o, d); err != nil {
			return nil, err
		}
	}
	if o.Watch != nil {
		preview, err := o.codec(ctx, cmp.Or(o.Preview, p.VAE), device)
		if err != nil {
			return nil, err
		}
		defer preview.Close()
		options.Watch = func(step, first int, batch *tensor.Dense) error {
			if step == runs { // The pipeline's own autoencoder shows the last.
				return nil
			}
			return p.decode(preview, o.Size, batch, func(i int, picture *tensor.Dense) error { return o.Watch(step, first+i, picture) })
		}
	}
	find, err := models[unetFolder].merged(ctx, device)
	if err != nil {
		return nil, err
	}
	weights, err := nn.StoredWeights(p.params, find)
	if err != nil {
		return nil, err
	}
	model := p.model(o, d, weights)
	pixels := model.Example[1] * model.Example[2]
	options.Batch = cmp.Or(options.Batch, max(device.Traits().Width/(2*pixels*p.UNet.Widths[0]), 1))
	if o.Progress != nil {
		o.Progress(0, o.Count*runs)
	}
	latents, err := model.Sample(ctx, device, options)
	_, short := errors.AsType[*kernels.OutOfMemoryError](err)
	if (short || errors.Is(err, kernels.ErrTooLarge)) && min(options.Batch, o.Count) == 1 { // A smaller batch is then no mend.
		return nil, fmt.Errorf("cannot draw at %v: %w: ask for a smaller size", o.Size, errors.Unwrap(err))
	}
	return latents, err
}

// decode visits the picture of each of some latents, clamped to ±1.
func (p *Pipeline) decode(codec *vae.Codec, size nn.Size, latents *tensor.Dense, visit func(int, *tensor.Dense) error) error {
	channels, _ := p.VAE.Channels()
	picture := make([]float32, channels*size.Height*size.Width)
	for i, code := range each(latents) {
		if err := codec.Decode(picture, code); err != nil {
			return err
		}
		for at, v := range picture {
			picture[at] = max(-1, min(1, v))
		}
		if err := visit(i, images(picture, channels, size)); err != nil {
			return err
		}
	}
	return nil
}
