package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/nn"
)

// Architecture is a kind of network that training can size to the data.
type Architecture string

// The architectures.
const (
	UNet Architecture = "unet" // on two dimensions, or on one for series
	DiT  Architecture = "dit"  // a diffusion transformer
	MLP  Architecture = "mlp"  // a residual multilayer perceptron
)

// mostMLPFeatures bounds an MLP that is sized to the data, whose parameters are 28 times the square of its features.
const mostMLPFeatures = 2048

// suitedArchitecture is for examples whose codes have a shape.
func suitedArchitecture(code []int) Architecture {
	if len(code) == 1 {
		return MLP
	}
	return UNet
}

// network returns the recipe's, or else one that is sized to a model's examples and has so many rows for classes.
func (r Recipe) network(m *Model, rows int) (Network, error) {
	network := r.Network
	switch _, size := asImage(m.codeShape()); {
	case r.Network != nil:
	case r.UNet != nil:
		return r.unet(m, rows)
	case r.Architecture == DiT:
		network = sizedDiT(size, m.inChannels(), m.outChannels(), rows)
	case r.Architecture == MLP:
		c := nn.DefaultMLPConfig(m.inChannels() * size.Height * size.Width)
		if c.InFeatures > mostMLPFeatures {
			return nil, fmt.Errorf("an MLP for examples of %d values would have over 100 million parameters: "+
				"use a U-Net or a DiT, on points read as series if need be, or give an MLP's config", c.InFeatures)
		}
		c.OutFeatures, c.ClassEmbeddings = m.outChannels()*size.Height*size.Width, nn.Optional(rows)
		network = c
	default:
		return r.unet(m, rows)
	}
	if r.Fourier {
		return nil, errors.New("only a U-Net takes Fourier features of time: leave them out")
	}
	switch c := network.(type) {
	case nn.DiTConfig:
		c.Dropout = *cmp.Or(r.Dropout, &c.Dropout)
		return c, nil
	case nn.MLPConfig:
		c.Dropout = *cmp.Or(r.Dropout, &c.Dropout)
		return c, nil
	}
	return network, nil
}

// classRows returns the size of a built-in network's table of classes. It says false of any other network.
func classRows(network Network) (rows int, builtIn bool) {
	switch c := network.(type) {
	case nn.UNetConfig:
		return int(c.ClassEmbeddings), true
	case nn.MLPConfig:
		return int(c.ClassEmbeddings), true
	case nn.DiTConfig:
		return c.Classes + min(c.Classes, 1), true
	}
	return 0, false
}

func (r Recipe) unet(m *Model, rows int) (c nn.UNetConfig, err error) {
	_, size := asImage(m.codeShape())
	if r.UNet != nil {
		c = *r.UNet
	} else {
		if c = sizedUNet(size, m.inChannels()); len(m.codeShape()) == 2 {
			c = seriesUNet(size.Width, m.inChannels())
		}
		c.OutChannels, c.ClassEmbeddings = m.outChannels(), nn.Optional(rows)
		if m.Text != nil {
			c = c.WithCrossAttention(m.Text.Width)
		}
	}
	canvas := c.Canvas(size)
	if c.SampleSize = cmp.Or(c.SampleSize, canvas); c.SampleSize != canvas && c.InChannels == m.inChannels() {
		return c, fmt.Errorf("the model's sample_size is %v, and the images are %v: resize them, or change sample_size to [%d, %d]",
			c.SampleSize, size, canvas.Height, canvas.Width)
	}
	return r.adjusted(c), nil
}

var unetWidths = []int{32, 64, 64, 128, 128, 128}

// sizedUNet halves the image down to about 8 pixels a side.
func sizedUNet(size nn.Size, channels int) nn.UNetConfig {
	c := nn.DefaultUNetConfig()
	c.InChannels, c.OutChannels = channels, channels
	image := size
	c.LayersPerBlock, c.HeadSize, c.Groups, c.MidAttentionGroups, c.TimeScaleShift = 1, 32, 8, 8, nn.ScaleShift
	c.Widths, c.DownBlocks, c.UpBlocks = nil, nil, nil
	for _, width := range unetWidths {
		c.Widths = append(c.Widths, width)
		c.DownBlocks, c.UpBlocks = append(c.DownBlocks, nn.DownBlock), append(c.UpBlocks, nn.UpBlock)
		if smallEnough(size) || len(c.Widths) == len(unetWidths) {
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

// seriesUNet halves a series down to at most 16 steps, where it attends.
func seriesUNet(length, channels int) nn.UNetConfig {
	c, levels := sizedUNet(nn.Size{Height: 1, Width: 1}, channels), 1
	for levels < len(unetWidths) && length > 16<<(levels-1) {
		levels++
	}
	c.Series, c.Widths = true, slices.Clone(unetWidths[:levels])
	c.DownBlocks, c.UpBlocks = slices.Repeat([]string{nn.DownBlock}, levels), slices.Repeat([]string{nn.UpBlock}, levels)
	c.SampleSize, c.MidAttention = c.Canvas(nn.Size{Height: 1, Width: length}), length <= 1024<<(levels-1)
	return c
}

// sizedDiT has up to 64 patches of a side of up to 4, or else up to 256 larger ones.
// A token is at least twice as wide as a patch, so that the noise can pass through it.
func sizedDiT(size nn.Size, in, out, rows int) nn.DiTConfig {
	c := nn.DefaultDiTConfig()
	c.SampleSize, c.InChannels, c.OutChannels, c.Classes = size, in, nn.Optional(out), max(rows-1, 0)
	c.PatchSize, c.Layers, c.HeadSize = 1, 4, 32
	area := func() int {
		patch := c.Canvas(nn.Size{Height: 1, Width: 1})
		return patch.Height * patch.Width
	}
	for pixels := size.Height * size.Width; pixels > 256*area() || pixels > 64*area() && c.PatchSize < 4; {
		c.PatchSize *= 2
	}
	c.SampleSize, c.Heads = c.Canvas(size), max(4, (2*area()*in+c.HeadSize-1)/c.HeadSize)
	return c
}
