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
	for seed, n := range []int{17, 33, 129, 192, 300} {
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

func TestManyStepsOfADenseChainAgreeWithGonum(t *testing.T) {
	for _, n := range []int{70, 401, 530} {
		for _, stay := range []float64{0, 0.98} { // one settles on the way
			r, whole := rand.New(rand.NewPCG(1, 2)), mat.NewDense(n+1, n+3, nil)
			whole.Apply(func(_, _ int, _ float64) float64 { return r.ExpFloat64() }, whole)
			c := markov.Chain{Start: append(make([]float64, n-1), 1), Transition: whole.Slice(1, n+1, 3, n+3).(*mat.Dense)}
			for i := range n {
				row := c.Transition.RawRowView(i)
				floats.Scale((1-stay)/floats.Sum(row), row)
				row[i] += stay
			}
			want := mat.NewVecDense(n, c.Start)
			for range 201 {
				var next mat.VecDense
				next.MulVec(c.Transition.T(), want)
				want = &next
			}
			near(t, 1e-12, must(c.Distribution(t.Context(), 201)), want.RawVector().Data...)
		}
	}
}

func TestManyClosedClassesShareTheStart(t *testing.T) {
	for closed := 40; closed < 130; closed++ { // on each side of the edges of tiles
		const n = 150
		r, c := rand.New(rand.NewPCG(3, 4)), walk(n, n-1, func(int) float64 { return 0 })
		for i := range n {
			row := c.Transition.RawRowView(i)
			for j := range row {
				if row[j] = 0; i == j || i >= closed {
					row[j] = r.Float64()
				}
			}
			floats.Scale(1/floats.Sum(row), row)
		}
		near(t, 1e-12, must(c.Stationary(t.Context())).Average, must(c.Distribution(t.Context(), 1<<20))...)
	}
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
