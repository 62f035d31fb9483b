package nn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// These ops move elements. An axis counts from 0, or back from -1.

// Permute reorders the axes: axis i of the result is axis order[i] of x.
func (g *Graph) Permute(x Value, order ...int) Value {
	if !g.usable("permute", x) {
		return Value{}
	}
	own, taken := axesOf(x.shape), map[int]bool{}
	var axes []kernels.Axis
	for _, i := range order {
		if i, ok := g.axis("permute", x, i); ok {
			axes, taken[i] = append(axes, own[i]), true
		}
	}
	if len(order) != len(own) || len(taken) != len(own) {
		return g.fail("permute", fmt.Errorf("%v does not list each axis of %v once", order, x.shape))
	}
	return g.view("permute", x, 0, axes)
}

// Slice takes the indices from first up to, but not including, end along an axis.
func (g *Graph) Slice(x Value, axis, first, end int) Value {
	axis, ok := g.axis("slice", x, axis)
	if !ok {
		return Value{}
	}
	if first < 0 || first >= end || end > x.shape[axis] {
		return g.fail("slice", fmt.Errorf("%d:%d is empty, or outside axis %d of %v", first, end, axis, x.shape))
	}
	axes := axesOf(x.shape)
	axes[axis].Size = end - first
	return g.view("slice", x, first*axes[axis].Stride, axes)
}

// Join concatenates values that differ only along an axis.
// [Graph.Linear] and [Graph.GroupNorm] take two values as they are, which is faster.
func (g *Graph) Join(axis int, xs ...Value) Value {
	if len(xs) == 0 {
		return g.fail("join", errors.New("there is nothing to join"))
	}
	axis, ok := g.axis("join", xs[0], axis)
	if !ok || !g.usable("join", xs...) {
		return Value{}
	}
	shape := xs[0].Shape()
	for _, x := range xs[1:] {
		if len(x.shape) != len(shape) || !slices.Equal(x.shape[:axis], shape[:axis]) || !slices.Equal(x.shape[axis+1:], shape[axis+1:]) {
			return g.fail("join", fmt.Errorf("the shapes %v and %v differ in more than axis %d", xs[0].shape, x.shape, axis))
		}
		shape[axis] += x.shape[axis]
	}
	var joined Value
	axes, offset := axesOf(shape), 0
	for i, x := range xs {
		axes[axis].Size = x.shape[axis]
		part := g.scatter("join", x, offset, axes, shape)
		if i > 0 { // The planner folds this sum away, and each part then writes only its own elements.
			part = g.Add(joined, part)
		}
		joined, offset = part, offset+x.shape[axis]*axes[axis].Stride
	}
	return joined
}

// Broadcast repeats x to fill a shape, by NumPy's rule: the last axes line up, and those of size 1 stretch.
func (g *Graph) Broadcast(x Value, shape ...int) Value {
	if !g.usable("broadcast", x) {
		return Value{}
	}
	if both, ok := broadcastShape(x.shape, shape); !ok || !slices.Equal(both, shape) {
		return g.fail("broadcast", fmt.Errorf("%v cannot be repeated to fill %v", x.shape, shape))
	}
	return g.view("broadcast", x, 0, stretched(x.shape, shape))
}

// Sum adds along some axes, which stay with the size 1. With no axes it adds all, as a loss of shape [1].
func (g *Graph) Sum(x Value, axes ...int) Value {
	shape := []int{1}
	if len(axes) > 0 {
		shape = x.Shape()
	}
	for _, axis := range axes {
		if axis, ok := g.axis("sum", x, axis); ok {
			shape[axis] = 1
		}
	}
	if !g.usable("sum", x) {
		return Value{}
	}
	return g.scatter("sum", x, 0, stretched(shape, x.shape), shape)
}

// Mean is [Graph.Sum] over the number of its terms.
func (g *Graph) Mean(x Value, axes ...int) Value {
	sum := g.Sum(x, axes...)
	return g.Affine(float64(sum.Len())/float64(x.Len()), 0, sum)
}

// axis returns an axis of x, counted from 0.
func (g *Graph) axis(name string, x Value, axis int) (int, bool) {
	if !g.usable(name, x) {
		return 0, false
	}
	if rank := len(x.shape); axis >= -rank && axis < rank {
		return (axis + rank) % rank, true
	}
	g.fail(name, fmt.Errorf("%v has no axis %d", x.shape, axis))
	return 0, false
}

func (g *Graph) view(name string, x Value, offset int, axes []kernels.Axis) Value {
	var shape []int
	for _, a := range axes {
		shape = append(shape, a.Size)
	}
	if err := kernels.CheckShape(shape...); err != nil {
		return g.fail(name, err)
	}
	return g.move(name, kernels.View{Len: x.Len(), Offset: offset, Axes: merged(axes)}, shape, x)
}

func (g *Graph) scatter(name string, x Value, offset int, axes []kernels.Axis, shape []int) Value {
	return g.move(name, kernels.View{Len: numeric.Product(shape), Offset: offset, Axes: merged(axes), Scatter: true}, shape, x)
}

// move copies nothing if the elements would stay in their order.
func (g *Graph) move(name string, k kernels.View, shape []int, x Value) Value {
	if slices.Equal(k.Axes, []kernels.Axis{{Size: k.Len, Stride: 1}}) {
		return g.Reshape(x, shape...)
	}
	return g.Apply(name, k, shape, x)
}

// axesOf returns the axes of a whole tensor.
func axesOf(shape []int) (axes []kernels.Axis) {
	for i, size := range shape {
		axes = append(axes, kernels.Axis{Size: size, Stride: numeric.Product(shape[i+1:])})
	}
	return axes
}

// stretched returns the axes of a small tensor as it is broadcast to a large one.
func stretched(small, large []int) []kernels.Axis {
	axes := axesOf(withRank(small, len(large)))
	for i, size := range large {
		if axes[i].Size != size {
			axes[i] = kernels.Axis{Size: size}
		}
	}
	return axes
}

// merged returns the fewest axes that visit the same elements.
func merged(axes []kernels.Axis) (few []kernels.Axis) {
	for _, a := range axes {
		switch last := len(few) - 1; {
		case a.Size == 1:
		case last >= 0 && few[last].Stride == a.Size*a.Stride:
			few[last] = kernels.Axis{Size: few[last].Size * a.Size, Stride: a.Stride}
		default:
			few = append(few, a)
		}
	}
	if few == nil {
		return []kernels.Axis{{Size: 1, Stride: 1}}
	}
	return few
}

// withRank puts axes of size 1 before a shape.
func withRank(shape []int, rank int) []int {
	return append(slices.Repeat([]int{1}, max(rank-len(shape), 0)), shape...)
}

// broadcastShape returns the least shape that two can be repeated to fill.
func broadcastShape(a, b []int) (shape []int, ok bool) {
	shape = withRank(a, len(b))
	for i, size := range withRank(b, len(a)) {
		if shape[i] == 1 {
			shape[i] = size
		} else if size != 1 && size != shape[i] {
			return nil, false
		}
	}
	return shape, true
}
