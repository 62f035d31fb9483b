package lanes

import (
	"math"
	"slices"
)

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
	// Team, if set first, makes each run of that many lanes a team, of one length and one model.
	// It is a multiple of [TeamUnit]. Such a program is not wide, and advances at every step.
	Team int

	program   *Program
	notes     []note   // by value
	scopes    []*scope // that are open, outermost first
	constants map[uint64]Value
	computed  map[operation]Value
	logs      map[Value]Value
	fetched   map[Instruction]Value // from what does not change
	// What memory is known to hold, since the last edge of a loop.
	stored     map[int]Value
	indexed    []element
	derivation *derivation
}

// note is what the builder knows of an instruction.
type note struct {
	scope   *scope
	touches extent // of memory
	active  bool   // it depends on what is being differentiated by
}

// operation is the part of an instruction that arithmetic uses, which is quicker to look up.
type operation struct {
	args  [4]int32
	op, n int32
}

// element is a word of an array at an index that is not fixed.
type element struct {
	of    extent
	at    Index
	value Value
}

type extent struct{ first, len int }

// NewBuilder starts a program for some models. With unroll, all loops are written out.
func NewBuilder(models int, unroll bool) *Builder {
	b := &Builder{
		Unroll:    choose(unroll, math.MaxInt, 1),
		program:   &Program{Tables: make([][]float64, models), Initial: make([][]float64, models), folded: map[int]float64{}},
		constants: map[uint64]Value{}, logs: map[Value]Value{}, computed: map[operation]Value{}, fetched: map[Instruction]Value{}, stored: map[int]Value{},
	}
	b.scopes = []*scope{{turns: 1, across: -1}}
	return b
}

// Len returns how many instructions have been recorded.
func (b *Builder) Len() int { return len(b.notes) }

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
	if size := len(b.notes); size == cap(b.notes) { // append would grow a long program too slowly
		b.program.Code, b.notes = slices.Grow(b.program.Code, max(2*size, 128)), slices.Grow(b.notes, max(2*size, 128))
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
	if in.Op == OpParam || in.Op == OpLoad {
		return once(b, b.fetched, in, func() Value { return b.hoist(in, depth, touches) })
	}
	return once(b, b.computed, operation{in.Args, int32(in.Op), int32(in.N)}, func() Value { return b.hoist(in, depth, touches) })
}

func once[K comparable](b *Builder, known map[K]Value, key K, emit func() Value) Value {
	v, ok := known[key]
	if !ok || b.notes[v].scope.closed {
		v = emit()
		known[key] = v
	}
	return v
}

func (b *Builder) hoist(in Instruction, depth int, touches extent) Value {
	for _, arg := range in.Args[:arities[in.Op]] {
		depth = max(depth, b.notes[arg].scope.depth)
	}
	for d, stride := range in.At.Strides {
		depth = max(depth, choose(stride == 0, 0, d+1))
	}
	if in.At.Indirect != 0 {
		depth = max(depth, b.notes[in.At.via].scope.depth)
	}
	return b.emit(b.scopes[min(max(depth, b.top().barrier), b.top().depth)], in, touches)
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
