package special_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

var inf, nan = math.Inf(1), math.NaN()

// compile returns a function of n numbers that gives its value and then its gradient.
func compile(n int, f func(b *lanes.Builder, x []lanes.Value) lanes.Value) func(x ...float64) []float64 {
	b := lanes.NewBuilder(1, true)
	in := b.Read(0, 1, n)
	y, gradient := b.Gradient(in, func(t *lanes.Total) {
		x := make([]lanes.Value, n)
		for i := range x {
			x[i] = in.Get(lanes.I(i))
		}
		t.Term(f(b, x))
	})
	b.Write(1, b.Scalar(y))
	b.Write(2, gradient)
	s := cpu.NewStepper(b.Finish())
	return func(x ...float64) []float64 {
		copy(s.Rows[0], x)
		s.Step()
		return append([]float64{s.Rows[1][0]}, s.Rows[2]...)
	}
}

// near allows that relative error in a number of at least the size floor. Subnormal results may be 0.
func near(got, want, tolerance, floor float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= tolerance*max(math.Abs(want), floor)+4e-308
}

// points has the special values, and random ones of every size up to largest.
func points(largest float64) []float64 {
	xs := []float64{0, 0.5, 1, 2, 3, -0.5, -1, -2, 0x1p-1022, 1 - 0x1p-53, 0x1p-53 - 1, inf, -inf, nan}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		sized := math.Exp(math.Log(largest) - 700*math.Pow(random.Float64(), 3))
		xs = append(xs, sized, -sized, random.Float64(), 1-math.Exp(-36*random.Float64()), 3*random.NormFloat64(), 80*random.Float64()-40)
	}
	return xs
}

// lgamma avoids math.Lgamma near its least value, where that loses a digit.
func lgamma(x float64) float64 {
	if math.Abs(x) < 3 && !math.IsNaN(math.Gamma(x)) {
		return math.Log(math.Abs(math.Gamma(x)))
	}
	y, _ := math.Lgamma(x)
	return y
}

// digamma raises x until the asymptotic series is exact. Gonum's has ten digits.
func digamma(x float64) float64 {
	if x < 0 {
		return digamma(1-x) - math.Pi/math.Tan(math.Pi*math.Remainder(x, 1))
	}
	if x < 40 {
		return digamma(x+1) - 1/x
	}
	w := 1 / (x * x)
	return math.Log(x) - 0.5/x - w*(1.0/12-w*(1.0/120-w*(1.0/252-w/240)))
}

func trigamma(x float64) float64 {
	if x < 0 {
		return math.Pow(math.Pi/math.Sin(math.Pi*math.Remainder(x, 1)), 2) - trigamma(1-x)
	}
	if x > 1e20 {
		return 1 / x
	}
	return mathext.Zeta(2, x)
}

