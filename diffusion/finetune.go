package diffusion

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/nn"
)

const classTable, timeBias = "class_embedding.weight", "time_embedding.linear_2.bias"

// adopt loads the checkpoint to fine-tune, if there is one, and gives the recipe its
// model, changed to suit the images.
func (r *Recipe) adopt(images *datasets.Examples) (base *Model, err error) {
	if r.From == "" {
		return base, nil
	}
	if base, err = r.own().Load(r.From); err != nil {
		return nil, err
	}
	r.Network, r.UNet, r.Objective, r.Codec, r.Text = base.Network, nil, base.Objective, base.Codec, nil
	if base.Objective == nil {
		r.Schedule = base.Schedule
	}
	c, isUNet := base.unet()
	if isUNet {
		c.SampleSize, c.ClassEmbeddings = nn.Size{}, 0
		// Captions come before classes, as in a new model.
		if images.Labels != nil && !r.Unconditional && (c.ContextWidth == 0 || base.Classes > 0) {
			c.ClassEmbeddings = nn.Optional(images.Classes + 1)
		}
		r.UNet = &c
	} else {
		r.Unconditional = base.Classes == 0 && base.Text == nil
	}
	_, isLatent := base.Codec.(Latent)
	switch example := base.Dims(1)[1:]; {
	case base.Floats == images.Pictures:
		err = errors.New("one of it and the data is of pictures, and the other of floats")
	case (base.Given == nil) != (images.Given == nil):
		err = errors.New("one of it and the data is of pairs, and the other is not")
	case example[0] != images.Shape[0] && base.Floats:
		err = fmt.Errorf("it draws %s, and these are %s", base.Like(1).Describe(), images.Describe())
	case example[0] != images.Shape[0]:
		err = fmt.Errorf("its images have %d channels, and these have %d: convert them", example[0], images.Shape[0])
	case !isUNet && !slices.Equal(example, images.Shape):
		err = fmt.Errorf("its examples are %v, and these are %v: only a U-Net takes another size", example, images.Shape)
	case !isUNet && base.Classes > 0 && base.Classes != images.Classes:
		err = fmt.Errorf("it has %d classes, and these examples have %d: only a U-Net takes other classes", base.Classes, images.Classes)
	case r.Fourier && c.TimeFeatures != nn.FourierTime:
		err = errors.New("it was trained without Fourier features of time: leave them out")
	case r.VAE != "" && !isLatent:
		err = errors.New("it was trained without a VAE: leave that out")
	case base.Text != nil && base.Text.IsFrozen() && r.Embeddings == "":
		r.Text = &base.Text.Config
	case base.Text != nil && r.TextEncoder != "":
		err = errors.New("it was trained to read other features than a frozen text encoder's: leave that out")
	case base.Text != nil && !base.Text.Learnt() && r.Embeddings == "":
		err = errors.New("it was trained on a file of embeddings: give one for these captions")
	case base.Text != nil && base.Text.Learnt() && r.Embeddings == "":
		r.Text = new(base.Text.Extended(images.Captions))
	}
	if standard, ok := base.Codec.(Standard); ok && err == nil {
		r.Codec, err = standard.refitted(images)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fine-tune %s: %w", r.From, err)
	}
	return base, nil
}

// inherit copies base's weights over the random ones of a model that adopt made from it.
func inherit(weights *nn.Weights, m, base *Model) error {
	_, isUNet := base.unet()
	sources := []*nn.Weights{base.Weights}
	if m.Text != nil && m.Text.Learnt() && base.Text != nil {
		sources = append(sources, base.Text.Weights)
	}
	for _, source := range sources {
		for _, p := range source.Params() {
			if isUNet && p.Name == classTable {
				continue
			}
			// Only the tables of words and positions can be longer, and their new rows stay random.
			if err := edit(weights, p.Name, func(values []float32) { copy(values, source.Get(p.Name).Float32s()) }); err != nil {
				return err
			}
		}
	}
	if !isUNet {
		return nil
	}
	return inheritClasses(weights, m, base)
}

// inheritClasses keeps the rows of the classes that both models have, and starts the others
// near "no class". If the new model has no classes, that row joins the bias it was added to.
func inheritClasses(weights *nn.Weights, m, base *Model) error {
	width := weights.Get(timeBias).Size()
	var rows [][]float32
	if base.Classes > 0 {
		rows = slices.Collect(slices.Chunk(base.Weights.Get(classTable).Float32s(), width))
	}
	neutral, averaged := make([]float32, width), rows[:base.Classes]
	if base.Guidable && base.Classes > 0 {
		averaged = rows[base.Classes:][:1]
	}
	for _, row := range averaged {
		addScaled(neutral, 1/float32(len(averaged)), row)
	}
	if m.Classes == 0 {
		return edit(weights, timeBias, func(bias []float32) { addScaled(bias, 1, neutral) })
	}
	const spread = 0.25 // of the random start, which lets the network tell new classes apart at once
	matches := matchClasses(m, base)
	return edit(weights, classTable, func(table []float32) {
		for class, row := range slices.Collect(slices.Chunk(table, width)) {
			random := slices.Clone(row)
			switch copy(row, neutral); {
			case class == m.Classes:
			case matches[class] >= 0:
				copy(row, rows[matches[class]])
			default:
				addScaled(row, spread, random)
			}
		}
	})
}

// matchClasses returns base's class for each of m's, or -1. A class without a name goes by its number.
func matchClasses(m, base *Model) []int {
	// Others' checkpoints keep no names, so the same count is taken to be the same classes.
	byNumber := m.Classes == base.Classes && (m.ClassNames == nil || base.ClassNames == nil)
	name := func(m *Model, class int) string {
		if m.ClassNames == nil || byNumber {
			return strconv.Itoa(class)
		}
		return m.ClassNames[class]
	}
	known, matches := map[string]int{}, make([]int, m.Classes)
	for class := range base.Classes {
		known[name(base, class)] = class + 1
	}
	for class := range matches {
		matches[class] = known[name(m, class)] - 1
	}
	return matches
}

func addScaled(dst []float32, scale float32, src []float32) {
	for i, v := range src {
		dst[i] += scale * v
	}
}
