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
	edges        [bins]float64 // A bin holds what is above the edge before it, up to its own.
	scores       [bins][binnedSeries]float32
	bins         [bins]bin
	centre, unit float64 // of the draws in the sums
	sum, squares float64
	perHalf      int
	batches      []batch // [chain][half][batch]
}

type bin struct {
	count       int
	least, most float64
}

// batch is the sums over a stretch of a chain.
type batch struct {
	draws  float64
	series [binnedSeries]float32
}

// edgeShares are the shares of the early draws below the edges: even in normal scores, with 5% and 95% among them.
var edgeShares = func() (shares [bins]float64) {
	for b := range shares {
		shares[b] = distuv.UnitNormal.CDF(float64(b-31) / 15 * distuv.UnitNormal.Quantile(0.95))
	}
	return shares
}()

const lowEdge, highEdge = 31 - 15, 31 + 15

// newSketch places the bins by some early draws.
func newSketch(size shape, perHalf int, draws []float64) *sketch {
	if len(draws) == 0 {
		draws = []float64{0}
	}
	count, early := len(draws), make([]entry, len(draws))
	sortInto(early, slices.Clone(early), draws)
	s := &sketch{shape: size, perHalf: perHalf, batches: make([]batch, size.halves()*perHalf)}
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
		s.edges[b] = edge
		s.bins[b] = bin{least: math.Inf(1), most: math.Inf(-1)}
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
	return s
}

// add takes a chain's draws from first to end. Those of values start at first.
func (s *sketch) add(values column, chain, first, end int) {
	n := s.half()
	for at := first; at < end; {
		half, i := 0, at
		if at >= n {
			half, i = 1, at-(s.draws-n)
		}
		into, stop := &batch{}, at+1 // The middle draw is in no half.
		if i >= 0 {
			b := ((i+1)*s.perHalf - 1) / n
			into, stop = &s.batches[(2*chain+half)*s.perHalf+b], min(end, at-i+(b+1)*n/s.perHalf)
		}
		s.addTo(into, values, at-first, stop-first)
		at = stop
	}
}

func (s *sketch) addTo(into *batch, values column, from, to int) {
	var sum, squares, bulk, folded, low, high float64
	scale := 1 / s.unit
	for i := from; i < to; i++ {
		x := values.at(i)
		found := s.find(x)
		b, series := &s.bins[found], &s.scores[found]
		*b = bin{b.count + 1, min(b.least, x), max(b.most, x)}
		x = x*scale - s.centre*scale
		sum, squares = sum+x, squares+x*x
		bulk, folded = bulk+float64(series[bulkScore]), folded+float64(series[foldedScore])
		low, high = low+float64(series[lowTail]), high+float64(series[highTail])
	}
	s.sum += sum
	s.squares += squares
	into.draws += sum
	for i, sum := range [...]float64{bulk, folded, low, high} {
		into.series[i] += float32(sum)
	}
}

// find returns the bin of a draw, by three rounds of comparisons that need no branch.
func (s *sketch) find(x float64) uint {
	above := func(edge uint) uint {
		if x > s.edges[edge%bins] {
			return 1
		}
		return 0
	}
	b := 16 * (above(15) + above(31) + above(47))
	b += 4 * (above(b+3) + above(b+7) + above(b+11))
	return (b + above(b) + above(b+1) + above(b+2)) % bins
}
