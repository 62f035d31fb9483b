package stan

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
)

// edge is a call with one odd argument, and what CmdStan makes of it: a number, or ! for a rejection. testdata/edges.py makes them.
type edge struct {
	args   []string
	result string
}

// edges returns the cases by the name of the function, which has its valid arguments after it.
func edges(t *testing.T) map[string][]edge {
	var fixture struct {
		Reals, Ints []string
		Calls       []struct{ Call, Results string }
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/edges.json"))(t), &fixture))(t)
	all := map[string][]edge{}
	for _, c := range fixture.Calls {
		valid, results := strings.Fields(c.Call)[1:], strings.Fields(c.Results)
		for k, arg := range valid {
			for _, odd := range map[bool][]string{true: fixture.Reals, false: fixture.Ints}[strings.Contains(arg, ".")] {
				if results[0] != "?" {
					all[c.Call] = append(all[c.Call], edge{slices.Concat(valid[:k], []string{odd}, valid[k+1:]), results[0]})
				}
				results = results[1:]
			}
		}
	}
	return all
}

// otherEdges are the calls at which mote does not follow CmdStan. The tests of dist and special hold its values to mpmath's.
var otherEdges = regexp.MustCompile(strings.Join([]string{
	// An infinite scale or rate is invalid in mote, and so is a skew or a bias of 0 or 1.
	`^(normal|gumbel|rayleigh|skew_normal|poisson)_l.*, Inf[,)]`, `^pareto_type_2.*, -Inf`, `^skew_double.*, [01]\)`, `^wiener.*(Inf|, [01],)`,
	// One of the two gives NaN for a limit or at a pole.
	`^(beta|lambert_w0|lgamma|trigamma|pow|log_modified_bessel_first_kind|log_\w+_factorial|poisson_log_lpmf)\(.*Inf`, `^digamma\((-1|-30|0)\)`,
	`^(chi_square|exp_mod_normal|gumbel|rayleigh)_lpdf\(-?Inf`, `^beta_proportion_lpdf\(0,`,
	// CmdStan takes the size of a negative gamma function.
	`^beta\(.*-`, `^log_\w+_factorial.*30\)`,
	// mote has an answer where CmdStan gives up.
	`^(hypergeometric|bernoulli_logit|poisson_log)_rng`, `_rng.*1e-9`, `^poisson_rng\(0`, `^neg_binomial_2_log_rng\(30`,
	`^von_mises_lc?cdf.*, 0\)`,
	// CmdStan's answer is rough or wrong.
	`^beta_(neg_)?binomial_lc?cdf.*, (1e-9|0.6|1|1.5)[,)]`, `^exp_mod_normal_lc?cdf.*, 30`, `^wiener.*1e-9`, `^neg_binomial.*lpmf.*1e-9`,
	`^uniform_lc?cdf\((1.5|30|Inf)`, `^bernoulli_lcdf\(0, 1\)`,
}, "|"))

// Each argument is a quotient of parameters, so that nothing is known of it beforehand.
func TestFunctionsHaveCmdStansDomainsAndEdges(t *testing.T) {
	for call, cases := range edges(t) {
		name, valid := strings.Fields(call)[0], strings.Fields(call)[1:]
		var args []string
		for k, arg := range valid {
			args = append(args, fmt.Sprintf(map[bool]string{true: "(x[%d] / y[%[1]d])", false: "to_int(x[%d])"}[strings.Contains(arg, ".")], k+1))
		}
		written := name + "(" + strings.Join(args, ", ") + ")"
		term := map[bool]string{true: "0", false: written}[strings.HasSuffix(name, "_rng")]
		m := bind(t, fmt.Sprintf(`parameters { vector[%d] x, y; } model { target += %s; }
			generated quantities { real result = %s, accepted = 1; }`, len(valid), term, written), "")
		b := lanes.NewBuilder(1, false)
		in := b.Read(0, 1, m.Dim())
		b.Write(1, m.Generate(b, b.NewRandom(1, 0, b.Const(0), b.Const(0)), in))
		b.Write(2, b.Scalar(b.Total(func(total *lanes.Total) { m.LogDensity(total, in) })))
		s, known := cpu.NewStepper(b.Finish()), m.data.Fork()
		known.Stream = &trace.Stream{}
		for _, c := range cases {
			point := s.Rows[0]
			for k, arg := range c.args {
				point[k], point[len(valid)+k] = must(strconv.ParseFloat(arg, 64))(t), 1
				if !numeric.Finite(point[k]) {
					point[k], point[len(valid)+k] = map[string]float64{"Inf": 1, "-Inf": -1}[arg], 0
				}
			}
			s.Step()
			known.Restart()
			err := known.Try(func() { generate(known, trace.Consts(point), known.Block) })
			what, got, rejected, density := name+"("+strings.Join(c.args, ", ")+")", s.Rows[1][0], s.Rows[1][1] != 1, s.Rows[2][0]
			want, _ := strconv.ParseFloat(strings.Replace(c.result, "-nan", "nan", 1), 64)
			switch {
			case rejected != (err != nil):
				t.Errorf("%s gives %v when compiled, and the error %v on known numbers", what, got, err)
			case otherEdges.MatchString(what):
			case rejected && term != "0" && numeric.Finite(density):
				t.Errorf("%s is invalid, and adds %v to the log-density", what, density)
			case rejected != (c.result == "!"):
				t.Errorf("%s gives %v and the error %v, and CmdStan gives %s", what, got, err, c.result)
			case strings.HasSuffix(name, "cdf") && math.Abs(math.Exp(got)-math.Exp(want)) < 1e-13: // CmdStan takes some tails from 1.
			case !rejected && term != "0" && !(gap(got, want) < 1e-9):
				t.Errorf("%s is %.12g, and CmdStan gives %s", what, got, c.result)
			}
		}
	}
}

func TestAnInvalidArgumentRejectsWhateverBecomesOfTheResult(t *testing.T) {
	for statements, want := range map[string]string{
		"target += fmax(normal_lpdf(1 | 0, s), -5);":                               "the sd of normal(mean, sd) must be positive and finite, not -1",
		"real unused = gamma_lcdf(1 | s, 1);":                                      "the shape of gamma",
		"if (poisson_lpmf(1 | s) > 0) target += 1;":                                "the rate of poisson",
		"target += 0 * exponential_lpdf(1 | s);":                                   "the rate of exponential",
		"target += log_mix(0.5, lognormal_lpdf(s | 0, 1), 0);":                     "a value of lognormal",
		"target += log_sum_exp(uniform_lpdf(0 | -0.1, s), 0);":                     "needs low below high",
		"target += fmin(0, log1p(2 * s));":                                         "the first argument of log1p must be at least -1, not -2",
		"real unused = normal_lpdf(0 | sqrt(s), 1);":                               "the mean of normal",
		"real unused = categorical_logit_lpmf(1 | [0, log(s)]');":                  "an argument of categorical_logit",
		"real unused = multi_normal_lpdf([0, 0] | [0, log(s)], [[1, 0], [0, 1]]);": "an argument of multi_normal",
		"[s * s * s / 4 + 0.25, 0.5]' ~ dirichlet([1, 1]');":                       "must sum to 1",
		"target += sort_asc([1, log(s)])[1] > 0;":                                  "each element that is sorted",
		"if (s > 2) target += fmax(normal_lpdf(1 | 0, -s), 0);":                    "",
	} {
		m := bind(t, "parameters { real s; } model { target += -s * s; "+statements+" }", "")
		for _, layout := range layouts {
			valid, _ := gradientAt(t, m, layout, []float64{1})
			invalid, _ := gradientAt(t, m, layout, []float64{-1})
			if !numeric.Finite(valid) || numeric.Finite(invalid) != (want == "") {
				t.Errorf("%s: the log-density is %v at 1, and %v at -1", statements, valid, invalid)
			}
		}
		if err := m.Explain([]float64{-1}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: the reason is %v", statements, err)
		}
	}
}

func TestChecksThatMustPassCostNothing(t *testing.T) {
	m := bind(t, `transformed data { matrix[40, 20] X = rep_matrix(0.5, 40, 20); }
		parameters { vector[20] beta; ordered[2] mu; simplex[2] w; real<lower=0> s; real<lower=0, upper=1> p; }
		model {
			vector[40] eta = X * beta;
			real lp = normal_lpdf(1 | eta, s) + student_t_lcdf(0 | 1 + s, mu[1], sqrt(s + p * p)) + poisson_lpmf(2 | exp(eta) / s);
			lp += bernoulli_lpmf(1 | (1 - p) * inv_logit(eta)) + gamma_lpdf(s | 2, pow(s, mu[2])) + dirichlet_lpdf(w | w * s) + log1m(p);
			target += lp + log_mix(w[1], normal_lpdf(1 | mu[1], s), normal_lpdf(1 | mu[2], s));
			3 ~ poisson(eta);
		}`, "")
	r := m.data.Fork()
	summands(r, r.Reset(m.Dim()), true)
	if len(r.Failures) > 0 {
		t.Errorf("%d checks are left", len(r.Failures))
	}
}
