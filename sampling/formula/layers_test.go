package formula

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/sampling/internal/graph"
)

func TestGroupedRowsAreSummedInLayers(t *testing.T) {
	const n, groups = graph.FewestLayered + 37, 23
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

func TestLayersAddNoCodeAndBoundedMemoryAsRowsGrow(t *testing.T) {
	const groups, most = 100, 600 + 100*graph.TallestPile
	for _, n := range []int{graph.FewestLayered, 100_003, 1_600_000} {
		g := vector(tabulate(n, func(i int) float64 { return float64(i%groups + 1) })...)
		m := must(bindText("param a[100]; target += sin(a)[g] * g", datasets.Variables{"g": g}))
		if p := gradientProgram(m, layout{16, true}); len(m.summands) != graph.TallestPile || p.Len() > most || p.Memory > n/8+50*groups {
			t.Errorf("%d rows: %d summands, %d instructions and %d words of memory", n, len(m.summands), p.Len(), p.Memory)
		}
	}
}

// Groups are of any skew, some are empty, and the rows are summed whole and in parts.
func TestLayersOfAnyShapeAndTheirParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, groups := graph.FewestLayered+rapid.IntRange(0, 70).Draw(t, "more"), rapid.SampledFrom([]int{1, 2, 9, 17, 300, 900}).Draw(t, "groups")
		skew, cols := rapid.Float64Range(0.2, 9).Draw(t, "skew"), rapid.SampledFrom([]int{1, 3, 19}).Draw(t, "columns")
		x, y, design := normals(rapid.Uint64().Draw(t, "seed"), n), normals(2, n), normals(3, n*cols)
		g := tabulate(n, func(i int) float64 { return 1 + math.Floor(float64(groups)*math.Pow(invLogit(x[i]), skew)) })
		data := datasets.Variables{"x": vector(x...), "y": vector(y...), "g": vector(g...), "X": matrix(n, design...), "G": scalar(float64(groups))}
		m := must(bindText("param a[G], b[cols(X)]; target += -(y - a[g] * (x > 0 ? a[g] : x) - dot(X, b))^2 / 2; target += a", data))
		u := normals(4, m.Dim())
		want := make([]float64, 1+len(u))
		want[0] = floats.Sum(u[:groups])
		floats.AddConst(1, want[1:][:groups])
		for i, group := range g {
			a, row := u[int(group)-1], design[i*cols:][:cols]
			mean, slope := a*x[i], x[i]
			if x[i] > 0 {
				mean, slope = a*a, 2*a
			}
			miss := y[i] - mean - floats.Dot(row, u[groups:])
			want[0], want[int(group)] = want[0]-miss*miss/2, want[int(group)]+miss*slope
			floats.AddScaled(want[1+groups:], miss, row)
		}
		got := inParts(m, layout{16, rapid.Bool().Draw(t, "wide")}, rapid.IntRange(1, 3).Draw(t, "parts"), u)
		if !slices.EqualFunc(got, want, func(got, want float64) bool { return near(got, want, 1e-10) }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
