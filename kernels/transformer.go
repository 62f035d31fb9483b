package kernels

import "math"

// LayerNorm normalises each row, then scales and shifts each column (Ba, Kiros and Hinton 2016).
//
//	in:  x, gain [Cols], bias [Cols]
//	out: y
type LayerNorm struct {
	Rows, Cols int
	Epsilon    float64
}

// Name implements [Kernel].
func (LayerNorm) Name() string { return "layer norm" }

// Check implements [Kernel].
func (k LayerNorm) Check() error { return k.asGroupNorm().Check() }

// Operands implements [Kernel].
func (k LayerNorm) Operands() (in, out []int) {
	return []int{k.Rows * k.Cols, k.Cols, k.Cols}, []int{k.Rows * k.Cols}
}

// asGroupNorm takes each row for an image of one pixel and one group.
func (k LayerNorm) asGroupNorm() GroupNorm {
	return GroupNorm{Batch: k.Rows, Pixels: 1, Channels: Joined{k.Cols}, Groups: 1, Epsilon: k.Epsilon}
}

func groupNormOperands[T any](of [][]T) [][]T { return [][]T{of[0], nil, of[1], of[2], nil} }

// Reference implements [Kernel].
func (k LayerNorm) Reference(in, out [][]float32) {
	k.asGroupNorm().Reference(groupNormOperands(in), out)
}

// AddGradients implements [Differentiable].
func (k LayerNorm) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	k.asGroupNorm().AddGradients(dy, groupNormOperands(in), groupNormOperands(grads))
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
		density := math.Exp(-gate*gate/2) / math.Sqrt(2*math.Pi)
		grads[0][at] += float64(d) * gate * normalBelow(gate)
		grads[0][at+k.Cols] += float64(d) * value * (normalBelow(gate) + gate*density)
	}
}

func normalBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
