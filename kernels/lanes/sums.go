package lanes

import (
	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
)

// Total is a sum under construction, such as a log-density.
type Total struct {
	*Builder
	sum         Value
	depth       int // at which it began
	part, parts int // which is 0 once it has ended
}

// Total returns the sum of the terms that f adds.
func (b *Builder) Total(f func(t *Total)) Value { return b.newTotal().gather(f) }

func (b *Builder) newTotal() *Total { return &Total{b, b.newSum(), b.code.Depth(), 0, 1} }

func (b *Builder) newSum() Value { return b.op(ir.OpSum, 0, b.Const(0)) }

func (t *Total) gather(f func(t *Total)) Value {
	t.totals++
	f(t)
	t.totals--
	t.parts = 0
	return t.op(ir.OpTotal, 0, t.sum)
}

// Restrict makes the total one of some parts that add up to the whole. From then on
// it takes only its own stretch of each [Total.Terms], and the first part takes each [Total.Term].
func (t *Total) Restrict(part, parts int) {
	if part < 0 || part >= parts {
		t.Reject("a total has no such part")
		return
	}
	t.part, t.parts = part, parts
}

// Term adds a term. In a loop it does so at each turn, and in a [Builder.When] only where the test holds.
func (t *Total) Term(v Value) {
	if t.guard.depth > t.depth {
		v = t.unlessIdle(v, t.Const(0))
	}
	if t.parts == 0 {
		t.Reject("a term is added to a total that has ended")
	} else if t.part == 0 {
		t.op(ir.OpAccumulate, 0, t.sum, v, t.Const(1))
	}
}

// Terms adds n terms. Their derivatives are found in the same loop, which is faster than adding their [Builder.Sum].
func (t *Total) Terms(n int, term func(i Index) Value) {
	const run = 4 * together // terms that are kept in one part
	part, parts, runs := t.part, t.parts, numeric.CeilDiv(n, run)
	from, to := part*runs/max(parts, 1)*run, min((part+1)*runs/max(parts, 1)*run, n)
	t.part, t.parts = 0, min(parts, 1) // All that these terms add is this part's.
	t.eachTerm(to-from, func(i Index) { t.Term(term(i.Plus(I(from)))) })
	t.part, t.parts = part, parts
}

// eachTerm is [Builder.For] for a loop that may be vectorised, in a total or not.
func (b *Builder) eachTerm(n int, body func(i Index)) {
	if !b.writesOutTerms(n) {
		b.For(n, func(i Index) {
			b.code.Top().Parallel = true
			body(i)
		})
		return
	}
	for i := range n {
		body(I(i))
	}
}

// writesOutTerms is [Builder.writesOut] for a sum or a defined vector. In a gradient a short one is written
// out in every layout: its terms then see their data as constants, and the layouts still agree to the bit.
func (b *Builder) writesOutTerms(n int) bool {
	return b.writesOut(n) || b.derivation != nil && n <= shortLoop
}

// Sum returns the sum of n terms.
func (b *Builder) Sum(n int, term func(i Index) Value) Value {
	return b.dots(n, 1, func(i Index) [][2]Value { return [][2]Value{{term(i), b.Const(1)}} })[0]
}

// Dot returns the product of two vectors. In a long sum, several turns share one pass over a vector that is the same in all.
func (b *Builder) Dot(x, y Array) Value {
	return b.dots(y.Cols, 1, func(k Index) [][2]Value { return [][2]Value{{x.Get(k), y.Get(k)}} })[0]
}

// Dots returns the sums of the products of some pairs, in one pass.
func (b *Builder) Dots(n int, pairs func(i Index) [][2]Value) []Value {
	if n < 1 {
		return nil
	}
	return b.dots(n, len(pairs(I(0))), pairs)
}

func (b *Builder) dots(n, count int, pairs func(i Index) [][2]Value) []Value {
	sums, rolled := make([]Value, count), !b.writesOutTerms(n)
	for k := range sums {
		sums[k] = b.Const(0)
		if rolled {
			sums[k] = b.newSum()
		}
	}
	b.eachTerm(n, func(i Index) {
		for k, pair := range pairs(i) {
			switch {
			case k >= count:
				b.Reject("Dots is given more pairs at one turn than at another")
			case rolled:
				b.op(ir.OpAccumulate, 0, sums[k], pair[0], pair[1])
			default:
				sums[k] = b.MulAdd(pair[0], pair[1], sums[k])
			}
		}
	})
	for k := 0; k < count && rolled; k++ {
		sums[k] = b.op(ir.OpTotal, 0, sums[k])
	}
	return sums
}
