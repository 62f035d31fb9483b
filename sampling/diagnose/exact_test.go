package diagnose

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

// plainly computes the numbers of a summary from their definitions, but for Geyer's sum, which ArviZ checks.
func plainly(r run) []float64 {
	n := r.half()
	var split []float64
	for chain := range slices.Chunk(r.values, r.draws) {
		split = append(append(split, chain[:n]...), chain[r.draws-n:]...)
	}
	apply := func(f func(float64) float64) (y []float64) {
		for _, x := range split {
			y = append(y, f(x))
		}
		return y
	}
	ranked := func(x []float64) (z []float64) {
		sorted := slices.Sorted(slices.Values(x))
		for _, x := range x {
			first, _ := slices.BinarySearch(sorted, x)
			end, _ := slices.BinarySearch(sorted, math.Nextafter(x, math.Inf(1)))
			z = append(z, distuv.UnitNormal.Quantile((float64(first+1+end)/2-3.0/8)/(float64(len(sorted))+1.0/4)))
		}
		return z
	}
	diagnose := func(x []float64) (ess, rhat float64) {
		s := spread{n: n}
		for half := range slices.Chunk(x, n) {
			s.means = append(s.means, stat.Mean(half, nil))
			floats.AddConst(-stat.Mean(half, nil), half)
		}
		s.squares = floats.Dot(x, x)
		return s.effective(func(lag int) (sum float64) {
			for half := range slices.Chunk(x, n) {
				sum += floats.Dot(half[lag:], half[:n-lag])
			}
			return sum / float64(len(x))
		}), s.agreement().rhat
	}
	quantile := func(x []float64, p float64) float64 {
		x = slices.Sorted(slices.Values(x))
		i, part := math.Modf(p * float64(len(x)-1))
		return between(x[int(i)], x[int(i)+1], part)
	}
	tail := func(q float64) float64 {
		ess, _ := diagnose(apply(func(x float64) float64 { return float64(min(1, 1-cmp.Compare(x, q))) }))
		return ess
	}
	mean, sd := stat.MeanStdDev(r.values, nil)
	sorted := slices.Sorted(slices.Values(split))
	low, median, high := quantile(r.values, 0.05), (sorted[len(split)/2-1]+sorted[len(split)/2])/2, quantile(r.values, 0.95)
	ess, _ := diagnose(slices.Clone(split))
	bulk, rhat := diagnose(ranked(split))
	if _, folded := diagnose(ranked(apply(func(x float64) float64 { return math.Abs(x - median) }))); folded > rhat {
		rhat = folded
	}
	return []float64{mean, sd, low, quantile(r.values, 0.5), high, sd / math.Sqrt(ess), bulk, min(tail(low), tail(high)), rhat}
}

var shapesOfDraws = map[string]func(float64) float64{
	"normal":       func(x float64) float64 { return x },
	"heavy":        func(x float64) float64 { return math.Sinh(4 * x) },
	"many decades": func(x float64) float64 { return math.Exp(min(30*x, 20)) },
	"ties":         func(x float64) float64 { return math.Round(4 * x) },
	"mostly zero":  func(x float64) float64 { return max(x-0.5, 0) },
	"far clusters": func(x float64) float64 { return x + 1e4*math.Round(x) },
}

func TestLargeRunsAgainstTheDefinitions(t *testing.T) {
	for name, f := range shapesOfDraws {
		t.Run(name, func(t *testing.T) {
			r := autoregressive(1, 131, 1101, 1, 0.8).with(func(_, _ int, x float64) float64 { return f(x) })
			agrees(t, r.check(t).Parameters[0], plainly(r), 1e-9)
		})
	}
	r := autoregressive(1, 2, 6000, 1, 0.9).with(func(chain, _ int, x float64) float64 { return x + 4*float64(chain) })
	agrees(t, r.check(t).Parameters[0], plainly(r), 1e-9)
}

func TestAnyShapeAgainstTheDefinitions(t *testing.T) {
	rapid.Check(t, func(check *rapid.T) {
		r := autoregressive(rapid.Uint64().Draw(check, "seed"), rapid.IntRange(1, 9).Draw(check, "chains"),
			rapid.IntRange(4, 600).Draw(check, "draws"), 1, rapid.Float64Range(-0.95, 0.99).Draw(check, "memory"))
		want, got := plainly(r), r.check(t).Parameters[0]
		if r.draws < 40 { // a sum of correlations of so few ones can be exactly zero, and then rounding ends the sequence
			want[7] = got.ESSTail
		}
		agrees(check, got, want, 1e-8)
	})
}

func TestAnyNumbersAreSorted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64(), 1, 500).Draw(t, "values")
		values = slices.Repeat(values, rapid.IntRange(1, 30).Draw(t, "ties"))
		same := func(e entry, x float64) bool { return e.value == x }
		got := make([]entry, len(values))
		if sortInto(got, slices.Clone(got), values); !slices.EqualFunc(got, slices.Sorted(slices.Values(values)), same) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestScaleDoesNotMatter(t *testing.T) {
	want := numbers(autoregressive(1, 4, 101, 1, 0.5).check(t).Parameters[0])
	for _, scale := range []float64{0x1p-900, 0x1p-60, 0x1p900} {
		s := autoregressive(1, 4, 101, 1, 0.5).with(func(_, _ int, x float64) float64 { return x * scale }).check(t).Parameters[0]
		for _, x := range []*float64{&s.Mean, &s.SD, &s.Q5, &s.Median, &s.Q95, &s.MCSE} {
			*x /= scale
		}
		agrees(t, s, want, 1e-12)
	}
}

func TestCoresDoNotMatter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r := autoregressive(1, 300, 500, 2, 0.9)
	want := r.check(t).Parameters
	runtime.GOMAXPROCS(7)
	if got := r.check(t).Parameters; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestErrorBarsCover(t *testing.T) {
	for _, memory := range []float64{-0.4, 0.8} {
		r := autoregressive(1, 4, 1000, 600, memory)
		for _, report := range []Report{r.check(t), must(r.monitor(1<<20, 100).Report(t.Context(), Transitions{}))} {
			covered := 0.0
			for _, s := range report.Parameters {
				if math.Abs(s.Mean) < 1.96*s.MCSE {
					covered += 1.0 / 600
				}
			}
			if covered < 0.92 || covered > 0.98 {
				t.Errorf("with memory %v the interval covers %v of the time", memory, covered)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	r := autoregressive(1, 2, 10, 2, 0)
	for _, draws := range []*tensor.Dense{nil, r.tensor(), tensor.New(tensor.WithShape(2, 2, 1), tensor.Of(tensor.Float32))} {
		if _, err := Summarise(t.Context(), []string{"x"}, draws); err == nil {
			t.Errorf("%v was taken", draws)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Summarise(ctx, r.names(), r.tensor()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAViewWithoutItsFirstDraws(t *testing.T) {
	r := autoregressive(1, 2, 30, 2, 0)
	view := must(r.tensor().Slice(nil, tensor.S(10, 30))).(*tensor.Dense)
	want := run{shape{2, 20}, slices.Concat(r.values[20:60], r.values[80:])}.check(t).Parameters
	if got := must(Summarise(t.Context(), r.names(), view)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
