package cpu

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Small whole numbers have exact sums in any order.
func TestProductsMatchTheirDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, depth := rapid.SampledFrom([]int{1, 3, 8, 12}).Draw(t, "rows"), rapid.SampledFrom([]int{1, 16, 61}).Draw(t, "depth")
		cols := rapid.SampledFrom([]int{5, 24, 64, 75, 603}).Draw(t, "cols")
		stride := cols + rapid.IntRange(0, 9).Draw(t, "gap")
		numbers := func(n, step int) []float64 {
			values := make([]float64, n)
			for i := range values {
				values[i] = float64(i * step % 23)
			}
			return values
		}
		left, right, got := numbers(rows*depth, 5), numbers(depth*stride, 7), numbers(rows*cols, 11)
		want := slices.Clone(got)
		for i := range want {
			for k := range depth {
				want[i] += left[i/cols*depth+k] * right[k*stride+i%cols]
			}
		}
		NewProduct(rows, depth, cols, stride).MulAdd(got, left, right, got)
		if !slices.Equal(got, want) {
			t.Fatal("the product is wrong")
		}
	})
}
