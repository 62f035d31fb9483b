package cpu

import (
	"math"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// Attention by online softmax (Milakov and Gimelshein 2018; Dao et al. 2022). For each block of keys,
//
//	m′ = max(m, max s),  p = exp(s - m′),  l′ = l·exp(m - m′) + Σp,  o′ = o·exp(m - m′) + p·v
//
// where s are the scaled scores. The result is o/l. So the scores never leave the nearest cache.

// attender takes a panel of queries at a time, and holds its matrices transposed, with
// a query in each lane. Softmax then runs down the lanes, and a small head wastes none.
type attender struct {
	*compiler
	kernels.Attention
	operands         []simd.Addr // q, k, v and any mask
	queries, weights scratch
	running          scratch // a row each of m, l and zeros
}

func (c *compiler) attender(k kernels.Attention, in []simd.Addr, keysAtOnce int) *attender {
	return &attender{c, k, in, c.reserve(k.HeadSize * panelWidth), c.reserve(keysAtOnce * panelWidth), c.reserve(3 * panelWidth)}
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
	panels := numeric.CeilDiv(a.Tokens, panelWidth)
	next := span{(head/a.Heads + 1) * tokens, tokens}.within(span{0, a.Batch * tokens})
	for i, start := range tensors {
		parts[i] = matrix{start, a.Heads * a.HeadSize}.region(next).piece(head%a.Heads*panels+queries.first/panelWidth, a.Heads*panels)
	}
	return parts
}

func panelAt(w worker, s scratch) matrix { return matrix{w.at(s), panelWidth} }

// mask puts the mask of some keys and queries where their scores will be, and returns it as an addend.
func (a *attender) mask(scores matrix, head int, keys, queries span) simd.Addr {
	if a.MaskItems == 0 {
		return 0
	}
	mask := matrix{a.operands[3].Plus(a.MaskRow(head/a.Heads, queries.first)), a.MaskRow(0, 1)}
	a.transpose(scores, mask.from(0, keys.first), queries.len, keys.len)
	return scores.Addr
}

// softmax turns the scores of some keys into weights, and shrinks the rows of sums to match.
func (a *attender) softmax(w worker, keys span, queries int, sums matrix, rows int) {
	running := panelAt(w, a.running)
	largest, sum := running.Addr, running.from(1, 0).Addr
	if keys.first == 0 {
		rows = 0
		clear(sum.Floats(2 * panelWidth))
		for i := range queries {
			largest.Floats(queries)[i] = float32(math.Inf(-1))
		}
	}
	a.Softmax(simd.Softmax{
		Rows: keys.len, Cols: queries, X: w.at(a.weights), XRow: panelWidth, Scale: float32(a.Scale()),
		Y: sums.Addr, YRows: rows, Largest: largest, Sum: sum,
	})
}

// normalise divides the rows of a panel by the sum of all the weights.
func (a *attender) normalise(w worker, m matrix, rows, queries int) {
	running := panelAt(w, a.running)
	largest, sums := running.Floats(queries), running.from(1, 0).Floats(queries)
	for i, sum := range sums {
		sums[i] = 1 / (sum + 0*largest[i]) // It is NaN if every key is hidden.
	}
	a.Set.Scale(simd.Scale{
		Rows: rows, Cols: queries, X: m.Addr, Y: m.Addr, XRow: m.stride, YRow: m.stride, A: running.from(1, 0).Addr, B: running.from(2, 0).Addr,
	})
}

func (a *attender) cycles(heads, queries int) int {
	return heads * padded(queries) * a.KeyCount() * (2*a.HeadSize + 24) / productsByCycle
}

// forward is an attender with room for a head's keys and values, in the form that products read.
type forward struct {
	*attender
	keysAtOnce         int
	keys, values, sums scratch
}

func (c *compiler) attention(k kernels.Attention) {
	const block = 192 // words of weights for each query, which about fill the L1 cache
	words, keysAtOnce := k.KeyCount()*k.HeadSize, min(k.KeyCount(), block*c.factorsInWord())
	f := forward{c.attender(k, c.in, keysAtOnce), keysAtOnce, c.reserve(words), c.reserve(words), c.reserve(k.HeadSize * panelWidth)}
	y := c.out[0]
	c.across(c.split(k.Batch*k.Heads, k.Tokens, simd.Slack, f.cycles), func(cell cell, w worker) {
		for head := cell.rows.first; head < cell.rows.end(); head++ {
			keys, values := f.pack(w, head, cell.cols.len)
			for _, queries := range cell.cols.pieces(panelWidth) {
				f.transpose(f.queryRows(y, head, queries), f.attend(w, head, queries, keys, values, y), k.HeadSize, queries.len)
			}
		}
	})
}

// pack returns a head's keys and values. Rows that many queries read are set together, so that they take less of the cache.
func (f forward) pack(w worker, head, queries int) (keys, values matrix) {
	keys, values = f.keyRows(f.operands[1], head), f.keyRows(f.operands[2], head)
	packedKeys, packedValues := matrix{w.at(f.keys), f.depthOf(f.HeadSize)}, matrix{w.at(f.values), f.HeadSize}
	switch {
	case f.device.bf16:
		f.pairCols(packedKeys, keys, f.KeyCount(), f.HeadSize)
		for _, some := range (span{0, f.KeyCount()}).pieces(f.keysAtOnce) {
			f.pairRows(packedValues.from(some.first, 0), values.from(some.first, 0), some.len, f.HeadSize)
		}
	case queries > 4*panelWidth:
		assign(packedKeys, keys, f.KeyCount(), f.HeadSize)
		assign(packedValues, values, f.KeyCount(), f.HeadSize)
	default:
		return keys, values
	}
	return packedKeys, packedValues
}

// attend returns the results of some queries, transposed.
func (f forward) attend(w worker, head int, queries span, keys, values matrix, y simd.Addr) matrix {
	flipped, weights, sums := panelAt(w, f.queries), panelAt(w, f.weights), panelAt(w, f.sums)
	f.transpose(flipped, f.queryRows(f.operands[0], head, queries), queries.len, f.HeadSize)
	f.pairRows(flipped, flipped, f.HeadSize, queries.len)
	score := product{cols: queries.len, depth: f.depthOf(f.HeadSize), b: flipped, y: weights, paired: f.device.bf16}
	average := product{rows: f.HeadSize, cols: queries.len, transposeA: true, b: weights, y: sums, paired: f.device.bf16}
	score.ahead, average.ahead = f.ahead(head, queries, f.KeyCount(), f.operands[1:3]...), f.ahead(head, queries, f.Tokens, f.operands[0], y)
	for i, some := range (span{0, f.KeyCount()}).pieces(f.keysAtOnce) {
		score.rows, score.a, score.addend = some.len, keys.from(some.first, 0), f.mask(weights, head, some, queries)
		f.multiply(score)
		f.softmax(w, some, queries.len, sums, f.HeadSize)
		f.pairRows(weights, weights, some.len, queries.len)
		average.depth, average.a, average.addend = f.depthOf(some.len), values.from(some.first, 0), addendUnless(i == 0, sums.Addr)
		f.multiply(average)
		score.ahead, average.ahead = [2]region{}, [2]region{}
	}
	f.normalise(w, sums, f.HeadSize, queries.len)
	return sums
}
