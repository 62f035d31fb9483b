package integrate

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/kernels/lanes"
)

var (
	unit   = between("x", 0, 1)
	line   = between("x", -inf, inf)
	normal = from("x", "normal(0, 1)")

	// The example of the manual, and its value.
	bell      = problem("exp(-x^2 - y^2)", unit, from("y", "normal(0, 1)"))
	bellValue = math.Sqrt(math.Pi/3) / 2 * math.Erf(1)
)

// covers wants the share of intervals that hold the truth to be within 3.5 binomial errors of 95%.
func covers(t *testing.T, name string, covered, runs int) {
	t.Helper()
	if share := float64(covered) / float64(runs); math.Abs(share-0.95) > 3.5*math.Sqrt(0.95*0.05/float64(runs)) {
		t.Errorf("%s: %d of %d intervals hold the truth", name, covered, runs)
	}
}

func coverage(t *testing.T, device lanes.Runner, p Problem, truth float64, o Options, seeds int) (covered int) {
	for seed := range uint64(seeds) {
		o.Seed = seed
		r := integral(t, device, p, o)
		if r.Low <= truth && truth <= r.High {
			covered++
		}
		if o.tolerant() && (r.Stop != ToleranceMet || !(r.High-r.Estimate <= o.Tolerance)) {
			t.Fatalf("seed %d stopped for %q with the interval %v to %v", seed, r.Stop, r.Low, r.High)
		}
	}
	return covered
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const seeds = 160
	cases := map[string]struct {
		Problem
		truth float64
	}{
		"smooth":   {problem("exp(x)", unit), math.E - 1},
		"mixed":    {bell, bellValue},
		"disc":     {problem("sum(x^2) < 1", unit.times(2)), math.Pi / 4},
		"infinite": {problem("exp(-(x - 3)^2)", line), math.SqrtPi},
		"ratio":    {problem("x^2", from("x", "normal(0, 2)")).weighedBy("-3 * x^2 / 8", true), 1},
	}
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 2048
		all := 0
		for name, c := range cases {
			covered := coverage(t, device, c.Problem, c.truth, o, seeds)
			covers(t, name, covered, seeds)
			all += covered
		}
		covers(t, "together", all, seeds*len(cases))
	})
}

// The tolerance is just the reach at one of the stages, where chance decides most whether a run stops.
func TestStoppingEarlyKeepsIntervalsHonest(t *testing.T) {
	const seeds = 150
	p := problem("exp(4 * x)", unit)
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N, o.Seed = 1<<14, seeds
		r := integral(t, device, p, o)
		o.N, o.Tolerance = 1<<16, r.High-r.Estimate
		covers(t, "stopped", coverage(t, device, p, math.Expm1(4)/4, o, seeds), seeds)
	})
}

// The spread of 32 scrambles alone covers about 87% here.
func TestSobolAllowsForASkewedTail(t *testing.T) {
	device := alone(t)
	const seeds = 300
	covers(t, "log-normal", coverage(t, device, problem("exp(x)", normal), math.Exp(0.5), Options{N: 1 << 14}, seeds), seeds)
}

// coversAtLeast is for errors that allow for what a sample may have missed, and so may cover more often than they must.
func coversAtLeast(t *testing.T, name string, covered, runs int) {
	t.Helper()
	if float64(covered)/float64(runs) < 0.95-2*math.Sqrt(0.95*0.05/float64(runs)) {
		t.Errorf("%s: %d of %d intervals hold the truth", name, covered, runs)
	}
}

// allowsForSkew wants intervals that cover the truth, from errors whose median is under some times the real one.
func allowsForSkew(t *testing.T, device lanes.Runner, p Problem, truth float64, o Options, seeds int, widest float64) {
	t.Helper()
	covered, claimed, actual := 0, make([]float64, seeds), make([]float64, seeds)
	for seed := range seeds {
		o.Seed = uint64(seed)
		r := integral(t, device, p, o)
		claimed[seed], actual[seed] = r.StandardError, r.Estimate-truth
		if r.Low <= truth && truth <= r.High {
			covered++
		}
	}
	coversAtLeast(t, "skewed", covered, seeds)
	slices.Sort(claimed)
	if ratio := claimed[seeds/2] / stat.StdDev(actual, nil); !(ratio < widest) {
		t.Errorf("the median error is %v times the real one", ratio)
	}
}

// The last stratum has nearly all the variance. Its points cannot tell the first tail from the second, so
// errors that cover the first 95% of the time cover the second more often.
func TestStrataAllowForASkewedTail(t *testing.T) {
	device := alone(t)
	const seeds = 2000 // enough to tell 93% from 95%
	allowsForSkew(t, device, problem("exp(1.6 * x)", normal), math.Exp(1.28), Options{Method: Stratified, N: 4096}, seeds, 2.3)
	allowsForSkew(t, device, problem("exp(x)", normal), math.Exp(0.5), Options{Method: Stratified, N: 2048}, seeds/5, 2.3)
}

// The sample variance alone covers about 85% here.
func TestEveryMethodAllowsForSkew(t *testing.T) {
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		o.N = 256
		allowsForSkew(t, device, problem("x^3", from("x", "exponential(1)")), 6, o, 300, 3)
	})
}

