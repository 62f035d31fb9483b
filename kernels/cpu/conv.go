package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// convolver is the forward pass. It splits the tiles and the output channels.
type convolver struct {
	winograd
	blocking
	x, bias, y, addend    simd.Addr
	weights               stack
	inputs, filters, sums stacks
}

func (c *compiler) conv(k kernels.Conv) {
	w := c.winograd(k)
	g := c.split(k.Batch*w.input.tilesPerImage(), w.out, simd.Slack, func(tiles, out int) int {
		const fewest = 4 // rows that keep a product busy
		return w.Points*max(tiles, fewest)*w.in*padded(out)/productsByCycle + transformCycles*(tiles*(w.in+out)+w.in*out) +
			scattered(tiles*(w.Step*w.Step*w.in+w.Out*w.Out*out), out, w.out)
	})
	b := w.block(g.rows.largest(), w.in, g.cols.largest())
	f := &convolver{
		winograd: w, blocking: b, x: c.in[0], weights: w.taps(c.in[1]), bias: c.in[2], y: c.out[0], addend: c.addend[0],
		inputs: w.reserveStack(b.tiles, w.in), filters: w.reservePieces(b, b.depth, b.width), sums: w.reserveStack(b.tiles, b.width),
	}
	c.across(g, f.run)
}

func (f *convolver) run(cell cell, w worker) {
	for _, tiles := range cell.rows.pieces(f.tiles) {
		f.input.gather(f.Input, f.inputs.at(w, 0), f.x, tiles, span{0, f.in})
		for panel, out := range cell.cols.pieces(f.width) {
			f.panel(w, block{tiles, cell.rows}, panel, out)
		}
	}
}

func (f *convolver) panel(w worker, tiles block, panel int, out span) {
	inputs, sums := f.inputs.at(w, 0), f.sums.at(w, 0)
	nextX, y, addend := f.input.fresh(f.x, tiles.next()), f.output.fresh(f.y, tiles.span), region{}
	if f.addend != f.y {
		addend = f.output.fresh(f.addend, tiles.span)
	}
	for i, in := range (span{0, f.in}).pieces(f.depth) {
		piece := panel*f.depths + i
		filters := f.filters.at(w, piece)
		if tiles.isFirst() || !f.keep {
			f.filter(filters, f.weights.from(in.first, out.first), in.len, out.len)
		}
		p := product{rows: tiles.len, cols: out.len, depth: in.len, addend: addendUnless(i == 0, sums.Addr)}
		f.products(p, inputs.from(0, in.first), filters, sums, filters,
			nextX.piece(piece, f.pieces), y.piece(piece, f.pieces), addend.piece(piece, f.pieces))
	}
	f.output.scatter(f.Output, f.y, f.addend, f.bias, sums, tiles.span, out)
}
