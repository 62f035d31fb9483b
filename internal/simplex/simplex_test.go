package simplex

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

func TestPrintedDistributionsPass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SliceOfN(rapid.Float64Range(1e-6, 1), 1, 30).Draw(t, "weights")
		format := fmt.Sprintf("%%.%d%s", rapid.IntRange(3, 9).Draw(t, "digits"), rapid.SampledFrom([]string{"f", "g"}).Draw(t, "verb"))
		sum := floats.Sum(p)
		for i := range p {
			p[i], _ = strconv.ParseFloat(fmt.Sprintf(format, p[i]/sum), 64)
		}
		if err := Check("p", p); err != nil {
			t.Fatalf("%v: %v", p, err)
		}
	})
	for _, p := range [][]float64{{0.33, 0.33, 0.33}, {0.17, 0.17, 0.67}, {0.063, 0.938}, slices.Repeat([]float64{0.08}, 12)} {
		if err := Check("p", p); err != nil {
			t.Errorf("%v: %v", p, err)
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for _, p := range [][]float64{
		{0.5, 0.4}, {0.3, 0.3, 0.3}, {0.5, 0.49}, {0.5, 0.49, 0, 0}, {0.99, 0.001}, {0.9, 0.09, 0.001}, {0.3333, 0.3333, 0.3323},
		{0.5, 0.497}, {1, 0.01, 0.01}, {0.99}, {0, 0}, {}, {50, 50}, {math.NaN(), 1}, {-0.001, 1.001}, slices.Repeat([]float64{0.03}, 30),
	} {
		if Check("p", p) == nil {
			t.Errorf("%v passed", p)
		}
	}
}
