package integrate

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

func TestExactAnswers(t *testing.T) {
	cases := map[string]struct {
		Problem
		truth float64
	}{
		"box":          {problem("x * y^2", between("x", -1, 3), between("y", 2, 5)), 156},
		"vector":       {problem("prod(x) + y", between("x", 0, 2).times(3), between("y", 1, 2)), 20},
		"long vector":  {problem("sum(x^2)", normal.times(40)), 40},
		"line":         {problem("1 / (1 + x^4)", line), math.Pi / math.Sqrt2},
		"right":        {problem("x^2 * exp(-x)", between("x", 0, inf)), 2},
		"left":         {problem("exp(x)", between("x", -inf, 2)), math.Exp(2)},
		"far":          {problem("exp(-(x - 40)^2)", line), math.SqrtPi},
		"narrow":       {problem("exp(-(1e6 * x)^2)", line), math.SqrtPi * 1e-6},
		"wide":         {problem("exp(-x / 1e9)", between("x", 0, inf)), 1e9},
		"gamma":        {problem("x", from("x", "gamma(3, 2)")), 1.5},
		"counts":       {problem("k^2", from("k", "poisson(3)")), 12},
		"tiny":         {problem("1e-250 * x", unit), 0.5e-250},
		"huge":         {problem("1e250 * x", unit), 0.5e250},
		"great volume": {problem("1e-200 * x[1]", between("x", 0, 1e20).times(20)), 0.5e220},
	}
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 1 << 15
		for name, c := range cases {
			r := integral(t, device, c.Problem, o)
			if agrees(t, name, r, c.truth, c.truth/50); len(r.Warnings) > 0 || r.Stop != Counted || r.Evaluations < o.N || r.Evaluations > o.N+o.N/32 {
				t.Errorf("%s: got %+v", name, r)
			}
		}
	})
}

func TestManyDimensions(t *testing.T) {
	agrees(t, "box", integral(t, shared, problem("sum(x^2)", unit.times(1000)), Options{N: 1 << 13}), 1000.0/3, 0.01)
	agrees(t, "light tails", integral(t, shared, problem("exp(-sum((x - 1)^2)) / pi^15", line.times(30)), Options{N: 1 << 18}), 1, 0.02)
	agrees(t, "heavy tails", integral(t, shared, problem("prod(3 / pi / (9 + x^2))", line.times(8)), Options{N: 1 << 17}), 1, 0.01)
}

func TestAnyCountIsSpent(t *testing.T) {
	p := problem("x * y", unit, between("y", 0, 2))
	rapid.Check(t, func(t *rapid.T) {
		o := rapid.SampledFrom(compared).Draw(t, "method")
		o.N, o.Seed = rapid.IntRange(MinN, 20000).Draw(t, "n"), rapid.Uint64().Draw(t, "seed")
		r, err := Run(context.Background(), shared, p, o)
		spare := map[Method]int{Antithetic: o.N % 2, Sobol: o.N / 32}[o.Method]
		if err != nil || r.Evaluations < o.N || r.Evaluations > o.N+spare || !(r.StandardError > 0 && r.Low < r.High) || o.N > 200 && !(math.Abs(r.Estimate-1) < 7*r.StandardError) {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
}

func TestSobolLosesNothingAtACountThatIsNoPowerOfTwo(t *testing.T) {
	p := problem("exp(x)", unit)
	agrees(t, "100,000", integral(t, shared, p, Options{N: 100_000}), math.E-1, integral(t, shared, p, Options{N: 1 << 16}).StandardError*1.2)
}

func TestAHugeMeanCostsNoDigits(t *testing.T) {
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		const mean = 1e10
		o.N = 1 << 10
		for _, p := range []Problem{problem("sin(40 * x)", unit), problem("sin(40 * x)", unit).weighedBy("x", true)} {
			small := integral(t, device, p, o)
			p.Integrand = p.parse("1e10 + sin(40 * x)")
			large := integral(t, device, p, o)
			if o.Method == Importance && !p.SelfNormalise { // it fits another proposal
				agrees(t, "importance", large, mean+(1-math.Cos(40))/40, 0.03)
			} else if !(math.Abs(large.Estimate-mean-small.Estimate) < 4e-6 && math.Abs(large.StandardError/small.StandardError-1) < 1e-3) {
				t.Errorf("got %+v beside %+v", large.Reading, small.Reading)
			}
		}
	})
}

func TestResultsDoNotDependOnThreadsOrInstructions(t *testing.T) {
	p := problem("exp(-x^2) * y", line, from("y", "gamma(2, 1)"))
	for _, o := range compared {
		o.N = 20000
		want := integral(t, open(t, cpu.Options{Threads: 1}), p, o)
		for _, set := range cpu.InstructionSets() {
			if got := integral(t, open(t, cpu.Options{Threads: 3, Instructions: set}), p, o); !slices.Equal(got.History, want.History) {
				t.Errorf("%s on %s: got %v, want %v", o.name(), set, got.History, want.History)
			}
		}
	}
}

func TestEveryKindOfFunctionGivesTheSame(t *testing.T) {
	product := LaneFunc(func(b *lanes.Builder, x lanes.Array) lanes.Value { return b.Mul(x.Get(lanes.I(0)), x.Get(lanes.I(1))) })
	// Any call of plain Go makes lanes short, and so orders the sums as a Func does.
	productWithACall := LaneFunc(func(b *lanes.Builder, x lanes.Array) lanes.Value {
		return b.Add(product(b, x), Func(func([]float64) float64 { return 0 }).Eval(b, x))
	})
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 5000
		p := problem("x * y", unit, between("y", 1, 3))
		history := func(f Function) []Reading {
			return integral(t, device, Problem{Integrand: f, Over: p.Over}, o).History
		}
		expression, plain := history(p.Integrand), history(Func(func(x []float64) float64 { return x[0] * x[1] }))
		if got := history(product); !slices.Equal(got, expression) {
			t.Errorf("lane code gives %v, and the expression %v", got, expression)
		}
		if got := history(productWithACall); !slices.Equal(got, plain) {
			t.Errorf("lane code gives %v, and plain Go %v", got, plain)
		}
		if !slices.EqualFunc(plain, expression, sameButForRounding) {
			t.Errorf("plain Go gives %v, and the expression %v", plain, expression)
		}
	})
}

