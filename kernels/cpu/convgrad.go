package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// convBackward is the transpose of each step of conv, so one transform of dy serves
// both gradients. Input tiles overlap, so it splits whole images, and input channels.
func (c *compiler) convBackward(k kernels.Conv) {
	w := c.winograd(k)
	dy, x, taps, dx, addend := c.in[0], c.in[1], w.taps(c.in[2]), c.out[0], c.addend[0]
	perImage := w.input.tilesPerImage()
	g := c.split(k.Batch, w.in, simd.Slack, func(images, in int) int {
		tiles := images * perImage
		return 2*w.Points*tiles*padded(in)*w.out/productsByCycle + transformCycles*(tiles*(2*in+w.out)+4*in*w.out)
	})
	dWeights, dBias := c.partials(c.out[1], 9*w.in*w.out, g.rows.parts), c.partials(c.out[2], w.out, g.rows.parts)
	b, width := w.blocking(g.rows.largest()*perImage, w.out, g.cols.largest()), min(g.cols.largest(), panelWidth)
	depths := ceilDiv(w.out, b.depth)
	count := ceilDiv(g.cols.largest(), width) * depths
	filters, dFilters := w.reservePieces(b, count, b.depth, width), w.reservePieces(b, count, width, b.depth)
	flipped := c.reserve(9 * stackWords(b.depth, width))
	inputs, sums := c.reserve(w.Points*stackWords(b.tiles, width)), c.reserve(w.Points*stackWords(b.tiles, w.out))
	c.across(g, func(cell cell, wk worker) {
		v, dm := newStack(wk.at(inputs), b.tiles, width), newStack(wk.at(sums), b.tiles, w.out)
		dTaps, all := w.taps(dWeights.part(cell.rowPart)), span{cell.rows.first * perImage, cell.rows.len * perImage}
		for block, tiles := range all.pieces(b.tiles) {
			w.output.gather(w.OutputGrad, dm, dy, tiles, span{0, w.out})
			if cell.cols.first == 0 {
				c.sumColumns(dBias.part(cell.rowPart), block == 0, dm.matrix.from(0, w.SumPoint*dm.next), tiles.len, w.out)
			}
			next := span{tiles.end(), b.tiles}.within(all)
			nextX, nextDy, thisDx := w.input.fresh(x, next), w.output.fresh(dy, next), w.input.fresh(dx, tiles)
			for panel, in := range cell.cols.pieces(width) {
				w.input.gather(w.Input, v, x, tiles, in)
				for i, out := range (span{0, w.out}).pieces(b.depth) {
					piece := panel*depths + i
					du := dFilters.at(wk, piece)
					p := product{rows: in.len, cols: out.len, depth: tiles.len, transposeA: true, addend: addendUnless(block == 0 || !b.keep, du.Addr)}
					w.products(p, v, dm.from(0, out.first), du, du, thisDx.piece(piece, count), nextDy.piece(piece, count))
					if to := dTaps.from(in.first, out.first); !b.keep || tiles.end() == all.end() {
						w.FilterGrad(simd.Transform{
							Tiles: in.len, Channels: out.len, X: du.Addr, XTile: du.stride, XPoint: du.next,
							Y: to.Addr, YTile: to.stride, YPoint: to.next, Addend: addendUnless(block == 0 || b.keep, to.Addr),
						})
					}
				}
				if dx == 0 {
					continue
				}
				for i, out := range (span{0, w.out}).pieces(b.depth) {
					piece := panel*depths + i
					u := filters.at(wk, piece)
					if block == 0 || !b.keep {
						from, to := taps.from(in.first, out.first), newStack(wk.at(flipped), b.depth, width)
						for tap := range 9 {
							c.transpose(to.matrix.from(0, tap*to.next), from.matrix.from(0, tap*from.next), in.len, out.len)
						}
						w.filter(u, to, out.len, in.len)
					}
					p := product{rows: tiles.len, cols: in.len, depth: out.len, addend: addendUnless(i == 0, v.Addr)}
					w.products(p, dm.from(0, out.first), u, v, u, nextX.piece(piece, count))
				}
				rows, first := thisDx.words/w.in, int(thisDx.start-dx)/4+in.first
				assign(matrix{dx.Plus(first), w.in}, matrix{addend.Plus(first), w.in}, rows, in.len)
				w.input.scatter(w.InputGrad, dx, dx, 0, v, tiles, in)
			}
		}
	})
	c.sum(dWeights, dBias)
}
