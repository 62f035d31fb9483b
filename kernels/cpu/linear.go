package cpu

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// rowsAtOnce keeps a stretch of a tall matrix in cache between its uses.
const rowsAtOnce = 96

// sides returns the channels of each of two joined tensors.
func sides(j kernels.Joined) [2]span { return [2]span{{0, j[0]}, {j[0], j[1]}} }

// joined returns two joined tensors as matrices.
func joined(j kernels.Joined, starts []simd.Addr) [2]matrix {
	return [2]matrix{{starts[0], j[0]}, {starts[1], j[1]}}
}

// tallest is the most rows of a linear layer for which the weights are packed once.
const tallest = 1024

// layer is the forward pass of a linear layer. It splits the rows and the outputs.
type layer struct {
	*compiler
	kernels.Linear
	xs        [2]matrix
	y, addend matrix
	bias      simd.Addr
	weights   weights
	height    int // of a block
	panel     scratch
	pairs     scratch // a block of x, in bf16
}

func (c *compiler) linear(k kernels.Linear) {
	in := k.In.Total()
	g := c.split(k.Rows, k.Out, simd.Slack, func(rows, cols int) int {
		return in*((rows+8)*cols+8*rows)/productsByCycle + scattered(rows*(in+cols), cols, k.Out)
	})
	l := &layer{
		compiler: c, Linear: k, xs: joined(k.In, c.in), y: matrix{c.out[0], k.Out}, addend: matrix{c.addend[0], k.Out}, bias: c.in[3],
		weights: c.weights(k), height: numeric.RoundUp(evenly(g.rows.largest(), tallest), rowsAtOnce), panel: c.reserve(min(in, deepest) * panelWidth),
	}
	if c.device.bf16 {
		l.pairs = c.reserve(l.height * oddLines(min(in, deepest)))
	}
	c.across(g, l.run)
}

func (l *layer) run(cell cell, w worker) {
	for _, rows := range cell.rows.pieces(l.height) {
		for side, channels := range sides(l.In) {
			for _, in := range channels.pieces(padded(evenly(max(channels.len, 1), deepest))) {
				l.block(w, l.xs[side].from(rows.first, in.first-channels.first), rows, in, cell.cols)
			}
		}
	}
}

func (l *layer) block(w worker, x matrix, rows, in, out span) {
	x = l.pairCols(matrix{w.at(l.pairs), oddLines(l.depthOf(in.len))}, x, rows.len, in.len)
	for _, panel := range out.pieces(panelWidth) {
		l.add(w, x, rows, in, panel)
	}
}

// add adds the products of some inputs, which x holds, to a block of y.
func (l *layer) add(w worker, x matrix, rows, in, out span) {
	p := product{cols: out.len, depth: l.depthOf(in.len), b: l.pack(w, in, out, rows.len), paired: l.device.bf16}
	addend := l.y
	if in.first == 0 {
		addend = l.addend
	}
	if in.end() == l.In.Total() {
		p.bias = l.bias.Plus(out.first)
	}
	for _, some := range rows.pieces(rowsAtOnce) {
		p.rows, p.a = some.len, x.from(some.first-rows.first, 0)
		p.y, p.addend = l.y.from(some.first, out.first), addend.from(some.first, out.first).Addr
		next := span{some.end(), rowsAtOnce}.within(rows)
		// Longer rows than these are mostly of other inputs, or of other outputs.
		if x.stride <= deepest {
			p.ahead[0] = x.region(span{next.first - rows.first, next.len})
		}
		if l.Out <= 2*panelWidth {
			p.ahead[1] = l.y.region(next)
		}
		l.multiply(p)
	}
}

// pack returns a panel of the weights for that many rows to read.
func (l *layer) pack(w worker, in, out span, rows int) matrix {
	room := panelAt(w, l.panel)
	panel := l.pairRows(room, l.piece(l.weights, room.Addr, in, out).matrix, in.len, out.len)
	if rows <= 16 || panel.stride == panelWidth {
		return panel
	}
	room.stride = padded(out.len) // Close rows share the cache's sets evenly.
	assign(room, panel, in.len, out.len)
	return room
}

// linearBackward splits the rows and the input channels.
func (c *compiler) linearBackward(k kernels.Linear) {
	in := k.In.Total()
	dy, xs, weights := matrix{c.in[0], k.Out}, joined(k.In, c.in[1:]), matrix{c.in[3], k.Out}
	dxs, addends := joined(k.In, c.out), joined(k.In, c.addend)
	g := c.split(k.Rows, in, simd.Slack, func(rows, cols int) int {
		return k.Out * (2*(rows+16)*cols + 16*rows) / productsByCycle
	})
	dWeights, dBias := c.optionalPartials(c.out[2], in*k.Out, g.rows.parts), c.optionalPartials(c.out[3], k.Out, g.rows.parts)
	stride := oddLines(g.cols.largest())
	flipped := c.reserve(k.Out * stride)
	c.across(g, func(cell cell, w worker) {
		transposed, dw := matrix{w.at(flipped), stride}, matrix{dWeights.part(cell.rowPart), k.Out}
		c.transpose(transposed, weights.from(cell.cols.first, 0), cell.cols.len, k.Out)
		for i, rows := range cell.rows.pieces(rowsAtOnce) {
			next := span{rows.end(), rowsAtOnce}.within(cell.rows)
			dy, nextDy := dy.from(rows.first, 0), dy.region(next)
			if cell.cols.first == 0 && dBias.result != 0 {
				c.sumColumns(dBias.part(cell.rowPart), i == 0, dy, rows.len, k.Out)
			}
			for side, all := range sides(k.In) {
				channels := all.within(cell.cols)
				if channels.len == 0 {
					continue
				}
				first, dw := channels.first-all.first, dw.from(channels.first, 0)
				if dw.Addr != 0 {
					c.multiply(product{
						rows: channels.len, cols: k.Out, depth: rows.len,
						a: xs[side].from(rows.first, first), transposeA: true, b: dy, y: dw, addend: addendUnless(i == 0, dw.Addr),
						ahead: [2]region{dxs[side].region(rows), nextDy.piece(side, k.In.Count())},
					})
				}
				if dxs[side].Addr != 0 {
					c.multiply(product{
						rows: rows.len, cols: channels.len, depth: k.Out,
						a: dy, b: transposed.from(0, channels.first-cell.cols.first),
						y: dxs[side].from(rows.first, first), addend: addends[side].from(rows.first, first).Addr,
						ahead: [2]region{xs[side].region(next), addends[side].region(next)},
					})
				}
			}
		}
	})
	c.sum(dWeights, dBias)
}

// sumColumns adds the columns of x to sums, which it first clears if asked.
func (c *compiler) sumColumns(sums simd.Addr, first bool, x matrix, rows, cols int) {
	if first {
		clear(sums.Floats(cols))
	}
	c.Sums(simd.Sums{Rows: rows, Cols: cols, X: x.Addr, XRow: x.stride, Sums: sums})
}

// oddLines rounds words up to an odd number of cache lines: a stride that uses all the cache's sets.
func oddLines(words int) int { return padded(words) | simd.Slack }
