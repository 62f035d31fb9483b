// Package chance draws from finite distributions.
package chance

import (
	"math/bits"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Categorical draws from a finite distribution in constant time, by Walker's alias
// method (Vose, 1991). It is safe for concurrent use.
type Categorical struct{ cells []cell }

// A cell is an equal share of the probability, split between two outcomes.
type cell struct {
	threshold uint64 // the first outcome's part, out of 2⁶⁴
	outcomes  [2]int32
}

// NewCategorical prepares draws in proportion to p, whose entries must be finite,
// non-negative and not all zero. An outcome of probability zero is never drawn.
func NewCategorical(p []float64) Categorical {
	// Impossible outcomes get no cell, so no rounding can bring them back.
	var cells []cell
	for i, x := range p {
		if x > 0 {
			cells = append(cells, cell{outcomes: [2]int32{int32(i), int32(i)}})
		}
	}
	sum, shares := floats.Sum(p), make([]float64, len(cells))
	var small, large []int
	file := func(i int) {
		if shares[i] < 1 {
			small = append(small, i)
		} else {
			large = append(large, i)
		}
	}
	for i, c := range cells {
		shares[i] = p[c.outcomes[0]] / sum * float64(len(cells))
		file(i)
	}
	for len(small) > 0 && len(large) > 0 {
		taker, giver := small[len(small)-1], large[len(large)-1]
		small, large = small[:len(small)-1], large[:len(large)-1]
		cells[taker].threshold = uint64(shares[taker] * 0x1p64)
		cells[taker].outcomes[1] = cells[giver].outcomes[0]
		shares[giver] = shares[giver] - 1 + shares[taker]
		file(giver)
	}
	return Categorical{cells}
}

// Draw returns an index of p. It takes exactly one Uint64 from random.
func (c Categorical) Draw(random *rand.Rand) int { return c.Pick(random.Uint64()) }

// Pick returns the index of p that a uniform word stands for.
func (c Categorical) Pick(word uint64) int {
	i, fraction := bits.Mul64(word, uint64(len(c.cells)))
	cell := &c.cells[i]
	_, below := bits.Sub64(fraction, cell.threshold, 0) // a branch here could not be predicted
	return int(cell.outcomes[1-below])
}
