package lanes

import (
	"maps"
	"slices"
)

// Total is a sum under construction, such as a log-density.
type Total struct {
	*Builder
	sum         Value
	part, parts int
}

// Total returns the sum of the terms that f adds.
func (b *Builder) Total(f func(t *Total)) Value {
	t := b.newTotal()
	f(t)
	return t.sum
}

func (b *Builder) newTotal() *Total { return &Total{b, b.Const(0), 0, 1} }

// Restrict makes the total one of some parts that add up to the whole. From then on
// it takes only its own stretch of each [Total.Terms], and the first part takes each [Total.Term].
func (t *Total) Restrict(part, parts int) { t.part, t.parts = part, parts }

// Term adds a term.
func (t *Total) Term(v Value) {
	if t.part == 0 {
		t.sum = t.Add(t.sum, v)
	}
}

// Terms adds n terms. Under [Builder.Gradient] it finds their derivatives in the same loop,
// which makes it faster than adding their [Builder.Sum].
func (t *Total) Terms(n int, term func(i Index) Value) {
	const run = 4 * together // terms that are kept in one part
	runs := (n + run - 1) / run
	from, to := t.part*runs/t.parts*run, min((t.part+1)*runs/t.parts*run, n)
	own := func(i Index) Value { return term(i.Plus(I(from))) }
	if n = to - from; t.unrolls(n) || t.derivation == nil || t.derivation.total != t {
		t.sum = t.Add(t.sum, t.Sum(n, own))
		return
	}
	sum := t.sumOf(n, own, func(Index) Value { return t.Const(1) })
	t.notes[sum].active = false // its part of the gradient is done
	t.sum = t.Add(t.sum, sum)
}

// Sum returns the sum of n terms, and can be differentiated. term is then called again.
func (b *Builder) Sum(n int, term func(i Index) Value) Value {
	sum := b.sumOf(n, term, nil)
	if !b.unrolls(n) && b.notes[sum].active {
		b.derivation.rules[sum] = func(adjoint Value) { b.sumOf(n, term, func(Index) Value { return adjoint }) }
	}
	return sum
}

// Define returns a stored vector that can be differentiated. element is then called again.
// The vector must be made outside the loops of a sum, and must not be changed.
func (b *Builder) Define(n int, element func(i Index) Value) Array {
	a := b.Vector(n, element)
	if d := b.derivation; d != nil && d.spoilt[a.whole] {
		s := d.newSource(a)
		d.onTheWayBack(func() { b.sumOf(n, element, s.adjoints().Get) })
	}
	return a
}

// sums holds running sums by the value that they are the adjoint of, or under ofTerms and below.
type sums map[Value]Value

const ofTerms Value = -1

// sumOf returns the sum of n terms. With seed, it also passes each term's adjoint back.
func (b *Builder) sumOf(n int, term, seed func(i Index) Value) Value {
	d := b.derivation
	if b.unrolls(n) {
		sum := b.Const(0)
		for i := range n {
			v := term(I(i))
			if sum = b.Add(sum, v); seed != nil {
				d.credit(v, seed(I(i)), b.Const(1))
			}
		}
		return sum
	}
	results := b.sumsOver(n, b.termsAtOnce(n, term), func(t *turn, l *ledger) {
		outer := b.turn
		for b.turn = t; t.left > 0; t.left, t.term.Offset = t.left-1, t.term.Offset+t.apart {
			v := term(t.term)
			if l.add(ofTerms, v, b.Const(1)); seed != nil {
				d.sweep(l, func() { d.credit(v, seed(t.term), b.Const(1)) })
			}
		}
		for i := 0; i < len(t.back) && seed != nil; i++ {
			t.back[i]()
		}
		b.turn = outer
	})
	for _, v := range results.keys()[1:] {
		d.credit(v, results[v], b.Const(1))
	}
	return results[ofTerms]
}

func (s sums) keys() []Value { return slices.Sorted(maps.Keys(s)) }

