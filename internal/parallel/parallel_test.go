package parallel

import (
	"slices"
	"testing"
)

func TestSpansCoverEachNumberOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		for _, cost := range []int{0, 1, 1000, 1 << 30} {
			visits := make([]int, n)
			Spans(n, cost, func(from, to int) {
				for i := from; i < to; i++ {
					visits[i]++
				}
			})
			if slices.ContainsFunc(visits, func(v int) bool { return v != 1 }) {
				t.Errorf("%d numbers of cost %d: visits %v", n, cost, visits)
			}
		}
	}
}
