package pictures

import (
	"fmt"
	"image"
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
		return nil, fmt.Errorf("an animation of %d frames of %d×%d is past the limit of %d pixels, or %d on a side; use fewer images or frames",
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
