package pictures

import (
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"io"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// MaxAnimationPixels is the most pixels in all the frames of an animation, which
// are held in memory at a byte each.
const MaxAnimationPixels = 1 << 28

const (
	animationSide = 600 // less than a still grid's, because noise compresses badly
	maxGIFSide    = 1<<16 - 1

	// In hundredths of a second. Browsers slow down any frame shorter than 2.
	playTime, shortestFrame, longestFrame, lastFrame = 400, 2, 20, 200
)

// Animation is a GIF of a grid of images that change from frame to frame.
type Animation struct {
	canvas *canvas
	frames []*image.Paletted
}

// NewAnimation returns blank frames, each laid out like a [Grid].
func NewAnimation(shape datasets.Shape, columns, frames int) (*Animation, error) {
	l, err := gridLayout(shape, columns, animationSide)
	if err != nil {
		return nil, err
	}
	if frames < 1 {
		return nil, fmt.Errorf("an animation needs at least 1 frame, not %d", frames)
	}
	size := l.bounds().Size()
	pixels := ndarray.Product(frames, size.X, size.Y)
	if pixels > MaxAnimationPixels || max(size.X, size.Y) > maxGIFSide {
		return nil, fmt.Errorf("an animation of %d frames of %d×%d is past the limit of %d pixels, or %d on a side; "+
			"use fewer images or frames",
			frames, size.Y, size.X, MaxAnimationPixels, maxGIFSide)
	}
	if err := memory.Check("the animation", pixels); err != nil {
		return nil, err
	}
	a := &Animation{canvas: newCanvas(l)}
	blank := image.NewPaletted(l.bounds(), a.canvas.palette())
	a.canvas.quantise(blank, l.bounds())
	for range frames {
		frame := *blank
		frame.Pix = slices.Clone(blank.Pix)
		a.frames = append(a.frames, &frame)
	}
	return a, nil
}

// Set paints a batch as images first, first+1, … of a frame. Any order will do.
func (a *Animation) Set(frame, first int, batch *tensor.Dense) error {
	if frame < 0 || frame >= len(a.frames) {
		return fmt.Errorf("there is no frame %d in an animation of %d", frame, len(a.frames))
	}
	images, err := imagesOf(a.canvas.Shape, first, batch)
	parallel.Each(len(images), func(i int) {
		a.canvas.paint(first+i, images[i])
		a.canvas.quantise(a.frames[frame], a.canvas.cell(first+i))
	})
	return err
}

// Save writes a GIF that plays in about four seconds, holds its last frame for two,
// and loops. It makes missing folders, and replaces any file at path.
func (a *Animation) Save(path string) error {
	count := len(a.frames)
	delays := slices.Repeat([]int{min(max(playTime/count, shortestFrame), longestFrame)}, count)
	delays[count-1] = lastFrame
	return atomicfile.Write(path, func(w io.Writer) error {
		return gif.EncodeAll(w, &gif.GIF{Image: a.frames, Delay: delays, Config: image.Config{
			ColorModel: a.frames[0].Palette, Width: a.canvas.bounds().Dx(), Height: a.canvas.bounds().Dy(),
		}})
	})
}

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
