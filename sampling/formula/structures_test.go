package formula

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/mcmc"
)

var someLayouts = []layout{{1, false}, {16, true}}

// checkStated compares a formula's density, less the Jacobians, with a function of the values that it reports.
func checkStated(t *testing.T, text string, data datasets.Variables, want func(v []float64) float64) {
	t.Helper()
	m, err := bindText(text, data)
	if err != nil {
		t.Fatal(err)
	}
	evaluate := evaluator(m, layouts[0])
	checkDensityIn(t, someLayouts, m.WithoutJacobian(), func(x []float64) float64 { return want(evaluate(x).report) })

	x, values := normals(1, m.Dim()), datasets.Variables{}
	rest := evaluate(x).report
	for _, p := range m.parameters {
		values[p.name.Text], rest = datasets.Variable{Shape: p.Value.Shape, Values: rest[:p.Value.Size()]}, rest[p.Value.Size():]
	}
	if back, err := m.Unconstrain(values); err != nil || !floats.EqualApprox(back, x, 1e-9) {
		t.Errorf("the values at %v are unconstrained to %v, %v", x, back, err)
	}
}

func logMultinormal(x, mean []float64, covariance mat.Symmetric) float64 {
	d, _ := distmv.NewNormal(mean, covariance, nil)
	return d.LogProb(x)
}

func logMultinomial(counts, p []float64) float64 {
	logFactorial := func(n float64) float64 { return math.Log(math.Gamma(n + 1)) }
	return logFactorial(floats.Sum(counts)) + total(len(p), func(k int) float64 { return counts[k]*math.Log(p[k]) - logFactorial(counts[k]) })
}

func TestSharesAndCounts(t *testing.T) {
	y := []float64{3, 0, 2, 1, 4, 1}
	checkStated(t, "param simplex p[3]; param simplex P[2, 3]; param b[2]; p ~ dirichlet([1, 2, 3]); P ~ dirichlet(2)\n"+
		"Y ~ multinomial(p); Y ~ multinomial(P); Y ~ multinomial_logit(append_col(0, b, 2 * b)); [2, 3] ~ categorical(p)",
		datasets.Variables{"Y": matrix(2, y...)}, func(v []float64) float64 {
			sum := distmv.NewDirichlet([]float64{1, 2, 3}, nil).LogProb(v[:3]) + math.Log(v[1]*v[2])
			for i := range 2 {
				row, counts, shares := v[3+3*i:][:3], y[3*i:][:3], []float64{1, math.Exp(v[9+i]), math.Exp(2 * v[9+i])}
				floats.Scale(1/floats.Sum(shares), shares)
				sum += distmv.NewDirichlet([]float64{2, 2, 2}, nil).LogProb(row)
				sum += logMultinomial(counts, v[:3]) + logMultinomial(counts, row) + logMultinomial(counts, shares)
			}
			return sum
		})
}

func TestRanks(t *testing.T) {
	x, y := normals(2, 40), tabulate(40, func(i int) float64 { return float64(1 + i%4) })
	for name, cdf := range map[string]func(float64) float64{"logistic": invLogit, "probit": distuv.UnitNormal.CDF} {
		checkStated(t, "param b; param ordered c[3]; y ~ ordered_"+name+"(b * x, c)", datasets.Variables{"x": vector(x...), "y": vector(y...)},
			func(v []float64) float64 {
				cuts := slices.Concat([]float64{math.Inf(-1)}, v[1:], []float64{math.Inf(1)})
				return total(40, func(i int) float64 {
					return math.Log(cdf(cuts[int(y[i])]-v[0]*x[i]) - cdf(cuts[int(y[i])-1]-v[0]*x[i]))
				})
			})
	}
}

