package linalg_test

import (
	"fmt"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
)

// The gradient of a determinant is the matrix of cofactors.
func ExampleDeterminant() {
	b := lanes.NewBuilder(1, false)
	elements := b.Read(0, 1, 4)
	determinant, gradient := b.Gradient(elements, func(t *lanes.Total) {
		d, _ := linalg.Determinant(b, linalg.Reshape(b, elements, 2, 2))
		t.Term(d)
	})
	b.Write(1, b.Scalar(determinant))
	b.Write(2, gradient)

	s := cpu.NewStepper(b.Finish())
	copy(s.Rows[0], []float64{1, 2, 3, 4})
	s.Step()
	fmt.Printf("%.3f %.3f\n", s.Rows[1], s.Rows[2])
	// Output: [-2.000] [4.000 -3.000 -2.000 1.000]
}
