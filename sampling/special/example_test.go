package special_test

import (
	"fmt"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The derivative of the normal distribution function is the normal density.
func ExamplePhi() {
	b := lanes.NewBuilder(1, false)
	x := b.Read(0, 1, 1)
	p, slope := b.Gradient(x, func(t *lanes.Total) { t.Term(special.Phi(b, x.Get(lanes.I(0)))) })
	b.Write(1, b.List(p, slope.Get(lanes.I(0))))

	stepper := cpu.NewStepper(b.Finish())
	stepper.Rows[0][0] = 1.96
	stepper.Step()
	fmt.Printf("%.4f\n", stepper.Rows[1])
	// Output: [0.9750 0.0584]
}