func TestCorrelations(t *testing.T) {
	y := normals(3, 6)
	checkStated(t, "param corr_matrix R[2]; param cholesky_factor_corr L[2]; param cov_matrix S[2]; param s[2] > 0\n"+
		"R ~ lkj_corr(2); L ~ lkj_corr_cholesky(2); S ~ wishart(4, [[2, 1], [1, 3]])\n"+
		"Y ~ multi_normal(0, quad_form_diag(R, s)); Y ~ multi_normal_cholesky(s, diag_pre_multiply(s, L))",
		datasets.Variables{"Y": matrix(3, y...)}, func(v []float64) float64 {
			s := v[12:]
			scaled := func(r float64) mat.Symmetric {
				return mat.NewSymDense(2, []float64{s[0] * s[0], r * s[0] * s[1], r * s[0] * s[1], s[1] * s[1]})
			}
			lkj := func(r float64) float64 { return math.Log(0.75 * (1 - r*r)) }
			wishart, _ := distmat.NewWishart(mat.NewSymDense(2, []float64{2, 1, 1, 3}), 4, nil)
			return lkj(v[1]) + lkj(v[6]) + wishart.LogProbSym(mat.NewSymDense(2, v[8:12])) + total(3, func(i int) float64 {
				return logMultinormal(y[2*i:][:2], []float64{0, 0}, scaled(v[1])) + logMultinormal(y[2*i:][:2], s, scaled(v[6]))
			})
		})
}

func TestMatricesAndTheirRows(t *testing.T) {
	x := normals(4, 40)
	checkStated(t, "param B[2, 3] > 0; param a[3]; M = dot(X, B) + rep_rows(a, 20)\n"+
		"target += row_log_sum_exp(M) - row_max(M) * row_min(M) + row_means(M) * row_softmax(M)[:, 2]\n"+
		"target += row_sums(transpose(B))^2; target += diagonal(dot(B, transpose(B)))[2]",
		datasets.Variables{"X": matrix(20, x...)}, func(v []float64) float64 {
			return floats.Dot(v[3:6], v[3:6]) + total(3, func(j int) float64 { return (v[j] + v[3+j]) * (v[j] + v[3+j]) }) + total(20, func(i int) float64 {
				row := tabulate(3, func(j int) float64 { return x[2*i]*v[j] + x[2*i+1]*v[3+j] + v[6+j] })
				return floats.LogSumExp(row) - floats.Max(row)*floats.Min(row) + stat.Mean(row, nil)*math.Exp(row[1]-floats.LogSumExp(row))
			})
		})
	m := must(bindText("param B[2, 2]; B ~ normal(0, 1)", nil))
	if got := evaluator(m, layouts[0])([]float64{1, 2, 3, 4}).report; !slices.Equal(got, []float64{1, 3, 2, 4}) || m.Names()[1] != "B[1,2]" {
		t.Errorf("a point has a matrix by columns, but %v are %v", m.Names(), got)
	}
}

func TestCensoringAndTruncation(t *testing.T) {
	y := tabulate(30, func(i int) float64 { return 1 + float64(i%4) })
	checkStated(t, "param m; param s > 0; y ~ normal(m, s) T[0.5, ]; y ~ normal(m + 3, s) T[1, 5]; y ~ normal(-m, s) T[1, 4]\n"+
		"y ~ poisson(s) T[1, ]; target += y > 3 ? weibull_lccdf(y | s, 2) : weibull_lpdf(y | s, 2)",
		datasets.Variables{"y": vector(y...)}, func(v []float64) float64 {
			within := func(y, mean, low, high float64) float64 {
				d := distuv.Normal{Mu: mean, Sigma: v[1]}
				return d.LogProb(y) - math.Log(d.Survival(low)-d.Survival(high))
			}
			return total(30, func(i int) float64 {
				w := distuv.Weibull{K: v[1], Lambda: 2}
				life := w.LogProb(y[i])
				if y[i] > 3 {
					life = w.LogSurvival(y[i])
				}
				count := y[i]*math.Log(v[1]) - v[1] - math.Log1p(-math.Exp(-v[1]))
				return within(y[i], v[0], 0.5, math.Inf(1)) + within(y[i], v[0]+3, 1, 5) + within(y[i], -v[0], 1, 4) + count + life
			})
		})
}

