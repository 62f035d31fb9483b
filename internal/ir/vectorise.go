package ir

// This pass decides in what order a sum takes its terms, and then makes sums of carries. A loop whose turns are independent
// is cut into vectors in a wide program (strip mining). A long one also takes several turns at once, with their inner loops
// joined (unroll and jam; Allen and Kennedy 2001), so that their work overlaps and rows share a pass over a vector.

import "slices"

type vectoriser struct {
	*Emitter // of the result
	from     *Emitter
	sums     []*running
	carried  map[*Scope][]partial
	// copies are where the turns of a vector add to an array if they might clash: each to a copy of its own. The
	// first set lies as [turn][word], which suits an indirect index, and the second the other way, for a shared one.
	copies map[Extent]*[2]Extent
	jammed bool // an open loop has been considered for jamming
}

// running is an OpSum: its value so far, and the depth of the innermost open loop that carries it.
type running struct {
	value Value
	depth int
}

// partial is a sum that a loop adds to, and its value before the loop.
type partial struct {
	*running
	before Value
}

func vectorise(e *Emitter) *Emitter {
	f := e.replay()
	z := &vectoriser{Emitter: f.to, from: e, carried: map[*Scope][]partial{}, copies: map[Extent]*[2]Extent{}}
	z.body([]*frame{f})
	return f.to
}

// independent reports whether a loop's turns may run together: each stores only to words of its own, which none loads.
func (e *Emitter) independent(loop *Scope) bool {
	if !loop.Parallel || loop.loop.Op != OpLoop || len(loop.carries) > 0 || loop.Depth > Strided {
		return false
	}
	loaded, stored := map[Extent]bool{}, map[Extent]bool{}
	return e.all(loop, func(_ Value, in *Instruction) bool {
		switch in.Op {
		case OpLoad:
			loaded[in.Of] = true
			return !stored[in.Of]
		case OpStore:
			own := in.At.Indirect == 0 && in.At.Strides[loop.Depth-1] != 0 && !loaded[in.Of] && !stored[in.Of]
			stored[in.Of] = true
			return own && !slices.ContainsFunc(in.At.Strides[loop.Depth:], func(stride int) bool { return stride != 0 })
		}
		return in.Op == OpAddTo || in.Op != OpAcross && in.Op != OpUpTo && !in.Op.writes() && !in.Op.reads()
	})
}

// body replays some turns of one scope side by side.
func (z *vectoriser) body(turns []*frame) {
	for lines := turns[0].source.lines; len(lines) > 0; {
		n := 0 // lines before the next loop
		for n < len(lines) && !z.from.code[lines[n]].Op.Opens() {
			n++
		}
		for _, f := range turns {
			f.lines(lines[:n], nil, func(v Value) Value { return z.lower(f, v) })
		}
		if n < len(lines) {
			z.innerLoop(turns, z.from.notes[lines[n]].body)
			n++
		}
		lines = lines[n:]
	}
}

func (z *vectoriser) lower(f *frame, v Value) Value {
	switch in := &z.from.code[v]; in.Op {
	case OpSum: // Its frame holds its number among the sums.
		z.sums = append(z.sums, &running{f.value(in.Args[0]), z.Depth()})
		return Value(len(z.sums) - 1)
	case OpAccumulate:
		z.accumulate(z.sums[f.value(in.Args[0])], f.value(in.Args[1]), f.value(in.Args[2]))
	case OpTotal:
		return z.sums[f.value(in.Args[0])].value
	case OpAddTo:
		z.addToCopy(in, f.address(in).Plus(I(-in.Of.First)), f.value(in.Args[0]), f.value(in.Args[1]))
	case OpSettle:
		z.settle(in.Of)
	case OpTile:
		at := f.address(in)
		if tile, ok := z.linearTile(at); ok {
			return z.Number(tile)
		}
		return z.Apply(OpFloor, 0, z.Mul(z.Number(at), z.Const(1.0/Together)))
	default:
		return f.copy(v)
	}
	return none
}

