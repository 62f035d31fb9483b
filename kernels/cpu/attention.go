package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// attender takes a panel of queries at a time, and holds its matrices transposed, with
// a query in each lane. Softmax then runs down the lanes, and a small head wastes none.
type attender struct {
	*compiler
	kernels.Attention
	operands         []simd.Addr // q, k, v and any mask
	queries, weights scratch
}

func (c *compiler) attender(k kernels.Attention, in []simd.Addr) *attender {
	return &attender{c, k, in, c.reserve(k.HeadSize * panelWidth), c.reserve(k.KeyCount() * panelWidth)}
}

// head returns the [tokens][HeadSize] matrix of one head of one image.
func (a *attender) head(start simd.Addr, i, tokens int) matrix {
	return matrix{start, a.Heads * a.HeadSize}.from(i/a.Heads*tokens, i%a.Heads*a.HeadSize)
}

// queryRows returns some rows of a head that is shaped as the queries are.
func (a *attender) queryRows(start simd.Addr, head int, queries span) matrix {
	return a.head(start, head, a.Tokens).from(queries.first, 0)
}

// keyRows returns a head that is shaped as the keys are.
func (a *attender) keyRows(start simd.Addr, head int) matrix {
	return a.head(start, head, a.KeyCount())
}

// ahead returns the part of the next image to fetch from two tensors, while some queries of a head are worked on.
// A head's rows are too short, and too far apart, for the processor to foresee.
func (a *attender) ahead(head int, queries span, tokens int, tensors ...simd.Addr) (parts [2]region) {
	panels := ceilDiv(a.Tokens, panelWidth)
	next := span{(head/a.Heads + 1) * tokens, tokens}.within(span{0, a.Batch * tokens})
	for i, start := range tensors {
		parts[i] = matrix{start, a.Heads * a.HeadSize}.region(next).piece(head%a.Heads*panels+queries.first/panelWidth, a.Heads*panels)
	}
	return parts
}

func panelAt(w worker, s scratch) matrix { return matrix{w.at(s), panelWidth} }

// against sets dst to keys·rowsᵀ plus any addend, for some rows of a head.
func (a *attender) against(w worker, dst, keys, rows matrix, n int, addend simd.Addr, ahead [2]region) {
	flipped := panelAt(w, a.queries)
	a.transpose(flipped, rows, n, a.HeadSize)
	a.multiply(product{rows: a.KeyCount(), cols: n, depth: a.HeadSize, a: keys, b: flipped, y: dst, addend: addend, ahead: ahead})
}

// weigh returns the weight of each key, for some queries.
func (a *attender) weigh(w worker, head int, queries span) matrix {
	weights := panelAt(w, a.weights)
	if a.MaskItems > 0 {
		mask := matrix{a.operands[3].Plus(a.MaskRow(head/a.Heads, queries.first)), a.MaskRow(0, 1)}
		a.transpose(weights, mask, queries.len, a.KeyCount())
	}
	a.against(w, weights, a.keyRows(a.operands[1], head), a.queryRows(a.operands[0], head, queries), queries.len,
		addendUnless(a.MaskItems == 0, weights.Addr), a.ahead(head, queries, a.KeyCount(), a.operands[1:3]...))
	a.Softmax(simd.Softmax{Rows: a.KeyCount(), Cols: queries.len, X: weights.Addr, XRow: weights.stride, Scale: float32(a.Scale())})
	return weights
}

// average sets n rows of dst to weightsᵀ·values.
func (a *attender) average(w worker, dst, weights, values matrix, n int, ahead [2]region) {
	flipped := panelAt(w, a.queries)
	a.multiply(product{rows: a.HeadSize, cols: n, depth: a.KeyCount(), a: values, transposeA: true, b: weights, y: flipped, ahead: ahead})
	a.transpose(dst, flipped, a.HeadSize, n)
}

func (a *attender) cycles(heads, queries int) int {
	return heads * padded(queries) * a.KeyCount() * (2*a.HeadSize + 24) / productsByCycle
}

func (c *compiler) attention(k kernels.Attention) {
	a, y := c.attender(k, c.in), c.out[0]
	c.across(c.split(k.Batch*k.Heads, k.Tokens, simd.Slack, a.cycles), func(cell cell, w worker) {
		for head := cell.rows.first; head < cell.rows.end(); head++ {
			for _, queries := range cell.cols.pieces(panelWidth) {
				ahead := a.ahead(head, queries, k.Tokens, a.operands[0], y)
				a.average(w, a.queryRows(y, head, queries), a.weigh(w, head, queries), a.keyRows(a.operands[2], head), queries.len, ahead)
			}
		}
	})
}

// attentionBackward computes the weights again, so that memory is linear in the tokens.
// Where it splits a head's queries, each part adds to the gradients of all its keys and values.
func (c *compiler) attentionBackward(k kernels.Attention) {
	a, dy, out := c.attender(k, c.in[1:]), c.in[0], c.out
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
