package jit

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

type loop struct {
	line       int32
	top, depth int
	turns      int    // that run together
	home       int    // the word of the frame that has its counter, or 0 if a register has it
	land       func() // the jump that ends it early
}

// vectorLoop returns the open loop whose turns run together, if there is one. Outside it,
// a lone lane's values are the same throughout a register.
func (t *translator) vectorLoop() *loop {
	for i := range t.loops {
		if t.loops[i].turns > 1 {
			return &t.loops[i]
		}
	}
	return nil
}

// firstCarry returns the first line of the values that the loop at a line carries.
func (t *translator) firstCarry(line int32) int32 {
	for line > 0 && t.code[line-1].Op == ir.OpCarry {
		line--
	}
	return line
}

func (t *translator) openLoop(line int32) {
	in, body := &t.code[line], t.code[line+1:]
	body = body[:1+slices.IndexFunc(body, func(in node) bool { return in.Op.Opens() || in.Op == ir.OpEnd || in.Op == ir.OpCall })]
	pauses := in.Op == ir.OpWhile && in.N > longLoop
	innermost := body[len(body)-1].Op == ir.OpEnd && !pauses
	if innermost {
		t.pinCarries(line, line+int32(len(body)))
	}
	t.flush()
	t.forget()
	l := loop{line: line, depth: len(t.loops), turns: t.turnsTogether(in.Instruction)}
	if l.depth < len(counters) {
		t.set(counters[l.depth], 0)
	} else {
		l.home = t.reserve(1)
		t.set(indexRegister, 0)
		t.storeWord(frame(l.home), indexRegister)
	}
	if innermost && in.N > l.turns && l.home == 0 {
		t.keepBases(body, l.depth)
	}
	t.loops = append(t.loops, l)
	l.top = t.here()
	if pauses {
		l.top = t.pauseAtTimes()
	}
	if in.arity > 0 {
		t.testBound(l, in)
		l.land = t.skip(false)
	}
	t.loops[l.depth] = l
}

// Go cannot preempt machine code, so a loop that may have more than longLoop turns, as a solver's does, returns to it at times.
const longLoop, turnsBetweenPauses = 1 << 20, 1 << 12

// pauseAtTimes begins such a loop, and returns where its later turns begin. A count jumps only back, so it does so to a jump over the pause.
func (t *translator) pauseAtTimes() (top int) {
	over := t.here()
	t.zero(0)
	t.compare(0, 0, ir.Equal, register(0))
	land := t.skip(true)
	top = t.here()
	t.countDown(frame(pauseWord), over)
	t.stopFor(nil)
	land()
	return top
}

// counter returns a register that holds a loop's counter.
func (t *translator) counter(l loop) int {
	if l.home == 0 {
		return counters[l.depth]
	}
	t.loadWord(indexRegister, frame(l.home))
	return indexRegister
}

// testBound sets the first mask where an OpWhile or an OpUpTo takes another turn.
func (t *translator) testBound(l loop, in *node) {
	if in.Op == ir.OpUpTo {
		t.count(2, t.counter(l))
		t.move(0, t.place(in.Args[0]))
		t.compare(0, 2, ir.Less, register(0))
		return
	}
	t.zero(0)
	t.move(2, t.place(in.Args[0]))
	for _, part := range in.Inputs()[1:] {
		t.move(1, t.place(part))
		t.compute(ir.OpOr, 2, 2, register(1))
	}
	t.compare(0, 0, ir.Unequal, register(2))
}

// pinCarries gives the carried values of a loop registers of their own.
func (t *translator) pinCarries(top, end int32) {
	const working = 5 // registers that one instruction may need
	for carry := max(t.firstCarry(top), top-int32(t.registers-temporaries-working)); carry < top; carry++ {
		r := t.inRegister(carry)
		t.values[carry].pinned, t.pinned = int8(r), t.pinned|1<<r
	}
	for line := end - 1; t.code[line].Op == ir.OpNext; line-- {
		if carry := t.code[line].Args[0]; t.values[carry].pinned != 0 {
			t.computeInPlace(carry, t.code[line].Args[1], top, line)
		}
	}
}

// computeInPlace lends a carry's register to its next value, and to those that lead up to
// that, as far back as the carry is no longer needed.
func (t *translator) computeInPlace(carry, next, top, given int32) {
	needed := top
	for _, line := range t.uses.of(int(carry)) {
		if line <= given && (line < given || next == carry) {
			needed = max(needed, line)
		}
	}
	fits := func(v int32) bool {
		in := &t.code[v]
		spoils := fuses(in.Op) && !t.overwritesFactors && v == needed && in.Args[2] != carry
		return v >= needed && v > top && in.Op.IsArithmetic() && t.values[v].pinned == 0 && !spoils
	}
	for v := next; v != nowhere && fits(v); {
		t.values[v].pinned = t.values[carry].pinned
		user, args := v, t.code[v].Inputs()
		if fuses(t.code[v].Op) {
			args = args[2:]
		}
		v = nowhere
		for _, arg := range args {
			if t.values[arg].last == user && fits(arg) {
				v = arg
			}
		}
	}
}

func (t *translator) closeLoop() {
	l := t.loops[len(t.loops)-1]
	t.loops = t.loops[:l.depth]
	t.flush()
	t.forget()
	n := t.code[l.line].N
	if l.home != 0 {
		t.addNumber(indexRegister, t.counter(l), 1)
		t.storeWord(frame(l.home), indexRegister)
		t.repeat(indexRegister, 0, n, l.top)
	} else if n > l.turns {
		for _, b := range t.kept {
			if stride := b.strides[l.depth]; stride != 0 {
				t.addNumber(b.register, b.register, stride*l.turns)
			}
		}
		t.repeat(counters[l.depth], l.turns, n, l.top)
	}
	if l.land != nil {
		l.land()
	}
	for carry := t.firstCarry(l.line); carry < l.line; carry++ {
		if v := &t.values[carry]; v.pinned != 0 {
			t.hold(int(v.pinned), carry)
			v.pinned, v.home, v.spilled = 0, 0, false // any copy in memory is of its first value
		}
	}
	t.pinned, t.kept = 0, t.kept[:0]
}
