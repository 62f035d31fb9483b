package source

import (
	"iter"

	"github.com/mote/mote/kernels"
)

// MostScores bounds the words of scratch memory: larger batches go some images at a time.
var MostScores = 1 << 26

// heads is the attention of some of a batch's images.
type heads struct {
	*lowering
	kernels.Attention
	first             int // image
	scores, gradients kernels.Span
}

func (l *lowering) eachChunk(k kernels.Attention, backward bool) iter.Seq[heads] {
	return func(yield func(heads) bool) {
		if l.err = kernels.CheckShape(k.Heads, k.Tokens, roundUp(k.KeyCount(), 4)); l.err != nil {
			return
		}
		perImage := k.Heads * k.Tokens * roundUp(k.KeyCount(), 4)
		images := min(max(MostScores/perImage, 1), k.Batch)
		h := heads{lowering: l, Attention: k, scores: l.reserve(images * perImage)}
		if backward {
			h.gradients = l.reserve(images * perImage)
		}
		for ; h.first < k.Batch; h.first += images {
			if h.Batch = min(images, k.Batch-h.first); !yield(h) {
				return
			}
		}
	}
}

func (h heads) of(tensor kernels.Span, tokens int) kernels.Span {
	words := tokens * h.Heads * h.HeadSize
	return tensor.Slice(h.first*words, h.Batch*words)
}

func (h heads) multiply(p product, fromScores bool, a, b, c kernels.Span) {
	p.count = h.Batch * h.Heads
	s := sizes{"Tokens": h.Tokens, "Padded": roundUp(h.KeyCount(), 4), "Heads": h.Heads, "HeadSize": h.HeadSize, "FromScores": fromScores}
	h.launch(h.productKernel("headProduct", "attention", h.tile(p), p.count, s), spans(a, b), c)
}

// against sets scores to a·bᵀ.
func (h heads) against(scores, a, b kernels.Span) {
	rows := layout{true, widest(4, h.HeadSize)}
	h.multiply(product{m: h.Tokens, n: h.KeyCount(), k: h.HeadSize, a: rows, b: rows, cWidth: 2}, false, h.of(a, h.Tokens), h.of(b, h.KeyCount()), scores)
}

// weigh sets a result to scores·b, or to scoresᵀ·b.
func (h heads) weigh(result, scores kernels.Span, transposed bool, b kernels.Span) {
	if wanted(result) {
		p := product{m: h.Tokens, n: h.HeadSize, k: h.KeyCount(), a: layout{!transposed, 4}, b: layout{false, widest(4, h.HeadSize)}, cWidth: widest(2, h.HeadSize)}
		if transposed {
			p.m, p.k = p.k, p.m
		}
		h.multiply(p, true, scores, h.of(b, p.k), h.of(result, p.m))
	}
}

func (h heads) softmax() {
	rows := h.Batch * h.Heads * h.Tokens
	h.launch(kernel{
		function: "softmax", headers: []string{"hardware", "gemm", "attention"}, blocks: ceilDiv(rows, lineThreads/warpSize), threads: lineThreads,
		sizes: sizes{"Rows": rows, "Keys": h.KeyCount(), "Padded": roundUp(h.KeyCount(), 4), "Scale": h.Scale()},
	}, nil, h.scores, h.gradients)
}

func (l *lowering) attention(k kernels.Attention) {
	for h := range l.eachChunk(k, false) {
		h.against(h.scores, l.in[0], l.in[1])
		h.softmax()
		h.weigh(l.out[0], h.scores, false, l.in[2])
	}
}

func (l *lowering) attentionBackward(k kernels.Attention) {
	dy, queries, keys, values := l.in[0], l.in[1], l.in[2], l.in[3]
	for h := range l.eachChunk(k, true) {
		h.against(h.scores, queries, keys)
		h.against(h.gradients, dy, values)
		h.softmax()
		h.weigh(l.out[0], h.gradients, false, keys)
		h.weigh(l.out[1], h.gradients, true, queries)
		h.weigh(l.out[2], h.scores, true, dy)
	}
}