// termsAtOnce returns how many terms a turn of their loop takes, so that their work can overlap.
// It sizes one up in a loop of its own, which nothing uses.
func (b *Builder) termsAtOnce(n int, term func(i Index) Value) int {
	const few, long, short = 4, 256, 400
	if n < few*together || b.top().summing {
		return 1
	}
	before, outer := len(b.notes), b.turn
	s, i := b.open(OpLoop, 1)
	sample := &turn{scope: s, term: i, left: 1, products: map[[2]Array]Value{}}
	s.summing, b.turn = true, sample
	term(i)
	b.close(nil)
	b.turn = outer
	// The adjoints of indirect loads are added one after another, and only get in each other's way.
	indirect := slices.ContainsFunc(b.code[before:], func(in Instruction) bool { return in.Op == OpLoad && in.At.Indirect != 0 })
	return choose(len(sample.products) > 0 || n >= long && len(b.notes)-before <= short && !indirect, few, 1)
}

// sumsOver runs a body that adds to sums, which become the loop's carries as it names them.
func (b *Builder) sumsOver(n, terms int, body func(t *turn, l *ledger)) sums {
	width := choose(b.vacant() && n >= 2*together, together, 1)
	results, done := sums{}, 0
	// What the long turns leave is taken a vector at a time, and then singly.
	for _, size := range [][2]int{{width, terms}, {width, 1}, {1, 1}} {
		width, terms := size[0], size[1]
		rounds := (n - done) / (width * terms)
		if rounds == 0 {
			continue
		}
		more := b.sumsAcross(width, func(p Index) sums {
			return b.sumsInTurn(rounds, func(k Index, l *ledger) {
				first := k.Times(width * terms).Plus(p).Plus(I(done))
				body(&turn{scope: l.scope, term: first, apart: width, left: terms, products: map[[2]Array]Value{}}, l)
			})
		})
		for _, key := range more.keys() {
			if sum, ok := results[key]; ok {
				more[key] = b.Add(sum, more[key])
			}
			results[key] = more[key]
		}
		done += rounds * width * terms
	}
	return results
}

// sumsAcross adds up the sums of each element of a vector.
func (b *Builder) sumsAcross(width int, element func(p Index) sums) sums {
	if width == 1 {
		return element(I(0))
	}
	parts, results := map[Value]Array{}, sums{}
	b.vector(width, func(p Index) {
		results = element(p)
		for _, key := range results.keys() {
			parts[key] = b.NewArray(1, width)
			parts[key].Put(p, results[key])
		}
	})
	for _, key := range results.keys() {
		results[key] = b.joinParts(parts[key], Sum)
	}
	return results
}

func (b *Builder) sumsInTurn(n int, body func(i Index, l *ledger)) sums {
	s, counter := b.open(OpLoop, n)
	l := &ledger{b: b, scope: s, sums: sums{}}
	s.summing = true
	body(counter, l)
	next, results := make([]Value, len(l.carried)), sums{}
	for i, key := range l.carried {
		next[i] = l.sums[key]
	}
	for i, v := range b.close(next) {
		results[l.carried[i]] = v
	}
	return results
}

// ledger is the sums of one scope.
type ledger struct {
	b       *Builder
	scope   *scope
	sums    sums
	carried []Value // the keys whose sums run on over the loop's turns
	pending []Value // the others, in order
}

// add adds x·y to a sum.
func (l *ledger) add(key, x, y Value) {
	sum, ok := l.sums[key]
	switch {
	case ok:
	case key <= ofTerms || l.b.notes[key].scope.depth < l.scope.depth:
		sum, l.carried = l.b.carry(l.b.Const(0)), append(l.carried, key)
	default:
		at, _ := slices.BinarySearch(l.pending, key)
		sum, l.pending = l.b.Const(0), slices.Insert(l.pending, at, key)
	}
	l.sums[key] = l.b.MulAdd(x, y, sum)
}
