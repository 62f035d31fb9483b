package diagnose

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// entry is a value and its place in the workspace's x.
type entry struct {
	value float64
	place uint32
}

const cached = 4096 // entries that are sorted or merged at a time

// ruler cuts a range evenly into buckets. The first and the last take what lies outside it.
type ruler struct {
	least, most, scale float64
	buckets            int
}

// newRuler reports false if the range is empty, or too wide or narrow to measure.
func newRuler(least, most float64, buckets int) (ruler, bool) {
	scale := (float64(buckets) - 0.5) / (most - least)
	return ruler{least, most, scale, buckets}, scale > 0 && scale <= math.MaxFloat64
}

func (r ruler) bucket(x float64) int {
	if x <= r.least {
		return 0
	}
	if x >= r.most {
		return r.buckets - 1
	}
	return int((x - r.least) * r.scale)
}

// rulerFor spans all but the far tails of a sample of x, with buckets that mostly fit in cache.
func rulerFor(x []float64) ruler {
	if len(x) >= 4*cached {
		var sample [256]float64
		for i := range sample {
			sample[i] = x[i*len(x)/len(sample)+i%61]
		}
		slices.Sort(sample[:])
		if r, ok := newRuler(sample[1], sample[len(sample)-2], min(len(x)/(cached/2), 2048)); ok {
			return r
		}
	}
	return ruler{least: math.Inf(1), buckets: 1}
}

// sort fills sorted from x: one pass over memory deals the values into buckets, which are then sorted in cache.
func (w *workspace) sort() {
	r := rulerFor(w.x)
	next := make([]int, w.parts*r.buckets) // [part][bucket]
	w.share(len(w.x), func(part, first, end int) {
		counts := next[part*r.buckets:]
		for _, x := range w.x[first:end] {
			counts[r.bucket(x)]++
		}
	})
	starts := make([]int, r.buckets+1)
	for b := range r.buckets {
		at := starts[b]
		for i := b; i < len(next); i += r.buckets {
			next[i], at = at, at+next[i]
		}
		starts[b+1] = at
	}
	w.share(len(w.x), func(part, first, end int) {
		next, sorted := next[part*r.buckets:], w.sorted
		for i, x := range w.x[first:end] {
			b := r.bucket(x)
			sorted[next[b]] = entry{x, uint32(first + i)}
			next[b]++
		}
	})
	each(w.workers, r.buckets, func(worker, b int) { w.sorters[worker].sort(w.sorted[starts[b]:starts[b+1]], 0) })
}

// sorter sorts by interpolation, in buffers that it keeps.
type sorter struct {
	spare []entry
	ends  [deepest][]uint32
}

const (
	deepest = 6  // levels of buckets; values that span hundreds of decades need comparisons
	crowd   = 32 // entries in a bucket that are too many for insertion
)

func (s *sorter) sort(entries []entry, depth int) {
	least, most := math.Inf(1), math.Inf(-1)
	for _, e := range entries {
		if e.value < least {
			least = e.value
		}
		if e.value > most {
			most = e.value
		}
	}
	if least >= most {
		return
	}
	r, ok := newRuler(least, most, min(3*len(entries), 1<<17))
	if !ok || depth == deepest {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.value, b.value) })
		return
	}
	spare, ends := resize(&s.spare, len(entries)), resize(&s.ends[depth], r.buckets)
	copy(spare, entries)
	clear(ends)
	for _, e := range spare {
		ends[int((e.value-least)*r.scale)]++
	}
	var at, fullest uint32
	for b, count := range ends {
		ends[b], at, fullest = at, at+count, max(fullest, count)
	}
	for _, e := range spare {
		b := int((e.value - least) * r.scale)
		entries[ends[b]] = e
		ends[b]++
	}
	if fullest > crowd {
		var first uint32
		for _, end := range ends {
			if end-first > crowd {
				s.sort(entries[first:end], depth+1)
			}
			first = end
		}
	}
	insertionSort(entries)
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		if e := entries[i]; e.value < entries[i-1].value {
			j := i
			for ; j > 0 && e.value < entries[j-1].value; j-- {
				entries[j] = entries[j-1]
			}
			entries[j] = e
		}
	}
}

// resize gives a buffer n elements, whose values are stale.
func resize[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}

// kth returns the value that has k before it when two rising lists are merged.
func kth(k, na, nb int, a, b func(int) float64) float64 {
	fewest := max(0, k-nb)
	i := fewest + sort.Search(min(k, na)-fewest, func(i int) bool { return a(fewest+i) >= b(k-fewest-i-1) })
	switch {
	case i == na:
		return b(k - i)
	case k-i == nb:
		return a(i)
	}
	return min(a(i), b(k-i))
}

// finite returns the finite values in order, in a buffer.
func (s *sorter) finite(buffer *[]entry, values []float64) []entry {
	entries := resize(buffer, len(values))[:0]
	for _, x := range values {
		if !math.IsNaN(x - x) {
			entries = append(entries, entry{value: x})
		}
	}
	s.sort(entries, 0)
	return entries
}
