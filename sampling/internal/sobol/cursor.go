// Package sobol gives Sobol points to a lane program, one at each step, without storing any.
//
// Point i is the xor of the direction numbers that the bits of i's Gray code name, so each point
// is the last one xor a single row of them (Antonov and Saleev 1979).
package sobol

import (
	"math"
	"math/bits"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Cursor walks each lane of a program along one of several independent scrambles of a sequence.
//
// A lane's state is the index of its next point, the first row of its scramble's direction numbers,
// that point's digits, and any direction numbers that it keeps.
type Cursor struct {
	dim, rows  int
	directions []float64 // [scramble][row][dim], as words
	shifts     []uint64  // [scramble][dim]
	origin     float64   // of a coordinate, whose digits are the fraction of a float64 from 1 to 2
	nested     bool
	kept       int // how many of the first direction numbers lie in the state
}

// Sequence is a qmc.Sobol that has been checked.
type Sequence struct {
	Dim                 int
	Seed                uint64
	Unscrambled, Nested bool
}

// Cursor prepares some scrambles, for indices below points. The first is that of qmc.Sobol.
func (s Sequence) Cursor(scrambles, points int) (*Cursor, error) {
	c := &Cursor{dim: s.Dim, rows: bits.Len(uint(points)), origin: 1, nested: s.Nested && !s.Unscrambled}
	if !s.Unscrambled {
		c.origin -= 0x1p-53 // the middle of a cell, so that no coordinate is 0
	}
	var err error
	if c.directions, err = memory.Floats("the table of direction numbers", scrambles*c.rows*c.dim); err != nil {
		return nil, err
	}
	c.shifts = make([]uint64, scrambles*c.dim)
	var table tableReader
	for j := range c.dim {
		published := table.next()
		for i := range scrambles {
			v := published
			if !s.Unscrambled {
				stream := philox.Stream{Seed: s.Seed, Purpose: philox.Scrambles, Item: uint32(i), Step: uint32(j)}
				c.shifts[i*c.dim+j] = scramble(v[:c.rows], stream.Rand())
			}
			for k := range c.rows {
				c.row(i, k)[j] = math.Float64frombits(v[k])
			}
		}
	}
	return c, nil
}

func (c *Cursor) row(scramble, k int) []float64 {
	return c.directions[(scramble*c.rows+k)*c.dim:][:c.dim]
}

// InBlocks returns a cursor of the first scramble whose points are each that many of these, one after another.
// size is a power of two, and at most the number of points. The Gray code of k·size + r is that of
// k·size xor that of r, and that of k·size is k's own, shifted, with k's last bit after it.
func (c *Cursor) InBlocks(size int) *Cursor {
	if size == 1 {
		return c
	}
	low := bits.TrailingZeros(uint(size))
	blocks := &Cursor{dim: size * c.dim, rows: c.rows - low, origin: c.origin, nested: c.nested}
	blocks.directions, blocks.shifts = make([]float64, blocks.rows*blocks.dim), append(make([]uint64, 0, blocks.dim), c.shifts[:c.dim]...)
	for r := 1; r < size; r++ {
		for j, v := range c.row(0, bits.TrailingZeros(uint(r))) {
			blocks.shifts = append(blocks.shifts, blocks.shifts[(r-1)*c.dim+j]^math.Float64bits(v))
		}
	}
	for k := range blocks.rows {
		row := blocks.row(0, k)
		for j, v := range c.row(0, low+k) {
			row[j] = xor(v, c.row(0, low-1)[j])
		}
		for done := c.dim; done < len(row); done *= 2 {
			copy(row[done:], row[:done])
		}
	}
	return blocks
}

func xor(x, y float64) float64 {
	return math.Float64frombits(math.Float64bits(x) ^ math.Float64bits(y))
}

// Together makes each step give 2^k points, and an index count steps. They differ by the sums of the first
// k direction numbers, so they need one look-up in the table, and the work on one fills the waits of another.
func (c *Cursor) Together(k int) { c.kept = k }

// StateLen returns how many words [Cursor.Next] adds to a lane's state.
func (c *Cursor) StateLen() int { return 2 + c.dim*(1+c.kept) }

// Seek sets those words, so that the lane's next point has that index in that scramble.
func (c *Cursor) Seek(state []float64, scramble, index int) {
	state[0], state[1] = float64(index), float64(scramble*c.rows+c.kept)
	point := state[2:][:c.dim]
	for j, shift := range c.shifts[scramble*c.dim:][:c.dim] {
		point[j] = math.Float64frombits(shift)
	}
	for k := range c.kept {
		copy(state[2+(1+k)*c.dim:], c.row(scramble, k))
	}
	for gray := uint(index ^ index>>1); gray != 0; gray &= gray - 1 {
		for j, v := range c.row(scramble, c.kept+bits.TrailingZeros(gray)) {
			point[j] = xor(point[j], v)
		}
	}
}

// Next returns the points of this step, as rows. Call it once for a program, outside any loop.
func (c *Cursor) Next(b *lanes.Builder) lanes.Array {
	first := make([]float64, c.StateLen())
	c.Seek(first, 0, 0)
	place := b.State(1, 2, func(int) []float64 { return first })
	words := b.State(1+c.kept, c.dim, func(int) []float64 { return first[2:] })
	table := b.Param(len(c.directions)/c.dim, c.dim, func(int) []float64 { return c.directions })

	// The Gray code changes in the highest bit in which the index does.
	index := place.Get(lanes.I(0))
	next := b.Add(index, b.Const(1))
	place.Put(lanes.I(0), next)
	_, bit := b.Split(b.FromWord(b.Xor(b.ToWord(index), b.ToWord(next))))
	direction := b.Lookup(table, b.Add(place.Get(lanes.I(1)), bit))
	points := b.NewArray(1<<c.kept, c.dim)
	b.Across(c.dim, func(j lanes.Index) {
		digits := []lanes.Value{words.At(lanes.I(0), j)}
		words.Row(lanes.I(0)).Put(j, b.Xor(digits[0], direction.Get(j)))
		for k := range c.kept {
			for _, x := range digits {
				digits = append(digits, b.Xor(x, words.At(lanes.I(1+k), j)))
			}
		}
		for i, x := range digits {
			if c.nested {
				x = nest(b, x)
			}
			points.Row(lanes.I(i)).Put(j, b.Sub(b.Or(x, b.Const(1)), b.Const(c.origin)))
		}
	})
	return points
}

// nest flips each digit by a polynomial of those before it. That is one of Owen's (1995)
// permutations, so it keeps the nets, and the joint distribution of any two scrambled points.
func nest(b *lanes.Builder, x lanes.Value) lanes.Value {
	for _, shifts := range [][2]int{{1, 2}, {3, 7}, {2, 5}, {1, 4}, {3, 6}} { // enough for errors to be near normal
		x = b.Xor(x, b.And(b.ShiftRight(x, shifts[0]), b.ShiftRight(x, shifts[1])))
	}
	return x
}
