package diagnose

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/advice"
)

func says(report Report, words string) bool {
	return slices.ContainsFunc(report.Warnings, func(w advice.Warning) bool { return strings.Contains(w.Error(), words) })
}

func TestGoodRunsGetNoWarning(t *testing.T) {
	random, last := rand.New(rand.NewPCG(1, 1)), 0.0
	for name, r := range map[string]run{
		"a thousand names":          autoregressive(1, 4, 1000, 1000, 0.6),
		"ten thousand short chains": autoregressive(1, 10_000, 20, 5, 0.5),
		"many slow chains":          autoregressive(1, 256, 1000, 10, 0.95),
		"many names and chains":     autoregressive(1, 64, 100, 400, 0.5),
		"one chain":                 autoregressive(1, 1, 1000, 10, 0.2),
		"short chains that reject": autoregressive(1, 10_000, 30, 1, 0).with(func(_, draw int, x float64) float64 {
			if draw == 0 || random.Float64() < 0.25 {
				last = x
			}
			return last
		}),
	} {
		for _, report := range []Report{r.check(t), r.sketchedOrExact(t)} {
			if report.Warnings != nil {
				t.Errorf("%s: %q", name, report.Warnings)
			}
		}
	}
}

func (r run) sketchedOrExact(t *testing.T) Report {
	return must(r.monitor(8*tight, 37).Report(t.Context(), Transitions{}))
}

func TestBadRunsAreNamedExactlyOrSketched(t *testing.T) {
	only := func(bad int, f func(draw int, x float64) float64) func(int, int, float64) float64 {
		return func(chain, draw int, x float64) float64 {
			if chain != bad {
				return x
			}
			return f(draw, x)
		}
	}
	few, many := shape{4, 20_000}, shape{2000, 60}
	for name, c := range map[string]struct {
		shape
		change func(chain, draw int, x float64) float64
		words  string
	}{
		"shifted":        {few, only(3, func(_ int, x float64) float64 { return x + 0.5 }), "disagree about x[1]: R-hat reaches 1.02"},
		"wider":          {few, only(3, func(_ int, x float64) float64 { return 2 * x }), "disagree"},
		"leaves late":    {few, only(2, func(draw int, x float64) float64 { return x + 9*float64(draw/15_000) }), "disagree"},
		"all leave":      {few, func(chain, draw int, x float64) float64 { return x + float64(min(1, draw/9000)*(50+9*chain)) }, "several modes"},
		"stuck":          {few, only(1, func(int, float64) float64 { return 0.1 }), "Chain 2 is stuck"},
		"NaN":            {few, only(3, func(draw int, x float64) float64 { return x + math.Sqrt(float64(19_998-draw)) }), "NaN or infinite"},
		"infinite":       {few, only(3, func(draw int, x float64) float64 { return x + 1/float64(19_999-draw) }), "NaN or infinite"},
		"modes of many":  {many, func(chain, _ int, x float64) float64 { return x + float64(chain%2*20) }, "several modes"},
		"near modes":     {many, func(chain, _ int, x float64) float64 { return x + float64(chain%2)/2 }, "disagree"},
		"drift of many":  {many, func(_, draw int, x float64) float64 { return x + float64(draw)/100 }, "disagree"},
		"stray of many":  {many, only(1999, func(_ int, x float64) float64 { return x + 20 }), "1 chain of 2000 stayed far"},
		"stuck of many":  {many, only(1999, func(int, float64) float64 { return 0.1 }), "Chain 2000 is stuck"},
		"all are stuck":  {many, func(chain, _ int, _ float64) float64 { return float64(chain) }, "Every chain is stuck"},
		"stuck together": {few, func(int, int, float64) float64 { return 1 }, "Every chain is stuck"},
	} {
		r := autoregressive(1, c.chains, c.draws, 1, 0.3).with(c.change)
		for _, report := range []Report{r.check(t), r.sketched(t)} {
			if !says(report, c.words) {
				t.Errorf("%s: got %q", name, report.Warnings)
			}
			if s := report.Parameters[0]; says(report, "stuck") && name != "stuck of many" && !math.IsNaN(s.ESSBulk) {
				t.Errorf("%s: got %+v", name, s)
			}
		}
	}
}

func TestOneBadNameAmongAThousand(t *testing.T) {
	r := autoregressive(1, 4, 1000, 1000, 0.3)
	for draw := range r.draws {
		r.values[draw*1000+6] += 0.6
	}
	if report := r.check(t); !says(report, "disagree about x[7]:") {
		t.Error(report.Warnings)
	}
}

func TestAConstantIsNoAlarm(t *testing.T) {
	r := autoregressive(1, 4, 10_000, 3, 0)
	for row := range slices.Chunk(r.values, 3) {
		p := 1 / (1 + math.Exp(row[0]))
		row[1], row[2] = 0.1, p/3+(1-p)/3
	}
	for _, report := range []Report{r.check(t), r.sketched(t)} {
		nan := math.NaN()
		for i, x := range []float64{0.1, 1.0 / 3} {
			agrees(t, report.Parameters[i+1], []float64{x, 0, x, x, x, 0, nan, nan, nan}, 1e-15)
		}
		if report.Warnings != nil {
			t.Error(report.Warnings)
		}
	}
}

func TestWarningsStayShort(t *testing.T) {
	report := autoregressive(1, 4, 50, 1000, 0.99).check(t)
	if len(report.Warnings) != 2 || len(fmt.Sprint(report.Warnings)) > 500 || !says(report, "and 997 more is low") {
		t.Error(report.Warnings)
	}
	if report := autoregressive(1, 4, 5, 1, 0).check(t); len(report.Warnings) != 1 || !says(report, "too short") {
		t.Error(report.Warnings)
	}
}

func TestTransitions(t *testing.T) {
	r := autoregressive(1, 4, 1000, 1, 0)
	for words, transitions := range map[string]Transitions{
		"80 of 4000 transitions (2%) were divergent: the sampler": {Count: 4000, Divergent: 80},
		"8 of 4000 transitions (0.2%) were divergent. So few":     {Count: 4000, Divergent: 8},
		"depth limit":                      {Count: 4000, Saturated: 400},
		"1 of 4 chains (BFMI down to 0.20": {Count: 4000, BFMI: []float64{1, 0.2, math.NaN(), 0.9}},
		"":                                 {Count: 1e7, Divergent: 3, Saturated: 50, BFMI: append(slices.Repeat([]float64{1}, 999), 0.2)},
	} {
		report := must(Assess(t.Context(), r.names(), r.tensor(), transitions))
		if len(report.Warnings) != min(len(words), 1) || words != "" && !says(report, words) {
			t.Errorf("got %q, want %q", report.Warnings, words)
		}
	}
}

func TestARareDivergenceIsToldBesideOtherTrouble(t *testing.T) {
	for memory, want := range map[float64]bool{0: false, 0.99: true} {
		r := autoregressive(1, 4, 1000, 1, memory)
		if report := must(Assess(t.Context(), r.names(), r.tensor(), Transitions{Count: 4000, Divergent: 1})); says(report, "divergent") != want {
			t.Errorf("with memory %v: %q", memory, report.Warnings)
		}
	}
}
