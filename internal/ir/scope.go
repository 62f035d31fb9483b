package ir

import "slices"

// Scope is the body of a loop, or the whole step.
type Scope struct {
	Depth   int
	Turns   int // of all the loops so far
	Across  int // the depth of the loop that vectors run along, less 1; or -1
	Counter Index
	// Short asks the unroll pass to write the loop out, and Parallel lets the vectorise pass run its turns together if it can.
	Short, Parallel bool

	loop                          Instruction
	carries, next, results, lines []Value
	outer                         *Scope
	size                          int32 // how many values it has
	barrier                       int   // the depth that nothing is hoisted beyond
	firstWord                     int   // of the arrays that were made in it
	closed                        bool
}

// Closed reports whether the loop has ended.
func (s *Scope) Closed() bool { return s.closed }

// Top returns the innermost open scope.
func (e *Emitter) Top() *Scope { return e.scopes[len(e.scopes)-1] }

// Depth returns how many loops are open.
func (e *Emitter) Depth() int { return len(e.scopes) - 1 }

// Vacant reports whether a loop that began here could have the vectors run along it, with another loop inside it.
func (e *Emitter) Vacant() bool {
	return e.Program.Wide && e.Top().Across < 0 && e.Depth()+2 <= Strided
}

// Turn numbers the turns of the open loops that lie below a depth, and returns how many there are.
func (e *Emitter) Turn(depth int) (turn Index, turns int) {
	turns = 1
	for _, s := range e.scopes[depth+1:] {
		if s.loop.N > 1 {
			turn, turns = turn.Times(s.loop.N).Plus(s.Counter), product(turns, s.loop.N)
		}
	}
	return turn, turns
}

// product is turns·n, which stops far beyond any limit and so cannot overflow.
func product(turns, n int) int { return min(turns, 1<<40/n+1) * n }

// Open begins a loop of n turns, at least one.
func (e *Emitter) Open(op Op, n int) *Scope {
	outer := e.Top()
	if op == OpAcross && outer.Depth >= Strided {
		op = OpLoop
	}
	s := &Scope{
		Depth: outer.Depth + 1, Turns: product(outer.Turns, n), Across: choose(op == OpAcross, outer.Depth, outer.Across),
		loop: Instruction{Op: op, N: n}, outer: outer, barrier: outer.barrier, firstWord: e.Program.Memory,
	}
	if op == OpWhile && n == 1 { // What is hoisted out of a branch could not be skipped.
		s.barrier = s.Depth
	}
	e.scopes = append(e.scopes, s)
	if outer.Depth < Strided {
		s.Counter.at.Strides[outer.Depth] = 1
	} else {
		s.Counter = e.Index(e.pure(&Instruction{Op: OpCount, N: outer.Depth}, s.Depth))
	}
	e.forget()
	return s
}

// Bound gives an OpWhile or an OpUpTo its argument.
func (s *Scope) Bound(v Value) { s.loop.Args[0] = v }

// Carry returns a new value that passes from each turn of an open loop to the next.
func (e *Emitter) Carry(s *Scope, start Value) Value {
	v := e.keep(s, &Instruction{Op: OpCarry, Args: [4]Value{e.Use(start)}})
	s.carries = append(s.carries, v)
	return v
}

// Close ends the innermost loop, whose carries take the next values, and returns their last ones.
func (e *Emitter) Close(next []Value) []Value {
	s := e.Top()
	for i, v := range next {
		v = e.Use(v)
		if v != s.carries[i] && slices.Contains(s.carries, v) {
			v = e.Apply(OpOr, 0, v, e.Word(0)) // Carries are replaced one by one, so this one needs a copy.
		}
		s.next = append(s.next, v)
	}
	e.check(&s.loop)
	e.Discard()
	e.short = e.short || s.Short
	head := e.line(s.outer, &s.loop)
	e.notes[head].body = s
	for range next {
		e.Trace = mix(e.Trace, 0)
		result := e.line(s.outer, &Instruction{Op: OpResult})
		e.notes[result].body = s
		s.results = append(s.results, result)
	}
	return slices.Clone(s.results)
}

// Discard ends the innermost loop, and leaves it out of the program.
func (e *Emitter) Discard() {
	e.Top().closed = true
	e.scopes = e.scopes[:e.Depth()]
	e.forget()
}

// within emits at the end of an outer scope, and so just before the loops that are open in it.
func (e *Emitter) within(s *Scope, emit func()) {
	open := e.scopes
	if s == e.Top() {
		emit()
		return
	}
	e.scopes = slices.Clone(open[:s.Depth+1])
	e.forget()
	emit()
	e.scopes = open
	e.forget()
}

// loop runs a body n times, with no carries.
func (e *Emitter) loop(op Op, n int, body func(i Index)) {
	switch {
	case n == 1:
		body(I(0))
	case n > 1:
		body(e.Open(op, n).Counter)
		e.Close(nil)
	}
}

// Vector runs whole vectors of turns, or part of one.
func (e *Emitter) Vector(n int, body func(i Index)) { e.loop(OpAcross, n, body) }

// Across runs turns of which none touches what another writes: in vectors, if it can.
func (e *Emitter) Across(n int, body func(i Index)) {
	if !e.Vacant() {
		e.loop(OpLoop, n, body)
		return
	}
	whole := n / Together * Together
	e.Vector(whole, body)
	e.Vector(n-whole, func(i Index) { body(i.Plus(I(whole))) })
}

// walk visits the lines of a scope in order, with those of each loop after its head.
func (e *Emitter) walk(s *Scope, visit func(v Value, in *Instruction)) {
	for _, v := range s.lines {
		if !e.notes[v].dead {
			visit(v, &e.code[v])
		}
		if e.code[v].Op.Opens() {
			e.walk(e.notes[v].body, visit)
		}
	}
}
