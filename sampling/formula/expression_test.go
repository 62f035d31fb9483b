package formula

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/graph"
)

func valueAt(e *Expression, x ...float64) float64 { return evaluateAt(e.Eval, x...) }

func evaluateAt(eval func(*lanes.Builder, lanes.Array) lanes.Value, x ...float64) float64 {
	b := lanes.NewBuilder(1, false)
	b.Write(1, b.Scalar(eval(b, b.Read(0, 1, len(x)))))
	s := cpu.NewStepper(b.Finish())
	copy(s.Rows[0], x)
	s.Step()
	return s.Rows[1][0]
}

func TestConstantsReadAsInMathematics(t *testing.T) {
	for text, want := range map[string]float64{
		"-3^2": -9, "2^-1": 0.5, "2^3^2": 512, "2**-1*3": 1.5, "-2^-2": -0.25, "2*-3": -6, "+1--1": 2, "8/2/2": 2, "1-2-3": -4, "2*3^2": 18,
		"1/2": 0.5, "1e-3": 0.001, ".5": 0.5, "5.": 5, "1.E2": 100, "010": 10, "100000000000000000000": 1e20, "1>0?.5:2": 0.5,
		"2*pi": 2 * math.Pi, "π − pi()": 0, "-inf": math.Inf(-1), "-∞": math.Inf(-1), "e^2": math.E * math.E, "1 # + 2": 1, "1;": 1,
		"2×3÷4\u00a0– 1e−1": 1.4, "1 ≤ 1": 1, "1 >= 2": 0, "1 ≠ 2": 1, "1 + 1 == 2": 1, "3 > 2 > 1": 1, "0 < 2 < 1": 0, "1 || 0 && 0": 1,
		"2 and 3": 1, "0 or 0": 0, "not(0) * 3": 3, "0 ? 1 : 0 ? 2 : 3": 3, "-1 > 0 ? log(-1) : 4": 4, "ifelse(2, 3, 4)": 3,
		"[4, 5, 6][2]": 5, "sum([4, 5, 6][2:3])": 11, "sum([4, 5, 6][:2])": 9, "sum([4, 5, 6][[3, 3]])": 12, "size([1, seq(2, 5)])": 5,
		"[[1, 2], [3, 4]][2, 1]": 3, "[[1, 2], [3, 4]][2][1]": 3, "sum([[1, 2], [3, 4]][, 2])": 6, "sum([[1, 2], [3, 4]][2, ])": 7,
		"dot([[1, 2], [3, 4]], [1, 10])[2]": 43, "dot([1, 10], [[1, 2], [3, 4]])[2]": 42, "rows([[1, 2, 3]]) - cols([[1, 2, 3]])": -2,
		"mean([1, 2, 6])": 3, "variance([1, 2, 6])": 7, "prod(seq(1, 7))": 5040, "max([1, 7, 3]) - min([4, 2, 3])": 5, "min(1, 2)": 1,
		"dot(factor([308, 0, 308, 7]), [1000, 100, 10, 1])": 3132, "dot([1, 10], [[seq(1, 3)], [4, 5, 6]])[3]": 63,
		"log_sum_exp([1000, 1000, -inf])": 1000 + math.Ln2, "log_sum_exp([-inf, -inf])": math.Inf(-1),
		"round(2.5) - round(-0.5) + round(0.49999999999999994)": 4, "floor(log10(1000)) + floor(log2(8))": 6,
	} {
		if got, err := Constant(text); err != nil || !near(got, want, 1e-15) {
			t.Errorf("%s: got %v, %v, want %v", text, got, err, want)
		}
	}
}

// Each function is checked on a variable, on a constant and on a vector of data.
func TestFunctions(t *testing.T) {
	const x, y = 0.3, 1.7
	lgamma, _ := math.Lgamma(x)
	wants := map[string]float64{
		"abs": x, "sign": 1, "floor": 0, "ceil": 1, "round": 0, "not": 0, "square": x * x, "sqrt": math.Sqrt(x), "pow": math.Pow(x, y),
		"fmin": x, "fmax": y, "fma": x*y + 2, "ifelse": y, "exp": math.Exp(x), "expm1": math.Expm1(x), "log": math.Log(x), "log2": math.Log2(x),
		"log10": math.Log10(x), "log1p": math.Log1p(x), "log1m": math.Log1p(-x), "sin": math.Sin(x), "cos": math.Cos(x), "tan": math.Tan(x),
		"asin": math.Asin(x), "acos": math.Acos(x), "atan": math.Atan(x), "sinh": math.Sinh(x), "cosh": math.Cosh(x), "tanh": math.Tanh(x),
		"logit": math.Log(x / (1 - x)), "inv_logit": invLogit(x), "log_inv_logit": math.Log(invLogit(x)), "log1p_exp": math.Log1p(math.Exp(x)),
		"log_sum_exp": math.Log(math.Exp(x) + math.Exp(y)), "log_mix": math.Log(x*math.Exp(y) + (1-x)*math.Exp(2)), "lgamma": lgamma,
		"digamma": -3.502524222200133, "lbeta": mathext.Lbeta(x, y), "erf": math.Erf(x), "erfc": math.Erfc(x),
		"Phi": distuv.UnitNormal.CDF(x), "inv_Phi": distuv.UnitNormal.Quantile(x), "log_Phi": math.Log(distuv.UnitNormal.CDF(x)),
		"atan2": math.Atan2(x, y), "hypot": math.Hypot(x, y), "wrap": x,
		"log1m_exp": math.Log1p(-math.Exp(-x)), "log_diff_exp": math.Log(math.Exp(x+2) - math.Exp(y)),
	}
	moved := map[string]string{"log1m_exp": "-", "log_diff_exp": "2 + "} // into their domains
	for name, o := range graph.Operations {
		if o.IsOperator {
			continue
		}
		rest := []string{"", ", 1.7", ", 1.7, 2"}[argumentCount(o.Usage)-1]
		for _, form := range []string{"%s(%sx%s)", "%s(%s0.3%s)", "%s(%s[0.5, 0.3]%s)[2]"} {
			text := fmt.Sprintf(form, name, moved[name], rest)
			want, ok := wants[name]
			if got := valueAt(must(ParseExpression(text, []Variable{{Name: "x"}}, nil)), x); !ok || !near(got, want, 1e-14) {
				t.Errorf("%s: got %v, want %v", text, got, want)
			}
		}
	}
}

