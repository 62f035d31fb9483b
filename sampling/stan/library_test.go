package stan

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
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
