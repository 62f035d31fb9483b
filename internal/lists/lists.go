// Package lists has the operations on slices that package slices lacks.
package lists

import (
	"cmp"
	"slices"
)

// Range returns the numbers from 0 to n - 1.
func Range(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// Pick returns the values at some indices. It returns nil if there are no values, so an optional list stays absent.
func Pick[T any](values []T, indices []int) []T {
	if len(values) == 0 {
		return nil
	}
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}

// Distinct returns each value once, in rising order.
func Distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// Resized returns n elements of any values, in the memory of s if that has room.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
