package nn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
)

// Values of the fields of [UNetConfig], as diffusers spells them.
const (
	DownBlock     = "DownBlock2D"
	AttnDownBlock = "AttnDownBlock2D"
	MidBlock      = "UNetMidBlock2D"
	UpBlock       = "UpBlock2D"
	AttnUpBlock   = "AttnUpBlock2D"
	// These change the image's size by a residual block, and so do those with attention under ResnetSampler.
	ResnetDownBlock = "ResnetDownsampleBlock2D"
	ResnetUpBlock   = "ResnetUpsampleBlock2D"
	ResnetSampler   = "resnet"

	Shift      = "default"
	ScaleShift = "scale_shift" // AdaGN
	// FourierTime is Gaussian Fourier features of the timestep. The name is mote's own:
	// diffusers' "fourier" also takes a logarithm, and divides the output by the timestep.
	FourierTime = "gaussian_fourier"
)

// Limits that keep a mistyped config from building a graph without end.
const (
	maxLevels = 12
	maxLayers = 32
	maxDepth  = 256
	maxWidth  = 1 << 20
)

// UNetConfig is the config of diffusers' UNet2DModel or, if ContextWidth is set, of its
// UNet2DConditionModel. [UNetConfig.JSON] writes it for diffusers.
// Start from [DefaultUNetConfig] or [ParseUNetConfig].
type UNetConfig struct {
	SampleSize         Size         `json:"sample_size"`
	InChannels         int          `json:"in_channels"`
	OutChannels        int          `json:"out_channels"`
	Widths             []int        `json:"block_out_channels"`
	LayersPerBlock     int          `json:"layers_per_block"`
	DownBlocks         []string     `json:"down_block_types"`
	MidBlock           OptionalName `json:"mid_block_type"`
	UpBlocks           []string     `json:"up_block_types"`
	HeadSize           Optional     `json:"attention_head_dim"` // unset: one head
	Groups             int          `json:"norm_num_groups"`
	Epsilon            float64      `json:"norm_eps"`
	TimeScaleShift     string       `json:"resnet_time_scale_shift"`
	TimeEmbeddingSize  Optional     `json:"time_embedding_dim"` // unset: 4·Widths[0]
	FlipSinToCos       bool         `json:"flip_sin_to_cos"`
	FrequencyShift     float64      `json:"freq_shift"`
	ClassEmbeddings    Optional     `json:"num_class_embeds"`
	DownsamplePadding  int          `json:"downsample_padding"`
	CenterInput        bool         `json:"center_input_sample"`
	MidAttention       bool         `json:"add_attention"`
	MidAttentionGroups Optional     `json:"attn_norm_num_groups"`
	MidBlockScale      float64      `json:"mid_block_scale_factor"`
	Dropout            float64      `json:"dropout"`                      // applied if Conditions.Dropout is given
	TimeFeatures       string       `json:"time_embedding_type,omitzero"` // unset: sinusoids
	Downsampler        string       `json:"downsample_type,omitzero"`     // unset: a convolution
	Upsampler          string       `json:"upsample_type,omitzero"`
	// Series puts the U-Net on one dimension: inputs have a height of 1, and convolutions 3 taps.
	// The key is mote's own, and diffusers cannot load such weights.
	Series bool `json:"one_dimensional,omitzero"`

	// Only for a UNet2DConditionModel. In diffusers' files, Heads is attention_head_dim.
	ContextWidth        Optional `json:"cross_attention_dim,omitzero"`
	Heads               PerBlock `json:"num_attention_heads,omitzero"`
	TransformerLayers   Depths   `json:"transformer_layers_per_block,omitzero"`
	UpTransformerLayers Depths   `json:"reverse_transformer_layers_per_block,omitzero"` // unset: those on the way down
	LinearProjection    bool     `json:"use_linear_projection,omitzero"`
	// With [TextTime], each of [Conditions.Sizes] becomes SizeFeatures sinusoids. With the pooled text they make AddedFeatures.
	AddedEmbedding OptionalName `json:"addition_embed_type,omitzero"`
	SizeFeatures   Optional     `json:"addition_time_embed_dim,omitzero"`
	AddedFeatures  Optional     `json:"projection_class_embeddings_input_dim,omitzero"`
	// GuidanceFeatures, if set, is the number of sinusoids of [Conditions.Guidance].
	GuidanceFeatures Optional `json:"time_cond_proj_dim,omitzero"`
}

// DefaultUNetConfig returns diffusers' defaults.
func DefaultUNetConfig() UNetConfig {
	return UNetConfig{
		InChannels: 3, OutChannels: 3,
		Widths: []int{224, 448, 672, 896}, LayersPerBlock: 2,
		DownBlocks: []string{DownBlock, AttnDownBlock, AttnDownBlock, AttnDownBlock},
		MidBlock:   MidBlock,
		UpBlocks:   []string{AttnUpBlock, AttnUpBlock, AttnUpBlock, UpBlock},
		HeadSize:   8, Groups: 32, Epsilon: 1e-5, TimeScaleShift: Shift,
		FlipSinToCos: true, DownsamplePadding: 1, MidAttention: true, MidBlockScale: 1,
	}
}

