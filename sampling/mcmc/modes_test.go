package mcmc

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

var samplers = []Sampler{NUTS, HMC, MALA, Metropolis, Gibbs}

func written(text string, data datasets.Variables) *formula.Model {
	return must(must(formula.Parse("model", text)).Bind(data))
}

func vector(n int, element func(i int) float64) datasets.Variable {
	v := datasets.Variable{Shape: []int{n}}
	for i := range n {
		v.Values = append(v.Values, element(i))
	}
	return v
}

func warnsOf(r *Result, words string) bool {
	return strings.Contains(fmt.Sprint(r.Warnings), words)
}

// wave is 40 readings of a sine of the period 1.37, at uneven times over 50 periods.
func wave() (times, readings datasets.Variable) {
	random := rand.New(rand.NewPCG(3, 4))
	times = vector(40, func(int) float64 { return 70 * random.Float64() })
	return times, vector(40, func(i int) float64 { return 1.5*math.Sin(2*math.Pi*times.Values[i]/1.37+2) + 0.4*random.NormFloat64() })
}

// waveDensity is the log-likelihood of a period and a phase, and -∞ outside their ranges.
func waveDensity() func(x []float64) float64 {
	times, readings := wave()
	return func(x []float64) (log float64) {
		if x[0] < 0.6 || x[0] > 8 || x[1] < 0 || x[1] > 2*math.Pi {
			return math.Inf(-1)
		}
		for i, t := range times.Values {
			log -= math.Pow((readings.Values[i]-1.5*math.Sin(2*math.Pi*t/x[0]+x[1]))/0.4, 2) / 2
		}
		return log
	}
}

func TestAPeriodIsFoundAmongManyFalseOnes(t *testing.T) {
	times, readings := wave()
	m := written("param 0.6 < P < 8; param 0 < phase < 2*pi; y ~ normal(1.5*sin(2*pi*time/P + phase), 0.4)", datasets.Variables{"time": times, "y": readings})
	check := func(what any, r *Result) {
		t.Helper()
		if s := r.Parameters[0]; !(math.Abs(s.Mean-1.37) < 0.002 && s.SD < 0.002) || r.Modes != nil || warnsOf(r, "missed") {
			t.Errorf("%v: got %+v and %q", what, s, r.Warnings)
		}
	}
	for seed, sampler := range samplers {
		check(sampler, sample(t, m, Options{Sampler: sampler, Seed: uint64(seed), Draws: 200}))
	}
	check("a function", sample(t, Func(names(2), waveDensity(), nil), Options{Draws: 200}))
	check("an estimate", sample(t, flat(2), Options{Likelihood: newNoisy(1, 0, waveDensity()), Warmup: 3000, Draws: 200}))
}

// normalMode is a component of a mixture, which is the same in every coordinate.
type normalMode struct{ mass, mean, sd float64 }

func mixture(dim int, modes ...normalMode) Model {
	return Program{names(dim), func(t *lanes.Total, x lanes.Array) {
		logs, top := make([]lanes.Value, len(modes)), t.Const(-math.MaxFloat64)
		for k, m := range modes {
			logs[k] = t.Add(t.Const(math.Log(m.mass)-float64(dim)*math.Log(m.sd)), t.Sum(dim, func(j lanes.Index) lanes.Value {
				return halfSquare(t.Builder, t.Mul(t.Sub(x.Get(j), t.Const(m.mean)), t.Const(1/m.sd)))
			}))
			top = t.Max(top, logs[k])
		}
		sum := t.Const(0)
		for _, log := range logs {
			sum = t.Add(sum, t.Exp(t.Sub(log, top)))
		}
		t.Term(t.Add(top, t.Log(sum)))
	}}
}

func checkModes(t *testing.T, r *Result, want ...normalMode) {
	t.Helper()
	for _, w := range want {
		if len(r.Modes) != len(want) || !warnsOf(r, "separate modes") || !slices.ContainsFunc(r.Modes, func(m Mode) bool {
			return math.Abs(m.Mass/w.mass-1) < 0.2 && math.Abs(m.Mean[0]-w.mean) < 0.4*w.sd && math.Abs(m.SD[0]/w.sd-1) < 0.3
		}) {
			t.Errorf("%s: no mode is %v in %+v; the warnings are %q", r.Sampler, w, r.Modes, r.Warnings)
		}
	}
}

