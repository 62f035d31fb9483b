package source

import (
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// layer is a convolution or a linear layer, with its operands.
type layer struct {
	forward, backward window
	in                kernels.Joined
	out               int
	x                 [2]kernels.Span
	weights, bias     kernels.Span
	stored            *kernels.Stored // in place of the weights
}

func convLayer(k kernels.Conv, in []kernels.Span, stored *kernels.Stored) layer {
	forward, backward := windows(k)
	return layer{forward, backward, kernels.Joined{k.In}, k.Out, [2]kernels.Span{in[0]}, in[1], in[2], stored}
}

func linearLayer(k kernels.Linear, in []kernels.Span, stored *kernels.Stored) layer {
	return layer{pointwise(k.Rows), pointwise(k.Rows), k.In, k.Out, [2]kernels.Span(in), in[2], in[3], stored}
}

func (l *lowering) conv(c layer) {
	x, channels := l.readable(c.forward.sourcePixels(), c.in, c.x)
	l.gather(c.forward, x, channels, l.forwardWeights(c), c.bias, spans(l.out[0], kernels.Span{}), kernels.Joined{c.out})
}

func (l *lowering) forwardWeights(c layer) kernels.Span {
	if c.stored != nil {
		return l.frozenWeights(c)
	}
	return l.windowWeights(c.forward, c.weights, c.out, c.in.Total(), true)
}

func (l *lowering) convBackward(c layer, dy kernels.Span, dx, dParameters []kernels.Span) {
	// The weight gradient has dy for its B, which ldmatrix can transpose only in bf16.
	transposes := l.Precision != kernels.BF16
	dys, channels := spans(dy), kernels.Joined{c.out}
	if wanted(dx...) || !transposes {
		dys, channels = l.readable(c.backward.sourcePixels(), channels, [2]kernels.Span{dy})
	}
	if wanted(dx...) {
		weights := l.windowWeights(c.backward, c.weights, c.in.Total(), c.out, false)
		l.gather(c.backward, dys, channels, weights, kernels.Span{}, dx, c.in)
	}
	switch pixels := c.backward.sourcePixels(); {
	case !wanted(dParameters...):
	case transposes:
		l.weightGrad(c, l.transposed(dy, pixels, c.out), l.padded(pixels), true, dParameters)
	default:
		l.weightGrad(c, dys[0], channels[0], false, dParameters)
	}
}

// windowWeights packs a layer's weights as [phase][result channel][tap][source channel].
func (l *lowering) windowWeights(w window, weights kernels.Span, results, sources int, transposed bool) kernels.Span {
	taps, padded := w.side*w.side, l.padded(sources)
	var jobs []job
	for phase := range w.phases() {
		for tap := range taps {
			jobs = append(jobs, job{
				at: (phase*results*taps + tap) * padded, rows: results, columns: sources, padded: padded, toStride: taps * padded,
				transposed: transposed, taps: w.tapsAt(phase, tap),
			})
		}
	}
	return l.packWeights(weights, w.phases()*results*taps*padded, jobs)
}

// gather multiplies a window of the sources by packed weights, and adds the bias and the call's addends.
func (l *lowering) gather(w window, sources []kernels.Span, in kernels.Joined, weights, bias kernels.Span, results []kernels.Span, out kernels.Joined) {
	y := alike(slices.Concat(l.addend, results)...)
	k := l.gatherKernel("conv", w, in, out, w.phases(), weights, y[0])
	l.launch(k, slices.Concat(sources, spans(weights, bias), y[:2]), y[2:]...)
}

// gatherKernel is for count products, whose weights and results are of the same types as those given.
func (t Target) gatherKernel(function string, w window, in, out kernels.Joined, count int, weights, result kernels.Span) kernel {
	tiled := t.tile(product{
		m: w.positions(), n: out.Total(), k: w.side * w.side * in.Total(), count: count,
		aAlongK: true, bAlongK: true, paired: isPaired(weights), width: widest(chunkBytes/elementBytes(result), out[:]...),
	})
	return t.productKernel(function, tiled, count, sizes{"Window": w.sizes(in), "Out0": out[0]})
}

func (l *lowering) weightGrad(c layer, dy kernels.Span, dyStride int, dyAlongK bool, results []kernels.Span) {
	w := c.forward
	if w.spread > 1 {
		w, c.x[0] = l.doubled(w, c.in[0], c.x[0])
	}
	x, channels := l.readable(w.sourcePixels(), c.in, c.x)
	p := product{m: w.side * w.side * channels.Total(), n: c.out, k: w.positions(), bAlongK: dyAlongK, width: widest(2, c.out)}
	if dyAlongK {
		p.width = widest(4, c.out)
	}
	tiled := l.tile(p)
	stretch, partWords := l.stretch(tiled), c.weights.Len+c.out
	parts := numeric.CeilDiv(p.k, stretch)
	k := l.productKernel("convWeightGrad", tiled, parts,
		sizes{"Window": w.sizes(channels), "In": c.in.Total(), "DyStride": dyStride, "Stretch": stretch, "PartWords": partWords})
	if parts == 1 {
		l.launch(k, append(x, dy), results...)
		return
	}
	rows := l.reserve(parts * partWords)
	l.launch(k, append(x, dy), rows, rows.Slice(c.weights.Len, rows.Len-c.weights.Len))
	l.sumParts(rows, parts, c.weights.Len, c.out, results...)
}

// doubled returns an upsampling convolution as a plain one of a doubled image, whose taps are the layer's own.
func (l *lowering) doubled(w window, channels int, x kernels.Span) (window, kernels.Span) {
	large := l.factors(4*x.Len, l.reserve)
	l.resize(kernels.Resize{Rows: w.batch * w.source[0], Width: w.source[1], Channels: channels, Scale: 1}, x, large)
	plain, _ := windows(kernels.Conv{Batch: w.batch, Height: w.result[0], Width: w.result[1]})
	return plain, large
}
