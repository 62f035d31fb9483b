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

func (c *compiler) layerNorm(k kernels.LayerNorm) {
	in, y := c.in, c.out[0]
	c.overRows(k.Rows, k.Cols, func(rows span, _ int) {
		first := rows.first * k.Cols
		c.LayerNorm(simd.LayerNorm{
			Rows: rows.len, Cols: k.Cols, Row: k.Cols, X: in[0].Plus(first), Y: y.Plus(first), Gain: in[1], Bias: in[2],
			PerColumn: 1 / float32(k.Cols), Epsilon: float32(k.Epsilon),
		})
	})
}

func (c *compiler) layerNormBackward(k kernels.LayerNorm) {
	in, dx, addend, parts := c.in, c.out[0], c.addend[0], c.rowParts(k.Rows, k.Cols)
	dGain, dBias := c.partials(c.out[1], k.Cols, parts), c.partials(c.out[2], k.Cols, parts)
	c.overRows(k.Rows, k.Cols, func(rows span, part int) {
		first := rows.first * k.Cols
		clear(dGain.part(part).Floats(k.Cols))
		clear(dBias.part(part).Floats(k.Cols))
		c.LayerNormGrad(simd.LayerNormGrad{
			Rows: rows.len, Cols: k.Cols, Row: k.Cols, X: in[1].Plus(first), Dy: in[0].Plus(first), Dx: dx.Plus(first), Addend: addend.Plus(first),
			Gain: in[2], DGain: dGain.part(part), DBias: dBias.part(part), PerColumn: 1 / float32(k.Cols), Epsilon: float32(k.Epsilon),
		})
	})
	c.sum(dGain, dBias)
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
