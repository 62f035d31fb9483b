package ir

// Reverse mode (Griewank and Walther 2008, chapters 3 and 4). The forward sweep runs the code. The reverse sweep then
// takes each line y = f(x) from the last to the first, and adds to the adjoint of each argument:
//
//	x̄ += ȳ·∂f/∂x
//
// A loop's turns are reversed too, and the adjoints of its carries are the carries of the reversed loop. An array has a
// shadow that holds its words' adjoints. adjoint.go has these rules.
//
// The rules need values of the forward sweep. Arithmetic is done again, and so is a loop that has no effect. Only what is
// lost by then goes on a tape: a carry, or a word that is written later. Every loop has a bound, so a tape is an array with
// a word for each turn. A loop that only adds terms to the total needs none: see [region.tapeless].

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrNoGradient is wrapped by the error of a program whose total depends on something that has no derivative.
var ErrNoGradient = errors.New("the program cannot be differentiated")

type differentiator struct {
	*Emitter         // of the result
	region   *region // that is open
	top      *turn   // that it lies in
	shadows  map[Extent]Extent
	// While a loop is run again, the sums that were begun outside this depth have their terms already.
	again int
	level int // of the gradients that this pass takes
}

// Inner is the N of an OpWatch and an OpDerive that lie inside another pair, which must take their results for constants.
const Inner = 1

// turn is the body of a loop, or the whole step, in one sweep.
type turn struct {
	*frame
	up    *turn
	scope *Scope // that it is emitted in

	number Index // its place on a tape
	turns  int   // the length of such a tape
	count  Value // of a forward OpWhile: how many turns ran

	atHand   bool             // it is a forward turn whose reverse follows in the same scope
	forward  func() *turn     // of a reverse turn
	inner    map[*Scope]*turn // the loops that have run forward in it
	adjoints map[Value]*adjoint
}

func differentiate(e *Emitter) *Emitter {
	if !slices.ContainsFunc(e.code, func(in Instruction) bool { return in.Op == OpDerive && in.N == Inner }) {
		return differentiateAt(e, 0)
	}
	outer := differentiateAt(e, Inner)
	defer outer.release()
	return differentiateAt(outer, 0)
}

func differentiateAt(e *Emitter, level int) *Emitter {
	f := e.replay()
	d := &differentiator{Emitter: f.to, level: level}
	t := d.newTurn(&turn{turns: 1}, f, 1)
	t.atHand = true
	d.forwardLines(t)
	return f.to
}

// newTurn numbers the turns of the open loop, which has n of them, on from those of the turn round it.
func (d *differentiator) newTurn(up *turn, f *frame, n int) *turn {
	t := &turn{frame: f, up: up, scope: d.Top(), turns: 1, inner: map[*Scope]*turn{}, adjoints: map[Value]*adjoint{}}
	f.resolve = func(v Value) Value { return d.recover(t, v) }
	if d.region == nil {
		return t
	}
	if up.forward == nil || !d.region.repeatable(f.source) {
		t.number, t.turns = up.number.Times(n), up.turns
	}
	if n > 1 {
		t.number, t.turns = t.number.Plus(f.counter), product(t.turns, n)
	}
	return t
}

func (d *differentiator) forwardLines(t *turn) {
	t.lines(t.source.lines, func(loop *Scope) { d.forwardLoop(t, loop) }, func(v Value) Value {
		switch in := &t.from.code[v]; {
		case d.level == Inner && d.region == nil && (in.Op != OpWatch || in.N != Inner):
			return t.preserve(v)
		case in.Op == OpWatch:
			d.region = analyse(t.from, t.source.lines[slices.Index(t.source.lines, v):])
			d.top, d.shadows = t, map[Extent]Extent{d.region.point: d.region.gradient}
			d.clear(d.region.gradient)
		case in.Op == OpDerive:
			d.reverseRegion()
			d.region = nil
		case in.Op == OpAccumulate && t.from.notes[in.Args[0]].scope.Depth < d.again:
		case t.from.notes[v].lazy && (in.Op.IsArithmetic() || in.Op == OpConst):
			return t.values[t.from.notes[v].slot] // A rule that needs it will ask.
		default:
			return t.copy(v)
		}
		return none
	})
}

func (d *differentiator) forwardLoop(up *turn, loop *Scope) {
	r := d.region
	t := d.newTurn(up, up.open(loop, loop.loop.N, up.starts(loop)), loop.loop.N)
	if r == nil || up.atHand && r.tapeless(loop) {
		t.atHand, t.number, t.turns = true, I(0), 1
	}
	if r == nil {
		t.scope.firstWord = loop.firstWord // An outer gradient asks which arrays are the loop's own.
	}
	up.inner[loop] = t
	d.forwardLines(t)
	next := t.all(loop.next)
	if r != nil && t.atHand {
		d.reverseLines(t, loop.lines)
	}
	if loop.loop.Op == OpWhile { // No guard masks this count, so it is the same in all the lanes that run together.
		next = append(next, d.Add(d.Carry(t.scope, d.Const(0)), d.Const(1)))
	}
	results := d.Close(next)
	up.setAll(loop.results, results)
	if loop.loop.Op == OpWhile {
		t.count = results[len(results)-1]
	}
}

