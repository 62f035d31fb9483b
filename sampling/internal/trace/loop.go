package trace

// A loop whose length the inputs decide is recorded for one turn, and that turn becomes the body of a kernel. Such a loop has no
// bound to size a tape by, so it takes its derivatives forward (Griewank and Walther 2008, section 3.1). If a turn maps the
// reals x to f(x, θ), then S = ∂x/∂(x₀, θ) follows
//
//	S ← ∂f/∂x·S + [0, ∂f/∂θ]

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/mote/mote/kernels/lanes"
)

// Mark is a graph as it was before a turn.
type Mark struct {
	nodes, args int
	numbered    map[uint64]int32
	memos       map[memoKey]memo
}

// Mark begins a turn, which shares no work with what came before it. [Graph.Rewind] or [Graph.While] ends it.
func (g *Graph) Mark() Mark {
	m := Mark{len(g.nodes), len(g.args), g.numbered, g.memos}
	g.numbered, g.memos = map[uint64]int32{}, nil
	return m
}

// Rewind forgets the nodes since a mark.
func (g *Graph) Rewind(m Mark) {
	g.nodes, g.args, g.numbered, g.memos = g.nodes[:m.nodes], g.args[:m.args], m.numbered, m.memos
	g.ranges = g.ranges[:min(len(g.ranges), m.nodes)]
	g.At(g.place)
}

// Unknown returns a number that a turn begins with.
func (g *Graph) Unknown() Scalar { return g.add(inputCode) }

// Carry is a number that goes round a loop. Before is from [Graph.Unknown], or is 0 if the turn does not read it.
type Carry struct{ Start, Before, After Scalar }

// Loop is a turn that has been recorded since a mark.
type Loop struct {
	Mark
	// The wholes have no derivatives. The first of them is 1 for as long as the loop goes on, and then 0.
	Reals, Wholes []Carry
	Most          int // turns
	// Differentiated says that the loop may be recorded with no random numbers, and so in a gradient.
	Differentiated bool
}

// A reference is an argument in a body: a kind, plus references times its number among those of that kind.
const (
	toNode = iota
	toCarry
	toOuter // a node from before the loop
	toConstant
	references
)

// body is a turn without its numbers, so that the loops of all rows share one.
type body struct {
	// shape has the code, the site, the count of args and their references for each node; and then a reference for each carry.
	shape                      []int32
	kinds                      []kind
	reals, wholes, outer, most int
	unknownStarts              []int // of the reals
	impure                     bool

	constants []Scalar // of the first loop
	varies    []bool   // which differ in a later one
	routine   func() *Routine
}

// While returns the last values of the reals and then of the wholes. It reports false if the loop would be too large.
func (g *Graph) While(l Loop) (last []Scalar, ok bool) {
	const mostWords, mostReals, mostProducts = 1 << 20, 64, 1 << 18
	next, outer := g.extract(l)
	g.Rewind(l.Mark)
	starts := make([]Scalar, 0, len(l.Reals)+len(l.Wholes))
	for k, carry := range slices.Concat(l.Reals, l.Wholes) {
		starts = append(starts, carry.Start)
		if k < next.reals && !carry.Start.Known() {
			next.unknownStarts = append(next.unknownStarts, k)
		}
	}
	if n := next.reals; l.Differentiated && (n > mostReals || n*n*(n+len(outer)) > mostProducts) {
		return nil, false
	}
	constants, key := next.constants, next.key()
	if g.bodies[key] == nil {
		g.bodyWords += len(next.shape)
		if g.bodyWords > mostWords {
			return nil, false
		}
		next.varies, next.routine = make([]bool, len(constants)), sync.OnceValue(next.build)
		g.bodies[key] = next
	}
	shared := g.bodies[key]
	for i, x := range constants {
		shared.varies[i] = shared.varies[i] || x != shared.constants[i]
	}
	k := Kernel{Key: shared, Outputs: len(starts), Impure: shared.impure, Record: shared.record}
	return g.Run(k, Row(starts...), Row(outer...), Row(constants...)), true
}

// key is equal for two bodies that differ only in their constants.
func (l *body) key() string {
	words := append(slices.Clone(l.shape), int32(l.reals), int32(l.wholes), int32(l.most))
	for _, k := range l.unknownStarts {
		words = append(words, int32(k))
	}
	return unsafe.String((*byte)(unsafe.Pointer(&words[0])), 4*len(words))
}

