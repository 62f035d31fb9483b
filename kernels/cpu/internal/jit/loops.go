package jit

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

type loop struct {
	line       int32
	top, depth int
	turns      int    // that run together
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
	for line > 0 && t.code[line-1].Op == lanes.OpCarry {
		line--
	}
	return line
}

func (t *translator) openLoop(line int32) {
	in, body := &t.code[line], t.code[line+1:]
	body = body[:1+slices.IndexFunc(body, func(in node) bool { return in.Op.Opens() || in.Op == lanes.OpEnd || in.Op == lanes.OpCall })]
	innermost := body[len(body)-1].Op == lanes.OpEnd
	if innermost {
		t.pinCarries(line, line+int32(len(body)))
	}
	t.flush()
	t.forget()
	l := loop{line: line, depth: len(t.loops), turns: t.turnsTogether(in.Instruction)}
	if t.set(counters[l.depth], 0); innermost && in.N > l.turns {
		t.keepBases(body, l.depth)
	}
	if l.top = t.here(); in.Op == lanes.OpWhile {
		t.zero(0)
		t.move(2, t.place(in.Args[0]))
		for _, part := range in.Inputs()[1:] {
			t.move(1, t.place(part))
			t.compute(lanes.OpOr, 2, 2, register(1))
		}
		t.compare(0, 0, lanes.Unequal, register(2))
		l.land = t.skip(false)
	}
	t.loops = append(t.loops, l)
}

// pinCarries gives the carried values of a loop registers of their own.
func (t *translator) pinCarries(top, end int32) {
	const working = 5 // registers that one instruction may need
	for carry := max(t.firstCarry(top), top-int32(t.registers-temporaries-working)); carry < top; carry++ {
		r := t.inRegister(carry)
		t.values[carry].pinned, t.pinned = int8(r), t.pinned|1<<r
	}
	for line := end - 1; t.code[line].Op == lanes.OpNext; line-- {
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
		return v >= needed && v > top && in.Op >= lanes.OpAdd && in.Op <= lanes.OpSelect && t.values[v].pinned == 0 && !spoils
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
	if n := t.code[l.line].N; n > l.turns {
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
