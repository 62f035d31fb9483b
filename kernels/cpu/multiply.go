package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

func (c *compiler) gate(k kernels.Multiply) {
	x, factors, addend, y := c.in[0], c.in[1], c.addend[0], c.out[0]
	c.overFactors(k, func(first, factor, cols int) {
		c.Gate(simd.Gate{
			Rows: k.Rows, Cols: cols, Row: k.Cols, X: x.Plus(first), Factors: factors.Plus(factor), Addend: addend.Plus(first), Y: y.Plus(first),
		})
	})
}

func (c *compiler) gateBackward(k kernels.Multiply) {
	dy, x, factors, addend, dx, dFactors := c.in[0], c.in[1], c.in[2], c.addend[0], c.out[0], c.out[1]
	c.overFactors(k, func(first, factor, cols int) {
		clear(dFactors.Plus(factor).Floats(cols))
		c.GateGrad(simd.GateGrad{
			Rows: k.Rows, Cols: cols, Row: k.Cols, X: x.Plus(first), Dy: dy.Plus(first), Factors: factors.Plus(factor),
			Addend: addend.Plus(first), Dx: dx.Plus(first), DFactors: dFactors.Plus(factor),
		})
	})
}

// overFactors shares out the items and the columns. It gives where each stretch starts in x and in the factors.
func (c *compiler) overFactors(k kernels.Multiply, work func(first, factor, cols int)) {
	const colsAtOnce = 2048 // whose factors and their gradients stay in the L1 cache
	g := c.split(k.Items, k.Cols, simd.Slack, func(items, cols int) int {
		return items*k.Rows*cols + scattered(items*k.Rows*cols, cols, k.Cols)
	})
	c.across(g, func(cell cell, _ worker) {
		for item := cell.rows.first; item < cell.rows.end(); item++ {
			for _, cols := range cell.cols.pieces(colsAtOnce) {
				work(item*k.Rows*k.Cols+cols.first, item*k.Cols+cols.first, cols.len)
			}
		}
	})
}
