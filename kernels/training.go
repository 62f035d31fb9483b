package kernels

import "math"

// MeanSquaredError is the mean of (a - b)².
//
//	in:  a, b
//	out: loss [1]
type MeanSquaredError struct{ Len int }

// Name implements [Kernel].
func (MeanSquaredError) Name() string { return "loss" }

// Check implements [Kernel].
func (k MeanSquaredError) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k MeanSquaredError) Operands() (in, out []int) { return []int{k.Len, k.Len}, []int{1} }

// Reference implements [Kernel].
func (k MeanSquaredError) Reference(in, out [][]float32) {
	sum := 0.0
	for i, a := range in[0] {
		difference := float64(a) - float64(in[1][i])
		sum += difference * difference
	}
	out[0][0] = float32(sum / float64(k.Len))
}

// AddGradients implements [Differentiable].
func (k MeanSquaredError) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for i, a := range in[0] {
		d := 2 * float64(dy[0]) * (float64(a) - float64(in[1][i])) / float64(k.Len)
		grads[0][i] += d
		grads[1][i] -= d
	}
}

// Norm is the Euclidean length of a tensor.
//
//	in:  x
//	out: norm [1]
type Norm struct{ Len int }

// Name implements [Kernel].
func (Norm) Name() string { return "gradient norm" }

// Check implements [Kernel].
func (k Norm) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k Norm) Operands() (in, out []int) { return []int{k.Len}, []int{1} }

// Reference implements [Kernel].
func (Norm) Reference(in, out [][]float32) { out[0][0] = float32(math.Sqrt(dot(in[0], in[0]))) }

// AdamW clips a gradient to the norm Clip (unless that is 0), takes one step of AdamW
// (Loshchilov & Hutter, 2019) and moves an average toward the new weights. It updates
// its outputs in place, and leaves them alone if the norm is not finite.
//
//	in:  gradient, its norm [1], settings [AdamWSettings]
//	out: weights, first moment, second moment, average
type AdamW struct {
	Len                         int
	Beta1, Beta2, Epsilon, Clip float32
}

// The settings of [AdamW] that change with each step, by index.
const (
	AdamWStepSize    = iota // the learning rate over 1 - Beta1^step
	AdamWCorrection         // 1/√(1 - Beta2^step)
	AdamWShrink             // 1 - the learning rate times the weight decay
	AdamWAverageRate        // 1 - the average's decay
	AdamWSettings           // how many there are
)

// ClipFactor returns the factor on a gradient of this norm, and false if there is none.
func (k AdamW) ClipFactor(norm float32) (float32, bool) {
	if !(norm <= math.MaxFloat32) {
		return 0, false
	}
	if k.Clip == 0 {
		return 1, true
	}
	return min(1, k.Clip/(norm+1e-6)), true // as PyTorch's clip_grad_norm_
}

// Name implements [Kernel].
func (AdamW) Name() string { return "adamw" }

// Check implements [Kernel].
func (k AdamW) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k AdamW) Operands() (in, out []int) {
	return []int{k.Len, 1, AdamWSettings}, []int{k.Len, k.Len, k.Len, k.Len}
}

// Reference implements [Kernel].
func (k AdamW) Reference(in, out [][]float32) {
	factor, ok := k.ClipFactor(in[1][0])
	if !ok {
		return
	}
	settings, weights, first, second, average := in[2], out[0], out[1], out[2], out[3]
	for i, g := range in[0] {
		g *= factor
		first[i] += (1 - k.Beta1) * (g - first[i])
		second[i] += (1 - k.Beta2) * (g*g - second[i])
		spread := float32(math.Sqrt(float64(second[i])))*settings[AdamWCorrection] + k.Epsilon
		weights[i] = weights[i]*settings[AdamWShrink] - settings[AdamWStepSize]*first[i]/spread
		average[i] += settings[AdamWAverageRate] * (weights[i] - average[i])
	}
}
