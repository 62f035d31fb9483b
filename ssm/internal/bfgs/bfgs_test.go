package bfgs

import (
	"context"
	"math"
	"testing"

	"github.com/mote/mote/ssm"
)

func square(x float64) float64 { return x * x }

func TestRunsEndAsTheirFunctionsDeserve(t *testing.T) {
	cases := []struct {
		name  string
		f     func(x, y float64) float64
		start []float64
		stop  ssm.Stop
		cost  float64 // if it converges
	}{
		{"Rosenbrock's valley", func(x, y float64) float64 { return 100*square(y-x*x) + square(1-x) }, []float64{-1.2, 1}, ssm.Converged, 0},
		{"units far apart", func(x, y float64) float64 { return square(1e6*x-1) + square(1e6*x+1e-4*y-3) }, []float64{0, 0}, ssm.Converged, 0},
		{"the floor of a long valley", func(x, y float64) float64 { return square(x-y) + 1e-10*square(x+y-2e5) }, []float64{0, 0}, ssm.Converged, 0},
		{"a saddle at the start", func(x, y float64) float64 { return square(x*x-1) + y*y }, []float64{0, 0}, ssm.Converged, 0},
		{"a coordinate that does nothing", func(x, _ float64) float64 { return 5 + square(x-2) }, []float64{0, 0}, ssm.Converged, 5},
		{"a wall nearby", func(x, y float64) float64 { return x - math.Log(x) + y*y }, []float64{1e-5, 1}, ssm.Converged, 1},
		{"a minimum beyond a wall", func(x, y float64) float64 { return x + y*y + 0*math.Sqrt(x) }, []float64{1, 1}, ssm.Stalled, 0},
		{"no cost at the start", func(x, _ float64) float64 { return math.Log(x) }, []float64{-1, 0}, ssm.Stalled, 0},
		{"no minimum", func(x, y float64) float64 { return y*y - math.Asinh(x) }, []float64{0, 0}, ssm.Capped, 0},
	}
	m := Minimizer{Logarithmic: make([]bool, 2), Cost: func(_ context.Context, problems []int, points, costs []float64) error {
		for i, problem := range problems {
			costs[i] = cases[problem].f(points[2*i], points[2*i+1])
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