func invLogit(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// The values are mpmath's. LogPhi changes its method at -38.18.
func TestLogPhiAndLogDiffExp(t *testing.T) {
	logPhi := compile(1, func(b *lanes.Builder, x []lanes.Value) lanes.Value { return special.LogPhi(b, x[0]) })
	for _, c := range [][3]float64{
		{-1000000.0, -500000000014.73445, 1000000.000001},
		{-38.25, -736.09501442727311, 38.276108173924613},
		{-38, -726.55721601882013, 38.026279466575869},
		{-3, -6.6077262215103495, 3.2830986549304365},
		{0, -0.69314718055994531, 0.79788456080286536},
		{2, -0.023012909328963488, 0.055247862678989959},
		{30, -4.9067139271481871e-198, 1.4736461348785475e-196},
	} {
		check(t, logPhi, c[:1], 1e-14, c[1], c[2])
	}
	check(t, logPhi, []float64{inf}, 0, 0, 0)
	check(t, logPhi, []float64{-inf}, 0, -inf)
	check(t, logPhi, []float64{nan}, 0, nan)
	logDiffExp := pair(special.LogDiffExp)
	check(t, logDiffExp, []float64{1000, 1000 - math.Ln2}, 1e-12, 1000-math.Ln2, 2, -1)
	check(t, logDiffExp, []float64{3, -inf}, 0, 3, 1, 0)
	check(t, logDiffExp, []float64{-inf, -inf}, 0, -inf)
	check(t, logDiffExp, []float64{1, 2}, 0, nan)
}

func invPhi(p float64) float64 {
	if !(p >= 0 && p <= 1) {
		return nan
	}
	return mathext.NormalQuantile(p)
}

func bell(x float64) float64 { return math.Exp(-x*x/2) / math.Sqrt(2*math.Pi) }

func TestFunctionsOfOneNumber(t *testing.T) {
	type plain = func(float64) float64
	leg := func(x float64) float64 { return math.Sqrt((1 - x) * (1 + x)) }
	for _, c := range []struct {
		name                      string
		lane                      func(*lanes.Builder, lanes.Value) lanes.Value
		value, slope              plain
		largest, tolerance, floor float64
	}{
		{"Log1p", special.Log1p, math.Log1p, func(x float64) float64 { return 1 / (1 + x) }, 1e300, 1e-15, 0},
		{"Expm1", special.Expm1, math.Expm1, math.Exp, 700, 1e-15, 0},
		{"Log1pExp", special.Log1pExp, func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }, invLogit, 1e4, 1e-15, 0},
		{"InvLogit", special.InvLogit, invLogit, func(x float64) float64 { return invLogit(x) * invLogit(-x) }, 1e4, 1e-15, 0},
		{"Logit", special.Logit, func(p float64) float64 {
			if p < 0.25 {
				return math.Log(p / (1 - p))
			}
			return 2 * math.Atanh(2*p-1)
		}, func(p float64) float64 { return 1 / p / (1 - p) }, 1, 1e-15, 0},
		{"Sin", special.Sin, math.Sin, math.Cos, 1e14, 1e-15, 0.1},
		{"Cos", special.Cos, math.Cos, func(x float64) float64 { return -math.Sin(x) }, 1e14, 1e-15, 0.1},
		{"Tan", special.Tan, func(x float64) float64 { return math.Sin(x) / math.Cos(x) }, func(x float64) float64 { return 1 / math.Pow(math.Cos(x), 2) }, 100, 2e-15, 0},
		{"Asin", special.Asin, func(x float64) float64 { return math.Atan2(x, leg(x)) }, func(x float64) float64 { return 1 / leg(x) }, 1, 1e-15, 0},
		{"Acos", special.Acos, func(x float64) float64 { return math.Atan2(leg(x), x) }, func(x float64) float64 { return -1 / leg(x) }, 1, 1e-15, 0},
		{"Atan", special.Atan, math.Atan, func(x float64) float64 { return 1 / (1 + x*x) }, 1e300, 1e-15, 0},
		{"Sinh", special.Sinh, math.Sinh, math.Cosh, 700, 1e-15, 0},
		{"Cosh", special.Cosh, math.Cosh, math.Sinh, 700, 1e-15, 0},
		{"Tanh", special.Tanh, math.Tanh, func(x float64) float64 { return math.Pow(math.Cosh(x), -2) }, 1e4, 1e-15, 0},
		{"Erf", special.Erf, math.Erf, func(x float64) float64 { return 2 * math.Exp(-x*x) / math.SqrtPi }, 1e300, 1e-15, 0},
		{"Erfc", special.Erfc, math.Erfc, func(x float64) float64 { return -2 * math.Exp(-x*x) / math.SqrtPi }, 1e300, 2e-15, 0},
		// Rounding x/√2 costs the reference x² units in the last place.
		{"Phi", special.Phi, func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }, bell, 1e300, 3e-13, 0},
		{"InvPhi", special.InvPhi, invPhi, func(p float64) float64 { return 1 / bell(invPhi(p)) }, 1, 2e-15, 0},
		{"Lgamma", special.Lgamma, func(x float64) float64 {
			if math.IsInf(x, -1) {
				return nan
			}
			return lgamma(x)
		}, digamma, 1e300, 3e-15, 1},
		{"Digamma", special.Digamma, digamma, trigamma, 1e300, 1e-14, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := compile(1, func(b *lanes.Builder, x []lanes.Value) lanes.Value { return c.lane(b, x[0]) })
			for _, x := range points(c.largest) {
				got, want := f(x), c.value(x)
				if c.name == "Digamma" && x < 0 && x == math.Floor(x) { // a pole, of either sign
					got[0], want = math.Abs(got[0]), math.Abs(want)
				}
				if !near(got[0], want, c.tolerance, c.floor) {
					t.Fatalf("at %v got %v, want %v", x, got[0], want)
				}
				if !math.IsNaN(want) && !math.IsInf(want, 0) && !near(got[1], c.slope(x), 1e-12, c.floor) {
					t.Fatalf("at %v got the slope %v, want %v", x, got[1], c.slope(x))
				}
			}
		})
	}
}

func TestRootsKeepTheirDigits(t *testing.T) {
	for _, c := range []struct {
		lane    func(*lanes.Builder, lanes.Value) lanes.Value
		x, want float64
	}{
		{special.Sin, math.Pi, 1.2246467991473532e-16},
		{special.Cos, math.Pi / 2, 6.123233995736766e-17},
		{special.Lgamma, 1, 0},
		{special.Lgamma, 2, 0},
		{special.Lgamma, 1 + 0x1p-52, -0.5772156649015329 * 0x1p-52},
		{special.Phi, -37, 5.725571222524577e-300},
	} {
		got := compile(1, func(b *lanes.Builder, x []lanes.Value) lanes.Value { return c.lane(b, x[0]) })(c.x)[0]
		if !near(got, c.want, 2e-15, 0) {
			t.Errorf("at %v got %v, want %v", c.x, got, c.want)
		}
	}
}

