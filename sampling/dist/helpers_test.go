package dist

import (
	"math"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

var host = must(cpu.New(cpu.Options{}))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func of(name string, parameters ...float64) Distribution { return must(New(name, parameters...)) }

// near allows that error, relative to want or to floor if that is larger.
func near(got, want, tolerance, floor float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= tolerance*max(math.Abs(want), floor)
}

func wantAll(t *testing.T, what any, got, want []float64, tolerance float64) {
	t.Helper()
	for i := range want {
		if !near(got[i], want[i], tolerance, 0) {
			t.Errorf("%v: got %v, want %v", what, got, want)
			return
		}
	}
}

// stepper runs a program that reads n numbers, none of which is a constant to it.
func stepper(n int, body func(b *lanes.Builder, in lanes.Array)) func(x ...float64) [][]float64 {
	b := lanes.NewBuilder(1, false)
	body(b, b.Read(0, 1, n))
	s := cpu.NewStepper(b.Finish())
	return func(x ...float64) [][]float64 {
		copy(s.Rows[0], x)
		s.Step()
		return s.Rows[1:]
	}
}

// differentiated returns a function of n numbers that gives its value and then its gradient.
func differentiated(n int, f func(b *lanes.Builder, in lanes.Array) value) func(x ...float64) []float64 {
	run := stepper(n, func(b *lanes.Builder, in lanes.Array) {
		y, gradient := b.Gradient(in, func(t *lanes.Total) { t.Term(f(b, in)) })
		b.Write(1, b.Scalar(y))
		b.Write(2, gradient)
	})
	return func(x ...float64) []float64 {
		rows := run(x...)
		return append([]float64{rows[0][0]}, rows[1]...)
	}
}

func elements(a lanes.Array) (v []value) {
	for i := range a.Cols {
		v = append(v, a.Get(lanes.I(i)))
	}
	return v
}

// checkGradient compares with central differences, by the inputs that are not fixed.
func checkGradient(t *testing.T, what any, f func(x ...float64) []float64, x []float64, fixed func(i int) bool) {
	t.Helper()
	got := f(x...)
	for i, at := range x {
		if fixed(i) {
			continue
		}
		step := 1e-6 * max(math.Abs(at), 1e-3)
		x[i] = at + step
		above := f(x...)[0]
		x[i] = at - step
		want := (above - f(x...)[0]) / (2 * step)
		if x[i] = at; math.IsNaN(want) || !near(got[1+i], want, 2e-5, 1) {
			t.Errorf("%v at %v: derivative %d is %v, want %v", what, x, i, got[1+i], want)
		}
	}
}
