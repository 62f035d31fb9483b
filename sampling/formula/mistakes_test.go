package formula

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

var smallData = datasets.Variables{
	"y": vector(1, 2, 4), "pair": vector(0.5, 0.5), "counts": vector(3, -1, 2), "scale": vector(1, 0, 1), "gap": vector(1, math.NaN()),
	"J": scalar(3), "X": matrix(3, 1, 2, 3, 4, 5, 6), "none": vector(), "cube": {Shape: []int{1, 1, 1}, Values: []float64{1}},
	"farm":   {Shape: []int{3}, Values: []float64{2, 1, 2}, Levels: []string{"east", "west"}},
	"weight": {Err: datasets.ErrNotWanted}, "short": {Shape: []int{2}, Values: []float64{1}},
}

// mistakes follow a first line that declares a.
var mistakes = map[string]string{
	// Symbols
	"b = “a”":             `line 2, column 5: formulas have no "“"; write a name without quotes`,
	"b = a² // square":    `column 6: formulas have no "²"; write a power with ^`,
	"b = a // 2":          "start a comment with #",
	"b = y .* a":          "element by element",
	"b = a % 2":           "floor(a / b)",
	"b = !a":              "write not(x)",
	"b = a $ 1":           "remove it",
	"b = \xff":            "save the file as UTF-8",
	"for (i in 1:3) {":    "no blocks or loops",
	"b = `body mass":      "second backquote",
	"b = exp(a\nreport b": "line 2, column 8: this ( is never closed",
	"b = exp(a]":          "close it with )",
	"b = a)":              "column 6: this ) closes no bracket",
	// Expressions
	"\tb = 2a":                   "column 7: an operator or a comma is missing before a",
	"b = a if a > 0 else 0":      "test ? a : b",
	"b = a +":                    "missing after +",
	"b = a +\nb ~ normal(0, 1)":  "line 3, column 3: ~ is out of place; finish the statement that starts on line 2",
	"b = a * * 2":                "column 9: * is out of place",
	"b = a > 0 ? 1":              "lacks its second part",
	"b = a ?: 1":                 "lacks its first part",
	"b = |a|":                    "write abs(x)",
	"b = 1:3":                    "seq(a, b)",
	"b = 1e999":                  "too large",
	"b = y[]":                    "out of place",
	"a ~ normal(mu = 0, sd = 1)": "without names",
	// Statements
	"b <- 2":                       "define a name with =",
	"+ a":                          "end the line above with the operator",
	"parm b > 0":                   "did you mean param?",
	"real b = 2":                   "declared as param x",
	"b =":                          "missing beside =",
	"target = a":                   "only by +=",
	"a += 1":                       "only target changes",
	"target -= a":                  "only target changes",
	"y[1] = a":                     "only a whole name",
	"param":                        "missing beside param",
	"param b ~ normal(0, 1)":       "prior on a line of its own",
	"param 0 < b > 1":              "not a declaration",
	"param b, c > 0":               "a line of its own",
	"param b[2, 2, 2]":             "two sizes at most",
	"report a + 1":                 "only names",
	"a ~ 2 * normal(0, 1)":         "not a distribution",
	"a ~ normal(0, 1) T(0, )":      "T[low, high]",
	"param a":                      "a is already defined on line 1",
	"a ~ normal(b, 1)\nb = 1":      "line 2, column 12: b is used before line 3 defines it",
	"y = log(y)":                   "column 9: y is used in its own definition",
	"theta = a\nreport theta_":     "did you mean theta?",
	"a ~ nromal(0, 1)":             "column 5: there is no distribution nromal; did you mean normal?",
	"a ~ Normal(0, 1)":             "did you mean normal?",
	"a ~ dnorm(0, 1)":              "write normal",
	"a ~ half_normal(1)":           "param x > 0",
	"a ~ normal(0)":                "normal cannot take 1 argument; write normal(",
	"b = exp(a, 2)":                "exp cannot take 2 arguments; write exp(x)",
	"b = max()":                    "write max(x[, y, …])",
	"b = sqr(a)":                   "did you mean sqrt?",
	"b = ln(a)":                    "write log(x)",
	"b = np.exp(a)":                "write exp",
	"b = filter(y, a)":             "there is no function filter",
	"b = a(2)":                     "a is not a function",
	"target += normal(0, 1)":       "normal_lpdf(x | …)",
	"target += poisson_lpdf(1, a)": "did you mean poisson_lpmf?",
	// Data
	"y ~ normal(a, wieght)": "column 15: wieght is not defined; did you mean weight?",
	"y ~ normal(a, sigma)":  "the data has J, X, counts",
	"y ~ normal(a, weight)": "weight cannot be read",
	"param z[N]":            "write size(y)",
	"y[i] ~ normal(a, 1)":   "no loops",
	"gap ~ normal(a, 1)":    "gap[2] is missing",
	"none ~ normal(a, 1)":   "none is empty",
	"cube ~ normal(a, 1)":   "3 axes",
	"short ~ normal(a, 1)":  "do not fill",
	"b = a * farm":          "farm is text (east, west)",
	"b = log(counts)":       "element 2 of the value at column 5 is NaN",
	// Sizes
	"b = y + a * pair":                  "column 7: y is a vector of 3, but the value at column 11 is a vector of 2",
	"y ~ normal(a, pair)":               "y is a vector of 3, but pair is a vector of 2",
	"b = X * pair":                      "write dot(X, b)",
	"b = dot(X, y)":                     "X is a 3×2 matrix and y is a vector of 3",
	"b = size(X)":                       "rows(X)",
	"b = sd(a)":                         "no variance",
	"b = [[1, 2], [3]]":                 "this row has 1 element",
	"b = []":                            "empty",
	"b = y[0]":                          "start at 1",
	"b = y[1.5]":                        "whole numbers",
	"b = y[y]":                          "y[3] is 4, but this index of y runs from 1 to 3",
	"b = y[a]":                          "cannot depend on parameters",
	"b = y[2:J+1]":                      "from 2 to 3",
	"b = y[3:2]":                        "from 3 to 3",
	"b = a[1]":                          "a is one number, so it cannot take an index",
	"b = y[1, 1]":                       "two indices",
	"b = X[1, 3]":                       "from 1 to 2",
	"param b[y]":                        "write size(x)",
	"param b[a]":                        "cannot depend on parameters",
	"param b[J / 2]":                    "this is 1.5, but the size of b must be a whole number",
	"param J < b":                       "to declare b, write it first",
	"b = factor(a)":                     "cannot depend on parameters",
	"b = diag_matrix(X)":                "takes a vector",
	"b = cumulative_sum(X)":             "takes a vector",
	"param p[2]; farm ~ categorical(p)": "param simplex p[K]",
	"param b[2] > y":                    "its bound is a vector of 3",
	"param 2 < b < 1":                   "b cannot be between 2 and 1",
	"param b > inf":                     "make the bound finite",
	"param b[2] < [1, inf]":             "make the bound finite",
	"param b[1000000000]":               "from 1 to 1000000",
	"param b[6e5], c[6e5]":              "more than 1000000 elements",
	"b = rep_vector(a, 1e9)":            "from 1 to 50000000",
	// Densities
	"counts ~ poisson(exp(a))":                   "column 1: counts[2] is -1",
	"pair ~ bernoulli_logit(a)":                  "pair[1] is 0.5",
	"y ~ normal(a, scale)":                       "column 15: scale[2] is 0",
	"a ~ normal(0, -1)":                          "this is -1",
	"log(scale) ~ normal(a, 1)":                  "is -Inf",
	"target += gamma_lpdf(counts | 2, exp(a))":   "counts[2] is -1",
	"y ~ binomial_logit(3, a)":                   "y[3] is 4",
	"a ~ uniform(2, 1)":                          "uniform",
	"y ~ uniform(0, 3)":                          "y[3] is 4",
	"a ~ poisson(2)":                             "cannot depend on parameters",
	"y ~ binomial(a, 0.5)":                       "cannot depend on parameters",
	"y ~ categorical_logit([a, 0, 1])":           "y[3] is 4",
	"farm ~ categorical([0.5, 0.6])":             "sum",
	"[a, 1] ~ multi_normal(0, [[1, 2],[2, 1]])":  "positive definite",
	"[a, 1] ~ multi_normal(0, [[1, 0],[.5,1]])":  "symmetric",
	"y ~ multi_normal(a, X)":                     "3×2",
	"target += log(0)":                           "adds -Inf",
	"":                                           "line 1, column 7: no density depends on a",
	"param b > a; b2 = b; report b2":             "no density depends on a",
	"param b[3] > 0; y ~ normal(a + b[1], b[2])": "no density depends on b[3]",
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range mistakes {
		_, err := bindText("param a\n"+text, smallData)
		if wantError(t, text, err, want); !strings.HasPrefix(fmt.Sprint(err), "m.mote: line ") {
			t.Errorf("%q: the error %q has no place", text, err)
		}
	}
	_, err := bindText("# nothing", nil)
	wantError(t, "", err, "no parameters")
}

