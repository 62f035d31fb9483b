package nn

import (
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// Ops on two values repeat them to one shape, as [Graph.Broadcast] does.

// Add is a + b.
func (g *Graph) Add(a, b Value) Value {
	shape := g.commonShape("add", a, b)
	return g.Apply("add", kernels.Add{Len: numeric.Product(shape)}, shape, g.Broadcast(a, shape...), g.Broadcast(b, shape...))
}

// Subtract is a - b.
func (g *Graph) Subtract(a, b Value) Value { return g.Add(a, g.Affine(-1, 0, b)) }

// Multiply is a·b, element by element.
func (g *Graph) Multiply(a, b Value) Value {
	shape := g.commonShape("multiply", a, b)
	if g.err != nil {
		return Value{}
	}
	if a.Len() < b.Len() {
		a, b = b, a
	}
	// The kernel repeats its factors along one axis by itself, which pays if their rows fill a vector.
	const leastCols = 8
	k, axes := kernels.Multiply{Items: 1, Rows: 1, Cols: numeric.Product(shape)}, merged(stretched(b.shape, shape))
	if n := len(axes); (n == 2 || n == 3) && axes[n-2].Stride == 0 && axes[n-1].Size >= leastCols {
		k = kernels.Multiply{Items: b.Len() / axes[n-1].Size, Rows: axes[n-2].Size, Cols: axes[n-1].Size}
	} else {
		b = g.Broadcast(b, shape...)
	}
	return g.Apply("multiply", k, shape, g.Broadcast(a, shape...), b)
}

// Divide is a/b, element by element.
func (g *Graph) Divide(a, b Value) Value { return g.Multiply(a, g.Map(kernels.Reciprocal, b)) }

// Affine is scale·x + shift.
func (g *Graph) Affine(scale, shift float64, x Value) Value {
	if scale == 1 && shift == 0 {
		return x
	}
	return g.Apply("affine", kernels.Affine{Len: x.Len(), Scale: float32(scale), Shift: float32(shift)}, x.shape, x)
}

// SiLU is x·sigmoid(x).
func (g *Graph) SiLU(x Value) Value { return g.Apply("silu", kernels.SiLU{Len: x.Len()}, x.shape, x) }

// Map applies a function, such as [kernels.GELU] or [kernels.Exp], to each element.
func (g *Graph) Map(f kernels.Function, x Value) Value {
	return g.Apply(f.String(), kernels.Map{Len: x.Len(), Function: f}, x.shape, x)
}

func (g *Graph) commonShape(name string, a, b Value) []int {
	shape, ok := broadcastShape(a.shape, b.shape)
	if g.usable(name, a, b) && !ok {
		g.fail(name, fmt.Errorf("the shapes %v and %v differ, in an axis that is not of size 1", a.shape, b.shape))
	}
	return shape
}

// alike is usable, for values that must be of one shape.
func (g *Graph) alike(name string, values ...Value) bool {
	g.usable(name, values...)
	for _, v := range values[1:] {
		if !slices.Equal(v.shape, values[0].shape) {
			g.fail(name, fmt.Errorf("the shapes %v and %v differ", values[0].shape, v.shape))
		}
	}
	return g.err == nil
}
