package lanes

import "slices"

// together is how many turns of a loop a wide program runs at once.
const together = 8

// TileRows is the rows of a matrix that are best kept together, column by column: see [Builder.Tile].
const TileRows = together

// scope is the body of a loop, or the whole step.
type scope struct {
	loop           Instruction
	carries, lines []Value
	closed         bool
	summing        bool // it is the loop of a sum, or lies in one
	ofSum          bool // it is the loop of a sum

	// The next value, word of memory and store of a derivation, when the scope opened.
	first          Value
	memory, stores int

	depth, turns int   // of all the loops so far
	across       int   // the counter that a vector runs along, or -1
	barrier      int   // the depth that nothing is hoisted beyond
	guarded      int   // the depth of the innermost guard, or 0
	guard        Value // is zero in the lanes that must not change
}

func (b *Builder) top() *scope { return b.scopes[len(b.scopes)-1] }
func (b *Builder) turns() int  { return b.top().turns }

// open begins a loop, and returns its counter.
func (b *Builder) open(op Op, n int) (s *scope, counter Index) {
	outer := b.top()
	if outer.depth >= MaxDepth {
		b.misuse("loops nest more than 6 deep")
		op = OpLoop
	}
	s = &scope{
		loop: Instruction{Op: op, N: n}, depth: outer.depth + 1, turns: min(outer.turns, mostTurns/n+1) * n,
		across: choose(op == OpAcross, outer.depth, outer.across), barrier: outer.barrier, guarded: outer.guarded, guard: outer.guard, summing: outer.summing,
		first: Value(len(b.code)), memory: b.program.Memory,
	}
	if b.derivation != nil {
		s.stores = len(b.derivation.stores)
	}
	b.scopes = append(b.scopes, s)
	counter.Strides[min(outer.depth, MaxDepth-1)] = 1
	b.forget()
	return s, counter
}

func (b *Builder) forget() {
	const many = 256 // a map keeps its room, all of which clear goes over
	if b.indexed = b.indexed[:0]; len(b.stored) > many {
		b.stored = map[int]Value{}
	}
	clear(b.stored)
}

// mostTurns is where the count of nested turns stops, so that it cannot overflow.
const mostTurns = 1 << 40

// carry returns a new value that passes from each turn of the open loop to the next.
func (b *Builder) carry(start Value) Value {
	s := b.top()
	s.carries = append(s.carries, b.add(s, Instruction{Op: OpCarry, Args: [4]int32{int32(start)}}, extent{}))
	return s.carries[len(s.carries)-1]
}

// close ends the open loop, whose carries take the next values, and returns their last ones.
func (b *Builder) close(next []Value) []Value {
	s := b.top()
	for i, v := range next {
		if v != s.carries[i] && slices.Contains(s.carries, v) {
			next[i] = b.Or(v, b.Word(0)) // Carries are replaced one by one, so this one needs a copy.
		}
	}
	for i, v := range next {
		b.emit(s, Instruction{Op: OpNext, Args: [4]int32{int32(s.carries[i]), int32(v)}}, extent{})
	}
	b.scopes = b.scopes[:s.depth]
	outer := b.top()
	for _, v := range s.carries {
		b.notes[v].scope, b.notes[v].home = outer, outer
	}
	if b.derivation != nil {
		b.derivation.spreadActivity(s, next)
	}
	outer.lines = append(outer.lines, s.carries...)
	b.emit(outer, s.loop, extent{})
	outer.lines, s.closed = append(outer.lines, s.lines...), true
	b.emit(outer, Instruction{Op: OpEnd}, extent{})
	b.forget()
	return s.carries
}

// For runs the body for each i below n. Values that it makes may be used only inside it.
// The body is not called for each turn, so in a total it is an error for it to change a Go variable.
func (b *Builder) For(n int, body func(i Index)) {
	b.Reduce(n, nil, func(i Index, _ []Value) { body(i) })
}

// each is [Builder.For] with no check of the body.
func (b *Builder) each(n int, body func(i Index)) {
	b.reduce(n, nil, func(i Index, _ []Value) { body(i) })
}

// Reduce is [Builder.For] with carried values, which the body replaces. It returns their last values.
func (b *Builder) Reduce(n int, start []Value, body func(i Index, carried []Value)) []Value {
	b.checkBodyStateless(n, start, body)
	return b.reduce(n, start, body)
}

