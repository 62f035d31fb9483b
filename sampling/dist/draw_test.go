package dist

import (
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

var extreme = []Distribution{
	of("gamma", 0.002, 1), of("gamma", 0.002, 1e-200), of("gamma", 1, 1), of("gamma", 1e20, 1), of("inv_gamma", 0.01, 1), of("beta", 0.001, 0.002), of("beta", 0.1, 1e12),
	of("student_t", 0.02, 0, 1), of("student_t", 1e15, 0, 1), of("poisson", 0), of("poisson", 1e-3), of("poisson", 9.99), of("poisson", 10), of("poisson", 1e15),
	of("poisson", 1e25), of("binomial", 20, 0.5), of("binomial", 19, 0.5), of("binomial", 7, 1), of("binomial", 0, 0.5), of("binomial", 1e15, 0.3),
	of("binomial", 1e18, 2e-18), of("binomial", 1e18, 2e-17), of("binomial_logit", 1e13, 28), of("neg_binomial_2", 1e9, 0.01), of("neg_binomial_2", 20, 1e14),
}

// checkFit compares the share of draws below each of many quantiles with its binomial spread.
func checkFit(t *testing.T, what any, draws []float64, d Distribution) {
	t.Helper()
	sorted, n := slices.Sorted(slices.Values(draws)), float64(len(draws))
	if math.IsNaN(sorted[0]) {
		t.Fatalf("%v drew NaN", what)
	}
	us := append(floats.Span(make([]float64, 49), 0.02, 0.98), 0.0005, 0.003, 0.997, 0.9995)
	for i, x := range must(d.Quantiles(t.Context(), host, us)) {
		u := us[i]
		below, reached := float64(sort.SearchFloat64s(sorted, x))/n, float64(sort.Search(len(sorted), func(i int) bool { return sorted[i] > x }))/n
		if max(below-u, u-reached) > 4.5*math.Sqrt(u*(1-u)/n) {
			t.Errorf("%v: %v of the draws are below the quantile of %v, %v, and %v at most it", what, below, u, x, reached)
			return
		}
	}
}

// checkCounts is Pearson's test of draws of whole numbers.
func checkCounts(t *testing.T, what any, draws []float64, logDensities func(context.Context, lanes.Runner, []float64) ([]float64, error)) {
	t.Helper()
	counts := map[float64]float64{}
	for _, x := range draws {
		counts[x]++
	}
	xs := slices.Compact(slices.Sorted(slices.Values(draws)))
	statistic, cells := 0.0, 0.0
	for i, log := range must(logDensities(t.Context(), host, xs)) {
		if expected := math.Exp(log) * float64(len(draws)); expected > 10 || expected == 0 {
			miss := counts[xs[i]] - expected
			statistic, cells = statistic+miss*miss/expected, cells+1
		}
	}
	if !(statistic <= distuv.ChiSquared{K: cells + 1}.Quantile(1-1e-5)) {
		t.Errorf("%v: χ² is %v over %v cells", what, statistic, cells)
	}
}

func TestDrawsFit(t *testing.T) {
	for i, d := range slices.Concat(usual, extreme) {
		draws := must(d.Sample(t.Context(), host, uint64(i), 100_000)).Float64s()
		if checkFit(t, d, draws, d); d.Discrete && slices.Max(draws) < 1e6 {
			checkCounts(t, d, draws, d.LogDensities)
		}
	}
}

func TestHugeCountsAreTheirMeans(t *testing.T) {
	for mean, d := range map[float64]Distribution{1e40: of("poisson", 1e40), 2.5e299: of("binomial", 1e300, 0.25), inf: of("poisson_log", 800)} {
		wantAll(t, d, must(d.Sample(t.Context(), host, 1, 2)).Float64s(), []float64{mean, mean}, 0)
	}
	_, err := of("neg_binomial_2", 1e300, 1e-300).Sample(t.Context(), host, 1, 2)
	wantError(t, err, "overflow")
}

// Neighbouring lanes have unlike parameters, and so take different branches.
func TestDrawsWithParametersByLane(t *testing.T) {
	for _, pair := range [][2]Distribution{
		{of("poisson", 2), of("poisson", 500)}, {of("binomial", 9, 0.9), of("binomial", 900, 0.2)},
		{of("gamma", 0.1, 1), of("gamma", 5, 2)}, {of("neg_binomial_2", 10, 0.5), of("neg_binomial_2", 10, 50)},
	} {
		rows, _, err := sample(t.Context(), host, 1, 100_000, 2, func(b *lanes.Builder, r *lanes.Random) lanes.Array {
			c, p, row := calc{Builder: b}, pair[0].Constants(b), b.NewArray(1, 2)
			which := c.Flag(c.Below(r.Uniform(), 0.5))
			for i, other := range pair[1].Constants(b) {
				p[i] = c.Select(c.Equals(which, 1), other, p[i])
			}
			row.Put(lanes.I(0), which)
			row.Put(lanes.I(1), pair[0].Draw(b, r, p...))
			return row
		})
		if err != nil {
			t.Fatal(err)
		}
		var draws [2][]float64
		for row := range slices.Chunk(rows, 2) {
			draws[int(row[0])] = append(draws[int(row[0])], row[1])
		}
		for i, d := range pair {
			checkFit(t, d, draws[i], d)
		}
	}
}

// A hat that is too low biases draws by less than a test of fit could see.
func TestHatsCoverTheProbabilities(t *testing.T) {
	us := floats.Span(make([]float64, 4000), 1e-4, 1-1e-4)
	shortfall := func(d Distribution, hatOf func(c calc, p []value) hat) {
		logs := must(Function(func(b *lanes.Builder, u value) value {
			c, p := calc{Builder: b}, d.Constants(b)
			h := hatOf(c, p)
			x, slope := h.propose(c, u)
			return c.Add(d.LogDensity(b, x, p...), c.Sub(c.Log(slope), h.logHeight))
		}).Apply(t.Context(), host, us))
		if worst := slices.Max(logs); !(worst <= 0) {
			t.Errorf("%v passes its hat by %v", d, worst)
		}
	}
	for mean := float64(fewEvents); mean < 1e12; mean *= 1 + mean/2000 {
		shortfall(of("poisson", mean), func(c calc, p []value) hat { return c.poissonHat(p[0]) })
		for _, share := range []float64{0.5, 0.3, 1e-3} {
			n := math.Ceil(mean / share)
			shortfall(of("binomial", n, mean/n), func(c calc, p []value) hat { return c.binomialHat(p[0], c.chanceOf(p[1])) })
		}
	}
}

func TestDrawsDependOnlyOnSeedAndPlace(t *testing.T) {
	lone := must(cpu.New(cpu.Options{Threads: 1, Instructions: cpu.InstructionSets()[len(cpu.InstructionSets())-1]}))
	for _, d := range usual {
		many := must(d.Sample(t.Context(), host, 7, 40_001)).Float64s()
		for _, n := range []int{1, 303} {
			if few := must(d.Sample(t.Context(), lone, 7, n)); few.Shape()[0] != n || !slices.Equal(few.Float64s(), many[:n]) {
				t.Errorf("%v: the first %d draws differ", d, n)
			}
		}
		if slices.Equal(must(d.Sample(t.Context(), host, 8, 100)).Float64s(), many[:100]) {
			t.Errorf("%v: the seed makes no difference", d)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestInverseTransform(t *testing.T) {
	root := func(b *lanes.Builder, u value) value { return b.Sqrt(u) }
	checkFit(t, "√u", must(InverseTransform(t.Context(), host, root, 1, 100_000)).Float64s(), of("beta", 2, 1))
	_, err := InverseTransform(t.Context(), host, func(b *lanes.Builder, u value) value { return b.Sqrt(calc{Builder: b}.plus(u, -0.001)) }, 1, 100_000)
	wantError(t, err, "NaN at u = 0.000")
	_, err = InverseTransform(t.Context(), host, root, 1, 0)
	wantError(t, err, "from 1 to")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = InverseTransform(ctx, host, root, 1, 10); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after a cancellation", err)
	}
}

func BenchmarkBatches(b *testing.B) {
	const n = 1 << 17
	us := floats.Span(make([]float64, n), 0.5/n, 1-0.5/n)
	for _, d := range usual {
		for name, run := range map[string]func(){
			"draws":     func() { must(d.Sample(b.Context(), host, 0, n)) },
			"quantiles": func() { must(d.Quantiles(b.Context(), host, us)) },
		} {
			b.Run(name+"/"+d.String(), func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/number")
			})
		}
	}
}
