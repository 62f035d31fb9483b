package lanes_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// With y[i] = exp(x[0])·x[i], the total is Σ ∂y[i]/∂x[0]·log x[i], whose first factors must count as constants.
func TestJacobianInsideAGradient(t *testing.T) {
	for _, n := range []int{3, 20} {
		x, want := floats.Span(make([]float64, n), 0.5, 2), make([]float64, n)
		for i := range want {
			want[i] = math.Exp(x[0])
		}
		want[0] *= (1 + x[0]) / x[0]
		f := func(b *lanes.Total, x lanes.Array) {
			b.Rolled(2, nil, func(index, []value) {
				_, slopes := b.Jacobian(x, n, func(x lanes.Array) lanes.Array {
					return b.Define(n, func(i index) value { return b.Mul(b.Exp(x.Get(first)), x.Get(i)) })
				})
				b.Terms(n, func(i index) value { return b.Mul(b.Mul(slopes.At(i, first), b.Const(0.5)), b.Log(x.Get(i))) })
			})
		}
		for _, l := range layouts {
			if got := step(cpu.NewStepper(compile(f, n, l, true)), x)[2]; !floats.EqualApprox(got, want, 1e-14) {
				t.Errorf("%v: got %v, want %v", l, got, want)
			}
		}
	}
}
