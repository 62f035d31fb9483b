package kernels

import (
	"cmp"
	"fmt"
)

// Resample is how a convolution changes the size of an image.
type Resample int

const (
	// Same keeps the size, with a border of zeros all round.
	Same Resample = iota
	// Up doubles each pixel in both directions, and then is Same.
	Up
	// Down has stride 2, with a border of zeros all round.
	Down
	// DownUnpadded has stride 2, with zeros at the bottom and right only.
	DownUnpadded
)

// Conv is a 3×3 convolution. Height and Width are the input's.
//
//	in:  x, weights [3][3][In][Out], bias [Out]
//	out: y
type Conv struct {
	Batch, Height, Width, In, Out int
	Resample                      Resample
}

// OutSize returns the height and width of the output.
func (k Conv) OutSize() (height, width int) {
	switch k.Resample {
	case Up:
		return 2 * k.Height, 2 * k.Width
	case Down:
		return (k.Height + 1) / 2, (k.Width + 1) / 2
	case DownUnpadded:
		return k.Height / 2, k.Width / 2
	}
	return k.Height, k.Width
}

// Name implements [Kernel].
func (Conv) Name() string { return "conv" }

// Check implements [Kernel].
func (k Conv) Check() error {
	if k.Resample < Same || k.Resample > DownUnpadded {
		return fmt.Errorf("unknown resampling %d", k.Resample)
	}
	height, width := k.OutSize()
	return cmp.Or(
		CheckShape(k.Batch, k.Height, k.Width, k.In),
		CheckShape(k.Batch, height, width, k.Out),
		CheckShape(9, k.In, k.Out))
}

// Operands implements [Kernel].
func (k Conv) Operands() (in, out []int) {
	height, width := k.OutSize()
	return []int{k.Batch * k.Height * k.Width * k.In, 9 * k.In * k.Out, k.Out}, []int{k.Batch * height * width * k.Out}
}

// Source returns the input row or column under a tap of an output row or column. It may lie in the border.
func (k Conv) Source(at, tap int) int {
	i := at + tap - 1
	switch k.Resample {
	case Up:
		i >>= 1
	case Down:
		i += at
	case DownUnpadded:
		i += at + 1
	}
	return i
}

// eachTap visits every output pixel with each tap and the input pixel under it.
func (k Conv) eachTap(visit func(outPixel, tap, inPixel int)) {
	height, width := k.OutSize()
	for pixel := range k.Batch * height * width {
		for tap := range 9 {
			row, col := k.Source(pixel/width%height, tap/3), k.Source(pixel%width, tap%3)
			if row >= 0 && row < k.Height && col >= 0 && col < k.Width {
				visit(pixel, tap, (pixel/(width*height)*k.Height+row)*k.Width+col)
			}
		}
	}
}

// Reference implements [Kernel].
func (k Conv) Reference(in, out [][]float32) {
	x, weights := in[0], in[1]
	y := repeatBias(in[2], len(out[0]))
	k.eachTap(func(outPixel, tap, inPixel int) {
		addProduct(row(y, outPixel, k.Out), row(x, inPixel, k.In), row(weights, tap, k.In*k.Out))
	})
	narrow(out[0], y)
}

// AddGradients implements [Differentiable].
func (k Conv) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	k.eachTap(func(outPixel, tap, inPixel int) {
		addProductGradients(row(dy, outPixel, k.Out),
			row(in[0], inPixel, k.In), row(in[1], tap, k.In*k.Out),
			row(grads[0], inPixel, k.In), row(grads[1], tap, k.In*k.Out))
	})
	addColumnSums(grads[2], dy)
}
