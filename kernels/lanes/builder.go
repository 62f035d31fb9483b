package lanes

import "math"

// Value is a number in each lane.
type Value int32

// Builder records a program. It keeps its first error, which [Run] returns: see [Builder.Err].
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

	*record
	program *Program
	scopes  []*scope // that are open, outermost first
	logs    map[Value]Value
	data    map[dataKey]Array
	// What memory is known to hold, since the last edge of a loop.
	stored     map[int]Value
	indexed    []element
	derivation *derivation
	turn       *turn
	survey     *survey // that is being taken
	totals     int     // that are being gathered
	finite     bool    // see PromiseFiniteBranches
}

// element is a word of an array at an index that is not fixed.
type element struct {
	of    extent
	at    Index
	value Value
}

// NewBuilder starts a program for some models. With unroll, all loops are written out.
func NewBuilder(models int, unroll bool) *Builder {
	b := &Builder{
		Unroll:  choose(unroll, math.MaxInt, 1),
		program: &Program{Tables: make([][]float64, models), Initial: make([][]float64, models), folded: map[int]float64{}},
		record:  spareRecords.Get().(*record), logs: map[Value]Value{}, stored: map[int]Value{},
	}
	b.scopes = []*scope{{turns: 1, across: -1}}
	return b
}

// Len returns how many instructions have been recorded.
func (b *Builder) Len() int { return len(b.notes) }

// add makes an instruction, which has yet to be put among a scope's lines.
func (b *Builder) add(s *scope, in Instruction, touches extent) Value {
	*b.draft(in.Op) = in
	return b.keep(s, touches)
}

// keep gives the draft a value.
func (b *Builder) keep(s *scope, touches extent) Value {
	v := Value(len(b.code))
	b.code = b.code[:v+1]
	in, active := &b.code[v], false
	in.nameVia()
	for _, arg := range in.Inputs() {
		if b.escaped(Value(arg)) {
			b.misuse("a value is used outside the loop or the When that made it; pass it on with Reduce, or write the loop in Go")
		}
		active = active || b.notes[arg].active
	}
	b.notes = append(b.notes, note{s, s, touches, active, b.finite})
	return v
}

// escaped reports whether a value is of a loop that has ended. One that was hoisted out of it could still be used,
// but in a total that is taken for a Go variable which was meant to change from turn to turn.
func (b *Builder) escaped(v Value) bool {
	return b.notes[v].scope.closed || b.totals > 0 && b.notes[v].home.closed
}

func (in *Instruction) nameVia() {
	if in.At.Indirect != 0 {
		in.Args[arities[in.Op]] = int32(in.At.via)
	}
}

func (b *Builder) emit(s *scope, in Instruction, touches extent) Value {
	v := b.add(s, in, touches)
	s.lines = append(s.lines, v)
	return v
}

// once emits a draft that has no effect, unless an equal one is at hand. It goes
// outside every loop that it does not depend on, as far as that depth.
func (b *Builder) once(in *Instruction, depth int, touches extent) Value {
	in.nameVia()
	place := b.place(in)
	if v := *place - 1; v >= 0 && !b.notes[v].scope.closed {
		if b.notes[v].home.closed {
			b.notes[v].home = b.top()
		}
		return v
	}
	for _, arg := range in.Inputs() {
		depth = max(depth, b.notes[arg].scope.depth)
	}
	if in.Op != OpConst {
		depth = min(max(depth, b.top().barrier), b.top().depth)
	}
	s := b.scopes[depth]
	v := b.keep(s, touches)
	if in.Op != OpConst {
		b.notes[v].home = b.top()
	}
	*place, s.lines = v+1, append(s.lines, v)
	return v
}

// fetch is [Builder.once] for a word that does not change.
func (b *Builder) fetch(op Op, at *Index, serial, depth int, touches extent) Value {
	for d, stride := range &at.Strides {
		depth = max(depth, choose(stride == 0, 0, d+1))
	}
	in := b.draft(op)
	in.At, in.Slot = *at, serial
	return b.once(in, depth, touches)
}

func (b *Builder) op(op Op, n int, args ...Value) Value {
	in, known := b.draft(op), true
	in.N = n
	var x [4]float64
	for i, arg := range args {
		var ok bool
		x[i], ok = b.Known(arg)
		in.Args[i], known = int32(arg), known && ok
	}
	if known {
		return b.Const(in.Evaluate(x[0], x[1], x[2], x[3]))
	}
	return b.once(in, 0, extent{})
}

// Const returns a constant.
func (b *Builder) Const(c float64) Value { return b.Word(math.Float64bits(c)) }

// Word returns the constant that has these bits.
func (b *Builder) Word(bits uint64) Value {
	in := b.draft(OpConst)
	in.Bits = bits
	return b.once(in, 0, extent{})
}

// Known returns the value of a constant, and whether v is one.
func (b *Builder) Known(v Value) (float64, bool) {
	in := &b.code[v]
	return math.Float64frombits(in.Bits), in.Op == OpConst
}

// Is reports whether v is known to be c.
func (b *Builder) Is(v Value, c float64) bool {
	known, ok := b.Known(v)
	return ok && known == c
}
