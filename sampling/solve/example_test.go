package solve_test

import (
	"fmt"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/solve"
)

// With y' = -k·y from y = 1, y(2) is exp(-2k), and its derivative by k is -2·exp(-2k).
func ExampleODE() {
	b := lanes.NewBuilder(1, false)
	k := b.Read(0, 1, 1)
	y, gradient := b.Gradient(k, func(t *lanes.Total) {
		decay := solve.ODE{
			Derivative: func(x lanes.Array) lanes.Array { return b.Scalar(b.Neg(b.Mul(x.Get(lanes.I(1)), x.Get(lanes.I(2))))) },
			StartTime:  b.Const(0), Start: b.Scalar(b.Const(1)), Parameters: k, Times: b.Scalar(b.Const(2)),
			RelativeTolerance: 1e-8, AbsoluteTolerance: 1e-8, MaxSteps: 1000,
		}
		t.Term(decay.Solve(b).Get(lanes.I(0)))
	})
	b.Write(1, b.Scalar(y))
	b.Write(2, gradient)

	s := cpu.NewStepper(b.Finish())
	s.Rows[0][0] = 0.5
	s.Step()
	fmt.Printf("%.6f %.6f\n", s.Rows[1], s.Rows[2])
	// Output: [0.367879] [-0.735759]
}