// SizeMultiple is what the height and width of an image must be multiples of.
func (c UNetConfig) SizeMultiple() int { return 1 << max(len(c.Widths)-1, 0) }

// TakesAnySize reports whether Build also takes images that are no [UNetConfig.Canvas], as Stable Diffusion's U-Nets do.
func (c UNetConfig) TakesAnySize() bool {
	resnets := slices.Contains(c.DownBlocks, ResnetDownBlock) || slices.Contains(c.UpBlocks, ResnetUpBlock)
	return c.ContextWidth != 0 && c.DownsamplePadding == 1 && !c.Series && !resnets
}

// Canvas returns the least size that holds an image and that the U-Net can take.
func (c UNetConfig) Canvas(image Size) Size {
	m := c.SizeMultiple()
	if c.Series {
		return image.roundedUp(Size{1, m})
	}
	return image.roundedUp(Size{m, m})
}

// CheckSize says why the U-Net cannot take images of a size, if it cannot.
func (c UNetConfig) CheckSize(s Size) error {
	m := c.SizeMultiple()
	switch {
	case c.Series && s.Height > 1:
		return fmt.Errorf("a U-Net on one dimension takes series, whose height is 1, not %d", s.Height)
	case c.Canvas(s) == s:
		return nil
	case c.Series:
		return fmt.Errorf("%d steps cannot be halved %d times, as %d blocks need: use a multiple of %d, or fewer blocks",
			s.Width, len(c.Widths)-1, len(c.Widths), m)
	}
	below := Size{max(s.Height/m, 1) * m, max(s.Width/m, 1) * m}
	above := c.Canvas(s)
	fits := above.String()
	if below != above {
		fits = below.String() + " or " + fits
	}
	return fmt.Errorf("%v images cannot be halved %d times, as %d blocks need: use sides that are multiples of %d, such as %s, or fewer blocks",
		s, len(c.Widths)-1, len(c.Widths), m, fits)
}

// Check says which setting is out of range or not implemented, if one is.
func (c UNetConfig) Check() error {
	if len(c.DownBlocks) != len(c.Widths) || len(c.UpBlocks) != len(c.Widths) {
		return fmt.Errorf("block_out_channels, down_block_types and up_block_types must be of one length, not %d, %d and %d",
			len(c.Widths), len(c.DownBlocks), len(c.UpBlocks))
	}
	down, up := []string{DownBlock, AttnDownBlock, ResnetDownBlock}, []string{UpBlock, AttnUpBlock, ResnetUpBlock}
	mid := []OptionalName{MidBlock, ""}
	if c.ContextWidth != 0 {
		down[1], mid, up[1] = CrossAttnDownBlock, append(mid, CrossAttnMidBlock), CrossAttnUpBlock
	}
	errs := []error{
		advice.CheckRange("the length of block_out_channels", len(c.Widths), 1, maxLevels),
		advice.CheckRange("layers_per_block", c.LayersPerBlock, 1, maxLayers),
		advice.CheckRange("in_channels", c.InChannels, 1, maxWidth),
		advice.CheckRange("out_channels", c.OutChannels, 1, maxWidth),
		advice.CheckRange("norm_num_groups", c.Groups, 1, maxWidth),
		advice.CheckRange("norm_eps", c.Epsilon, 1e-30, 1),
		advice.CheckRange("downsample_padding", c.DownsamplePadding, 0, 1),
		advice.CheckRange("mid_block_scale_factor", c.MidBlockScale, 1e-6, 1e6),
		advice.CheckRange("dropout", c.Dropout, 0, 1),
		advice.CheckChoice("resnet_time_scale_shift", c.TimeScaleShift, Shift, ScaleShift),
		advice.CheckChoice("mid_block_type", c.MidBlock, mid...),
		advice.CheckChoice("time_embedding_type", c.TimeFeatures, FourierTime, ""),
		advice.CheckChoice("downsample_type", c.Downsampler, ResnetSampler, ""),
		advice.CheckChoice("upsample_type", c.Upsampler, ResnetSampler, ""),
	}
	for i, width := range c.Widths {
		errs = append(errs,
			advice.CheckRange("each of block_out_channels", width, 2, maxWidth),
			advice.CheckChoice("down_block_types", c.DownBlocks[i], down...),
			advice.CheckChoice("up_block_types", c.UpBlocks[i], up...))
		if c.Groups > 0 && width%c.Groups != 0 {
			errs = append(errs, fmt.Errorf("block_out_channels has %d, which norm_num_groups, %d, does not divide", width, c.Groups))
		}
	}
	return cmp.Or(append(errs, c.checkCrossAttention(), c.CheckSize(c.SampleSize))...)
}