func pair(f func(*lanes.Builder, lanes.Value, lanes.Value) lanes.Value) func(...float64) []float64 {
	return compile(2, func(b *lanes.Builder, x []lanes.Value) lanes.Value { return f(b, x[0], x[1]) })
}

func check(t *testing.T, f func(...float64) []float64, x []float64, tolerance float64, want ...float64) {
	t.Helper()
	got := f(x...)
	for i := range want {
		if !near(got[i], want[i], tolerance, 0) {
			t.Errorf("at %v got %v, want %v", x, got, want)
			return
		}
	}
}

func TestPow(t *testing.T) {
	pow := pair(special.Pow)
	for _, y := range []float64{0, 1, 2, 3, -1, -2, 0.5, -0.5, 2.5, 0.3, -7.7, 65, 100} {
		fixed := compile(1, func(b *lanes.Builder, x []lanes.Value) lanes.Value { return special.Pow(b, x[0], b.Const(y)) })
		for _, x := range []float64{0, 1, -1, 1e-3, 0.7, 2, -3, 41.5, inf, nan} {
			want := []float64{math.Pow(x, y), y * math.Pow(x, y-1), math.Pow(x, y) * math.Log(x)}
			switch {
			case math.IsNaN(want[0]) || math.IsInf(want[0], 0) || math.IsNaN(x) || math.IsInf(x, 0):
				want = want[:1]
			case y == 0:
				want = []float64{1, 0}
			case x == 0:
				want[2] = 0
			case x < 0:
				want = want[:2]
			}
			check(t, pow, []float64{x, y}, 2e-13, want...)
			check(t, fixed, []float64{x}, 2e-13, want[:min(len(want), 2)]...)
		}
	}
}

func TestLogSumExpAndLogMix(t *testing.T) {
	sum := pair(special.LogSumExp)
	check(t, sum, []float64{1, 2}, 1e-15, math.Log(math.E+math.E*math.E), invLogit(-1), invLogit(1))
	check(t, sum, []float64{1000, 1000}, 1e-15, 1000+math.Ln2, 0.5, 0.5)
	check(t, sum, []float64{0, -100}, 1e-15, math.Exp(-100), 1, math.Exp(-100))
	check(t, sum, []float64{-inf, 3}, 0, 3, 0, 1)
	check(t, sum, []float64{-inf, -inf}, 0, -inf)
	check(t, sum, []float64{inf, inf}, 0, inf)
	check(t, sum, []float64{nan, 1}, 0, nan)
	mix := compile(3, func(b *lanes.Builder, x []lanes.Value) lanes.Value { return special.LogMix(b, x[0], x[1], x[2]) })
	check(t, mix, []float64{0.25, math.Log(2), math.Log(6)}, 1e-15, math.Log(5), -0.8, 0.1, 0.9)
	check(t, mix, []float64{0.25, -1000, -3000}, 1e-15, -1000+math.Log(0.25), 4, 1, 0)
	check(t, mix, []float64{0, math.Log(2), 0}, 1e-15, 0, 1, 0, 1)
	check(t, mix, []float64{1, -3000, 0}, 0, -3000, -inf, 1, 0)
	check(t, mix, []float64{0.5, -inf, 1}, 1e-15, 1-math.Ln2, -2, 0, 1)
	check(t, mix, []float64{0.5, -inf, -inf}, 0, -inf)
	check(t, mix, []float64{1.5, 0, 0}, 0, nan)
}

func TestLogBetaAndLogRising(t *testing.T) {
	logBeta, rising := pair(special.LogBeta), pair(special.LogRising)
	sizes := []float64{1e-300, 0.01, 0.5, 1.5, 2.7, 30}
	for _, x := range sizes[1:] {
		for _, y := range sizes[1:] {
			check(t, logBeta, []float64{x, y}, 1e-11, mathext.Lbeta(x, y), digamma(x)-digamma(x+y), digamma(y)-digamma(x+y))
		}
	}
	for _, x := range append(sizes, 1e8, 1e15, 1e300) {
		// Three whole steps are a product.
		check(t, rising, []float64{x, 3}, 1e-14, math.Log(x)+math.Log(x+1)+math.Log(x+2), 1/x+1/(x+1)+1/(x+2), digamma(x+3))
		check(t, rising, []float64{x, 0}, 0, 0, 0)
		check(t, logBeta, []float64{x, 1}, 1e-14, -math.Log(x), -1/x)
	}
	check(t, logBeta, []float64{0, 0}, 0, inf)
	check(t, logBeta, []float64{inf, 2}, 0, -inf)
	check(t, logBeta, []float64{-1, 2}, 0, nan)
}
