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

func (c *compiler) unary(f func(simd.Unary), n int) {
	x, y := c.in[0], c.out[0]
	c.over(n, func(s span) { f(simd.Unary{Len: s.len, X: x.Plus(s.first), Y: y.Plus(s.first)}) })
}

// mapping returns the primitives of a function and of its backward pass. Only activations have vector forms:
// the rest serve losses, and must be right over the whole range of float32.
func (c *compiler) mapping(f kernels.Function) (func(simd.Unary), func(simd.Binary)) {
	switch f {
	case kernels.GELU:
		return c.GELU, c.GELUGrad
	case kernels.TanhGELU:
		return c.TanhGELU, c.TanhGELUGrad
	case kernels.ReLU:
		return c.ReLU, c.ReLUGrad
	}
	forward := func(p simd.Unary) {
		ys := p.Y.Floats(p.Len)
		for i, x := range p.X.Floats(p.Len) {
			y, _ := f.At(float64(x))
			ys[i] = float32(y)
		}
	}
	return forward, func(p simd.Binary) {
		dy, dx := p.Z.Floats(p.Len), p.Y.Floats(p.Len)
		for i, x := range p.X.Floats(p.Len) {
			_, slope := f.At(float64(x))
			dx[i] = float32(float64(dy[i]) * slope)
		}
	}
}

func (c *compiler) function(k kernels.Map) {
	forward, _ := c.mapping(k.Function)
	c.unary(forward, k.Len)
}

func (c *compiler) functionBackward(k kernels.Map) {
	_, backward := c.mapping(k.Function)
	c.binary(backward, k.Len, c.in[1], c.in[0])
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
	c.across(c.split(k.Rows, k.Cols, simd.Slack, func(rows, cols int) int { return rows * cols }), func(cell cell, w worker) {
		for row, col := cell.rows.first, cell.cols.first; row < cell.rows.end(); row++ {
			start, mask := k.Key(streams, row)
			for i := range simd.Slack {
				w.at(counters).Ints(simd.Slack)[i] = int32(start + uint32(col+i))
			}
			c.Dropout(simd.Dropout{
				Len: cell.cols.len, X: x.from(row, col).Addr, Y: y.from(row, col).Addr, Counters: w.at(counters), Scale: k.Scale(),
				Mask: word(mask), First: word(kernels.DropoutFirstFactor), Second: word(kernels.DropoutSecondFactor),
				Kept: word(uint32(1<<24 - k.Threshold())),
			})
		}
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

func (c *compiler) lossBackward(k kernels.MeanSquaredError) {
	dy, a, b, weights, out := c.in[0], c.in[1], c.in[2], c.in[3].Floats(k.Rows), c.out
	c.overRows(k.Rows, 4*k.Cols, func(rows span, _ int) {
		for row := rows.first; row < rows.end(); row++ {
			weight, first := 1.0, row*k.Cols
			if k.Weighted {
				weight = float64(weights[row])
			}
			factor := 2 * float64(dy.Floats(1)[0]) * (weight / float64(k.Rows*k.Cols))
			a, b := a.Plus(first).Floats(k.Cols), b.Plus(first).Floats(k.Cols)
			for side, factor := range [...]float64{factor, -factor} {
				grad := out[side].Plus(first).Floats(k.Cols)
				for i := range grad {
					grad[i] = float32(factor * (float64(a[i]) - float64(b[i])))
				}
			}
		}
		clear(out[2].Plus(rows.first).Floats(rows.len))
	})
}
