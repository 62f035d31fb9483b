package ir

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// Emitter holds a program as a tree of scopes, in static single assignment form. It improves each instruction as it
// comes: constants fold, equal instructions are one (value numbering), and what does not depend on a loop is hoisted out of it.
type Emitter struct {
	Program *Program
	// Finite promises that what is emitted has finite derivatives even where its value is not used.
	Finite bool
	// Lazy says that what is emitted serves only a derivative.
	Lazy bool
	// Trace is a hash of all that has been asked for. It is the same for two loops that do the same.
	Trace uint64
	// OwnTables is the word at which the tables that were made in those loops begin. Each makes its own, so they are traced by content.
	OwnTables int

	storage
	scopes []*Scope // that are open, outermost first
	used   [Ops]bool
	short  bool // some loop is to be unrolled
	contents
}

type storage struct {
	code  []Instruction // by value, as are the notes
	notes []note
	table []Value // a hash table of the values that have no effect, each plus 1; it is at most half full
}

// spare holds the storage of finished passes, since fresh memory would be most of the time that compiling takes.
var spare = sync.Pool{New: func() any { return new(storage) }}

func (e *Emitter) release() {
	clear(e.notes)
	spare.Put(&storage{e.code[:0], e.notes[:0], e.table[:0]})
	e.storage, e.contents = storage{}, newContents()
}

// note is what the emitter knows of an instruction.
type note struct {
	scope        *Scope
	body         *Scope // of a loop, or of the loop that has this result
	hash         uint64 // of what it computes, wherever it was hoisted to
	slot         int32  // its number in its scope
	finite, lazy bool
	dead         bool // it is a store that the next one replaces
}

// NewEmitter starts the code of a program.
func NewEmitter(p *Program) *Emitter {
	return &Emitter{Program: p, storage: *spare.Get().(*storage), scopes: []*Scope{{Turns: 1, Across: -1}}, contents: newContents()}
}

// Len returns how many instructions have been made.
func (e *Emitter) Len() int { return len(e.code) }

// Fail keeps the first error. Emitting goes on, but the program is never run.
func (e *Emitter) Fail(err error) {
	if e.Program.err == nil {
		e.Program.err = err
	}
}

// Misuse is [Emitter.Fail] for a program that breaks the builder's rules.
func (e *Emitter) Misuse(what string) { e.Fail(errors.New("the lane program is invalid: " + what)) }

// Emit adds an instruction that is not part of a loop's frame. at is its address, if it has one.
func (e *Emitter) Emit(in Instruction, where Index) Value {
	depth := 0 // of the innermost loop that the address depends on
	for d, stride := range &where.at.Strides {
		depth = choose(stride == 0, depth, d+1)
	}
	if depth > e.Depth() {
		e.Misuse("an index is used outside its loop")
		where = I(0)
	}
	in.At = where.at
	if in.At.Indirect != 0 {
		in.Args[ops[in.Op].arity] = where.via
	}
	switch {
	case in.Op.IsArithmetic():
		return e.fold(&in)
	case in.Op == OpParam:
		if c, ok := e.structural(in.At); ok {
			return e.Const(c)
		}
		return e.pure(&in, depth)
	case in.Op == OpConst, in.Op == OpMember, in.Op == OpTile, in.Op == OpDetach, in.Op == OpSlope:
		return e.pure(&in, depth)
	case in.Op == OpLoad && in.Slot != 0:
		e.lastRead[in.Of.First] = e.now()
		return e.pure(&in, max(depth, int(in.Bits)))
	}
	return e.access(&in, &where)
}

// Apply emits an instruction that has no address.
func (e *Emitter) Apply(op Op, n int, args ...Value) Value {
	in := Instruction{Op: op, N: n}
	copy(in.Args[:], args)
	if op.IsArithmetic() {
		return e.fold(&in)
	}
	return e.Emit(in, Index{})
}

