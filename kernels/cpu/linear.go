package cpu

import (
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

func (c *compiler) linear(k kernels.Linear) {
	in := k.In.Total()
	xs, weights, bias := joined(k.In, c.in), matrix{c.in[2], k.Out}, c.in[3]
	y, addend := matrix{c.out[0], k.Out}, matrix{c.addend[0], k.Out}
	packed := c.reserve(in * panelWidth)
	g := c.split(k.Rows, k.Out, simd.Slack, func(rows, cols int) int {
		return in*((rows+8)*cols+8*rows)/productsByCycle + scattered(rows*(in+cols), cols, k.Out)
	})
	c.across(g, func(cell cell, w worker) {
		for _, cols := range cell.cols.pieces(panelWidth) {
			panel := weights.from(0, cols.first)
			if cell.rows.len > 16 && k.Out != panelWidth { // close rows share the cache's sets evenly
				panel = matrix{w.at(packed), padded(cols.len)}
				assign(panel, weights.from(0, cols.first), in, cols.len)
			}
			for _, rows := range cell.rows.pieces(rowsAtOnce) {
				next := span{rows.end(), rowsAtOnce}.within(cell.rows)
				p := product{rows: rows.len, cols: cols.len, y: y.from(rows.first, cols.first), addend: addend.from(rows.first, cols.first).Addr}
				for side, channels := range sides(k.In) {
					if channels.end() == in {
						p.bias = bias.Plus(cols.first)
					}
					p.depth, p.a, p.b = channels.len, xs[side].from(rows.first, 0), panel.from(channels.first, 0)
					p.ahead = [2]region{xs[side].region(next), y.region(next).piece(side, k.In.Count())}
					c.multiply(p)
					p.addend = p.y.Addr
				}
			}
		}
	})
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
