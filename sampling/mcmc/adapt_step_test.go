package mcmc

import (
	"math"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

func TestAChainSomewhereNarrowGetsAStepThatMovesIt(t *testing.T) {
	// The density is a hundred times as narrow round 50 as round 0, and the last chain starts there.
	m := Program{names(1), func(t *lanes.Total, x lanes.Array) {
		v := x.Get(first)
		t.Term(halfSquare(t.Builder, t.Select(t.Below(v, 25), v, t.Mul(t.Sub(v, t.Const(50)), t.Const(100)))))
	}}
	for _, sampler := range []Sampler{NUTS, MALA} {
		r := sample(t, m, Options{Sampler: sampler, Step: 0.01, Start: [][]float64{{0}, {0}, {0}, {50}}, Seed: 1})
		draws, squares := r.Draws.Float64s()[3000:], 0.0
		for _, x := range draws {
			squares += (x - 50) * (x - 50)
		}
		if sd := math.Sqrt(squares / 1000); len(r.Stuck) > 0 || !(math.Abs(sd-0.01) < 0.002) {
			t.Errorf("%s: the narrow chain's deviation is %g, and chains %v are stuck", sampler, sd, r.Stuck)
		}
	}
}
