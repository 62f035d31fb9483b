package mcmc

import (
	"errors"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

func TestAProgramWithNoGradientIsAnErrorButForMetropolis(t *testing.T) {
	const steps = 50
	recursion := Program{Parameters: []string{"a"}, Density: func(t *lanes.Total, x lanes.Array) {
		states := t.NewArray(1, steps)
		t.Reduce(steps, []lanes.Value{t.Const(0)}, func(i lanes.Index, s []lanes.Value) {
			states.Put(i, s[0])
			s[0] = t.MulAdd(s[0], t.Const(0.25), x.Get(lanes.I(0)))
		})
		t.Terms(steps, func(i lanes.Index) lanes.Value { return t.Neg(t.Mul(states.Get(i), states.Get(i))) })
	}}
	d := device(t, cpu.Options{Threads: 1})
	if _, err := Run(t.Context(), d, recursion, Options{}); !errors.Is(err, lanes.ErrNoGradient) {
		t.Errorf("NUTS returned %v", err)
	}
	if _, err := Run(t.Context(), d, recursion, Options{Sampler: Metropolis, Chains: 2, Warmup: 50, Draws: 50}); err != nil {
		t.Errorf("Metropolis returned %v", err)
	}
}
