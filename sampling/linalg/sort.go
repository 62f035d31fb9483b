package linalg

import (
	"math/bits"

	"github.com/mote/mote/kernels/lanes"
)

// Sort returns a vector's elements in rising order, and their places in it from 0. Equal elements keep their order.
// Every lane makes the same comparisons, those of Batcher's merge exchange (Knuth 1998, algorithm 5.2.2M).
func Sort(b *lanes.Builder, x lanes.Array) (sorted, places lanes.Array) {
	n := x.Cols
	var lows, highs []int
	top := 1 << bits.Len(uint(max(n, 1)-1)) / 2
	for p := top; p > 0; p /= 2 {
		for q, r, d := top, 0, p; d > 0; q, r, d = q/2, p, q-p {
			for i := range n - d {
				if i&p == r {
					lows, highs = append(lows, i), append(highs, i+d)
				}
			}
		}
	}
	sorted, places = b.Map(1, n, x.At), b.Vector(n, b.Number)
	b.Rolled(len(lows), nil, func(k index, _ []value) {
		i, j := b.DataIndex(lows, k), b.DataIndex(highs, k)
		tied := lanes.IsEqual(sorted.Get(i), sorted.Get(j))
		falls := lanes.IsLess(b.Select(tied, places.Get(j), sorted.Get(j)), b.Select(tied, places.Get(i), sorted.Get(i)))
		for _, v := range []array{sorted, places} {
			exchange(b, falls, v.View(first, i, 1, 1), v.View(first, j, 1, 1))
		}
	})
	return sorted, places
}
