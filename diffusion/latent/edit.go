package latent

import (
	"fmt"
	"slices"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/nn"
)

// A U-Net that was trained to inpaint sees the mask, and the latents of the picture with the masked part grey.
// With any other, the kept latents are blended in after each step. As in diffusers, a mask is cut at one half,
// and each latent pixel takes the top left of its square.

// editor encodes the pictures of an edit.
type editor struct {
	*diffusion.Edit
	codec                   *vae.Codec
	channels, factor, width int // of latents, of the autoencoder, and of a picture
	latents                 nn.Size
}

// edit returns the edit of latents, or nil if the sampler needs none. It gives the denoiser any hole to see.
func (p *Pipeline) edit(codec *vae.Codec, o Options, d *denoiser) (edit *diffusion.Edit, err error) {
	defer codec.Close()
	e := editor{Edit: o.Edit, codec: codec, channels: p.UNet.OutChannels, factor: p.VAE.Factor(), width: o.Size.Width}
	if e.latents, err = p.VAE.LatentSize(o.Size); err != nil {
		return nil, err
	}
	var masks [][]float32
	if e.Masks != nil {
		if masks, err = e.shrunkMasks(); err != nil {
			return nil, err
		}
	}
	if p.Inpaints() {
		if d.hole, err = e.holes(masks, o.Count); err != nil || e.Strength == 1 {
			return nil, err
		}
	}
	var codes []float32
	for _, picture := range each(e.Pictures) {
		code, err := e.encode(picture)
		if err != nil {
			return nil, err
		}
		codes = append(codes, code...)
	}
	edit = &diffusion.Edit{Pictures: images(codes, e.channels, e.latents), Strength: e.Strength, Blend: true}
	if masks != nil && !p.Inpaints() {
		edit.Masks = images(slices.Concat(masks...), 1, e.latents)
	}
	return edit, nil
}

func (e editor) encode(picture []float32) ([]float32, error) {
	code := make([]float32, e.channels*e.latents.Height*e.latents.Width)
	return code, e.codec.Encode(code, picture)
}

func painted(share float32) bool { return share >= 0.5 }

func (e editor) shrunkMasks() (masks [][]float32, err error) {
	for i, mask := range each(e.Masks) {
		small := make([]float32, e.latents.Height*e.latents.Width)
		for at := range small {
			if y, x := at/e.latents.Width, at%e.latents.Width; painted(mask[e.factor*(y*e.width+x)]) {
				small[at] = 1
			}
		}
		if slices.Max(small) == 0 {
			return nil, fmt.Errorf("mask %d would change nothing: make it white over at least %d×%[2]d pixels", i+1, e.factor)
		}
		masks = append(masks, small)
	}
	return masks, nil
}

// holes returns the mask and the masked picture of each item, until their pairs repeat.
func (e editor) holes(small [][]float32, items int) (condition, error) {
	hole := condition{shape: []int{e.latents.Height, e.latents.Width, 1 + e.channels}}
	pictures, masks := each(e.Pictures), each(e.Masks)
	for i := 0; i == 0 || i < items && (i%len(pictures) != 0 || i%len(masks) != 0); i++ {
		rest, mask := slices.Clone(pictures[i%len(pictures)]), masks[i%len(masks)]
		for at := range rest {
			if painted(mask[at%len(mask)]) {
				rest[at] = 0
			}
		}
		code, err := e.encode(rest)
		if err != nil {
			return hole, err
		}
		var channelsLast []float32
		for at, paint := range small[i%len(masks)] {
			channelsLast = append(channelsLast, paint)
			for c := range e.channels {
				channelsLast = append(channelsLast, code[c*len(code)/e.channels+at])
			}
		}
		hole.values = append(hole.values, channelsLast)
	}
	return hole, nil
}
