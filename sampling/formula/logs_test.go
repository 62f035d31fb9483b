package formula

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/kernels/lanes"
)

func inLogs(e *Expression) func(*lanes.Builder, lanes.Array) value {
	return func(b *lanes.Builder, x lanes.Array) value {
		logSize, sign := e.EvalLog(b, x)
		return b.Mul(sign, b.Exp(logSize))
	}
}

func inLogsAt(text string, x float64) float64 {
	return evaluateAt(inLogs(must(ParseExpression(text, []Variable{{Name: "x"}}, nil))), x)
}

func TestPartsMayBePastTheRangeOfAFloat(t *testing.T) {
	for text, want := range map[string]float64{
		"exp(x) * exp(-x^2)": 0, "exp(x) / (1 + exp(x))": 1, "exp(x + 1) * exp(-x)": math.E, "exp(x) / cosh(-x)": 2, "sinh(-x) / expm1(x)": -0.5,
		"expm1(-x)": -1, "log(1 + exp(x))": 1000, "log1p(exp(x))": 1000, "log(exp(-x))": -1000, "(x < 0) * exp(x)": 0, "exp(x) * exp(-exp(x))": 0,
		"x^200 / (-x)^199": -1000, "sqrt(exp(2 * x)) / abs(-exp(x))": 1, "square(exp(x)) / pow(exp(x), 2)": 1, "1 / (1 + exp(exp(x)))": 0,
		"sum(exp([x, x, 0])) / exp(x)": 2, "prod(exp([x, 1, -x]))": math.E, "(x > 0 ? exp(x) : 1) / exp(x)": 1, "atan(exp(x) / exp(x))": math.Pi / 4,
		"(x - x + exp(-x)) * exp(x)": 1, "(x - x)^0": 1, "exp(x)": math.Inf(1), "1 / (x - x)": math.Inf(1),
	} {
		if got := inLogsAt(text, 1000); !near(got, want, 1e-12) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"sqrt(-exp(x))", "log(-x) * exp(-x)", "(x - x) / (x - x)", "exp(exp(x)) - exp(exp(x) / 2)", "(-exp(x))^0.3"} {
		if got := inLogsAt(text, 1000); !math.IsNaN(got) {
			t.Errorf("%s: got %v, want NaN", text, got)
		}
	}
}

func TestLogsAgreeWithinTheRange(t *testing.T) {
	const text = "log(cosh(x) + x^4) * exp(x / 2) / sqrt(2 + expm1(x)) + log1p(abs(sinh(x))) + sum([x, 2]^2) + sin(x)"
	e := must(ParseExpression(text, []Variable{{Name: "x"}}, nil))
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-600, 600).Draw(t, "x")
		if got, want := evaluateAt(inLogs(e), x), valueAt(e, x); !near(got, want, 1e-12) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestAnyExpressionAgreesWithItsLogs(t *testing.T) {
	forms := []string{
		"(%s + %s)", "(%s - %s / 3)", "(%s * %s)", "(%s / (1 + %s^2))", "exp(%s / (9 + abs(%s)))", "log1p(square(%s * %s))", "log(2 + cosh(sin(%s - %s)))",
		"(%s > 0 ? %s : 2)", "sum([%s, %s, 1][2:])", "prod([%s, 2, %s])", "max(%s, %s)", "(Phi(%s) * sqrt(abs(%s)))", "dot([[1, 2]], [%s, %s])[1]",
	}
	var draw func(t *rapid.T, depth int) string
	draw = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return rapid.SampledFrom([]string{"x", "(-x)", "0", "(-1.5)", "exp(x)", "exp(-2)"}).Draw(t, "atom")
		}
		return fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), draw(t, depth-1), draw(t, rapid.IntRange(0, depth-1).Draw(t, "depth")))
	}
	rapid.Check(t, func(t *rapid.T) {
		text := draw(t, 3)
		e := must(ParseExpression(text, []Variable{{Name: "x"}}, nil))
		if got, want := evaluateAt(inLogs(e), 0.7), valueAt(e, 0.7); !near(got, want, 1e-7) { // A root magnifies a sum that rounds near 0.
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	})
}
