package lanes

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

const together = ir.Together

// Index is a whole number that is the same in all lanes: a constant, a loop's counter or an [Builder.Indirect] one.
// i.Plus(j) and i.Times(n) make others. i.Known() returns its value, and whether it is a constant: a counter is one
// only in a loop that is written out. To index a Go slice, put the slice in the program with [Builder.Data].
type Index = ir.Index

// I returns a constant index.
func I(i int) Index { return ir.I(i) }

// Number returns an index as a value.
func (b *Builder) Number(i Index) Value { return b.code.Number(i) }

// For runs the body for each i below n. Values that it makes may be used only inside it.
// The body is not called for each turn, so it must not change Go variables. If that changes what it records, it is an error.
func (b *Builder) For(n int, body func(i Index)) {
	b.Reduce(n, nil, func(i Index, _ []Value) { body(i) })
}

// Reduce is [Builder.For] with carried values, which the body replaces. It returns their last values.
func (b *Builder) Reduce(n int, start []Value, body func(i Index, carried []Value)) []Value {
	if !b.writesOut(n) {
		return b.loop(ir.OpLoop, n, start, body)
	}
	carried := slices.Clone(start)
	for i := range n {
		body(I(i), carried)
	}
	return carried
}

// writesOut reports whether a loop is unrolled as it is recorded. In a gradient that waits for the compiler's last pass.
func (b *Builder) writesOut(n int) bool {
	return n <= 1 || b.unrolled || n <= b.layout.Unroll && b.derivation == nil
}

// Unrolled writes out each loop that f records, so that its body is called for each turn, with a fixed index.
func (b *Builder) Unrolled(f func()) {
	outer := b.unrolled
	b.unrolled = true
	f()
	b.unrolled = outer
}

// Rolled is [Builder.Reduce] for a body that is too long to repeat, however few the turns.
func (b *Builder) Rolled(n int, start []Value, body func(i Index, carried []Value)) []Value {
	if n <= 1 {
		return b.Reduce(n, start, body)
	}
	return b.loop(ir.OpLoop, n, start, func(i Index, carried []Value) {
		b.code.Top().Short = false
		body(i, carried)
	})
}

// Loop is [Builder.For] for a body that is never repeated. With parallel, the compiler may run its turns together.
func (b *Builder) Loop(n int, parallel bool, body func(i Index)) {
	b.Rolled(n, nil, func(i Index, _ []Value) {
		if n > 1 {
			b.code.Top().Parallel = parallel
		}
		body(i)
	})
}

// UpTo is [Builder.Reduce] for a number of turns that is known only as the program runs, and is at most that many.
// It suits triangular matrices, and groups of rows.
func (b *Builder) UpTo(n Index, most int, start []Value, body func(i Index, carried []Value)) []Value {
	if turns, known := n.Known(); known || most < 1 {
		return b.Reduce(min(turns, most), start, body)
	}
	turns := b.Min(b.Number(n), b.Const(float64(most)))
	return b.loop(ir.OpUpTo, most, start, func(i Index, carried []Value) {
		b.code.Top().Bound(turns)
		body(i, carried)
	})
}

