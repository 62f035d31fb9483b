package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/graph"
)

// rowCount is beyond what is written out, and is no whole number of vectors.
const rowCount = 43

func TestDensitiesAndGradients(t *testing.T) {
	const n = rowCount
	x, y, wide, narrow := normals(1, n), normals(2, n), normals(3, n*20), normals(4, n*3)
	s := tabulate(n, func(i int) float64 { return math.Exp(x[i] / 2) })
	g := tabulate(n, func(i int) float64 { return float64(i*i%3 + i%2 + 1) })
	h := tabulate(n, func(i int) float64 { return float64(i*i%20 + 1) })
	k := tabulate(n, func(i int) float64 { return float64(i % 4) })
	gaps := tabulate(400, func(i int) float64 { return float64(i/20 - i%20) })
	data := datasets.Variables{
		"D": matrix(20, gaps...), "x": vector(x...), "y": vector(y...), "s": vector(s...), "g": vector(g...), "h": vector(h...), "k": vector(k...),
		"W": matrix(n, wide...), "X": matrix(n, narrow...), "N": scalar(n), "two": vector(2), "S": matrix(2, 2, 0.5, 0.5, 1),
	}
	exp, log := math.Exp, math.Log
	fit := func(mean func(i int) float64) float64 {
		return total(n, func(i int) float64 { return logNormal(y[i], mean(i), 1) })
	}
	multiNormal := func(x, mean []float64, covariance ...float64) float64 {
		d, _ := distmv.NewNormal(mean, mat.NewSymDense(len(x), covariance), nil)
		return d.LogProb(x)
	}
	for text, want := range map[string]func(u []float64) float64{
		"param a > 1; param b < 2; param -1 < c <= 3; target += a * b * c": func(u []float64) float64 {
			p := invLogit(u[2])
			return (1+exp(u[0]))*(2-exp(u[1]))*(4*p-1) + u[0] + u[1] + log(4*p*(1-p))
		},
		"param 0 < a; param a + 2 > b > -a; param -inf < c < inf; target += sin(b * c)": func(u []float64) float64 {
			a, p := exp(u[0]), invLogit(u[1])
			return math.Sin((p*(2*a+2)-a)*u[2]) + u[0] + log((2*a+2)*p*(1-p))
		},
		"param x < z[N] < x + s; target += -z^2": func(u []float64) float64 {
			return total(n, func(i int) float64 {
				p := invLogit(u[i])
				z := x[i] + s[i]*p
				return log(s[i]*p*(1-p)) - z*z
			})
		},
		"param a, b; param t > 0; y ~ normal(a + b * x, t)": func(u []float64) float64 {
			return u[2] + total(n, func(i int) float64 { return logNormal(y[i], u[0]+u[1]*x[i], exp(u[2])) })
		},
		"param z[N]; y ~ normal(z, s); s ~ lognormal(z[1], 2); y ~ student_t(3, z / 2, s)": func(u []float64) float64 {
			return total(n, func(i int) float64 {
				return logNormal(y[i], u[i], s[i]) + distuv.LogNormal{Mu: u[0], Sigma: 2}.LogProb(s[i]) + distuv.StudentsT{Nu: 3, Mu: u[i] / 2, Sigma: s[i]}.LogProb(y[i])
			})
		},
		"param b[cols(X)]; y ~ normal(dot(X, b), 1)": func(u []float64) float64 {
			return fit(func(i int) float64 { return floats.Dot(narrow[3*i:][:3], u) })
		},
		"param t, z[20]; eta = dot(W, t * z); y ~ normal(eta, 1); target += -mean(eta)^2": func(u []float64) float64 {
			eta := func(i int) float64 { return u[0] * floats.Dot(wide[20*i:][:20], u[1:]) }
			return fit(eta) - math.Pow(total(n, eta)/n, 2)
		},
		"param z[N]; target += sin(dot(z, X)); target += dot(z, y)": func(u []float64) float64 {
			return floats.Dot(u, y) + total(3, func(j int) float64 { return math.Sin(total(n, func(i int) float64 { return u[i] * narrow[3*i+j] })) })
		},
		"param a, b[20]; y ~ normal(dot(sin(a * W), b), 1)": func(u []float64) float64 {
			return fit(func(i int) float64 {
				return total(20, func(j int) float64 { return math.Sin(u[0]*wide[20*i+j]) * u[1+j] })
			})
		},
		"param b[two]; y ~ normal(b[1] * X[:, 1] + b[two] * X[, 3] + X[2, 3] + sum(X[4]), 1)": func(u []float64) float64 {
			return fit(func(i int) float64 {
				return u[0]*narrow[3*i] + u[1]*narrow[3*i+2] + narrow[5] + floats.Sum(narrow[9:12])
			})
		},
		"param a[max(g)], t, z[20]; y ~ normal(a[g] + (t * z)[h] + z[h][seq(1, N)], 1); target += z": func(u []float64) float64 {
			return floats.Sum(u[4:]) + fit(func(i int) float64 { return u[int(g[i])-1] + (u[3]+1)*u[3+int(h[i])] })
		},
		"param z[N]; w = exp(z / 2) + sin(z); w[2:] ~ normal(w[:N-1], 1); target += w[1] * w[N]": func(u []float64) float64 {
			w := tabulate(n, func(i int) float64 { return exp(u[i]/2) + math.Sin(u[i]) })
			return w[0]*w[n-1] + total(n-1, func(i int) float64 { return logNormal(w[i+1], w[i], 1) })
		},
		"param a, z[N-2]; y ~ normal([0, z, a] + [a, 1, a^2][g] + rep_vector(a, N), 1)": func(u []float64) float64 {
			joined, three := slices.Concat([]float64{0}, u[1:], u[:1]), []float64{u[0], 1, u[0] * u[0]}
			return fit(func(i int) float64 { return joined[i] + three[int(g[i])-1] + u[0] })
		},
		"param z[N]; target += max(z) - 2 * min(z) + prod(1 + z / 4) + sd(z) + log_sum_exp(3 * z) + softmax(z)[2] + sum(max(z, x))": func(u []float64) float64 {
			product := floats.Prod(tabulate(n, func(i int) float64 { return 1 + u[i]/4 }))
			return floats.Max(u) - 2*floats.Min(u) + product + stat.StdDev(u, nil) + floats.LogSumExp(floats.ScaleTo(make([]float64, n), 3, u)) +
				exp(u[1]-floats.LogSumExp(u)) + total(n, func(i int) float64 { return max(u[i], x[i]) })
		},
		"param z[N]; y ~ normal(cumulative_sum(z), 1); z[:2] ~ multi_normal(0, S + diag_matrix(exp(z[3:4])))": func(u []float64) float64 {
			return fit(func(i int) float64 { return floats.Sum(u[:i+1]) }) + multiNormal(u[:2], []float64{0, 0}, 2+exp(u[2]), 0.5, 0.5, 1+exp(u[3]))
		},
		"param z[20]; C = exp(-abs(D)); W ~ multi_normal(sin(z + exp(z)), C); z ~ multi_normal(1, C + diag_matrix(z^2))": func(u []float64) float64 {
			mean, c := tabulate(20, func(j int) float64 { return math.Sin(u[j] + exp(u[j])) }), tabulate(400, func(i int) float64 { return exp(-math.Abs(gaps[i])) })
			sum := total(n, func(i int) float64 { return multiNormal(wide[20*i:][:20], mean, c...) })
			for j := range 20 {
				c[21*j] += u[j] * u[j]
			}
			return sum + multiNormal(u, slices.Repeat([]float64{1}, 20), c...)
		},
		// The branches that are not taken have no finite derivative.
		"param a, z[N]; r = sqrt(z); target += z > 0 ? r : x > 0 ? a * log(x) : a; target += a < 0 ? sqrt(-a) : 0": func(u []float64) float64 {
			return total(n, func(i int) float64 {
				if z := u[i+1]; z > 0 {
					return math.Sqrt(z)
				} else if x[i] > 0 {
					return u[0] * log(x[i])
				}
				return u[0]
			})
		},
		"param a; target += ifelse(k == 0, a, lognormal_lpdf(k | a, 1))": func(u []float64) float64 {
			return total(n, func(i int) float64 {
				if k[i] == 0 {
					return u[0]
				}
				return distuv.LogNormal{Mu: u[0], Sigma: 1}.LogProb(k[i])
			})
		},
		"param a; target += poisson_log_lpmf(k | a * x); target += binomial_lpmf(k, 5, inv_logit(a))": func(u []float64) float64 {
			return total(n, func(i int) float64 {
				return distuv.Poisson{Lambda: exp(u[0] * x[i])}.LogProb(k[i]) + distuv.Binomial{N: 5, P: invLogit(u[0])}.LogProb(k[i])
			})
		},
		"param a > 0; param b > 0; s ~ gamma(a, b); inv_logit(x) ~ beta(a, a); y ~ normal(s^a, 1); (0 * k) ~ poisson(b * s)": func(u []float64) float64 {
			a, b := exp(u[0]), exp(u[1])
			return u[0] + u[1] + fit(func(i int) float64 { return math.Pow(s[i], a) }) + total(n, func(i int) float64 {
				return distuv.Gamma{Alpha: a, Beta: b}.LogProb(s[i]) + distuv.Beta{Alpha: a, Beta: a}.LogProb(invLogit(x[i])) - b*s[i]
			})
		},
		"param a; k ~ poisson_log(a * x); (x > 0) ~ bernoulli_logit(a)": func(u []float64) float64 {
			return total(n, func(i int) float64 {
				return k[i]*u[0]*x[i] - exp(u[0]*x[i]) + log(invLogit(math.Copysign(1, x[i])*u[0]))
			})
		},
		"param b[2], c[20]; p = softmax([0, b]); g ~ categorical(p); h ~ categorical_logit(c); target += categorical_lpmf(2 | p)": func(u []float64) float64 {
			b, c := []float64{0, u[0], u[1]}, u[2:]
			return b[1] - (n+1)*floats.LogSumExp(b) - n*floats.LogSumExp(c) + total(n, func(i int) float64 { return b[int(g[i])-1] + c[int(h[i])-1] })
		},
		"param z[2], m; z ~ multi_normal([m, 1], S); z ~ multi_normal(0, exp(m) * S)": func(u []float64) float64 {
			e := exp(u[2])
			return multiNormal(u[:2], []float64{u[2], 1}, 2, 0.5, 0.5, 1) + multiNormal(u[:2], []float64{0, 0}, 2*e, e/2, e/2, e)
		},
		"param m[3]; param -1 < r < 1; X ~ multi_normal(m, [[1, r, 0], [r, 2, r], [0, r, 3]])": func(u []float64) float64 {
			p := invLogit(u[3])
			r := 2*p - 1
			return log(2*p*(1-p)) + total(n, func(i int) float64 { return multiNormal(narrow[3*i:][:3], u[:3], 1, r, 0, r, 2, r, 0, r, 3) })
		},
	} {
		t.Run(text, func(t *testing.T) { checkDensity(t, must(bindText(text, data)), want) })
	}
}

