package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// widenedAtOnce is how many input channels of stored taps fit the L1 cache.
const widenedAtOnce = simd.Slack

// convolver is the forward pass. It splits the tiles and the output channels.
type convolver struct {
	winograd
	blocking
	x, bias, y, addend    simd.Addr
	weights               weights
	widened               scratch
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
		winograd: w, blocking: b, x: c.in[0], weights: c.weights(k), bias: c.in[2], y: c.out[0], addend: c.addend[0],
		inputs: w.reserveStacks(b.depths, b.tiles, b.depth), filters: w.reservePieces(b, b.depth, b.width), sums: w.reserveStack(b.tiles, b.width),
	}
	if f.weights.stored != nil {
		f.widened = c.reserve(9 * widenedAtOnce * panelWidth)
	}
	c.across(g, f.run)
}

func (f *convolver) run(cell cell, w worker) {
	for _, tiles := range cell.rows.pieces(f.tiles) {
		for i, in := range (span{0, f.in}).pieces(f.depth) {
			f.input.gather(f.Input, f.inputs.at(w, i), f.x, tiles, in)
		}
		for panel, out := range cell.cols.pieces(f.width) {
			f.panel(w, block{tiles, cell.rows}, panel, out)
		}
	}
}

func (f *convolver) panel(w worker, tiles block, panel int, out span) {
	sums := f.sums.at(w, 0)
	nextX, y, addend := f.input.fresh(f.x, tiles.next()), f.output.fresh(f.y, tiles.span), region{}
	if f.addend != f.y {
		addend = f.output.fresh(f.addend, tiles.span)
	}
	for i, in := range (span{0, f.in}).pieces(f.depth) {
		piece := panel*f.depths + i
		filters := f.filters.at(w, piece)
		if tiles.isFirst() || !f.keep {
			for _, some := range in.pieces(widenedAtOnce) {
				f.filter(filters.from(some.first-in.first, 0), f.piece(f.weights, w.at(f.widened), some, out), some.len, out.len)
			}
		}
		p := product{rows: tiles.len, cols: out.len, depth: in.len, addend: addendUnless(i == 0, sums.Addr)}
		// Of the two factors, one was made just now, and the other must be fetched.
		inputs, streamed := f.inputs.at(w, i), filters
		if !f.keep {
			streamed = inputs
		}
		f.products(p, inputs, filters, sums, streamed,
			nextX.piece(piece, f.pieces), y.piece(piece, f.pieces), addend.piece(piece, f.pieces))
	}
	f.output.scatter(f.Output, f.y, f.addend, f.bias, sums, tiles.span, out)
}
