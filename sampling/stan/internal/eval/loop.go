package eval

// A loop is unrolled for as long as its test is known. Once the parameters or a draw decide whether it goes on, the rest of it is
// rolled: one turn is recorded from unknown values of all that it changes, and becomes a loop of lane code.

import (
	"errors"
	"fmt"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
)

// MaxRolledTurns bounds those of a loop that the parameters end.
const MaxRolledTurns = 10_000_000

const (
	// A loop that may be left early, but whose test is known, is rolled if it has more than fewTurns to go, and if
	// it has no index with more than fewChoices. Any other is rolled up to mostChoices, and with up to that many numbers in its state.
	fewTurns, fewChoices, mostChoices = 32, 16, 1024
)

// loop is one that has been checked.
type loop struct {
	body    action
	place   int32
	outer   int  // the slots of its frame that were declared before its body
	endless bool // its test is a number
}

// loopTest begins a turn. It returns 1 or 0, and the most turns that are left with that one.
type loopTest func() (holds scalar, left float64)

func (r *Run) loop(l *loop, next loopTest) {
	before, broken, continued, returns, jumps, recent := r.Active, r.broken, r.continued, r.frame.returns, r.jumps, r.recent
	r.broken = trace.Zero
	for r.Active != trace.Zero {
		holds, left := next()
		r.recent = recent
		if holds == trace.Zero || (holds != trace.One || r.Active != before) && r.rollIfBetter(l, next, holds, left) {
			break
		}
		r.turn(l)
	}
	if r.frame.returns == returns {
		r.Active, r.jumps = before, jumps
	} else {
		r.Active = r.Or(r.Active, r.broken)
	}
	r.broken, r.continued, r.recent = broken, continued, recent
}

func (r *Run) turn(l *loop) {
	r.tick()
	start, broken, returns := r.Active, r.broken, r.frame.returns
	r.continued, r.recent = trace.Zero, len(r.Failures)
	l.body(r)
	if r.broken == broken && r.frame.returns == returns {
		r.Active = start
	} else {
		r.Active = r.Or(r.Active, r.continued)
	}
}

// rollIfBetter reports whether the loop has been rolled, and so has ended.
func (r *Run) rollIfBetter(l *loop, next loopTest, holds scalar, left float64) bool {
	if holds.Known() && !l.endless {
		r.unrolled[l] = r.unrolled[l] || left > fewTurns && !r.roll(l, next, holds, left, fewChoices)
		return left > fewTurns && !r.unrolled[l]
	}
	if !r.roll(l, next, holds, left, mostChoices) {
		r.At(l.place)
		panic(library.ErrDynamic)
	}
	return true
}

// cell is an element of a variable, or with none a scalar one. The stack may move, so that is known by its slot.
type cell struct {
	slot    int
	element *scalar
	isReal  bool
}

func (r *Run) pointer(c cell) *scalar {
	if c.element == nil {
		return &r.stack[c.slot].number
	}
	return c.element
}

// journal is what a turn that is being recorded has changed outside itself.
type journal struct {
	slots   int // of the stack, which lie outside
	choices int // the most that an index may have
	cells   []cell
	old     map[cell]scalar
}

// write gives a number to a cell.
func (r *Run) write(c cell, x scalar) {
	at := r.pointer(c)
	if j := r.journal; j != nil && c.slot < j.slots && x != *at {
		if _, ok := j.old[c]; !ok {
			j.cells, j.old[c] = append(j.cells, c), *at
		}
	}
	*at = x
}

// recorded is a turn. Each of its results takes the last value of a carry.
type recorded struct {
	trace.Loop
	cells         []cell
	reals, wholes []*scalar // the results

	last                                          []scalar // of the cells
	going, failed, halt, returned, term, jacobian scalar
	result                                        value
}

func (t *recorded) carry(result *scalar, isReal bool, c trace.Carry) {
	if isReal {
		t.Reals, t.reals = append(t.Reals, c), append(t.reals, result)
	} else {
		t.Wholes, t.wholes = append(t.Wholes, c), append(t.wholes, result)
	}
}

// output carries what only the last turn decides.
func (t *recorded) output(result *scalar, isReal bool, x scalar) {
	if *result = x; x != trace.Zero {
		t.carry(result, isReal, trace.Carry{After: x})
	}
}

