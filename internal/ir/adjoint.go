package ir

import (
	"fmt"
	"math"
)

// adjoint is the derivative of the total by a value, so far. Once an inner loop adds to it, it is an OpSum.
type adjoint struct{ value, sum Value }

// find returns the adjoint of a value, and the turn that it belongs to.
func (d *differentiator) find(t *turn, v Value) (*adjoint, *turn) {
	for t.source.Depth > t.from.notes[v].scope.Depth {
		t = t.up
	}
	if t.adjoints[v] == nil {
		t.adjoints[v] = &adjoint{d.Const(0), none}
	}
	return t.adjoints[v], t
}

// credit adds x·y to the adjoint of v.
func (d *differentiator) credit(t *turn, v, x, y Value) {
	if !d.region.active[v] {
		return
	}
	a, owner := d.find(t, v)
	if a.sum == none && owner.scope == d.Top() {
		a.value = d.MulAdd(x, y, a.value)
		return
	}
	if a.sum == none {
		d.within(owner.scope, func() { a.sum = d.Apply(OpSum, 0, a.value) })
	}
	d.Apply(OpAccumulate, 0, a.sum, x, y)
}

// adjointOf returns an adjoint that all its uses have added to.
func (d *differentiator) adjointOf(t *turn, v Value) Value {
	if v == d.region.total {
		return d.Const(1)
	}
	a, _ := d.find(t, v)
	if a.sum != none {
		*a = adjoint{d.Apply(OpTotal, 0, a.sum), none}
	}
	return a.value
}

// shadow returns the adjoints of an array.
func (d *differentiator) shadow(array Extent) Extent {
	if _, ok := d.shadows[array]; !ok {
		d.shadows[array] = d.Allocate(array.Len)
		d.within(d.top.scope, func() { d.clear(d.shadows[array]) })
	}
	return d.shadows[array]
}

// reverseLine passes the adjoint of an active line back to its arguments.
func (d *differentiator) reverseLine(t *turn, v Value) {
	r := d.region
	switch in := &r.code[v]; in.Op {
	case OpResult: // Its loop takes the adjoint.
	case OpLoad:
		d.reverseLoad(t, v, in)
	case OpStore:
		shadow, word := d.shadow(in.Of), t.address(in).Plus(I(-in.Of.First))
		d.credit(t, in.Args[0], d.load(shadow, word), d.Const(1))
		if in.N != WrittenOnce { // What the word held before has no part in what came after.
			d.store(shadow, word, d.Const(0))
		}
	case OpRead, OpLookup:
		d.clear(d.shadow(in.Of))
	case OpCall:
		d.refuse("it depends on a Call to Go")
	case OpGather, OpScatter, OpScan:
		d.refuse("it depends on a team-mate's value")
	default:
		if adjoint := d.adjointOf(t, r.target(v)); !d.Is(adjoint, 0) {
			rule{d, t, adjoint, r.masked[r.target(v)]}.apply(v, in)
		}
	}
}

func (d *differentiator) reverseLoad(t *turn, v Value, in *Instruction) {
	x, y := d.adjointOf(t, v), d.Const(1)
	if product := &d.code[x]; product.Op == OpMul {
		x, y = product.Args[0], product.Args[1]
	}
	shadow, word := d.shadow(in.Of), t.address(in).Plus(I(-in.Of.First))
	if d.region.settled(v) {
		d.Emit(Instruction{Op: OpAddTo, N: d.top.scope.Depth, Of: shadow, Args: [4]Value{x, y}}, word.Plus(I(shadow.First)))
	} else {
		d.addTo(shadow, word, x, y)
	}
}

func (d *differentiator) refuse(why string) {
	d.Fail(fmt.Errorf("%w: %s; give the result a Primitive", ErrNoGradient, why))
}

// rule passes on the adjoint of one value.
type rule struct {
	*differentiator
	t       *turn
	adjoint Value
	masked  bool
}

