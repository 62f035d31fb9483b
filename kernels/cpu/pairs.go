package cpu

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// In bf16 a product's factors go in pairs along its depth: the first half of it with the second.

func (c *compiler) factorsInWord() int {
	if c.device.bf16 {
		return 2
	}
	return 1
}

// depthOf returns the words that hold so many factors.
func (c *compiler) depthOf(factors int) int { return numeric.CeilDiv(factors, c.factorsInWord()) }

// pairCols returns a matrix whose depth runs along its rows, in the device's precision. Pairs go into room.
func (c *compiler) pairCols(room, m matrix, rows, depth int) matrix {
	if !c.device.bf16 {
		return m
	}
	half := depth / 2
	c.pair(room, m, m.from(0, depth-half).Addr, rows, half)
	c.pair(room.from(0, half), m.from(0, half), 0, rows, depth%2)
	return room
}

// pairRows is pairCols for a matrix whose depth runs down its columns. The room may be m.
func (c *compiler) pairRows(room, m matrix, depth, cols int) matrix {
	if !c.device.bf16 {
		return m
	}
	half := depth / 2
	c.pair(room, m, m.from(depth-half, 0).Addr, half, cols)
	c.pair(room.from(half, 0), m.from(half, 0), 0, depth%2, cols)
	return room
}

func (c *compiler) pair(dst, low matrix, high simd.Addr, rows, cols int) {
	if rows > 0 && cols > 0 {
		c.Pair(simd.Pair{Rows: rows, Cols: cols, X: low.Addr, Z: high, XRow: low.stride, Y: dst.Addr, YRow: dst.stride})
	}
}