// check replaces any argument that cannot be used here. It traces the instruction, and returns a hash of what it computes.
func (e *Emitter) check(in *Instruction) (hash uint64) {
	where := uint64(in.At.Offset)
	if table := e.Program.Tables[0]; in.Op == OpParam && e.OwnTables <= in.At.Offset && in.At.Offset < len(table) {
		where = math.Float64bits(table[in.At.Offset])
	}
	hash = uint64(in.Op) + uint64(in.N)<<8 + bits.RotateLeft64(where, 24) + uint64(in.At.Indirect)<<48 + in.Bits
	for _, stride := range &in.At.Strides {
		hash = 31*hash + uint64(stride)
	}
	for i, arg := range in.Inputs() {
		in.Args[i] = e.Use(arg)
		hash = mix(hash, e.notes[in.Args[i]].hash)
	}
	e.Trace = mix(e.Trace, hash)
	return hash
}

// Use returns v, or NaN and an error if it is not at hand.
func (e *Emitter) Use(v Value) Value {
	if uint(v) >= uint(len(e.code)) || e.notes[v].scope.closed {
		e.Misuse("a value is used outside the loop, the When or the builder that made it; pass it on with Reduce or an array")
		return e.Const(math.NaN())
	}
	e.Trace = mix(e.Trace, e.notes[v].hash)
	return v
}

const golden = 0x9E3779B97F4A7C15 // Knuth's multiplier for hashing

func mix(hash, x uint64) uint64 { return (bits.RotateLeft64(hash, 23) + x + 1) * golden }

// keep gives an instruction a value in a scope, though not yet a place among its lines.
func (e *Emitter) keep(s *Scope, in *Instruction) Value {
	if n := len(e.code); n == cap(e.code) || n == cap(e.notes) { // append would grow a long program too slowly
		e.code = slices.Grow(e.code, 2*n+256)
		e.notes = slices.Grow(e.notes, 2*n+256)
	}
	e.code = append(e.code, *in)
	e.notes = append(e.notes, note{scope: s, hash: e.Trace, slot: s.size, finite: e.Finite, lazy: e.Lazy})
	e.used[in.Op] = true
	s.size++
	return Value(len(e.code) - 1)
}

// line puts an instruction last in a scope.
func (e *Emitter) line(s *Scope, in *Instruction) Value {
	v := e.keep(s, in)
	s.lines = append(s.lines, v)
	return v
}

// pure emits an instruction that has no effect, unless an equal one is at hand. It goes outside
// every loop that it does not depend on, as far as that depth.
func (e *Emitter) pure(in *Instruction, depth int) Value {
	hash := e.check(in)
	place := e.find(in)
	if v := *place - 1; v >= 0 && !e.notes[v].scope.closed && e.notes[v].scope.Depth <= e.Depth() {
		n := &e.notes[v]
		n.finite = n.finite && e.Finite
		n.lazy = n.lazy && e.Lazy
		return v
	}
	for _, arg := range in.Inputs() {
		depth = max(depth, e.notes[arg].scope.Depth)
	}
	if in.Op != OpConst {
		depth = min(max(depth, e.Top().barrier), e.Depth())
	}
	v := e.line(e.scopes[depth], in)
	*place = v + 1
	e.notes[v].hash = hash
	return v
}

// find returns where the table has an equal instruction, or else room for this one.
func (e *Emitter) find(in *Instruction) *Value {
	if 2*len(e.code) >= len(e.table) {
		old, size := slices.Clone(e.table), 4<<bits.Len(uint(len(e.code)+255))
		e.table = slices.Grow(e.table[:0], size)[:size]
		clear(e.table)
		for _, v := range old {
			if v != 0 {
				*e.find(&e.code[v-1]) = v
			}
		}
	}
	hash := uint64(in.Op) + uint64(in.N)<<8 + uint64(in.At.Offset)<<16 + bits.RotateLeft64(in.Bits, 32)
	for _, arg := range &in.Args {
		hash = hash*golden + uint64(arg)
	}
	mask := uint64(len(e.table) - 1)
	for i := hash * golden >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if v := e.table[i]; v == 0 || e.code[v-1] == *in {
			return &e.table[i]
		}
	}
}