func TestModesAreWeighedByMassAndNotByHeight(t *testing.T) {
	narrow, wide := normalMode{0.25, -40, 0.5}, normalMode{0.75, 900, 20} // The narrow one is 20,000 times as high.
	for _, sampler := range samplers {
		r := sample(t, mixture(3, narrow, wide), Options{Sampler: sampler, Draws: 200})
		checkModes(t, r, narrow, wide)
		// Three chains of four are in the wide mode, so here even the pooled mean is right.
		if s := r.Parameters[0]; !(s.Rhat > 1.2 && math.Abs(s.Mean-665) < 5) || len(r.Stuck) > 0 {
			t.Errorf("%s: got %+v", sampler, s)
		}
	}
	narrow.mass = 1e-4 // It is still the higher.
	r := sample(t, mixture(3, narrow, wide), Options{})
	if checkMeans(t, r.Parameters, wide.mean); r.Modes != nil || len(r.Warnings) > 0 {
		t.Errorf("a negligible mode gave %+v and %q", r.Modes, r.Warnings)
	}
}

func TestAModeTooLightForAChainIsStillReported(t *testing.T) {
	heavy, light := normalMode{0.99, 0, 1}, normalMode{0.01, 60, 1}
	r := sample(t, mixture(2, heavy, light), Options{Draws: 200})
	if checkModes(t, r, heavy, light); t.Failed() || r.Modes[0].Chains != 4 || r.Modes[1].Chains != 0 {
		t.Errorf("got %+v", r.Modes)
	}
}

func TestASpikeOnTheShoulderOfAWideModeIsReported(t *testing.T) {
	spike, slab := normalMode{0.4, 1.5, 0.005}, normalMode{0.6, -1, 2}
	// A random walk's pilot often falls into the spike, or leaves it, so that has several seeds.
	for seed, sampler := range append([]Sampler{NUTS}, slices.Repeat([]Sampler{Metropolis}, 6)...) {
		checkModes(t, sample(t, mixture(1, spike, slab), Options{Sampler: sampler, Seed: uint64(seed), Draws: 20}), spike, slab)
	}
}

func TestTwoModesAreFoundAtAnyScale(t *testing.T) {
	for power := -6; power <= 4; power++ {
		scale, mass := math.Pow10(power), 0.5+0.06*float64(power)
		left, right := normalMode{mass, -20 * scale, scale}, normalMode{1 - mass, 30 * scale, 1.5 * scale}
		checkModes(t, sample(t, mixture(1+(power+6)%5, left, right), Options{Seed: uint64(power + 6), Draws: 20}), left, right)
	}
}

func planOf(target search.Target, seed int) search.Plan {
	s := search.New(target, uint64(seed))
	return must(s.Plan(must(s.RandomStarts(DefaultChains))))
}

// From nearly every random start, the wider mode is the higher.
func TestModesJustInsideTheSmallestStartsAreFound(t *testing.T) {
	m := mixture(4, normalMode{0.3, -0.02, 0.001}, normalMode{0.7, 0.03, 0.0015})
	r := must(newRun(t.Context(), device(t, cpu.Options{}), m, Options{}.WithDefaults(m)))
	for seed := range 12 {
		target := r.target(t.Context())
		target.CheapCost = 0
		if modes := planOf(target, seed).Modes; len(modes) != 2 {
			t.Errorf("seed %d gave %d modes", seed, len(modes))
		}
	}
}

func TestNoChainStartsWhereAClimbStallsInANeck(t *testing.T) {
	m := written(centred, twelveReadings())
	r := must(newRun(t.Context(), device(t, cpu.Options{}), m, Options{Sampler: MALA}.WithDefaults(m)))
	for seed := range 30 {
		p := planOf(r.target(t.Context()), seed)
		if i := slices.IndexFunc(p.Starts, func(start search.Point) bool { return start.X[0] < -6 }); i >= 0 {
			t.Errorf("seed %d gave a start at log(tau) = %v", seed, p.Starts[i].X[0])
		}
	}
}

func TestSwitchedLabelsAndSignsAreModes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	data := datasets.Variables{"y": vector(30, func(i int) float64 { return 12 + 7*float64(i%2) + random.NormFloat64() })}
	for _, text := range []string{
		"param m[2]; m ~ normal(0, 50); target += log_mix(0.5, normal_lpdf(y | m[1], 1), normal_lpdf(y | m[2], 1))",
		"param root; param z[40]; z ~ normal(0, 1); y ~ normal(root^2, 4)",
	} {
		r := sample(t, written(text, data), Options{Draws: 200})
		if len(r.Modes) != 2 || !(r.Modes[0].Mass < 0.6 && r.Parameters[0].Rhat > 1.5) || r.Modes[1].Chains != 2 || !warnsOf(r, "near "+r.Names[Telling(r.Modes)[0]]) {
			t.Errorf("%s: got %+v and %q", text, r.Modes, r.Warnings)
		}
	}
}