func (b *Builder) reduce(n int, start []Value, body func(i Index, carried []Value)) []Value {
	carried := slices.Clone(start)
	if b.unrolls(n) {
		for i := range n {
			body(I(i), carried)
		}
		return carried
	}
	_, counter := b.open(OpLoop, n)
	for i, v := range start {
		carried[i] = b.carry(v)
	}
	body(counter, carried)
	return b.close(carried)
}

func (b *Builder) unrolls(n int) bool { return n <= max(b.Unroll, 1) }

// vacant reports whether a loop that began here could have the vectors run along it.
func (b *Builder) vacant() bool { return b.Wide && b.top().across < 0 }

// Across is [Builder.For] with turns of which none reads what another writes, so that a wide program can run them together.
func (b *Builder) Across(n int, body func(Index)) {
	if !b.vacant() || b.unrolls(n) {
		b.each(n, body)
		return
	}
	whole := n / together * together
	b.vector(whole, body)
	b.vector(n-whole, func(i Index) { body(i.Plus(I(whole))) })
}

// vector runs whole vectors of turns, or part of one.
func (b *Builder) vector(n int, body func(Index)) {
	if n <= 1 {
		b.each(n, body)
		return
	}
	_, counter := b.open(OpAcross, n)
	body(counter)
	b.close(nil)
}

// Tile returns the run of [TileRows] that an index lies in and its place there, if both are indices too.
// So they are where a wide program's vectors run along a sum.
func (b *Builder) Tile(i Index) (tile, place Index, ok bool) {
	tile, place = I(i.Offset/TileRows), I(i.Offset%TileRows)
	last := place.Offset
	for d, stride := range i.Strides {
		if stride%TileRows == 0 {
			tile.Strides[d] = stride / TileRows
		} else {
			place.Strides[d], last = stride, last+max(stride, -TileRows*stride)*(b.scopes[d+1].loop.N-1)
		}
	}
	return tile, place, i.Indirect == 0 && i.Offset >= 0 && last < TileRows
}

// Number returns an index as a value.
func (b *Builder) Number(i Index) Value {
	i = b.usable(i)
	v := b.Const(float64(i.Offset))
	for d, stride := range i.Strides {
		if stride != 0 {
			count := b.draft(OpCount)
			count.N = d
			v = b.MulAdd(b.once(count, d+1, extent{}), b.Const(float64(stride)), v)
		}
	}
	if i.Indirect != 0 {
		v = b.MulAdd(i.via, b.Const(float64(i.Indirect)), v)
	}
	return v
}

// where returns a guard that is 1 in the lanes that are going and in which the test holds.
func (b *Builder) where(t Test) Value {
	return b.Select(t, choose(b.top().guarded > 0, b.top().guard, b.Const(1)), b.Const(0))
}

func (b *Builder) idle() Test { return Test{b.top().guard, Equal, b.Const(0)} }

func (s *scope) guardBy(guard Value) {
	s.guarded, s.guard, s.loop.Args[0] = s.depth, guard, int32(guard)
}

// When runs the body, whose stores act only in the lanes where the test holds. It costs
// nothing at a step where the test holds in none of the lanes that run together.
func (b *Builder) When(t Test, body func()) {
	switch guard := b.where(t); {
	case b.Is(guard, 1):
		body()
	case !b.Is(guard, 0):
		s, _ := b.open(OpWhile, 1)
		s.guardBy(guard)
		s.barrier = s.depth
		body()
		b.close(nil)
	}
}

// While is [Builder.Reduce] for as long as going holds of a lane's carried values, and at most that many times.
func (b *Builder) While(most int, start []Value, going func(carried []Value) Test, body func(i Index, carried []Value)) []Value {
	guard, next := b.where(going(start)), slices.Clone(start)
	if b.Is(guard, 0) || most < 1 {
		return next
	}
	b.checkBodyStateless(most, start, body)
	s, counter := b.open(OpWhile, most)
	for i, v := range start {
		next[i] = b.carry(v)
	}
	s.guardBy(b.carry(guard))
	body(counter, next)
	for i, v := range next {
		next[i] = b.Select(b.idle(), s.carries[i], v)
	}
	return b.close(append(next, b.where(going(next))))[:len(start)]
}

// Advance lets a lane move on to its next row only where the test holds; elsewhere the step
// runs again. So lanes that need more steps for a row do not hold up the others.
func (b *Builder) Advance(t Test) {
	if b.top().depth > 0 || b.program.Paced {
		b.misuse("a step advances once, outside any loop")
	}
	b.emit(b.top(), Instruction{Op: OpAdvance, Args: [4]int32{int32(b.Select(t, b.Word(1<<64-1), b.Word(0)))}}, extent{})
	b.program.Paced = true
}