func TestReportHasParametersAndThenValues(t *testing.T) {
	m := must(bindText("param a > 0; w = a * seq(1, 20); report w, a, w; param z[2]; report M = [[z], [1, 2]], c = 7; target += z * a", nil))
	names := m.Names()
	if got, want := fmt.Sprint(names[:5], names[22:]), "[a z[1] z[2] w[1] w[2]] [w[20] M[1,1] M[1,2] M[2,1] M[2,2] c]"; got != want {
		t.Errorf("got the names %s, want %s", got, want)
	}
	want := slices.Concat([]float64{2, 3, 4}, tabulate(20, func(i int) float64 { return float64(2*i + 2) }), []float64{3, 4, 1, 2, 7})
	for _, l := range layouts {
		if got := evaluator(m, l)([]float64{math.Ln2, 3, 4}).report; !floats.EqualApprox(got, want, 1e-14) {
			t.Errorf("%+v: got %v, want %v", l, got, want)
		}
	}
}

func TestOutsideTheSupportIsImpossible(t *testing.T) {
	m := must(bindText("param a; param s; 2 * a ~ exponential(1); y ~ normal(0, 2 * s)", datasets.Variables{"y": vector(normals(1, rowCount)...)}))
	for _, l := range layouts {
		for _, x := range [][]float64{{-1, 1}, {1, -1}} {
			if got := evaluator(m, l)(x).density; !math.IsInf(got, -1) {
				t.Errorf("%+v: got %v at %v, want -Inf", l, got, x)
			}
		}
	}
}

