package stan

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// libraryCase is a statement or two in the frame of testdata/library.stan, with Stan Math's answer. testdata/library.py makes them.
type libraryCase struct {
	Free                         int
	Parameters, Jacobians, Model string
	Density                      float64
	Gradient                     map[int]float64
}

// inexact has the tolerances of what Stan finds only roughly, which the tests of dist and special hold to mpmath's
// answers; and of the solvers that take other steps than Stan's.
var inexact = map[*regexp.Regexp]float64{
	regexp.MustCompile(`(gamma|chi_square|beta_neg_binomial)_lc?cdf|gamma_q`):       2e-4,
	regexp.MustCompile(`[ _]normal_lc?cdf|ordered_probit.*ks|ks.*ordered_probit`):   1e-5,
	regexp.MustCompile(`trigamma|\(inc_beta|ode_(ckrk|adams|bdf)|integrate_1d|1e7`): 1e-7,
}

func TestLibraryAgreesWithStanMath(t *testing.T) {
	var fixture struct {
		Point         []float64
		Values, Twins string
		Cases         []libraryCase
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/library.json"))(t), &fixture))(t)
	frame, twins := string(must(os.ReadFile("testdata/library.stan"))(t)), must(json.Marshal(fixture.Point[:40]))(t)
	for k, c := range fixture.Cases {
		name := c.Parameters + c.Jacobians + c.Model
		t.Run(name, func(t *testing.T) {
			text := strings.NewReplacer(
				"//TWINS", usedLines(fixture.Twins, name), "//VALUES", usedLines(fixture.Values, name),
				"//PARAMETERS", c.Parameters, "//JACOBIANS", c.Jacobians, "//MODEL", c.Model).Replace(frame)
			m := bind(t, text, `{"dp": `+string(twins)+"}")
			want, tolerance := make([]float64, 40+c.Free), 1e-10
			for i, slope := range c.Gradient {
				want[i] = slope
			}
			for pattern, looser := range inexact {
				if pattern.MatchString(name) {
					tolerance = max(tolerance, looser)
				}
			}
			density, gradient := gradientAt(t, m, layouts[k%len(layouts)], fixture.Point[:len(want)])
			near(t, "the log-density and gradient", append([]float64{density}, gradient...), append([]float64{c.Density}, want...), tolerance)
		})
	}
}

// usedLines returns the declarations that a statement needs, since binding the rest would take most of the test's time.
func usedLines(declarations, statement string) (used string) {
	all := strings.SplitAfter(declarations, ";")
	for i := len(all) - 2; i >= 0; i-- {
		head, _, _ := strings.Cut(all[i], " = ")
		name := head[strings.LastIndex(head, " ")+1:]
		for _, word := range words.FindAllString(used+statement, -1) {
			if word == name {
				used = all[i] + used
				break
			}
		}
	}
	return used
}

var words = regexp.MustCompile(`\w+`)

// The fixtures are small. Here loops are rolled and vectorised, and must give what the same calls give on known numbers.
func TestLibraryAtLargerAndEmptySizes(t *testing.T) {
	const frame = `functions { real f(vector p, vector y, array[] int n, matrix X) { return CALL; } }
		data { vector[3] at; }
		transformed data {
			vector[70] y = 1.5 + sin(linspaced_vector(70, 1, 70)); array[70] int n = to_int(to_array_1d(y * 3));
			matrix[70, 70] X = gp_exponential_cov(to_array_1d(y), 1, 0.1);
			real known = f(at, y, n, X);
		}
		parameters { vector[3] p; }
		model { target += f(p, y, n, X) - known; }`
	for _, call := range []string{
		"gamma_lccdf(y | p[1], p[2] * y) + student_t_lcdf(y | p[3], p[1], p[2])",
		"neg_binomial_2_lccdf(n | p[1] * y, p[2]) + beta_binomial_lcdf(n | 9, p[1], p[3])",
		"skew_normal_lcdf(y | p[1], p[2], p[3]) + von_mises_lccdf(y | p[1], p[2]) + wiener_lpdf(y | p[3], 0.1, p[1], p[2])",
		"hmm_marginal(X[1:20] * p[1], rep_matrix(softmax(y[1:20] * p[2])', 20), softmax(y[21:40] * p[3]))",
		"hmm_marginal(X[1:3, 1:0], identity_matrix(3), softmax(p)) + hmm_marginal([p'], [[1]], [1]') + sum(simplex_constrain(p[1:0]))",
		"gaussian_dlm_obs_lpdf(X[1:2] | X[1:18, 1:2], diag_matrix(y[1:18] * p[1] / 2), p[2:3], X[1:18, 1:18], y[1:18], X[1:18, 1:18])",
		"multi_normal_lpdf(y | y * p[1], add_diag(X * p[2], p[3])) + log_determinant(add_diag(X[1:20, 2:21], p[3] * 9))",
		"dot_product(eigenvalues_sym(add_diag(X, y * p[1])), y) + sum(matrix_exp(X[1:18, 3:20] * -p[2]))",
		"sum(qr_thin_R(X[:, 1:18] + p[1])) + sum(sort_asc(y * p[2] - y .* y) .* y) + dirichlet_lpdf(softmax(y * p[1]) | y * p[3])",
	} {
		at := []float64{0.7, 1.3, 2.1}
		m := bind(t, strings.Replace(frame, "CALL", call, 1), `{"at": [0.7, 1.3, 2.1]}`)
		for _, layout := range layouts {
			b := lanes.NewBuilderIn(1, layout)
			gradientStep(m).Record(b)
			s := cpu.NewStepper(b.Finish())
			density := func(x []float64) float64 {
				copy(s.Rows[0], x)
				s.Step()
				return s.Rows[1][0]
			}
			want := fd.Gradient(nil, density, at, &fd.Settings{Formula: fd.Central})
			near(t, call, []float64{density(at)}, []float64{0}, 1e-9)
			near(t, call, s.Rows[2], want, 1e-6)
		}
	}
}
