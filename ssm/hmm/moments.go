package hmm

// moment is the count, mean and sum of squared deviations of some values, by Welford's (1962) update.
type moment struct{ count, mean, squares float64 }

func (m moment) variance() float64 { return m.squares / max(m.count, 1) }

// moments has a moment for each dimension.
type moments []moment

func newMoments(dim int) moments { return make(moments, dim) }

// add takes the values of a point that are there.
func (all moments) add(point []float64) {
	for d, v := range point {
		if m := &all[d]; isFinite(v) {
			m.count++
			before := v - m.mean
			m.mean += before / m.count
			m.squares += before * (v - m.mean)
		}
	}
}

func isFinite(v float64) bool { return v-v == 0 }