func TestLimits(t *testing.T) {
	defer func(usual int) { room = usual }(room)
	room = 100_000
	for text, want := range map[string]string{
		strings.Repeat(" ", syntax.MaxBytes):                                                       "longer than",
		strings.Repeat("(", 65) + "a" + strings.Repeat(")", 65):                                    "nest more than 64",
		strings.Repeat("-", 20_000) + "a":                                                          "nest too deeply",
		strings.Repeat("a+", graph.MaxOperations+1) + "a":                                          "5000 operations",
		strings.Repeat("0 < (", 60) + "a" + strings.Repeat(") < 1", 60):                            "parts",
		"y" + strings.Repeat("[:]", 6000):                                                          "more than 64 indices",
		"a; param " + strings.Repeat("b,", 10_000) + "c":                                           "already defined",
		strings.Repeat("a", 101):                                                                   "100 bytes",
		"a * sum(seq(1, 40000) * 2 + 1)":                                                           "computed from data",
		"sum(X[rep_vector(1, 40000), rep_vector(1, 40000)])":                                       "computed from data",
		"sum([" + strings.Repeat("rep_vector(a, 1000), ", 20) + "a])":                              "computed from data",
		"a; param z[9e5]; target += " + strings.Repeat("sd(exp(sin(z * a + 1) + 1)) + ", 60) + "0": "used more than once",
	} {
		_, err := bindText("param a\ntarget += "+text, smallData)
		wantError(t, text, err, want)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"param a; b = a; a ~ normal(0, 1)":                                          "column 10: b is never used",
		"param J; J ~ normal(0, 1)":                                                 "the data's J is not used",
		"param s[2]; s ~ normal(0, 1); y ~ normal(0, s[1])":                         "column 45: s[…] has no bounds",
		"param s > 0; tau = 1 / s^2; tau ~ gamma(1, 1)":                             "no Jacobian for tau",
		"param s > 0; s ~ gamma(2, 1); [y, 2] / s ~ normal(0, 1)":                   "no Jacobian",
		"param s > 0; log(s) ~ normal(0, 1)":                                        "no Jacobian for log",
		"param a > J; param J < b; [a, b] ~ normal(0, 1)":                           "",
		"param m; param x > 0; m ~ normal(0, 1); x ~ normal(m, 1)":                  "not normalised again",
		"param s > 0; param x > 0; s ~ gamma(2, 1); x ~ normal(0, s)":               "",
		"param p; p ~ beta(2, 2)":                                                   "",
		"param z[3]; z ~ normal(0, 1); sum(z) ~ normal(0, 0.01)":                    "",
		"param r, x[3]; [r, x[1]] ~ normal(0, 1); x[2:] - r * x[:2] ~ normal(0, 1)": "",
		"param a, b; [a, b] ~ normal(0, 1); c = a * b; c ~ normal(0, 1)":            "no Jacobian for c",
		"param 0 < pi < 1; b = 2 * pi; report b":                                    "",
		"param b[max(farm)]; farm ~ categorical_logit(b[1:2])":                      "",
		"param report; target ~ normal(report, 1)\n# an ending":                     "",
	} {
		m, err := bindText(text, datasets.Variables{"J": scalar(1), "y": scalar(1), "target": scalar(1), "farm": smallData["farm"]})
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := m.Warnings(); len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got the warnings %q, want %q", text, got, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const plain = "param a > -1  # the mean\n\ny ~ normal(a,\n  2 * J +\n  1)\n"
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain))
	for _, text := range []string{
		plain, "\ufeff" + plain, utf16, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"),
		strings.NewReplacer(" ", "\t", "1)", "1);", "the", "\xe9").Replace(plain), strings.TrimSpace(plain),
		strings.NewReplacer(" ", "\u00a0", "-", "−", "~", "∼", "*", "×", ">", "≥").Replace(plain),
	} {
		path := filepath.Join(t.TempDir(), "model.mote")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		f := must(Load(path))
		if !slices.Equal(f.Needs(), []string{"y", "J"}) {
			t.Errorf("%q needs %q", text, f.Needs())
		}
		checkDensity(t, must(f.Bind(datasets.Variables{"y": scalar(3), "J": scalar(2)})), func(u []float64) float64 { return logNormal(3, math.Exp(u[0])-1, 5) + u[0] })
		_, err := f.Bind(datasets.Variables{"y": scalar(3)})
		wantError(t, text, err, "model.mote: line 4, column 7: J is not defined")
	}
	if _, err := Load("absent.mote"); !errors.Is(err, os.ErrNotExist) || strings.Count(err.Error(), "absent.mote") != 1 {
		t.Errorf("got %v for a file that does not exist", err)
	}
}

