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

// taps returns some rows and columns of each matrix. Stored weights are widened into room, whose rows are panelWidth long.
func (c *compiler) taps(w weights, room simd.Addr, in, out span) stack {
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

// In bf16 a product's factors go in pairs along its depth: the first half of it with the second.

func (c *compiler) factorsInWord() int {
	if c.device.bf16 {
		return 2
	}
	return 1
}

// depthOf returns the words that hold so many factors.
func (c *compiler) depthOf(factors int) int { return ceilDiv(factors, c.factorsInWord()) }

// pairCols returns a matrix whose depth runs along its rows, in the device's precision. Pairs go into room.
func (c *compiler) pairCols(room, m matrix, rows, depth int) matrix {
	if !c.device.bf16 {
		return m
	}
	half := depth / 2
	c.pair(room, m, m.from(0, depth-half).Addr, rows, half)
	c.pair(room.from(0, half), m.from(0, half), 0, rows, depth%2)
	return room
}

// pairRows is pairCols for a matrix whose depth runs down its columns. The room may be m.
func (c *compiler) pairRows(room, m matrix, depth, cols int) matrix {
	if !c.device.bf16 {
		return m
	}
	half := depth / 2
	c.pair(room, m, m.from(depth-half, 0).Addr, half, cols)
	c.pair(room.from(half, 0), m.from(half, 0), 0, depth%2, cols)
	return room
}

func (c *compiler) pair(dst, low matrix, high simd.Addr, rows, cols int) {
	if rows > 0 && cols > 0 {
		c.Pair(simd.Pair{Rows: rows, Cols: cols, X: low.Addr, Z: high, XRow: low.stride, Y: dst.Addr, YRow: dst.stride})
	}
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