// gradientProgram finds the log-density and its gradient.
func gradientProgram(m *Model, l layout) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: l.unroll, Wide: l.wide})
	x := b.Read(0, 1, m.Dim())
	density, gradient := b.Gradient(x, func(t *lanes.Total) { m.LogDensity(t, x) })
	b.Write(1, b.Scalar(density))
	b.Write(2, gradient)
	return b.Finish()
}

// work counts the instructions that a step runs.
func work(p *lanes.Program) (count int) {
	turns := []int{1}
	for _, in := range ir.Code(p) {
		switch last := turns[len(turns)-1]; in.Op {
		case ir.OpLoop, ir.OpAcross:
			turns = append(turns, last*in.N)
		case ir.OpEnd:
			turns = turns[:len(turns)-1]
		case ir.OpNext, ir.OpCarry, ir.OpConst:
		default:
			count += last
		}
	}
	return count
}

func TestLargeModelsAreSmallPrograms(t *testing.T) {
	const n = 100_000
	positive := tabulate(n, func(i int) float64 { return float64(i%1000 + 1) })
	data := datasets.Variables{"x": vector(normals(1, n)...), "y": vector(normals(2, n)...), "X": matrix(n, normals(3, 5*n)...), "g": vector(positive...)}
	for text, perRow := range map[string]int{
		"param a, b; param s > 0; y ~ normal(a + b * x, s)":                                14,
		"param a, b; param s > 0; log(g) ~ normal(a + b * tanh(x / sd(x)), s)":             14,
		"param b[5]; param s > 0; y ~ normal(dot(X, b), s)":                                25,
		"param m, z[1000]; param t > 0; z ~ normal(0, 1); y ~ normal((m + t * z)[g], 2.5)": 15,
		// A logarithm alone takes 25 instructions, and none is left of those that data decides.
		"param a; y ~ normal(a, g)":                 12,
		"param a > 0; param b > 0; g ~ gamma(a, b)": 20,
		"param a > 0; g ~ poisson(a)":               10,
	} {
		m := must(bindText(text, data))
		for _, l := range []layout{{16, false}, {16, true}} {
			p := gradientProgram(m, l)
			code := 600
			if strings.Contains(text, "[g]") { // it has a loop for each layer
				code += 100 * graph.TallestPile
			}
			if p.Len() > code || p.Memory > 50_000 || work(p) > perRow*n+n/2 {
				t.Errorf("%s, %+v: %d instructions, %d words of memory and %d steps a row, want at most %d", text, l, p.Len(), p.Memory, work(p)/n, perRow)
			}
		}
	}
}

func TestChainsOfDefinitionsGrowInProportion(t *testing.T) {
	const depth = 40
	for _, link := range []string{"v * v + v", "v[2:] * v[:size(v) - 1]", "v > 0 ? v / 2 : v * v", "v - mean(v)", "v[seq(1, 100)] + [v[2:100], 1]"} {
		text := "param v0[100]\n"
		for i := range depth {
			text += fmt.Sprintf("v%d = %s\n", i+1, strings.NewReplacer("v", fmt.Sprint("v", i)).Replace(link))
		}
		m := must(bindText(text+fmt.Sprint("target += v", depth), nil))
		if size := gradientProgram(m, layout{16, false}).Len(); size > 150*depth {
			t.Errorf("%d definitions as %s take %d instructions", depth, link, size)
		}
	}
}

func TestAProgramHoldsItsDataOnce(t *testing.T) {
	m := must(bindText("param a; y ~ normal(a, 1); y ~ cauchy(a, 1)", datasets.Variables{"y": vector(normals(1, 1000)...)}))
	if words := len(compile(m, layout{16, false}).Tables[0]); words != 1000 {
		t.Errorf("got %d words, want 1000", words)
	}
}