// extract returns the body of what the carries need, and the earlier nodes that it reads.
func (g *Graph) extract(l Loop) (next *body, outer []Scalar) {
	next = &body{kinds: g.kinds, reals: len(l.Reals), wholes: len(l.Wholes), most: l.Most}
	carries, first := slices.Concat(l.Reals, l.Wholes), int32(l.nodes)
	needed, numbers := make([]bool, len(g.nodes)-l.nodes), map[Scalar]int32{}
	need := func(all ...Scalar) {
		for _, x := range all {
			if !x.Known() && x.node() >= first {
				needed[x.node()-first] = true
			}
		}
	}
	for k, carry := range carries {
		need(carry.After)
		numbers[carry.Before] = int32(k*references + toCarry)
	}
	for id := int32(len(g.nodes)) - 1; id >= first; id-- {
		if needed[id-first] {
			need(g.argsOf(id)...)
		}
	}
	refer := func(x Scalar) {
		_, ok := numbers[x]
		switch {
		case x.Known():
			numbers[x] = int32(len(next.constants)*references + toConstant)
			next.constants = append(next.constants, x)
		case !ok:
			numbers[x] = int32(len(outer)*references + toOuter)
			outer = append(outer, x)
		}
		next.shape = append(next.shape, numbers[x])
	}
	for id, count := first, int32(0); int(id) < len(g.nodes); id++ {
		n := g.nodes[id]
		if n.code == inputCode || !needed[id-first] && (n.code != outputCode || !needed[g.args[n.first].node()-first]) {
			continue
		}
		next.shape = append(next.shape, int32(n.code), n.site, n.count)
		for _, arg := range g.argsOf(id) {
			refer(arg)
		}
		numbers[ofNode(id)], count = count*references+toNode, count+1
		next.impure = next.impure || g.kinds[n.code].impure()
	}
	for _, carry := range carries {
		refer(carry.After)
	}
	next.outer = len(outer)
	return next, outer
}

// varying returns the places of the constants that differ between loops.
func (l *body) varying() (places []int) {
	for i, varies := range l.varies {
		if varies {
			places = append(places, i)
		}
	}
	return places
}

// build returns the routine of a turn. Its inputs are the reals, the outer nodes, the wholes and the varying constants.
func (l *body) build() *Routine {
	g, varying := &Graph{kinds: l.kinds, numbered: map[uint64]int32{}}, l.varying()
	inputs := g.Reset(l.reals + l.outer + l.wholes + len(varying))
	var tables [references][]Scalar
	tables[toOuter], tables[toConstant] = inputs[l.reals:], slices.Clone(l.constants)
	tables[toCarry] = slices.Concat(inputs[:l.reals], inputs[l.reals+l.outer:])
	tables[toCarry][l.reals] = One
	for k, place := range varying {
		tables[toConstant][place] = inputs[len(inputs)-len(varying)+k]
	}
	resolve := func(words []int32) (x []Scalar) {
		for _, word := range words {
			x = append(x, tables[word%references][word/references])
		}
		return x
	}
	words := l.shape
	for ; len(words) > l.reals+l.wholes; words = words[3+words[2]:] {
		c, args := code(words[0]), resolve(words[3:][:words[2]])
		if c == selectCode && args[0].Known() {
			tables[toNode] = append(tables[toNode], g.Select(args[0], args[1], args[2]))
		} else {
			tables[toNode] = append(tables[toNode], g.put(words[1], c, args...))
		}
	}
	return g.Vector(resolve(words))
}

func span(a lanes.Array, from, n int) lanes.Array { return a.View(lanes.I(0), lanes.I(from), 1, n) }

// joined returns some vectors end to end.
func joined(b *builder, parts ...lanes.Array) lanes.Array {
	n := 0
	for _, part := range parts {
		n += part.Cols
	}
	all := b.NewArray(1, n)
	all.Define(func() {
		done := 0
		for _, part := range parts {
			copyVector(b, span(all, done, part.Cols), part.Get)
			done += part.Cols
		}
	})
	return all
}

// copyVector writes a short copy out, so that its numbers stay in registers.
func copyVector(b *builder, to lanes.Array, element func(i lanes.Index) value) {
	one := func(i lanes.Index) { to.Put(i, element(i)) }
	if to.Cols <= short {
		b.Unrolled(func() { b.For(to.Cols, one) })
	} else {
		b.For(to.Cols, one)
	}
}

func detached(b *builder, a lanes.Array) lanes.Array {
	copied := b.NewArray(1, a.Cols)
	copyVector(b, copied, func(i lanes.Index) value { return b.Detach(a.Get(i)) })
	return copied
}

