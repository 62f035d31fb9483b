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

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/mote/mote/internal/parallel"
)

// entry is a value and its place among the draws.
type entry struct {
	value float64
	place int
}

// sortInto fills sorted with the values of x, which has no NaN, in order. It first deals them
// into buckets of equal width, which for the usual shapes of draws leaves only a few to compare in each.
func sortInto(sorted []entry, x []float64) {
	least, width := floats.Min(x), floats.Max(x)-floats.Min(x)
	bucket := func(float64) int { return 0 }
	if scale := float64(len(x)-1) / width; scale > 0 && finite(scale) {
		bucket = func(value float64) int { return int((value - least) * scale) }
	}
	starts := make([]int, len(x)+1)
	for _, value := range x {
		starts[bucket(value)]++
	}
	for b := range x {
		starts[b+1] += starts[b] // Each is now its bucket's end, and dealing takes it back to the start.
	}
	for place, value := range x {
		b := bucket(value)
		starts[b]--
		sorted[starts[b]] = entry{value, place}
	}
	parallel.Spans(len(x), 20, func(from, to int) {
		for b := from; b < to; b++ {
			if entries := sorted[starts[b]:starts[b+1]]; len(entries) > 1 {
				slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.value, b.value) })
			}
		}
	})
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
	parallel.Spans(count, 20, func(from, to int) {
		for i := from; i < to; i++ {
			scores[i] = normalScore(i, i+1, count)
		}
	})
	return scores
}

// rankNormalise writes the score of each of the sorted entries to its place in x. scores are the [normalScores].
func rankNormalise(x []float64, sorted []entry, scores []float64) {
	for first := 0; first < len(sorted); {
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
}

// fold fills folded with the sorted entries' distances from their median, in order. The
// distances fall and then rise, so the greatest that is left is always at one end.
func fold(folded, sorted []entry, median float64) {
	left, right := 0, len(sorted)-1
	for i := len(folded) - 1; i >= 0; i-- {
		next := right
		if median-sorted[left].value > sorted[right].value-median {
			next = left
			left++
		} else {
			right--
		}
		folded[i] = entry{math.Abs(sorted[next].value - median), sorted[next].place}
	}
}
