package nn

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
)

// The published checkpoints have the older name.
const ditClass, oldDiTClass = "DiTTransformer2DModel", "Transformer2DModel"

// Values of [DiTConfig.Activation], as diffusers spells them.
const (
	TanhGELU = "gelu-approximate"
	GELU     = "gelu"
	GEGLU    = "geglu"
)

// DiTConfig is the config of diffusers' DiTTransformer2DModel. Start from [DefaultDiTConfig] or [ParseDiTConfig].
type DiTConfig struct {
	// SampleSize must be square for diffusers. A height of 1 is for series, whose patches then have one row.
	SampleSize  Size     `json:"sample_size"`
	PatchSize   int      `json:"patch_size"`
	InChannels  int      `json:"in_channels"`
	OutChannels Optional `json:"out_channels"` // unset: InChannels
	Layers      int      `json:"num_layers"`
	Heads       int      `json:"num_attention_heads"`
	HeadSize    int      `json:"attention_head_dim"`
	// Classes is how many there are. The label after the last means "no class", as having no labels does.
	Classes       int     `json:"num_embeds_ada_norm"`
	Activation    string  `json:"activation_fn"`
	AttentionBias bool    `json:"attention_bias"`
	Dropout       float64 `json:"dropout"` // applied if Conditions.Dropout is given
	// These two concern only the norm before each feed-forward layer.
	AffineNorm bool    `json:"norm_elementwise_affine"`
	Epsilon    float64 `json:"norm_eps"`
}

// DefaultDiTConfig returns diffusers' defaults, which are DiT-XL/2.
func DefaultDiTConfig() DiTConfig {
	return DiTConfig{
		SampleSize: Size{32, 32}, PatchSize: 2, InChannels: 4, Layers: 28, Heads: 16, HeadSize: 72, Classes: 1000,
		Activation: TanhGELU, AttentionBias: true, Epsilon: 1e-5,
	}
}

// ParseDiTConfig reads diffusers' config.json. It refuses, by name, any key or value
// that mote does not implement, and any config that cannot work.
func ParseDiTConfig(data []byte) (DiTConfig, error) {
	keys := config.Keys{
		"_class_name":      {ditClass, oldDiTClass},
		"norm_type":        {"ada_norm_zero"},
		"norm_num_groups":  config.Ignored, // The class has no GroupNorm.
		"upcast_attention": config.Ignored,
		"attention_type":   {"default"},
	}
	for _, key := range []string{ // of the older class
		"cross_attention_dim", "num_vector_embeds", "only_cross_attention", "use_linear_projection",
		"double_self_attention", "caption_channels", "interpolation_scale", "use_additional_conditions",
	} {
		keys[key] = []any{nil, false}
	}
	c := DefaultDiTConfig()
	if err := config.Parse(data, &c, keys); err != nil {
		return DiTConfig{}, err
	}
	_, err := c.Params()
	return c, err
}

// Class implements [Config].
func (DiTConfig) Class() string { return ditClass }

// JSON implements [Config].
func (c DiTConfig) JSON() ([]byte, error) { return config.Format(ditClass, c) }

// Width is the number of channels of a token.
func (c DiTConfig) Width() int { return c.Heads * c.HeadSize }

func (c DiTConfig) patch() Size {
	side := max(c.PatchSize, 1)
	if c.SampleSize.Height == 1 {
		return Size{1, side}
	}
	return Size{side, side}
}

// Canvas returns the least size that holds an image and that whole patches cover.
func (c DiTConfig) Canvas(image Size) Size { return image.roundedUp(c.patch()) }

// CheckSize says why the network cannot take images of a size, if it cannot.
func (c DiTConfig) CheckSize(s Size) error {
	if canvas := c.Canvas(s); canvas != s {
		return fmt.Errorf("patches of %v do not cover %v images: use a size such as %v, or another patch_size", c.patch(), s, canvas)
	}
	return nil
}

// Check implements [Config].
func (c DiTConfig) Check() error {
	const maxPatch = 1 << 10
	err := cmp.Or(
		advice.CheckRange("sample_size", c.SampleSize.Height, 1, maxWidth),
		advice.CheckRange("sample_size", c.SampleSize.Width, 1, maxWidth),
		advice.CheckRange("patch_size", c.PatchSize, 1, maxPatch),
		advice.CheckRange("in_channels", c.InChannels, 1, maxWidth),
		advice.CheckRange("out_channels", int(c.OutChannels), 0, maxWidth),
		advice.CheckRange("num_layers", c.Layers, 1, maxDepth),
		advice.CheckRange("num_attention_heads", c.Heads, 1, maxWidth),
		advice.CheckRange("attention_head_dim", c.HeadSize, 1, maxWidth/max(c.Heads, 1)),
		advice.CheckRange("num_embeds_ada_norm", c.Classes, 0, maxWidth),
		advice.CheckChoice("activation_fn", c.Activation, TanhGELU, GELU, GEGLU),
		advice.CheckRange("dropout", c.Dropout, 0, 1),
		advice.CheckRange("norm_eps", c.Epsilon, 1e-30, 1))
	if err == nil && c.Width()%4 != 0 {
		err = fmt.Errorf("num_attention_heads times attention_head_dim is %d, and the position code needs a multiple of 4", c.Width())
	}
	return cmp.Or(err, c.CheckSize(c.SampleSize))
}
