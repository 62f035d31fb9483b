package transform_test

import (
	"fmt"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/transform"
)

func Example() {
	free, _ := transform.Simplex.Unconstrain([]float64{0.2, 0.3, 0.5}, 1, 3)
	fmt.Printf("%.4f\n", free)

	b := lanes.NewBuilder(1, false)
	chances, logJacobian := transform.Simplex.Constrain(b, b.Data(free), 1, 3)
	b.Write(0, chances)
	b.Write(1, b.Scalar(logJacobian))
	s := cpu.NewStepper(b.Finish())
	s.Step()
	fmt.Printf("%.4f\n", s.Rows)

	_, err := transform.Simplex.Unconstrain([]float64{0.2, 0.3, 0.6}, 1, 3)
	fmt.Println("theta", err)
	// Output:
	// [-0.2867 -0.5826]
	// [[0.2000 0.3000 0.5000] [-2.9573]]
	// theta must sum to 1, not 1.1
}
