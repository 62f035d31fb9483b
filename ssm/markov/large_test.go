package markov_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/markov"
)

// forLargeChains tries chains of several tiles, from dense to sparse and reducible.
func forLargeChains(t *testing.T, property func(c markov.Chain)) {
	for seed, n := range []int{33, 129, 192, 300} {
		for _, links := range []int{1, 2, 5, 1000} {
			r := rand.New(rand.NewPCG(uint64(seed), uint64(links)))
			rows := make([][]float64, n)
			for i := range rows {
				rows[i] = make([]float64, n)
				rows[i][i] = 0.5
				for range links {
					rows[i][r.IntN(n)] += 0.1 + r.Float64()
				}
				floats.Scale(1/floats.Sum(rows[i]), rows[i])
			}
			t.Logf("%d states with %d links", n, links)
			property(chain(nil, rows...))
		}
	}
}

func TestLargePowersAgreeWithGonum(t *testing.T) {
	forLargeChains(t, func(c markov.Chain) {
		var power mat.Dense
		var after mat.VecDense
		power.Pow(c.Transition, 6)
		after.MulVec(power.T(), mat.NewVecDense(len(c.Start), c.Start))
		near(t, 1e-13, must(c.Power(t.Context(), 6)).RawMatrix().Data, power.RawMatrix().Data...)
		near(t, 1e-13, must(c.Distribution(t.Context(), 6)), after.RawVector().Data...)
	})
}

func TestLargeChainsSettleWhereTheyAreSaidTo(t *testing.T) {
	forLargeChains(t, func(c markov.Chain) {
		near(t, 1e-12, must(c.Stationary(t.Context())).Average, must(c.Distribution(t.Context(), math.MaxInt))...)
	})
}

func TestASteepChainKeepsItsSmallestProbabilities(t *testing.T) {
	for _, up := range []float64{0x1p-40, 1 - 0x1p-40} {
		want := make([]float64, 200)
		for i := range want {
			want[i] = math.Pow(0x1p-40/(1-0x1p-40), float64(i))
		}
		if floats.Scale(1/floats.Sum(want), want); up > 0.5 {
			slices.Reverse(want)
		}
		near(t, 1e-13, must(walk(len(want), 0, func(int) float64 { return up }).Stationary(t.Context())).Average, want...)
	}
}
