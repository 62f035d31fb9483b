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

// VAEConfig is the config of diffusers' AutoencoderKL, the autoencoder of Stable Diffusion (Rombach et al., 2022).
// Its blocks are a U-Net's, with no time and no skips. Encoding gives the posterior's mean.
type VAEConfig struct {
	Latents
	Widths         []int `json:"block_out_channels"`
	LayersPerBlock int   `json:"layers_per_block"`
	Groups         int   `json:"norm_num_groups"`
	MidAttention   bool  `json:"mid_block_add_attention"`
	QuantConv      bool  `json:"use_quant_conv"`
	PostQuantConv  bool  `json:"use_post_quant_conv"`
	// Mean and Deviation, if set, standardise each latent channel before it is scaled.
	Mean      []float32 `json:"latents_mean"`
	Deviation []float32 `json:"latents_std"`

	DownBlocks []string `json:"down_block_types"`
	UpBlocks   []string `json:"up_block_types"`
}

const encoderBlock, decoderBlock = "DownEncoderBlock2D", "UpDecoderBlock2D"

func parseVAE(data []byte) (VAEConfig, error) {
	c := VAEConfig{
		Latents: Latents{InChannels: 3, OutChannels: 3, LatentChannels: 4, Scale: 0.18215},
		Widths:  []int{64}, LayersPerBlock: 1, Groups: 32, MidAttention: true, QuantConv: true, PostQuantConv: true,
		DownBlocks: []string{encoderBlock}, UpBlocks: []string{decoderBlock},
	}
	if err := config.Parse(data, &c, config.Keys{
		"_class_name":  {vaeClass, tinyVAEClass},
		"act_fn":       {"silu", "swish"},
		"sample_size":  config.Ignored, // It takes any size.
		"force_upcast": config.Ignored, // All is float32.
	}); err != nil {
		return c, err
	}
	return c, c.Check()
}

// Factor implements [Autoencoder].
func (c VAEConfig) Factor() int { return 1 << max(len(c.Widths)-1, 0) }

// Check implements [Autoencoder].
func (c VAEConfig) Check() error {
	switch {
	case len(c.DownBlocks) != len(c.Widths) || len(c.UpBlocks) != len(c.Widths):
		return errors.New("block_out_channels, down_block_types and up_block_types must be of one length")
	case len(c.Mean) != len(c.Deviation) || len(c.Mean) > 0 && (len(c.Mean) != c.LatentChannels || !(slices.Min(c.Deviation) > 0)):
		return errors.New("latents_mean and latents_std must both be null, or have a mean and a positive deviation for each of latent_channels")
	}
	errs := []error{
		c.check(),
		advice.CheckRange("the length of block_out_channels", len(c.Widths), 1, maxLevels),
		advice.CheckRange("layers_per_block", c.LayersPerBlock, 1, maxLayers),
	}
	for i, width := range c.Widths {
		errs = append(errs,
			advice.CheckRange("each of block_out_channels", width, 1, maxWidth),
			advice.CheckChoice("down_block_types", c.DownBlocks[i], encoderBlock),
			advice.CheckChoice("up_block_types", c.UpBlocks[i], decoderBlock))
	}
	return cmp.Or(errs...)
}

func (c VAEConfig) blocks(g *Graph) *unet {
	return &unet{g: g, UNetConfig: UNetConfig{Widths: c.Widths, Groups: c.Groups, Epsilon: 1e-6, MidAttention: c.MidAttention, MidBlockScale: 1}}
}

// Encode implements [Autoencoder].
func (c VAEConfig) Encode(g *Graph, x Value) Value {
	if !g.takes(c, x, c.InChannels, c.Factor()) {
		return Value{}
	}
	u, h := c.blocks(g), g.Conv("encoder.conv_in", c.Widths[0], x)
	for level, width := range c.Widths {
		name := fmt.Sprint("encoder.down_blocks.", level)
		for i := range c.LayersPerBlock {
			h = u.resnet(fmt.Sprint(name, ".resnets.", i), width, h)
		}
		if level < len(c.Widths)-1 {
			h = g.ResampleConv(name+".downsamplers.0.conv", width, kernels.DownUnpadded, h)
		}
	}
	h = g.GroupNorm("encoder.conv_norm_out", u.activation(), u.middle("encoder.mid_block", h))
	moments := g.Conv("encoder.conv_out", 2*c.LatentChannels, h)
	if c.QuantConv {
		moments = g.Conv1x1("quant_conv", 2*c.LatentChannels, moments)
	}
	z := g.Slice(moments, -1, 0, c.LatentChannels) // The rest is the log variance.
	if len(c.Mean) > 0 {
		z = g.Divide(g.Subtract(z, g.Constant(c.Mean, c.LatentChannels)), g.Constant(c.Deviation, c.LatentChannels))
	}
	return c.scaled(g, z)
}

// Decode implements [Autoencoder].
func (c VAEConfig) Decode(g *Graph, latents Value) Value {
	if !g.takes(c, latents, c.LatentChannels, 1) {
		return Value{}
	}
	z := c.unscaled(g, latents)
	if len(c.Mean) > 0 {
		z = g.Add(g.Multiply(z, g.Constant(c.Deviation, c.LatentChannels)), g.Constant(c.Mean, c.LatentChannels))
	}
	if c.PostQuantConv {
		z = g.Conv1x1("post_quant_conv", c.LatentChannels, z)
	}
	u, last := c.blocks(g), len(c.Widths)-1
	h := u.middle("decoder.mid_block", g.Conv("decoder.conv_in", c.Widths[last], z))
	for block := range c.Widths {
		name, width := fmt.Sprint("decoder.up_blocks.", block), c.Widths[last-block]
		for i := range c.LayersPerBlock + 1 {
			h = u.resnet(fmt.Sprint(name, ".resnets.", i), width, h)
		}
		if block < last {
			h = g.ResampleConv(name+".upsamplers.0.conv", width, kernels.Up, h)
		}
	}
	return g.Conv("decoder.conv_out", c.OutChannels, g.GroupNorm("decoder.conv_norm_out", u.activation(), h))
}
