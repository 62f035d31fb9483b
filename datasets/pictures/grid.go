package pictures

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"sync"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/internal/parallel"
)

// MaxGridPixels is the most pixels in a grid, which is held whole in memory.
const MaxGridPixels = 4096 * 4096

const (
	gutterWidth = 2
	gutterGrey  = 96
	cellSide    = 112  // images are enlarged up to this many pixels,
	gridSide    = 1024 // while the grid stays within about this many
)

// Grid lays images out in rows, enlarging small ones by a whole factor. They must
// have 1, 3 or 4 channels. With 0 columns the grid is nearly square.
func Grid(images *tensor.Dense, columns int) (image.Image, error) {
	shape, err := shapeOf(images)
	if err != nil {
		return nil, err
	}
	l, err := gridLayout(shape, columns, gridSide)
	if err != nil {
		return nil, err
	}
	values, err := imagesOf(shape, 0, images)
	if err != nil {
		return nil, err
	}
	c := newCanvas(l)
	c.paint(0, values...)
	return c.picture(), nil
}

// layout says where each image goes in a picture.
type layout struct {
	datasets.Shape
	columns, rows, scale, gutter int
}

// gridLayout arranges images in a picture that enlarging keeps within about side pixels.
func gridLayout(s datasets.Shape, columns, side int) (layout, error) {
	if err := checkPicture(s); err != nil {
		return layout{}, err
	}
	if columns < 0 {
		return layout{}, fmt.Errorf("a grid cannot have %d columns", columns)
	}
	if ndarray.Product(s.Count, s.Height, s.Width) <= MaxGridPixels { // so nothing below overflows
		if columns == 0 {
			columns = int(math.Ceil(math.Sqrt(float64(s.Count))))
		}
		columns = min(columns, s.Count)
		rows := (s.Count + columns - 1) / columns
		scale := max(1, min(cellSide/max(s.Height, s.Width), side/max(rows*s.Height, columns*s.Width)))
		if l := (layout{s, columns, rows, scale, gutterWidth}); l.pixels() <= MaxGridPixels {
			return l, nil
		}
	}
	return layout{}, fmt.Errorf("a grid of %d images of %d×%d is past the limit of %d pixels; write to DIR/ or a .npy file",
		s.Count, s.Height, s.Width, MaxGridPixels)
}

func checkPicture(s datasets.Shape) error {
	if err := s.Check(); err != nil {
		return err
	}
	if !drawing.Possible(s.Channels) {
		return fmt.Errorf("a picture has 1, 3 or 4 channels, not %d; write to a .npy file", s.Channels)
	}
	return nil
}

// corner returns the top left pixel of a cell.
func (l layout) corner(column, row int) image.Point {
	return image.Pt(l.gutter+column*(l.Width*l.scale+l.gutter), l.gutter+row*(l.Height*l.scale+l.gutter))
}

func (l layout) cell(i int) image.Rectangle {
	return image.Rect(0, 0, l.Width*l.scale, l.Height*l.scale).Add(l.corner(i%l.columns, i/l.columns))
}

func (l layout) bounds() image.Rectangle { return image.Rectangle{Max: l.corner(l.columns, l.rows)} }

func (l layout) pixels() int64 { return ndarray.Product(l.bounds().Dx(), l.bounds().Dy()) }

// canvas is a picture being painted, with a byte for each channel of each pixel.
type canvas struct {
	layout
	pix    []uint8
	stride int // bytes in a row
}

func newCanvas(l layout) *canvas {
	background := []uint8{gutterGrey, gutterGrey, gutterGrey, 255}[:l.Channels]
	return &canvas{l, bytes.Repeat(background, int(l.pixels())), l.Channels * l.bounds().Dx()}
}

// paint draws images first, first+1, …
func (c *canvas) paint(first int, images ...[]float32) {
	parallel.Each(len(images), func(i int) { c.paintCell(c.cell(first+i), images[i]) })
}

func (c *canvas) paintCell(cell image.Rectangle, values []float32) {
	depth, scale := c.Channels, c.scale
	for y := range c.Height {
		rows := c.pix[(cell.Min.Y+y*scale)*c.stride+cell.Min.X*depth:]
		row := rows[:cell.Dx()*depth]
		for channel := range depth {
			at := channel
			for _, value := range values[(channel*c.Height+y)*c.Width:][:c.Width] {
				level := toByte(value)
				for range scale {
					row[at] = level
					at += depth
				}
			}
		}
		for repeat := 1; repeat < scale; repeat++ {
			copy(rows[repeat*c.stride:], row)
		}
	}
}

func (c *canvas) picture() image.Image {
	return decode.AsPicture(c.pix, datasets.Format{Height: c.bounds().Dy(), Width: c.bounds().Dx(), Channels: c.Channels})
}

// encode writes the canvas as a PNG of as many channels.
func (c *canvas) encode(w io.Writer) error {
	picture := c.picture()
	if c.Channels == 4 {
		picture = translucent{picture}
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: &pngBuffers}).Encode(w, picture)
}

// translucent keeps image/png from dropping an alpha channel that happens to be opaque.
type translucent struct{ image.Image }

func (translucent) Opaque() bool { return false }

// Making a compressor costs far more than encoding a small image.
var pngBuffers bufferPool

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Put(b *png.EncoderBuffer) { p.pool.Put(b) }

func (p *bufferPool) Get() *png.EncoderBuffer {
	b, _ := p.pool.Get().(*png.EncoderBuffer)
	return b
}
