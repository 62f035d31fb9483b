package recur

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestLDLFindsTheRankOfARoundedProduct(t *testing.T) {
	for seed := range 2000 {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		n := 1 + r.IntN([]int{8, 40}[seed%10/9])
		rank := 1 + r.IntN(n)
		root := mat.NewDense(n, rank, nil)
		root.Apply(func(_, _ int, _ float64) float64 { return r.NormFloat64() }, root)
		if seed%2 == 0 && rank < n { // the second variable repeats the first
			floats.ScaleTo(root.RawRowView(1), 0.3, root.RawRowView(0))
		}
		for i := range n {
			floats.Scale(math.Pow10(r.IntN(21)-10), root.RawRowView(i))
		}
		var c, again mat.Dense
		c.Mul(root, root.T())
		l, d := LDL(&c)
		if got := floats.Count(func(v float64) bool { return v != 0 }, d); got != rank {
			t.Fatalf("seed %d: the rank is %d, want %d", seed, got, rank)
		}
		again.Product(mat.NewTriDense(n, mat.Lower, l.RawMatrix().Data), mat.NewDiagDense(n, d), l.T())
		for k := range n * n {
			if i, j := k/n, k%n; !(math.Abs(again.At(i, j)-c.At(i, j)) <= 1e-13*math.Sqrt(c.At(i, i)*c.At(j, j))) {
				t.Fatalf("seed %d: [%d][%d] is %v, want %v", seed, i, j, again.At(i, j), c.At(i, j))
			}
		}
	}
}
