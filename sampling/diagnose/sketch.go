package diagnose

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	bins          = 64
	mostHeld      = 1 << 19 // early draws of a name that place its bins
	fewestBatches = 96      // of a name, in all its chains
	mostBatches   = 1 << 15
	batchBytes    = 24
)

// The series whose means a sketch keeps, beside that of the draws. Each has one value in a bin.
const (
	bulkScore = iota
	foldedScore
	lowTail
	highTail
	binnedSeries
)

// sketch stands for all the draws of a name. A draw's rank is replaced by that of its bin among the early
// draws, which is known at once. So each series that the diagnostics need can be summed as it comes.
type sketch struct {
	shape
	edges        [bins]uint64 // as keys; a bin holds what is above the edge before it, up to its own
	bins         [bins]bin
	centre, unit float64 // of the draws in the sums
	sum, squares float64
	perHalf      int
	batches      []batch // [chain][half][batch]
}

type bin struct {
	count       int
	least, most uint64 // as keys
	series      [binnedSeries]float32
}

// batch is the sums over a stretch of a chain.
type batch struct {
	draws  float64
	series [binnedSeries]float32
}

// key is a whole number that is in the order of x, so that comparing needs no branch. NaN lies past the infinities.
func key(x float64) uint64 {
	word := math.Float64bits(x + 0) // not -0
	return word ^ (uint64(int64(word)>>63) | 1<<63)
}

func unkey(k uint64) float64 { return math.Float64frombits(k ^ (uint64(int64(^k)>>63) | 1<<63)) }

// edgeShares are the shares of the early draws below the edges: even in normal scores, with 5% and 95% among them.
var edgeShares = func() (shares [bins]float64) {
	for b := range shares {
		shares[b] = distuv.UnitNormal.CDF(float64(b-31) / 15 * distuv.UnitNormal.Quantile(0.95))
	}
	return shares
}()

const lowEdge, highEdge = 31 - 15, 31 + 15

// start places the bins by early draws, which are in order.
func (s *sketch) start(size shape, perHalf int, early []entry) {
	if len(early) == 0 {
		early = []entry{{}}
	}
	count := len(early)
	s.shape, s.perHalf, s.batches = size, perHalf, make([]batch, size.halves()*perHalf)
	s.centre, s.unit = early[count/2].value, unit(early[0].value, early[count-1].value)
	var edges [bins]float64
	for b, share := range edgeShares {
		edges[b] = early[int(share*float64(count))].value
	}
	edges[0], edges[1], edges[bins-2], edges[bins-1] = early[0].value, early[0].value, early[count-1].value, math.Inf(1)
	below := func(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }
	first := 0
	for b, edge := range edges {
		if b+1 < bins && edge == edges[b+1] { // a value that is often drawn gets a bin to itself
			edge = below(edge)
		}
		end := atMost(early, edge)
		distance := math.Abs(early[min((first+end)/2, count-1)].value - s.centre)
		nearer := max(0, atMost(early, below(s.centre+distance))-atMost(early, s.centre-distance))
		asNear := atMost(early, s.centre+distance) - atMost(early, below(s.centre-distance))
		s.edges[b], s.bins[b] = key(edge), bin{least: math.MaxUint64}
		series := &s.bins[b].series
		series[bulkScore], series[foldedScore] = float32(score(first, end, count)), float32(score(nearer, asNear, count))
		if edge <= edges[lowEdge] {
			series[lowTail] = 1
		}
		if edge > edges[highEdge] {
			series[highTail] = 1
		}
		first = end
	}
}

// add takes a chain's draws from first to end. Those of values start at first.
func (s *sketch) add(values column, chain, first, end int) {
	n := s.half()
	for at := first; at < end; {
		into, stop := &batch{}, at+1 // the middle draw is in no half
		if h, i := s.place(at); i >= 0 {
			b := ((i+1)*s.perHalf - 1) / n
			into, stop = &s.batches[(2*chain+h)*s.perHalf+b], min(end, at-i+(b+1)*n/s.perHalf)
		}
		s.addTo(into, column{values.values[(at-first)*values.stride:], values.stride}, stop-at)
		at = stop
	}
}

// place returns the half that a draw is in, and where.
func (s *sketch) place(draw int) (half, i int) {
	if draw < s.half() {
		return 0, draw
	}
	return 1, draw - (s.draws - s.half())
}

func (s *sketch) addTo(into *batch, values column, count int) {
	var sum, squares, bulk, folded, low, high float64
	scale := 1 / s.unit
	centre := s.centre * scale
	for i := range count {
		x := values.values[i*values.stride]
		k := key(x)
		b := &s.bins[s.find(k)]
		b.count, b.least, b.most = b.count+1, min(b.least, k), max(b.most, k)
		x = x*scale - centre
		sum, squares = sum+x, squares+x*x
		bulk, folded = bulk+float64(b.series[bulkScore]), folded+float64(b.series[foldedScore])
		low, high = low+float64(b.series[lowTail]), high+float64(b.series[highTail])
	}
	s.sum, s.squares, into.draws = s.sum+sum, s.squares+squares, into.draws+sum
	for i, sum := range [...]float64{bulk, folded, low, high} {
		into.series[i] += float32(sum)
	}
}

// find returns the bin of a key, by three rounds of independent comparisons.
func (s *sketch) find(k uint64) uint {
	above := func(edge uint) uint {
		if k > s.edges[edge%bins] {
			return 1
		}
		return 0
	}
	b := 16 * (above(15) + above(31) + above(47))
	b += 4 * (above(b+3) + above(b+7) + above(b+11))
	return (b + above(b) + above(b+1) + above(b+2)) % bins
}
