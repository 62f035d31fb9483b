package diagnose

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

func (s *sketch) finding() finding {
	f, count := unknown(), float64(s.total())
	least, most := math.Inf(1), math.Inf(-1)
	for _, b := range s.bins {
		least, most = min(least, b.least), max(most, b.most)
	}
	if math.IsNaN(least) || math.IsNaN(most) {
		f.notFinite = true
		return f
	}
	f.Q5, f.Median, f.Q95 = s.quantile(0.05, least > 0), s.quantile(0.5, least > 0), s.quantile(0.95, least > 0)
	f.setRange(least, most)
	if f.constant {
		return f
	}
	bulk := s.binned(bulkScore)
	f.bulk, f.folded = bulk.spread().agreement(), s.binned(foldedScore).spread().agreement()
	f.ESSBulk, f.ESSTail = bulk.effective(), min(s.binned(lowTail).effective(), s.binned(highTail).effective())
	f.Mean = least + most
	if !f.notFinite {
		mean := s.sum / count
		raw := s.series(s.squares/count-mean*mean, func(b *batch) float64 { return b.draws })
		f.Mean, f.SD = s.centre+mean*s.unit, math.Sqrt(raw.variance*count/(count-1))*s.unit
		f.MCSE = f.SD / math.Sqrt(raw.effective())
		// Chains that have left the range of the early draws all rank alike, however far apart they are.
		outside := s.bins[0].count + s.bins[bins-1].count
		if a := raw.spread().agreement(); outside > s.total()/20 && !(a.rhat <= f.bulk.rhat) {
			f.bulk, f.ESSBulk = a, min(f.ESSBulk, raw.effective())
		}
	}
	f.setRhat()
	return f
}

// quantile interpolates within a bin, as if the draws there were normal, or log-normal if all are positive.
func (s *sketch) quantile(p float64, positive bool) float64 {
	place, first := p*float64(s.total()-1), 0
	z := func(place float64) float64 { return distuv.UnitNormal.Quantile((place + 0.5) / float64(s.total())) }
	for _, b := range s.bins {
		if last := float64(first + b.count - 1); b.count > 0 && place <= last {
			if place <= float64(first) {
				return b.least
			}
			part := (z(place) - z(float64(first))) / (z(last) - z(float64(first)))
			if positive && b.least < b.most {
				return math.Pow(b.least, 1-part) * math.Pow(b.most, part)
			}
			return between(b.least, b.most, part)
		}
		first += b.count
	}
	return math.NaN()
}

// batched is a series that is known by its variance and its sums over batches.
type batched struct {
	shape
	variance float64
	sums     []float64 // [half][batch], about the mean
}

func (s *sketch) binned(series int) batched {
	var mean, variance float64
	for i, b := range s.bins {
		mean += float64(b.count) * float64(s.scores[i][series])
	}
	mean /= float64(s.total())
	for i, b := range s.bins {
		away := float64(s.scores[i][series]) - mean
		variance += float64(b.count) * away * away / float64(s.total())
	}
	return s.series(variance, func(b *batch) float64 { return float64(b.series[series]) })
}

func (s *sketch) series(variance float64, sum func(*batch) float64) batched {
	sums, n := make([]float64, len(s.batches)), s.half()
	for i := range sums {
		sums[i] = sum(&s.batches[i])
	}
	mean := floats.Sum(sums) / float64(s.split())
	for i := range sums {
		b := i % s.perHalf
		sums[i] -= mean * float64((b+1)*n/s.perHalf-b*n/s.perHalf)
	}
	return batched{s.shape, max(variance, 0), sums}
}

func (b batched) spread() spread {
	s, perHalf := spread{n: b.half(), means: make([]float64, b.halves())}, len(b.sums)/b.halves()
	if b.variance == 0 {
		return s
	}
	for h := range s.means {
		s.means[h] = floats.Sum(b.sums[h*perHalf:][:perHalf]) / float64(s.n)
	}
	s.squares = max(0, b.variance*float64(b.split())-float64(s.n)*floats.Dot(s.means, s.means))
	return s
}

// effective applies Geyer's sequence to the batches of whole chains. They are centred on the mean of all chains,
// so chains that disagree count for little, and with two batches a chain this is the variance of the chains' means.
func (b batched) effective() float64 {
	count, perChain := float64(b.split()), len(b.sums)/b.chains
	if b.variance == 0 {
		return count
	}
	covariance := autocovariance(b.sums, perChain)
	sum, least := -covariance(0), math.Inf(1)
	for lag := 0; lag < perChain; lag += 2 {
		if least = min(least, covariance(lag)+covariance(lag+1)); least <= 0 {
			break
		}
		sum += 2 * least
	}
	return capped(count, sum*float64(len(b.sums))/(count*b.variance))
}
