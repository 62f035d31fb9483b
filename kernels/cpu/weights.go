package cpu

import (
	"unsafe"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// weights is the matrices of a layer, one for each tap: held in a buffer, or stored as a file has them.
type weights struct {
	kernels.StoredInput
	held   simd.Addr
	stored *kernels.Stored
}

func (c *compiler) weights(k kernels.Kernel) weights {
	input, _ := kernels.StoredInputOf(k)
	return weights{input, c.in[input.Input], c.stored}
}

// piece returns some rows and columns of each matrix. Stored weights are widened into room, whose rows are panelWidth long.
func (c *compiler) piece(w weights, room simd.Addr, in, out span) stack {
	if w.stored == nil {
		return stack{matrix{w.held, w.Out}, w.In * w.Out}.from(in.first, out.first)
	}
	c.widen(matrix{room, panelWidth}, w, out, span{in.first * w.Taps, in.len * w.Taps})
	return stack{matrix{room, w.Taps * panelWidth}, panelWidth}
}

// widen transposes some rows and columns of a stored matrix into dst.
func (c *compiler) widen(dst matrix, w weights, rows, cols span) {
	s, width := w.stored, w.In*w.Taps
	transpose := [...]func(simd.Transpose){c.Transpose, c.TransposeFloat16, c.TransposeBF16}[s.Type]
	// A linear layer goes on to the next rows, and a convolution along these.
	ahead := simd.Slack * width
	if w.Taps > 1 {
		ahead = 2 * cols.len
	}
	// Primitives load whole vectors, and a file may end with the row.
	whole := cols.len &^ (simd.Slack - 1)
	if whole > 0 {
		transpose(simd.Transpose{
			Rows: rows.len, Cols: whole, X: elementAt(s, rows.first*width+cols.first), XBytes: width * s.Type.Size(), Y: dst.Addr, YRow: dst.stride,
			AheadBytes: ahead * s.Type.Size(),
		})
	}
	var rest [simd.Slack]float32
	for row := 0; row < rows.len && whole < cols.len; row++ {
		s.Widen(rest[:cols.len-whole], (rows.first+row)*width+cols.first+whole)
		for col := whole; col < cols.len; col++ {
			dst.from(col, row).Floats(1)[0] = rest[col-whole]
		}
	}
}

// elementAt returns the address of an element. The program holds s, and Go moves nothing on its heap.
func elementAt(s *kernels.Stored, i int) simd.Addr {
	return simd.Addr(uintptr(unsafe.Pointer(&s.Bytes[i*s.Type.Size()])))
}

// embedding widens the rows that it picks from a stored table.
func (c *compiler) embedding(k kernels.Embedding) {
	indices, y, table := c.in[0], matrix{c.out[0], k.Size}, c.stored
	c.overRows(k.Rows, k.Size, func(rows span, _ int) {
		for r := rows.first; r < rows.end(); r++ {
			k.StoredRow(y.from(r, 0).Floats(k.Size), *table, indices.Plus(r).Floats(1)[0])
		}
	})
}
