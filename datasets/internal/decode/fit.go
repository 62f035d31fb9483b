package decode

import (
	"fmt"
	"image"

	"golang.org/x/image/draw"

	"github.com/mote/mote/datasets"
)

const white = 0xffff

// Orientation is EXIF's: 1 is upright, 2 to 4 mirror the axes, and 5 to 8 swap them too.
type Orientation uint8

// Upright needs no turn.
const Upright Orientation = 1

func (o Orientation) swaps() bool { return o >= 5 }

// stored returns where a picture of w×h, as it is stored, has the upright pixel (x, y).
func (o Orientation) stored(x, y, w, h int) (int, int) {
	if o.swaps() {
		x, y = y, x
	}
	if o == 2 || o == 3 || o == 7 || o == 8 {
		x = w - 1 - x
	}
	if o == 3 || o == 4 || o == 6 || o == 7 {
		y = h - 1 - y
	}
	return x, y
}

// Fitter turns pictures into images of one format. It serves one goroutine.
type Fitter struct {
	datasets.Format
	Background uint32 // the grey that shows through transparency
	canvas     []uint8
	Pixels     []uint8
	// Deep asks for Levels, which are the Pixels before they are rounded to bytes.
	Deep   bool
	Levels []uint16
}

// NewFitter returns a fitter with a white background.
func NewFitter(f datasets.Format) *Fitter {
	return &Fitter{Format: f, Background: white, canvas: make([]uint8, 8*f.Height*f.Width), Pixels: make([]uint8, f.Size())}
}

// Fit returns the middle of a picture, resized and upright, until the next call. It works
// in 16 bits and rounds once, and turns the picture last, when it is small.
func (f *Fitter) Fit(picture image.Image, o Orientation) []uint8 {
	if o == Upright && !f.Deep && f.copies(picture) {
		return f.Pixels
	}
	w, h := f.Width, f.Height
	if o.swaps() {
		w, h = h, w
	}
	canvas := &image.RGBA64{Pix: f.canvas, Stride: 8 * w, Rect: image.Rect(0, 0, w, h)}
	resize(canvas, picture, middle(picture.Bounds(), w, h))
	f.Pixels, f.Levels = f.Pixels[:0], f.Levels[:0]
	for y := range f.Height {
		for x := range f.Width {
			c := canvas.RGBA64At(o.stored(x, y, w, h))
			a := uint32(c.A)
			behind := f.Background * (white - a) / white
			r, g, b := uint32(c.R), uint32(c.G), uint32(c.B)
			switch f.Channels {
			case 1: // ITU-R 601 luma, as in Pillow
				f.add((19595*r+38470*g+7471*b+1<<15)>>16 + behind)
			case 3:
				f.add(r+behind, g+behind, b+behind)
			default:
				by := max(a, 1)
				f.add(r*white/by, g*white/by, b*white/by, a)
			}
		}
	}
	return f.Pixels
}

func (f *Fitter) add(levels ...uint32) {
	for _, level := range levels {
		f.Pixels = append(f.Pixels, narrow(level))
		if f.Deep {
			f.Levels = append(f.Levels, uint16(min(level, white)))
		}
	}
}

// copies takes a picture that already has the format, as those of a prepared set do.
func (f *Fitter) copies(picture image.Image) bool {
	if picture.Bounds() != image.Rect(0, 0, f.Width, f.Height) {
		return false
	}
	if grey, ok := picture.(*image.Gray); ok && f.Channels == 1 && grey.Stride == f.Width {
		copy(f.Pixels, grey.Pix)
		return true
	}
	colour, ok := picture.(*image.RGBA)
	if !ok || f.Channels != 3 || colour.Stride != 4*f.Width || !colour.Opaque() {
		return false
	}
	for i := range f.Height * f.Width {
		*(*[3]uint8)(f.Pixels[3*i:]) = [3]uint8(colour.Pix[4*i:])
	}
	return true
}

func narrow(level uint32) uint8 { return uint8((min(level, white) + 128) / 257) }

// middle returns the largest centred part of r that has the shape of w×h.
func middle(r image.Rectangle, w, h int) image.Rectangle {
	size := r.Size()
	if size.X*h > size.Y*w {
		size.X = max((size.Y*w+h/2)/h, 1)
	} else {
		size.Y = max((size.X*h+w/2)/w, 1)
	}
	corner := r.Min.Add(r.Size().Sub(size).Div(2))
	return image.Rectangle{corner, corner.Add(size)}
}

// resize fills dst from a part of src with a bicubic filter, which widens as it shrinks and so does not alias.
func resize(dst draw.Image, src image.Image, part image.Rectangle) {
	const muchLarger = 4 // from here, the colour planes are finer than the result
	to := dst.Bounds()
	if photo, ok := src.(*image.YCbCr); ok && part.Dx() >= muchLarger*to.Dx() && part.Dy() >= muchLarger*to.Dy() {
		src, part = resizePlanes(photo, part, to), to
	}
	if part.Size() == to.Size() {
		draw.Draw(dst, to, src, part.Min, draw.Src)
	} else {
		draw.CatmullRom.Scale(dst, to, src, part, draw.Src, nil)
	}
}

// resizePlanes shrinks a photograph before it is converted to RGB, which is several times faster.
func resizePlanes(photo *image.YCbCr, part, to image.Rectangle) *image.YCbCr {
	plane := func(pixels []uint8, stride int, offset func(x, y int) int) []uint8 {
		first, last := offset(part.Min.X, part.Min.Y), offset(part.Max.X-1, part.Max.Y-1)
		from := image.Rect(0, 0, last%stride-first%stride+1, last/stride-first/stride+1)
		small := image.NewGray(to)
		resize(small, &image.Gray{Pix: pixels[first:], Stride: stride, Rect: from}, from)
		return small.Pix
	}
	return &image.YCbCr{
		Y:  plane(photo.Y, photo.YStride, photo.YOffset),
		Cb: plane(photo.Cb, photo.CStride, photo.COffset), Cr: plane(photo.Cr, photo.CStride, photo.COffset),
		YStride: to.Dx(), CStride: to.Dx(), SubsampleRatio: image.YCbCrSubsampleRatio444, Rect: to,
	}
}

// AsPicture returns an image of 1, 3 or 4 channels as a picture.
func AsPicture(pixels []uint8, f datasets.Format) image.Image {
	bounds := image.Rect(0, 0, f.Width, f.Height)
	if f.Channels == 1 {
		return &image.Gray{Pix: pixels, Stride: f.Width, Rect: bounds}
	}
	picture := image.NewNRGBA(bounds)
	for i := range f.Height * f.Width {
		picture.Pix[4*i+3] = 0xff
		copy(picture.Pix[4*i:], pixels[i*f.Channels:][:f.Channels])
	}
	return picture
}

// CheckFormat refuses a format that pictures cannot be converted to or from.
func CheckFormat(f datasets.Format) error {
	switch {
	case min(f.Height, f.Width) < 1 || max(f.Height, f.Width) > datasets.MaxSide:
		return fmt.Errorf("cannot resize images of %d×%d; each side must be from 1 to %d", f.Width, f.Height, datasets.MaxSide)
	case f.Channels != 1 && f.Channels != 3 && f.Channels != 4:
		return fmt.Errorf("cannot convert images of %d channels; a picture has 1 (grey), 3 (RGB) or 4 (RGBA)", f.Channels)
	}
	return nil
}