// centred is a hierarchy with a funnel, whose neck is at tau = 0.
const centred = "param tau > 0; param mu; param theta[12]; tau ~ normal(0, 5); mu ~ normal(0, 9); theta ~ normal(mu, tau); y ~ normal(theta, 2)"

func twelveReadings() datasets.Variables {
	random := rand.New(rand.NewPCG(7, 8))
	return datasets.Variables{"y": vector(12, func(int) float64 { return 4 + 3*random.NormFloat64() })}
}

func TestOneModeOfAnyShapeRaisesNoAlarmAndNoChainStartsInANeck(t *testing.T) {
	for _, c := range []struct {
		text  string
		least float64 // of the first name's median
	}{
		{"param v; param x[6]; v ~ normal(0, 3); x ~ normal(0, exp(v/2))", -4},
		{centred, 0.5},
		{"param x; param z; x ~ normal(0, 1); z ~ normal(x^2, 0.5)", -1},
		{"param x; param z; target += -(sqrt(x^2 + z^2) - 4)^2 * 4", -3},
	} {
		for seed, sampler := range []Sampler{NUTS, NUTS, MALA, Metropolis} {
			r := sample(t, written(c.text, twelveReadings()), Options{Sampler: sampler, Seed: uint64(seed), Draws: 300})
			if r.Modes != nil || warnsOf(r, "peaks") || !(r.Parameters[0].Median > c.least) {
				t.Errorf("%s, %s: got %+v, %d modes and %q", c.text, sampler, r.Parameters[0], len(r.Modes), r.Warnings)
			}
		}
	}
}

// Under flat priors, a logistic curve that is infinitely steep or far off has a likelihood above 0.
func TestAPlateauOfAnImproperPosteriorGetsNoChains(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	data := datasets.Variables{"day": vector(24, func(i int) float64 { return float64(i) })}
	data["y"] = vector(24, func(i int) float64 { return 80/(1+math.Exp(6-0.5*float64(i))) + random.NormFloat64() })
	m := written("param rate; param top; param middle; param s > 0; y ~ normal(top * inv_logit(rate * (day - middle)), s)", data)
	for seed, sampler := range []Sampler{NUTS, Metropolis} {
		if r := sample(t, m, Options{Sampler: sampler, Seed: uint64(seed), Draws: 200}); !(math.Abs(r.Parameters[0].Mean-0.5) < 0.03) || r.Modes != nil {
			t.Errorf("%s: got %+v and %q", sampler, r.Parameters[0], r.Warnings)
		}
	}
	shelf := func(x []float64) float64 {
		if math.Abs(x[0]) > 20 {
			return -25
		}
		return -x[0] * x[0] / 2
	}
	warned := 0 // The search comes upon the shelf with about 19 seeds in 20.
	for seed := range uint64(8) {
		r := sample(t, Func(names(1), shelf, nil), Options{Seed: seed})
		checkMeans(t, r.Parameters, 0)
		if warnsOf(r, "levels off") {
			warned++
		}
	}
	if warned < 6 {
		t.Errorf("only %d of 8 runs warned of a high plateau", warned)
	}
}

// The usual starts are on a level floor, with no valley between them and the peak.
func TestChainsDoNotStartOnAShelfBesideAPeak(t *testing.T) {
	m := written("param x; x ~ normal(0, 5000); target += log_sum_exp(normal_lpdf(x | 90, 1), -40)", nil)
	r := sample(t, m, Options{})
	checkNormals(t, r, []float64{90}, []float64{1})
}

func TestASearchThatCannotFinishSaysSo(t *testing.T) {
	times, readings := wave()
	periodogram := func(x []float64) (log float64) { // with far more peaks than starts
		for i, t := range times.Values {
			log += 10 * readings.Values[i] * math.Sin(1e4*x[0]*t)
		}
		return log - x[0]*x[0]/2
	}
	if r := sample(t, Func(names(1), periodogram, nil), Options{Draws: 20}); !warnsOf(r, "may have been missed") {
		t.Errorf("got %q", r.Warnings)
	}
}

func TestExploringOneModeIsCheapAndLeavesTheStartsAlone(t *testing.T) {
	m := standardNormal(30)
	r := must(newRun(t.Context(), device(t, cpu.Options{}), m, Options{Warmup: DefaultWarmup}.WithDefaults(m)))
	c, _, err := r.start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	explored := r.evaluations
	usual := must(search.New(r.target(t.Context()), 0).RandomStarts(4))
	if c.retire(); 20*explored > r.evaluations || !slices.Equal(usual[3].X, c.plan.Starts[3].X) {
		t.Errorf("exploring took %d of %d evaluations, or moved a start", explored, r.evaluations)
	}
}

