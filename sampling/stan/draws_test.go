package stan

import (
	"math"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// Each draw's mean is known. The draws of one number are held to their quantiles in package dist.
func TestDrawsOfVectorsAndMatricesHaveTheirMeans(t *testing.T) {
	const draws = 4000
	cases := [][2]string{
		{"dirichlet_rng(th * 9)", "th"},
		{"square(dirichlet_rng(th))", "th .* (th + 1) / 2"},
		{"to_vector(multinomial_rng(th, 40))", "40 * th"},
		{"to_vector(multinomial_logit_rng(log(th) + 3, 7))", "7 * th"},
		{"to_vector(dirichlet_multinomial_rng(th * 2, 7))", "7 * th"},
		{"one_hot_vector(3, categorical_rng(th))", "th"},
		{"one_hot_vector(3, categorical_logit_rng(log(th)))", "th"},
		{"one_hot_vector(3, ordered_logistic_rng(1, logit([0.2, 0.5]') + 1))", "th"},
		{"one_hot_vector(3, ordered_probit_rng(1, inv_Phi([0.2, 0.5]') + 1))", "th"},
		{"to_vector(bernoulli_logit_glm_rng(S, th, th))", "inv_logit(th + S * th)"},
		{"outer(multi_normal_rng(th, S) - th)", "S"},
		{"outer(multi_normal_cholesky_rng({th, -th}, L)[2] + th)", "S"},
		{"outer(multi_student_t_rng(12, th, S) - th)", "S * 1.2"},
		{"wishart_rng(5, S)", "5 * S"},
		{"tcrossprod(wishart_cholesky_rng(5, L))", "5 * S"},
		{"inv_wishart_rng(14, S)", "S / 10"},
		{"inverse(tcrossprod(inv_wishart_cholesky_rng(4, L)))", "4 * inverse(S)"},
		{"square(lkj_corr_rng(3, 2))", "add_diag(rep_matrix(1.0 / 6, 3, 3), 5.0 / 6)"},
		{"square(tcrossprod(lkj_corr_cholesky_rng(3, 0.5)))", "add_diag(rep_matrix(1.0 / 3, 3, 3), 2.0 / 3)"},
		{"to_vector(hmm_latent_rng(S, P, th))", "hmm_hidden_state_prob(S, P, th)' * [1, 2, 3]'"},
	}
	var gaps []string
	for _, c := range cases {
		gaps = append(gaps, "head(append_row(to_vector("+c[0]+") - to_vector("+c[1]+"), rep_vector(0, 9)), 9)")
	}
	m := bind(t, `functions { matrix outer(vector x) { return x * x'; } }
		transformed data {
			vector[3] th = [0.2, 0.3, 0.5]'; matrix[3, 3] L = [[1, 0, 0], [0.5, 2, 0], [-1, 0.3, 0.7]], S = L * L';
			matrix[3, 3] P = [[0.8, 0.2, 0], [0.1, 0.6, 0.3], [0.5, 0, 0.5]];
		}
		parameters { real x; }
		generated quantities { array[20] vector[9] gaps = {`+strings.Join(gaps, ",\n")+"}; }", "")
	b := lanes.NewBuilder(1, false)
	in := b.Read(0, 1, 1)
	b.Write(1, m.Generate(b, b.NewRandom(1, 0, in.Get(lanes.I(0)), b.Const(0)), m.Report(b, in)))
	s, names := cpu.NewStepper(b.Finish()), m.GeneratedNames()
	sums, squares := make([]float64, len(names)), make([]float64, len(names))
	for i := range draws {
		s.Rows[0][0] = float64(i)
		s.Step()
		for k, x := range s.Rows[1][:len(names)] {
			sums[k], squares[k] = sums[k]+x, squares[k]+x*x
		}
	}
	for k, name := range names {
		if !(math.Abs(sums[k]) <= 4.5*math.Sqrt(squares[k])+1e-9) {
			t.Errorf("%s has the mean %v, and the mean square %v", name, sums[k]/draws, squares[k]/draws)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for call, want := range map[string]string{
		"normal_lpdf(0 | 0, -1)":                                 "the sd of normal(mean, sd) must be positive",
		"poisson_lpmf(-1 | 1)":                                   "a value of poisson must be a whole number of at least 0",
		"binomial_lpmf(5 | 3, 0.5)":                              "cannot give 5 successes in 3 trials",
		"uniform_rng(2, 1)":                                      "needs low below high",
		"normal_lpdf([1, 2] | [1, 2, 3], 1)":                     "must be equal",
		"categorical_lpmf(1 | [0.5, 1]')":                        "must sum to 1, not 1.5",
		"categorical_lpmf(3 | [0.5, 0.5]')":                      "the category is 3, and must be from 1 to 2",
		"ordered_logistic_lpmf(1 | 0, [1, 0]')":                  "cutpoints must rise",
		"multi_normal_lpdf([0, 0] | [0, 0], [[1, 2], [2, 1]])":   "positive definite",
		"multi_normal_lpdf([0, 0] | [0, 0], [[1, 0.5], [0, 1]])": "symmetric",
		"multi_normal_lpdf([0, 0] | [0, 0], [[1]])":              "does not fit",
		"wishart_lpdf([[1, 0], [0, 1]] | 1, [[1, 0], [0, 1]])":   "must be above 1",
		"sum(csr_to_dense_matrix(1, 1, [1]', {2}, {1, 2}))":      "a column of a sparse matrix is 2",
		"ode_rk45(f, [1]', 0, {2.0})[1, 1]":                      "the ODE solver failed",
		"ode_bdf(f, [1]', 0, {2.0})[1, 1]":                       "the ODE solver failed",
		"ode_rk45(f, [1]', 0, {0.5, 0.2})[1, 1]":                 "must be in order",
		"solve_newton(g, [1]')[1]":                               "found no root",
		"mean(rep_vector(0, 0))":                                 "no mean",
		"bessel_first_kind(0, 1)":                                "not supported",
	} {
		p, err := Parse("m.stan", `functions { vector f(real t, vector y) { return y .* y; } vector g(vector y) { return y .* y + 1; } }
			transformed data { real y = `+call+"; } parameters { real x; }")
		if err == nil {
			_, err = p.Bind(t.Context(), nil, Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", call, err, want)
		}
	}
}

func TestAMixtureDoesNotHideABadParameter(t *testing.T) {
	m := bind(t, "parameters { real s; } model { target += log_mix(0.5, normal_lpdf(1 | 0, s), normal_lpdf(1 | 0, 1)); }", "")
	if density, _ := gradientAt(t, m, layouts[0], []float64{-1}); density > math.Inf(-1) {
		t.Errorf("a negative sd gives the log-density %v", density)
	}
}
