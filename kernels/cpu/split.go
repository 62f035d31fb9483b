package cpu

import (
	"iter"
	"math"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// span is a range of indices.
type span struct{ first, len int }

func (s span) end() int { return s.first + s.len }

// within returns the part of s that lies in other.
func (s span) within(other span) span {
	first := max(s.first, other.first)
	return span{first, max(min(s.end(), other.end())-first, 0)}
}

// pieces cuts s into pieces of a size, and perhaps a shorter last one.
func (s span) pieces(size int) iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		for i := 0; i*size < s.len; i++ {
			if !yield(i, span{s.first + i*size, min(size, s.len-i*size)}) {
				return
			}
		}
	}
}

// share returns the i-th of some nearly equal parts of n, cut at multiples of a unit.
func share(n, unit, parts, i int) span {
	units := numeric.CeilDiv(n, unit)
	first, end := i*units/parts*unit, (i+1)*units/parts*unit
	return span{first, min(end, n) - first}
}

// evenly returns the size of the fewest equal pieces of n that are no larger than most.
func evenly(n, most int) int { return numeric.CeilDiv(n, numeric.CeilDiv(n, most)) }

// padded rounds words up to whole cache lines.
func padded(words int) int { return numeric.RoundUp(words, simd.Slack) }

// Rough costs in cycles, for choosing how to split work.
const (
	handOverCycles  = 2000 // to share a phase between cores, or to start another item
	transformCycles = 7    // for one channel of one Winograd tile
	remoteCycles    = 1    // for a word that goes from one core to another
	productsByCycle = 32
)

// Where some cores are slower than others, long work is cut into several rounds of
// items, of which the faster cores take more. Among equal cores that costs up to 7%.
const (
	mixedRounds = 4
	lateness    = 8 // a slow core is expected to end late by an item's time over this
)

// itemsFor returns how many items to cut a pass over that many words into.
func (c *compiler) itemsFor(words int) int {
	const least = 8 * handOverCycles
	if rounds := min(words/(lateness*least*c.threads), c.device.rounds); rounds > 1 {
		return rounds * c.threads
	}
	return max(min(c.threads, words/least), 1)
}

// scattered returns the cycles to fetch some words, if an item has only part of all the
// channels. Most kernels split the pixels, so they then lie in other cores' caches.
func scattered(words, channels, all int) int {
	if channels == all {
		return 0
	}
	return remoteCycles * words
}

// axis is a dimension of a kernel's work, which may be cut at multiples of a unit.
type axis struct{ n, unit, parts int }

// largest returns the size of the largest part.
func (a axis) largest() int {
	return min(numeric.CeilDiv(numeric.CeilDiv(a.n, a.unit), a.parts)*a.unit, a.n)
}

func (a axis) part(i int) span { return share(a.n, a.unit, a.parts, i) }

// cuts yields a in up to that many parts, but never in more than their size calls for.
func (a axis) cuts(most int) iter.Seq[axis] {
	return func(yield func(axis) bool) {
		last := 0
		for a.parts = 1; a.parts <= min(most, numeric.CeilDiv(a.n, a.unit)); a.parts++ {
			if a.largest() != last && !yield(a) {
				return
			}
			last = a.largest()
		}
	}
}

// grid is a cut of a kernel's work into items. Few kernels have a depth.
type grid struct {
	rows, cols, depth axis
	cycles            int // that the phase should take
}

func (g grid) items() int { return g.rows.parts * g.cols.parts * g.depth.parts }

// split returns the fastest grid of two dimensions, given the cycles of an item.
func (c *compiler) split(rows, cols, colUnit int, cycles func(rows, cols int) int) grid {
	return c.splitInDepth(axis{rows, 1, 1}, axis{cols, colUnit, 1}, axis{1, 1, 1}, func(g grid) int {
		return cycles(g.rows.largest(), g.cols.largest())
	})
}

// splitInDepth returns the fastest grid, given the cycles of a grid's largest item.
func (c *compiler) splitInDepth(rows, cols, depth axis, cycles func(grid) int) grid {
	best, most := grid{cycles: math.MaxInt}, c.device.rounds*c.threads
	for depth := range depth.cuts(most) {
		for cols := range cols.cuts(most / depth.parts) {
			for rows := range rows.cuts(most / depth.parts / cols.parts) {
				g := grid{rows: rows, cols: cols, depth: depth}
				if g.cycles = c.phaseCycles(g.items(), cycles(g)); g.cycles < best.cycles {
					best = g
				}
			}
		}
	}
	return best
}

func (c *compiler) phaseCycles(items, each int) int {
	if items == 1 {
		return each
	}
	cycles := numeric.CeilDiv(items, c.threads) * (each + handOverCycles)
	if c.device.rounds > 1 {
		cycles += each / lateness
	}
	return cycles
}

// cell is an item of a grid.
type cell struct {
	rows, cols, depth           span
	rowPart, colPart, depthPart int
}

// across adds a phase with an item for each cell.
func (c *compiler) across(g grid, work func(cell, worker)) {
	c.parallel(g.items(), func(item int, w worker) {
		row, col, depth := item/g.depth.parts/g.cols.parts, item/g.depth.parts%g.cols.parts, item%g.depth.parts
		work(cell{g.rows.part(row), g.cols.part(col), g.depth.part(depth), row, col, depth}, w)
	})
}
