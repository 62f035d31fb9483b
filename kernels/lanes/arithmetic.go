package lanes

import "math"

var minusInfinity = math.Inf(-1)

const allButSign = 1<<63 - 1

// Add returns x + y.
func (b *Builder) Add(x, y Value) Value {
	switch {
	case b.Is(x, 0), b.Is(y, minusInfinity):
		return y
	case b.Is(y, 0), b.Is(x, minusInfinity):
		return x
	}
	return b.op(OpAdd, 0, x, y)
}

// Sub returns x - y.
func (b *Builder) Sub(x, y Value) Value {
	if b.Is(y, 0) || b.Is(x, minusInfinity) {
		return x
	}
	return b.op(OpSub, 0, x, y)
}

// Mul returns x·y.
func (b *Builder) Mul(x, y Value) Value {
	switch {
	case b.Is(x, 0), b.Is(y, 1):
		return x
	case b.Is(y, 0), b.Is(x, 1):
		return y
	}
	return b.op(OpMul, 0, x, y)
}

// Div returns x/y.
func (b *Builder) Div(x, y Value) Value { return b.op(OpDiv, 0, x, y) }

func (b *Builder) trivial(x, y Value) bool {
	return b.Is(x, 0) || b.Is(y, 0) || b.Is(x, 1) || b.Is(y, 1)
}

// MulAdd returns x·y + z.
func (b *Builder) MulAdd(x, y, z Value) Value {
	if b.trivial(x, y) || b.Is(z, 0) {
		return b.Add(b.Mul(x, y), z)
	}
	return b.op(OpMulAdd, 0, x, y, z)
}

// MulSub returns z - x·y.
func (b *Builder) MulSub(x, y, z Value) Value {
	if b.trivial(x, y) {
		return b.Sub(z, b.Mul(x, y))
	}
	return b.op(OpMulSub, 0, x, y, z)
}

// Neg returns -x.
func (b *Builder) Neg(x Value) Value { return b.Mul(x, b.Const(-1)) }

// Floor rounds x down to a whole number.
func (b *Builder) Floor(x Value) Value { return b.op(OpFloor, 0, x) }

// Sqrt returns √x.
func (b *Builder) Sqrt(x Value) Value { return b.op(OpSqrt, 0, x) }

// Abs returns |x|.
func (b *Builder) Abs(x Value) Value { return b.op(OpAnd, 0, x, b.Word(allButSign)) }

// Min returns the smaller value, or y if either is NaN.
func (b *Builder) Min(x, y Value) Value { return b.op(OpMin, 0, x, y) }

// Max returns the larger value, or y if either is NaN.
func (b *Builder) Max(x, y Value) Value {
	switch {
	case b.Is(x, minusInfinity):
		return y
	case b.Is(y, minusInfinity):
		return x
	}
	return b.op(OpMax, 0, x, y)
}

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

// Missing tests for NaN.
func Missing(x Value) Test { return Test{x, Unequal, x} }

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
	x, knownX := b.Known(t.X)
	y, knownY := b.Known(t.Y)
	if in := (Instruction{Op: OpSelect, N: int(t.Compare)}); yes == no || knownX && knownY {
		return choose(in.Evaluate(x, y, 1, 0) == 1, yes, no)
	}
	return b.op(OpSelect, int(t.Compare), t.X, t.Y, yes, no)
}
