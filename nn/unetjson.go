package nn

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/utf"
)

const plainClass, conditionClass = "UNet2DModel", "UNet2DConditionModel"

// unetKeys returns the keys of a class that set no field directly.
func unetKeys(conditional bool) config.Keys {
	keys := config.Keys{
		"_class_name":         {plainClass, conditionClass},
		"act_fn":              {"silu", "swish"},
		"time_embedding_type": {"positional", FourierTime},
		"downsample_type":     {"conv", ResnetSampler},
		"upsample_type":       {"conv", ResnetSampler},
		"class_embed_type":    {nil},
		"num_attention_heads": {nil},          // diffusers refuses it too
		"num_train_timesteps": config.Ignored, // only learnt time embeddings use it
	}
	// diffusers' EMAModel saves its own state in the config of the averaged model.
	for _, key := range []string{"decay", "min_decay", "optimization_step", "update_after_step", "use_ema_warmup", "inv_gamma", "power"} {
		keys[key] = config.Ignored
	}
	if !conditional {
		maps.Copy(keys, config.Keys{"transformer_layers_per_block": {1.0}, "use_linear_projection": {false}})
		for _, key := range []string{
			"cross_attention_dim", "reverse_transformer_layers_per_block", "time_cond_proj_dim",
			"addition_embed_type", "addition_time_embed_dim", "projection_class_embeddings_input_dim",
		} {
			keys[key] = []any{nil}
		}
		return keys
	}
	maps.Copy(keys, config.Keys{
		"attention_head_dim":            config.Ignored, // read apart, since here it counts the heads
		"downsample_type":               {"conv"},
		"upsample_type":                 {"conv"},
		"add_attention":                 {true},
		"attention_type":                {"default"},
		"conv_in_kernel":                {3.0},
		"conv_out_kernel":               {3.0},
		"resnet_out_scale_factor":       {1.0},
		"upcast_attention":              config.Ignored, // all is float32
		"addition_embed_type_num_heads": config.Ignored, // It sizes an embedding that mote refuses.
	})
	for _, key := range []string{
		"only_cross_attention", "mid_block_only_cross_attention", "dual_cross_attention", "resnet_skip_time_act", "class_embeddings_concat",
		"attn_norm_num_groups", "cross_attention_norm", "encoder_hid_dim", "encoder_hid_dim_type",
		"time_embedding_act_fn", "timestep_post_act",
	} {
		keys[key] = []any{nil, false}
	}
	return keys
}

// conditionDefaults returns those of diffusers' UNet2DConditionModel.
func conditionDefaults() UNetConfig {
	c := DefaultUNetConfig().WithCrossAttention(1280)
	c.InChannels, c.OutChannels, c.Widths, c.Heads = 4, 4, []int{320, 640, 1280, 1280}, PerBlock{8}
	c.DownBlocks = []string{CrossAttnDownBlock, CrossAttnDownBlock, CrossAttnDownBlock, DownBlock}
	c.UpBlocks = []string{UpBlock, CrossAttnUpBlock, CrossAttnUpBlock, CrossAttnUpBlock}
	return c
}

// ParseUNetConfig reads diffusers' config.json. It refuses, by name, any key or value
// that mote does not implement, and any config that cannot work.
func ParseUNetConfig(data []byte) (UNetConfig, error) {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal(utf.Bytes(data), &raw) // config.Parse says what is wrong
	holds := func(key, want string) bool {
		var value string
		return json.Unmarshal(raw[key], &value) == nil && value == want
	}
	c, conditional := DefaultUNetConfig(), holds("_class_name", conditionClass) || raw["_class_name"] == nil && raw["cross_attention_dim"] != nil
	if conditional {
		c = conditionDefaults()
	}
	if err := config.Parse(data, &c, unetKeys(conditional)); err != nil {
		return UNetConfig{}, err
	}
	// These fields stay unset for diffusers' defaults.
	if holds("time_embedding_type", FourierTime) {
		c.TimeFeatures = FourierTime
	}
	for key, field := range map[string]*string{"downsample_type": &c.Downsampler, "upsample_type": &c.Upsampler} {
		if holds(key, ResnetSampler) {
			*field = ResnetSampler
		}
	}
	if heads := raw["attention_head_dim"]; conditional && heads != nil {
		if err := c.Heads.UnmarshalJSON(heads); err != nil {
			return UNetConfig{}, fmt.Errorf("attention_head_dim: %w", err)
		}
	}
	if conditional && c.ContextWidth == 0 {
		return UNetConfig{}, fmt.Errorf("cross_attention_dim is null, and a %s needs it: give the width of the text features", conditionClass)
	}
	_, err := c.Params()
	return c, err
}

// Class returns the name of the U-Net's class in diffusers.
func (c UNetConfig) Class() string {
	if c.ContextWidth != 0 {
		return conditionClass
	}
	return plainClass
}

