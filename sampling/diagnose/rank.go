package diagnose

// Rank normalisation (Vehtari et al., 2021, section 4.1) replaces the draw of rank r among S by its normal score
//
//	z = Φ⁻¹((r - 3/8) / (S + 1/4)),
//
// and gives tied draws their mean rank. Folding (section 4.2) first replaces each draw by its distance from the median.

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/mathext"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// entry is a value and its place among the draws.
type entry struct {
	value float64
	place int
}

// sortInto fills sorted with the values of x, which has no NaN, in order. It spoils spare, which is as long.
func sortInto(sorted, spare []entry, x []float64) {
	inParts(len(x), func(_, from, to int) {
		for place := from; place < to; place++ {
			spare[place] = entry{x[place], place}
		}
	})
	bucketSort(sorted, spare, 0)
}

// extremes returns the least value and the greatest.
func extremes(entries []entry) (least, most float64) {
	if parts := countParts(len(entries)); parts > 1 {
		lows, highs := make([]float64, parts), make([]float64, parts)
		inParts(len(entries), func(part, from, to int) { lows[part], highs[part] = extremes(entries[from:to]) })
		return slices.Min(lows), slices.Max(highs)
	}
	least, most = math.Inf(1), math.Inf(-1)
	for _, e := range entries {
		if e.value < least {
			least = e.value
		}
		if e.value > most {
			most = e.value
		}
	}
	return least, most
}

// ruler finds a value's bucket. Those of a logarithmic one have equal runs of float64s.
type ruler struct {
	logarithmic  bool
	least, scale float64
}

func (r ruler) place(x float64) float64 {
	if r.logarithmic {
		return math.Copysign(float64(int64(math.Float64bits(math.Abs(x)))), x)
	}
	return x
}

func (r ruler) bucket(x float64) int { return int((r.place(x) - r.least) * r.scale) }

// counters holds the memory of [deal], which would else be as much garbage as there are draws.
var counters = sync.Pool{New: func() any { return new([]int) }}

// deal moves each entry to its bucket. It returns where each bucket starts, and the last one's end, in the room that it is given.
func deal(dst, src []entry, buckets int, r ruler, room *[]int) (starts []int) {
	parts := countParts(len(src))
	*room = append((*room)[:0], make([]int, parts*buckets+1)...)
	places := *room // [part][bucket]
	inParts(len(src), func(part, from, to int) {
		counts := places[part*buckets:][:buckets]
		for _, e := range src[from:to] {
			counts[r.bucket(e.value)]++
		}
	})
	end := 0
	for b := range buckets {
		for i := b; i < parts*buckets; i += buckets {
			end += places[i]
			places[i] = end // Dealing takes it back to the start.
		}
	}
	inParts(len(src), func(part, from, to int) {
		ends := places[part*buckets:][:buckets]
		for _, e := range src[from:to] {
			b := r.bucket(e.value)
			ends[b]--
			dst[ends[b]] = e
		}
	})
	return append(places[:buckets], end)
}

// bucketSort deals entries into buckets of equal width, and then sorts each. It spoils src.
func bucketSort(dst, src []entry, depth int) {
	// So many buckets stay in cache. Values of wildly different sizes crowd into one, so every other ruler is logarithmic.
	const mostBuckets, few, deepest = 4096, 24, 4
	least, most := extremes(src)
	buckets := min(len(src), mostBuckets)
	if least == most {
		copy(dst, src)
		return
	}
	r := ruler{logarithmic: depth%2 == 1 && least <= most/2 && most >= least/2}
	r.least = r.place(least)
	r.scale = float64(buckets-1) / (r.place(most) - r.least)
	if !(r.scale > 0 && numeric.Finite(r.scale)) || depth == deepest {
		copy(dst, src)
		slices.SortFunc(dst, func(a, b entry) int { return cmp.Compare(a.value, b.value) })
		return
	}
	room := counters.Get().(*[]int)
	defer counters.Put(room)
	starts := deal(dst, src, buckets, r, room)
	parallel.Spans(buckets, 10*len(src)/buckets, func(first, end int) {
		for b := first; b < end; b++ {
			if from, to := starts[b], starts[b+1]; to-from > few {
				copy(src[from:to], dst[from:to])
				bucketSort(dst[from:to], src[from:to], depth+1)
			}
		}
		insertionSort(dst[starts[first]:starts[end]])
	})
}

// insertionSort is quick when each entry is near its place.
func insertionSort(entries []entry) {
	for i, e := range entries {
		for ; i > 0 && entries[i-1].value > e.value; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = e
	}
}

// atMost counts the sorted entries that do not exceed x.
func atMost(sorted []entry, x float64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i].value > x })
}

// normalScore returns that of the tied values from first to end, in an order of count values.
func normalScore(first, end, count int) float64 {
	return mathext.NormalQuantile((float64(first+end+1)/2 - 0.375) / (float64(count) + 0.25))
}

// normalScores returns those of count values with no ties.
func normalScores(count int) []float64 {
	scores := make([]float64, count)
	parallel.Spans(count/2, 20, func(from, to int) {
		for i := from; i < to; i++ {
			scores[i] = normalScore(i, i+1, count)
			scores[count-1-i] = -scores[i]
		}
	})
	return scores
}

// rankNormalise writes the score of each of the sorted entries to its place in x. scores are the [normalScores].
func rankNormalise(x []float64, sorted []entry, scores []float64) {
	inParts(len(sorted), func(_, first, to int) {
		// Tied values belong to the part that has the first of them.
		for first > 0 && first < to && sorted[first].value == sorted[first-1].value {
			first++
		}
		for first < to {
			score, end := scores[first], first+1
			for end < len(sorted) && sorted[end].value == sorted[first].value {
				end++
			}
			if end > first+1 {
				score = normalScore(first, end, len(sorted))
			}
			for ; first < end; first++ {
				x[sorted[first].place] = score
			}
		}
	})
}

// fold fills folded with the sorted entries' distances from their median, in order. The
// distances fall and then rise, so the greatest that is left is always at one end.
func fold(folded, sorted []entry, median float64) {
	n := len(sorted)
	inParts(n, func(_, from, to int) {
		// The entries that this part and those before it take are a run, whose start bisection finds.
		left := sort.Search(n-to, func(i int) bool { return median-sorted[i].value <= sorted[i+to].value-median })
		right := left + to - 1
		for i := to - 1; i >= from; i-- {
			fromLeft := 0 // A number and not a branch, which would be mispredicted half the time.
			if median-sorted[left].value > sorted[right].value-median {
				fromLeft = 1
			}
			next := sorted[right+fromLeft*(left-right)]
			folded[i] = entry{math.Abs(next.value - median), next.place}
			left += fromLeft
			right -= 1 - fromLeft
		}
	})
}
