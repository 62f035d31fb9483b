package nn

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels"
)

// Two more conditions can join the embedding of time. Stable Diffusion XL (Podell et al., 2023) adds its pooled
// text and the picture's sizes. A latent consistency model (Luo et al., 2023) adds the weight of guidance.

// TextTime is the value of [UNetConfig.AddedEmbedding] in Stable Diffusion XL.
const TextTime = "text_time"

func (c UNetConfig) checkAddedEmbedding() error {
	if c.AddedEmbedding == TextTime && (c.SizeFeatures == 0 || c.AddedFeatures <= c.SizeFeatures) {
		return errors.New("addition_embed_type needs an addition_time_embed_dim, and a larger projection_class_embeddings_input_dim")
	}
	return cmp.Or(
		advice.CheckChoice("addition_embed_type", c.AddedEmbedding, TextTime, ""),
		advice.CheckRange("projection_class_embeddings_input_dim", int(c.AddedFeatures), 0, maxWidth),
		advice.CheckRange("time_cond_proj_dim", int(c.GuidanceFeatures), 0, maxWidth))
}

func (c UNetConfig) checkAddedConditions(in Conditions) error {
	added, features := c.AddedEmbedding == TextTime, in.Pooled.channels()+in.Sizes.channels()*int(c.SizeFeatures)
	switch {
	case (in.Guidance.node != nil) != (c.GuidanceFeatures > 0):
		return errors.New("it takes a weight of guidance only if time_cond_proj_dim is set, and then needs one")
	case (in.Pooled.node != nil) != added || (in.Sizes.node != nil) != added:
		return errors.New("it takes pooled text and sizes only if addition_embed_type is set, and then needs them")
	case added && features != int(c.AddedFeatures):
		return fmt.Errorf("its pooled text and sizes make %d features, and projection_class_embeddings_input_dim is %d", features, c.AddedFeatures)
	}
	return nil
}

// addSampleConditions gives one example whichever of these conditions the U-Net needs.
func (c UNetConfig) addSampleConditions(g *Graph, in *Conditions) {
	if c.AddedEmbedding == TextTime {
		in.Pooled, in.Sizes = g.Input("pooled", 1, int(c.AddedFeatures-c.SizeFeatures)), g.Input("sizes", 1, 1)
	}
	if c.GuidanceFeatures > 0 {
		in.Guidance = g.Input("guidance", 1)
	}
}

func (u *unet) addedEmbedding(size int) Value {
	g, batch := u.g, u.in.Timesteps.Len()
	k := kernels.Sinusoid{Rows: u.in.Sizes.Len(), Size: int(u.SizeFeatures), CosineFirst: u.FlipSinToCos, FrequencyShift: u.FrequencyShift}
	sizes := g.Apply("add_time_proj", k, []int{batch, u.in.Sizes.channels() * k.Size}, u.in.Sizes)
	return g.timeEmbedding("add_embedding", size, g.Join(-1, u.in.Pooled, sizes))
}

// guidanceEmbedding counts the weight from 0 for no guidance, as the paper does, and in thousandths.
func (u *unet) guidanceEmbedding(size int) Value {
	g := u.g
	k := kernels.Sinusoid{Rows: u.in.Guidance.Len(), Size: int(u.GuidanceFeatures), FrequencyShift: 1}
	features := g.Apply("guidance", k, []int{k.Rows, k.Size}, g.Affine(1000, -1000, u.in.Guidance))
	return g.linear("time_embedding.cond_proj", size, false, []Value{features})
}
