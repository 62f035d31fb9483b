package dynamics_test

import (
	"fmt"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/dynamics"
)

// A random walk that is read with noise. A model goes to particle.New; this weighs one state by one observation.
func ExampleModel() {
	normal, _ := dist.Named("normal")
	walk := dynamics.Model{
		States: []string{"x"}, Observed: []string{"y"},
		Move: func(s dynamics.Step, previous []lanes.Value) []lanes.Value {
			if previous == nil {
				return []lanes.Value{s.Random.Normal()}
			}
			return []lanes.Value{s.Add(previous[0], s.Random.Normal())}
		},
		Weigh: func(s dynamics.Step, state []lanes.Value) lanes.Value {
			return normal.LogDensity(s.Builder, s.Observed[0], state[0], s.Const(1))
		},
	}

	b := lanes.NewBuilder(1, false)
	b.Write(0, b.Scalar(walk.Weigh(dynamics.Step{Builder: b, Observed: []lanes.Value{b.Const(3)}}, []lanes.Value{b.Const(2)})))
	stepper := cpu.NewStepper(b.Finish())
	stepper.Step()
	fmt.Printf("%.4f\n", stepper.Rows[0][0])
	// Output: -1.4189
}
