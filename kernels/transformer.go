package kernels

import (
	"cmp"
	"fmt"
	"math"
)

// LayerNorm normalises each row, then scales and shifts each column (Ba, Kiros and Hinton 2016).
// In adaLN the rows are those of several items, each with its own gain and bias.
//
//	in:  x, gain [ItemCount()][Cols], bias [ItemCount()][Cols]
//	out: y
type LayerNorm struct {
	Rows, Cols int
	Epsilon    float64
	Items      int // 0 for one
}

// ItemCount is the number of items that share out the rows.
func (k LayerNorm) ItemCount() int { return max(k.Items, 1) }

// Name implements [Kernel].
func (LayerNorm) Name() string { return "layer norm" }

// Check implements [Kernel].
func (k LayerNorm) Check() error {
	if k.Items < 0 || k.Rows%k.ItemCount() != 0 {
		return fmt.Errorf("%d rows do not divide into %d items", k.Rows, k.Items)
	}
	return cmp.Or(CheckShape(k.Rows, k.Cols), k.asGroupNorm().Check())
}

// Operands implements [Kernel].
func (k LayerNorm) Operands() (in, out []int) {
	return []int{k.Rows * k.Cols, k.ItemCount() * k.Cols, k.ItemCount() * k.Cols}, []int{k.Rows * k.Cols}
}

// asGroupNorm takes each row of one item for an image of one pixel and one group.
func (k LayerNorm) asGroupNorm() GroupNorm {
	return GroupNorm{Batch: k.Rows / k.ItemCount(), Pixels: 1, Channels: Joined{k.Cols}, Groups: 1, Epsilon: k.Epsilon}
}

func itemOf[T any](k LayerNorm, all []T, item int) []T { return row(all, item, len(all)/k.ItemCount()) }

func groupNormOperands[T any](k LayerNorm, of [][]T, item int) [][]T {
	return [][]T{itemOf(k, of[0], item), nil, itemOf(k, of[1], item), itemOf(k, of[2], item), nil}
}

// Reference implements [Kernel].
func (k LayerNorm) Reference(in, out [][]float32) {
	for item := range k.ItemCount() {
		k.asGroupNorm().Reference(groupNormOperands(k, in, item), [][]float32{itemOf(k, out[0], item)})
	}
}

// AddGradients implements [Differentiable].
func (k LayerNorm) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for item := range k.ItemCount() {
		k.asGroupNorm().AddGradients(itemOf(k, dy, item), groupNormOperands(k, in, item), groupNormOperands(k, grads, item))
	}
}

// GEGLU is value·GELU(gate), where a row of x holds its values and then their gates
// (Shazeer, 2020). GELU is the exact one: x times the normal distribution function.
//
//	in:  x [Rows][2][Cols]
//	out: y [Rows][Cols]
type GEGLU struct{ Rows, Cols int }

// Name implements [Kernel].
func (GEGLU) Name() string { return "geglu" }

// Check implements [Kernel].
func (k GEGLU) Check() error { return CheckShape(k.Rows, 2, k.Cols) }

// Operands implements [Kernel].
func (k GEGLU) Operands() (in, out []int) {
	return []int{2 * k.Rows * k.Cols}, []int{k.Rows * k.Cols}
}

// Reference implements [Kernel].
func (k GEGLU) Reference(in, out [][]float32) {
	for i := range out[0] {
		at := i + i/k.Cols*k.Cols
		value, gate := float64(in[0][at]), float64(in[0][at+k.Cols])
		out[0][i] = float32(value * gate * normalBelow(gate))
	}
}

// AddGradients implements [Differentiable].
func (k GEGLU) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for i, d := range dy {
		at := i + i/k.Cols*k.Cols
		value, gate := float64(in[0][at]), float64(in[0][at+k.Cols])
		gated, slope := GELU.At(gate)
		grads[0][at] += float64(d) * gated
		grads[0][at+k.Cols] += float64(d) * value * slope
	}
}

func normalBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
