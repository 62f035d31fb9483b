package nn

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/kernels"
)

// Params lists the parameters of the U-Net, or says why it cannot be built.
func (c UNetConfig) Params() ([]Param, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	g := NewGraph()
	var labels Value
	if c.ClassEmbeddings > 0 {
		labels = g.Input("labels", 1)
	}
	c.Build(g, g.Input("x", 1, c.SizeMultiple(), c.SizeMultiple(), c.InChannels), g.Input("timesteps", 1), labels)
	return g.Params(), g.Err()
}

// Build adds the U-Net to a graph, under diffusers' parameter names, and returns its
// output. x is [batch, height, width, InChannels]; timesteps and labels are [batch].
// A U-Net without classes takes the zero Value for labels.
func (c UNetConfig) Build(g *Graph, x, timesteps, labels Value) Value {
	if !g.usable("U-Net", x, timesteps) {
		return Value{}
	}
	if err := c.checkInputs(x, labels); err != nil {
		return g.fail("U-Net", err)
	}
	u := unet{UNetConfig: c, g: g}
	u.embed(timesteps, labels)
	if c.CenterInput {
		x = g.Affine(2, -1, x)
	}
	h := u.push(g.Conv("conv_in", c.Widths[0], x))
	for level := range c.Widths {
		h = u.down(level, h)
	}
	if c.MidBlock != "" {
		h = u.middle(h)
	}
	for block := range c.Widths {
		h = u.up(block, h)
	}
	return g.Conv("conv_out", c.OutChannels, g.GroupNorm("conv_norm_out", u.activation(), h))
}

func (c UNetConfig) checkInputs(x, labels Value) error {
	if err := c.Check(); err != nil {
		return err
	}
	switch {
	case len(x.shape) != 4 || x.channels() != c.InChannels:
		return fmt.Errorf("it takes [batch, height, width, %d], not %v", c.InChannels, x.shape)
	case (labels.node != nil) != (c.ClassEmbeddings > 0):
		return fmt.Errorf("it takes labels only if num_class_embeds is set, and then needs them")
	}
	return c.CheckSize(Size{x.shape[1], x.shape[2]})
}

// unet is the state of one Build.
type unet struct {
	UNetConfig
	g         *Graph
	embedding Value // of time and class, after SiLU
	skips     []Value
}

func (u *unet) embed(timesteps, labels Value) {
	g, size := u.g, cmp.Or(int(u.TimeEmbeddingSize), 4*u.Widths[0])
	k := kernels.Sinusoid{Rows: timesteps.Len(), Size: u.Widths[0], CosineFirst: u.FlipSinToCos, FrequencyShift: u.FrequencyShift}
	e := g.Apply("time_proj", k, []int{k.Rows, k.Size}, timesteps)
	e = g.SiLU(g.Linear("time_embedding.linear_1", size, e))
	e = g.Linear("time_embedding.linear_2", size, e)
	if u.ClassEmbeddings > 0 {
		e = g.Add(e, g.Embedding("class_embedding", int(u.ClassEmbeddings), size, labels))
	}
	u.embedding = g.SiLU(e)
}

func (u *unet) down(level int, h Value) Value {
	name, width := fmt.Sprint("down_blocks.", level), u.Widths[level]
	for i := range u.LayersPerBlock {
		h = u.push(u.layer(name, i, width, u.DownBlocks[level] == AttnDownBlock, h))
	}
	if level == len(u.Widths)-1 {
		return h
	}
	resample := kernels.Down
	if u.DownsamplePadding == 0 {
		resample = kernels.DownUnpadded
	}
	return u.push(u.g.ResampleConv(name+".downsamplers.0.conv", width, resample, h))
}

func (u *unet) middle(h Value) Value {
	g, width, scale := u.g, u.Widths[len(u.Widths)-1], 1/u.MidBlockScale
	h = g.Affine(scale, 0, u.resnet("mid_block.resnets.0", width, h))
	if u.MidAttention {
		groups := int(u.MidAttentionGroups)
		if groups == 0 && u.TimeScaleShift != ScaleShift { // with AdaGN, diffusers leaves this norm out
			groups = u.Groups
		}
		h = g.Affine(scale, 0, u.attention("mid_block.attentions.0", width, groups, h))
	}
	return g.Affine(scale, 0, u.resnet("mid_block.resnets.1", width, h))
}

func (u *unet) up(block int, h Value) Value {
	level := len(u.Widths) - 1 - block
	name, width := fmt.Sprint("up_blocks.", block), u.Widths[level]
	for i := range u.LayersPerBlock + 1 {
		h = u.layer(name, i, width, u.UpBlocks[block] == AttnUpBlock, h, u.pop())
	}
	if level == 0 {
		return h
	}
	return u.g.ResampleConv(name+".upsamplers.0.conv", width, kernels.Up, h)
}

func (u *unet) layer(block string, i, width int, attend bool, xs ...Value) Value {
	h := u.resnet(fmt.Sprint(block, ".resnets.", i), width, xs...)
	if attend {
		h = u.attention(fmt.Sprint(block, ".attentions.", i), width, u.Groups, h)
	}
	return h
}

// resnet takes one value, or two that are joined along the channels.
func (u *unet) resnet(name string, width int, xs ...Value) Value {
	g, residual := u.g, xs[0]
	if len(xs) > 1 || residual.channels() != width {
		residual = g.Conv1x1(name+".conv_shortcut", width, xs...)
	}
	h := g.Conv(name+".conv1", width, g.GroupNorm(name+".norm1", u.activation(), xs...))
	norm := u.activation()
	if u.TimeScaleShift == ScaleShift {
		norm.ScaleShift = g.Linear(name+".time_emb_proj", 2*width, u.embedding)
	} else {
		norm.Shift = g.Linear(name+".time_emb_proj", width, u.embedding)
	}
	return g.Add(residual, g.Conv(name+".conv2", width, g.GroupNorm(name+".norm2", norm, h)))
}

// attention has no norm if groups is 0.
func (u *unet) attention(name string, width, groups int, x Value) Value {
	g, h := u.g, x
	headSize := cmp.Or(int(u.HeadSize), width)
	heads := width / headSize
	if heads == 0 {
		return g.fail(name, fmt.Errorf("attention_head_dim is %d, which is more than the block's %d channels", headSize, width))
	}
	if groups > 0 {
		h = g.GroupNorm(name+".group_norm", Norm{Groups: groups, Epsilon: u.Epsilon}, x)
	}
	project := func(to string) Value { return g.Linear(name+to, heads*headSize, h) }
	attended := g.Attention(heads, project(".to_q"), project(".to_k"), project(".to_v"))
	return g.Add(x, g.Linear(name+".to_out.0", width, attended))
}

func (u *unet) activation() Norm { return Norm{Groups: u.Groups, Epsilon: u.Epsilon, SiLU: true} }

func (u *unet) push(h Value) Value {
	u.skips = append(u.skips, h)
	return h
}

func (u *unet) pop() Value {
	h := u.skips[len(u.skips)-1]
	u.skips = u.skips[:len(u.skips)-1]
	return h
}
