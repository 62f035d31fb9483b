package cpu

import (
	"math"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// over adds a phase that shares out n words.
func (c *compiler) over(n int, work func(span)) {
	items := c.itemsFor(n)
	c.parallel(items, func(item int, _ worker) { work(share(n, simd.Slack, items, item)) })
}

func (c *compiler) binary(f func(simd.Binary), n int, x, z simd.Addr) {
	if y := c.out[0]; y != 0 {
		c.over(n, func(s span) { f(simd.Binary{Len: s.len, X: x.Plus(s.first), Z: z.Plus(s.first), Y: y.Plus(s.first)}) })
	}
}

func (c *compiler) silu(k kernels.SiLU) {
	x, y := c.in[0], c.out[0]
	c.over(k.Len, func(s span) { c.SiLU(simd.Unary{Len: s.len, X: x.Plus(s.first), Y: y.Plus(s.first)}) })
}

func (c *compiler) normal(k kernels.Normal) {
	streams, y := c.in[0], c.out[0]
	c.parallel(k.Rows, func(row int, _ worker) {
		philox.Decode(streams.Plus(row * philox.StreamWords).Floats(philox.StreamWords)).Normals(y.Plus(row * k.Cols).Floats(k.Cols))
	})
}

func (c *compiler) dropout(k kernels.Dropout) {
	x, streams, y := matrix{c.in[0], k.Cols}, c.in[1].Floats(k.Rows*philox.StreamWords), matrix{c.out[0], k.Cols}
	counters, word := c.reserve(simd.Slack), math.Float32frombits
	c.parallel(k.Rows, func(row int, w worker) {
		start, mask := k.Key(streams, row)
		for i := range simd.Slack {
			w.at(counters).Ints(simd.Slack)[i] = int32(start + uint32(i))
		}
		c.Dropout(simd.Dropout{
			Len: k.Cols, X: x.from(row, 0).Addr, Y: y.from(row, 0).Addr, Counters: w.at(counters), Scale: k.Scale(),
			Mask: word(mask), First: word(kernels.DropoutFirstFactor), Second: word(kernels.DropoutSecondFactor), Kept: word(uint32(1<<24 - k.Threshold())),
		})
	})
}

func (c *compiler) resize(k kernels.Resize) {
	x, y, n, factors := c.in[0], c.out[0], k.Channels, c.reserve(2*k.Channels)
	parts := c.rowParts(k.Rows, 4*k.Width*n)
	c.parallel(parts, func(part int, w worker) {
		scales, zeros := w.at(factors), w.at(factors).Plus(n)
		for i := range n {
			scales.Floats(n)[i], zeros.Floats(n)[i] = k.Scale, 0
		}
		pixels := share(k.Rows*k.Width, k.Width, parts, part)
		for pixel := pixels.first; pixel < pixels.end(); pixel++ {
			corners := k.Corners(pixel)
			if !k.Halve {
				for _, left := range [...]int{corners[0], corners[2]} {
					c.Scale(simd.Scale{Rows: 2, Cols: n, X: x.Plus(pixel * n), Y: y.Plus(left), YRow: n, A: scales, B: zeros})
				}
				continue
			}
			sum := y.Plus(pixel * n)
			c.sumColumns(sum, true, matrix{x.Plus(corners[0]), n}, 2, n)
			c.sumColumns(sum, false, matrix{x.Plus(corners[2]), n}, 2, n)
			c.Scale(simd.Scale{Rows: 1, Cols: n, X: sum, Y: sum, A: scales, B: zeros})
		}
	})
}

func (c *compiler) norm(k kernels.Norm) {
	const width, blockWords = 64, 64 * 64 // float32 sums are kept short
	x, y := c.in[0], c.out[0]
	items, lanes := c.itemsFor(k.Len), c.reserve(3*width)
	sums := make([]float64, items)
	c.parallel(items, func(item int, w worker) {
		zeros, squares, unused := w.at(lanes), w.at(lanes).Plus(width), w.at(lanes).Plus(2*width)
		sum := 0.0
		for _, block := range share(k.Len, width, items, item).pieces(blockWords) {
			clear(zeros.Floats(3 * width))
			rows := block.len / width
			if rows > 0 {
				c.Moments(simd.Moments{Rows: rows, Cols: width, X: x.Plus(block.first), XRow: width, Center: zeros, Sums: unused, Squares: squares})
			}
			for _, v := range squares.Floats(width) {
				sum += float64(v)
			}
			for _, v := range x.Plus(block.first + rows*width).Floats(block.len % width) {
				sum += float64(v * v)
			}
		}
		sums[item] = sum
	})
	c.parallel(1, func(int, worker) {
		total := 0.0
		for _, sum := range sums {
			total += sum
		}
		y.Floats(1)[0] = float32(math.Sqrt(total))
	})
}

func (c *compiler) adamW(k kernels.AdamW) {
	in, out := c.in, c.out
	c.over(k.Len, func(s span) {
		factor, ok := k.ClipFactor(in[1].Floats(1)[0])
		if !ok {
			return
		}
		settings := in[2].Floats(kernels.AdamWSettings)
		c.AdamW(simd.AdamW{
			Len: s.len, Gradient: in[0].Plus(s.first),
			Weights: out[0].Plus(s.first), First: out[1].Plus(s.first), Second: out[2].Plus(s.first), Average: out[3].Plus(s.first),
			ClipFactor: factor, Rate1: 1 - k.Beta1, Rate2: 1 - k.Beta2, Epsilon: k.Epsilon,
			StepSize: settings[kernels.AdamWStepSize], Correction: settings[kernels.AdamWCorrection],
			Shrink: settings[kernels.AdamWShrink], AverageRate: settings[kernels.AdamWAverageRate],
		})
	})
}

// reference runs a kernel that takes too little time to need a vector form, or that
// the user wrote.
func (c *compiler) reference(call kernels.Call) {
	in, out := floats(c.in, call.In), floats(c.out, call.Out)
	c.parallel(1, func(int, worker) { call.Kernel.Reference(in, out) })
}

// referenceBackward is kernels.Backward's reference, with its memory allocated once.
func (c *compiler) referenceBackward(k kernels.Differentiable, call kernels.Call) {
	in, out := floats(c.in, call.In), floats(c.out, call.Out)
	grads := make([][]float64, len(out))
	for i := range grads {
		grads[i] = make([]float64, len(in[i+1]))
	}
	c.parallel(1, func(int, worker) {
		k.AddGradients(in[0], in[1:], grads)
		for i, grad := range grads {
			for j := range out[i] {
				out[i][j] = float32(grad[j])
			}
			clear(grad)
		}
	})
}

func floats(addresses []simd.Addr, spans []kernels.Span) [][]float32 {
	slices := make([][]float32, len(spans))
	for i, s := range spans {
		slices[i] = addresses[i].Floats(s.Len)
	}
	return slices
}
