package diagnose

import (
	"math"
	"sort"
	"unsafe"

	"gonum.org/v1/gonum/mathext"
)

// scores are the normal scores of the lower half of the ranks. All names share them.
type scores []float64

func newScores(count int, t team) scores {
	s := make(scores, count/2)
	t.share(len(s), func(_, first, end int) {
		for i := first; i < end; i++ {
			s[i] = score(i, i+1, count)
		}
	})
	return s
}

// score is Blom's normal score of the values from first to end, in order, which are tied.
func score(first, end, count int) float64 {
	return mathext.NormalQuantile((float64(first+end+1)/2 - 0.375) / (float64(count) + 0.25))
}

func (s scores) at(i int) float64 {
	if i < len(s) {
		return s[i]
	}
	return -s[2*len(s)-1-i]
}

// assign writes to x the scores of sorted entries that have others before them, and share no tie with those outside.
func (s scores) assign(x []float64, entries []entry, before int) {
	for first := 0; first < len(entries); {
		e, end := entries[first], first+1
		if end == len(entries) || entries[end].value != e.value {
			x[e.place], first = s.at(before+first), end
			continue
		}
		for end < len(entries) && entries[end].value == e.value {
			end++
		}
		for z := score(before+first, before+end, len(x)); first < end; first++ {
			x[entries[first].place] = z
		}
	}
}

// atMost counts the sorted entries that do not exceed x.
func atMost(sorted []entry, x float64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i].value > x })
}

// rank fills x with the scores of the draws.
func (w *workspace) rank() {
	cut := func(i int) int { // after a tie
		if i == 0 {
			return 0
		}
		return atMost(w.sorted, w.sorted[i-1].value)
	}
	w.share(len(w.sorted), func(_, first, end int) {
		w.scores.assign(w.x, w.sorted[cut(first):cut(end)], cut(first))
	})
}

// rankFolded fills x with the scores of the draws' distances from their median, if that is finite.
// The distances on each side are in order already, so a merge sorts them.
func (w *workspace) rankFolded() bool {
	sorted, side := w.sorted, len(w.sorted)/2
	median := sorted[side-1].value/2 + sorted[side].value/2
	if math.IsNaN(median - median) {
		return false
	}
	below := func(i int) float64 { return median - sorted[side-1-i].value }
	above := func(i int) float64 { return sorted[side+i].value - median }
	cut := func(k int) (left, right int) { // of the k nearest, less a tie that goes on past them
		if k >= len(sorted) {
			return 0, len(sorted)
		}
		distance := kth(k, side, side, below, above)
		return side - sort.Search(side, func(i int) bool { return below(i) >= distance }),
			side + sort.Search(side, func(i int) bool { return above(i) >= distance })
	}
	each(w.workers, (len(sorted)+cached-1)/cached, func(worker, block int) {
		left, right := cut(block * cached)
		first, end := cut((block + 1) * cached)
		count := left - first + end - right
		buffer := resize(&w.sorters[worker].spare, 2*count)
		distances, merged := buffer[:0], buffer[count:]
		for _, side := range [][]entry{sorted[first:left], sorted[right:end]} {
			for _, e := range side {
				distances = append(distances, entry{math.Abs(e.value - median), e.place})
			}
		}
		mergeEnds(merged, distances)
		w.scores.assign(w.x, merged, right-left)
	})
	return true
}

// mergeEnds sorts distances that fall and then rise. It compares their bits, which is
// quicker, and has no branch, which would be mispredicted half the time.
func mergeEnds(merged, distances []entry) {
	word := func(i int) int64 { return *(*int64)(unsafe.Pointer(&distances[i].value)) } // Float64bits goes through a float register
	left, right := 0, len(distances)-1
	for i := len(merged) - 1; i >= 0; i-- {
		fromLeft := int((word(right) - word(left)) >> 63) // 0 or -1
		merged[i] = distances[right+(left-right)&fromLeft]
		left, right = left-fromLeft, right-1-fromLeft
	}
}
