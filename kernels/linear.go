package kernels

import "errors"

// Joined is the channel counts of two tensors that a kernel reads as one, side by
// side. The second may be 0.
type Joined [2]int

// Total is the number of channels together.
func (j Joined) Total() int { return j[0] + j[1] }

// Count is the number of tensors.
func (j Joined) Count() int { return 1 + min(j[1], 1) }

func (j Joined) check(rows ...int) error {
	if j[0] < 1 || j[1] < 0 {
		return errors.New("the channel counts must be positive")
	}
	return CheckShape(append(rows, j.Total())...)
}

// Linear multiplies rows by a matrix. Over pixels, it is a 1×1 convolution.
//
//	in:  x0, x1, weights [In.Total()][Out], bias [Out]
//	out: y
type Linear struct {
	Rows   int
	In     Joined
	Out    int
	NoBias bool // the bias is absent
}

// Name implements [Kernel].
func (Linear) Name() string { return "linear" }

// Check implements [Kernel].
func (k Linear) Check() error {
	if err := k.In.check(k.Rows); err != nil {
		return err
	}
	if err := k.In.check(k.Out); err != nil {
		return err
	}
	return CheckShape(k.Rows, k.Out)
}

// Operands implements [Kernel].
func (k Linear) Operands() (in, out []int) {
	in = []int{k.Rows * k.In[0], k.Rows * k.In[1], k.In.Total() * k.Out, k.Out}
	if k.NoBias {
		in[3] = 0
	}
	return in, []int{k.Rows * k.Out}
}

// Reference implements [Kernel].
func (k Linear) Reference(in, out [][]float32) {
	y := repeatBias(in[3], len(out[0]))
	for r := range k.Rows {
		for side, n := range k.In {
			addProduct(row(y, r, k.Out), row(in[side], r, n), in[2][side*k.In[0]*k.Out:])
		}
	}
	narrow(out[0], y)
}

// AddGradients implements [Differentiable].
func (k Linear) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for r := range k.Rows {
		for side, n := range k.In {
			first := side * k.In[0] * k.Out
			addProductGradients(row(dy, r, k.Out), row(in[side], r, n), in[2][first:], row(grads[side], r, n), grads[2][first:])
		}
	}
	if !k.NoBias {
		addColumnSums(grads[3], dy)
	}
}

func row[T any](matrix []T, i, width int) []T { return matrix[i*width : (i+1)*width] }

func repeatBias(bias []float32, n int) []float64 {
	y := make([]float64, n)
	for i := 0; i < n && len(bias) > 0; i++ {
		y[i] = float64(bias[i%len(bias)])
	}
	return y
}

func addColumnSums(sums []float64, matrix []float32) {
	for i, v := range matrix {
		sums[i%len(sums)] += float64(v)
	}
}

// addProduct adds the vector x times a matrix to y.
func addProduct(y []float64, x, matrix []float32) {
	for i, v := range x {
		for j, w := range row(matrix, i, len(y)) {
			y[j] += float64(v) * float64(w)
		}
	}
}

func addProductGradients(dy, x, matrix []float32, dx, dMatrix []float64) {
	for i, v := range x {
		weights, dWeights := row(matrix, i, len(dy)), row(dMatrix, i, len(dy))
		sum := 0.0
		for j, d := range dy {
			sum += float64(d) * float64(weights[j])
			dWeights[j] += float64(d) * float64(v)
		}
		dx[i] += sum
	}
}
