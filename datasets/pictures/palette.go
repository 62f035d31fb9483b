package pictures

import (
	"image"
	"image/color"
)

// Colour is reduced to a fixed cube with ordered dithering. Unlike error diffusion,
// that holds still from frame to frame and needs no search of the palette.
const reds, greens, blues = 6, 7, 6

var bayer = [4][4]int{{0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}}

// gutterIndex follows the cube, so that gutters are not dithered.
const gutterIndex = reds * greens * blues

// palette returns every grey for a grey canvas, or else the colour cube.
func (c *canvas) palette() (palette color.Palette) {
	if c.Channels == 1 {
		for grey := range 256 {
			palette = append(palette, color.Gray{Y: uint8(grey)})
		}
		return palette
	}
	level := func(i, levels int) uint8 { return uint8(i % levels * 255 / (levels - 1)) }
	for i := range gutterIndex {
		palette = append(palette, color.RGBA{level(i/blues/greens, reds), level(i/blues, greens), level(i, blues), 255})
	}
	return append(palette, color.Gray{Y: gutterGrey})
}

// quantise copies an area of the canvas to a frame that has its palette.
func (c *canvas) quantise(frame *image.Paletted, area image.Rectangle) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		from, to := c.pix[y*c.stride:], frame.Pix[y*frame.Stride:]
		if c.Channels == 1 {
			copy(to[area.Min.X:area.Max.X], from[area.Min.X:])
			continue
		}
		for x := area.Min.X; x < area.Max.X; x++ {
			pixel := [4]uint8{3: 255}
			copy(pixel[:c.Channels], from[c.Channels*x:])
			to[x] = dither(pixel, bayer[y%4][x%4]*16+8)
		}
	}
}

// dither returns the index of a pixel laid over the gutters' grey. The threshold,
// below 255, decides between the two nearest levels of each colour.
func dither(pixel [4]uint8, threshold int) uint8 {
	index, alpha, gutter := 0, int(pixel[3]), true
	for channel, levels := range [...]int{reds, greens, blues} {
		value := (int(pixel[channel])*alpha + gutterGrey*(255-alpha)) / 255
		index = index*levels + (value*(levels-1)+threshold)/255
		gutter = gutter && value == gutterGrey
	}
	if gutter {
		return gutterIndex
	}
	return uint8(index)
}
