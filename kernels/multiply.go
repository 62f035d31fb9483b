package kernels

// Multiply scales each column of each item by its own factor, as a gate does.
// With one row it is the product of two tensors.
//
//	in:  x [Items][Rows][Cols], factors [Items][Cols]
//	out: y
type Multiply struct{ Items, Rows, Cols int }

// Name implements [Kernel].
func (Multiply) Name() string { return "multiply" }

// Check implements [Kernel].
func (k Multiply) Check() error { return CheckShape(k.Items, k.Rows, k.Cols) }

// Operands implements [Kernel].
func (k Multiply) Operands() (in, out []int) {
	n := k.Items * k.Rows * k.Cols
	return []int{n, k.Items * k.Cols}, []int{n}
}

func (k Multiply) factorOf(i int) int { return i/(k.Rows*k.Cols)*k.Cols + i%k.Cols }

// Reference implements [Kernel].
func (k Multiply) Reference(in, out [][]float32) {
	for i, x := range in[0] {
		out[0][i] = x * in[1][k.factorOf(i)]
	}
}

// AddGradients implements [Differentiable].
func (k Multiply) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	for i, x := range in[0] {
		grads[0][i] += float64(dy[i]) * float64(in[1][k.factorOf(i)])
		grads[1][k.factorOf(i)] += float64(dy[i]) * float64(x)
	}
}