func TestRecurrences(t *testing.T) {
	y := normals(5, 50)
	checkStated(t, "param a, b; param 0 < c < 1\nh[1] = 1; h[2] = c\nh[t] = 0.1 + c * h[t-2] + square(e[t-1]) / t\ne[1] = 0\n"+
		"e[t] = y[t] - a * y[t-1] - tanh(b) * e[t-1] / (1 + h[t])\ne ~ normal(0, sqrt(h))",
		datasets.Variables{"y": vector(y...)}, func(v []float64) float64 {
			h, e := []float64{1, v[2]}, []float64{0}
			for t := 1; t < 50; t++ {
				if t > 1 {
					h = append(h, 0.1+v[2]*h[t-2]+e[t-1]*e[t-1]/float64(t+1))
				}
				e = append(e, y[t]-v[0]*y[t-1]-math.Tanh(v[1])*e[t-1]/(1+h[t]))
			}
			return total(50, func(t int) float64 { return logNormal(e[t], 0, math.Sqrt(h[t])) })
		})
}

// The observations are jointly Gaussian: each is a sum of the noises so far.
func TestALinearGaussianSeriesHasItsExactLikelihood(t *testing.T) {
	const steps = 6
	y, z, u := normals(6, steps), normals(7, steps), normals(8, steps)
	y[2], z[2], z[4] = math.NaN(), math.NaN(), math.NaN()
	checkStated(t, "param r; param q > 0; state v, x; v[1] ~ normal(1, 2); x[1] = 3; v[t] ~ normal(r * (v[t-1] - 1) + u[t], q)\n"+
		"x[t] = x[t-1] + v[t] / 2; y[t] ~ normal(x[t], 0.5); z[t] ~ normal(u[t] * v[t] - r, q)",
		datasets.Variables{"y": vector(y...), "z": vector(z...), "u": vector(u...)}, func(p []float64) float64 {
			var seen, means, variances, weights []float64
			observe := func(value, offset, scale, sd float64, state []float64) {
				if !math.IsNaN(value) {
					seen, means, variances = append(seen, value), append(means, offset+scale*state[steps]), append(variances, sd*sd)
					weights = append(weights, floats.ScaleTo(make([]float64, steps), scale, state[:steps])...)
				}
			}
			v, x := make([]float64, steps+1), make([]float64, steps+1) // the weights of the noises, and then the mean
			v[0], v[steps], x[steps] = 2, 1, 3
			for t := range steps {
				if t > 0 {
					floats.Scale(p[0], v)
					v[t], v[steps] = p[1], v[steps]-p[0]+u[t]
					floats.AddScaled(x, 0.5, v)
				}
				observe(y[t], 0, 1, 0.5, x)
				observe(z[t], -p[0], u[t], p[1], v)
			}
			var covariance mat.SymDense
			covariance.SymOuterK(1, mat.NewDense(len(seen), steps, weights))
			for i, variance := range variances {
				covariance.SetSym(i, i, covariance.At(i, i)+variance)
			}
			return logMultinormal(seen, means, &covariance)
		})
}

func TestFiniteStatesAreSummedOverEveryPath(t *testing.T) {
	for _, trials := range []int{1, 4} { // few combinations, and many
		y, u := []float64{0.3, math.NaN(), 1.5}, []float64{0, 1, -1}
		checkStated(t, "param simplex P[2, 2]; param m[2], b; state z, k; z[1] ~ categorical([0.25, 0.75]); z[t] ~ categorical(P[z[t-1]])\n"+
			"k[1] ~ binomial(n, 0.5); k[t] ~ binomial(n, inv_logit(b * u[t] + k[t-1] - z[t])); y[t] ~ normal(m[z[t]] + k[t], 1)",
			datasets.Variables{"y": vector(y...), "u": vector(u...), "n": scalar(float64(trials))}, func(v []float64) float64 {
				var onward func(t, z, k int) float64
				onward = func(t, z, k int) (sum float64) {
					if t == len(y) {
						return 1
					}
					for next := range 2 * (trials + 1) {
						zt, kt := next%2, next/2
						p, chance := v[2*z+zt], invLogit(v[6]*u[t]+float64(k-zt-1))
						if t == 0 {
							p, chance = 0.25+0.5*float64(zt), 0.5
						}
						if !math.IsNaN(y[t]) {
							p *= math.Exp(logNormal(y[t], v[4+zt]+float64(kt), 1))
						}
						sum += p * distuv.Binomial{N: float64(trials), P: chance}.Prob(float64(kt)) * onward(t+1, zt, kt)
					}
					return sum
				}
				return math.Log(onward(0, 0, 0))
			})
	}
}

