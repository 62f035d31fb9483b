package bfgs

import (
	"context"
	"math"
	"testing"

	"github.com/mote/mote/ssm"
)

func square(x complex128) complex128 { return x * x }

// lift extends a real function to a complex step.
func lift(f, derivative func(float64) float64) func(complex128) complex128 {
	return func(x complex128) complex128 { return complex(f(real(x)), derivative(real(x))*imag(x)) }
}

var (
	log   = lift(math.Log, func(x float64) float64 { return 1 / x })
	sqrt  = lift(math.Sqrt, func(x float64) float64 { return 0.5 / math.Sqrt(x) })
	asinh = lift(math.Asinh, func(x float64) float64 { return 1 / math.Hypot(1, x) })
)

func TestRunsEndAsTheirFunctionsDeserve(t *testing.T) {
	cases := []struct {
		name  string
		f     func(x, y complex128) complex128
		start []float64
		stop  ssm.Stop
		cost  float64 // if it converges
	}{
		{"Rosenbrock's valley", func(x, y complex128) complex128 { return 100*square(y-x*x) + square(1-x) }, []float64{-1.2, 1}, ssm.Converged, 0},
		{"units far apart", func(x, y complex128) complex128 { return square(1e6*x-1) + square(1e6*x+1e-4*y-3) }, []float64{0, 0}, ssm.Converged, 0},
		{"the floor of a long valley", func(x, y complex128) complex128 { return square(x-y) + 1e-10*square(x+y-2e5) }, []float64{0, 0}, ssm.Converged, 0},
		{"a saddle at the start", func(x, y complex128) complex128 { return square(x*x-1) + y*y }, []float64{0, 0}, ssm.Converged, 0},
		{"a coordinate that does nothing", func(x, _ complex128) complex128 { return 5 + square(x-2) }, []float64{0, 0}, ssm.Converged, 5},
		{"a wall nearby", func(x, y complex128) complex128 { return x - log(x) + y*y }, []float64{1e-5, 1}, ssm.Converged, 1},
		{"a minimum beyond a wall", func(x, y complex128) complex128 { return x + y*y + 0*sqrt(x) }, []float64{1, 1}, ssm.Stalled, 0},
		{"no cost at the start", func(x, _ complex128) complex128 { return log(x) }, []float64{-1, 0}, ssm.Stalled, 0},
		{"no minimum", func(x, y complex128) complex128 { return y*y - asinh(x) }, []float64{0, 0}, ssm.Capped, 0},
	}
	m := Minimizer{Logarithmic: make([]bool, 2), Cost: func(_ context.Context, problems []int, points, costs, gradients []float64) error {
		for i, problem := range problems {
			// The complex step gives derivatives to the last digit.
			const h = 1e-100
			f, x, y := cases[problem].f, complex(points[2*i], 0), complex(points[2*i+1], 0)
			costs[i], gradients[2*i], gradients[2*i+1] = real(f(x, y)), imag(f(x+h*1i, y))/h, imag(f(x, y+h*1i))/h
		}
		return nil
	}}
	runs := make([]Run, len(cases))
	for i, c := range cases {
		runs[i] = Run{Problem: i, X: c.start, Iterations: 100, Tolerance: 1e-8}
	}
	if err := m.Minimize(t.Context(), runs); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		if r := runs[i]; r.Stop != c.stop || c.stop == ssm.Converged && !(math.Abs(r.Cost-c.cost) < 1e-7) {
			t.Errorf("%s: %s at %v, with the cost %v after %d iterations", c.name, r.Stop, r.X, r.Cost, len(r.Trace)-1)
		}
	}
}
