package ir

import (
	"math"
	"slices"
)

// Constants fold, so the zeros and ones of a model cost nothing. That assumes that 0·x is 0 and -∞ + x is -∞, whatever x is.

var minusInfinity = math.Inf(-1)

// Const returns a constant.
func (e *Emitter) Const(c float64) Value { return e.Word(math.Float64bits(c)) }

// Word returns the constant that has these bits.
func (e *Emitter) Word(bits uint64) Value { return e.pure(&Instruction{Op: OpConst, Bits: bits}, 0) }

// Known returns the value of a constant, and whether v is one.
func (e *Emitter) Known(v Value) (float64, bool) {
	if uint(v) >= uint(len(e.code)) {
		return 0, false
	}
	return math.Float64frombits(e.code[v].Bits), e.code[v].Op == OpConst
}

// Is reports whether v is known to be c.
func (e *Emitter) Is(v Value, c float64) bool {
	known, ok := e.Known(v)
	return ok && known == c
}

// Add returns x + y.
func (e *Emitter) Add(x, y Value) Value { return e.Apply(OpAdd, 0, x, y) }

// Mul returns x·y.
func (e *Emitter) Mul(x, y Value) Value { return e.Apply(OpMul, 0, x, y) }

// MulAdd returns x·y + z.
func (e *Emitter) MulAdd(x, y, z Value) Value { return e.Apply(OpMulAdd, 0, x, y, z) }

// fold emits arithmetic, in its simplest form.
func (e *Emitter) fold(in *Instruction) Value {
	var c [4]float64 // NaN where an argument is not a constant
	known := 0       // a bit for each that is
	for i, arg := range in.Inputs() {
		c[i] = math.NaN()
		if x, ok := e.Known(arg); ok {
			c[i] = x
			known |= 1 << i
		}
	}
	x, y, z := in.Args[0], in.Args[1], in.Args[2]
	switch trivial := c[0] == 0 || c[1] == 0 || c[0] == 1 || c[1] == 1; {
	case in.Op == OpAdd && (c[0] == 0 || c[1] == minusInfinity):
		return y
	case (in.Op == OpAdd || in.Op == OpSub) && (c[1] == 0 || c[0] == minusInfinity):
		return x
	case in.Op == OpMul && trivial:
		return choose(c[0] == 0 || c[1] == 1, x, y)
	case in.Op == OpMulAdd && (trivial || c[2] == 0):
		return e.Add(e.Mul(x, y), z)
	case in.Op == OpMulSub && trivial:
		return e.Apply(OpSub, 0, z, e.Mul(x, y))
	case in.Op == OpMax && (c[0] == minusInfinity || c[1] == minusInfinity):
		return choose(c[0] == minusInfinity, y, x)
	case in.Op == OpSelect && (z == in.Args[3] || known&3 == 3):
		return choose(in.Evaluate(c[0], c[1], 1, 0) == 1, z, in.Args[3])
	case known == 1<<ops[in.Op].arity-1:
		return e.Const(in.Evaluate(c[0], c[1], c[2], c[3]))
	}
	return e.pure(in, 0)
}

// structural returns a parameter that folds, if every model has it. Other values stay
// out of the code, so that models of one structure share a compiled kernel.
func (e *Emitter) structural(at Address) (float64, bool) {
	tables := e.Program.Tables
	if !at.Fixed() || uint(at.Offset) >= uint(len(tables[0])) {
		return 0, false
	}
	c := tables[0][at.Offset]
	if c != 0 && c != 1 && c != minusInfinity || slices.ContainsFunc(tables, func(t []float64) bool { return t[at.Offset] != c }) {
		return 0, false
	}
	e.Program.folded[at.Offset] = c
	return c, true
}