// Each jump is beside an edge of the nets' cells, of the strata or of the mirror.
func TestJumpsBesideBinaryFractionsAreCovered(t *testing.T) {
	device := alone(t)
	const seeds = 120
	cases := map[string]struct {
		Problem
		truth float64
	}{
		"half":    {problem("2 * x - (x > 0.49999997)", unit), 0.49999997},
		"eighth":  {problem("x^2 + 3 * (x < 0.1251)", unit), 1.0/3 + 0.3753},
		"plane":   {problem("x[1] + 20 * x[2] * (x[3] > 0.7502)", unit.times(3)), 0.5 + 10*0.2498},
		"outcome": {problem("k + x", from("k", "bernoulli(0.5001)"), unit), 1.0001},
		"kink":    {problem("abs(x - 0.2501)", unit), (0.2501*0.2501 + 0.7499*0.7499) / 2},
	}
	for _, method := range []Method{Sobol, Stratified, Antithetic} {
		all := 0
		for name, c := range cases {
			covered := coverage(t, device, c.Problem, c.truth, Options{Method: method, N: 4096}, seeds)
			if all += covered; 100*covered < 88*seeds {
				t.Errorf("%s, %s: %d of %d intervals hold the truth", method, name, covered, seeds)
			}
		}
		coversAtLeast(t, string(method), all, seeds*len(cases))
	}
}

// A scrambled net in one dimension has a point in each cell, so its variance is ∫f'²/(12·length³).
func TestSobolsErrorOnASmoothIntegrandIsThatOfTheory(t *testing.T) {
	const seeds, length = 60, 512
	p, squares := problem("exp(x)", unit), 0.0
	for seed := range uint64(seeds) {
		squares += math.Pow(integral(t, shared, p, Options{N: scrambles * length, Seed: seed}).StandardError, 2) / seeds
	}
	near(t, "the error over theory's", math.Sqrt(squares/(math.Expm1(2)/2/12/length/length/length/scrambles)), 1, 0.1)
}

func TestErrorFallsAtTheRightRate(t *testing.T) {
	const seeds = 48
	eachMethod(t, func(t *testing.T, device lanes.Runner, o Options) {
		p, steepest, flattest := bell, -0.6, -0.4
		switch o.Method {
		case Importance:
			p = problem("exp(-x^2 - y^2)", unit, from("y", "normal(0, 1)").by("normal(0, 0.8)"))
		case Stratified:
			o.Strata = 16
		case Sobol:
			steepest, flattest = -2, -1.2
		}
		var logCounts, logErrors []float64
		for _, o.N = range []int{1 << 10, 1 << 13, 1 << 16} {
			squares := 0.0
			for seed := range uint64(seeds) {
				o.Seed = seed
				squares += math.Pow(integral(t, device, p, o).Estimate-bellValue, 2)
			}
			logCounts, logErrors = append(logCounts, math.Log(float64(o.N))), append(logErrors, math.Log(squares)/2)
		}
		if _, slope := stat.LinearRegression(logCounts, logErrors, nil, false); !(steepest < slope && slope < flattest) {
			t.Errorf("the error falls as n^%.2f", slope)
		}
	})
}

// Each is the textbook's variance of one evaluation of exp(x) on (0, 1).
func TestStandardErrorsAreThoseOfTheory(t *testing.T) {
	const n, e = 1 << 18, math.E
	variance := (e*e-1)/2 - (e-1)*(e-1)
	var squares, deviations float64
	for _, h := range []float64{0, 0.5} {
		within := math.Exp(2*h) * ((e - 1) - 4*(math.SqrtE-1)*(math.SqrtE-1))
		squares, deviations = squares+within/2, deviations+math.Sqrt(within)/2
	}
	p := problem("exp(x)", unit)
	for name, c := range map[string]struct {
		Problem
		Options
		variance float64
	}{
		"plain":        {p, Options{Method: Plain}, variance},
		"antithetic":   {p, Options{Method: Antithetic}, variance + e - (e-1)*(e-1)},
		"control":      {p.control("x", 0.5), Options{Method: ControlVariates}, variance - 3*(3-e)*(3-e)},
		"importance":   {problem("exp(x)", unit.by("uniform(0, 2)")), Options{Method: Importance}, e*e - 1 - (e-1)*(e-1)},
		"proportional": {p, Options{Method: Stratified, Strata: 2}, squares},
		"Neyman":       {p, Options{Method: Stratified, Strata: 2, Allocation: Neyman}, deviations * deviations * 32 / 31}, // less its pilot
	} {
		c.N = n
		if got := math.Pow(integral(t, shared, c.Problem, c.Options).StandardError, 2) * n; !(math.Abs(got/c.variance-1) < 0.01) {
			t.Errorf("%s: the variance is %v, want %v", name, got, c.variance)
		}
	}
}

func TestCompareRanksTheMethods(t *testing.T) {
	p := problem("exp(3 * x)", unit.by("beta(1.5, 1)")).control("x^2", 1.0/3)
	all, err := Compare(t.Context(), shared, p, Options{N: 1 << 16})
	check(t, err)
	for i, least := range []float64{1, 1.2, 20, 1000, 1000, 2, 1e6} {
		c := all[i]
		agrees(t, compared[i].name(), c.Result, math.Expm1(3)/3, 0.03)
		if c.Method != compared[i].Method || c.Allocation != compared[i].Allocation || c.Evaluations != 1<<16 || !(c.VarianceReduction >= least && c.Cost > 0) {
			t.Errorf("%s: got %+v of %+v", compared[i].name(), c, c.Result)
		}
	}
	if all[4].VarianceReduction <= all[3].VarianceReduction {
		t.Error("Neyman's allocation gains nothing")
	}
}
