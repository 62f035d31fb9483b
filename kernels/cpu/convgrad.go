package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// deconvolver is the backward pass: the transpose of each step of the forward one, so
// that one transform of dy serves both gradients. Input tiles overlap, so it splits
// whole images, and the input channels. When those are too few it splits the output
// channels too, as the grid's depth.
type deconvolver struct {
	winograd
	blocking
	dy, x, addend       simd.Addr
	weights             stack
	dx, dWeights, dBias partials

	dSums, inputs              stacks // inputs then holds their gradients
	filters, dFilters, flipped stacks
}

func (c *compiler) convBackward(k kernels.Conv) {
	w := c.winograd(k)
	g := c.splitInDepth(axis{k.Batch, 1, 1}, axis{w.in, simd.Slack, 1}, axis{w.out, simd.Slack, 1}, func(g grid) int {
		images, in, out := g.rows.largest(), g.cols.largest(), g.depth.largest()
		tiles := images * w.input.tilesPerImage()
		cycles := 2*w.Points*tiles*padded(in)*out/productsByCycle + transformCycles*(tiles*(2*in+out)+4*in*out)
		if g.rows.parts > 1 {
			cycles += remoteCycles * 9 * in * out
		}
		if g.depth.parts > 1 { // the next call waits for this sum
			cycles += 2*remoteCycles*images*k.Height*k.Width*in + handOverCycles
		}
		return cycles
	})
	b := w.block(g.rows.largest()*w.input.tilesPerImage(), g.depth.largest(), g.cols.largest())
	d := &deconvolver{
		winograd: w, blocking: b, dy: c.in[0], x: c.in[1], weights: w.taps(c.in[2]), addend: c.addend[0],
		dx:       c.optionalPartials(c.out[0], k.Batch*w.input.imageWords(), g.depth.parts),
		dWeights: c.optionalPartials(c.out[1], 9*w.in*w.out, g.rows.parts), dBias: c.optionalPartials(c.out[2], w.out, g.rows.parts),
		dSums: w.reserveStack(b.tiles, g.depth.largest()), inputs: w.reserveStack(b.tiles, b.width),
		filters: w.reservePieces(b, b.depth, b.width), dFilters: w.reservePieces(b, b.width, b.depth),
		flipped: w.reserveStack(b.depth, b.width),
	}
	c.across(g, d.run)
	c.sum(d.dx)
	c.sum(d.dWeights, d.dBias)
}

func (d *deconvolver) run(cell cell, w worker) {
	all := span{cell.rows.first * d.input.tilesPerImage(), cell.rows.len * d.input.tilesPerImage()}
	dSums := d.dSums.at(w, 0)
	for i, tiles := range all.pieces(d.tiles) {
		d.output.gather(d.OutputGrad, dSums, d.dy, tiles, cell.depth)
		if cell.cols.first == 0 && d.dBias.result != 0 {
			d.sumColumns(d.dBias.part(cell.rowPart).Plus(cell.depth.first), i == 0, dSums.point(d.SumPoint), tiles.len, cell.depth.len)
		}
		for panel, in := range cell.cols.pieces(d.width) {
			if d.dWeights.result != 0 {
				d.weightGradient(w, cell, block{tiles, all}, panel, in)
			}
			if d.dx.result != 0 {
				d.inputGradient(w, cell, block{tiles, all}, panel, in)
			}
		}
	}
}

// weightGradient sums over the tiles in the transformed domain.
func (d *deconvolver) weightGradient(w worker, cell cell, tiles block, panel int, in span) {
	inputs, dSums, dWeights := d.inputs.at(w, 0), d.dSums.at(w, 0), d.taps(d.dWeights.part(cell.rowPart))
	d.input.gather(d.Input, inputs, d.x, tiles.span, in)
	dx, nextDy := d.input.fresh(d.dx.part(cell.depthPart), tiles.span), d.output.fresh(d.dy, tiles.next())
	for i, out := range cell.depth.pieces(d.depth) {
		piece := panel*d.depths + i
		from, to := d.dFilters.at(w, piece), dWeights.from(in.first, out.first)
		p := product{rows: in.len, cols: out.len, depth: tiles.len, transposeA: true}
		p.addend = addendUnless(tiles.isFirst() || !d.keep, from.Addr)
		d.products(p, inputs, dSums.from(0, out.first-cell.depth.first), from, from, dx.piece(piece, d.pieces), nextDy.piece(piece, d.pieces))
		if tiles.isLast() || !d.keep {
			d.FilterGrad(simd.Transform{
				Tiles: in.len, Channels: out.len, X: from.Addr, XTile: from.stride, XPoint: from.next,
				Y: to.Addr, YTile: to.stride, YPoint: to.next, Addend: addendUnless(tiles.isFirst() || d.keep, to.Addr),
			})
		}
	}
}

func (d *deconvolver) inputGradient(w worker, cell cell, tiles block, panel int, in span) {
	dInputs, dSums, nextX := d.inputs.at(w, 0), d.dSums.at(w, 0), d.input.fresh(d.x, tiles.next())
	for i, out := range cell.depth.pieces(d.depth) {
		piece := panel*d.depths + i
		filters := d.filters.at(w, piece)
		if tiles.isFirst() || !d.keep {
			weights, flipped := d.weights.from(in.first, out.first), d.flipped.at(w, 0)
			for tap := range 9 {
				d.transpose(flipped.point(tap), weights.point(tap), in.len, out.len)
			}
			d.filter(filters, flipped, out.len, in.len)
		}
		p := product{rows: tiles.len, cols: in.len, depth: out.len, addend: addendUnless(i == 0, dInputs.Addr)}
		d.products(p, dSums.from(0, out.first-cell.depth.first), filters, dInputs, filters, nextX.piece(piece, d.pieces))
	}
	// The tiles add into dx, so the pixels that they are the first to reach start as the addend.
	fresh, dx, addend := d.input.reached(tiles.span), d.dx.part(cell.depthPart), addendUnless(cell.depthPart > 0, d.addend)
	assign(matrix{dx, d.in}.from(fresh.first, in.first), matrix{addend, d.in}.from(fresh.first, in.first), fresh.len, in.len)
	d.input.scatter(d.InputGrad, dx, dx, 0, dInputs, tiles.span, in)
}
