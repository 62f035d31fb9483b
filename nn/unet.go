package nn

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/kernels"
)

// Params lists the parameters of the U-Net, or says why it cannot be built.
func (c UNetConfig) Params() ([]Param, error) {
	least := c.Canvas(Size{1, 1})
	return paramsOf(c, c.ClassEmbeddings > 0, int(c.ContextWidth), least.Height, least.Width, c.InChannels)
}

// Build adds the U-Net to a graph, under diffusers' parameter names, and returns its
// output. x is [batch, height, width, InChannels]. The context may hold several batches, as guidance needs,
// and the output then does too. The layers before the first cross-attention run only once.
func (c UNetConfig) Build(g *Graph, x Value, in Conditions) Value {
	if !g.usable("U-Net", x, in.Timesteps) {
		return Value{}
	}
	if err := c.checkInputs(x, in); err != nil {
		return g.fail("U-Net", err)
	}
	u := unet{UNetConfig: c, g: g, in: in}
	u.embed()
	shape := x.withChannels(c.OutChannels)
	if c.Series { // Each layer follows the rank of its input.
		x = g.Reshape(x, x.shape[0], x.shape[2], c.InChannels)
	}
	if c.CenterInput {
		x = g.Affine(2, -1, x)
	}
	h := u.push(g.Conv("conv_in", c.Widths[0], x))
	for level := range c.Widths {
		h = u.down(level, h)
	}
	if c.MidBlock != "" {
		h = u.middle("mid_block", h)
	}
	for block := range c.Widths {
		h = u.up(block, h)
	}
	if g.err == nil {
		shape[0] = h.shape[0]
	}
	return g.Reshape(g.Conv("conv_out", c.OutChannels, g.GroupNorm("conv_norm_out", u.activation(), h)), shape...)
}

func (c UNetConfig) checkInputs(x Value, in Conditions) error {
	if err := c.Check(); err != nil {
		return err
	}
	switch {
	case len(x.shape) != 4 || x.channels() != c.InChannels:
		return fmt.Errorf("it takes [batch, height, width, %d], not %v", c.InChannels, x.shape)
	case (in.Labels.node != nil) != (c.ClassEmbeddings > 0):
		return fmt.Errorf("it takes labels only if num_class_embeds is set, and then needs them")
	case in.Context.channels() != int(c.ContextWidth):
		return fmt.Errorf("its context must be as wide as cross_attention_dim, %d, and is %d wide", c.ContextWidth, in.Context.channels())
	}
	if err := c.checkAddedConditions(in); err != nil || c.TakesAnySize() {
		return err
	}
	return c.CheckSize(Size{x.shape[1], x.shape[2]})
}

// unet is the state of one Build.
type unet struct {
	UNetConfig
	g         *Graph
	in        Conditions
	embedding Value // of time and class, after SiLU; an autoencoder has none
	skips     []Value
}

func (u *unet) embed() {
	g, size := u.g, cmp.Or(int(u.TimeEmbeddingSize), 4*u.Widths[0])
	k := kernels.Sinusoid{Rows: u.in.Timesteps.Len(), Size: u.Widths[0], CosineFirst: u.FlipSinToCos, FrequencyShift: u.FrequencyShift}
	if u.TimeFeatures == FourierTime {
		k = kernels.Sinusoid{Rows: k.Rows, Size: 2 * k.Size, Gaussian: true}
	}
	e := g.Apply("time_proj", k, []int{k.Rows, k.Size}, u.in.Timesteps)
	if u.GuidanceFeatures > 0 {
		e = g.Add(e, u.guidanceEmbedding(k.Size))
	}
	e = g.timeEmbedding("time_embedding", size, e)
	if u.AddedEmbedding == TextTime {
		e = g.Add(e, u.addedEmbedding(size))
	}
	if u.ClassEmbeddings > 0 {
		e = g.Add(e, g.Embedding("class_embedding", int(u.ClassEmbeddings), size, u.in.Labels))
	}
	u.embedding = g.SiLU(e)
}

func (u *unet) down(level int, h Value) Value {
	name, width := fmt.Sprint("down_blocks.", level), u.Widths[level]
	for i := range u.LayersPerBlock {
		h = u.push(u.layer(name, u.DownBlocks[level], level, i, u.TransformerLayers.at(level), h))
	}
	if level == len(u.Widths)-1 {
		return h
	}
	if kind := u.DownBlocks[level]; kind == ResnetDownBlock || kind == AttnDownBlock && u.Downsampler == ResnetSampler {
		return u.push(u.resamplingResnet(name+".downsamplers.0", width, kernels.Down, h))
	}
	resample := kernels.Down
	if u.DownsamplePadding == 0 {
		resample = kernels.DownUnpadded
	}
	return u.push(u.g.ResampleConv(name+".downsamplers.0.conv", width, resample, h))
}

