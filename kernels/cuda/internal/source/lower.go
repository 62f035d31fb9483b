package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

var errNoKernel = errors.New("CUDA has no such kernel: use the CPU")

func (l *lowering) lower(k kernels.Kernel) {
	switch k := k.(type) {
	case kernels.Conv:
		l.conv(convLayer(k, l.in, l.stored))
	case kernels.Linear:
		l.conv(linearLayer(k, l.in, l.stored))
	case kernels.GroupNorm:
		l.groupNorm(k)
	case kernels.Attention:
		l.attention(k)
	case kernels.LayerNorm:
		l.layerNorm(k)
	case kernels.GEGLU:
		l.each("geglu", k.Rows*k.Cols, sizes{"Cols": k.Cols}, l.in, l.out...)
	case kernels.Dropout:
		threads := numeric.CeilDiv(k.Cols, 8) // of a row, each of which works out its key
		l.each("dropout", k.Rows*threads, sizes{
			"Cols": k.Cols, "RowThreads": threads, "Site": k.Site, "Threshold": k.Threshold(), "Scale": k.Scale(),
			"First": kernels.DropoutFirstFactor, "Second": kernels.DropoutSecondFactor,
		}, l.in, l.out...)
	case kernels.Map:
		l.function("map", k)
	case kernels.Multiply:
		l.multiply(k)
	case kernels.View:
		l.view(k)
	case kernels.Unfold:
		l.unfold(k)
	case kernels.Resize:
		l.resize(k, l.in[0], l.out[0])
	case kernels.Accumulate:
		l.each("accumulate", k.Len, nil, l.in, l.out...)
	case kernels.Add:
		l.each("add", k.Len, nil, l.in, l.out...)
	case kernels.Affine:
		l.each("affine", k.Len, sizes{"Scale": k.Scale, "Shift": k.Shift}, l.in, l.out...)
	case kernels.SiLU:
		l.each("silu", k.Len, nil, l.in, l.out...)
	case kernels.Mix:
		l.each("mix", k.Rows*k.Cols, sizes{"Cols": k.Cols, "Terms": k.Terms, "Limit": k.Limit}, l.in, l.out...)
	case kernels.Embedding:
		l.embedding(k)
	case kernels.Sinusoid:
		l.sinusoid(k)
	case kernels.Normal:
		l.each("normal", k.Rows*numeric.CeilDiv(k.Cols, 4), sizes{"Cols": k.Cols}, l.in, l.out...)
	case kernels.Pixels:
		l.each("pixels", k.Rows*k.Cols, sizes{"Images": k.Images, "Cols": k.Cols}, l.in, l.out...)
	case kernels.MeanSquaredError:
		l.sumSquares(k.Rows, k.Cols, sizes{"Root": false, "Scale": 1 / float64(k.Rows*k.Cols)}, l.in...)
	case kernels.Norm:
		l.sumSquares(1, k.Len, sizes{"Root": true, "Scale": 1.0}, l.in[0], kernels.Span{}, kernels.Span{})
	case kernels.Record:
		l.each("record", 2, sizes{"Rows": k.Rows}, l.in, l.out...)
	case kernels.AdamW:
		l.each("adamW", k.Len, sizes{
			"Beta1": k.Beta1, "Beta2": k.Beta2, "Epsilon": k.Epsilon, "Clip": k.Clip, "StepSize": kernels.AdamWStepSize,
			"Correction": kernels.AdamWCorrection, "Shrink": kernels.AdamWShrink, "AverageRate": kernels.AdamWAverageRate,
		}, l.in, l.out...)
	case kernels.Backward:
		l.backward(k.Of)
	default:
		l.err = errNoKernel
	}
}

func (l *lowering) backward(k kernels.Differentiable) {
	switch k := k.(type) {
	case kernels.Conv:
		l.convBackward(convLayer(k, l.in[1:], nil), l.in[0], spans(l.out[0], kernels.Span{}), l.out[1:])
	case kernels.Linear:
		l.convBackward(linearLayer(k, l.in[1:], nil), l.in[0], l.out[:2], l.out[2:])
	case kernels.GroupNorm:
		l.groupNormBackward(k)
	case kernels.Attention:
		l.attentionBackward(k)
	case kernels.LayerNorm:
		l.layerNormBackward(k)
	case kernels.GEGLU:
		l.each("gegluGrad", k.Rows*k.Cols, sizes{"Cols": k.Cols}, l.in, l.out...)
	case kernels.Affine:
		l.each("affine", k.Len, sizes{"Scale": k.Scale, "Shift": 0.0}, l.in[:1], l.out...)
	case kernels.SiLU:
		l.each("siluGrad", k.Len, nil, l.in, l.out...)
	case kernels.Map:
		l.function("mapGrad", k)
	case kernels.Multiply:
		l.multiplyBackward(k)
	case kernels.Mix:
		s := sizes{"Cols": k.Cols, "Terms": k.Terms, "Limit": k.Limit}
		l.each("mixWeightGrad", k.Rows*k.Terms, s, l.in, l.out[0])
		for term, dx := range l.out[1:] {
			l.each("mixGrad", k.Rows*k.Cols, s.with(sizes{"Term": term}), l.in, dx)
		}
	case kernels.Embedding:
		l.each("zero", k.Rows, nil, nil, l.out[0])
		l.each("embeddingGrad", k.Entries*k.Size, sizes{"Rows": k.Rows, "Entries": k.Entries, "Size": k.Size}, l.in[:2], l.out[1])
	case kernels.MeanSquaredError:
		l.each("lossGrad", k.Rows*k.Cols, sizes{"Cols": k.Cols}, l.in, l.out[:2]...)
		l.each("zero", k.Rows, nil, nil, l.out[2])
	default:
		l.err = errNoKernel
	}
}

