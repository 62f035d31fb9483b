package formula

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// farValues were computed as written by mpmath, with 900 digits.
var farValues = []struct {
	text            string
	x, value, slope float64
}{
	{"log(1 - Phi(x))", -9, -1.128588405953841e-19, -1.027977357166891e-18},
	{"log(1 - Phi(x))", 0.5, -1.175911761593619, -1.141077770368064},
	{"log(1 - Phi(x))", 12, -75.4106730015688, -12.08221417525428},
	{"log(1 - Phi(x))", 45, -1017.226094241952, -45.0222003283436},
	{"log(Phi(x))", -60, -1805.013560680567, 60.01665742024112},
	{"log(Phi(x))", -38.3, -738.0100689858187, 38.32607418264494},
	{"log(Phi(x))", -1, -1.841021645009264, 1.525135276160981},
	{"log(Phi(x))", 20, -2.753624118606234e-89, 5.520948362159763e-88},
	{"log1m(Phi(x))", 50, -1254.83136113942, -50.01998403190564},
	{"log(1 - inv_logit(x))", -50, -1.928749847963918e-22, -1.928749847963918e-22},
	{"log(1 - inv_logit(x))", 900, -900.0, -1.0},
	{"log(1 - exp(x))", -1e-20, -46.05170185988091, -1.0e+20},
	{"log(1 - exp(x))", -60, -8.75651076269652e-27, -8.75651076269652e-27},
	{"log1m(exp(x))", -1e-20, -46.05170185988091, -1.0e+20},
	{"log(1 + exp(x))", -60, 8.75651076269652e-27, 8.75651076269652e-27},
	{"log(1 + exp(x))", 900, 900.0, 1.0},
	{"log1p(3 * exp(x))", 900, 901.0986122886681, 1.0},
	{"log(exp(x) + exp(2 * x))", -900, -900.0, 1.0},
	{"log(exp(x) + exp(2 * x))", 900, 1800.0, 2.0},
	{"log(exp(2 * x) - exp(x))", 900, 1800.0, 2.0},
	{"log(exp(x) - 1)", 1e-20, -46.05170185988091, 1.0e+20},
	{"log(exp(x) - 1)", 900, 900.0, 1.0},
	{"log(1 - erf(x))", 35, -1229.128120752023, -70.02854815241227},
	{"log(0.5 * (1 + erf(x / sqrt(2))))", -50, -1254.83136113942, 50.01998403190564},
	{"log(1 - 0.5 * (1 + erf(x)))", 35, -1229.821267932582, -70.02854815241227},
	{"log(0.5 - 0.5 * erf(x))", 35, -1229.821267932582, -70.02854815241227},
	{"log(2 - erfc(x))", -35, -1229.128120752023, 70.02854815241227},
	{"log(1 - tanh(x))", 500, -999.3068528194401, -2.0},
	{"log(Phi(x + 1) - Phi(x))", -50, -1205.311174891665, 49.02039119883846},
	{"log(Phi(x + 1) - Phi(x))", -0.25, -0.988649153406655, -0.2298723947985394},
	{"log(Phi(x + 1) - Phi(x))", 50, -1254.83136113942, -50.01998403190564},
	{"log(erf(x + 1) - erf(x))", 35, -1229.128120752023, -70.02854815241227},
	{"log(inv_logit(x + 1) - inv_logit(x))", 900, -900.4586751453871, -1.0},
	{"log(Phi(inf) - Phi(x))", 50, -1254.83136113942, -50.01998403190564},
	{"log(Phi(x) - Phi(-inf))", -50, -1254.83136113942, 50.01998403190564},
	{"log(1 - 1 / (1 + exp(-x)))", 900, -900.0, -1.0},
	{"log(1 - exp(x) / (1 + exp(x)))", 900, -900.0, -1.0},
	{"log(x * exp(-x^2) / sqrt(2))", 50, -2496.434550584852, -99.98},
	{"log(x * exp(-x^2) + (1 - x) * exp(-2 * x^2))", 50, -2496.087976994572, -99.98},
	{"log(0 * exp(x) + x * exp(-x))", 900, -893.1976052366757, -0.9988888888888889},
	{"log(x^3000 * (1 - x)^2000)", 0.25, -4734.247228263234, 9333.333333333333},
	{"log(1 - Phi(x) * Phi(x + 1))", 20, -203.9171553699064, -20.04975306971595},
	{"log(1 - (1 - exp(x))^3)", -10, -8.901433111605178, 0.9999545993831863},
	{"log(sqrt(Phi(x)))", -50, -627.41568056971, 25.00999201595282},
	{"log(cosh(x))", 900, 899.3068528194401, 1.0},
	{"log(sinh(x))", 900, 899.3068528194401, 1.0},
	{"log(log1p_exp(x))", -900, -900.0, 1.0},
	{"log(log1p_exp(x))", 1, 0.2725138805025834, 0.5566739558294323},
	{"log10(Phi(x))", -50, -544.9663358619967, 21.72340304994539},
	{"logit(Phi(x))", 50, 1254.83136113942, 50.01998403190564},
	{"log_mix(inv_logit(x), -2000, 0)", 900, -900.0, -1.0},
	{"x * log(1 - Phi(50))", 2, -2509.66272227884, -1254.83136113942},
	{"1 - Phi(x)", 20, 2.753624118606234e-89, -5.520948362159763e-88},
	{"exp(-x^2 / 2) / (1 - Phi(x))", 50, 125.3815062709658, 2.505628021696159},
}

