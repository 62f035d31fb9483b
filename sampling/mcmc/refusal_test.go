package mcmc

import (
	"errors"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

func TestAProgramWithNoGradientIsAnErrorButForMetropolis(t *testing.T) {
	onBits := Program{Parameters: []string{"a"}, Density: func(t *lanes.Total, x lanes.Array) {
		a := x.Get(lanes.I(0))
		t.Term(t.Xor(t.Mul(a, a), t.Word(1<<63)))
	}}
	d := device(t, cpu.Options{Threads: 1})
	if _, err := Run(t.Context(), d, onBits, Options{}); !errors.Is(err, lanes.ErrNoGradient) {
		t.Errorf("NUTS returned %v", err)
	}
	if _, err := Run(t.Context(), d, onBits, Options{Sampler: Metropolis, Chains: 2, Warmup: 50, Draws: 50}); err != nil {
		t.Errorf("Metropolis returned %v", err)
	}
}
