package markov_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/ssm/markov"
)

func TestTwoStates(t *testing.T) {
	for _, rates := range [][2]float64{{0.1, 0.3}, {0.5, 0.25}, {1e-9, 3e-9}, {1e-17, 2e-18}, {1e-200, 0.5}} {
		a, b := rates[0], rates[1]
		c := twoStates(a, b)
		near(t, 1e-15, must(c.Stationary(t.Context())).Average, b/(a+b), a/(a+b))
		for _, n := range []int{0, 1, 2, 7, 1000, 1e9, math.MaxInt / 100, math.MaxInt} {
			moved := -math.Expm1(float64(n) * math.Log1p(-a-b))
			near(t, 1e-12, must(c.Distribution(t.Context(), n)), 1-moved*a/(a+b), moved*a/(a+b))
			near(t, 1e-12, must(c.Power(t.Context(), n)).RawRowView(1)[:1], moved*b/(a+b))
		}
	}
}

func TestEhrenfest(t *testing.T) {
	for _, balls := range []int{1, 10, 1500} {
		c := walk(balls+1, 0, func(i int) float64 { return 1 - float64(i)/float64(balls) })
		want, ways := make([]float64, balls+1), big.NewFloat(1).SetPrec(200)
		for k := range want {
			want[k], _ = new(big.Float).SetMantExp(ways, -balls).Float64()
			ways.Quo(ways.Mul(ways, big.NewFloat(float64(balls-k))), big.NewFloat(float64(k+1)))
		}
		run := must(c.Stationary(t.Context()))
		near(t, 1e-11, run.Average, want...)
		if balance := must(c.DetailedBalance(run.Average)); !run.Periodic || run.Equilibria[0].Period != 2 || !balance.Holds() {
			t.Errorf("%d balls: period %d, balance %+v", balls, run.Equilibria[0].Period, balance)
		}
	}
}

func TestGamblersRuin(t *testing.T) {
	const goal, stake, win = 100, 3, 0.25
	c := walk(goal+1, stake, func(int) float64 { return win })
	copy(c.Transition.RawRowView(0), []float64{1, 0})
	copy(c.Transition.RawRowView(goal)[goal-1:], []float64{0, 1})
	want := make([]float64, goal+1)
	want[goal] = (math.Pow(3, stake) - 1) / (math.Pow(3, goal) - 1)
	want[0] = 1 - want[goal]
	near(t, 1e-13, must(c.Stationary(t.Context())).Average, want...)
	near(t, 1e-12, must(c.Distribution(t.Context(), math.MaxInt)), want...)
	classes := must(c.Classes())
	if len(classes) != 3 || !classes[0].Closed || classes[1].Closed || classes[1].Period != 2 || len(classes[1].States) != goal-1 {
		t.Errorf("got %+v", classes)
	}
}

func TestCycle(t *testing.T) {
	c := cycle(7)
	run := must(c.Stationary(t.Context()))
	near(t, 1e-15, run.Average, slices.Repeat([]float64{1.0 / 7}, 7)...)
	if balance := must(c.DetailedBalance(run.Average)); run.Equilibria[0].Period != 7 || balance.Holds() || balance.To != balance.From+1 {
		t.Errorf("got %+v and %+v", run, balance)
	}
	if got := must(c.Distribution(t.Context(), math.MaxInt-2)); got[(math.MaxInt-2)%7] != 1 {
		t.Errorf("got %v", got)
	}
}

func TestNearlyUncoupled(t *testing.T) {
	const e = 1e-30
	c := chain(nil, []float64{0.5, 0.5, 0, 0}, []float64{0.5, 0.5, e, 0}, []float64{0, 3 * e, 0.5, 0.5}, []float64{0, 0, 0.5, 0.5})
	near(t, 1e-15, must(c.Stationary(t.Context())).Average, 0.375, 0.375, 0.125, 0.125)

	// Two wells, and between them a barrier whose probability float64 cannot hold.
	wells := walk(800, 0, func(i int) float64 { return []float64{0.0625, 0.9375}[i/400] })
	near(t, 1e-12, []float64{floats.Sum(must(wells.Stationary(t.Context())).Average[400:])}, 0.5)
}

func TestUnderflowIsAnError(t *testing.T) {
	const e = 1e-200
	c := chain(nil, []float64{1, 0, e, 0}, []float64{0, 1, 0, e}, []float64{1, e, 0, 0}, []float64{e, 1, 0, 0})
	if run, err := c.Stationary(t.Context()); err == nil {
		t.Errorf("got %+v", run)
	}
}

func TestSlackInSumsDoesNotGrow(t *testing.T) {
	c := chain(nil, slices.Repeat([][]float64{{0.333333, 0.333333, 0.333333}}, 3)...)
	near(t, 1e-15, must(c.Distribution(t.Context(), math.MaxInt)), 1.0/3, 1.0/3, 1.0/3)
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, first := cycle(3).Stationary(ctx)
	_, second := cycle(3).Power(ctx, 5)
	if !errors.Is(first, context.Canceled) || !errors.Is(second, context.Canceled) {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestAverageIsThatOfLateSteps(t *testing.T) {
	forChains(t, func(t *testing.T, c markov.Chain) {
		const periods = 60 // a multiple of every period
		want := make([]float64, len(c.Start))
		for i := range periods {
			floats.AddScaled(want, 1.0/periods, must(c.Distribution(t.Context(), 1<<30+i)))
		}
		run := must(c.Stationary(t.Context()))
		near(t, 1e-12, run.Average, want...)
		for _, e := range run.Equilibria {
			c.Start = e.Distribution
			near(t, 1e-13, must(c.Distribution(t.Context(), 1)), e.Distribution...)
		}
	})
}

func TestClassesMatchTheirDefinition(t *testing.T) {
	forChains(t, func(t *testing.T, c markov.Chain) {
		var leads [6][6]bool
		var returns [6][]int
		for steps := range 20 {
			p := must(c.Power(t.Context(), steps))
			for i := range c.Start {
				for j := range c.Start {
					leads[i][j] = leads[i][j] || p.At(i, j) > 0
				}
				if p.At(i, i) > 0 {
					returns[i] = append(returns[i], steps)
				}
			}
		}
		var want []markov.Class
		for i := range c.Start {
			class, period := markov.Class{Closed: true}, new(big.Int)
			for j := range c.Start {
				if leads[i][j] && leads[j][i] {
					class.States = append(class.States, j)
				} else if leads[i][j] {
					class.Closed = false
				}
			}
			for _, steps := range returns[i] {
				class.Period = int(period.GCD(nil, nil, period, big.NewInt(int64(steps))).Int64())
			}
			if class.States[0] == i {
				want = append(want, class)
			}
		}
		if got := must(c.Classes()); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