func (u *unet) middle(name string, h Value) Value {
	g, level, scale := u.g, len(u.Widths)-1, 1/u.MidBlockScale
	width := u.Widths[level]
	h = g.Affine(scale, 0, u.resnet(name+".resnets.0", width, h))
	switch {
	case u.MidBlock == CrossAttnMidBlock:
		h = u.transformer(name+".attentions.0", level, u.TransformerLayers.at(level).at(0), h)
	case u.ContextWidth != 0: // In that class the plain middle is one residual block.
		return h
	case u.MidAttention:
		groups := int(u.MidAttentionGroups)
		if groups == 0 && u.TimeScaleShift != ScaleShift { // with AdaGN, diffusers leaves this norm out
			groups = u.Groups
		}
		h = g.Affine(scale, 0, u.attention(name+".attentions.0", width, groups, h))
	}
	return g.Affine(scale, 0, u.resnet(name+".resnets.1", width, h))
}

func (u *unet) up(block int, h Value) Value {
	level := len(u.Widths) - 1 - block
	name, width := fmt.Sprint("up_blocks.", block), u.Widths[level]
	depths := u.TransformerLayers.at(level)
	if u.UpTransformerLayers != nil {
		depths = u.UpTransformerLayers.at(block)
	}
	for i := range u.LayersPerBlock + 1 {
		h = u.layer(name, u.UpBlocks[block], level, i, depths, h, u.g.repeated(u.pop(), h))
	}
	if level == 0 {
		return h
	}
	if kind := u.UpBlocks[block]; kind == ResnetUpBlock || kind == AttnUpBlock && u.Upsampler == ResnetSampler {
		return u.resamplingResnet(name+".upsamplers.0", width, kernels.Up, h)
	}
	return u.upsample(name+".upsamplers.0.conv", width, h)
}

// upsample convolves h at the size of the next skip. Where that has an odd side, the nearest
// neighbours are those of doubling, less the last row or column.
func (u *unet) upsample(name string, width int, h Value) Value {
	g, skip := u.g, u.skips[len(u.skips)-1]
	if g.err != nil || u.Series || skip.shape[1]%2 == 0 && skip.shape[2]%2 == 0 {
		return g.ResampleConv(name, width, kernels.Up, h)
	}
	h = g.Slice(g.resize(kernels.Up, h), 1, 0, skip.shape[1])
	return g.Conv(name, width, g.Slice(h, 2, 0, skip.shape[2]))
}

func (u *unet) layer(block, kind string, level, i int, depths PerBlock, xs ...Value) Value {
	h, name := u.resnet(fmt.Sprint(block, ".resnets.", i), u.Widths[level], xs...), fmt.Sprint(block, ".attentions.", i)
	switch kind {
	case AttnDownBlock, AttnUpBlock:
		return u.attention(name, u.Widths[level], u.Groups, h)
	case CrossAttnDownBlock, CrossAttnUpBlock:
		return u.transformer(name, level, depths.at(i), h)
	}
	return h
}

// resnet takes one value, or two that are joined along the channels.
func (u *unet) resnet(name string, width int, xs ...Value) Value {
	return u.resamplingResnet(name, width, kernels.Same, xs...)
}

// resamplingResnet doubles or halves the size of a single value.
func (u *unet) resamplingResnet(name string, width int, resample kernels.Resample, xs ...Value) Value {
	g := u.g
	residual := g.resize(resample, xs[0])
	if len(xs) > 1 || residual.channels() != width {
		residual = g.Conv1x1(name+".conv_shortcut", width, xs...)
	}
	h := g.GroupNorm(name+".norm1", u.activation(), xs...)
	if resample == kernels.Down { // by averages, where a convolution would take strides
		h, resample = g.resize(resample, h), kernels.Same
	}
	h = g.ResampleConv(name+".conv1", width, resample, h)
	norm := u.activation()
	switch {
	case u.embedding.node == nil:
	case u.TimeScaleShift == ScaleShift:
		norm.ScaleShift = g.Linear(name+".time_emb_proj", 2*width, u.embedding)
	default:
		norm.Shift = g.Linear(name+".time_emb_proj", width, u.embedding)
	}
	h = g.Dropout(u.Dropout, u.in.Dropout, g.GroupNorm(name+".norm2", norm, h))
	return g.Add(residual, g.Conv(name+".conv2", width, h))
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
