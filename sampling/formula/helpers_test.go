package formula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

type value = lanes.Value

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bindText(text string, data datasets.Variables) (*Model, error) {
	f, err := Parse("m.mote", text)
	if err != nil {
		return nil, err
	}
	return f.Bind(data)
}

func scalar(x float64) datasets.Variable { return datasets.Variable{Values: []float64{x}} }

func vector(x ...float64) datasets.Variable {
	return datasets.Variable{Shape: []int{len(x)}, Values: x}
}

func matrix(rows int, x ...float64) datasets.Variable {
	return datasets.Variable{Shape: []int{rows, len(x) / rows}, Values: x}
}

func tabulate(n int, f func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func total(n int, f func(i int) float64) (sum float64) {
	for i := range n {
		sum += f(i)
	}
	return sum
}

func normals(seed uint64, n int) []float64 {
	r := rand.New(rand.NewPCG(seed, 0))
	return tabulate(n, func(int) float64 { return r.NormFloat64() })
}

func logNormal(x, mu, sigma float64) float64 { return distuv.Normal{Mu: mu, Sigma: sigma}.LogProb(x) }

func logCauchy(x, scale float64) float64 { return -math.Log(math.Pi * scale * (1 + x*x/scale/scale)) }

func invLogit(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// layout is a way to build a program.
type layout struct {
	unroll int
	wide   bool
}

var layouts = []layout{{1, false}, {16, false}, {math.MaxInt, false}, {1, true}, {16, true}}

// compile returns a program that reads a point, and writes the log-density (with and without
// its gradient being taken), the gradient and the report.
func compile(m *Model, l layout) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: l.unroll, Wide: l.wide})
	x := b.Read(0, 1, m.Dim())
	terms := func(t *lanes.Total) { m.LogDensity(t, x) }
	density, gradient := b.Gradient(x, terms)
	b.Write(1, b.Scalar(density))
	b.Write(2, b.Scalar(b.Total(terms)))
	b.Write(3, gradient)
	b.Write(4, m.Report(b, x))
	return b.Finish()
}

type evaluation struct {
	density, alone   float64
	gradient, report []float64
}

func evaluator(m *Model, l layout) func(x []float64) evaluation {
	s := cpu.NewStepper(compile(m, l))
	return func(x []float64) evaluation {
		copy(s.Rows[0], x)
		s.Step()
		return evaluation{s.Rows[1][0], s.Rows[2][0], slices.Clone(s.Rows[3]), slices.Clone(s.Rows[4])}
	}
}

func near(got, want, tolerance float64) bool {
	return got == want || math.Abs(got-want) <= tolerance*(1+math.Abs(want)) && !math.IsInf(want, 0)
}

// checkDensity compares a model with a log-density in plain Go, and its finite differences.
func checkDensity(t rapid.TB, m *Model, want func(x []float64) float64) {
	t.Helper()
	checkDensityIn(t, layouts, m, want)
}

func checkDensityIn(t rapid.TB, layouts []layout, m *Model, want func(x []float64) float64) {
	t.Helper()
	x := tabulate(m.Dim(), func(i int) float64 { return 0.7 * math.Sin(float64(3*i+1)) })
	density := want(x)
	gradient := fd.Gradient(nil, want, x, &fd.Settings{Formula: fd.Central, Step: 1e-5})
	for _, l := range layouts {
		got := evaluator(m, l)(x)
		if !near(got.density, density, 1e-11) || !near(got.alone, density, 1e-11) {
			t.Errorf("%+v: got log-densities %v and %v, want %v", l, got.density, got.alone, density)
		}
		// Differences lose what the density's rounding hides.
		for i, g := range gradient {
			if !near(got.gradient[i], g, 1e-6+1e-10*math.Abs(density)/(1+math.Abs(g))) {
				t.Errorf("%+v: got derivative %d as %v, want %v", l, i, got.gradient[i], g)
				break
			}
		}
	}
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if got := fmt.Sprint(err); err == nil || !strings.Contains(got, want) || strings.ContainsAny(got, "\r\n") {
		t.Errorf("%.80q: got error %q, want one line with %q", input, got, want)
	}
}

func elementsAt[T any](values []T, indices []int) (all []T) {
	for _, i := range indices {
		all = append(all, values[i])
	}
	return all
}
