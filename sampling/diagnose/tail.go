package diagnose

import "math/bits"

// countedLags is about how many lags of bits cost as much as a Fourier transform.
const countedLags = 1024

// effectiveAt returns the effective sample size of whether a draw is at most a quantile. It may spoil x.
// The series is held as bits, so that its products at a lag are counted 64 at a time.
func (w *workspace) effectiveAt(quantile float64) float64 {
	cut := atMost(w.sorted, quantile)
	ones := w.sorted[:cut]
	if cut > len(w.sorted)/2 { // the opposite has the same covariances
		ones = w.sorted[cut:]
	}
	n := w.half()
	words := (n+63)/64 + 1 // of a half; the last is empty, to shift in
	series, s := resize(&w.bits, words*w.halves()), spread{n: n, means: make([]float64, w.halves())}
	clear(series)
	for _, e := range ones {
		h, i := e.place/uint32(n), e.place%uint32(n)
		series[int(h)*words+int(i/64)] |= 1 << (i % 64)
		s.means[h]++
	}
	var meanSquares float64
	for h, count := range s.means {
		s.means[h] = count / float64(n)
		s.squares += count * (1 - s.means[h])
		meanSquares += s.means[h] * s.means[h]
	}
	// Centring a half takes off its mean for each 1 that has a partner. Those within a lag of an end have one fewer.
	lonely := make([]float64, min(n, countedLags)+1)
	for _, e := range ones {
		h, i := e.place/uint32(n), int(e.place%uint32(n))
		lonely[min(i+1, len(lonely)-1)] += s.means[h]
		lonely[min(n-i, len(lonely)-1)] += s.means[h]
	}
	for lag := 1; lag < len(lonely); lag++ {
		lonely[lag] += lonely[lag-1]
	}
	var pairs, transformed []float64
	return s.effective(func(lag int) float64 {
		if lag >= countedLags {
			if transformed == nil {
				clear(w.x)
				for _, e := range ones {
					w.x[e.place] = 1
				}
				w.centre()
				transformed = allLags(w.team, w.x, n)
			}
			return transformed[lag] / float64(len(w.x))
		}
		for lag >= len(pairs) {
			pairs = append(pairs, w.countPairs(series, words, len(pairs), max(8, min(len(pairs)/2, 64)))...)
		}
		return (pairs[lag] + lonely[lag] - float64(n+lag)*meanSquares) / float64(len(w.x))
	})
}

// countPairs counts the pairs of ones at each of some lags, from a first.
func (w *workspace) countPairs(series []uint64, words, from, lags int) []float64 {
	return w.team.total(w.halves(), lags, func(pairs []float64, first, end int) {
		for i := range pairs {
			skip, shift, count := (from+i)/64, uint(from+i)%64, 0
			for h := first; h < end && skip < words; h++ {
				half := series[h*words:][:words]
				low := half[skip]
				for j, high := range half[skip+1:] {
					count += bits.OnesCount64(half[j] & (low>>shift | high<<1<<(63-shift)))
					low = high
				}
			}
			pairs[i] = float64(count)
		}
	})
}
