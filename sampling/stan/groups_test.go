package stan

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// Counts are merged within a group, and groups are laid out in layers. Neither may change the density.
func TestGroupedRowsKeepTheirDensity(t *testing.T) {
	const groups, trials = 40, 9
	const program = `data { int N; array[N] int g; array[N] int y; } parameters { vector[40] a; } model { for (n in 1:N) y[n] ~ %s; }`
	for statement, term := range map[string]func(y, a float64) (log, slope float64){
		"poisson_log(a[g[n]])": func(y, a float64) (float64, float64) { return y*a - math.Exp(a), y - math.Exp(a) },
		"poisson(a[g[n]]^2)":   func(y, a float64) (float64, float64) { return y*math.Log(a*a) - a*a, 2*y/a - 2*a },
		"binomial_logit(9, a[g[n]])": func(y, a float64) (float64, float64) {
			return y*a - trials*math.Log1p(math.Exp(a)), y - trials/(1+math.Exp(-a))
		},
		"normal(a[g[n]], 1)": func(y, a float64) (float64, float64) { return -(y - a) * (y - a) / 2, y - a },
		"cauchy(a[g[n]], 1)": func(y, a float64) (float64, float64) {
			return -math.Log1p((y - a) * (y - a)), 2 * (y - a) / (1 + (y-a)*(y-a))
		},
	} {
		for _, rows := range []int{groups + 20, 8 * groups} {
			random := rand.New(rand.NewPCG(1, uint64(rows)))
			point, want, g, y := make([]float64, groups), make([]float64, 1+groups), make([]int, rows), make([]int, rows)
			for j := range point {
				point[j] = random.NormFloat64()
			}
			for n, shuffled := range random.Perm(rows) {
				g[n], y[n] = 1+shuffled%groups, random.IntN(trials+1)
				log, slope := term(float64(y[n]), point[g[n]-1])
				want[0] += log
				want[g[n]] += slope
			}
			data := must(json.Marshal(map[string]any{"N": rows, "g": g, "y": y}))(t)
			m := bind(t, fmt.Sprintf(program, statement), string(data))
			for _, layout := range layouts {
				density, gradient := gradientAt(t, m, layout, point)
				near(t, statement, append([]float64{density}, gradient...), want, 1e-12)
			}
		}
	}
}