func (z *vectoriser) innerLoop(outer []*frame, loop *Scope) {
	switch {
	case z.from.independent(loop):
		z.stripMine(outer, loop)
	case len(outer) > 1 && len(loop.loop.Inputs()) > 0: // Each has a bound of its own.
		for i := range outer {
			z.innerLoop(outer[i:i+1], loop)
		}
	default:
		s := z.Open(loop.loop.Op, loop.loop.N)
		s.Short = loop.Short
		var turns []*frame
		var next []Value
		for _, f := range outer {
			turns = append(turns, f.join(loop, s.Counter, f.starts(loop)))
		}
		z.body(turns)
		for _, f := range turns {
			next = append(next, f.all(loop.next)...)
		}
		results := z.close(next)
		for i, f := range outer {
			f.setAll(loop.results, results[i*len(loop.results):])
		}
	}
}

// stripMine runs an independent loop in its longest strips first, then a vector at a time, and then singly.
func (z *vectoriser) stripMine(outer []*frame, loop *Scope) {
	n, width, done := loop.loop.N, 1, 0
	body := z.survey(loop)
	if z.Vacant() && n >= 2*Together && body.repaysVectors(n) {
		width = Together
	}
	turns := func(first Index, count, apart int) {
		var all []*frame
		for k := range count {
			for _, f := range outer {
				all = append(all, f.enter(loop, first.Plus(I(k*apart))))
			}
		}
		z.body(all)
	}
	if width > 1 && !body.sums && !body.rows {
		z.Across(n, func(i Index) { turns(i, 1, 0) })
		return
	}
	strips := [][2]int{{width, 1}, {1, 1}}
	// Four turns hide an instruction's latency, and fit the registers unless they are long. A tiny body needs more to hide its loop.
	const few, manyTurns, long, tiny, whole = 4, 256, 600, 8, 128
	switch {
	case len(outer) > 1 && body.lines <= tiny:
		strips = [][2]int{{1, choose(n <= whole, n, Together)}, {1, max(n%Together, 1)}}
	case !z.jammed && n >= few*Together && body.lines <= long && (body.products || body.sums && n >= manyTurns && !body.indirect):
		strips = slices.Insert(strips, 0, [2]int{width, few})
	}
	defer func(before bool) { z.jammed = before }(z.jammed)
	z.jammed = z.jammed || body.sums || body.products
	for _, strip := range strips {
		width, count := strip[0], strip[1]
		rounds := (n - done) / (width * count)
		if rounds == 0 {
			continue
		}
		z.repeat(OpAcross, width, false, func(p Index) {
			z.repeat(OpLoop, rounds, loop.Short, func(k Index) { turns(k.Times(width*count).Plus(p).Plus(I(done)), count, width) })
		})
		done += rounds * width * count
	}
}

// survey is what the body of a loop does.
type survey struct {
	lines    int
	sums     bool // it adds to something outside it
	rows     bool // it reads a tiled table
	products bool // it has an inner loop over a table
	indirect bool // it loads at an indirect index, so the adjoints of several turns would only get in each other's way
	// scattered is the arrays that it adds to at an indirect index, and scatters how often it does.
	scattered map[Extent]bool
	scatters  int
}

// repaysVectors reports whether n turns gain more from vectors than they lose by moving single words, and on copies of arrays.
func (s survey) repaysVectors(n int) bool {
	const byScatter, byWord = 6, 16 // instructions
	loss := n * s.scatters * byScatter
	for array := range s.scattered {
		loss += array.Len * byWord
	}
	return n*s.lines >= loss
}

