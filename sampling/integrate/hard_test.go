package integrate

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/kernels/lanes"
)

func near(t *testing.T, name string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// The weight exp(x) tilts N(0, 1) into N(1, 1). Its mean is √e, and its mean square e².
func TestLogWeightsPastTheRangeOfAFloat(t *testing.T) {
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 1 << 16
		for _, shift := range []float64{-1000, 0, 1000} {
			logWeight := fmt.Sprint("x + ", shift)
			r := integral(t, device, problem("x", normal).weighedBy(logWeight, true), o)
			agrees(t, logWeight, r, 1, 0.02)
			if near(t, "the log normaliser", r.LogNormaliser, shift+0.5, 0.03); o.Method == Sobol {
				near(t, "the effective share", r.EffectiveSampleSize/float64(o.N), 1/math.E, 0.03)
			}
			r = integral(t, device, problem("-2", normal).weighedBy(logWeight, false), o)
			near(t, "the log estimate", r.LogEstimate, shift+0.5+math.Ln2, 5*r.RelativeError)
			if !(r.RelativeError < 0.01) || !math.Signbit(r.Estimate) || warns(r, "past the range") != (shift != 0) {
				t.Errorf("%s: got %+v", logWeight, r)
			}
		}
	})
}

func TestRareEvents(t *testing.T) {
	o := Options{Method: Importance, N: 1 << 17}
	for i, p := range []Problem{problem("x > 6", normal.by("normal(6, 1)")), problem("x > 6", normal), problem("x < -6", normal)} {
		r := integral(t, shared, p, o)
		if agrees(t, "six sigma", r, distuv.UnitNormal.CDF(-6), 1e-11); len(r.Warnings) != min(i, 1) || warns(r, "a search found") != (i > 0) {
			t.Error(r.Warnings)
		}
	}
	r := integral(t, shared, problem("x > 45", normal.by("normal(45, 1)")), o)
	near(t, "the log of a probability", r.LogEstimate, -45*45/2.-math.Log(45*math.Sqrt(2*math.Pi))+math.Log1p(-1./(45*45)), 5*r.RelativeError)
}

func TestPartsOfAnIntegrandMayOverflow(t *testing.T) {
	half := between("x", 0, inf)
	for _, c := range []struct {
		Problem
		truth float64
	}{
		{problem("exp(x) * exp(-x^2)", line), math.SqrtPi * math.Exp(0.25)},
		{problem("exp(x) / (1 + exp(x))^2", line), 1},
		{problem("x^100 * exp(-x)", half), math.Gamma(101)},
		{problem("exp(0.999 * x) * exp(-x)", half), 1000},
	} {
		agrees(t, fmt.Sprint(c.truth), integral(t, shared, c.Problem, Options{N: 1 << 14}), c.truth, 1e-3*c.truth)
	}
	if _, err := Run(t.Context(), shared, problem("sqrt(2000 - x) * exp(-x)", half), Options{N: 1 << 16}); !isPointError(err) {
		t.Errorf("a NaN far out got %v", err)
	}
}

func TestIllPlacedPointsAreRescued(t *testing.T) {
	const n = 1 << 18
	for name, c := range map[string]struct {
		Problem
		truth, within float64
	}{
		"both ends":  {problem("1 / sqrt(1 - x^2)", between("x", -1, 1)), math.Pi, 1e-5},
		"steep end":  {problem("(1 - x)^-0.7", unit), 1 / 0.3, 1e-3},
		"long tail":  {problem("x^-1.5", between("x", 1, inf)), 2, 1e-5},
		"log-normal": {problem("exp(3 * x)", normal), math.Exp(4.5), 1e-3},
		"far bound":  {problem("1 / sqrt(x - 1e6)", between("x", 1e6, 1e6+1)), 2, 1e-3},
		"cancelling": {problem("(1 - cos(x)) / x^2.5", between("x", 0, inf)), math.Sqrt(8*math.Pi) / 3, 1e-3},
		"wide range": {problem("exp(-x)", between("x", 0, 1e9)), 1, 0.01},
		"peak":       {problem("exp(-sum(x^2))", between("x", -20, 20).times(4)), math.Pi * math.Pi, 0.1},
	} {
		r := integral(t, shared, c.Problem, Options{N: n})
		if agrees(t, name, r, c.truth, c.within); warns(r, "dominate") || r.Evaluations < n || r.Evaluations > n+n/32 {
			t.Errorf("%s: got %v after %d evaluations", name, r.Warnings, r.Evaluations)
		}
	}
	for _, text := range []string{"1 / x", "1 / (1 - x)"} {
		if r := integral(t, shared, problem(text, unit), Options{N: n}); !warns(r, "heavy tail") || r.Failure == nil {
			t.Errorf("%s has no integral, and got %v", text, r.Warnings)
		}
	}
}

