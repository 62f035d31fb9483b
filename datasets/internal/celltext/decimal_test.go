package celltext

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersOfOrdinarySizeAreSpeltAsStrconvSpellsThem(t *testing.T) {
	check := func(near float64) {
		for _, x := range []float64{near, -near, math.Nextafter(near, 0), math.Nextafter(near, 1e300)} {
			if math.Abs(x) < 1e-4 || math.Abs(x) >= 1e15 {
				continue
			}
			if got, want := string(AppendNumber([]byte("x"), x)), "x"+strconv.FormatFloat(x, 'f', -1, 64); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	for power := -20; power < 60; power++ {
		check(math.Ldexp(1, power))
		check(math.Pow10(power))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		short := float64(random.Uint64() >> (11 + random.IntN(53)))
		check(math.Ldexp(1+random.Float64(), random.IntN(64)-14))
		check(short / math.Pow10(random.IntN(20)))
		check(math.Ldexp(short, -random.IntN(60))) // Some of these are ties.
	}
}

func BenchmarkAppendNumber(b *testing.B) {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 0, 64)
	for b.Loop() {
		AppendNumber(text, random.NormFloat64())
	}
}