func relativelyNear(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}

func TestTailsKeepTheirDigits(t *testing.T) {
	for _, c := range farValues {
		got := evaluator(must(bindText("param x; target += "+c.text, nil)), layouts[0])([]float64{c.x})
		if !relativelyNear(got.density, c.value, 1e-11) || !relativelyNear(got.gradient[0], c.slope, 1e-9) {
			t.Errorf("%s at %v: got %v with the slope %v, want %v and %v", c.text, c.x, got.density, got.gradient[0], c.value, c.slope)
		}
		data := datasets.Variables{"x": vector(c.x, c.x)}
		if got := must(ParseExpression("("+c.text+" + 0 * x)[2]", nil, data)).root.Values[0]; !relativelyNear(got, c.value, 1e-11) {
			t.Errorf("%s of the data %v: got %v, want %v", c.text, c.x, got, c.value)
		}
	}
}

func TestTailsOfVectorsAndDensities(t *testing.T) {
	const n = 40
	data := datasets.Variables{
		"z": vector(tabulate(n, func(i int) float64 { return 50 * float64(i%5-2) })...),
		"y": vector(tabulate(n, func(i int) float64 { return float64(i % 2) })...),
	}
	probit := "target += log_Phi((2 * y - 1) * (x + z))"
	for text, same := range map[string]string{
		"y + 1 ~ categorical([1 - Phi(x + z), Phi(x + z)])":          probit,
		"y + 1 ~ categorical([Phi(-99 * x), Phi(99 * x), 0 * x])":    "target += log_Phi((2 * y - 1) * 99 * x)",
		"y ~ bernoulli(Phi(x + z))":                                  probit,
		"y ~ bernoulli(0.5 + 0.5 * erf((x + z) / sqrt(2)))":          probit,
		"target += binomial_lpmf(y | 1, 1 - Phi(-x - z))":            probit,
		"p = Phi(x + z); target += log(y * p + (1 - y) * (1 - p))":   probit,
		"p = Phi(x + z); target += log(y ? p : 1 - p)":               probit,
		"p = Phi(x + z); target += log(prod(p^y * (1 - p)^(1 - y)))": probit,
		"p = Phi(x + z); target += log(1 - p[2:])":                   "target += log_Phi(-x - z[2:])",
		"y ~ bernoulli(1 / (1 + exp(-x - 9 * z)))":                   "y ~ bernoulli_logit(x + 9 * z)",
		"y ~ binomial(3, inv_logit(x + 9 * z))":                      "y ~ binomial_logit(3, x + 9 * z)",
		"y ~ poisson(2 * exp(x + z - 900))":                          "y ~ poisson_log(x + z - 900 + log(2))",
		"y ~ bernoulli(1 - exp(-exp(x + z / 2)))":                    "r = exp(x + z / 2); target += y * log1m_exp(-r) - (1 - y) * r",
		"target += log(sum(exp(x * z - 2000)))":                      "target += log_sum_exp(x * z) - 2000",
		"target += log(mean(x * exp(20 * z)))":                       "target += log_sum_exp(20 * z) + log(x / 40)",
		"target += log(prod(1e-30 * (x + y)))":                       "target += log(1e-30 * (x + y))",
		"target += log(softmax(x * z * 30))":                         "target += x * z * 30 - log_sum_exp(x * z * 30)",
		"y + 1 ~ categorical(softmax([0, 3000 * x]))":                "y ~ bernoulli_logit(3000 * x)",
		"target += log(x * exp(-z^2) + (1 - x) * exp(-(z - 1)^2))":   "target += log_mix(x, -z^2, -(z - 1)^2)",
		"target += y > 2 ? sum(sqrt(-x - y)) * sqrt(-x) : x * y":     "target += x * y",
	} {
		want := evaluator(must(bindText("param x; "+same, data)), layouts[0])([]float64{0.4})
		for _, l := range []layout{{16, false}, {1, true}} {
			got := evaluator(must(bindText("param x; "+text, data)), l)([]float64{0.4})
			if !near(got.density, want.density, 1e-12) || !near(got.gradient[0], want.gradient[0], 1e-9) {
				t.Errorf("%s: got %v and %v, want %v and %v", text, got.density, got.gradient, want.density, want.gradient)
			}
		}
	}
	if got := evaluator(must(bindText("param x; 1 ~ bernoulli(exp(x))", nil)), layouts[0])([]float64{0.4}).density; !math.IsInf(got, -1) {
		t.Errorf("a chance above 1 gave %v", got)
	}
}