// A fit may settle on one of two regions. It must then find the other, or say that it may not have.
func TestASecondRegionIsNeverLostInSilence(t *testing.T) {
	for name, c := range map[string]struct {
		Problem
		Method
		truth float64
	}{
		"tails":     {problem("abs(x) > 3.8", normal), Importance, 2 * distuv.UnitNormal.CDF(-3.8)},
		"far tails": {problem("abs(x) > 6", normal), Importance, 2 * distuv.UnitNormal.CDF(-6)},
		"spike":     {problem("(x < 0.01) + 100 * (x > 0.9999)", unit), Importance, 0.02},
		"box":       {problem("exp(-x^2) + exp(-x - 1e6)", between("x", -1e6, 1e6)), Sobol, 1 + math.SqrtPi},
		"peaks":     {problem("exp(-(abs(x) - 300)^2)", line), Sobol, 2 * math.SqrtPi},
	} {
		for seed := range uint64(10) {
			if r := integral(t, shared, c.Problem, Options{Method: c.Method, N: 1 << 18, Seed: seed}); r.Warnings == nil {
				agrees(t, name, r, c.truth, c.truth/2)
			}
		}
	}
}

// Drawing Exp(1) from Exp(λ) gives weights with the Pareto shape 1 - 1/λ.
func TestHeavyTailsAreMeasuredAndReported(t *testing.T) {
	for _, selfNormalise := range []bool{false, true} {
		for _, rate := range []float64{1.1, 4, 20} {
			p := problem("2 - exp(-x)", from("x", "exponential(1)").by(fmt.Sprintf("exponential(%v)", rate)))
			p.SelfNormalise = selfNormalise
			r := integral(t, shared, p, Options{Method: Importance, N: 1 << 17})
			if near(t, "Pareto k", r.ParetoK, 1-1/rate, 0.25); warns(r, "heavy tail") != (rate > 2) {
				t.Errorf("rate %v: got %v", rate, r.Warnings)
			}
			if share := r.EffectiveSampleSize / (1 << 17); rate < 2 {
				near(t, "the effective share", share, rate*(2-rate), 0.005)
			} else if !(share < 0.1) {
				t.Errorf("rate %v: the effective share is %v", rate, share)
			}
		}
	}
}

// The largest terms are a crowd near x = 0 and a few from far out, which no one distribution fits.
func TestAHarmlessTailIsNotReported(t *testing.T) {
	for seed := range uint64(10) {
		p := problem("1 + exp(-x)", from("x", "exponential(1)").by("exponential(1.1)"))
		if r := integral(t, shared, p, Options{Method: Importance, N: 1 << 17, Seed: seed}); r.Warnings != nil {
			t.Error(r.Warnings)
		}
	}
}

func TestParetoFit(t *testing.T) {
	for _, k := range []float64{-0.5, 0.2, 1} {
		values := make([]float64, 1000)
		for i := range values {
			values[i] = 7 + 3*(math.Pow(1-float64(i)/1000, -k)-1)/k
		}
		fit := fitPareto(values)
		near(t, "k", fit.k, k, 0.02)
		near(t, "the scale", fit.scale, 3, 0.06)
	}
}

