package markov_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/ssm/markov"
)

var missing = math.NaN()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func chain(start []float64, rows ...[]float64) markov.Chain {
	return must(markov.New(nil, start, rows))
}

func twoStates(a, b float64) markov.Chain {
	return chain([]float64{1, 0}, []float64{1 - a, a}, []float64{b, 1 - b})
}

// walk moves from i to i+1 with probability up(i), and else to i-1. It stays where it cannot move.
func walk(n, start int, up func(i int) float64) markov.Chain {
	c := markov.Chain{Start: make([]float64, n), Transition: mat.NewDense(n, n, nil)}
	c.Start[start] = 1
	for i := range n {
		c.Transition.RawRowView(i)[min(i+1, n-1)] += up(i)
		c.Transition.RawRowView(i)[max(i-1, 0)] += 1 - up(i)
	}
	return c
}

func cycle(n int) markov.Chain {
	c := markov.Chain{Start: make([]float64, n), Transition: mat.NewDense(n, n, nil)}
	c.Start[0] = 1
	for i := range n {
		c.Transition.Set(i, (i+1)%n, 1)
	}
	return c
}

// near wants a small relative error in every entry, however small the entry.
func near(t *testing.T, tolerance float64, got []float64, want ...float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	for i := range want {
		if got[i] != want[i] && (math.IsInf(want[i], 0) || !(math.Abs(got[i]-want[i]) <= tolerance*math.Abs(want[i])+1e-300)) {
			t.Fatalf("entry %d is %v, want %v", i, got[i], want[i])
		}
	}
}

// forChains tries a property on sparse chains, many of them reducible or periodic. The seeds are fixed.
func forChains(t *testing.T, property func(t *testing.T, c markov.Chain)) {
	chains := rapid.Custom(func(t *rapid.T) markov.Chain {
		n := rapid.IntRange(1, 6).Draw(t, "states")
		rows := make([][]float64, n+1)
		for i := range rows {
			rows[i] = make([]float64, n)
			for _, j := range rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 3).Draw(t, "links") {
				rows[i][(i+j)%n] += rapid.Float64Range(0.1, 1).Draw(t, "weight")
			}
			floats.Scale(1/floats.Sum(rows[i]), rows[i])
		}
		return chain(rows[n], rows[:n]...)
	})
	for seed := range 300 {
		if !t.Run("", func(t *testing.T) { property(t, chains.Example(seed)) }) {
			t.Fatalf("with seed %d", seed)
		}
	}
}
