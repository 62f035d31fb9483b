package jit

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

type loop struct {
	line, top, depth int
	turns            int    // that run together
	land             func() // the jump that ends it early
}

// vectorLoop returns the open loop whose turns run together, if there is one. Outside it,
// a lone lane's values are the same throughout a register.
func (t *translator) vectorLoop() *loop {
	if i := slices.IndexFunc(t.loops, func(l loop) bool { return l.turns > 1 }); i >= 0 {
		return &t.loops[i]
	}
	return nil
}

// carried returns the lines of the values that the loop at a line carries.
func (t *translator) carried(line int) (carries []int) {
	for line--; line >= 0 && t.code[line].Op == lanes.OpCarry; line-- {
		carries = append(carries, line)
	}
	return carries
}

func (t *translator) openLoop(line int) {
	edge := slices.IndexFunc(t.code[line+1:], func(in node) bool { return in.Op.Opens() || in.Op == lanes.OpEnd || in.Op == lanes.OpCall })
	const working = 5 // registers that one instruction may need
	if carries := t.carried(line); t.code[line+1+edge].Op == lanes.OpEnd {
		for _, carry := range carries[:min(len(carries), len(t.holders)-temporaries-working)] {
			t.inRegister(carry)
			t.values[carry].pinned = true
		}
	}
	t.flush()
	t.forget()
	in := &t.code[line]
	t.set(counters[len(t.loops)], 0)
	l := loop{line: line, top: t.here(), depth: len(t.loops), turns: t.turnsTogether(in.Instruction)}
	if in.Op == lanes.OpWhile {
		t.zero(0)
		t.move(2, t.place(int(in.Args[0])))
		for _, part := range in.Inputs()[1:] {
			t.move(1, t.place(int(part)))
			t.compute(lanes.OpOr, 2, 2, register(1))
		}
		t.compare(0, 0, lanes.Unequal, register(2))
		l.land = t.skip(false)
	}
	t.loops = append(t.loops, l)
}

func (t *translator) closeLoop() {
	l := t.loops[len(t.loops)-1]
	t.loops = t.loops[:l.depth]
	t.flush()
	t.forget()
	if n := t.code[l.line].N; n > l.turns {
		t.repeat(counters[l.depth], l.turns, n, l.top)
	}
	if l.land != nil {
		l.land()
	}
	for _, carry := range t.carried(l.line) {
		if v := &t.values[carry]; v.pinned {
			v.pinned, v.home = false, operand{} // any copy in memory is of its first value
		}
	}
}
