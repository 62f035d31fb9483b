package cpu

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// reference runs a kernel that takes too little time to need a vector form, or that
// the user wrote. On many cores even those must be shared out, where their rows allow it.
func (c *compiler) reference(call kernels.Call) {
	in, out := floats(c.in, call.In), floats(c.out, call.Out)
	switch k := call.Kernel.(type) {
	case kernels.Affine:
		c.byRows(in, out[0], k.Len, 1, func(n int) kernels.Kernel { k.Len = n; return k })
	case kernels.Mix:
		c.byRows(in, out[0], k.Rows, 2*k.Terms, func(n int) kernels.Kernel { k.Rows = n; return k })
	case kernels.Pixels:
		c.byRows(in, out[0], k.Rows, 4, func(n int) kernels.Kernel { k.Rows = n; return k })
	case kernels.Embedding:
		if c.stored != nil {
			c.embedding(k)
			return
		}
		c.byRows(in, out[0], k.Rows, 1, func(n int) kernels.Kernel { k.Rows = n; return k })
	case kernels.Sinusoid:
		c.byRows(in, out[0], k.Rows, 16, func(n int) kernels.Kernel { k.Rows = n; return k })
	default:
		c.serial(func() { k.Reference(in, out) })
	}
}

// byRows shares out a kernel that takes some cycles for each word of its result.
// withRows returns the same kernel for fewer rows.
func (c *compiler) byRows(in [][]float32, out []float32, rows, cycles int, withRows func(int) kernels.Kernel) {
	cols := len(out) / rows
	parts := make([]func(), c.rowParts(rows, cycles*cols))
	for i := range parts {
		s := share(rows, 1, len(parts), i)
		k, operands, result := withRows(s.len), make([][]float32, len(in)), [][]float32{out[s.first*cols : s.end()*cols]}
		lengths, _ := k.Operands()
		for j, n := range lengths {
			operands[j] = in[j]
			if n < len(in[j]) { // the others are tables, which every row reads
				operands[j] = in[j][s.first*(n/s.len):][:n]
			}
		}
		parts[i] = func() { k.Reference(operands, result) }
	}
	c.parallel(len(parts), func(item int, _ worker) { parts[item]() })
}

// referenceBackward is kernels.Backward's reference, with its memory allocated once.
func (c *compiler) referenceBackward(k kernels.Differentiable, call kernels.Call) {
	in, out := floats(c.in, call.In), floats(c.out, call.Out)
	c.serial(backwardPass(k, in, out))
}

// mixBackward shares out the rows, by which every operand is laid out.
func (c *compiler) mixBackward(k kernels.Mix, call kernels.Call) {
	parts := make([]func(), c.rowParts(k.Rows, 4*k.Terms*k.Cols))
	for i := range parts {
		s, fewer := share(k.Rows, 1, len(parts), i), k
		fewer.Rows = s.len
		in, out := floats(c.in, call.In), floats(c.out, call.Out)
		for _, operands := range [][][]float32{in, out} {
			for j, all := range operands {
				operands[j] = all[len(all)/k.Rows*s.first : len(all)/k.Rows*s.end()]
			}
		}
		parts[i] = backwardPass(fewer, in, out)
	}
	c.parallel(len(parts), func(item int, _ worker) { parts[item]() })
}

func backwardPass(k kernels.Differentiable, in, out [][]float32) func() {
	grads := make([][]float64, len(out))
	for i := range grads {
		grads[i] = make([]float64, len(in[i+1]))
	}
	return func() {
		k.AddGradients(in[0], in[1:], grads)
		for i, grad := range grads {
			for j := range out[i] {
				out[i][j] = float32(grad[j])
			}
			clear(grad)
		}
	}
}

// serial adds a phase of one item that follows all the others, since a user's kernels may share state.
func (c *compiler) serial(work func()) {
	c.parallel(1, func(int, worker) { work() })
	last := len(c.program.job.phases) - 1
	c.program.job.phases[last].after = last
}

func floats(addresses []simd.Addr, spans []kernels.Span) [][]float32 {
	slices := make([][]float32, len(spans))
	for i, s := range spans {
		slices[i] = addresses[i].Floats(s.Len)
	}
	return slices
}
