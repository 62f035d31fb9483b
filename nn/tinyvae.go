package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/kernels"
)

// TinyVAEConfig is the config of diffusers' AutoencoderTiny, which is Ollin Boer Bohan's TAESD:
// a stack of convolutions and ReLUs that imitates a [VAEConfig].
type TinyVAEConfig struct {
	Latents
	EncoderWidths []int `json:"encoder_block_out_channels"`
	DecoderWidths []int `json:"decoder_block_out_channels"`
	EncoderBlocks []int `json:"num_encoder_blocks"`
	DecoderBlocks []int `json:"num_decoder_blocks"`
}

func parseTinyVAE(data []byte) (TinyVAEConfig, error) {
	c := TinyVAEConfig{
		Latents:       Latents{InChannels: 3, OutChannels: 3, LatentChannels: 4, Scale: 1},
		EncoderWidths: []int{64, 64, 64, 64}, EncoderBlocks: []int{1, 3, 3, 3},
		DecoderWidths: []int{64, 64, 64, 64}, DecoderBlocks: []int{3, 3, 3, 1},
	}
	if err := config.Parse(data, &c, config.Keys{
		"act_fn":                    {"relu"},
		"upsample_fn":               {"nearest"},
		"upsampling_scaling_factor": {2.0},
		"block_out_channels":        config.Ignored, // It repeats the decoder's.
		"force_upcast":              config.Ignored,
		// These say how to store latents as bytes.
		"latent_magnitude": config.Ignored,
		"latent_shift":     config.Ignored,
	}); err != nil {
		return c, err
	}
	return c, c.Check()
}

// Factor implements [Autoencoder].
func (c TinyVAEConfig) Factor() int { return 1 << max(len(c.DecoderWidths)-1, 0) }

// Check implements [Autoencoder].
func (c TinyVAEConfig) Check() error {
	levels := len(c.DecoderWidths)
	if len(c.EncoderWidths) != levels || len(c.EncoderBlocks) != levels || len(c.DecoderBlocks) != levels {
		return errors.New("encoder_block_out_channels, decoder_block_out_channels, num_encoder_blocks and num_decoder_blocks must be of one length")
	}
	errs := []error{c.check(), advice.CheckRange("the length of decoder_block_out_channels", levels, 1, maxLevels)}
	for _, blocks := range slices.Concat(c.EncoderBlocks, c.DecoderBlocks) {
		errs = append(errs, advice.CheckRange("each of num_encoder_blocks and num_decoder_blocks", blocks, 0, maxLayers))
	}
	return cmp.Or(errs...)
}

// Encode implements [Autoencoder].
func (c TinyVAEConfig) Encode(g *Graph, x Value) Value {
	if !g.takes(c, x, c.InChannels, c.Factor()) {
		return Value{}
	}
	s := sequence{g: g, name: "encoder.layers."}
	h := g.Conv(s.next(), c.EncoderWidths[0], g.Affine(0.5, 0.5, x))
	for level, width := range c.EncoderWidths {
		if level > 0 {
			h = g.conv(s.next(), width, kernels.Down, false, h)
		}
		h = s.blocks(c.EncoderBlocks[level], width, h)
	}
	return c.scaled(g, g.Conv(s.next(), c.LatentChannels, h))
}

// Decode implements [Autoencoder].
func (c TinyVAEConfig) Decode(g *Graph, latents Value) Value {
	if !g.takes(c, latents, c.LatentChannels, 1) {
		return Value{}
	}
	const most = 3 // Latents are clamped softly.
	h := g.Affine(most, 0, g.Map(kernels.Tanh, g.Affine(1.0/most, 0, c.unscaled(g, latents))))
	s := sequence{g: g, name: "decoder.layers."}
	h = g.Map(kernels.ReLU, g.Conv(s.next(), c.DecoderWidths[0], h))
	s.next() // the ReLU
	for level, width := range c.DecoderWidths {
		h = s.blocks(c.DecoderBlocks[level], width, h)
		if level < len(c.DecoderWidths)-1 {
			s.next() // the upsampling
			h = g.conv(s.next(), width, kernels.Up, false, h)
		}
	}
	return g.Affine(2, -1, g.Conv(s.next(), c.OutChannels, h))
}

// sequence numbers layers as PyTorch's Sequential does.
type sequence struct {
	g      *Graph
	name   string
	layers int
}

func (s *sequence) next() string {
	s.layers++
	return fmt.Sprint(s.name, s.layers-1)
}

// blocks adds residual blocks of three convolutions.
func (s *sequence) blocks(count, width int, x Value) Value {
	g := s.g
	for range count {
		name := s.next()
		h := g.Map(kernels.ReLU, g.Conv(name+".conv.0", width, x))
		h = g.Map(kernels.ReLU, g.Conv(name+".conv.2", width, h))
		x = g.Map(kernels.ReLU, g.Add(x, g.Conv(name+".conv.4", width, h)))
	}
	return x
}
