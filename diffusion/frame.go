package diffusion

import "github.com/mote/mote/nn"

// frame places an image at the top left of the U-Net's canvas. The canvas is larger where
// the image's sides cannot be halved often enough. Training repeats the last row and column
// into the margin, and sampling cuts the margin off. So the U-Net is an ordinary one, which
// diffusers runs at the canvas's size.
type frame struct{ image, canvas nn.Size }

func (m *Model) frame() frame {
	_, size := asImage(m.codeShape())
	return frame{size, canvasOf(m.network(), size)}
}

// asImage returns the form that an array of any shape has in a graph. Its last axis is the width, and any others but the first the height.
func asImage(shape []int) (channels int, size nn.Size) {
	size = nn.Size{Height: 1, Width: 1}
	for _, side := range shape[1:] {
		size = nn.Size{Height: size.Height * size.Width, Width: side}
	}
	return shape[0], size
}

func sizeOf(shape []int) int {
	channels, size := asImage(shape)
	return channels * size.Height * size.Width
}

func (f frame) hasMargin() bool { return f.image != f.canvas }

// eachRow visits each row of some images, with its place on their canvases. Below an image,
// it gives the last row again and says so. unit is the number of values in a pixel: the
// channels if they come last, and 1 if each channel is an image of its own.
func eachRow[T any](f frame, canvases, images []T, unit int, visit func(canvas, image []T, below bool)) {
	wide, narrow := f.canvas.Width*unit, f.image.Width*unit
	for i := range len(images) / narrow / f.image.Height {
		for y := range f.canvas.Height {
			source := i*f.image.Height + min(y, f.image.Height-1)
			visit(canvases[(i*f.canvas.Height+y)*wide:][:wide], images[source*narrow:][:narrow], y >= f.image.Height)
		}
	}
}

// extend fills canvases with images, whose edges it repeats into the margin.
func extend[T any](f frame, canvases, images []T, unit int) {
	eachRow(f, canvases, images, unit, func(canvas, image []T, _ bool) {
		for x := copy(canvas, image); x < len(canvas); x++ {
			canvas[x] = canvas[x-unit]
		}
	})
}

// extended is [extend] into new memory, unless there is no margin.
func extended[T any](f frame, images []T, unit int) []T {
	if !f.hasMargin() || images == nil {
		return images
	}
	canvases := make([]T, len(images)/f.image.Height/f.image.Width*f.canvas.Height*f.canvas.Width)
	extend(f, canvases, images, unit)
	return canvases
}

// paste puts images whose channels come first on canvases, and leaves the margin as it is.
func (f frame) paste(canvases, images []float32) {
	eachRow(f, canvases, images, 1, func(canvas, image []float32, below bool) {
		if !below {
			copy(canvas, image)
		}
	})
}

// crop cuts the margin off canvases whose channels come first, in place, and returns the images.
func (f frame) crop(canvases []float32) []float32 {
	if !f.hasMargin() {
		return canvases
	}
	images := canvases[:len(canvases)/f.canvas.Height/f.canvas.Width*f.image.Height*f.image.Width]
	eachRow(f, canvases, images, 1, func(canvas, image []float32, below bool) {
		if !below {
			copy(image, canvas)
		}
	})
	return images
}
