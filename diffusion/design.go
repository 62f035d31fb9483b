package diffusion

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/nn"
)

// model returns the model, without weights, that the recipe trains on the images.
func (r Recipe) model(images *datasets.Images) (m *Model, err error) {
	size, m := nn.Size{Height: images.Height, Width: images.Width}, &Model{Schedule: r.Schedule, Bits: images.Bits}
	if m.Text, err = r.encoder(images); err != nil {
		return nil, err
	}
	switch {
	case r.UNet != nil:
		m.UNet = *r.UNet
	case m.Text != nil:
		m.UNet = sizedUNet(size, images.Channels).WithCrossAttention(m.Text.Width)
	default:
		m.UNet = sizedUNet(size, images.Channels)
		if images.Labels != nil && !r.Unconditional {
			m.UNet.ClassEmbeddings = nn.Optional(images.Classes + 1)
		}
	}
	m.UNet = r.adjusted(m.UNet)
	c := &m.UNet
	canvas := c.Canvas(size)
	if canvas != size {
		m.Size = size
	}
	c.SampleSize, m.Guidable = cmp.Or(c.SampleSize, canvas), m.Text != nil && r.LabelDropout > 0
	if rows := int(c.ClassEmbeddings); rows > 0 {
		m.Classes, m.ClassNames, m.Guidable = images.Classes, images.ClassNames, rows > images.Classes && r.LabelDropout > 0
	}
	if m.Guidable {
		m.Guidance = DefaultGuidance
	}
	switch {
	case c.InChannels != images.Channels:
		return nil, fmt.Errorf("the model's in_channels is %d, and the images have %d", c.InChannels, images.Channels)
	case c.SampleSize != canvas:
		return nil, fmt.Errorf("the model's sample_size is %v, and the images are %v: resize them, or change sample_size to [%d, %d]",
			c.SampleSize, size, canvas.Height, canvas.Width)
	case c.ClassEmbeddings > 0 && images.Labels == nil:
		return nil, errors.New("the model has num_class_embeds, and the images have no labels: give labels, or remove that key")
	}
	return m, m.check()
}

func (r Recipe) adjusted(c nn.UNetConfig) nn.UNetConfig {
	if r.Dropout != nil {
		c.Dropout = *r.Dropout
	}
	if r.Fourier {
		c.TimeFeatures = nn.FourierTime
	}
	return c
}

// encoder returns the model's text encoder, or nil if it is to read no captions.
func (r Recipe) encoder(images *datasets.Images) (e *text.Encoder, err error) {
	width := 0
	if r.UNet != nil {
		width = int(r.UNet.ContextWidth)
	}
	switch wanted := width > 0 || r.Embeddings != ""; {
	case wanted && r.UNet != nil && width == 0:
		return nil, errors.New("the model has no cross-attention, so it cannot read embeddings: use a UNet2DConditionModel, or leave them out")
	case wanted && r.Unconditional:
		return nil, errors.New("the model has cross-attention, so it cannot be trained unconditionally: use a UNet2DModel")
	case wanted && images.Captions == nil:
		return nil, errors.New("the model reads captions, and the images have none: " +
			"put a metadata.csv or metadata.jsonl beside them, or 1.txt beside 1.png")
	case !wanted && (r.UNet != nil || r.Unconditional || images.Captions == nil):
		return nil, nil //nolint:nilnil // a model need not have an encoder
	case r.Embeddings != "":
		e, err = text.ReadEmbeddings(r.Embeddings)
	case r.Text != nil:
		e, err = text.New(*r.Text)
	default:
		e, err = text.New(text.NewConfig(images.Captions, width))
	}
	if err != nil {
		return nil, err
	}
	e.ChooseExamples(images.Captions)
	return e, r.checkCaptions(e, images)
}

// checkCaptions finds a caption that a file of embeddings lacks.
func (r Recipe) checkCaptions(e *text.Encoder, images *datasets.Images) error {
	if e == nil || e.Learnt() {
		return nil
	}
	for _, caption := range images.Captions {
		if err := e.Check(caption); err != nil {
			return fmt.Errorf("%s: %w", r.Embeddings, err)
		}
	}
	return nil
}

// sizedUNet halves the image down to about 8 pixels a side.
func sizedUNet(size nn.Size, channels int) nn.UNetConfig {
	c := nn.DefaultUNetConfig()
	c.InChannels, c.OutChannels = channels, channels
	image := size
	c.LayersPerBlock, c.HeadSize, c.Groups, c.MidAttentionGroups, c.TimeScaleShift = 1, 32, 8, 8, nn.ScaleShift
	c.Widths, c.DownBlocks, c.UpBlocks = nil, nil, nil
	for _, width := range []int{32, 64, 64, 128, 128, 128} {
		c.Widths = append(c.Widths, width)
		c.DownBlocks, c.UpBlocks = append(c.DownBlocks, nn.DownBlock), append(c.UpBlocks, nn.UpBlock)
		if smallEnough(size) || len(c.Widths) == 6 {
			break
		}
		size = nn.Size{Height: (size.Height + 1) / 2, Width: (size.Width + 1) / 2}
	}
	c.SampleSize = c.Canvas(image)
	// Attention's cost grows as the square of the pixels.
	c.MidAttention = size.Height*size.Width <= 32*32
	if size.Height*size.Width <= 16*16 {
		c.DownBlocks[len(c.Widths)-1], c.UpBlocks[0] = nn.AttnDownBlock, nn.AttnUpBlock
	}
	return c
}

// smallEnough reports whether the U-Net's last level may have a size. Halving an odd side
// widens the margin, which costs up to half as much again and is not worth it from 9×9.
func smallEnough(size nn.Size) bool {
	pixels, odd := size.Height*size.Width, size.Height%2 != 0 || size.Width%2 != 0
	return pixels <= 8*8 || odd && pixels <= 9*9 || min(size.Height, size.Width) == 1
}

// Suit returns options that open images in the form that the recipe's model takes, as far
// as they do not say otherwise.
func (r Recipe) Suit(options imageset.Options) (imageset.Options, error) {
	c, size := r.UNet, r.Size
	if c == nil && r.From != "" {
		base, err := Load(r.From)
		if err != nil {
			return options, err
		}
		c, size = &base.UNet, base.Size
	}
	if c == nil {
		return options, nil
	}
	size = cmp.Or(size, c.SampleSize)
	options.Preferred = datasets.Format{Height: size.Height, Width: size.Width}
	if drawing.Possible(c.InChannels) {
		options.Preferred.Channels = c.InChannels
		if r.From != "" {
			options.Format.Channels = cmp.Or(options.Format.Channels, c.InChannels)
		}
	}
	return options, nil
}
