package integrate

import (
	"math"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/lanes"
)

// Lane code is built afresh for each run, so it shows what a kept program must give.
func TestAKeptProgramGivesWhatANewOneDoes(t *testing.T) {
	p := problem("exp(-x^2) / sqrt(abs(x))", unit)
	integrands, weight, control := []Function{p.Integrand, p.parse("exp(-(x - 2)^2)")}, p.parse("200 - x^2"), p.parse("exp(-x^2)")
	variables := []Variable{
		unit, between("x", 0, 3), between("x", -2, 1), between("x", 1, inf), line, normal, from("x", "normal(1, 2)"), from("x", "gamma(2, 1)"),
	}
	rapid.Check(t, func(t *rapid.T) {
		o := rapid.SampledFrom(compared).Draw(t, "method")
		o.N, o.Seed = rapid.SampledFrom([]int{300, 1000, 70_000}).Draw(t, "n"), rapid.OneOf(rapid.Uint64(), rapid.Uint64Max(1)).Draw(t, "seed")
		p := Problem{Integrand: rapid.SampledFrom(integrands).Draw(t, "integrand")}
		if rapid.Bool().Draw(t, "weighs") {
			p.LogWeight, p.SelfNormalise = weight, rapid.Bool().Draw(t, "normalises")
		}
		if o.Method == ControlVariates && rapid.Bool().Draw(t, "controls") {
			p.Controls = []Control{{control, 0.5}}
		}
		for _, v := range rapid.SliceOfN(rapid.SampledFrom(variables), 2, 2).Draw(t, "variables") {
			p.Over = []Variable{v}
			fresh := p
			fresh.Integrand = LaneFunc(p.Integrand.Eval)
			got, want := must(Run(t.Context(), shared, p, o)), must(Run(t.Context(), shared, fresh, o))
			if !slices.Equal(got.History, want.History) {
				t.Fatalf("got %v, want %v", got.History, want.History)
			}
		}
	})
}

// Bounds of 0 and 1 fold into the code. A shorter program has longer lanes, and so another order of sums.
func TestEarlierRunsChangeNoBit(t *testing.T) {
	p := problem("exp(x)", unit)
	integral(t, shared, Problem{Integrand: p.Integrand, Over: []Variable{between("x", 2, 5)}}, Options{Method: Plain, N: 64})
	for n := 3000; n < 100_000; n += n / 4 {
		o := Options{Method: Plain, N: n}
		if got, want := integral(t, shared, p, o), integral(t, shared, problem("exp(x)", unit), o); got.Reading != want.Reading {
			t.Errorf("got %v, want %v", got.Reading, want.Reading)
		}
	}
}

func TestConcurrentRunsKeepTheirOwnFunctionsAndBounds(t *testing.T) {
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			height := float64(2 + i)
			p := Problem{Integrand: Func(func([]float64) float64 { return height }), Over: []Variable{between("x", 2, 2+height)}}
			for range 20 {
				if r, err := Run(t.Context(), shared, p, Options{N: 256}); err != nil || r.Estimate != height*height {
					t.Errorf("got %v and %v, want %v", r, err, height*height)
				}
			}
		})
	}
	group.Wait()
}

func TestFunctionsMayChangeBetweenRuns(t *testing.T) {
	for _, height := range []float64{2, 3, 5} {
		for _, f := range []Function{
			Func(func([]float64) float64 { return height }),
			LaneFunc(func(b *lanes.Builder, _ lanes.Array) lanes.Value { return b.Const(height) }),
		} {
			near(t, "the area", integral(t, shared, Problem{Integrand: f, Over: []Variable{between("x", 0, height)}}, Options{N: 64}).Estimate, height*height, 0)
		}
	}
}

func TestLargestAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, inf})), 1, 200).Draw(t, "values")
		n := rapid.IntRange(1, len(values)).Draw(t, "n")
		want := slices.Sorted(slices.Values(values))[len(values)-n:]
		if got := largest(values, n); got[0] != want[0] || !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAProductOfAnySizeHasItsLog(t *testing.T) {
	near(t, "the log", logProduct(slices.Repeat([]float64{1e200}, 101), 0, 1e50), 101*250*math.Ln10, 1e-9)
	near(t, "the log", logProduct(slices.Repeat([]float64{3}, 999), 1, -0.4375), -999*3*math.Ln2, 1e-10)
}

// The quantiles are SciPy's.
func TestStudentQuantile(t *testing.T) {
	for freedom, want := range map[float64]float64{31: 2.039513446396408, 200: 1.9718962236339088, 4095: 1.9605434621072302} {
		near(t, "the quantile", studentQuantile(freedom), want, 1e-10)
	}
}
