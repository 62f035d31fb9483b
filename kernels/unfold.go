package kernels

import "cmp"

// Unfold sets side by side the three steps of a series that lie under each output of a convolution,
// with zeros for those in the border. A [Linear] on the result is that convolution.
// If Fold is set, it adds each tap back to its step.
//
//	in:  x [Batch][Length][Channels], or the taps
//	out: taps [Batch][OutLength()][3][Channels], or x
type Unfold struct {
	Batch, Length, Channels int
	Resample                Resample
	Fold                    bool
}

// Conv returns a convolution whose rows are sampled as the series is.
func (k Unfold) Conv() Conv {
	return Conv{Batch: k.Batch, Height: 2, Width: k.Length, In: 1, Out: 1, Resample: k.Resample}
}

// OutLength returns the length of the convolution's output.
func (k Unfold) OutLength() int {
	_, length := k.Conv().OutSize()
	return length
}

// Name implements [Kernel].
func (k Unfold) Name() string {
	if k.Fold {
		return "fold"
	}
	return "unfold"
}

// Check implements [Kernel].
func (k Unfold) Check() error {
	return cmp.Or(CheckShape(k.Batch, k.Length, k.Channels), CheckShape(k.Batch, k.OutLength(), 3, k.Channels), k.Conv().Check())
}

// Operands implements [Kernel].
func (k Unfold) Operands() (in, out []int) {
	x, taps := []int{k.Batch * k.Length * k.Channels}, []int{k.Batch * k.OutLength() * 3 * k.Channels}
	if k.Fold {
		return taps, x
	}
	return x, taps
}

// Reference implements [Kernel].
func (k Unfold) Reference(in, out [][]float32) {
	clear(out[0])
	taps := 3 * k.OutLength()
	for i := range k.Batch * taps {
		step := k.Conv().Source(i%taps/3, i%3)
		if step < 0 || step >= k.Length {
			continue
		}
		to, from := i, i/taps*k.Length+step
		if k.Fold {
			to, from = from, to
		}
		for c, v := range row(in[0], from, k.Channels) {
			out[0][to*k.Channels+c] += v
		}
	}
}

// Transpose implements [Transposable].
func (k Unfold) Transpose() Kernel {
	k.Fold = !k.Fold
	return k
}
