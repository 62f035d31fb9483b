package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// against sets dst to keys·rowsᵀ plus any addend, for some rows of a head.
func (a *attender) against(w worker, dst, keys, rows matrix, n int, addend simd.Addr, ahead [2]region) {
	flipped := panelAt(w, a.queries)
	a.transpose(flipped, rows, n, a.HeadSize)
	a.multiply(product{rows: a.KeyCount(), cols: n, depth: a.HeadSize, a: keys, b: flipped, y: dst, addend: addend, ahead: ahead})
}

// weigh returns the weight of every key, for some queries.
func (a *attender) weigh(w worker, head int, queries span) matrix {
	weights, keys := panelAt(w, a.weights), span{0, a.KeyCount()}
	a.against(w, weights, a.keyRows(a.operands[1], head), a.queryRows(a.operands[0], head, queries), queries.len,
		a.mask(weights, head, keys, queries), a.ahead(head, queries, keys.len, a.operands[1:3]...))
	a.softmax(w, keys, queries.len, matrix{}, 0)
	a.normalise(w, weights, keys.len, queries.len)
	return weights
}

// average sets n rows of dst to weightsᵀ·values.
func (a *attender) average(w worker, dst, weights, values matrix, n int, ahead [2]region) {
	flipped := panelAt(w, a.queries)
	a.multiply(product{rows: a.HeadSize, cols: n, depth: a.KeyCount(), a: values, transposeA: true, b: weights, y: flipped, ahead: ahead})
	a.transpose(dst, flipped, a.HeadSize, n)
}

// attentionBackward computes the weights again, so that memory is linear in the tokens.
// Where it splits a head's queries, each part adds to the gradients of all its keys and values.
func (c *compiler) attentionBackward(k kernels.Attention) {
	a, dy, out := c.attender(k, c.in[1:], k.KeyCount()), c.in[0], c.out
	scores := c.reserve(k.KeyCount() * panelWidth)
	g := c.split(k.Batch*k.Heads, k.Tokens, simd.Slack, func(heads, queries int) int {
		cycles := 5 * a.cycles(heads, queries) / 2
		if queries < k.Tokens {
			cycles += 4*remoteCycles*heads*k.KeyCount()*k.HeadSize + handOverCycles
		}
		return cycles
	})
	words := k.Batch * k.KeyCount() * k.Heads * k.HeadSize
	sums := []partials{c.optionalPartials(out[1], words, g.cols.parts), c.optionalPartials(out[2], words, g.cols.parts)}
	c.across(g, func(cell cell, w worker) {
		for head := cell.rows.first; head < cell.rows.end(); head++ {
			keys, values := a.keyRows(a.operands[1], head), a.keyRows(a.operands[2], head)
			for i, queries := range cell.cols.pieces(panelWidth) {
				ahead := a.ahead(head, queries, k.Tokens, a.operands[0], dy)
				weights, dScores, dy := a.weigh(w, head, queries), panelAt(w, scores), a.queryRows(dy, head, queries)
				a.against(w, dScores, values, dy, queries.len, 0, ahead)
				c.SoftmaxGrad(simd.SoftmaxGrad{
					Rows: k.KeyCount(), Cols: queries.len, X: weights.Addr, D: dScores.Addr, XRow: panelWidth, Scale: float32(k.Scale()),
				})
				if out[0] != 0 {
					a.average(w, a.queryRows(out[0], head, queries), dScores, keys, queries.len, a.ahead(head, queries, k.Tokens, out[0]))
				}
				for j, factors := range [...][2]matrix{{dScores, a.queryRows(a.operands[0], head, queries)}, {weights, dy}} {
					if d := a.keyRows(sums[j].part(cell.colPart), head); d.Addr != 0 {
						c.multiply(product{
							rows: k.KeyCount(), cols: k.HeadSize, depth: queries.len,
							a: factors[0], b: factors[1], y: d, addend: addendUnless(i == 0, d.Addr),
							ahead: a.ahead(head, queries, k.KeyCount(), sums[j].part(cell.colPart)),
						})
					}
				}
			}
		}
	})
	c.sum(sums[0], sums[1])
	if k.MaskItems > 0 && out[3] != 0 {
		c.over(k.MaskItems*k.MaskTokens*k.KeyCount(), func(s span) { clear(out[3].Plus(s.first).Floats(s.len)) })
	}
}
