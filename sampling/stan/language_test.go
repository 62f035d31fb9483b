package stan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc"
)

func TestTheLanguageMeansWhatItDoesInCmdStan(t *testing.T) {
	var want struct {
		Names []string
		Cases []struct {
			Draw            []string
			Point, Gradient []float64
			Density         float64
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/language/expected.json"))(t), &want))(t)
	values := must(tables.ReadVariables(t.Context(), "testdata/language/data.json", nil))(t)
	m := must(must(Load("testdata/language/model.stan"))(t).Bind(t.Context(), values, Options{}))(t)
	if len(m.Warnings()) > 0 {
		t.Error(m.Warnings())
	}
	names := slices.Concat(m.Names(), m.GeneratedNames())
	if header := strings.NewReplacer(".", ":", "[", ".", ",", ".", "]", "").Replace(strings.Join(names, " ")); header != strings.Join(want.Names, " ") {
		t.Fatalf("the names are %s", header)
	}
	interpreted := *m
	interpreted.density, interpreted.report, interpreted.quantities = nil, nil, nil
	for _, m := range []*Model{m, &interpreted} {
		for k, c := range want.Cases {
			density, gradient := gradientAt(t, m, layouts[k], c.Point)
			near(t, "the density", []float64{density}, []float64{c.Density}, 1e-10)
			near(t, "the gradient", gradient, c.Gradient, 1e-10)
			draw := drawAt(t, m, c.Point)
			for i, name := range names {
				near(t, name, []float64{draw[name]}, []float64{must(strconv.ParseFloat(c.Draw[i], 64))(t)}, 1e-12)
			}
		}
	}
}

func TestOldSyntaxMeansTheSame(t *testing.T) {
	old := bind(t, `
		# a comment
		functions { real[] twice(real[] x, int[,] k) { return {2 * x[1], k[1, 1]}; } real my_log(real y, real m) { return -fabs(y - m); } }
		data { real y[2]; int k[1, 1]; }
		parameters { vector<lower=0>[2] v[2]; }
		model { real m; m <- v[2, 1]; increment_log_prob(normal_log(twice(y, k), m, v[1, 2])); y[1] ~ my(if_else(m<-1, 0, m)); }`,
		`{"y": [1, 2], "k": [[3]]}`)
	modern := bind(t, `parameters { array[2] vector<lower=0>[2] v; }
		model { target += normal_lpdf({2, 3} | v[2, 1], v[1, 2]) - abs(1 - v[2, 1]); }`, "")
	point := []float64{0.1, 0.2, 0.3, 0.4}
	near(t, "the density", []float64{plainly(old, point)}, []float64{plainly(modern, point)}, 1e-14)
}

func TestAStatementMayBeginWithAnArray(t *testing.T) {
	m := bind(t, `parameters { real x; } model { { {1, 3} ~ normal(x, 1); } }`, "")
	_, gradient := gradientAt(t, m, layouts[0], []float64{0})
	near(t, "the gradient", gradient, []float64{4}, 1e-15)
}

func TestUnconstrainInvertsReport(t *testing.T) {
	m := bind(t, `parameters { real a; vector<lower=a, upper=a + 2>[2] b; array[2] simplex[3] p; matrix<offset=1, multiplier=2>[2, 2] c; }`, "")
	point := must(m.Unconstrain(variables(t, `{"a": 1, "b": [1.5, 2.5], "p": [[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]], "c": [[1, 2], [3, 4]]}`)))(t)
	draw := drawAt(t, m, point)
	near(t, "the draw", []float64{draw["b[2]"], draw["p[2,1]"], draw["c[1,2]"]}, []float64{2.5, 0.6, 2}, 1e-14)
	point = must(m.Unconstrain(variables(t, `{"a": 1}`)))(t)
	near(t, "the point", point[:2], []float64{1, math.NaN()}, 0)
	if _, err := m.Unconstrain(variables(t, `{"a": 1, "b": [1, 2]}`)); err == nil || !strings.Contains(err.Error(), "b[1] is 1; give it a finite value") {
		t.Error(err)
	}
}

func TestMistakesGiveThePlaceAndTheMend(t *testing.T) {
	for _, c := range [][3]string{
		{"model { real x\n}", "", "line 1, column 15: expected ; before"},
		{"parameter { }", "", "did you mean parameters?"},
		{"model { } data { }", "", "column 11: the data block cannot follow the model block"},
		{"model { /* ", "", "never ends"},
		{"model { real x = 1 − 2; }", "", "column 20: the character '−'"},
		{"data { vectr[3] x; }", "", "did you mean vector?"},
		{"data { vector x; }", "", "as in vector[N]"},
		{"data { int N = 3; }", "", "move this to transformed data"},
		{"data { complex z; }", "", "complex numbers are not supported"},
		{"model { target += fft([1]'); }", "", "fft is not supported"},
		{"parameters { int k; }", "", "cannot be ints"},
		{"parameters { real sigma; } model { sigam ~ normal(0, 1); }", "", "column 36: sigam is not declared here; did you mean sigma?"},
		{"parameters { real x; } model { x ~ norml(0, 1); }", "", "did you mean normal?"},
		{"parameters { real x; } model { x ~ normal(0); }", "", "normal_lpdf does not take (real, int); call it as"},
		{"parameters { real x; } model { x = 1; }", "", "of the parameters block, and cannot be assigned to here"},
		{"parameters { real x; } model { real x; }", "", "declared already"},
		{"parameters { vector[2] x; } model { target += x * x; }", "", "use .* for each element"},
		{"model { int k = 1.5; }", "", "use to_int"},
		{"model { vector[2] v = [1, 2]; }", "", "use to_vector"},
		{"model { real<lower=0> x; }", "", "a local variable has no constraints"},
		{"model { real x = normal_rng(0, 1); }", "", "belongs in a statement of transformed data or generated quantities"},
		{"generated quantities { target += 1; }", "", "belongs in the model block"},
		{"generated quantities { int n = 2; vector[n] v; }", "", "must come from data"},
		{"functions { real f(real x) { if (x > 0) return 1; } }", "", "may end without a result"},
		{"functions { real f(real x); }", "", "never defined"},
		{"#include nowhere.stan\n", "", `cannot include "nowhere.stan"`},
		{"data { int N; }", `{"n": 1}`, "the data has no N; did you mean n?"},
		{"data { vector[2] y; } model { for (n in 1:2) y[n] ~ normal(0, 1); }", `{"y": [1, null]}`, "not NaN; the data has no number at y[2]"},
		{"data { array[2] int y; } model { y ~ poisson(1); }", `{"y": [1, -1]}`, "not -1, at element 2"},
		{"data { int N; vector[N] x, y; }", `{"x": [1], "y": [1, 2]}`, "y is declared as the sizes [1], and the data has the sizes [2]"},
		{"data { int N; }", `{"N": 1.5}`, "N is 1.5, which is no int"},
		{"data { matrix[2, 1] X; }", `{"X": [1, 2]}`, "X is declared as the sizes [2, 1], and the data has the sizes [2]"},
		{"data { array[2] real<lower=0> y; }", `{"y": [1, -2]}`, "y[2] is -2, and must lie from 0 to +Inf"},
		{"data { array[2] simplex[2] p; }", `{"p": [[0.5, 0.5], [0.5, 0.7]]}`, "p[2] "},
		{"data { int N; vector[N] y; }", `{"N": -1, "y": []}`, "must not be negative"},
		{"parameters { vector[2] a; }\nmodel { target += a[3]; }", "", "line 2, column 20: the index 3 lies outside 1 to 2"},
		{"parameters { vector[2] a; } model { vector[3] b = a; }", "", "the left side has the sizes [3], and the right [2]"},
		{"parameters { simplex[0] p; }", "", "p cannot be a simplex of the sizes [0]"},
		{"transformed data { int n = 1 / 0; }", "", "divided by zero"},
		{`transformed data { reject("N is ", 3, [1.5, 2]); }`, "", "N is 3[1.5,2]"},
		{"transformed data { matrix[100000, 100000] x; }", "", "the most for one value"},
		{"functions { int f(int n) { return f(n + 1); } } transformed data { int n = f(1); }", "", "see that the recursion of f ends"},
		{"model { target += " + strings.Repeat("(", 5000), "", "nests more than"},
		{"model { target += 1" + strings.Repeat("+1", 5000), "", "nests more than"},
		{"model " + strings.Repeat("{", 5000), "", "nests more than"},
		{strings.Repeat(" ", 5<<20), "", "longer than"},
	} {
		p, err := Parse("m.stan", c[0])
		if err == nil {
			_, err = p.Bind(t.Context(), variables(t, c[1]), Options{})
		}
		if _, placed := errors.AsType[*Error](err); !placed || !strings.HasPrefix(err.Error(), "m.stan: line ") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.70s: the error is %v, and should say %q", c[0], err, c[2])
		}
	}
}

func TestAMissingSizeIsThatOfItsArray(t *testing.T) {
	notes := ""
	p := must(Parse("m.stan", "data { int N, K; matrix[N, K] X; } parameters { vector[K] beta; }"))(t)
	m := must(p.Bind(t.Context(), variables(t, `{"X": [[1, 2, 3]]}`), Options{Note: func(f string, x ...any) { notes += fmt.Sprintf(f, x...) }}))(t)
	if m.Dim() != 3 || !strings.Contains(notes, "no K, so it is 3, from the size of X") {
		t.Errorf("there are %d parameters, and the notes are %q", m.Dim(), notes)
	}
}

func TestASizeInDoubtIsNotInferred(t *testing.T) {
	p := must(Parse("m.stan", "data { int N, J; vector[N] y; vector[J] u; } parameters { vector[J] a; }"))(t)
	for _, data := range []string{`{"y": [1, 2], "u": [5, 5]}`, `{"N": 2, "y": [1, 2], "u": [5, 5]}`, `{"N": 3, "j": 1, "y": [1, 2, 3], "u": [5, 5]}`} {
		if _, err := p.Bind(t.Context(), variables(t, data), Options{}); err == nil || !strings.Contains(err.Error(), "J") {
			t.Errorf("%s gives the error %v", data, err)
		}
	}
}

func TestAnIncludedFileIsBlamedAndCannotIncludeItself(t *testing.T) {
	folder := t.TempDir()
	for text, want := range map[string]string{"\nreal x = y;": "part.stan: line 2, column 10", "#include part.stan": "includes itself"} {
		must(0, os.WriteFile(filepath.Join(folder, "part.stan"), []byte(text), 0o600))(t)
		if _, err := Parse(filepath.Join(folder, "m.stan"), "model {\n#include <part.stan>\n}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, and should say %q", err, want)
		}
	}
}

