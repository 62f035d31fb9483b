// Package chance checks finite distributions, and draws from them.
package chance

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// sumTolerance is how far from 1 a distribution's sum may be. The excess over 1e-6 lets
// 0.333333 three times pass, whichever way it is rounded.
const sumTolerance = 1e-6 + 1e-12

// Check says why p, called name, is not a distribution, if it is not: its
// entries must be finite and non-negative, and sum to 1 within 1e-6.
func Check(name string, p []float64) error {
	for i, x := range p {
		if !(x >= 0 && x <= math.MaxFloat64) {
			return fmt.Errorf("%s has %v at index %d: a probability must be from 0 to 1", name, x, i)
		}
	}
	if sum := floats.Sum(p); math.Abs(sum-1) > sumTolerance {
		return fmt.Errorf("%s sums to %.9g: its probabilities must sum to 1", name, sum)
	}
	return nil
}
