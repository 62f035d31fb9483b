package formula

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
)

const listRows = 23

var (
	rowX    = normals(5, listRows)
	rowKind = tabulate(listRows, func(i int) float64 { return float64(i*i%3 + i%2 + 1) })
	rowData = datasets.Variables{
		"x": vector(rowX...), "kind": vector(rowKind...), "other": vector(tabulate(listRows, func(i int) float64 { return float64(i%3 + 1) })...),
		"three": vector(0.1, 0.2, 0.4),
	}
)

func TestListsOfColumnsAreTakenByRows(t *testing.T) {
	logits := func(p []float64, i int) []float64 { return []float64{0, p[0] + p[1]*rowX[i], p[1] * rowX[i] / 2} }
	categorical := func(p []float64, i int) float64 {
		return logits(p, i)[int(rowKind[i])-1] - floats.LogSumExp(logits(p, i))
	}
	mixture := func(p []float64, i int) float64 {
		return math.Log(0.3*math.Exp(logNormal(rowX[i], p[0], 1)) + 0.7*math.Exp(logNormal(rowX[i], p[1], 2)))
	}
	const columns = "u = a + b * x; v = b * x / 2\n"
	for text, want := range map[string]func(p []float64, i int) float64{
		columns + "kind ~ categorical_logit([0, u, v])":                                               categorical,
		columns + "eta = [0, 2 * u, 2 * v] / 2; kind ~ categorical_logit(eta)":                        categorical,
		columns + "p = softmax([0, u, v]); target += categorical_lpmf(kind | p)":                      categorical,
		columns + "kind ~ categorical_logit(append_col(0, u, v))":                                     categorical,
		columns + "s = 1 + exp(u) + exp(v); kind ~ categorical([1 / s, exp(u) / s, exp(v) / s])":      categorical,
		columns + "target += [0, u, v][kind] - log_sum_exp(0, u, v)":                                  categorical,
		"target += log_sum_exp([log(0.3) + normal_lpdf(x | a, 1), log(0.7) + normal_lpdf(x | b, 2)])": mixture,
		"target += elements([[a, 0, 1], [2, b, 3], [a * b, 4, 5]], kind, other)": func(p []float64, i int) float64 {
			return [][]float64{{p[0], 0, 1}, {2, p[1], 3}, {p[0] * p[1], 4, 5}}[int(rowKind[i])-1][i%3]
		},
	} {
		t.Run(text, func(t *testing.T) {
			m := must(bindText("param a, b\n"+text, rowData))
			checkDensityIn(t, []layout{{16, false}, {1, true}}, m, func(p []float64) float64 {
				return total(listRows, func(i int) float64 { return want(p, i) })
			})
		})
	}
}

func TestListsThatCanOnlyJoinStillDo(t *testing.T) {
	for text, same := range map[string]string{
		"kind ~ categorical_logit([0, b[1:2]])":        "kind ~ categorical_logit(append_row(0, b[1:2]))",
		"kind ~ categorical(softmax([0, b * three]))":  "kind ~ categorical_logit(append_row(0, b * three))",
		"target += log_sum_exp([0, b])":                "target += log(1 + sum(exp(b)))",
		"target += -sum([x - b[1], x - b[2]]^2)":       "target += -(x - b[1])^2 - (x - b[2])^2",
		"[x, other] ~ normal([b[1] * x, b[2] * x], 1)": "x ~ normal(b[1] * x, 1); other ~ normal(b[2] * x, 1)",
		"x / max([x, other]) ~ normal(b[1], 1)":        "x / 3 ~ normal(b[1], 1)",
	} {
		at := func(text string) float64 {
			return evaluator(must(bindText("param b[3]; b ~ normal(0, 1)\n"+text, rowData)), layouts[0])([]float64{0.3, -1, 2}).density
		}
		if got, want := at(text), at(same); !near(got, want, 1e-13) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestWhatHasTwoReadingsIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"target += log_sum_exp([0, a * x])":                                                              "write log_sum_exp(a, b, …), without the brackets",
		"x ~ normal(max([0, x - a]), 1)":                                                                 "write max(a, b, …)",
		"x ~ normal(a * max([0, x - 1]), 1)":                                                             "write max(a, b, …)",
		"target += log(sum(exp([-(x - a)^2, -x^2])))":                                                    "write a + b + …",
		"x ~ normal(mean([a * x, other]), 1)":                                                            "(a + b) / 2",
		"target += log(softmax([0, a * x]))[kind]":                                                       "exp(a - log_sum_exp(a, b, …))",
		"kind ~ categorical_logit([0, a * x])":                                                           "a column for each of the categories 1 to 2",
		"param u[size(x)]; kind ~ categorical_logit([0, u, u])":                                          "write append_col",
		"[x, other] ~ multi_normal(a, [[1, 0], [0, 1]])":                                                 "write append_col",
		"target += diag_matrix([a, 1, 2])[kind, other]":                                                  "elements(",
		"x[other > 0] ~ normal(a, 1)":                                                                    "not a test",
		"target += a == 1 == x":                                                                          "join two tests with &&",
		"target += log_mix(0.5, -(x - a)^2, -x^2) + normal_lpdf(a | 0, 1)":                               "to count it once",
		"param g[3]; target += a * (g[factor(kind)] - g[factor(other * (other > 1) + 2 * (other < 2))])": "number both at once",
	} {
		_, err := bindText("param a\n"+text, rowData)
		wantError(t, text, err, want)
	}
}