func TestAnIncludedNameMayBeginWithASlash(t *testing.T) {
	folder := t.TempDir()
	part := filepath.Join(folder, "part.stan")
	must(0, os.WriteFile(part, []byte("real x;"), 0o600))(t)
	for _, name := range []string{"/part.stan", part} {
		if _, err := Parse(filepath.Join(folder, "m.stan"), "parameters {\n#include \""+name+"\"\n}"); err != nil {
			t.Error(err)
		}
	}
}

func TestAWarningSaysWhyGeneratedQuantitiesFailed(t *testing.T) {
	device := must(cpu.New(cpu.Options{}))(t)
	for block, want := range map[string]string{
		"real<upper=1> z = x;":                      "z is 2, and must lie from -Inf to 1",
		"real z = normal_rng(0, 1 - x);":            "line 1, column 56",
		"real z = {1.0, 2.0}[poisson_rng(x) + 1];":  "lies outside 1 to 2",
		`real z = x; if (x > 1) reject("too ", x);`: "too 2",
		"real unset;": "Some draws of unset",
	} {
		m := bind(t, "parameters { real x; } generated quantities { "+block+" }", "")
		draws := mcmc.Block{Chains: 1, Draws: 40, Width: 1 + len(mcmc.StatNames)}
		draws.Values = slices.Repeat([]float64{2}, draws.Draws*draws.Width)
		result := must(mcmc.Replay(t.Context(), device, m, draws, mcmc.Options{}))(t)
		if !strings.Contains(fmt.Sprint(result.Warnings), want) {
			t.Errorf("with %s the warnings are %v, and should say %q", block, result.Warnings, want)
		}
	}
}

