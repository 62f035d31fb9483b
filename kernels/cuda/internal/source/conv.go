package source

import "github.com/mote/mote/kernels"

// window is a convolution or a linear layer; see conv.cuh.
type window struct {
	pixels, outPixels int
	in                kernels.Joined
	out, taps, zoom   int
	geometry          sizes
}

func convWindow(k kernels.Conv) window {
	height, width := k.OutSize()
	step, border, zoom := 1, 1, 1
	switch k.Resample {
	case kernels.Up:
		zoom = 2
	case kernels.Down:
		step = 2
	case kernels.DownUnpadded:
		step, border = 2, 0
	}
	return window{
		pixels: k.Batch * k.Height * k.Width, outPixels: k.Batch * height * width, in: kernels.Joined{k.In}, out: k.Out, taps: 9, zoom: zoom,
		geometry: sizes{"Height": k.Height, "Width": k.Width, "OutHeight": height, "OutWidth": width, "Step": step, "Border": border},
	}
}

func linearWindow(k kernels.Linear) window {
	w := convWindow(kernels.Conv{Batch: k.Rows, Height: 1, Width: 1, Out: k.Out})
	w.in, w.taps = k.In, 1
	return w
}

func (w window) sizes() sizes {
	return w.geometry.with(sizes{"In0": w.in[0], "In1": w.in[1], "Out": w.out, "Taps": w.taps, "Zoom": w.zoom})
}

// conv takes x0, x1, the weights and the bias.
func (l *lowering) conv(w window, operands ...kernels.Span) {
	tiled := l.tile(product{
		m: w.outPixels, n: w.out, k: w.taps * w.in.Total(), count: 1,
		a: layout{true, widest(4, w.in[:]...)}, b: layout{false, widest(4, w.out)}, cWidth: widest(2, w.out),
	})
	l.launch(l.productKernel("conv", "conv", tiled, 1, w.sizes()), operands, l.out[0], l.addend[0])
}

// convBackward takes a linear layer's operands.
func (l *lowering) convBackward(w window, in, out []kernels.Span) {
	dy, weights, alongOut := in[0], in[3], widest(4, w.out)
	if wanted(out[:2]...) {
		tiled := l.tile(product{
			m: w.pixels, n: w.in.Total(), k: w.zoom * w.zoom * w.taps * w.out, count: 1,
			a: layout{true, alongOut}, b: layout{true, alongOut}, cWidth: widest(2, w.in[:]...),
		})
		l.launch(l.productKernel("convInputGrad", "conv", tiled, 1, w.sizes()), spans(dy, weights), out[0], out[1], l.addend[0], l.addend[1])
	}
	if !wanted(out[2:]...) {
		return
	}
	tiled := l.tile(product{
		m: w.taps * w.in.Total(), n: w.out, k: w.outPixels, sumColumns: true,
		a: layout{false, widest(4, w.in[:]...)}, b: layout{false, alongOut}, cWidth: widest(2, w.out),
	})
	stretch, partWords := l.stretch(tiled), weights.Len+w.out
	parts := ceilDiv(w.outPixels, stretch)
	k := l.productKernel("convWeightGrad", "conv", tiled, parts, w.sizes().with(sizes{"Stretch": stretch, "PartWords": partWords}))
	if parts == 1 {
		l.launch(k, in[:3], out[2:]...)
		return
	}
	rows := l.reserve(parts * partWords)
	l.launch(k, in[:3], rows, rows.Slice(weights.Len, rows.Len-weights.Len))
	l.sumParts(rows, parts, weights.Len, w.out, out[2:]...)
}
