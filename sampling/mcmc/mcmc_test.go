package mcmc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/diagnose"
)

func device(t testing.TB, o cpu.Options) lanes.Runner {
	d, err := cpu.New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func sample(t *testing.T, m Model, o Options) *Result {
	t.Helper()
	r, err := Run(t.Context(), device(t, cpu.Options{}), m, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func names(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("x[%d]", i+1))
	}
	return names
}

func halfSquare(b *lanes.Builder, z lanes.Value) lanes.Value {
	return b.Mul(b.Mul(z, z), b.Const(-0.5))
}

func standardNormal(dim int) Model {
	return Program{names(dim), func(t *lanes.Total, x lanes.Array) {
		t.Terms(dim, func(j lanes.Index) lanes.Value { return halfSquare(t.Builder, x.Get(j)) })
	}}
}

// skewed reports the log of a Gamma(2) variable and a normal one about it, beside their moments.
type skewed struct{ Program }

func newSkewed() skewed {
	return skewed{Program{names(2), func(t *lanes.Total, x lanes.Array) {
		u, v := x.Get(first), x.Get(lanes.I(1))
		t.Term(t.Sub(t.Add(u, u), t.Exp(u)))
		t.Term(halfSquare(t.Builder, t.Mul(t.MulSub(u, t.Const(10), v), t.Const(0.25))))
	}}}
}

func (skewed) Names() []string { return []string{"u", "v", "e^u", "v²", "u < -1"} }

func (skewed) Report(b *lanes.Builder, x lanes.Array) lanes.Array {
	u, v := x.Get(first), x.Get(lanes.I(1))
	return b.List(u, v, b.Exp(u), b.Mul(v, v), b.Flag(lanes.IsLess(u, b.Const(-1))))
}

func (skewed) means() []float64 {
	const eulerGamma = 0.5772156649015329
	mean, variance, cut := 1-eulerGamma, math.Pi*math.Pi/6-1, math.Exp(-1)
	return []float64{mean, 10 * mean, 2, 100*(variance+mean*mean) + 16, 1 - math.Exp(-cut)*(1+cut)}
}

func checkMeans(t *testing.T, got []diagnose.Summary, want ...float64) {
	t.Helper()
	for i, mean := range want {
		if s := got[i]; !(math.Abs(s.Mean-mean) < 4*s.MCSE) {
			t.Errorf("%s has the mean %v ± %v, and should have %v", s.Name, s.Mean, s.MCSE, mean)
		}
	}
}

// Half a million draws show a bias of a hundredth of a standard deviation.
func TestEverySamplerKeepsItsTarget(t *testing.T) {
	for _, sampler := range []Sampler{NUTS, HMC, MALA, Metropolis, Gibbs} {
		for _, metric := range []Metric{Diagonal, Dense} {
			t.Run(fmt.Sprint(sampler, " ", metric), func(t *testing.T) {
				m := newSkewed()
				r := sample(t, m, Options{Sampler: sampler, Metric: metric, Chains: 64, Warmup: 1000, Draws: 8000, Thin: 1, Seed: 1})
				if checkMeans(t, r.Parameters, m.means()...); r.Metric != metric || r.Parameters[0].ESSBulk < 8000 {
					t.Errorf("the metric is %s, with %v effective draws", r.Metric, r.Parameters[0].ESSBulk)
				}
			})
		}
	}
}

func TestWarmupReachesTheAcceptanceAskedFor(t *testing.T) {
	for _, sampler := range []Sampler{NUTS, HMC, MALA, Metropolis, Gibbs} {
		for _, aim := range []float64{0.3, 0.6, 0.95} {
			if r := sample(t, standardNormal(50), Options{Sampler: sampler, Acceptance: aim, Chains: 16, Warmup: 2000, Draws: 200, Thin: 1}); !(math.Abs(r.Acceptance-aim) < 0.05) {
				t.Errorf("%s accepts %v, and the aim was %v", sampler, r.Acceptance, aim)
			}
		}
	}
}

// A large step makes the leaves' weights unequal, so that a wrong choice among them shows.
func TestNUTSIsExactAtACoarseStep(t *testing.T) {
	m := newSkewed()
	for _, depth := range []int{1, 3, 10} {
		r := sample(t, m, Options{Warmup: NoWarmup, Step: 0.3, MaxDepth: depth, Chains: 32, Draws: 4000, Thin: 64 >> min(depth, 6), Start: [][]float64{{0.4, 4}}})
		if checkMeans(t, r.Parameters, m.means()...); depth < 10 == (r.Saturated == 0) {
			t.Errorf("depth %d: %d iterations reached the limit", depth, r.Saturated)
		}
	}
}

func TestNUTSSeesUTurnsAcrossSubtrees(t *testing.T) {
	for step := 0.05; step < 0.9; step *= 1.07 {
		deepest := 0.0
		sample(t, standardNormal(200), Options{Warmup: NoWarmup, Step: step, Chains: 8, Draws: 30, Watch: func(b Block) error {
			for row := range slices.Chunk(b.Values, b.Width) {
				deepest = max(deepest, row[200+slices.Index(StatNames, "n_leapfrog__")])
			}
			return nil
		}})
		if deepest*step > 4.5*math.Pi {
			t.Errorf("at the step %.3f a trajectory took %v steps, over two orbits", step, deepest)
		}
	}
}

// correlated is an AR(1) series of unit variance, stretched by scales from 1e-4 to 1e4.
func correlated(dim int, rho float64) (Model, []float64) {
	scales, inverses := make([]float64, dim), make([]float64, dim)
	for j := range scales {
		scales[j] = math.Pow(10, 8*float64(j)/float64(dim-1)-4)
		inverses[j] = 1 / scales[j]
	}
	return Program{names(dim), func(t *lanes.Total, x lanes.Array) {
		table := t.Param(1, dim, func(int) []float64 { return inverses })
		unit := func(j lanes.Index) lanes.Value { return t.Mul(x.Get(j), table.Get(j)) }
		t.Term(halfSquare(t.Builder, unit(first)))
		t.Terms(dim-1, func(j lanes.Index) lanes.Value {
			return halfSquare(t.Builder, t.Mul(t.MulSub(t.Const(rho), unit(j), unit(j.Plus(lanes.I(1)))), t.Const(1/math.Sqrt(1-rho*rho))))
		})
	}}, scales
}

func TestWarmupLearnsScalesAndCorrelations(t *testing.T) {
	for _, c := range []struct {
		sampler Sampler
		dim     int
		rho     float64
		metric  Metric
	}{{NUTS, 5, 0.999, Dense}, {NUTS, 40, 0.99, Dense}, {NUTS, 40, 0, Diagonal}, {NUTS, 500, 0.3, Diagonal}, {HMC, 40, 0.99, Dense}, {HMC, 500, 0.3, Diagonal}} {
		m, scales := correlated(c.dim, c.rho)
		r := sample(t, m, Options{Sampler: c.sampler})
		if r.Metric != c.metric || len(r.Warnings) > 0 || r.Evaluations > 4*2000*30 {
			t.Errorf("%v: a %s metric, %d evaluations, and the warnings %q", c, r.Metric, r.Evaluations, r.Warnings)
		}
		for j, s := range r.Parameters {
			if !(math.Abs(s.SD/scales[j]-1) < 0.12 && math.Abs(s.Mean) < 5*s.MCSE) {
				t.Errorf("%v: %s is %v ± %v, and should be 0 ± %v", c, s.Name, s.Mean, s.SD, scales[j])
			}
		}
	}
}

func TestWarmupFindsAScaleFarFromTheStart(t *testing.T) {
	for _, scale := range []float64{1e-14, 1e-10, 1e12} {
		for _, dim := range []int{2, 300} {
			m := Program{names(dim), func(t *lanes.Total, x lanes.Array) {
				t.Term(halfSquare(t.Builder, t.MulAdd(x.Get(first), t.Const(1/scale), t.Const(-10))))
				standardNormal(dim-1).LogDensity(t, part(x, 1, dim-1))
			}}
			r := sample(t, m, Options{})
			if checkMeans(t, r.Parameters, 10*scale, 0); len(r.Warnings) > 0 {
				t.Errorf("scale %v, %d dimensions: %q", scale, dim, r.Warnings)
			}
		}
	}
}

func TestChEESLearnsTheLengthOfTheWidestDirection(t *testing.T) {
	m, _ := correlated(30, 0.95) // with a diagonal metric, the widest direction is some 20 times the narrowest
	hmc, mala := sample(t, m, Options{Sampler: HMC, Metric: Diagonal, Chains: 64}), sample(t, m, Options{Sampler: MALA, Metric: Diagonal, Chains: 64, Warmup: 1000, Thin: 1})
	each := func(r *Result) float64 { return r.Parameters[15].ESSBulk / float64(r.Evaluations) }
	if hmc.Parameters[15].ESSBulk < 0.3*64_000 || !(each(hmc) > 3*each(mala)) {
		t.Errorf("HMC has %v effective draws, %v an evaluation, and MALA %v", hmc.Parameters[15].ESSBulk, each(hmc), each(mala))
	}
}

// gamma3 is NaN for a negative x.
func gamma3(x []float64) float64 { return 2*math.Log(x[0]) - x[0] }

func TestPlainFunctionsAndTheEdgeOfTheSupport(t *testing.T) {
	slope := func(dst, x []float64) { dst[0] = 2/x[0] - 1 }
	for _, sampler := range []Sampler{NUTS, HMC, MALA, Metropolis, Gibbs} {
		r := sample(t, Func(names(1), gamma3, slope), Options{Sampler: sampler, Chains: 8, Draws: 4000, Thin: 1})
		if checkMeans(t, r.Parameters, 3); slices.Min(r.Draws.Float64s()) <= 0 {
			t.Errorf("%s left the support", sampler)
		}
	}
	if r := sample(t, Func(names(1), gamma3, nil), Options{}); r.Sampler != Metropolis {
		t.Errorf("without a gradient the sampler is %s", r.Sampler)
	}
}

func TestAnAsymmetricProposalGetsItsHastingsRatio(t *testing.T) {
	r := sample(t, Func(names(1), gamma3, nil), Options{Draws: 10_000, Proposal: func(r *rand.Rand, from, to []float64) float64 {
		to[0] = from[0] * math.Exp(r.NormFloat64())
		return math.Log(to[0] / from[0])
	}})
	checkMeans(t, r.Parameters, 3) // it would be 2 without
}

func TestGibbsWithTheCallersConditionals(t *testing.T) {
	const rho = 0.8
	given := func(i int) func(*rand.Rand, []float64) {
		return func(r *rand.Rand, x []float64) { x[i] = 1 + rho*(x[1-i]-1) + math.Sqrt(1-rho*rho)*r.NormFloat64() }
	}
	m := Func(names(2), func(x []float64) float64 {
		u, v := x[0]-1, x[1]-1
		return -(u*u - 2*rho*u*v + v*v) / (2 * (1 - rho*rho))
	}, nil)
	r := sample(t, m, Options{Draws: 10_000, Conditionals: []func(*rand.Rand, []float64){given(0), given(1)}})
	checkMeans(t, r.Parameters, 1, 1)
	// A coordinate is AR(1) with the coefficient ρ².
	if s, want := r.Parameters[0], 40_000*(1-rho*rho)/(1+rho*rho); !(math.Abs(s.SD-1) < 0.03 && math.Abs(s.ESSBulk/want-1) < 0.15) || r.Acceptance != 1 {
		t.Errorf("got %+v, want %v effective draws", s, want)
	}
}

func TestTroubleIsReportedInWords(t *testing.T) {
	modes := Func(names(1), func(x []float64) float64 { return -math.Pow(math.Abs(x[0])-30, 2) / 2 },
		func(dst, x []float64) { dst[0] = math.Copysign(1, x[0]) * (30 - math.Abs(x[0])) })
	funnel := Program{names(10), func(t *lanes.Total, x lanes.Array) {
		v := x.Get(first)
		t.Term(t.MulAdd(v, t.Const(-4.5), halfSquare(t.Builder, t.Mul(v, t.Const(1.0/3)))))
		t.Terms(9, func(j lanes.Index) lanes.Value {
			return t.Mul(halfSquare(t.Builder, x.Get(j.Plus(lanes.I(1)))), t.Exp(t.Neg(v)))
		})
	}}
	for _, c := range []struct {
		model   Model
		options Options
		want    string
	}{
		{modes, Options{Start: [][]float64{{-1}, {1}, {-40}, {40}}}, "R-hat"},
		{funnel, Options{Chains: 16}, "diverge"},
		{standardNormal(3), Options{Sampler: Metropolis, Warmup: NoWarmup, Step: 1e9}, "stuck"},
		{Func(names(1), func([]float64) float64 { return 0 }, nil), Options{}, "R-hat"}, // improper
	} {
		if r := sample(t, c.model, c.options); !warnsOf(r, c.want) {
			t.Errorf("the warnings %q say nothing of %q", r.Warnings, c.want)
		}
	}
}

func TestBadRunsAreRefused(t *testing.T) {
	nowhere, normal := Func(names(1), func([]float64) float64 { return math.NaN() }, nil), standardNormal(2)
	for _, c := range []struct {
		model   Model
		options Options
		want    string
	}{
		{nowhere, Options{}, "the chains cannot start"},
		{Func(names(1), gamma3, nil), Options{Start: [][]float64{{1}, {1}, {-1}, {1}}}, "chain 3 cannot start"},
		{nowhere, Options{Sampler: NUTS}, "needs a gradient"},
		{standardNormal(0), Options{}, "no parameter"},
		{normal, Options{Sampler: "slice"}, "Sampler"},
		{normal, Options{Chains: -1}, "Chains"},
		{normal, Options{Acceptance: 1}, "Acceptance"},
		{normal, Options{Step: math.NaN()}, "Step"},
		{normal, Options{Start: [][]float64{{1}}}, "2 coordinates"},
		{normal, Options{Chains: 1 << 20, Draws: 1 << 30}, "keeping the draws"},
		{normal, Options{Watch: func(Block) error { return errors.New("disk full") }}, "disk full"},
	} {
		if _, err := Run(t.Context(), device(t, cpu.Options{}), c.model, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Run(ctx, device(t, cpu.Options{}), normal, Options{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gave %v", err)
	}
}

func TestDrawsDependOnlyOnTheSeedAndTheChain(t *testing.T) {
	m := newSkewed()
	for _, sampler := range []Sampler{NUTS, HMC, MALA, Metropolis, Gibbs} {
		o := Options{Sampler: sampler, Chains: 11, Warmup: 57, Draws: 20, Thin: 1, Seed: 5}
		want := sample(t, m, o)
		for i, set := range cpu.InstructionSets() {
			got, err := Run(t.Context(), device(t, cpu.Options{Instructions: set, Threads: 1 + 2*i}), m, o)
			if err != nil || !slices.Equal(got.Draws.Float64s(), want.Draws.Float64s()) {
				t.Errorf("%s on %s: other draws, or %v", sampler, set, err)
			}
		}
		// Without pooling, a chain is the same among any others, and thinning only drops draws.
		o.Warmup = NoWarmup
		all := sample(t, m, o).Draws.Float64s()
		o.Chains, o.Draws, o.Thin = 2, 10, 2
		for i, v := range sample(t, m, o).Draws.Float64s() {
			if v != all[(2*(i/5)+1)*5+i%5] {
				t.Fatalf("%s: value %d differs", sampler, i)
			}
		}
	}
}

func TestASummaryNeedsNoDraws(t *testing.T) {
	last := 0
	kept := sample(t, standardNormal(3), Options{Thin: 3, Warmup: 131})
	bare := sample(t, standardNormal(3), Options{Thin: 3, Warmup: 131, Discard: true, Progress: func(done, total int) { last = done - total }})
	if bare.Draws != nil || !slices.Equal(bare.Parameters, kept.Parameters) || bare.Count != 4*3000 || last != 0 {
		t.Errorf("got %+v, want %+v; progress ended %d from the end", bare.Report, kept.Report, last)
	}
}

func TestEverySamplerConvergesWithItsDefaults(t *testing.T) {
	m, scales := correlated(8, 0.9)
	for _, sampler := range []Sampler{MALA, Metropolis, Gibbs} {
		checkNormals(t, sample(t, m, Options{Sampler: sampler}), make([]float64, 8), scales)
	}
}

func TestWhatIsNotDefinedIsNullInJSON(t *testing.T) {
	r := sample(t, standardNormal(1), Options{Warmup: NoWarmup, Draws: 1})
	for _, c := range []struct {
		value any
		want  string
	}{
		{r, `"Rhat":null.*"BFMI":\[null.*"Warnings":.*"Sampler":"nuts"`}, {r.Report, `"Rhat":null.*"Warnings":`}, {r.Parameters[0], `"Name":"x.*"MCSE":null`},
		{r.Transitions, `"BFMI":\[null`}, {Mode{Mean: []float64{math.Inf(1)}}, `"Mean":\[null\]`},
	} {
		if text, err := json.Marshal(c.value); err != nil || !regexp.MustCompile(c.want).Match(text) {
			t.Errorf("got %s, %v", text, err)
		}
	}
}
