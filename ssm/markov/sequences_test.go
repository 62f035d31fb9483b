package markov_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/ssm/markov"
)

func TestSimulate(t *testing.T) {
	c := twoStates(0.3, 0.4)
	short, long := must(c.Simulate(1, []int{0, 50})), must(c.Simulate(1, []int{50, 90, 3}))
	if !slices.Equal(short.At(1), long.At(1)[:50]) {
		t.Error("a series depends on its neighbours")
	}
	if slices.Equal(short.At(1), long.At(0)) || slices.Equal(long.At(0), must(c.Simulate(2, []int{50})).Values) {
		t.Error("series or seeds share their numbers")
	}
	for _, lengths := range [][]int{nil, {-1}, {math.MaxInt, math.MaxInt}} {
		if _, err := c.Simulate(0, lengths); err == nil {
			t.Errorf("lengths %v were taken", lengths)
		}
	}
}

func TestFitRecoversTheChain(t *testing.T) {
	forChains(t, func(t *testing.T, c markov.Chain) {
		e := must(markov.Fit(must(c.Simulate(0, slices.Repeat([]int{100}, 50))), markov.FitOptions{}))
		for i := range e.Start {
			visits := 0.0
			for _, count := range e.Counts.RawRowView(i) {
				visits += count
			}
			for j, count := range e.Counts.RawRowView(i) {
				if p := min(c.Transition.At(i, j), 1); math.Abs(count-visits*p) > 6*math.Sqrt(visits*p*(1-p))+1e-9 {
					t.Fatalf("%d→%d has probability %v, and came %v times in %v", i, j, p, count, visits)
				}
			}
		}
	})
}

// enumerate sums the probabilities of all the ways to fill a sequence's gaps.
func enumerate(c markov.Chain, next, sequence []float64) (sum float64) {
	if len(sequence) == 0 {
		return 1
	}
	for state, p := range next {
		if p > 0 && (math.IsNaN(sequence[0]) || sequence[0] == float64(state)) {
			sum += p * enumerate(c, c.Transition.RawRowView(state), sequence[1:])
		}
	}
	return sum
}

func TestLogLikelihoodMatchesEnumeration(t *testing.T) {
	forChains(t, func(t *testing.T, c markov.Chain) {
		data, random := must(c.Simulate(0, []int{8, 0, 1, 8, 5})), philox.Stream{Purpose: philox.Testing}.Rand()
		slices.Reverse(data.At(4)) // often impossible
		for i := range data.Values {
			if random.IntN(2) == 0 {
				data.Values[i] = missing
			}
		}
		for i, got := range must(c.LogLikelihoods(t.Context(), data)) {
			near(t, 1e-12, []float64{math.Exp(got)}, enumerate(c, c.Start, data.At(i)))
		}
	})
}

func TestFitCounts(t *testing.T) {
	data := datasets.NewSeries(1, []float64{0, 0, 1, missing, 0, 1, 2}, nil, []float64{missing, 1, 0, missing})
	e := must(markov.Fit(data, markov.FitOptions{}))
	near(t, 0, e.Start, 0.5, 0.5, 0)
	near(t, 0, e.Transition.RawMatrix().Data, 1.0/3, 2.0/3, 0, 0.5, 0, 0.5, 0, 0, 1)
	if !slices.Equal(e.NeverLeft, []int{2}) || e.Gaps != 1 {
		t.Errorf("got %+v", e)
	}
	e = must(markov.Fit(data, markov.FitOptions{States: []string{"a", "b", "c", "d"}, PseudoCount: 1}))
	near(t, 0, e.Transition.RawRowView(0), 2.0/7, 3.0/7, 1.0/7, 1.0/7)
	near(t, 0, e.Transition.RawRowView(3), 0.25, 0.25, 0.25, 0.25)
	if !slices.Equal(e.NeverLeft, []int{2, 3}) {
		t.Errorf("got %+v", e)
	}
}

func TestFitRefuses(t *testing.T) {
	for want, values := range map[string][]float64{
		"0.5 at step 1": {0, 0.5}, "-1 at step 0": {-1}, "+Inf": {math.Inf(1)}, "1e+09": {1e9}, "every value is missing": {missing},
	} {
		if _, err := markov.Fit(datasets.NewSeries(1, values), markov.FitOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkSimulate(b *testing.B) {
	c := chain(nil, slices.Repeat([][]float64{slices.Repeat([]float64{0.001}, 1000)}, 1000)...)
	for b.Loop() {
		must(c.Simulate(0, []int{1e7}))
	}
}
