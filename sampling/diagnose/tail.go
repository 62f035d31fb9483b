package diagnose

import "math/bits"

// effectiveAt returns the effective sample size of whether a draw is at most a quantile. It may spoil x.
// The series is mostly zeros, so its products at each lag are counted from the places of its ones.
func (w *workspace) effectiveAt(quantile float64) float64 {
	cut := atMost(w.sorted, quantile)
	rare := w.sorted[:cut]
	if cut > len(w.sorted)/2 { // the opposite has the same covariances
		rare = w.sorted[cut:]
	}
	ones, n := w.places(rare), w.half()
	s := spread{n: n, means: make([]float64, w.halves())}
	for _, place := range ones {
		s.means[place/uint32(n)]++
	}
	for h, count := range s.means {
		s.means[h] = count / float64(n)
		s.squares += count * (1 - s.means[h])
	}
	share := max(0.02, float64(len(ones))/float64(len(w.x)))
	mostLags := min(n, int(2/(share*share))) // more would cost more than a Fourier transform
	var sums []float64
	var dense func(lag int) float64
	return s.effective(func(lag int) float64 {
		if lag < mostLags {
			if lag >= len(sums) {
				sums = w.sparseLags(ones, s.means, min(mostLags, 32*max(1, len(sums))))
			}
			return sums[lag] / float64(len(w.x))
		}
		if dense == nil {
			clear(w.x)
			for _, place := range ones {
				w.x[place] = 1
			}
			w.centre()
			dense = w.autocovariance()
		}
		return dense(lag)
	})
}

// places returns the entries' places in order.
func (w *workspace) places(entries []entry) []uint32 {
	set, places := resize(&w.bits, len(w.x)/64+1), resize(&w.ones, len(entries))[:0]
	clear(set)
	for _, e := range entries {
		set[e.place/64] |= 1 << (e.place % 64)
	}
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			places = append(places, uint32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return places
}

// sparseLags returns the sums of products, at the first lags, of centred halves that were zero but for some ones.
func (w *workspace) sparseLags(ones []uint32, means []float64, lags int) []float64 {
	n := w.half()
	both := w.team.total(len(ones), 2*lags+1, func(both []float64, first, end int) {
		pairs, lonely := both[:lags], both[lags:]
		for i := first; i < end; i++ {
			place := ones[i]
			h, at := place/uint32(n), int(place%uint32(n))
			reach := uint32(min(lags, n-at))
			for _, other := range ones[i:] {
				if other-place >= reach {
					break
				}
				pairs[other-place]++
			}
			// Centring takes off the mean for each partner of a one. Within a lag of an end, it has a partner fewer.
			lonely[min(at+1, lags)] += means[h]
			lonely[min(n-at, lags)] += means[h]
		}
	})
	var lonely, squares float64
	for _, mean := range means {
		squares += mean * mean
	}
	for lag := range lags {
		lonely += both[lags+lag]
		both[lag] += lonely - float64(n+lag)*squares
	}
	return both[:lags]
}
