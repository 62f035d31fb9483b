package kernels

import "math"

// MeanSquaredError is the mean of (a - b)², with a weight on each row if Weighted.
//
//	in:  a, b, weights [Rows]
//	out: loss [1]
type MeanSquaredError struct {
	Rows, Cols int
	Weighted   bool
}

// Name implements [Kernel].
func (MeanSquaredError) Name() string { return "loss" }

// Check implements [Kernel].
func (k MeanSquaredError) Check() error { return CheckShape(k.Rows, k.Cols) }

// Operands implements [Kernel].
func (k MeanSquaredError) Operands() (in, out []int) {
	in = []int{k.Rows * k.Cols, k.Rows * k.Cols, 0}
	if k.Weighted {
		in[2] = k.Rows
	}
	return in, []int{1}
}

// share returns the factor on each square in a row.
func (k MeanSquaredError) share(in [][]float32, r int) float64 {
	if k.Weighted {
		return float64(in[2][r]) / float64(k.Rows*k.Cols)
	}
	return 1 / float64(k.Rows*k.Cols)
}

// Reference implements [Kernel].
func (k MeanSquaredError) Reference(in, out [][]float32) {
	sum := 0.0
	for r := range k.Rows {
		share := k.share(in, r)
		for i := r * k.Cols; i < (r+1)*k.Cols; i++ {
			difference := float64(in[0][i]) - float64(in[1][i])
			sum += share * difference * difference
		}
	}
	out[0][0] = float32(sum)
}

// AddGradients implements [Differentiable]. The weights are constants, of gradient zero.
func (k MeanSquaredError) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for r := range k.Rows {
		factor := 2 * float64(dy[0]) * k.share(in, r)
		for i := r * k.Cols; i < (r+1)*k.Cols; i++ {
			d := factor * (float64(in[0][i]) - float64(in[1][i]))
			grads[0][i] += d
			grads[1][i] -= d
		}
	}
}

// Pixels picks images from a set of bytes, and maps 0…255 to -1…1. The bytes are
// packed four to a word, the first lowest. An index outside the set gives NaN.
//
//	in:  indices [Rows], bytes [Images][Cols]
//	out: y [Rows][Cols]
type Pixels struct{ Rows, Images, Cols int }

// Name implements [Kernel].
func (Pixels) Name() string { return "pixels" }

// Check implements [Kernel].
func (k Pixels) Check() error {
	if err := CheckShape(k.Rows, k.Cols); err != nil {
		return err
	}
	return CheckShape(k.Images, k.Cols)
}

// Operands implements [Kernel].
func (k Pixels) Operands() (in, out []int) {
	return []int{k.Rows, (k.Images*k.Cols + 3) / 4}, []int{k.Rows * k.Cols}
}

// Reference implements [Kernel].
func (k Pixels) Reference(in, out [][]float32) {
	for r, index := range in[0] {
		y := row(out[0], r, k.Cols)
		if !within(index, k.Images) {
			fillNaN(y)
			continue
		}
		for i := range y {
			at := uint(int(index)*k.Cols + i)
			y[i] = float32(uint8(math.Float32bits(in[1][at/4])>>(at%4*8)))/127.5 - 1
		}
	}
}

// Record stores a step's loss and gradient norm in one row of a log, so that the
// host can read many steps at once. It leaves the other rows alone.
//
//	in:  row [1], loss [1], norm [1]
//	out: log [Rows][2]
type Record struct{ Rows int }

// Name implements [Kernel].
func (Record) Name() string { return "record" }

// Check implements [Kernel].
func (k Record) Check() error { return CheckShape(k.Rows, 2) }

// Operands implements [Kernel].
func (k Record) Operands() (in, out []int) { return []int{1, 1, 1}, []int{2 * k.Rows} }

// Reference implements [Kernel].
func (k Record) Reference(in, out [][]float32) {
	if r := in[0][0]; within(r, k.Rows) {
		out[0][2*int(r)], out[0][2*int(r)+1] = in[1][0], in[2][0]
	}
}

// Accumulate adds a tensor to its output, in place.
//
//	in:  x
//	out: sum
type Accumulate struct{ Len int }

// Name implements [Kernel].
func (Accumulate) Name() string { return "accumulate" }

// Check implements [Kernel].
func (k Accumulate) Check() error { return CheckShape(k.Len) }

// Operands implements [Kernel].
func (k Accumulate) Operands() (in, out []int) { return []int{k.Len}, []int{k.Len} }

// Reference implements [Kernel].
func (Accumulate) Reference(in, out [][]float32) {
	for i, x := range in[0] {
		out[0][i] += x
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
