package lanes

import (
	"fmt"

	"github.com/mote/mote/internal/ir"
)

// ErrNoGradient is wrapped by the error of a program that [Builder.Gradient] cannot differentiate.
var ErrNoGradient = ir.ErrNoGradient

// derivation is a gradient that is being recorded.
type derivation struct {
	scope *ir.Scope
	// frozen numbers the arrays that no longer change. Their loads are hoisted like arithmetic.
	frozen  map[ir.Extent]int
	defined ir.Extent // the array that is being filled, before it is frozen
	inner   bool      // it lies in another
}

// Gradient returns the total of the terms that f adds, and its derivative by each element of x, which f must not change.
// Whatever depends on x must be made inside f, by any of the builder's loops, branches and arrays. Only a [Builder.Call],
// a team's values and operations on bits have no derivative: unless they are given a [Builder.Primitive], the program's
// error is an [ErrNoGradient]. A recursion takes a word of memory for each turn and each carried value that the derivative needs.
func (b *Builder) Gradient(x Array, f func(t *Total)) (Value, Array) {
	if b.derivation != nil || x.param {
		b.code.Fail(fmt.Errorf("%w: a gradient is taken inside another, or by a table", ErrNoGradient))
		return b.Const(0), x
	}
	return b.derive(x, f)
}

func (b *Builder) derive(x Array, f func(t *Total)) (Value, Array) {
	total, gradient, outer, level := b.newTotal(), b.NewArray(1, x.whole.Len), b.derivation, 0
	if outer != nil {
		level = ir.Inner
	}
	b.derivation = &derivation{scope: b.code.Top(), frozen: map[ir.Extent]int{x.whole: b.Len()}, inner: outer != nil}
	b.code.Emit(ir.Instruction{Op: ir.OpWatch, N: level, Of: x.whole, Args: [4]Value{total.sum}}, I(0))
	sum := total.gather(f)
	b.code.Emit(ir.Instruction{Op: ir.OpDerive, N: level, Of: gradient.whole}, I(0))
	b.derivation = outer
	x.start = x.start.Plus(I(gradient.whole.First - x.whole.First))
	x.whole, x.born = gradient.whole, gradient.born
	return sum, x
}

// Define is [Builder.Vector] for a vector that does not change afterwards, which makes its gradient faster.
func (b *Builder) Define(n int, element func(i Index) Value) Array {
	if b.derivation == nil {
		return b.Vector(n, element)
	}
	a := b.NewArray(1, n)
	a.Define(func() { b.eachTerm(n, func(i Index) { a.Put(i, element(i)) }) })
	return a
}

// DefineMatrix is [Builder.Define] for a matrix.
func (b *Builder) DefineMatrix(rows, cols int, element func(i, j Index) Value) Array {
	if b.derivation == nil {
		return b.Map(rows, cols, element)
	}
	a := b.NewArray(rows, cols)
	a.Define(func() {
		switch {
		case rows*cols <= shortLoop:
			b.eachTerm(rows, func(i Index) { b.eachTerm(cols, func(j Index) { a.Set(i, j, element(i, j)) }) })
		case cols == 1:
			b.eachTerm(rows, func(i Index) { a.Set(i, I(0), element(i, I(0))) })
		default:
			b.For(rows, func(i Index) { b.eachTerm(cols, func(j Index) { a.Set(i, j, element(i, j)) }) })
		}
	})
	return a
}

// Define freezes an array after fill, which must set each element once and before it reads it. A gradient then needs no tape of it.
func (a Array) Define(fill func()) {
	d := a.b.derivation
	if d == nil || d.scope != a.b.code.Top() { // The next turn of a loop sets it again.
		fill()
		return
	}
	outer := d.defined
	d.defined = a.whole
	fill()
	d.defined = outer
	d.frozen[a.whole] = a.b.Len()
}

// Primitive returns y, with its derivative by each of the values that it was made from. [Builder.Gradient]
// then looks no further into y, so it may be made in any way.
func (b *Builder) Primitive(y Value, args []Value, partial func(i int) Value) Value {
	if _, constant := b.Known(y); constant || b.derivation == nil || b.code.Lazy {
		return y
	}
	y = b.op(ir.OpDetach, 0, y)
	for i, arg := range args {
		if _, constant := b.Known(arg); constant {
			continue
		}
		b.code.Lazy = true
		slope := partial(i)
		b.code.Lazy = false
		y = b.op(ir.OpSlope, 0, y, arg, slope)
	}
	return y
}

// Detach returns v as a number that [Builder.Gradient] takes for a constant.
func (b *Builder) Detach(v Value) Value { return b.Primitive(v, nil, nil) }

// PromiseFiniteBranches says that, until end is called, even the values that go unused have finite derivatives: the branch
// that a Select, Min or Max does not take, a loop's last carries, and elements that are never read.
// [Builder.Gradient] then spends nothing on keeping a NaN out of them.
func (b *Builder) PromiseFiniteBranches() (end func()) { return b.promise(true) }

// DoubtBranches suspends that promise until end is called.
func (b *Builder) DoubtBranches() (end func()) { return b.promise(false) }

func (b *Builder) promise(finite bool) (end func()) {
	before := b.code.Finite
	b.code.Finite = finite
	return func() { b.code.Finite = before }
}
