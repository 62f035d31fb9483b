package kernels_test

import (
	"fmt"

	"github.com/mote/mote/kernels"
)

// A kernel's reference defines what every device must compute, and needs none.
func ExampleKernel() {
	k := kernels.Linear{Rows: 2, In: kernels.Joined{3}, Out: 1}
	in, out := k.Operands()
	fmt.Println(k.Name(), "reads", in, "and writes", out)

	x, weights, bias := []float32{1, 2, 3, 4, 5, 6}, []float32{1, 10, 100}, []float32{0.5}
	y := make([]float32, out[0])
	k.Reference([][]float32{x, nil, weights, bias}, [][]float32{y})
	fmt.Println(y)
	// Output:
	// linear reads [6 0 3 1] and writes [2]
	// [321.5 654.5]
}
