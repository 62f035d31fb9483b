package kernels

import (
	"cmp"
	"errors"
	"slices"
)

// Axis is a dimension of a [View]. A Stride of 0 repeats the same elements.
type Axis struct{ Size, Stride int }

// View copies the elements of a whole tensor that lie at Offset plus multiples of some strides, with the
// last axis varying fastest. That permutes, slices and broadcasts. If Scatter is set, it adds each
// element of a view to its place in a whole tensor of zeros, which sums, pads and joins.
//
//	in:  whole [Len], or the view
//	out: the view, or whole [Len]
type View struct {
	Len, Offset int
	Axes        []Axis
	Scatter     bool
}

// Name implements [Kernel].
func (k View) Name() string {
	if k.Scatter {
		return "scatter"
	}
	return "view"
}

// Check implements [Kernel].
func (k View) Check() error {
	var sizes []int
	for _, a := range k.Axes {
		sizes = append(sizes, a.Size)
	}
	if err := cmp.Or(CheckShape(k.Len), CheckShape(sizes...)); err != nil {
		return err
	}
	reach := 0
	for _, a := range slices.SortedFunc(slices.Values(k.Axes), func(a, b Axis) int { return cmp.Compare(a.Stride, b.Stride) }) {
		if a.Stride != 0 && (a.Stride <= reach || a.Stride > MaxLen) {
			return errors.New("each stride must be 0, or step over all the axes of smaller strides")
		}
		reach += (a.Size - 1) * a.Stride
	}
	if len(k.Axes) == 0 || k.Offset < 0 || reach >= k.Len-k.Offset {
		return errors.New("a view needs an axis, and must lie inside its tensor")
	}
	return nil
}

// Step returns the distance between neighbours along an axis, in the view itself. Step(-1) is the view's length.
func (k View) Step(axis int) int {
	step := 1
	for _, a := range k.Axes[axis+1:] {
		step *= a.Size
	}
	return step
}

// Operands implements [Kernel].
func (k View) Operands() (in, out []int) {
	if k.Scatter {
		return []int{k.Step(-1)}, []int{k.Len}
	}
	return []int{k.Len}, []int{k.Step(-1)}
}

// Reference implements [Kernel].
func (k View) Reference(in, out [][]float32) {
	y := make([]float64, len(out[0]))
	for i := range k.Step(-1) {
		to, from := i, k.Offset
		for axis, a := range k.Axes {
			from += i / k.Step(axis) % a.Size * a.Stride
		}
		if k.Scatter {
			to, from = from, to
		}
		y[to] += float64(in[0][from])
	}
	narrow(out[0], y)
}

// Transpose implements [Transposable].
func (k View) Transpose() Kernel {
	k.Scatter = !k.Scatter
	return k
}