func TestSeveralSeriesAddUp(t *testing.T) {
	y := normals(9, 7)
	for _, text := range []string{
		"param a; state x; x[1] ~ normal(a, 2); x[t] ~ normal(a * x[t-1], 1); y[t] ~ normal(x[t] + t, 1)",
		"param a; state z; z[1] ~ bernoulli(0.2); z[t] ~ bernoulli_logit(a * z[t-1]); y[t] ~ normal(z[t] + a, 1)",
	} {
		f := must(Parse("m.mote", text))
		alone := func(y []float64) func([]float64) evaluation {
			return evaluator(must(f.Bind(datasets.Variables{"y": vector(y...)})), layouts[0])
		}
		a, b, c := alone(y[:3]), alone(y[3:4]), alone(y[4:])
		checkDensityIn(t, someLayouts, must(f.BindSeries(datasets.Variables{"y": vector(y...)}, []int{0, 3, 4, 7})),
			func(x []float64) float64 { return a(x).density + b(x).density + c(x).density })
	}
}

func TestAPredictionKeepsTheSummariesOfTheFit(t *testing.T) {
	f := must(Parse("m.mote", "g = factor(id); param a[max(g)]; a ~ normal(0, 1); report z = a[g] + (x - mean(x)) / sd(x)"))
	fitted := must(f.Bind(datasets.Variables{"id": vector(10, 20, 30), "x": vector(1, 3, 5)})).Summaries()
	m := must(f.BindPredictive(datasets.Variables{"id": vector(20), "x": vector(9)}, fitted))
	row := append([]float64{100, 200, 300}, make([]float64, len(mcmc.StatNames))...)
	got := must(mcmc.Replay(t.Context(), must(cpu.New(cpu.Options{})), m, mcmc.Block{Chains: 1, Draws: 1, Width: len(row), Values: row}, mcmc.Options{}))
	if z := got.Parameters[3].Mean; z != 203 || m.Warnings() != nil {
		t.Errorf("got %v and %v, want 203", z, m.Warnings())
	}
	_, err := f.BindPredictive(datasets.Variables{"id": vector(25), "x": vector(9)}, fitted)
	wantError(t, "a new group", err, "the fit never saw")
}

func TestPredictionsHaveTheirDistributions(t *testing.T) {
	f := must(Parse("m.mote", "param simplex p[3]; param ordered c[2]; param m\n"+
		"a ~ categorical(p); b ~ ordered_logistic(m, c); d ~ normal(m, 1) T[0, ]; e ~ multi_normal_cholesky([m, 1], [[1, 0], [2, 1]])\n"+
		"report shares = dirichlet_rng(10 * p), twice = 2 * poisson_rng(gamma_rng(3, 1))"))
	m := must(f.BindPredictive(nil, nil))
	const draws = 20_000
	row := append([]float64{0.2, 0.3, 0.5, -1, 1, 0}, make([]float64, len(mcmc.StatNames))...)
	block := mcmc.Block{Chains: 1, Draws: draws, Width: len(row), Values: slices.Repeat(row, draws)}
	got := must(mcmc.Replay(t.Context(), must(cpu.New(cpu.Options{})), m, block, mcmc.Options{})).Parameters[6:]
	want := [][2]float64{
		{2.3, math.Sqrt(0.61)}, {2, math.Sqrt(2 * invLogit(-1))}, {math.Sqrt(2 / math.Pi), math.Sqrt(1 - 2/math.Pi)}, {0, 1}, {1, math.Sqrt(5)},
		{0.2, math.Sqrt(0.16 / 11)}, {0.3, math.Sqrt(0.21 / 11)}, {0.5, math.Sqrt(0.25 / 11)}, {6, math.Sqrt(24)},
	}
	for i, w := range want {
		if s := got[i]; !(math.Abs(s.Mean-w[0]) < 4*w[1]/math.Sqrt(draws) && math.Abs(s.SD/w[1]-1) < 0.03) {
			t.Errorf("%s is %v ± %v, want %v", s.Name, s.Mean, s.SD, w)
		}
	}
}