// apply has the derivative of each instruction.
func (r rule) apply(v Value, in *Instruction) {
	a, b, c := in.Args[0], in.Args[1], in.Args[2]
	one, value := r.Const(1), r.t.value
	switch in.Op {
	case OpSum, OpTotal:
		r.pass(a, r.adjoint, one)
	case OpAdd, OpSub:
		r.pass(a, r.adjoint, one)
		r.pass(b, r.adjoint, r.Const(choose(in.Op == OpAdd, 1.0, -1.0)))
	case OpMul:
		r.product(a, b, r.adjoint)
	case OpMulAdd, OpMulSub:
		r.pass(c, r.adjoint, one)
		r.product(a, b, r.Mul(r.adjoint, r.Const(choose(in.Op == OpMulAdd, 1.0, -1.0))))
	case OpAccumulate:
		r.product(b, c, r.adjoint)
	case OpSlope:
		r.pass(a, r.adjoint, one)
		r.scaled(b, r.adjoint, c)
	case OpDiv:
		share := r.Mul(r.adjoint, r.Apply(OpDiv, 0, one, value(b)))
		r.pass(a, share, one)
		if r.region.active[b] {
			r.pass(b, share, r.Mul(value(v), r.Const(-1)))
		}
	case OpSqrt:
		r.pass(a, r.adjoint, r.Apply(OpDiv, 0, r.Const(0.5), value(v)))
	case OpMin:
		r.either(Less, value(a), value(b), a, b)
	case OpMax:
		r.either(Less, value(b), value(a), a, b)
	case OpSelect:
		r.either(Compare(in.N), value(a), value(b), c, in.Args[3])
	default:
		r.ofBits(in)
	}
}

// ofBits has the two operations on bits that are arithmetic: a copy, and the absolute value.
func (r rule) ofBits(in *Instruction) {
	const sign = 1 << 63
	x, one := in.Args[0], r.Const(1)
	switch mask, known := r.region.Known(in.Args[1]); {
	case known && in.Op == OpOr && math.Float64bits(mask) == 0:
		r.pass(x, r.adjoint, one)
	case known && in.Op == OpAnd && math.Float64bits(mask) == sign-1:
		r.pass(x, r.adjoint, r.Apply(OpOr, 0, r.Apply(OpAnd, 0, r.t.value(x), r.Word(sign)), one))
	default:
		r.refuse("it computes a value from the bits of another")
	}
}

// pass adds x·y to the adjoint of an argument; or nothing, where a masked adjoint is 0.
func (r rule) pass(arg, x, y Value) {
	if !r.region.active[arg] {
		return
	}
	if c, known := r.Known(y); r.masked && (x != r.adjoint || !known || math.IsInf(c, 0) || math.IsNaN(c)) {
		zero := r.Const(0)
		x, y = r.Apply(OpSelect, int(Equal), r.adjoint, zero, zero, r.Mul(x, y)), r.Const(1)
	}
	r.credit(r.t, arg, x, y)
}

// scaled is [rule.pass] with a factor from the forward sweep, which it asks for only if it must.
func (r rule) scaled(arg, x, factor Value) {
	if r.region.active[arg] {
		r.pass(arg, x, r.t.value(factor))
	}
}

func (r rule) product(a, b, adjoint Value) {
	if a == b {
		r.scaled(a, r.Add(adjoint, adjoint), a)
		return
	}
	r.scaled(a, adjoint, b)
	r.scaled(b, adjoint, a)
}

// either gives the adjoint to the branch that was taken.
func (r rule) either(how Compare, x, y, yes, no Value) {
	zero, one := r.Const(0), r.Const(1)
	r.credit(r.t, yes, r.Apply(OpSelect, int(how), x, y, r.adjoint, zero), one)
	r.credit(r.t, no, r.Apply(OpSelect, int(how), x, y, zero, r.adjoint), one)
}