// A product of constants keeps how it was written, for the sake of its tail, but has no factors left to fuse with a sum.
func TestAVariablePlusAProductOfConstants(t *testing.T) {
	if got := valueAt(must(ParseExpression("x + 2 * exp(-2)", []Variable{{Name: "x"}}, nil)), 1); !near(got, 1+2*math.Exp(-2), 1e-15) {
		t.Errorf("got %v", got)
	}
}

func TestExpressionsTakeVariablesAndData(t *testing.T) {
	variables := []Variable{{Name: "e"}, {Name: "v", Len: 3}, {Name: "in"}}
	data := datasets.Variables{"body mass": vector(1, 10, 100), "Sepal.Length": scalar(1000), "nil": scalar(0.5), "count": scalar(2)}
	e := must(ParseExpression("e + dot(v, `body mass`) + in * Sepal.Length + nil / count", variables, data))
	if got := valueAt(e, 10000, 1, 2, 3, 4); got != 14321.25 {
		t.Errorf("got %v, want 14321.25", got)
	}
}

// An expression printed with no more brackets than mathematics needs has its tree's value.
func TestPrecedence(t *testing.T) {
	type printed struct {
		text  string
		value float64
		level int // 1 for a sum, 2 a product, 3 a negation, 4 a power, 5 an atom
	}
	within := func(p printed, level int) string {
		if p.level < level {
			return "(" + p.text + ")"
		}
		return p.text
	}
	var draw func(t *rapid.T, depth int) printed
	draw = func(t *rapid.T, depth int) printed {
		kind := rapid.IntRange(0, min(depth, 1)*6).Draw(t, "kind")
		if kind == 0 {
			return rapid.SampledFrom([]printed{{"x", 1.25, 5}, {"2", 2, 5}, {".75", 0.75, 5}}).Draw(t, "atom")
		}
		x, y := draw(t, depth-1), draw(t, depth-1)
		return []printed{
			{within(x, 1) + "+" + within(y, 2), x.value + y.value, 1},
			{within(x, 1) + "-" + within(y, 2), x.value - y.value, 1},
			{within(x, 2) + "*" + within(y, 3), x.value * y.value, 2},
			{within(x, 2) + "/" + within(printed{"1+" + within(y, 5) + "^2", 0, 1}, 3), x.value / (1 + y.value*y.value), 2},
			{"-" + within(x, 3), -x.value, 3},
			{"x^" + within(y, 3), math.Pow(1.25, y.value), 4},
		}[kind-1]
	}
	rapid.Check(t, func(t *rapid.T) {
		p := draw(t, 4)
		if got := valueAt(must(ParseExpression(p.text, []Variable{{Name: "x"}}, nil)), 1.25); !near(got, p.value, 1e-12) {
			t.Errorf("%s: got %v, want %v", p.text, got, p.value)
		}
	})
}

func TestDistributionsAreParsed(t *testing.T) {
	if d := must(ParseDistribution("student_t(3, -pi, 1/2)")); d.Name != "student_t" || !slices.Equal(d.Values, []float64{3, -math.Pi, 0.5}) {
		t.Errorf("got %s%v", d.Name, d.Values)
	}
	for text, want := range map[string]string{
		"":                    "empty",
		"normal":              "write normal(",
		"nromal(0, 1)":        "did you mean normal?",
		"normal(0, -1)":       "-1",
		"normal(0, x)":        "column 11: x is not defined",
		"2 * normal(0, 1)":    "not a distribution",
		"normal([0, 1], 1)":   "not one number",
		"categorical([1, 0])": "takes vectors",
	} {
		_, err := ParseDistribution(text)
		wantError(t, text, err, want)
	}
}

func TestMistakesInExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"x +": "column 3: a value is missing after +", "x; x": "second expression", "exp(-y^2)": "column 6: y is not defined; the variables are v, x",
		"v^2": "not one number", "x = 1": "write == to compare", "0/0": "this is NaN",
	} {
		_, err := ParseExpression(text, []Variable{{Name: "x"}, {Name: "v", Len: 2}}, nil)
		wantError(t, text, err, want)
	}
	_, err := ParseExpression("x", []Variable{{Name: "x"}, {Name: "x"}}, nil)
	wantError(t, "x", err, "two variables")
}