func TestTheLogOfAnExpressionPastTheRange(t *testing.T) {
	for text, want := range map[string][2]float64{
		"exp(-2000 - 3 * x^2)": {-2012, 1}, "(1 - 2 * x) * exp(900 * x)": {1800 + math.Log(3), -1}, "x - 2": {math.Inf(-1), 0}, "exp(-900)": {-900, 1},
	} {
		b := lanes.NewBuilder(1, true)
		b.Write(1, b.List(must(ParseExpression(text, []Variable{{Name: "x"}}, nil)).EvalLog(b, b.Read(0, 1, 1))))
		s := cpu.NewStepper(b.Finish())
		s.Rows[0][0] = 2
		if s.Step(); !near(s.Rows[1][0], want[0], 1e-14) || s.Rows[1][1] != want[1] {
			t.Errorf("%s: got %v, want %v", text, s.Rows[1], want)
		}
	}
}

// Where nothing is extreme, a rewritten expression has the value and the gradient of the plain one.
// min(·, inf) hides a function from the rules.
func TestRewritingChangesNoOrdinaryValue(t *testing.T) {
	leaves := []string{"1", "2", "0.5", "a", "v", "w", "<exp(a)>", "<exp(v)>", "<Phi(v)>", "<Phi(a)>", "<inv_logit(v * w)>", "<inv_logit(a)>", "<erf(v)>", "<erfc(a)>", "<tanh(a)>", "<cosh(v)>", "<sinh(v)>", "<expm1(a)>", "<Phi(w)>"}
	forms := []string{"(# + #)", "(# - #)", "(1 - #)", "(# * #)", "(# / (1 + abs(#)))", "(-#)", "square(#)", "<sum(#)>", "<prod(#)>", "<abs(#)^w>", "(w > 1 ? # : #)", "(# + 0 * v)[[3, 1, 1]]", "(# / (2 + <exp(a)>))"}
	var draw func(t *rapid.T, depth int) string
	draw = func(t *rapid.T, depth int) string {
		k := rapid.IntRange(0, 1<<20).Draw(t, "form")
		if depth == 0 {
			return leaves[k%len(leaves)]
		}
		text := forms[k%len(forms)]
		for strings.Contains(text, "#") {
			text = strings.Replace(text, "#", draw(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), 1)
		}
		return text
	}
	data, x := datasets.Variables{"w": vector(0, 1, 2)}, []float64{0.3, -0.7, 0.45, 1.1}
	rapid.Check(t, func(t *rapid.T) {
		text := "param a, v[3]; target += a + v; target += log(0.25 + abs(" + draw(t, 3) + "))"
		at := func(start, end string) evaluation {
			text := strings.NewReplacer("w > 1", "w > 1", "<", start, ">", end).Replace(text)
			return evaluator(must(bindText(text, data)), layouts[1])(x)
		}
		got, want := at("(", ")"), at("min(", ", inf)")
		for i, slope := range want.gradient {
			if !near(got.density, want.density, 1e-11) || !near(got.gradient[i], slope, 1e-9) {
				t.Fatalf("%s: got %v and %v, want %v and %v", text, got.density, got.gradient, want.density, want.gradient)
			}
		}
	})
}