func (d *differentiator) reverseRegion() {
	r := d.region
	for k := len(r.statements) - 1; k >= 0; k-- {
		r.walk(&Scope{lines: r.statements[k : k+1]}, func(_ Value, in *Instruction) {
			if in.Op.writes() && r.lastWrite[in.Of] == k+1 && r.active[r.array(in.Of)] {
				d.Emit(Instruction{Op: OpSettle, Of: d.shadow(in.Of)}, Index{})
			}
		})
		d.reverseLines(d.top, r.statements[k:k+1])
	}
	d.Emit(Instruction{Op: OpSettle, Of: r.gradient}, Index{})
}

func (d *differentiator) reverseLines(t *turn, lines []Value) {
	r := d.region
	for _, v := range slices.Backward(lines) {
		switch n := &r.notes[v]; {
		case r.code[v].Op.Opens():
			reversed := t.atHand && t.inner[n.body].atHand // turn by turn, as it ran
			if r.activeLoops[n.body] && !reversed {
				d.reverseLoop(t, n.body)
			}
		case !n.dead && r.active[r.target(v)]:
			d.reverseLine(t, v)
		}
	}
}

func (d *differentiator) reverseLoop(up *turn, loop *Scope) {
	r := d.region
	var active []int // the carries that are
	var adjoints []Value
	for i, carry := range loop.carries {
		if r.active[carry] {
			active = append(active, i)
			adjoints = append(adjoints, d.adjointOf(up, loop.results[i]))
		}
	}
	forward := sync.OnceValue(func() *turn { return d.forwardOf(up, loop) })
	t := d.newTurn(up, up.enter(loop, d.openReverse(up, loop, forward)), loop.loop.N)
	t.forward = forward
	for k, i := range active {
		d.credit(t, loop.next[i], d.Carry(t.scope, adjoints[k]), d.Const(1))
	}
	d.reverseLines(t, loop.lines)
	for k, i := range active {
		adjoints[k] = d.adjointOf(t, loop.carries[i])
	}
	for k, first := range d.Close(adjoints) {
		d.credit(up, r.code[loop.carries[active[k]]].Args[0], first, d.Const(1))
	}
}

// openReverse begins a loop that undoes the turns of another, and returns the counter of the turn that is undone.
func (d *differentiator) openReverse(up *turn, loop *Scope, forward func() *turn) Index {
	op, n := loop.loop.Op, loop.loop.N
	bound, turns := none, I(n)
	switch {
	case op == OpUpTo, op == OpWhile && len(loop.carries) == 0:
		bound = up.value(loop.loop.Args[0])
	case op == OpWhile && (up.forward == nil || d.region.repeatable(loop)):
		op, bound = OpUpTo, forward().count
	case op == OpWhile:
		op, bound = OpUpTo, d.taped(up, forward().count)
	}
	if op == OpUpTo {
		turns = d.Index(bound)
	}
	s := d.Open(op, n)
	s.Short, s.Parallel = loop.Short, d.region.independent(loop)
	if bound != none {
		s.Bound(bound)
	}
	if s.Parallel { // Any order will do.
		return s.Counter
	}
	return turns.Plus(I(-1)).Plus(s.Counter.Times(-1))
}

// forwardOf returns the forward turn of a loop that lies in a turn.
func (d *differentiator) forwardOf(t *turn, loop *Scope) *turn {
	if t.forward != nil && !d.region.repeatable(loop) {
		return t.forward().inner[loop]
	}
	if t.inner[loop] == nil {
		outer := d.again
		d.again = t.source.Depth
		d.within(t.scope, func() { d.forwardLoop(t, loop) })
		d.again = outer
	}
	return t.inner[loop]
}

// recover makes, in a turn, a value that it has not yet computed.
func (d *differentiator) recover(t *turn, v Value) (value Value) {
	r, in, n := d.region, &t.from.code[v], &t.from.notes[v]
	switch {
	case in.Op == OpConst:
		return d.Word(in.Bits)
	case in.Op == OpResult && r.repeatable(n.body):
		d.forwardOf(t, n.body)
		return t.values[n.slot]
	case in.Op == OpTotal && r.feeders[in.Args[0]] != nil && r.repeatable(r.feeders[in.Args[0]]):
		d.forwardOf(t, r.feeders[in.Args[0]])
	case in.Op == OpCarry, in.Op == OpResult, in.Op == OpTotal, in.Op == OpGather, in.Op == OpLoad && !r.rereadable(v):
		return d.taped(t, t.forward().value(v))
	}
	d.within(t.scope, func() { value = t.copy(v) })
	return value
}

// taped makes the forward turn store one of its values on a new tape, and loads that in the reverse turn.
func (d *differentiator) taped(t *turn, v Value) (value Value) {
	if !d.notes[v].scope.closed { // It was hoisted.
		return v
	}
	forward := t.forward()
	if forward.turns > MaxWords {
		d.Fail(fmt.Errorf("the gradient must keep a number for each of %d turns of a loop, and has room for %d", forward.turns, MaxWords))
		return d.Const(0)
	}
	tape := d.Allocate(forward.turns)
	word := forward.number.Plus(I(tape.First))
	store := Instruction{Op: OpStore, At: word.at, Of: tape, Args: [4]Value{v}}
	if word.at.Indirect != 0 {
		store.Args[1] = word.via
	}
	d.line(forward.scope, &store)
	d.within(t.scope, func() { value = d.load(tape, t.number) })
	return value
}