func TestDoubtfulResultsAreFlagged(t *testing.T) {
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 1 << 14
		for want, p := range map[string]Problem{
			"zero at every point": problem("x > 9", normal),
			"same at every point": problem("x < 9", normal),
			"few points dominate": problem("1 / x^2", unit),
		} {
			if r := integral(t, device, p, o); !warns(r, want) {
				t.Errorf("got %v, want %q", r.Warnings, want)
			}
		}
		if r := integral(t, device, problem("x^3", between("x", -1, 1)), o); r.Warnings != nil {
			t.Errorf("an odd integrand got %v", r.Warnings)
		}
	})
	if r := integral(t, shared, problem("5 + (x < 3 / 2^14)", unit), Options{N: 1 << 14}); !warns(r, "few points dominate") {
		t.Errorf("three hits got %v", r.Warnings)
	}
}

// No point falls between the step and the edge of its cell, so no stratum varies, and all mirror images agree.
func TestAStepThatNoPointSeesStillHasAnError(t *testing.T) {
	for _, method := range []Method{Antithetic, Stratified} {
		agrees(t, string(method), integral(t, shared, problem("x < 0.5 + 1e-8", unit), Options{Method: method, N: 1 << 14}), 0.5+1e-8, 1e-4)
	}
	// A bent scramble has the step inside a cell, whose one point has a standard deviation of at most a half.
	const length, byChance = 512, 1.5
	r := integral(t, shared, problem("x < 0.5 + 1e-8", unit), Options{N: scrambles * length})
	agrees(t, "sobol", r, 0.5+1e-8, byChance*0.5/length/math.Sqrt(scrambles))
}

func TestAPointThatIsNotFiniteIsNamed(t *testing.T) {
	over := []Variable{unit.times(2), between("y", -1, 99)}
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		cases := map[string]Problem{
			"the integrand is NaN":  problem("sqrt(y)", over...),
			"the integrand is -Inf": problem("log(y > 0)", over...),
			"the log-weight is NaN": problem("1", over...).weighedBy("log(y)", true),
		}
		if o.Method == ControlVariates {
			cases["control 2 is NaN"] = problem("y", over...).control("x[1]", 50).control("sqrt(y)", 1)
		}
		for want, p := range cases {
			_, err := Run(t.Context(), device, p, o)
			e, ok := errors.AsType[*PointError](err)
			if !ok || !(e.Point[2] <= 0) || !strings.HasPrefix(e.Error(), fmt.Sprintf("%s at x[1] = %v, x[2] = %v, y = %v:", want, e.Point[0], e.Point[1], e.Point[2])) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestAPointOfNoWeightIsNotAFault(t *testing.T) {
	o := Options{Method: Importance, N: 1 << 15}
	agrees(t, "range", integral(t, shared, problem("sqrt(x)", unit.by("normal(0.5, 1)")), o), 2.0/3, 0.01)
	agrees(t, "support", integral(t, shared, problem("sqrt(x)", from("x", "exponential(1)").by("cauchy(0, 1)")), o), math.Gamma(1.5), 0.01)
	agrees(t, "log-weight", integral(t, shared, problem("sqrt(x)", between("x", -1, 1)).weighedBy("log(x > 0)", true), o), 2.0/3, 0.01)
}

func TestControls(t *testing.T) {
	o := Options{Method: ControlVariates, N: 1 << 16}
	p := problem("exp(x)", between("x", 0, 2))
	one := integral(t, shared, p.control("x", 2), o)
	agrees(t, "one", one, math.Expm1(2), 0.005)
	near(t, "the coefficient", one.Coefficients[0], 3, 0.02)

	redundant := integral(t, shared, p.control("x", 2).control("1e9 * x", 2e9).control("1", 2), o)
	near(t, "the estimate with redundant controls", redundant.Estimate, one.Estimate, 1e-9)
	agrees(t, "perfect", integral(t, shared, p.control("exp(x)", math.Expm1(2)), o), math.Expm1(2), 1e-8)
	agrees(t, "automatic", integral(t, shared, p, o), math.Expm1(2), 1e-5)
	agrees(t, "infinite", integral(t, shared, problem("exp(-x^2) * cos(x / 4)", line).control("exp(-x^2)", math.SqrtPi), o), math.SqrtPi*math.Exp(-1./64), 2e-4)
	if wrong := integral(t, shared, p.control("x", 1), o); !warns(wrong, "control 1") || len(one.Warnings)+len(redundant.Warnings) > 0 {
		t.Errorf("got %v, %v and %v", wrong.Warnings, one.Warnings, redundant.Warnings)
	}
}