// JSON returns the config as diffusers' config.json.
func (c UNetConfig) JSON() ([]byte, error) {
	if c.ContextWidth == 0 {
		return config.Format(plainClass, c)
	}
	return config.Format(conditionClass, struct {
		UNetConfig
		HeadCounts PerBlock `json:"attention_head_dim"`
		// These hide the keys that the class does not take.
		Heads              any `json:"num_attention_heads,omitzero"`
		MidAttention       any `json:"add_attention,omitzero"`
		MidAttentionGroups any `json:"attn_norm_num_groups,omitzero"`
	}{UNetConfig: c, HeadCounts: c.Heads})
}

// PerBlock is a number for each of block_out_channels, or one for all. If it is empty, that is 1.
type PerBlock []int

func (p PerBlock) at(level int) int {
	if len(p) == 0 {
		return 1
	}
	return p[level%len(p)]
}

func (p PerBlock) check(key string, count int, things string, most int) error {
	if len(p) > 1 && len(p) != count {
		return fmt.Errorf("%s has %d values for %d %s: give one, or one for each", key, len(p), count, things)
	}
	for _, n := range p {
		if err := advice.CheckRange(key, n, 1, most); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSON writes one number or a list.
func (p PerBlock) MarshalJSON() ([]byte, error) {
	if len(p) <= 1 {
		return json.Marshal(p.at(0))
	}
	return json.Marshal([]int(p))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (p *PerBlock) UnmarshalJSON(data []byte) error {
	var list []int
	if n, err := strconv.Atoi(string(data)); err == nil {
		list = []int{n}
	} else if json.Unmarshal(data, &list) != nil || len(list) == 0 {
		return fmt.Errorf("want a whole number or a list of them, not %.40s", strings.Join(strings.Fields(string(data)), " "))
	}
	*p = list
	return nil
}

// Depths is the number of blocks in each transformer: a [PerBlock] over the layers of each level, or one for all levels.
type Depths []PerBlock

func (d Depths) at(level int) PerBlock {
	if len(d) == 0 {
		return nil
	}
	return d[level%len(d)]
}

func (d Depths) check(key string, levels, layers int) error {
	if len(d) > 1 && len(d) != levels {
		return fmt.Errorf("%s has %d values for %d blocks: give one, or one for each", key, len(d), levels)
	}
	for _, p := range d {
		if err := p.check(key, layers, "layers of a block", maxLayers); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSON writes one number, or a list of numbers and lists.
func (d Depths) MarshalJSON() ([]byte, error) {
	if len(d) <= 1 && len(d.at(0)) <= 1 {
		return d.at(0).MarshalJSON()
	}
	return json.Marshal([]PerBlock(d))
}

// UnmarshalJSON reads what MarshalJSON writes, or null.
func (d *Depths) UnmarshalJSON(data []byte) error {
	var list []PerBlock
	if n, err := strconv.Atoi(string(data)); err == nil {
		list = []PerBlock{{n}}
	} else if json.Unmarshal(data, &list) != nil || list != nil && len(list) == 0 {
		return fmt.Errorf("want a whole number, or a list of numbers or of lists, not %.40s", strings.Join(strings.Fields(string(data)), " "))
	}
	*d = list
	return nil
}

// Size is the height and width of an image. The zero Size is JSON's null.
type Size struct{ Height, Width int }

// String puts the width first, as the sizes of pictures are written.
func (s Size) String() string { return fmt.Sprintf("%d×%d", s.Width, s.Height) }

func (s Size) roundedUp(unit Size) Size {
	return Size{(s.Height + unit.Height - 1) / unit.Height * unit.Height, (s.Width + unit.Width - 1) / unit.Width * unit.Width}
}

// MarshalJSON writes null, one side of a square, or both sides.
func (s Size) MarshalJSON() ([]byte, error) {
	if s.Height == s.Width {
		return Optional(s.Height).MarshalJSON()
	}
	return json.Marshal([]int{s.Height, s.Width})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Size) UnmarshalJSON(data []byte) error {
	var side Optional
	var sides []int
	switch {
	case side.UnmarshalJSON(data) == nil:
		*s = Size{int(side), int(side)}
	case json.Unmarshal(data, &sides) == nil && len(sides) == 2 && min(sides[0], sides[1]) > 0:
		*s = Size{sides[0], sides[1]}
	default:
		return fmt.Errorf("want a positive whole number or [height, width], not %s", data)
	}
	return nil
}

// OptionalName is a name, or "" for JSON's null.
type OptionalName string

// MarshalJSON writes the name or null.
func (o OptionalName) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(o))
}

// UnmarshalJSON reads a name or null.
func (o *OptionalName) UnmarshalJSON(data []byte) error {
	*o = ""
	return json.Unmarshal(data, (*string)(o))
}

// Optional is a positive number, or 0 for JSON's null.
type Optional int

// MarshalJSON writes the number or null.
func (o Optional) MarshalJSON() ([]byte, error) {
	if o == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(int(o))
}

// UnmarshalJSON reads a positive number or null.
func (o *Optional) UnmarshalJSON(data []byte) error {
	n, err := strconv.Atoi(string(data))
	if string(data) != "null" && (err != nil || n < 1) {
		return fmt.Errorf("want a positive whole number or null, not %s", data)
	}
	*o = Optional(n)
	return nil
}
