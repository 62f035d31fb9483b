package kernels

import (
	"fmt"
	"math"
)

// Add is the sum of two tensors.
//
//	in:  a, b
//	out: y
type Add struct{ Len int }

// Name implements [Kernel].
func (Add) Name() string { return "add" }

// Check implements [Kernel].
func (k Add) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k Add) Operands() (in, out []int) { return []int{k.Len, k.Len}, []int{k.Len} }

// Reference implements [Kernel].
func (Add) Reference(in, out [][]float32) {
	for i := range out[0] {
		out[0][i] = in[0][i] + in[1][i]
	}
}

// Affine is Scale·x + Shift.
//
//	in:  x
//	out: y
type Affine struct {
	Len          int
	Scale, Shift float32
}

// Name implements [Kernel].
func (Affine) Name() string { return "affine" }

// Check implements [Kernel].
func (k Affine) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k Affine) Operands() (in, out []int) { return []int{k.Len}, []int{k.Len} }

// Reference implements [Kernel].
func (k Affine) Reference(in, out [][]float32) {
	for i, x := range in[0] {
		out[0][i] = k.Scale*x + k.Shift
	}
}

// AddGradients implements [Differentiable].
func (k Affine) AddGradients(dy []float32, _ [][]float32, grads [][]float64) {
	addScaled(grads[0], float64(k.Scale), dy)
}

// SiLU is x·sigmoid(x).
//
//	in:  x
//	out: y
type SiLU struct{ Len int }

// Name implements [Kernel].
func (SiLU) Name() string { return "silu" }

// Check implements [Kernel].
func (k SiLU) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k SiLU) Operands() (in, out []int) { return []int{k.Len}, []int{k.Len} }

// Reference implements [Kernel].
func (SiLU) Reference(in, out [][]float32) {
	for i, x := range in[0] {
		out[0][i] = float32(silu(float64(x)))
	}
}

// AddGradients implements [Differentiable].
func (SiLU) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for i, x := range in[0] {
		grads[0][i] += float64(dy[i]) * siluSlope(float64(x))
	}
}

func silu(x float64) float64 { return x / (1 + math.Exp(-x)) }

func siluSlope(x float64) float64 {
	sigmoid := 1 / (1 + math.Exp(-x))
	return sigmoid * (1 + x*(1-sigmoid))
}

// Mix is a weighted sum of tensors, with weights for each row, clamped to ±Limit
// unless that is 0. The forward process and the samplers' updates are mixes.
//
//	in:  weights [Rows][Terms], then each term [Rows][Cols]
//	out: y
type Mix struct {
	Rows, Cols, Terms int
	Limit             float32
}

// Name implements [Kernel].
func (Mix) Name() string { return "mix" }

// Check implements [Kernel].
func (k Mix) Check() error {
	if k.Terms < 1 || !(k.Limit >= 0) {
		return fmt.Errorf("cannot mix %d terms with the limit %g", k.Terms, k.Limit)
	}
	return CheckShape(k.Rows, k.Cols)
}

// Operands implements [Kernel].
func (k Mix) Operands() (in, out []int) {
	in = []int{k.Rows * k.Terms}
	for range k.Terms {
		in = append(in, k.Rows*k.Cols)
	}
	return in, []int{k.Rows * k.Cols}
}

// Reference implements [Kernel].
func (k Mix) Reference(in, out [][]float32) {
	for r := range k.Rows {
		y := row(out[0], r, k.Cols)
		clear(y)
		for term, weight := range row(in[0], r, k.Terms) {
			for i, x := range row(in[1+term], r, k.Cols) {
				y[i] += weight * x
			}
		}
		if k.Limit > 0 {
			for i := range y {
				y[i] = max(-k.Limit, min(k.Limit, y[i]))
			}
		}
	}
}

// AddGradients implements [Differentiable]. None passes where the sum is beyond the limit.
func (k Mix) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for r := range k.Rows {
		weights := row(in[0], r, k.Terms)
		for i := r * k.Cols; i < (r+1)*k.Cols; i++ {
			var y float32
			for term, weight := range weights {
				y += weight * in[1+term][i]
			}
			if k.Limit > 0 && max(y, -y) > k.Limit {
				continue
			}
			for term, weight := range weights {
				grads[0][r*k.Terms+term] += float64(dy[i]) * float64(in[1+term][i])
				grads[1+term][i] += float64(dy[i]) * float64(weight)
			}
		}
	}
}
