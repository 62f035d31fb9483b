package nn

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
)

// Autoencoder maps images to the latents that a diffusion model sees, and back: it is a [VAEConfig] or a [TinyVAEConfig].
// The latents are scaled as that model expects them.
type Autoencoder interface {
	// Encode adds the encoder to a graph. x is [batch, height, width, channels] in [-1, 1], with sides that are multiples of Factor.
	Encode(g *Graph, x Value) Value
	// Decode adds the decoder to a graph.
	Decode(g *Graph, latents Value) Value
	// Factor is the side of the square of pixels that one latent pixel stands for.
	Factor() int
	// Channels returns those of an image and of its latents.
	Channels() (image, latent int)
	// Check says which setting is out of range or not implemented, if one is.
	Check() error
}

const vaeClass, tinyVAEClass = "AutoencoderKL", "AutoencoderTiny"

// ParseAutoencoder reads the config.json of diffusers' AutoencoderKL or AutoencoderTiny.
// It refuses, by name, any key or value that mote does not implement.
func ParseAutoencoder(data []byte) (Autoencoder, error) {
	var header struct {
		Class string `json:"_class_name"`
	}
	_ = config.Peek(data, &header) // The parsers say what is wrong.
	if header.Class == tinyVAEClass {
		return parseTinyVAE(data)
	}
	return parseVAE(data)
}

// AutoencoderParams lists the parameters of both halves, or says why they cannot be built.
func AutoencoderParams(a Autoencoder) ([]Param, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	g := NewGraph()
	channels, _ := a.Channels()
	a.Decode(g, a.Encode(g, g.Input("x", 1, a.Factor(), a.Factor(), channels)))
	return g.Params(), g.Err()
}

// takes reports whether one half of an autoencoder can be built on x.
func (g *Graph) takes(a Autoencoder, x Value, channels, multiple int) bool {
	const name = "autoencoder"
	if !g.usable(name, x) {
		return false
	}
	if err := a.Check(); err != nil {
		g.fail(name, err)
	} else if len(x.shape) != 4 || x.channels() != channels || x.shape[1]%multiple != 0 || x.shape[2]%multiple != 0 {
		g.fail(name, fmt.Errorf("it takes [batch, height, width, %d] with sides that are multiples of %d, not %v", channels, multiple, x.shape))
	}
	return g.err == nil
}

// Latents holds the settings that every autoencoder has. A diffusion model sees Scale·(z - Shift).
type Latents struct {
	InChannels     int     `json:"in_channels"`
	OutChannels    int     `json:"out_channels"`
	LatentChannels int     `json:"latent_channels"`
	Scale          float64 `json:"scaling_factor"`
	Shift          Offset  `json:"shift_factor"`
}

// Offset is a number that may be JSON's null, which is 0.
type Offset float64

// UnmarshalJSON reads a number or null.
func (o *Offset) UnmarshalJSON(data []byte) error {
	*o = 0
	return config.Peek(data, (*float64)(o))
}

// Channels implements [Autoencoder].
func (l Latents) Channels() (image, latent int) { return l.InChannels, l.LatentChannels }

func (l Latents) check() error {
	return cmp.Or(
		advice.CheckRange("in_channels", l.InChannels, 1, maxWidth),
		advice.CheckRange("out_channels", l.OutChannels, l.InChannels, l.InChannels),
		advice.CheckRange("latent_channels", l.LatentChannels, 1, maxWidth),
		advice.CheckRange("scaling_factor", l.Scale, 1e-6, 1e6))
}

func (l Latents) scaled(g *Graph, z Value) Value {
	return g.Affine(l.Scale, -l.Scale*float64(l.Shift), z)
}

func (l Latents) unscaled(g *Graph, z Value) Value { return g.Affine(1/l.Scale, float64(l.Shift), z) }
