package lanes

import (
	"math"
	"slices"
)

// Value is a number in each lane.
type Value int32

// Builder records a program. Misuse is a bug in the caller, and panics.
type Builder struct {
	program *Program
	unroll  bool
	depth   int
	extents []extent // of the array that each instruction touches

	constants map[uint64]Value
	// What is known since the last edge of a loop.
	computed map[Instruction]Value
	stored   map[int]Value // by word of memory
}

type extent struct{ first, len int }

// NewBuilder starts a program for some models. With unroll, loops are written out:
// that lets constants fold and values stay in registers, and suits small models.
func NewBuilder(models int, unroll bool) *Builder {
	return &Builder{
		program: &Program{Tables: make([][]float64, models), Initial: make([][]float64, models)}, unroll: unroll,
		constants: map[uint64]Value{}, computed: map[Instruction]Value{}, stored: map[int]Value{},
	}
}

func (b *Builder) emit(in Instruction, touches extent) Value {
	b.program.Code, b.extents = append(b.program.Code, in), append(b.extents, touches)
	return Value(len(b.extents) - 1)
}

// Const returns a constant.
func (b *Builder) Const(c float64) Value { return b.bits(math.Float64bits(c)) }

func (b *Builder) bits(bits uint64) Value {
	v, ok := b.constants[bits]
	if !ok {
		v = b.emit(Instruction{Op: OpConst, Bits: bits}, extent{})
		b.constants[bits] = v
	}
	return v
}

func (b *Builder) constant(v Value) (float64, bool) {
	in := &b.program.Code[v]
	return math.Float64frombits(in.Bits), in.Op == OpConst
}

// Is reports whether v is known to be c.
func (b *Builder) Is(v Value, c float64) bool {
	known, ok := b.constant(v)
	return ok && known == c
}

// once emits an instruction, unless an equal one is at hand.
func (b *Builder) once(in Instruction, touches extent) Value {
	v, ok := b.computed[in]
	if !ok {
		v = b.emit(in, touches)
		b.computed[in] = v
	}
	return v
}

func (b *Builder) op(op Op, n int, args ...Value) Value {
	in, known := Instruction{Op: op, N: n}, true
	var x [4]float64
	for i, arg := range args {
		var ok bool
		x[i], ok = b.constant(arg)
		in.Args[i], known = int32(arg), known && ok
	}
	if known {
		return b.Const(in.Evaluate(x[0], x[1], x[2], x[3]))
	}
	return b.once(in, extent{})
}

var minusInfinity = math.Inf(-1)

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

// Sqrt returns √x.
func (b *Builder) Sqrt(x Value) Value { return b.op(OpSqrt, 0, x) }

// Abs returns |x|.
func (b *Builder) Abs(x Value) Value { return b.op(OpAnd, 0, x, b.bits(1<<63-1)) }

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

// Missing tests for NaN.
func Missing(x Value) Test { return Test{x, Unequal, x} }

// Select returns yes where the test holds, and no elsewhere.
func (b *Builder) Select(t Test, yes, no Value) Value {
	x, knownX := b.constant(t.X)
	y, knownY := b.constant(t.Y)
	if in := (Instruction{Op: OpSelect, N: int(t.Compare)}); yes == no || knownX && knownY {
		return choose(in.Evaluate(x, y, 1, 0) == 1, yes, no)
	}
	return b.op(OpSelect, int(t.Compare), t.X, t.Y, yes, no)
}

// For runs the body for each i below n. Values that it makes may be used only inside it.
func (b *Builder) For(n int, body func(i Index)) {
	b.Reduce(n, nil, func(i Index, _ []Value) { body(i) })
}

// Reduce is [Builder.For] with carried values, which the body replaces. It returns their last values.
func (b *Builder) Reduce(n int, start []Value, body func(i Index, carried []Value)) []Value {
	carried := slices.Clone(start)
	if b.unroll || n <= 1 {
		for i := range n {
			body(I(i), carried)
		}
		return carried
	}
	for i, v := range start {
		carried[i] = b.emit(Instruction{Op: OpCarry, Args: [4]int32{int32(v)}}, extent{})
	}
	var counter Index
	counter.Strides[b.depth] = 1
	b.edge(OpLoop, n, 1)
	next := slices.Clone(carried)
	body(counter, next)
	for i, v := range next {
		if v != carried[i] && slices.Contains(carried, v) {
			panic("lanes: one carried value cannot become another")
		}
		b.emit(Instruction{Op: OpNext, Args: [4]int32{int32(carried[i]), int32(v)}}, extent{})
	}
	b.edge(OpEnd, 0, -1)
	return carried
}

func (b *Builder) edge(op Op, n, deeper int) {
	b.emit(Instruction{Op: op, N: n}, extent{})
	b.depth += deeper
	b.computed, b.stored = map[Instruction]Value{}, map[int]Value{}
}

// Finish returns the program, less whatever does not reach a stream or the state.
func (b *Builder) Finish() *Program {
	p, live := b.program, b.live()
	moved, kept := make([]int32, len(p.Code)), p.Code[:0]
	for i, in := range p.Code {
		if !live[i] {
			continue
		}
		for j, arg := range in.Inputs() {
			in.Args[j] = moved[arg]
		}
		moved[i], kept = int32(len(kept)), append(kept, in)
	}
	p.Code = kept
	return p
}

func (b *Builder) live() []bool {
	code := b.program.Code
	live, wanted := make([]bool, len(code)), make([]bool, b.program.Memory)
	for _, word := range b.program.State {
		wanted[word] = true
	}
	for changed := true; changed; {
		changed = false
		for i, in := range slices.Backward(code) {
			touched := wanted[b.extents[i].first:][:b.extents[i].len]
			switch in.Op {
			case OpWrite, OpLoop, OpEnd:
				live[i] = true
			case OpStore, OpRead, OpLookup:
				live[i] = live[i] || slices.Contains(touched, true)
			case OpNext:
				live[i] = live[in.Args[0]]
			}
			if !live[i] {
				continue
			}
			for _, arg := range in.Inputs() {
				changed, live[arg] = changed || !live[arg] && code[arg].Op == OpCarry, true
			}
			for j := 0; j < len(touched) && (in.Op == OpLoad || in.Op == OpWrite); j++ {
				changed, touched[j] = changed || !touched[j], true
			}
		}
	}
	return live
}
