// Package numeric has the small arithmetic that package math lacks.
package numeric

import (
	"math"
	"slices"
)

// Finite reports whether x is neither NaN nor infinite.
func Finite[F ~float32 | ~float64](x F) bool { return math.Abs(float64(x)) <= math.MaxFloat64 }

// NotFinite reports whether x is NaN or infinite.
func NotFinite[F ~float32 | ~float64](x F) bool { return !Finite(x) }

// AllFinite reports whether no value is NaN or infinite.
func AllFinite[F ~float32 | ~float64](values []F) bool {
	for _, x := range values {
		if !Finite(x) {
			return false
		}
	}
	return true
}

// CeilDiv returns n/d, rounded up. Neither may be negative.
func CeilDiv(n, d int) int { return (n + d - 1) / d }

// RoundUp returns the least multiple of d that is at least n.
func RoundUp(n, d int) int { return CeilDiv(n, d) * d }

// Product returns the number of elements in a shape.
func Product(shape []int) int {
	n := 1
	for _, side := range shape {
		n *= side
	}
	return n
}

// Squeezed returns a shape without its axes of size 1.
func Squeezed(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(side int) bool { return side == 1 })
}