// loop records a loop that is not written out, and then again to compare the two: a body that keeps a state in Go would be
// a recursion if it were written out, and is none here.
func (b *Builder) loop(op ir.Op, n int, start []Value, body func(i Index, carried []Value)) []Value {
	e, p := b.code, b.code.Program
	record := func() []Value {
		s := e.Open(op, n)
		s.Short, s.Parallel = b.derivation != nil && n <= b.layout.Unroll, b.totals > 0
		carried := make([]Value, len(start))
		for i, v := range start {
			carried[i] = e.Carry(s, v)
		}
		body(s.Counter, carried)
		for i, v := range carried {
			carried[i] = e.Use(v)
		}
		return carried
	}
	if b.loops == 0 {
		e.OwnTables = len(p.Tables[0])
	}
	b.loops++
	defer func() { b.loops-- }()
	startTrace, startMemory, rewind := e.Trace, p.Memory, b.markRandoms()
	next := record()
	bodyTrace := e.Trace
	results := e.Close(next)
	if b.checked {
		return results
	}
	if b.totals == 0 {
		rewind()
	}
	endTrace, endMemory := e.Trace, p.Memory
	e.Trace, p.Memory, b.checked = startTrace, startMemory, true
	record()
	if e.Trace != bodyTrace {
		b.Reject("the function of a sum or a loop computes something else each time it is called; it is not called for each " +
			"turn, so it must not change Go variables, nor draw random numbers in a total; to carry a value, pass it on with Reduce")
	}
	e.Discard()
	e.Trace, p.Memory, b.checked = endTrace, max(endMemory, p.Memory), false
	return results
}

// vacant reports whether the vectors could run along a loop that is recorded here.
func (b *Builder) vacant() bool { return b.code.Vacant() && b.derivation == nil }

// Across is [Builder.For] with turns of which none touches what another writes, so that a wide program can run them together.
func (b *Builder) Across(n int, body func(Index)) {
	if !b.vacant() || b.writesOut(n) || b.totals > 0 { // The compiler vectorises the loops of a total.
		b.For(n, body)
		return
	}
	b.code.Across(n, body)
}

// guard is a value that is zero in the lanes that must not change, inside the loop at a depth. Depth 0 has none.
type guard struct {
	going Value
	depth int
}

// where returns a guard that is 1 in the lanes that are going and in which the test holds.
func (b *Builder) where(t Test) Value {
	return b.Select(t, choose(b.guard.depth > 0, b.guard.going, b.Const(1)), b.Const(0))
}

// guarded runs the body of the loop that has just begun.
func (b *Builder) guarded(going Value, body func()) {
	outer := b.guard
	b.guard = guard{going, b.code.Depth()}
	b.code.Top().Bound(going)
	body()
	b.guard = outer
}

// unlessIdle returns v in the lanes that are going, and old in the others. No promise holds there, since v may be anything.
func (b *Builder) unlessIdle(v, old Value) Value {
	defer b.promise(false)()
	return b.Select(b.Equals(b.guard.going, 0), old, v)
}

// When runs the body, whose stores and terms act only in the lanes where the test holds. It costs
// nothing at a step where the test holds in none of the lanes that run together.
func (b *Builder) When(t Test, body func()) {
	switch going := b.where(t); {
	case b.Is(going, 1):
		body()
	case !b.Is(going, 0):
		b.code.Open(ir.OpWhile, 1)
		b.guarded(going, body)
		b.code.Close(nil)
	}
}

// While is [Builder.Reduce] for as long as going holds of a lane's carried values, and at most that many times.
func (b *Builder) While(most int, start []Value, going func(carried []Value) Test, body func(i Index, carried []Value)) []Value {
	n, first := len(start), b.where(going(start))
	if b.Is(first, 0) || most < 1 {
		return slices.Clone(start)
	}
	return b.loop(ir.OpWhile, most, append(start[:n:n], first), func(i Index, carried []Value) {
		b.guarded(carried[n], func() {
			next := slices.Clone(carried[:n])
			body(i, next)
			for k, v := range next {
				carried[k] = b.unlessIdle(v, carried[k])
			}
			carried[n] = b.where(going(carried[:n:n]))
		})
	})[:n]
}

// Advance lets a lane move on to its next row only where the test holds; elsewhere the step
// runs again. So lanes that need more steps for a row do not hold up the others.
func (b *Builder) Advance(t Test) {
	if b.code.Depth() > 0 || b.code.Program.Paced {
		b.Reject("a step advances once, outside any loop")
	}
	b.op(ir.OpAdvance, 0, b.Select(t, b.Word(1<<64-1), b.Word(0)))
	b.code.Program.Paced = true
}
