package marginal_test

import (
	"fmt"
	"math"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/marginal"
)

// A random walk is seen through noise, at all but its second step. The gradient is by the variances of the walk and the noise.
func ExampleKalman() {
	b := lanes.NewBuilder(1, false)
	variances, y := b.Read(0, 1, 2), b.Data([]float64{1, math.NaN(), 2})
	one := func(_, _, _ lanes.Index) lanes.Value { return b.Const(1) }
	walk := marginal.Kalman{
		Steps: 3, States: 1, Observed: 1, Transition: one, Design: one,
		Mean:        func(lanes.Index) lanes.Value { return b.Const(0) },
		Covariance:  func(_, _ lanes.Index) lanes.Value { return b.Const(1) },
		Process:     func(_, _, _ lanes.Index) lanes.Value { return variances.Get(lanes.I(0)) },
		Noise:       func(_, _, _ lanes.Index) lanes.Value { return variances.Get(lanes.I(1)) },
		Observation: func(t, _ lanes.Index) lanes.Value { return y.Get(t) },
	}
	logLikelihood, gradient := b.Gradient(variances, func(t *lanes.Total) { t.Term(walk.LogLikelihood(b)) })
	b.Write(1, b.Scalar(logLikelihood))
	b.Write(2, gradient)

	s := cpu.NewStepper(b.Finish())
	copy(s.Rows[0], []float64{1, 1})
	s.Step()
	fmt.Printf("%.4f %.4f\n", s.Rows[1], s.Rows[2])
	// Output: [-3.3823] [-0.1020 -0.2959]
}
