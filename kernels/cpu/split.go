package cpu

import (
	"iter"
	"math"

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
	units := ceilDiv(n, unit)
	first, end := i*units/parts*unit, (i+1)*units/parts*unit
	return span{first, min(end, n) - first}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
func roundUp(n, d int) int { return ceilDiv(n, d) * d }

// evenly returns the size of the fewest equal pieces of n that are no larger than most.
func evenly(n, most int) int { return ceilDiv(n, ceilDiv(n, most)) }

// padded rounds words up to whole cache lines.
func padded(words int) int { return roundUp(words, simd.Slack) }

// Rough costs in cycles, for choosing how to split work.
const (
	handOverCycles  = 4000 // to share a phase between cores
	transformCycles = 7    // for one channel of one Winograd tile
	productsByCycle = 32
)

// itemsFor returns how many items to cut a pass over that many words into.
func (c *compiler) itemsFor(words int) int { return max(min(c.threads, words/(4*handOverCycles)), 1) }

// axis is a dimension of a kernel's work, which may be cut at multiples of a unit.
type axis struct{ n, unit, parts int }

// largest returns the size of the largest part.
func (a axis) largest() int { return min(ceilDiv(ceilDiv(a.n, a.unit), a.parts)*a.unit, a.n) }

// grid is a cut of two dimensions into at most one item for each thread.
type grid struct{ rows, cols axis }

// split returns the grid whose largest item takes the fewest cycles.
func (c *compiler) split(rows, cols, colUnit int, cycles func(rows, cols int) int) (best grid) {
	least := math.MaxInt
	for colParts := 1; colParts <= min(c.threads, ceilDiv(cols, colUnit)); colParts++ {
		for rowParts := 1; rowParts <= min(c.threads/colParts, rows); rowParts++ {
			g := grid{axis{rows, 1, rowParts}, axis{cols, colUnit, colParts}}
			cost := cycles(g.rows.largest(), g.cols.largest())
			if g.items() > 1 {
				cost += handOverCycles
			}
			if cost < least {
				best, least = g, cost
			}
		}
	}
	return best
}

func (g grid) items() int { return g.rows.parts * g.cols.parts }

// cell is an item of a grid.
type cell struct {
	rows, cols span
	rowPart    int
}

// across adds a phase with an item for each cell.
func (c *compiler) across(g grid, work func(cell, worker)) {
	c.parallel(g.items(), func(item int, w worker) {
		row, col := item/g.cols.parts, item%g.cols.parts
		work(cell{share(g.rows.n, 1, g.rows.parts, row), share(g.cols.n, g.cols.unit, g.cols.parts, col), row}, w)
	})
}
