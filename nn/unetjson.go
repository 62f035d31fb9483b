package nn

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/mote/mote/internal/config"
)

// unetKeys holds the keys of UNet2DModel that UNetConfig has no field for.
var unetKeys = config.Keys{
	"_class_name":         {"UNet2DModel"},
	"act_fn":              {"silu", "swish"},
	"time_embedding_type": {"positional"},
	"downsample_type":     {"conv"},
	"upsample_type":       {"conv"},
	"class_embed_type":    {nil},
	"num_train_timesteps": config.Ignored, // only learnt time embeddings use it
}

// ParseUNetConfig reads diffusers' config.json. It refuses, by name, any key or value
// that mote does not implement, and any config that cannot work.
func ParseUNetConfig(data []byte) (UNetConfig, error) {
	c := DefaultUNetConfig()
	if err := config.Parse(data, &c, unetKeys); err != nil {
		return UNetConfig{}, err
	}
	_, err := c.Params()
	return c, err
}

// JSON returns the config as diffusers' config.json.
func (c UNetConfig) JSON() ([]byte, error) { return config.Format("UNet2DModel", c) }

// Size is the height and width of an image. The zero Size is JSON's null.
type Size struct{ Height, Width int }

func (s Size) String() string { return fmt.Sprintf("%d×%d", s.Height, s.Width) }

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