func TestAGivenStartIsKept(t *testing.T) {
	r := sample(t, mixture(2, normalMode{1e-9, -30, 1}, normalMode{1, 30, 1}), Options{Start: [][]float64{{-29, -29}}})
	if checkMeans(t, r.Parameters, -30, -30); r.Modes != nil {
		t.Errorf("got %+v", r.Modes)
	}
}

// A pit that is too small for the search catches a few of many chains.
func TestStrandedChainsAreWeighedAndWarmUpStartsAgain(t *testing.T) {
	const dim = 5
	pit := func(x []float64) bool { return !slices.ContainsFunc(x, func(v float64) bool { return v < 0.8 }) }
	density := func(x []float64) (log float64) {
		centre := 0.0
		if pit(x) {
			centre, log = 1.4, -300
		} else if slices.Min(x) > 0.7 {
			return math.Inf(-1) // a wall
		}
		for _, v := range x {
			log -= 200 * (v - centre) * (v - centre)
		}
		return log
	}
	gradient := func(dst, x []float64) {
		floats.ScaleTo(dst, -400, x)
		if pit(x) {
			floats.AddConst(400*1.4, dst)
		}
	}
	// About half the seeds strand none, since the search finds the pit or no chain does. The answer must be right either way.
	for _, sampler := range []Sampler{Metropolis, MALA} {
		for seed, stranded := uint64(0), 0; stranded == 0; seed++ {
			if seed == 20 {
				t.Fatalf("%s: no seed stranded a chain", sampler)
			}
			o := Options{Sampler: sampler, Seed: seed, Thin: 25, Chains: 1000, Warmup: 600, Draws: 10, Step: 0.05}
			r := sample(t, Func(names(dim), density, gradient), o)
			stranded = r.Stranded
			checkMeans(t, r.Parameters, 0)
			if r.Modes != nil || !(math.Abs(r.Parameters[0].SD/0.05-1) < 0.05) {
				t.Errorf("%s: %d chains were stranded, and gave %+v", sampler, stranded, r.Parameters[0])
			}
		}
	}
}

func TestModesAreReportedAfterAWarmUpOfAnyLength(t *testing.T) {
	m := Func(names(1), func(x []float64) float64 { return -math.Pow(math.Abs(x[0])-30, 2) / 2 }, nil)
	for _, warmup := range []int{1, 7, 25, 150} {
		for _, chains := range []int{1, 5} {
			if r := sample(t, m, Options{Warmup: warmup, Chains: chains, Draws: 50}); warmup > 100 && len(r.Modes) != 2 {
				t.Errorf("%d chains after %d iterations gave %+v", chains, warmup, r.Modes)
			}
		}
	}
}

func TestModesAreWeighedWithTheCallersMovesAndEstimates(t *testing.T) {
	left, right := normalMode{0.3, -25, 1}, normalMode{0.7, 40, 2}
	density := func(x []float64) float64 {
		return floats.LogSumExp([]float64{math.Log(0.3) - (x[0]+25)*(x[0]+25)/2, math.Log(0.35) - (x[0]-40)*(x[0]-40)/8})
	}
	checkModes(t, sample(t, Func(names(1), density, nil), Options{Warmup: 4000, Proposal: func(r *rand.Rand, from, to []float64) float64 {
		to[0] = from[0] + 3*r.NormFloat64()
		return 0
	}}), left, right)
	for _, seed := range []uint64{0, 600, 1200} { // In the last two, an optimum's estimate is very lucky.
		o := Options{Seed: seed, Warmup: 4000, Draws: 100, Likelihood: newNoisy(0.5, math.Inf(-1), density)}
		checkModes(t, sample(t, flat(1), o), left, right)
	}
}

func TestModesDoNotDependOnTheThreads(t *testing.T) {
	m, o := mixture(2, normalMode{0.3, -9, 1}, normalMode{0.7, 9, 2}), Options{Chains: 9, Warmup: 200, Draws: 20}
	want := must(Run(t.Context(), device(t, cpu.Options{Threads: 1}), m, o))
	got := must(Run(t.Context(), device(t, cpu.Options{Threads: 3}), m, o))
	if len(want.Modes) != 2 || fmt.Sprint(got.Warnings) != fmt.Sprint(want.Warnings) || !slices.Equal(got.Draws.Float64s(), want.Draws.Float64s()) {
		t.Errorf("got %+v, want %+v", got.Modes, want.Modes)
	}
}