func (z *vectoriser) survey(loop *Scope) (s survey) {
	s.scattered = map[Extent]bool{}
	z.from.walk(loop, func(v Value, in *Instruction) {
		s.lines++
		if in.Op == OpAddTo && in.At.Indirect != 0 && z.from.notes[v].scope == loop {
			s.scattered[in.Of] = true
			s.scatters++
		}
		s.sums = s.sums || in.Op == OpAddTo || in.Op == OpAccumulate && z.from.notes[in.Args[0]].scope.Depth < loop.Depth
		s.rows = s.rows || in.Op == OpTile
		s.products = s.products || in.Op == OpParam && z.from.notes[v].scope != loop
		s.indirect = s.indirect || in.Op == OpLoad && in.At.Indirect != 0
	})
	return s
}

func (z *vectoriser) repeat(op Op, n int, short bool, body func(i Index)) {
	if n == 1 {
		body(I(0))
		return
	}
	s := z.Open(op, n)
	s.Short = short
	body(s.Counter)
	z.close(nil)
}

// accumulate adds x·y to a sum, which each loop that has begun since must carry. A vector starts a sum for each of its turns.
func (z *vectoriser) accumulate(sum *running, x, y Value) {
	for ; sum.depth < z.Depth(); sum.depth++ {
		s := z.scopes[sum.depth+1]
		z.carried[s] = append(z.carried[s], partial{sum, sum.value})
		if s.loop.Op == OpAcross {
			sum.value = z.Const(0)
		} else {
			sum.value = z.Carry(s, sum.value)
		}
	}
	sum.value = z.MulAdd(x, y, sum.value)
}

// close ends the innermost loop, and brings out the sums that it added to.
func (z *vectoriser) close(next []Value) []Value {
	s, own := z.Top(), len(next)
	parts := make([]Extent, len(z.carried[s]))
	for i, sum := range z.carried[s] {
		if s.loop.Op == OpAcross {
			parts[i] = z.Allocate(s.loop.N)
			z.store(parts[i], s.Counter, sum.value)
		} else {
			next = append(next, sum.value)
		}
	}
	results := z.Close(next)
	for i, sum := range z.carried[s] {
		sum.depth--
		if s.loop.Op == OpAcross {
			sum.value = z.Add(sum.before, z.pairwise(parts[i], I(0), 1, s.loop.N))
		} else {
			sum.value = results[own+i]
		}
	}
	return results[:own]
}

// pairwise adds up n words that lie a stride apart.
func (z *vectoriser) pairwise(array Extent, first Index, stride, n int) Value {
	if n == 1 {
		return z.load(array, first)
	}
	return z.Add(z.pairwise(array, first, stride, n/2), z.pairwise(array, first.Plus(I(n/2*stride)), stride, n-n/2))
}

// copyStrides returns how far apart the turns and the words of a set of copies lie.
func copyStrides(set int, array Extent) (turn, word int) {
	return choose(set == 0, array.Len, 1), choose(set == 0, 1, Together)
}

func (z *vectoriser) addToCopy(in *Instruction, word Index, x, y Value) {
	across := z.Top().Across
	if across < in.N || word.at.Indirect == 0 && word.at.Strides[across] != 0 {
		z.addTo(in.Of, word, x, y)
		return
	}
	if z.copies[in.Of] == nil {
		z.copies[in.Of] = new([2]Extent)
	}
	set := choose(word.at.Indirect != 0, 0, 1)
	copies := &z.copies[in.Of][set]
	if copies.Len == 0 {
		*copies = z.Allocate(Together * in.Of.Len)
		z.within(z.scopes[in.N], func() { z.clear(*copies) })
	}
	byTurn, byWord := copyStrides(set, in.Of)
	z.addTo(*copies, z.scopes[across+1].Counter.Times(byTurn).Plus(word.Times(byWord)), x, y)
}

func (z *vectoriser) settle(array Extent) {
	if z.copies[array] == nil {
		return
	}
	for set, copies := range z.copies[array] {
		byTurn, byWord := copyStrides(set, array)
		if copies.Len > 0 {
			z.eachWord(array, func(j Index) { z.addTo(array, j, z.pairwise(copies, j.Times(byWord), byTurn, Together), z.Const(1)) })
		}
	}
	delete(z.copies, array)
}
