package lanes

import (
	"maps"
	"slices"
)

// Total is a sum under construction, such as a log-density.
type Total struct {
	*Builder
	scope       *scope // that its terms must be added in
	sum         Value
	part, parts int
}

// Total returns the sum of the terms that f adds.
func (b *Builder) Total(f func(t *Total)) Value {
	t := b.newTotal()
	t.gather(f)
	return t.sum
}

// gather calls a function that adds terms. That is a user's code, so the builder checks more of it.
func (t *Total) gather(f func(t *Total)) {
	t.totals++
	f(t)
	t.totals--
}

func (b *Builder) newTotal() *Total { return &Total{b, b.top(), b.Const(0), 0, 1} }

// Restrict makes the total one of some parts that add up to the whole. From then on
// it takes only its own stretch of each [Total.Terms], and the first part takes each [Total.Term].
func (t *Total) Restrict(part, parts int) { t.part, t.parts = part, parts }

// Term adds a term, outside any loop or [Builder.When] that began after the total did.
func (t *Total) Term(v Value) {
	if t.part == 0 {
		t.include(v)
	}
}

func (t *Total) include(v Value) {
	if t.top() != t.scope || t.escaped(v) {
		t.misuse("a term is added inside a loop or a When, or was made in one; add many terms with Terms, and choose with Select")
		return
	}
	t.sum = t.Add(t.sum, v)
}

// Terms adds n terms. Under [Builder.Gradient] it finds their derivatives in the same loop,
// which makes it faster than adding their [Builder.Sum].
func (t *Total) Terms(n int, term func(i Index) Value) {
	const run = 4 * together // terms that are kept in one part
	runs := (n + run - 1) / run
	from, to := t.part*runs/t.parts*run, min((t.part+1)*runs/t.parts*run, n)
	own := func(i Index) Value { return term(i.Plus(I(from))) }
	if n = to - from; t.unrolls(n) || t.derivation == nil || t.derivation.total != t {
		t.include(t.Sum(n, own))
		return
	}
	t.checkStateless(n, own)
	sum := t.sumOf(n, own, func(Index) Value { return t.Const(1) })
	t.notes[sum].active = false // its part of the gradient is done
	t.include(sum)
}

// Sum returns the sum of n terms, and can be differentiated. term is then called again,
// and must compute the same.
func (b *Builder) Sum(n int, term func(i Index) Value) Value {
	b.checkStateless(n, term)
	sum := b.sumOf(n, term, nil)
	if !b.unrolls(n) && b.notes[sum].active {
		check := b.derivation.repeatable(term)
		b.derivation.rules[sum] = func(adjoint Value) {
			check()
			b.sumOf(n, term, func(Index) Value { return adjoint })
		}
	}
	return sum
}

// Define returns a stored vector that can be differentiated. element is then called again.
// The vector must be made outside the loops of a sum, and must not be changed.
func (b *Builder) Define(n int, element func(i Index) Value) Array {
	var values []Value
	a := b.Vector(n, func(i Index) Value {
		values = append(values, element(i))
		return values[len(values)-1]
	})
	d := b.derivation
	if d == nil || !d.tainted[a.whole] {
		return a
	}
	if b.unrolls(n) {
		element = func(i Index) Value { return values[i.Offset] }
		d.define(a, func(adjoints Array) { b.sumOf(n, element, adjoints.Get) })
		return a
	}
	check := d.repeatable(element)
	d.define(a, func(adjoints Array) {
		check()
		b.sumOf(n, element, adjoints.Get)
	})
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
	width, terms := b.termsAtOnce(n, term)
	results := b.sumsOver(n, width, terms, func(t *turn, l *ledger) {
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

// widthOf returns how many of a sum's n terms can lie side by side in a vector.
func (b *Builder) widthOf(n int) int { return choose(b.vacant() && n >= 2*together, together, 1) }

// termsAtOnce returns the width of a sum's vectors, and how many of those a turn of its loop takes, so that their work can overlap.
func (b *Builder) termsAtOnce(n int, term func(i Index) Value) (width, terms int) {
	const few, long, short = 4, 256, 400
	width, overlaps := b.widthOf(n), n >= few*together && !b.top().summing
	if width == 1 && !overlaps {
		return 1, 1
	}
	s := b.surveyOf(term)
	if s.recurrent() {
		return 1, 1
	}
	// The adjoints of indirect loads are added one after another, and only get in each other's way.
	return width, choose(overlaps && (s.products || n >= long && s.size <= short && !s.indirect), few, 1)
}

// sumsOver runs a body that adds to sums, which become the loop's carries as it names them.
func (b *Builder) sumsOver(n, width, terms int, body func(t *turn, l *ledger)) sums {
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
	s.summing, s.ofSum = true, true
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