func sameButForRounding(a, b Reading) bool {
	return a.Evaluations == b.Evaluations && math.Abs(a.Estimate-b.Estimate)+math.Abs(a.StandardError-b.StandardError) <= 1e-14*math.Abs(b.Estimate)
}

func TestTolerances(t *testing.T) {
	if r := integral(t, shared, problem("1e6 * exp(x)", unit), Options{RelativeTolerance: 1e-7}); r.Stop != ToleranceMet || r.Evaluations != 1<<18 && r.Evaluations != 1<<19 ||
		!(r.High-r.Estimate < 1e-7*r.Estimate) {
		t.Errorf("relative: got %+v", r)
	}
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N, o.Tolerance = 50_001, 1e-12
		if r := integral(t, device, problem("exp(-x^2)", line), o); r.Stop != LimitReached || r.Evaluations > o.N || r.Evaluations < o.N/2 || !warns(r, "not met") {
			t.Errorf("limit: got %+v", r)
		}
	})
	// The first hundred thousand points are unlikely to see this event at all.
	agrees(t, "rare", integral(t, shared, problem("1e5 * (x < 2e-6)", unit), Options{Tolerance: 0.1}), 0.2, 0.05)
	if r := integral(t, shared, problem("x > 2", unit), Options{Tolerance: 0.1, N: 1 << 16}); r.Stop != LimitReached || !warns(r, "zero at every point") {
		t.Errorf("zero: got %+v", r)
	}
	if r := integral(t, shared, problem("3", between("x", 0, 2)), Options{Tolerance: 1e-9}); r.Estimate != 6 || r.StandardError != 0 || r.Stop != ToleranceMet || r.Warnings != nil {
		t.Errorf("constant: got %+v", r)
	}
}

func TestProgressAndCancelling(t *testing.T) {
	last := 0
	integral(t, shared, bell, Options{N: 1 << 17, Progress: func(done, total int) {
		if done <= last || total != 1<<17 {
			t.Errorf("%d of %d follows %d", done, total, last)
		}
		last = done
	}})
	if last != 1<<17 {
		t.Errorf("progress ends at %d", last)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Run(ctx, shared, bell, Options{N: MaxN, Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	x := func(over ...Variable) Problem { return Problem{Integrand: bell.Integrand, Over: over} }
	for want, c := range map[string]struct {
		Problem
		Options
	}{
		"needs an integrand":      {Problem{}, Options{}},
		"is empty":                {x(between("x", 1, 0)), Options{}},
		"from NaN":                {x(between("x", math.NaN(), 0)), Options{}},
		"too wide":                {x(between("x", -1e308, 1e308)), Options{}},
		"at most 21201":           {x(unit.times(MaxDim), unit), Options{}},
		"one that covers it":      {x(normal.by("exponential(1)")), Options{}},
		"both discrete":           {x(normal.by("poisson(1)")), Options{}},
		"takes no proposal":       {x(unit.by("normal(0, 1)")), Options{Method: Plain}},
		"no method":               {bell, Options{Method: "vegas"}},
		"from 4":                  {bell, Options{N: 3}},
		"tolerance must":          {bell, Options{Tolerance: math.NaN()}},
		"their allocation are":    {bell, Options{Allocation: Neyman}},
		"need at least 800":       {bell, Options{Method: Stratified, Strata: 100, N: 799}},
		"for the method control":  {bell.control("x", 0.5), Options{}},
		"and a finite integral":   {bell.control("x", inf), Options{Method: ControlVariates}},
		"zero at every point, so": {problem("x", unit).weighedBy("log(x > 2)", true), Options{N: 1000}},
	} {
		if _, err := Run(t.Context(), shared, c.Problem, c.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, o := range compared {
		b.Run(o.name(), func(b *testing.B) {
			for b.Loop() {
				integral(b, shared, bell, o)
			}
		})
	}
}