const lineThreads = 256

// each launches a thread for each of n elements, unless no result is wanted.
func (l *lowering) each(function string, n int, s sizes, reads []kernels.Span, writes ...kernels.Span) {
	if wanted(writes...) {
		l.launch(elementKernel(function, n, s), reads, writes...)
	}
}

func elementKernel(function string, n int, s sizes) kernel {
	return kernel{
		function: function, headers: []string{"elementwise"}, sizes: s.with(sizes{"Len": n}),
		blocks: numeric.CeilDiv(n, lineThreads), threads: lineThreads, perElement: true,
	}
}

// vectorWidth returns the most elements of a row that a thread can take at once, in chunks of each tensor.
func vectorWidth(cols int, tensor kernels.Span) int {
	return widest(chunkBytes/elementBytes(tensor), cols)
}

func (l *lowering) function(name string, k kernels.Map) {
	width := vectorWidth(k.Len, l.in[0])
	s := sizes{"Width": width, "Function": int(k.Function), "Linear": kernels.TanhGELULinear, "Cubic": kernels.TanhGELUCubic}
	l.each(name, k.Len/width, s, l.in, l.out...)
}

func (l *lowering) multiply(k kernels.Multiply) {
	width, y := vectorWidth(k.Cols, l.in[0]), alike(l.addend[0], l.out[0])
	l.each("multiply", l.out[0].Len/width, sizes{"Width": width, "Rows": k.Rows, "Cols": k.Cols}, append(l.in[:2:2], y[0]), y[1])
}

// multiplyBackward deals each item's rows among enough parts to fill the card.
func (l *lowering) multiplyBackward(k kernels.Multiply) {
	const leastRows = 8
	width, dx := vectorWidth(k.Cols, l.in[0]), alike(l.addend[0], l.out[0])
	factors, sums := k.Items*k.Cols, l.out[1]
	parts := min(numeric.CeilDiv(k.Rows, leastRows), numeric.CeilDiv(1024*l.Processors, factors/width))
	inParts := parts > 1 && wanted(sums)
	if inParts {
		sums = l.reserve(parts * factors)
	}
	s := sizes{"Width": width, "Factors": factors, "Rows": k.Rows, "Cols": k.Cols, "Parts": parts}
	l.each("multiplyGrad", parts*factors/width, s, append(l.in[:3:3], dx[0]), dx[1], sums)
	if inParts {
		l.sumParts(sums, parts, factors, 0, l.out[1], kernels.Span{})
	}
}

func (l *lowering) resize(k kernels.Resize, x, y kernels.Span) {
	together := widest(4, k.Channels)
	s := sizes{"Width": k.Width, "Channels": k.Channels, "Together": together, "Halve": k.Halve, "Scale": k.Scale}
	l.each("resize", k.Rows*k.Width*k.Channels/together, s, spans(x), y)
}

func (l *lowering) embedding(k kernels.Embedding) {
	table := l.in[1]
	if l.stored != nil {
		table = asStored(*l.stored)
	}
	l.each("embedding", k.Rows*k.Size, sizes{"Entries": k.Entries, "Size": k.Size}, spans(l.in[0], table), l.out...)
}

func (l *lowering) sinusoid(k kernels.Sinusoid) {
	var table strings.Builder
	for i := range k.Size/2 + 1 { // an odd size reads one more, and drops it
		fmt.Fprintf(&table, "%.9ef, ", k.Frequency(i))
	}
	launched := elementKernel("sinusoid", k.Rows*k.Size, sizes{"Size": k.Size, "CosineFirst": k.CosineFirst})
	launched.extra = fmt.Sprintf("template <class S> float frequency(Index i) {\n  static const float table[] = {%s};\n  return table[i];\n}\n", &table)
	l.launch(launched, l.in, l.out...)
}

func wanted(results ...kernels.Span) (some bool) {
	for _, s := range results {
		some = some || s.Len > 0
	}
	return some
}

func reduction(function string, blocks int, s sizes) kernel {
	return kernel{
		function: function, headers: []string{"reduce"}, sizes: s.with(sizes{"Blocks": blocks}),
		blocks: blocks, threads: lineThreads, sharedWords: lineThreads,
	}
}

func (l *lowering) sumSquares(rows, cols int, finish sizes, operands ...kernels.Span) {
	sums := l.reserve(min(numeric.CeilDiv(rows*cols, 4*lineThreads), 1024))
	l.launch(reduction("sumSquares", sums.Len, sizes{"Len": rows * cols, "Cols": cols}), operands, sums)
	l.launch(reduction("total", 1, finish.with(sizes{"Len": sums.Len})), spans(sums), l.out[0])
}

// sumParts adds up rows that each hold a part of two results.
func (l *lowering) sumParts(rows kernels.Span, parts, len0, len1 int, results ...kernels.Span) {
	const fewParts = 8 // for a thread, whose loads of them overlap
	width, teams := widest(4, len0, len1), 1
	for teams < warpSize && teams*fewParts < parts {
		teams *= 2
	}
	s := sizes{"Parts": parts, "PartWords": rows.Len / parts, "Len0": len0, "Len1": len1, "Width": width, "Teams": teams}
	k := reduction("sumParts", numeric.CeilDiv((len0+len1)/width, lineThreads/teams), s)
	k.sharedWords *= width
	l.launch(k, spans(rows), results...)
}
