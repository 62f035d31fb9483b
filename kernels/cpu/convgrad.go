package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// deconvolver is the backward pass: the transpose of each step of the forward one, so
// that one transform of dy serves both gradients. Input tiles overlap, so it splits
// whole images, and the input channels.
type deconvolver struct {
	winograd
	blocking
	dy, x, dx, addend simd.Addr
	weights           stack
	dWeights, dBias   partials

	dSums, inputs              stacks // inputs then holds their gradients
	filters, dFilters, flipped stacks
}

func (c *compiler) convBackward(k kernels.Conv) {
	w := c.winograd(k)
	g := c.split(k.Batch, w.in, simd.Slack, func(images, in int) int {
		tiles := images * w.input.tilesPerImage()
		return 2*w.Points*tiles*padded(in)*w.out/productsByCycle + transformCycles*(tiles*(2*in+w.out)+4*in*w.out)
	})
	b := w.block(g.rows.largest()*w.input.tilesPerImage(), w.out, g.cols.largest())
	d := &deconvolver{
		winograd: w, blocking: b, dy: c.in[0], x: c.in[1], weights: w.taps(c.in[2]), dx: c.out[0], addend: c.addend[0],
		dWeights: c.partials(c.out[1], 9*w.in*w.out, g.rows.parts), dBias: c.partials(c.out[2], w.out, g.rows.parts),
		dSums: w.reserveStack(b.tiles, w.out), inputs: w.reserveStack(b.tiles, b.width),
		filters: w.reservePieces(b, b.depth, b.width), dFilters: w.reservePieces(b, b.width, b.depth), flipped: w.reserveStack(b.depth, b.width),
	}
	c.across(g, d.run)
	c.sum(d.dWeights, d.dBias)
}

func (d *deconvolver) run(cell cell, w worker) {
	all := span{cell.rows.first * d.input.tilesPerImage(), cell.rows.len * d.input.tilesPerImage()}
	dSums, dWeights := d.dSums.at(w, 0), d.taps(d.dWeights.part(cell.rowPart))
	for i, tiles := range all.pieces(d.tiles) {
		d.output.gather(d.OutputGrad, dSums, d.dy, tiles, span{0, d.out})
		if cell.cols.first == 0 {
			d.sumColumns(d.dBias.part(cell.rowPart), i == 0, dSums.point(d.SumPoint), tiles.len, d.out)
		}
		for panel, in := range cell.cols.pieces(d.width) {
			d.weightGradient(w, block{tiles, all}, panel, in, dWeights)
			if d.dx != 0 {
				d.inputGradient(w, block{tiles, all}, panel, in)
			}
		}
	}
}

// weightGradient sums over the tiles in the transformed domain.
func (d *deconvolver) weightGradient(w worker, tiles block, panel int, in span, dWeights stack) {
	inputs, dSums := d.inputs.at(w, 0), d.dSums.at(w, 0)
	d.input.gather(d.Input, inputs, d.x, tiles.span, in)
	dx, nextDy := d.input.fresh(d.dx, tiles.span), d.output.fresh(d.dy, tiles.next())
	for i, out := range (span{0, d.out}).pieces(d.depth) {
		piece := panel*d.depths + i
		from, to := d.dFilters.at(w, piece), dWeights.from(in.first, out.first)
		p := product{rows: in.len, cols: out.len, depth: tiles.len, transposeA: true, addend: addendUnless(tiles.isFirst() || !d.keep, from.Addr)}
		d.products(p, inputs, dSums.from(0, out.first), from, from, dx.piece(piece, d.pieces), nextDy.piece(piece, d.pieces))
		if tiles.isLast() || !d.keep {
			d.FilterGrad(simd.Transform{
				Tiles: in.len, Channels: out.len, X: from.Addr, XTile: from.stride, XPoint: from.next,
				Y: to.Addr, YTile: to.stride, YPoint: to.next, Addend: addendUnless(tiles.isFirst() || d.keep, to.Addr),
			})
		}
	}
}

func (d *deconvolver) inputGradient(w worker, tiles block, panel int, in span) {
	dInputs, dSums, nextX := d.inputs.at(w, 0), d.dSums.at(w, 0), d.input.fresh(d.x, tiles.next())
	for i, out := range (span{0, d.out}).pieces(d.depth) {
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
		d.products(p, dSums.from(0, out.first), filters, dInputs, filters, nextX.piece(piece, d.pieces))
	}
	// The tiles add into dx, so the pixels that they are the first to reach start as the addend.
	fresh := d.input.reached(tiles.span)
	assign(matrix{d.dx, d.in}.from(fresh.first, in.first), matrix{d.addend, d.in}.from(fresh.first, in.first), fresh.len, in.len)
	d.input.scatter(d.InputGrad, d.dx, d.dx, 0, dInputs, tiles.span, in)
}
