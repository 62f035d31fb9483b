package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
)

// The blocks of diffusers' UNet2DConditionModel that attend to a context, such as text.
const (
	CrossAttnDownBlock = "CrossAttnDownBlock2D"
	CrossAttnMidBlock  = "UNetMidBlock2DCrossAttn"
	CrossAttnUpBlock   = "CrossAttnUpBlock2D"
)

// WithCrossAttention returns the U-Net as one that attends to a context of that width:
// in the middle, and in each block that had attention, with heads of the same size.
func (c UNetConfig) WithCrossAttention(width int) UNetConfig {
	if c.ContextWidth == 0 {
		rename := func(blocks []string, old, with string) (renamed []string) {
			for _, block := range blocks {
				renamed = append(renamed, cmp.Or(map[string]string{old: with}[block], block))
			}
			return renamed
		}
		c.DownBlocks, c.UpBlocks = rename(c.DownBlocks, AttnDownBlock, CrossAttnDownBlock), rename(c.UpBlocks, AttnUpBlock, CrossAttnUpBlock)
		c.Heads = nil
		for _, channels := range c.Widths {
			c.Heads = append(c.Heads, max(channels/cmp.Or(int(c.HeadSize), channels, 1), 1))
		}
		c.MidBlock, c.MidAttention, c.MidAttentionGroups, c.HeadSize = CrossAttnMidBlock, true, 0, 0
		c.Downsampler, c.Upsampler = "", ""
	}
	c.ContextWidth = Optional(width)
	return c
}

// checkCrossAttention covers the settings that only a UNet2DConditionModel has.
func (c UNetConfig) checkCrossAttention() error {
	if c.ContextWidth == 0 {
		return nil
	}
	if c.MidBlock != CrossAttnMidBlock && !slices.Contains(c.DownBlocks, CrossAttnDownBlock) && !slices.Contains(c.UpBlocks, CrossAttnUpBlock) {
		return errors.New("cross_attention_dim is set, and no block attends to the context: set mid_block_type to " + CrossAttnMidBlock)
	}
	if c.UpTransformerLayers == nil && slices.ContainsFunc(c.TransformerLayers, func(p PerBlock) bool { return len(p) > 1 }) {
		return errors.New("transformer_layers_per_block has a list for a block, so the way up needs reverse_transformer_layers_per_block")
	}
	return cmp.Or(
		advice.CheckRange("cross_attention_dim", int(c.ContextWidth), 1, maxWidth),
		c.Heads.check("attention_head_dim", len(c.Widths), "blocks", maxWidth),
		c.TransformerLayers.check("transformer_layers_per_block", len(c.Widths), c.LayersPerBlock),
		c.UpTransformerLayers.check("reverse_transformer_layers_per_block", len(c.Widths), c.LayersPerBlock+1),
		c.checkAddedEmbedding())
}

// transformer is diffusers' Transformer2DModel.
func (u *unet) transformer(name string, level, depth int, x Value) Value {
	g, width, heads, project := u.g, u.Widths[level], u.Heads.at(level), u.g.Conv1x1
	if heads > width {
		return g.fail(name, fmt.Errorf("attention_head_dim is the number of heads in this class, and %d is more than the block's %d channels",
			heads, width))
	}
	if u.LinearProjection {
		project = g.Linear
	}
	h := project(name+".proj_in", width/heads*heads, g.GroupNorm(name+".norm", Norm{Groups: u.Groups, Epsilon: 1e-6}, x))
	for i := range depth {
		h = g.TransformerBlock(fmt.Sprint(name, ".transformer_blocks.", i), heads, h, u.in.Context)
	}
	u.embedding = g.repeated(u.embedding, h)
	return g.Add(g.repeated(x, h), project(name+".proj_out", width, h))
}