func TestABoundThatTheParametersMakeInfiniteIsNoBound(t *testing.T) {
	m := bind(t, `
		parameters { real a, b; real<lower=(a > 0 ? negative_infinity() : 0), upper=(b > 0 ? positive_infinity() : 2)> x; }
		model { target += 3 * x; }`, "")
	for signs, want := range map[[2]float64][2]float64{
		{1, 1}: {0, 3}, {-1, 1}: {3, 4}, {1, -1}: {3, -2}, {-1, -1}: {3 - math.Ln2, 1.5},
	} {
		for _, layout := range layouts {
			density, gradient := gradientAt(t, m, layout, []float64{signs[0], signs[1], 0})
			near(t, fmt.Sprint(signs), append(gradient, density), []float64{0, 0, want[1], want[0]}, 1e-14)
		}
	}
}

func TestTildeKeepsTheTermsOfALocalWhereTheParametersDecideTheWay(t *testing.T) {
	for _, statements := range []string{
		"real s = 3, t = 1; if (x > 0) 0 ~ normal(0, s); else 0 ~ normal(0, t);",
		"vector[1] s = [3]'; if (x > 0) target += normal_lupdf([0]' | 0, s);",
		"real s = 3; if (x > 0) 0 ~ centred(s);",
		"real s = 1; while (s < x) s *= 3; 0 ~ normal(0, s);",
		"vector[1] s = [1]'; while (s[1] < x) s *= 3; 0 ~ normal(0, s);",
	} {
		m := bind(t, `functions { real centred_lpdf(real y, real s) { return normal_lupdf(y | 0, s); } }
			parameters { real x; } model { target += x; `+statements+"}", "")
		for x, want := range map[float64]float64{-1: -1, 2: 2 - math.Log(3)} {
			density, gradient := gradientAt(t, m, layouts[0], []float64{x})
			near(t, statements, append(gradient, density), []float64{1, want}, 1e-14)
		}
	}
}

func TestACancelledContextEndsALoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := must(Parse("m.stan", `transformed data { print("begun"); while (1) {} }`))(t)
	if _, err := p.Bind(ctx, nil, Options{Print: func(string) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestARejectedPointIsImpossibleAndExplained(t *testing.T) {
	m := bind(t, `
		functions { real root(real x) { if (x >= 0) return sqrt(x); reject("x is ", x); } }
		parameters { real x; }
		transformed parameters { real<upper=3> y = x + 1; }
		model { target += root(x); }
		generated quantities { real<upper=1> z = x; }`, "")
	for x, want := range map[float64]string{-1: "line 2, column 63: x is -1", 4: "y is 5, and must lie from -Inf to 3"} {
		if density, _ := gradientAt(t, m, layouts[0], []float64{x}); density > math.Inf(-1) {
			t.Errorf("the log-density at %v is %v", x, density)
		}
		if err := m.Explain([]float64{x}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the reason at %v is %v", x, err)
		}
	}
	density, gradient := gradientAt(t, m, layouts[0], []float64{0.25})
	near(t, "the density and its slope", append(gradient, density), []float64{1, 0.5}, 0)
	for range 2 {
		good, bad := drawAt(t, m, []float64{0.5}), drawAt(t, m, []float64{1.5})
		near(t, "y and z", []float64{good["y"], good["z"], bad["y"], bad["z"]}, []float64{1.5, 0.5, 2.5, math.NaN()}, 0)
		m.quantities = nil
	}
}

func TestPrintWritesInOrderAtEachEvaluation(t *testing.T) {
	var lines []string
	p := must(Parse("m.stan", `transformed data { print("once ", {1, 2}, (1, 0.5)); } parameters { vector[2] x; }
		model { for (i in 1:20) { if (i % 10 == 0 && x[1] > 0) print(i, x); if (i == 15) print(x[2]); } target += -x' * x; }`))(t)
	m := must(p.Bind(t.Context(), nil, Options{Print: func(line string) { lines = append(lines, line) }}))(t)
	gradientAt(t, m, layouts[0], []float64{1, 2})
	_, gradient := gradientAt(t, m, layouts[1], []float64{-1, 3})
	near(t, "the gradient", gradient, []float64{2, -6}, 0)
	if got := strings.Join(lines, "|"); got != "once [1,2](1,0.5)|10[1,2]|2|20[1,2]|3" {
		t.Error(got)
	}
}

func TestDrawsMayDecideLoopsAndIndices(t *testing.T) {
	for _, c := range []struct {
		statements string
		mean       float64
		warnings   int
	}{
		{"array[3] real v = {1, 10, 100}; y = v[1 + binomial_rng(2, 0.5)] / 100;", 0.3025, 0},
		{"y = 0; while (bernoulli_rng(0.25)) y += 1;", 1.0 / 3, 0},
		{"y = normal_rng(0, 1); while (y < 0) y = normal_rng(0, 1);", math.Sqrt(2 / math.Pi), 0},
		{"while (1) { y = gamma_rng(1, 2); if (y > 1) break; }", 1.5, 0},
		{"vector[50] v; for (n in 1:50) { v[n] = -1; while (v[n] < 0) v[n] = uniform_rng(-n, 1); } y = 12 * variance(v);", 1, 0},
		{"int k = poisson_rng(2); y = 0; for (i in 1:k) { real x = 0; while (x < 0.5) x = uniform_rng(0, 1); y += x; } y /= 3;", 0.5, 0},
		{"int at = 1; y = 0; while (at < 3) { at = categorical_rng([[0.5, 0.5, 0], [0, 0.5, 0.5]][at]'); y += 0.25; }", 1, 0},
		{"vector[poisson_rng(1)] v; y = rows(v);", 1, 1},
		{"y = 0; for (i in 1:40) y += uniform_rng(0, 1) > uniform_rng(0, 1) ? 0.025 : 0;", 0.5, 0},
	} {
		m := bind(t, "generated quantities { real y; {"+c.statements+"} }", "")
		const draws = 2000
		mean := stepOnce(t, lanes.Step{Record: func(b *lanes.Builder) {
			r, none := b.NewRandom(1, 0, b.Const(0), b.Const(0)), b.Read(0, 1, 0)
			b.Write(1, b.List(b.Reduce(draws, []lanes.Value{b.Const(0)}, func(_ lanes.Index, sum []lanes.Value) {
				sum[0] = b.MulAdd(m.Generate(b, r, none).Get(lanes.I(0)), b.Const(1.0/draws), sum[0])
			})...))
		}}, layouts[0], nil)[1]
		near(t, c.statements, mean, []float64{c.mean}, 0.05)
		if len(m.Warnings()) != c.warnings {
			t.Errorf("%s: the warnings are %v", c.statements, m.Warnings())
		}
	}
}
