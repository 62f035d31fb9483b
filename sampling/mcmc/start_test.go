package mcmc

import (
	"math"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

func TestAStartUnderAHugeExponentialIsDrawnIn(t *testing.T) {
	// A Poisson regression of counts that are all 5 on the years from 1980, which are not centred.
	poisson := Program{names(2), func(t *lanes.Total, x lanes.Array) {
		t.Terms(40, func(i lanes.Index) lanes.Value {
			log := t.MulAdd(t.Add(t.Number(i), t.Const(1980)), x.Get(first), x.Get(lanes.I(1)))
			return t.Sub(t.Mul(log, t.Const(5)), t.Exp(log))
		})
	}}
	for seed := range uint64(24) {
		r := sample(t, poisson, Options{Seed: seed, Chains: 8, Warmup: 400, Draws: 200})
		if s := r.Parameters[0]; !(math.Abs(s.Mean) < 0.001 && s.Rhat < 1.03) {
			t.Errorf("seed %d: got %+v and %q", seed, s, r.Warnings)
		}
	}
}
