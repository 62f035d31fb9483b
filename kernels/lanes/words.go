package lanes

import "github.com/mote/mote/internal/ir"

// These treat a value as its 64 bits.

// And returns x & y.
func (b *Builder) And(x, y Value) Value { return b.op(ir.OpAnd, 0, x, y) }

// Or returns x | y.
func (b *Builder) Or(x, y Value) Value { return b.op(ir.OpOr, 0, x, y) }

// Xor returns x ^ y.
func (b *Builder) Xor(x, y Value) Value { return b.op(ir.OpXor, 0, x, y) }

// AddWords returns the sum of two unsigned integers.
func (b *Builder) AddWords(x, y Value) Value { return b.op(ir.OpAddWords, 0, x, y) }

// MulWords returns the whole product of the low 32 bits of each.
func (b *Builder) MulWords(x, y Value) Value { return b.op(ir.OpMulWords, 0, x, y) }

// ShiftLeft returns x << n.
func (b *Builder) ShiftLeft(x Value, n int) Value { return b.shift(ir.OpShiftLeft, x, n) }

// ShiftRight returns x >> n.
func (b *Builder) ShiftRight(x Value, n int) Value { return b.shift(ir.OpShiftRight, x, n) }

func (b *Builder) shift(op ir.Op, x Value, n int) Value {
	if n < 0 {
		b.Reject("a shift is negative")
	}
	return b.op(op, max(n, 0), x)
}

// ToWord returns a whole number from 0 to 2⁵² - 1 as an integer.
func (b *Builder) ToWord(x Value) Value { return b.Xor(b.Add(x, b.Const(twoTo52)), b.Const(twoTo52)) }

// FromWord is the inverse of [Builder.ToWord].
func (b *Builder) FromWord(w Value) Value { return b.Sub(b.Or(w, b.Const(twoTo52)), b.Const(twoTo52)) }