// Any text gives a one-line error with a place, or a model whose programs can be built.
func FuzzFormula(f *testing.F) {
	for text := range mistakes {
		f.Add("param a\n" + text)
	}
	f.Add("param 0 < p < 1; param z[J] > p\nw = [p, z][2:] > 0 ? softmax(z) : dot(X, pair * p)\ny ~ normal(w[farm], X[, 1])\nreport w")
	f.Add("param b[2]; X ~ multi_normal(b, [[1, b[1]], [b[1], 2]]); farm ~ categorical_logit(b); target += max(b) * log_mix(.5, b, 0)")
	defer func(usual int) { room = usual }(room)
	room = 10_000
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseDistribution(text)
		_, _ = ParseExpression(text, []Variable{{Name: "a"}}, smallData)
		m, err := bindText(text, smallData)
		if checkPlaced(t, err); err == nil && m.Dim() < 100 {
			for _, l := range []layout{{1, true}, {16, false}} {
				evaluator(m, l)(make([]float64, m.Dim()))
			}
		}
	})
}

func checkPlaced(t *testing.T, err error) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); err != nil && (!ok || e.Line < 1 || e.Column < 1 || strings.ContainsAny(e.Message, "\r\n") || strings.Contains(e.Message, "%!")) {
		t.Fatalf("got the error %q", err)
	}
}
