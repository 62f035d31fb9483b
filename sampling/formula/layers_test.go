package formula

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
)

func TestGroupedRowsAreSummedInLayers(t *testing.T) {
	const n, groups = fewestLayered + 37, 23
	x, y, design := normals(1, n), normals(2, n), normals(3, 2*n)
	h := tabulate(n, func(i int) float64 { return float64(i*7%5 + 1) })
	// The sizes are uneven, and the last group is empty. In the second, one pile alone is tall.
	uneven := tabulate(n, func(i int) float64 { return min(math.Floor(math.Exp(x[i]))+1, groups-1) })
	single := tabulate(n, func(i int) float64 { return float64(max(i-11, 0)/5 + 1) })
	fit := func(mean func(i int) float64) float64 {
		return total(n, func(i int) float64 { return logNormal(y[i], mean(i), 1) })
	}
	at := func(u, g []float64, i int) float64 { return u[int(g[i])-1] }
	data := datasets.Variables{"x": vector(x...), "y": vector(y...), "g": vector(uneven...), "h": vector(h...), "s": vector(single...), "X": matrix(n, design...)}
	for _, c := range []struct {
		text    string
		layered bool
		effects int
		want    func(u []float64) float64
	}{
		{"param a[23], c[5], b[2]; y ~ normal(a[g] + sin(a)[g] * x + c[h] + dot(X, b), 1)", true, groups, func(u []float64) float64 {
			return fit(func(i int) float64 {
				return at(u, uneven, i) + math.Sin(at(u, uneven, i))*x[i] + at(u[groups:], h, i) + floats.Dot(design[2*i:][:2], u[groups+5:])
			})
		}},
		{"param a[23], t; y ~ normal(x > 0 ? a[g] : t * mean(a[g]), 1)", true, groups, func(u []float64) float64 {
			mean := total(n, func(i int) float64 { return at(u, uneven, i) }) / n
			return fit(func(i int) float64 {
				if x[i] > 0 {
					return at(u, uneven, i)
				}
				return u[groups] * mean
			})
		}},
		{"param a[max(s)]; y ~ normal(a[s] + dot(X, a[:2]), 1)", true, int(floats.Max(single)), func(u []float64) float64 {
			return fit(func(i int) float64 { return at(u, single, i) + floats.Dot(design[2*i:][:2], u[:2]) })
		}},
		{"param a[23]; y[2:] ~ normal(a[g[2:]] + (a[g] * x)[2:], 1)", false, groups, func(u []float64) float64 {
			mean := func(i int) float64 { return at(u, uneven, i) * (1 + x[i]) }
			return fit(mean) - logNormal(y[0], mean(0), 1)
		}},
	} {
		m := must(bindText(c.text+"; target += -sum(a^2)", data))
		if len(m.summands) > 2 != c.layered {
			t.Errorf("%s has %d summands", c.text, len(m.summands))
		}
		checkDensityIn(t, []layout{{16, false}, {16, true}}, m, func(u []float64) float64 {
			a := u[:c.effects]
			return c.want(u) - floats.Dot(a, a)
		})
	}
}