func TestAReplicaOfCountsKeepsTheTotalOfEachRow(t *testing.T) {
	for _, family := range []string{"multinomial(p)", "multinomial_logit(log(p) + 1)", "dirichlet_multinomial(4 * p)"} {
		f := must(Parse("m.mote", "param simplex p[3]; y ~ "+family))
		m := must(f.BindPredictive(datasets.Variables{"y": {Shape: []int{2, 3}, Values: []float64{1, 2, 7, 0, 30, 0}}}, nil))
		const draws = 4000
		row := append([]float64{0.2, 0.3, 0.5}, make([]float64, len(mcmc.StatNames))...)
		block := mcmc.Block{Chains: 1, Draws: draws, Width: len(row), Values: slices.Repeat(row, draws)}
		got := must(mcmc.Replay(t.Context(), must(cpu.New(cpu.Options{})), m, block, mcmc.Options{}))
		for name, want := range map[string]float64{"y_rep[1,1]": 2, "y_rep[1,3]": 5, "y_rep[2,1]": 6, "y_rep[2,2]": 9} {
			if s := got.Parameters[slices.Index(got.Names, name)]; !(math.Abs(s.Mean-want) < 4*s.SD/math.Sqrt(draws)) {
				t.Errorf("with %s, %s is %v ± %v, want %v", family, name, s.Mean, s.SD, want)
			}
		}
	}
}

func TestMistakesInStructures(t *testing.T) {
	const series = "param a; state x; x[1] ~ normal(0, 1); "
	for text, want := range map[string]string{
		"param simplex p":                                                 "write param simplex p[K]",
		"param simplex[3] p":                                              "write param simplex x[K]",
		"param simplex p[1]":                                              "only one value",
		"param ordered c[2, 2]":                                           "takes one size",
		"param c[2]; y ~ ordered_logistic(0, c)":                          "param ordered c",
		"param ordered c[1]; y ~ ordered_logistic(0, c)":                  "y[3] is 3",
		"param p[3]; y ~ multinomial(p)":                                  "param simplex p",
		"param simplex p[3]; y / 2 ~ multinomial(p)":                      "no count",
		"param R[2, 2]; R ~ lkj_corr(1)":                                  "param corr_matrix R",
		"param a; y ~ normal(a, 1) T[2, ]":                                "y[1] is 1, which is outside",
		"param a; y ~ normal(a, 1) T[2]":                                  "two limits",
		"param a; y ~ normal(a, 1) T[4, 0]":                               "lower limit is above",
		"param a; h[t] = a * h[t-1] + y[t]":                               "h[0] at the first step",
		"param a; h[1] = 0; h[t] = a * y[t-2]":                            "y[0] at the first step",
		"param a; h[1] = 0; h[t] = a * h[t] + y[t]":                       "not known yet",
		"param a; h[1] = 0; h[t] = a * y[t+1]":                            "known by then",
		"param a; h[1] = 0; h[t] = a * h[t-1]":                            "no length",
		"param a; h[1] = 0; h[t] = a * y + y[t]":                          "one number",
		series + "x[t] ~ normal(a * x[t-1]^2, 1); y[t] ~ normal(x[t], 1)": "not linear in the states",
		series + "x[t] ~ normal(a, 1); y[t] ~ normal(0, exp(x[t]))":       "depends on a state",
		series + "x[t] ~ normal(a, 1); y[t] ~ poisson_log(x[t])":          "mote particle fit",
		series + "x[t] ~ normal(a, 1); w[t] ~ normal(x[t], 1)":            "w is not defined",
	} {
		_, err := bindText(text, datasets.Variables{"y": vector(1, 2, 3)})
		wantError(t, text, err, want)
	}
}
