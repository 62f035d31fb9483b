package diagnose

// A sketch gives the diagnostics of a run that is too large to hold. It is a histogram, whose edges are quantiles of
// the earliest draws, and the batch means (Schmeiser, 1982) of each series that the diagnostics need.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	bins          = 64
	mostHeld      = 1 << 19 // early draws of a name that place its bins
	fewestBatches = 96      // of a name, in all its chains
	mostBatches   = 1 << 15
	batchBytes    = 24
	mostGroups    = 128
	tallyBytes    = 24 * (bins + 1)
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
	scores       [bins][binnedSeries]float32
	centre, unit float64 // of the draws in the sums
	tallies      []tally // by group of chains
	perHalf      int
	batches      []batch // [chain][half][batch]
}

// tally is the totals of some draws.
type tally struct {
	bins         [bins]bin
	sum, squares float64
}

type bin struct {
	count       int
	least, most uint64 // as keys
}

// merge adds the other groups' tallies to the first, and drops them.
func (s *sketch) merge() *tally {
	all := &s.tallies[0]
	for _, t := range s.tallies[1:] {
		all.sum, all.squares = all.sum+t.sum, all.squares+t.squares
		for i, b := range t.bins {
			to := &all.bins[i]
			to.count, to.least, to.most = to.count+b.count, min(to.least, b.least), max(to.most, b.most)
		}
	}
	s.tallies = s.tallies[:1]
	return all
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
func (s *sketch) start(size shape, perHalf, groups int, early []entry) {
	if len(early) == 0 {
		early = []entry{{}}
	}
	count := len(early)
	*s = sketch{shape: size, perHalf: perHalf, batches: make([]batch, size.halves()*perHalf)}
	s.centre, s.unit = early[count/2].value, unit(early[0].value, early[count-1].value)
	var edges [bins]float64
	for b, share := range edgeShares {
		edges[b] = early[int(share*float64(count))].value
	}
	edges[0], edges[1], edges[bins-2], edges[bins-1] = early[0].value, early[0].value, early[count-1].value, math.Inf(1)
	below := func(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }
	first, empty := 0, tally{}
	for b, edge := range edges {
		if b+1 < bins && edge == edges[b+1] { // a value that is often drawn gets a bin to itself
			edge = below(edge)
		}
		end := atMost(early, edge)
		distance := math.Abs(early[min((first+end)/2, count-1)].value - s.centre)
		nearer := max(0, atMost(early, below(s.centre+distance))-atMost(early, s.centre-distance))
		asNear := atMost(early, s.centre+distance) - atMost(early, below(s.centre-distance))
		s.edges[b], empty.bins[b].least = key(edge), math.MaxUint64
		series := &s.scores[b]
		series[bulkScore] = float32(normalScore(first, end, count))
		series[foldedScore] = float32(normalScore(nearer, asNear, count))
		if edge <= edges[lowEdge] {
			series[lowTail] = 1
		}
		if edge > edges[highEdge] {
			series[highTail] = 1
		}
		first = end
	}
	s.tallies = slices.Repeat([]tally{empty}, groups)
}

// add takes a chain's draws from first to end. Those of values start at first.
func (s *sketch) add(values column, group, chain, first, end int) {
	n := s.half()
	for at := first; at < end; {
		into, stop := &batch{}, at+1 // the middle draw is in no half
		if h, i := s.place(at); i >= 0 {
			b := ((i+1)*s.perHalf - 1) / n
			into, stop = &s.batches[(2*chain+h)*s.perHalf+b], min(end, at-i+(b+1)*n/s.perHalf)
		}
		s.addTo(&s.tallies[group], into, column{values.values[(at-first)*values.stride:], values.stride}, stop-at)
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

func (s *sketch) addTo(t *tally, into *batch, values column, count int) {
	var sum, squares, bulk, folded, low, high float64
	scale := 1 / s.unit
	centre := s.centre * scale
	for i := range count {
		x := values.at(i)
		k := key(x)
		found := s.find(k)
		b, series := &t.bins[found], &s.scores[found]
		b.count, b.least, b.most = b.count+1, min(b.least, k), max(b.most, k)
		x = x*scale - centre
		sum, squares = sum+x, squares+x*x
		bulk, folded = bulk+float64(series[bulkScore]), folded+float64(series[foldedScore])
		low, high = low+float64(series[lowTail]), high+float64(series[highTail])
	}
	t.sum, t.squares, into.draws = t.sum+sum, t.squares+squares, into.draws+sum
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
