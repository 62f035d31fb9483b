package lanes

import "math"

// Value is a number in each lane.
type Value int32

// Builder records a program. Misuse is a bug in the caller, and panics.
type Builder struct {
	// Unroll is the most turns of a loop that is written out. That lets constants fold and
	// values stay in registers, and suits small models.
	Unroll int
	// Wide, which must be set first, suits a few lanes with long loops: a CPU runs one lane
	// at a time, with its vectors along the loops. Sums are then taken in another order.
	Wide bool

	program    *Program
	notes      []note   // by value
	scopes     []*scope // that are open, outermost first
	constants  map[uint64]Value
	computed   map[Instruction]Value
	known      map[extent]map[Index]Value // what arrays hold, since the last edge of a loop
	derivation *derivation
}

// note is what the builder knows of an instruction.
type note struct {
	scope   *scope
	touches extent // of memory
	active  bool   // it depends on what is being differentiated by
}

type extent struct{ first, len int }

// NewBuilder starts a program for some models. With unroll, all loops are written out.
func NewBuilder(models int, unroll bool) *Builder {
	b := &Builder{
		Unroll:    choose(unroll, math.MaxInt, 1),
		program:   &Program{Tables: make([][]float64, models), Initial: make([][]float64, models), folded: map[int]float64{}},
		constants: map[uint64]Value{}, computed: map[Instruction]Value{}, known: map[extent]map[Index]Value{},
	}
	b.scopes = []*scope{{turns: 1, across: -1}}
	return b
}

// add makes an instruction, which has yet to be put among a scope's lines.
func (b *Builder) add(s *scope, in Instruction, touches extent) Value {
	if in.At.Indirect != 0 {
		in.Args[arities[in.Op]] = int32(in.At.via)
	}
	n := note{scope: s, touches: touches}
	for _, arg := range in.Inputs() {
		if b.notes[arg].scope.closed {
			panic("lanes: a value is used outside the loop that made it")
		}
		n.active = n.active || b.notes[arg].active
	}
	b.program.Code, b.notes = append(b.program.Code, in), append(b.notes, n)
	return Value(len(b.notes) - 1)
}

func (b *Builder) emit(s *scope, in Instruction, touches extent) Value {
	v := b.add(s, in, touches)
	s.lines = append(s.lines, v)
	return v
}

// pure emits an instruction that has no effect, unless an equal one is at hand. It goes
// outside every loop that it does not depend on, as far as that depth.
func (b *Builder) pure(in Instruction, depth int, touches extent) Value {
	if v, ok := b.computed[in]; ok && !b.notes[v].scope.closed {
		return v
	}
	for _, arg := range in.Args[:arities[in.Op]] {
		depth = max(depth, b.notes[arg].scope.depth)
	}
	for d, stride := range in.At.Strides {
		depth = max(depth, choose(stride == 0, 0, d+1))
	}
	if in.At.Indirect != 0 {
		depth = max(depth, b.notes[in.At.via].scope.depth)
	}
	v := b.emit(b.scopes[min(max(depth, b.top().barrier), b.top().depth)], in, touches)
	b.computed[in] = v
	return v
}

func (b *Builder) op(op Op, n int, args ...Value) Value {
	in, known := Instruction{Op: op, N: n}, true
	var x [4]float64
	for i, arg := range args {
		var ok bool
		x[i], ok = b.Known(arg)
		in.Args[i], known = int32(arg), known && ok
	}
	if known {
		return b.Const(in.Evaluate(x[0], x[1], x[2], x[3]))
	}
	return b.pure(in, 0, extent{})
}

// Const returns a constant.
func (b *Builder) Const(c float64) Value { return b.Word(math.Float64bits(c)) }

// Word returns the constant that has these bits.
func (b *Builder) Word(bits uint64) Value {
	v, ok := b.constants[bits]
	if !ok {
		v = b.emit(b.scopes[0], Instruction{Op: OpConst, Bits: bits}, extent{})
		b.constants[bits] = v
	}
	return v
}

// Known returns the value of a constant, and whether v is one.
func (b *Builder) Known(v Value) (float64, bool) {
	in := &b.program.Code[v]
	return math.Float64frombits(in.Bits), in.Op == OpConst
}

// Is reports whether v is known to be c.
func (b *Builder) Is(v Value, c float64) bool {
	known, ok := b.Known(v)
	return ok && known == c
}