// record takes the starts, the outer nodes and the constants.
func (l *body) record(b *builder, random *lanes.Random, args []lanes.Array) lanes.Array {
	defer b.DoubtBranches()()
	n, routine := l.reals, l.routine()
	var varying, starts []value
	for _, place := range l.varying() {
		varying = append(varying, args[2].Get(lanes.I(place)))
	}
	for _, k := range l.unknownStarts {
		starts = append(starts, args[0].Get(lanes.I(k)))
	}
	state, outer, constants := detached(b, args[0]), detached(b, args[1]), detached(b, b.List(varying...))
	reals, wholes := span(state, 0, n), span(state, n, l.wholes)
	s := sensitivities{builder: b, starts: len(starts)}
	differentiates := random == nil && n > 0 && len(starts)+l.outer > 0
	if differentiates {
		s.begin(n, l.unknownStarts, l.outer)
	}
	ofTurn := func(lanes.Index) *lanes.Random { return random }
	if l.impure {
		ofTurn = random.Fork()
	}
	going := func(v []value) lanes.Test { return b.Above(v[0], 0) }
	b.While(l.most, []value{wholes.Get(lanes.I(0))}, going, func(turn lanes.Index, v []value) {
		next, r := b.NewArray(1, state.Cols), ofTurn(turn)
		step := func(x lanes.Array) lanes.Array {
			all := routine.Record(b, r, joined(b, x, wholes, constants))
			copyVector(b, next, func(i lanes.Index) value { return b.Detach(all.Get(i)) })
			return all
		}
		if differentiates {
			_, slopes := b.Jacobian(joined(b, reals, outer), n, step)
			s.advance(slopes)
		} else {
			step(joined(b, reals, outer))
		}
		v[0] = next.Get(lanes.I(n))
		copyVector(b, state, next.Get)
	})
	if !differentiates {
		return state
	}
	return joined(b, s.attach(reals, joined(b, b.List(starts...), args[1])), wholes)
}

// sensitivities is S, whose first columns are of the starts that are not known.
type sensitivities struct {
	*builder
	matrix lanes.Array
	starts int
}

func (s *sensitivities) begin(reals int, unknownStarts []int, outer int) {
	s.matrix = s.Map(reals, len(unknownStarts)+outer, func(_, _ lanes.Index) value { return s.Const(0) })
	for j, i := range unknownStarts {
		s.matrix.Set(lanes.I(i), lanes.I(j), s.Const(1))
	}
}

// advance takes a turn's derivatives by the reals and the outer nodes. A factor of 0 drops the other, which may be NaN.
func (s *sensitivities) advance(slopes lanes.Array) {
	n, zero := s.matrix.Rows, s.Const(0)
	carried := s.Map(n, s.matrix.Cols, func(i, j lanes.Index) value {
		return s.Sum(n, func(k lanes.Index) value {
			x, y := slopes.At(i, k), s.matrix.At(k, j)
			return s.Select(s.Equals(x, 0), zero, s.Select(s.Equals(y, 0), zero, s.Mul(x, y)))
		})
	})
	s.matrix.View(lanes.I(0), lanes.I(0), n, s.starts).Fill(carried.At)
	s.matrix.View(lanes.I(0), lanes.I(s.starts), n, s.matrix.Cols-s.starts).Fill(func(i, j lanes.Index) value {
		return s.Add(carried.At(i, j.Plus(lanes.I(s.starts))), slopes.At(i, j.Plus(lanes.I(n))))
	})
}

// attach gives the last reals their derivatives. The Select keeps those of one that goes unused, which may be NaN, out of a gradient.
func (s *sensitivities) attach(reals, by lanes.Array) lanes.Array {
	return s.Define(reals.Cols, func(i lanes.Index) value {
		y := s.Primitive(reals.Get(i), []value{s.Dot(s.matrix.Row(i), by)}, func(int) value { return s.Const(1) })
		return s.Select(lanes.IsNaN(y), s.Const(math.NaN()), y)
	})
}

// Given returns a number as it is wherever a condition from [Graph.And] holds, if that decides a Select.
func (g *Graph) Given(condition, x Scalar) Scalar {
	if x.Known() || g.nodes[x.node()].code != selectCode {
		return x
	}
	choice := g.argsOf(x.node())
	for range short {
		if condition == choice[0] {
			return choice[1]
		}
		if condition.Known() || g.nodes[condition.node()].code != selectCode || g.argsOf(condition.node())[2] != Zero {
			break
		}
		condition = g.argsOf(condition.node())[0]
	}
	return x
}
