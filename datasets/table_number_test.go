package datasets

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestPlainDecimalsRoundAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	cells := []string{"-", ".", "-.", "--1", "1-", "1.2.3", "-0", "5.", "9007199254740993", "9007199254740995", "4503599627370497.5", "9999999999999999999", "18446744073709551616"}
	for range 200_000 {
		cell := make([]byte, 1+r.IntN(22))
		for i := range cell {
			cell[i] = "0123456789"[r.IntN(10)]
		}
		cell[r.IntN(len(cell))], cell[0] = ".....-e/:5"[r.IntN(10)], "-0"[r.IntN(2)]+byte(r.IntN(2))
		cells = append(cells, string(cell), strconv.FormatFloat(r.NormFloat64()*100, 'f', -1, 64))
	}
	plain := 0
	for _, cell := range cells {
		if got, ok := parsePlain(cell, '.'); ok {
			if want, err := strconv.ParseFloat(cell, 64); err != nil || math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%q reads as %v, want %v (%v)", cell, got, want, err)
			}
			plain++
		}
	}
	if plain < len(cells)/2 {
		t.Errorf("only %d of %d are plain", plain, len(cells))
	}
}
