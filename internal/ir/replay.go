package ir

import "slices"

// A pass replays one emitter's code into another, which folds and hoists it afresh.

// frame is one replay of a scope.
type frame struct {
	from, to *Emitter
	outer    *frame
	source   *Scope
	counter  Index   // what the source's counter has become
	values   []Value // what its values have become, by slot
	// resolve, if set, makes a value that has not been replayed.
	resolve func(v Value) Value
}

const none Value = -1

// replay returns the frame of the whole step.
func (e *Emitter) replay() *frame {
	root := frame{from: e, to: NewEmitter(e.Program)}
	f := root.enter(e.scopes[0], Index{})
	f.outer = nil
	return f
}

// enter returns the frame of a turn of an inner loop, whose first carries are given.
func (f *frame) enter(source *Scope, counter Index, carried ...Value) *frame {
	inner := &frame{from: f.from, to: f.to, outer: f, source: source, counter: counter}
	inner.values = slices.Repeat([]Value{none}, int(source.size))
	inner.setAll(source.carries[:len(carried)], carried)
	return inner
}

func (f *frame) set(v, to Value) { f.values[f.from.notes[v].slot] = to }

func (f *frame) setAll(values, to []Value) {
	for i, v := range values {
		f.set(v, to[i])
	}
}

// at returns the enclosing frame of a depth in the source.
func (f *frame) at(depth int) *frame {
	for f.source.Depth > depth {
		f = f.outer
	}
	return f
}

// value returns what a value of the source has become.
func (f *frame) value(v Value) Value {
	n := &f.from.notes[v]
	f = f.at(n.scope.Depth)
	if f.values[n.slot] == none {
		f.values[n.slot] = f.resolve(v)
	}
	return f.values[n.slot]
}

func (f *frame) all(values []Value) []Value {
	mapped := make([]Value, len(values))
	for i, v := range values {
		mapped[i] = f.value(v)
	}
	return mapped
}

// starts returns the first values of an inner loop's carries.
func (f *frame) starts(source *Scope) []Value {
	starts := make([]Value, len(source.carries))
	for i, carry := range source.carries {
		starts[i] = f.value(f.from.code[carry].Args[0])
	}
	return starts
}

// address returns what an instruction's address has become.
func (f *frame) address(in *Instruction) Index {
	at := I(in.At.Offset)
	for d, stride := range &in.At.Strides {
		if stride != 0 {
			at.Add(&f.at(d+1).counter, stride)
		}
	}
	if in.At.Indirect != 0 {
		via := f.index(in.Via())
		at.Add(&via, in.At.Indirect)
	}
	return at
}

// index returns a whole number as an index, which is linear in the counters where it can be.
func (f *frame) index(v Value) Index {
	switch in := &f.from.code[v]; in.Op {
	case OpCount:
		return f.at(in.N + 1).counter
	case OpTile:
		if tile, ok := f.to.linearTile(f.address(in)); ok {
			return tile
		}
	}
	return f.to.Index(f.value(v))
}

// copy replays an instruction that is not part of a loop's frame.
func (f *frame) copy(v Value) Value {
	in := f.from.code[v]
	switch in.Op {
	case OpCount:
		return f.to.Number(f.index(v))
	case OpDetach, OpSlope:
		return f.value(in.Args[0])
	case OpLoad:
		in.Slot, in.Bits = 0, 0 // It has been hoisted already.
	}
	at, args := f.address(&in), in.Args
	in.Args = [4]Value{}
	for i, arg := range args[:ops[in.Op].arity] {
		in.Args[i] = f.value(arg)
	}
	return f.to.Emit(in, at)
}

// preserve is [frame.copy] that keeps all that a later gradient needs to know.
func (f *frame) preserve(v Value) Value {
	in, n := &f.from.code[v], &f.from.notes[v]
	f.to.Finite, f.to.Lazy = n.finite, n.lazy
	defer func() { f.to.Finite, f.to.Lazy = false, false }()
	if in.Op == OpDetach || in.Op == OpSlope {
		return f.to.Apply(in.Op, 0, f.all(in.Inputs())...)
	}
	if in.Op == OpLoad && in.Slot != 0 { // It must not take its value from a store before the gradient began.
		return f.to.Emit(Instruction{Op: OpLoad, N: in.N, Slot: in.Slot, Bits: in.Bits, Of: in.Of}, f.address(in))
	}
	return f.copy(v)
}

// lines replays some lines of the frame's scope, by a function for the loops and another for the rest.
func (f *frame) lines(lines []Value, loop func(source *Scope), other func(v Value) Value) {
	for _, v := range lines {
		switch op, n := f.from.code[v].Op, &f.from.notes[v]; {
		case op.Opens():
			loop(n.body)
		case op != OpResult && !n.dead:
			f.set(v, other(v))
		}
	}
}

// open begins a loop like one of the source's, and returns the frame of its turns.
func (f *frame) open(source *Scope, turns int, starts []Value) *frame {
	s := f.to.Open(source.loop.Op, turns)
	s.Short, s.Parallel = source.Short, source.Parallel
	return f.join(source, s.Counter, starts)
}

// join is [frame.open] for a loop that is open already.
func (f *frame) join(source *Scope, counter Index, starts []Value) *frame {
	s := f.to.Top()
	inner := f.enter(source, counter)
	for i, start := range starts {
		inner.set(source.carries[i], f.to.Carry(s, start))
	}
	for _, bound := range source.loop.Inputs() {
		s.Bound(inner.value(bound))
	}
	return inner
}