// roll runs the rest of a loop as lane code, or reports false and changes nothing.
func (r *Run) roll(l *loop, next loopTest, holds scalar, left float64, choices int) bool {
	// A loop's derivatives are a Jacobian of its turn, and those do not nest.
	if r.solving || r.journal != nil && !r.Generating {
		return false
	}
	// Stan never comes to the loop at a point that it has rejected, and there the loop may well have no end.
	const mostGuards = 64
	r.At(l.place)
	failed := r.anyOf(r.Failures[max(r.recent, len(r.Failures)-mostGuards):])
	entry := r.And(r.And(r.Active, holds), r.And(r.finite, r.Not(failed)))
	t := r.settle(l, next, choices)
	if t == nil {
		return false
	}
	t.Wholes[0].Start, t.Most, t.Differentiated = entry, int(min(left, MaxRolledTurns)), !r.Generating
	last, ok := r.While(t.Loop)
	if !ok {
		return false
	}
	for k, result := range append(t.reals, t.wholes...) {
		*result = last[k]
	}
	r.adopt(t)
	if left > MaxRolledTurns {
		r.halt(trace.Const(float64(l.place)))
		r.Failures = append(r.Failures, t.going)
		if r.Reasons[l.place] == nil {
			r.Reasons[l.place] = r.failure(l.place, fmt.Errorf("%w after %d turns; see that its condition changes", ErrEndless, MaxRolledTurns))
		}
	}
	return true
}

// ErrEndless is the error of a loop that passes its limit.
var ErrEndless = errors.New("this loop has not ended")

// settle records a turn again and again, until all that it changes was unknown at its start. It returns nil if it cannot.
func (r *Run) settle(l *loop, next loopTest, choices int) *recorded {
	const mostTries = 16
	var cells []cell
	for range mostTries {
		mark := r.Mark()
		t := r.record(l, next, choices, cells)
		if t != nil && len(t.cells) == len(cells) {
			t.Mark = mark
			return t
		}
		r.Rewind(mark)
		if t == nil || len(t.cells) > mostChoices {
			break
		}
		cells = t.cells
	}
	return nil
}

// record runs a turn and the next test from unknown values of some cells, and then undoes all but its nodes.
func (r *Run) record(l *loop, next loopTest, choices int, cells []cell) (t *recorded) {
	saved, j := *r, &journal{slots: r.frame.base + l.outer, choices: choices, old: map[cell]scalar{}}
	defer func() {
		saved.turns = r.turns
		*r = saved
		for c, old := range j.old {
			*r.pointer(c) = old
		}
		fault := recover()
		if err, _ := fault.(error); fault != nil && !errors.Is(err, library.ErrDynamic) {
			panic(fault)
		}
	}()
	r.Terms, r.Jacobians, r.Failures, r.halts, r.frame.result = nil, nil, nil, nil, value{}
	r.Active, r.broken, r.journal = r.Unknown(), trace.Zero, j
	going, befores := r.Active, make([]scalar, len(cells))
	for k, c := range cells {
		befores[k] = r.Unknown()
		r.write(c, befores[k])
	}
	r.turn(l)
	stays, holds := r.Active, trace.Zero
	if stays != trace.Zero {
		r.guarded(func(*Run) { holds, _ = next() })
	}
	if r.Effect != saved.Effect {
		return nil
	}

	r.At(l.place)
	turn, failed := &recorded{cells: j.cells, last: make([]scalar, len(cells)), result: clone(r.frame.result)}, r.anyOf(r.Failures)
	turn.carry(&turn.going, false, trace.Carry{Before: going, After: r.And(r.And(stays, holds), r.Not(failed))})
	for k, c := range cells {
		turn.carry(&turn.last[k], c.isReal, trace.Carry{Start: j.old[c], Before: befores[k], After: *r.pointer(c)})
	}
	turn.output(&turn.failed, false, failed)
	turn.output(&turn.halt, false, r.Halting())
	if r.frame.returns != saved.frame.returns {
		turn.output(&turn.returned, false, r.And(going, r.Not(r.Or(stays, r.broken))))
		elements(turn.result, func(base library.Base, x *scalar) { turn.output(x, base != library.Int, *x) })
	}
	accumulate := func(result *scalar, terms []scalar) {
		if len(terms) > 0 {
			sum := r.Unknown()
			turn.carry(result, true, trace.Carry{Before: sum, After: r.Add(sum, r.Sum(terms))})
		}
	}
	accumulate(&turn.term, r.Terms)
	accumulate(&turn.jacobian, r.Jacobians)
	return turn
}

// adopt takes on the results of a loop. Where it took no turn, they are what it started from.
func (r *Run) adopt(t *recorded) {
	for k, c := range t.cells {
		r.write(c, t.last[k])
	}
	r.Terms, r.Jacobians = append(r.Terms, t.term), append(r.Jacobians, t.jacobian)
	if t.failed != trace.Zero {
		r.halt(t.halt)
		r.Failures = append(r.Failures, t.failed)
	}
	if t.returned != trace.Zero {
		stays := r.And(r.Active, r.Not(t.returned))
		r.Active = t.returned
		r.leave(t.result)
		r.Active = stays
	}
}

// anyOf returns 1 if some flag is.
func (r *Run) anyOf(flags []scalar) scalar { return r.truth(r.Sum(flags)) }

// choices counts those of an index that the parameters decide.
func (r *Run) choices(n int) {
	if r.journal != nil && n > r.journal.choices {
		panic(library.ErrDynamic)
	}
	r.speculate(n)
}
