package latent

import (
	"fmt"
	"strings"

	"github.com/mote/mote/nn"
)

// A LoRA's tensor is named by a model, a layer and a part:
//
//	diffusers  unet.mid_block.attentions.0.proj_in.lora_A.weight
//	kohya      lora_unet_mid_block_attentions_0_proj_in.lora_down.weight
//	kohya, XL  lora_unet_middle_block_1_proj_in.lora_down.weight
//
// kohya's have lost their dots, so layers are compared without them. For XL it uses the names of the original code.

// The parts of a layer.
const (
	loraDown = iota
	loraUp
	loraAlpha
	loraParts
)

type loraKey struct {
	name, model, layer string
	part               int
}

// Longer endings and beginnings come before those that they contain.
var (
	loraEndings = []struct {
		text string
		part int
	}{
		{".lora_A.weight", loraDown}, {".lora_B.weight", loraUp},
		{".lora_A.default.weight", loraDown}, {".lora_B.default.weight", loraUp},
		{".lora_down.weight", loraDown}, {".lora_up.weight", loraUp},
		{".lora.down.weight", loraDown}, {".lora.up.weight", loraUp},
		{".lora_linear_layer.down.weight", loraDown}, {".lora_linear_layer.up.weight", loraUp},
		{"_lora.down.weight", loraDown}, {"_lora.up.weight", loraUp},
		{".alpha", loraAlpha},
	}
	loraBeginnings = []struct{ text, model string }{
		{"unet.", unetFolder}, {"lora_unet_", unetFolder},
		{"text_encoder.", "text_encoder"}, {"lora_te_", "text_encoder"}, {"lora_te1_", "text_encoder"},
		{"text_encoder_2.", "text_encoder_2"}, {"lora_te2_", "text_encoder_2"},
		{"", unetFolder},
	}
)

func parseLoRAKey(name string) (loraKey, error) {
	for _, ending := range loraEndings {
		rest, ends := strings.CutSuffix(strings.Replace(name, "base_model.model.", "", 1), ending.text)
		for _, beginning := range loraBeginnings {
			if layer, begins := strings.CutPrefix(rest, beginning.text); begins && ends {
				return loraKey{name, beginning.model, layer, ending.part}, nil
			}
		}
	}
	return loraKey{}, fmt.Errorf("%.200q is no part of a plain LoRA. mote does not implement DoRA, LoHa, LoKr or other variants: "+
		"merge one in Python with load_lora_weights, fuse_lora, unload_lora_weights and save_pretrained", name)
}

// oldLoRANames are those of diffusers' attention processors.
var oldLoRANames = strings.NewReplacer(
	"_processor_", "_", "self_attn_to_q", "self_attn_q_proj", "self_attn_to_k", "self_attn_k_proj",
	"self_attn_to_v", "self_attn_v_proj", "self_attn_to_out", "self_attn_out_proj", "to_out_0", "to_out")

// flatName is the same for all the spellings of a layer in diffusers' terms.
func flatName(layer string) string {
	return strings.TrimPrefix(oldLoRANames.Replace(strings.ReplaceAll(layer, ".", "_")), "text_model_")
}

// layerNames returns a model's matrices by the flat names of their layers.
func layerNames(params []nn.Param, unet nn.UNetConfig) map[string]nn.Param {
	names, original := map[string]nn.Param{}, originalNames(unet)
	for _, p := range params {
		if layer, ok := strings.CutSuffix(p.Name, ".weight"); ok && len(p.Shape) >= 2 && !strings.HasSuffix(layer, "_embedding") {
			names[flatName(layer)], names[flatName(original.Replace(layer))] = p, p
		}
	}
	return names
}

// originalNames turns diffusers' names of a U-Net's layers into those of Stability's code, which numbers all blocks in a row.
func originalNames(c nn.UNetConfig) *strings.Replacer {
	pairs := []string{
		"time_embedding.linear_1", "time_embed.0", "time_embedding.linear_2", "time_embed.2",
		"add_embedding.linear_1", "label_emb.0.0", "add_embedding.linear_2", "label_emb.0.2",
		"conv_in", "input_blocks.0.0", "conv_out", "out.2",
		"mid_block.resnets.0.", "middle_block.0.", "mid_block.attentions.0.", "middle_block.1.", "mid_block.resnets.1.", "middle_block.2.",
		"conv1", "in_layers.2", "conv2", "out_layers.3", "time_emb_proj", "emb_layers.1", "conv_shortcut", "skip_connection",
	}
	add := func(level int, block, part string, index int, side string, number int, place any) {
		pairs = append(pairs, fmt.Sprintf("%s_blocks.%d.%s.%d.", block, level, part, index), fmt.Sprintf("%s_blocks.%d.%v.", side, number, place))
	}
	n := c.LayersPerBlock + 1
	for level, kind := range c.UpBlocks {
		pairs = append(pairs, fmt.Sprintf("down_blocks.%d.downsamplers.0.conv", level), fmt.Sprintf("input_blocks.%d.0.op", (level+1)*n))
		for i := range n {
			add(level, "down", "resnets", i, "input", 1+level*n+i, 0)
			add(level, "down", "attentions", i, "input", 1+level*n+i, 1)
			add(level, "up", "resnets", i, "output", level*n+i, 0)
			add(level, "up", "attentions", i, "output", level*n+i, 1)
		}
		place := 1
		if kind == nn.CrossAttnUpBlock {
			place = 2
		}
		add(level, "up", "upsamplers", 0, "output", level*n+n-1, place)
	}
	return strings.NewReplacer(pairs...)
}
