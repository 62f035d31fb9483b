package kernels

// Resize doubles each pixel in both directions or, if Halve is set, sums each square of
// four. It then multiplies by Scale. Each form is the other's backward pass.
//
// The smaller tensor is [Rows][Width][Channels], where Rows counts those of all the images.
//
//	in:  x
//	out: y
type Resize struct {
	Rows, Width, Channels int
	Halve                 bool
	Scale                 float32
}

// Name implements [Kernel].
func (Resize) Name() string { return "resize" }

// Check implements [Kernel].
func (k Resize) Check() error { return CheckShape(4, k.Rows, k.Width, k.Channels) }

// Operands implements [Kernel].
func (k Resize) Operands() (in, out []int) {
	n := k.Rows * k.Width * k.Channels
	if k.Halve {
		return []int{4 * n}, []int{n}
	}
	return []int{n}, []int{4 * n}
}

// Corners returns where the four large pixels of a small one start.
func (k Resize) Corners(pixel int) [4]int {
	first, down := (4*pixel-2*(pixel%k.Width))*k.Channels, 2*k.Width*k.Channels
	return [4]int{first, first + k.Channels, first + down, first + down + k.Channels}
}

// Reference implements [Kernel].
func (k Resize) Reference(in, out [][]float32) {
	clear(out[0])
	for pixel := range k.Rows * k.Width {
		for _, corner := range k.Corners(pixel) {
			to, from := corner, pixel*k.Channels
			if k.Halve {
				to, from = from, to
			}
			for c := range k.Channels {
				out[0][to+c] += k.Scale * in[0][from+c]
			}
		}
	}
}

// Transpose implements [Transposable].
func (k Resize) Transpose() Kernel {
	k.Halve = !k.Halve
	return k
}
