package nn

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/internal/config"
)

// Values of the fields of [UNetConfig], as diffusers spells them.
const (
	DownBlock     = "DownBlock2D"
	AttnDownBlock = "AttnDownBlock2D"
	MidBlock      = "UNetMidBlock2D"
	UpBlock       = "UpBlock2D"
	AttnUpBlock   = "AttnUpBlock2D"
	Shift         = "default"
	ScaleShift    = "scale_shift" // AdaGN
)

// Limits that keep a mistyped config from building a graph without end.
const (
	maxLevels = 12
	maxLayers = 32
	maxWidth  = 1 << 20
)

// UNetConfig is the config of diffusers' UNet2DModel, and reads and writes its JSON.
// Start from [DefaultUNetConfig] or [ParseUNetConfig].
type UNetConfig struct {
	SampleSize         Size                `json:"sample_size"`
	InChannels         int                 `json:"in_channels"`
	OutChannels        int                 `json:"out_channels"`
	Widths             []int               `json:"block_out_channels"`
	LayersPerBlock     int                 `json:"layers_per_block"`
	DownBlocks         []string            `json:"down_block_types"`
	MidBlock           config.OptionalName `json:"mid_block_type"`
	UpBlocks           []string            `json:"up_block_types"`
	HeadSize           Optional            `json:"attention_head_dim"` // unset: one head
	Groups             int                 `json:"norm_num_groups"`
	Epsilon            float64             `json:"norm_eps"`
	TimeScaleShift     string              `json:"resnet_time_scale_shift"`
	TimeEmbeddingSize  Optional            `json:"time_embedding_dim"` // unset: 4·Widths[0]
	FlipSinToCos       bool                `json:"flip_sin_to_cos"`
	FrequencyShift     float64             `json:"freq_shift"`
	ClassEmbeddings    Optional            `json:"num_class_embeds"`
	DownsamplePadding  int                 `json:"downsample_padding"`
	CenterInput        bool                `json:"center_input_sample"`
	MidAttention       bool                `json:"add_attention"`
	MidAttentionGroups Optional            `json:"attn_norm_num_groups"`
	MidBlockScale      float64             `json:"mid_block_scale_factor"`
	Dropout            float64             `json:"dropout"` // kept, and not applied by Build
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

// CheckSize says why the U-Net cannot take images of a size, if it cannot.
func (c UNetConfig) CheckSize(s Size) error {
	m := c.SizeMultiple()
	if s.Height%m == 0 && s.Width%m == 0 {
		return nil
	}
	below := Size{max(s.Height/m, 1) * m, max(s.Width/m, 1) * m}
	above := Size{(s.Height + m - 1) / m * m, (s.Width + m - 1) / m * m}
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
	errs := []error{
		config.Within("the length of block_out_channels", len(c.Widths), 1, maxLevels),
		config.Within("layers_per_block", c.LayersPerBlock, 1, maxLayers),
		config.Within("in_channels", c.InChannels, 1, maxWidth),
		config.Within("out_channels", c.OutChannels, 1, maxWidth),
		config.Within("norm_num_groups", c.Groups, 1, maxWidth),
		config.Within("norm_eps", c.Epsilon, 1e-30, 1),
		config.Within("downsample_padding", c.DownsamplePadding, 0, 1),
		config.Within("mid_block_scale_factor", c.MidBlockScale, 1e-6, 1e6),
		config.Within("dropout", c.Dropout, 0, 1),
		config.OneOf("resnet_time_scale_shift", c.TimeScaleShift, Shift, ScaleShift),
		config.OneOf("mid_block_type", c.MidBlock, MidBlock, ""),
	}
	for i, width := range c.Widths {
		errs = append(errs,
			config.Within("each of block_out_channels", width, 2, maxWidth),
			config.OneOf("down_block_types", c.DownBlocks[i], DownBlock, AttnDownBlock),
			config.OneOf("up_block_types", c.UpBlocks[i], UpBlock, AttnUpBlock))
		if c.Groups > 0 && width%c.Groups != 0 {
			errs = append(errs, fmt.Errorf("block_out_channels has %d, which norm_num_groups, %d, does not divide", width, c.Groups))
		}
	}
	return cmp.Or(append(errs, c.CheckSize(c.SampleSize))...)
}
