package lanes

import (
	"math"

	"github.com/mote/mote/internal/ir"
)

var minusInfinity = math.Inf(-1)

// Add returns x + y.
func (b *Builder) Add(x, y Value) Value { return b.op(ir.OpAdd, 0, x, y) }

// Sub returns x - y.
func (b *Builder) Sub(x, y Value) Value { return b.op(ir.OpSub, 0, x, y) }

// Mul returns x·y.
func (b *Builder) Mul(x, y Value) Value { return b.op(ir.OpMul, 0, x, y) }

// Div returns x/y.
func (b *Builder) Div(x, y Value) Value { return b.op(ir.OpDiv, 0, x, y) }

// MulAdd returns x·y + z.
func (b *Builder) MulAdd(x, y, z Value) Value { return b.op(ir.OpMulAdd, 0, x, y, z) }

// MulSub returns z - x·y.
func (b *Builder) MulSub(x, y, z Value) Value { return b.op(ir.OpMulSub, 0, x, y, z) }

// Neg returns -x.
func (b *Builder) Neg(x Value) Value { return b.Mul(x, b.Const(-1)) }

// Floor rounds x down to a whole number.
func (b *Builder) Floor(x Value) Value { return b.op(ir.OpFloor, 0, x) }

// Sqrt returns √x.
func (b *Builder) Sqrt(x Value) Value { return b.op(ir.OpSqrt, 0, x) }

// Abs returns |x|.
func (b *Builder) Abs(x Value) Value { return b.And(x, b.Word(1<<63-1)) }

// Min returns the smaller value, or y if either is NaN.
func (b *Builder) Min(x, y Value) Value { return b.op(ir.OpMin, 0, x, y) }

// Max returns the larger value, or y if either is NaN.
func (b *Builder) Max(x, y Value) Value { return b.op(ir.OpMax, 0, x, y) }

// Compare is a comparison.
type Compare = ir.Compare

// The comparisons. All but Unequal are false for NaN.
const (
	Less    = ir.Less
	Equal   = ir.Equal
	Unequal = ir.Unequal
)

// Test is a comparison that [Builder.Select] makes.
type Test struct {
	X       Value
	Compare Compare
	Y       Value
}

// IsLess tests for x < y.
func IsLess(x, y Value) Test { return Test{x, Less, y} }

// IsEqual tests for x = y.
func IsEqual(x, y Value) Test { return Test{x, Equal, y} }

// IsNaN tests for NaN.
func IsNaN(x Value) Test { return Test{x, Unequal, x} }

// NotFinite tests that x is NaN or infinite.
func (b *Builder) NotFinite(x Value) Test {
	if b.Is(x, minusInfinity) { // -∞ - x would fold to -∞.
		x = b.Neg(x)
	}
	return IsNaN(b.Sub(x, x))
}

// Below tests for x < c.
func (b *Builder) Below(x Value, c float64) Test { return IsLess(x, b.Const(c)) }

// Above tests for x > c.
func (b *Builder) Above(x Value, c float64) Test { return IsLess(b.Const(c), x) }

// Equals tests for x = c.
func (b *Builder) Equals(x Value, c float64) Test { return IsEqual(x, b.Const(c)) }

// Flag returns 1 where the test holds, and 0 elsewhere.
func (b *Builder) Flag(t Test) Value { return b.Select(t, b.Const(1), b.Const(0)) }

// Select returns yes where the test holds, and no elsewhere.
func (b *Builder) Select(t Test, yes, no Value) Value {
	if t.Compare < Less || t.Compare > Unequal {
		b.Reject("a test has no such comparison")
		return no
	}
	return b.op(ir.OpSelect, int(t.Compare), t.X, t.Y, yes, no)
}
