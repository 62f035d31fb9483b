package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// overRows adds a phase that shares out whole rows, in rowParts parts.
func (c *compiler) overRows(rows, cols int, work func(rows span, part int)) {
	parts := c.rowParts(rows, cols)
	c.parallel(parts, func(part int, _ worker) { work(share(rows, 1, parts, part), part) })
}

func (c *compiler) rowParts(rows, cols int) int { return min(c.itemsFor(rows*cols), rows) }

// layerNormGrid shares out the items, and then the rows of each as its columns.
func (c *compiler) layerNormGrid(k kernels.LayerNorm) grid {
	parts, items := c.rowParts(k.Rows, k.Cols), k.ItemCount()
	return grid{rows: axis{items, 1, min(parts, items)}, cols: axis{k.Rows / items, 1, max(parts/items, 1)}, depth: axis{1, 1, 1}}
}

func (c *compiler) layerNorm(k kernels.LayerNorm) {
	in, y, g := c.in, c.out[0], c.layerNormGrid(k)
	c.across(g, func(cell cell, _ worker) {
		for item := cell.rows.first; item < cell.rows.end(); item++ {
			first, own := (item*g.cols.n+cell.cols.first)*k.Cols, item*k.Cols
			c.LayerNorm(simd.LayerNorm{
				Rows: cell.cols.len, Cols: k.Cols, Row: k.Cols, X: in[0].Plus(first), Y: y.Plus(first), Gain: in[1].Plus(own), Bias: in[2].Plus(own),
				PerColumn: 1 / float32(k.Cols), Epsilon: float32(k.Epsilon),
			})
		}
	})
}

func (c *compiler) layerNormBackward(k kernels.LayerNorm) {
	in, dx, addend, g := c.in, c.out[0], c.addend[0], c.layerNormGrid(k)
	dGains, dBiases := c.partials(c.out[1], g.rows.n*k.Cols, g.cols.parts), c.partials(c.out[2], g.rows.n*k.Cols, g.cols.parts)
	c.across(g, func(cell cell, _ worker) {
		for item := cell.rows.first; item < cell.rows.end(); item++ {
			first, own := (item*g.cols.n+cell.cols.first)*k.Cols, item*k.Cols
			dGain, dBias := dGains.part(cell.colPart).Plus(own), dBiases.part(cell.colPart).Plus(own)
			clear(dGain.Floats(k.Cols))
			clear(dBias.Floats(k.Cols))
			c.LayerNormGrad(simd.LayerNormGrad{
				Rows: cell.cols.len, Cols: k.Cols, Row: k.Cols, X: in[1].Plus(first), Dy: in[0].Plus(first), Dx: dx.Plus(first), Addend: addend.Plus(first),
				Gain: in[2].Plus(own), DGain: dGain, DBias: dBias, PerColumn: 1 / float32(k.Cols), Epsilon: float32(k.Epsilon),
			})
		}
	})
	c.sum(dGains, dBiases)
}

func (c *compiler) geglu(k kernels.GEGLU) {
	x, y := matrix{c.in[0], 2 * k.Cols}, matrix{c.out[0], k.Cols}
	c.overRows(k.Rows, k.Cols, func(rows span, _ int) {
		c.GEGLU(simd.GEGLU{Rows: rows.len, Cols: k.Cols, Half: k.Cols, X: x.from(rows.first, 0).Addr, Y: y.from(rows.first, 0).Addr})
	})
}

func (c *compiler) gegluBackward(k kernels.GEGLU) {
	dy, x, dx := matrix{c.in[0], k.Cols}, matrix{c.in[1], 2 * k.Cols}, matrix{c.out[0], 2 * k.Cols}
	if dx.Addr == 0 {
		return
	}
	c.overRows(k.Rows, k.Cols, func(rows span, _ int) {
		c.GEGLUGrad(simd.GEGLUGrad{
			Rows: rows.len, Cols: k.Cols, Half: k.Cols,
			X: x.from(rows.first, 0).Addr, Dy: dy.from(rows.first, 0).Addr, Dx: dx.from(rows.first, 0).Addr,
		})
	})
}
