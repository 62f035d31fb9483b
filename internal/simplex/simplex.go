// Package simplex tells probabilities that were rounded for print from those that are wrong.
package simplex

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
)

const (
	// arithmeticGap is what computing in float32 may leave between a sum and 1.
	arithmeticGap = 1e-6
	// widestGap is taken for a mistake however many entries share it. It is four standard
	// deviations of the sum of twenty entries that were rounded to two decimals.
	widestGap = 0.05
	// fewestDigits is the coarsest rounding that is believed: 0.5 and 0.4 are a mistake.
	fewestDigits = 2
)

// Check says why p, called name, is not a distribution, if it is not. Its entries must be finite and
// non-negative, and sum to 1 but for their rounding. The caller divides them by their sum.
func Check(name string, p []float64) error {
	for i, x := range p {
		if !(x >= 0 && x <= math.MaxFloat64) {
			return fmt.Errorf("%s has %v at index %d: a probability must be from 0 to 1", name, x, i)
		}
	}
	sum := floats.Sum(p)
	if gap := math.Abs(sum - 1); gap > arithmeticGap && !roundingExplains(p, gap) {
		return fmt.Errorf("%s sums to %.9g: its probabilities must sum to 1", name, sum)
	}
	return nil
}

// roundingExplains allows each entry half a unit in its last place. That place is the coarser of two:
// the most decimals in the row, and the most significant digits, since tables are printed both ways.
func roundingExplains(p []float64, gap float64) bool {
	const noise = 1e-12 // of the sum itself
	decimals, significant := fewestDigits, fewestDigits
	for _, x := range p {
		digits, exponent := decimalForm(x)
		decimals, significant = max(decimals, digits-1-exponent), max(significant, digits)
	}
	allowed := 0.0
	for _, x := range p {
		if x > 0 {
			_, exponent := decimalForm(x)
			allowed += math.Pow10(-min(decimals, max(significant-1-exponent, fewestDigits))) / 2
		} else if decimals > fewestDigits { // beside short numbers, a zero is meant exactly
			allowed += math.Pow10(-decimals) / 2
		}
	}
	if decimals == fewestDigits { // 0.5 and 0.49 are likelier a slip than two exact halves
		allowed -= 2 * noise
	}
	return gap <= allowed+noise && gap < widestGap-noise
}

// decimalForm returns the number of significant digits that x needs, and the power of ten of the first.
func decimalForm(x float64) (digits, exponent int) {
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	exponent, _ = strconv.Atoi(power)
	return len(strings.Replace(mantissa, ".", "", 1)), exponent
}
