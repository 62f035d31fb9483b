//go:build unix

package jit

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

type loop struct {
	line, top, depth int
	turns            int          // that run together
	leave            func(to int) // aims the jump that ends it early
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
	edge := slices.IndexFunc(t.code[line+1:], func(in lanes.Instruction) bool { return in.Op.Opens() || in.Op == lanes.OpEnd || in.Op == lanes.OpCall })
	const working = 5 // registers that one instruction may need
	if carries := t.carried(line); t.code[line+1+edge].Op == lanes.OpEnd {
		for _, carry := range carries[:min(len(carries), len(t.holders)-temporaries-working)] {
			t.inRegister(carry)
			t.values[carry].pinned = true
		}
	}
	t.flush()
	t.forget()
	in, counter := &t.code[line], counters[len(t.loops)]
	t.general(gZero, counter, register(counter))
	l := loop{line: line, top: len(t.bytes), depth: len(t.loops), turns: 1}
	switch {
	case in.Op == lanes.OpWhile:
		t.vector(vXor, t.width, 0, 0, register(0))
		t.load(2, t.place(int(in.Args[0])))
		t.compare(0, lanes.Unequal, register(2))
		t.testMask(t.width)
		l.leave = t.jump(ifEqual)
	case in.Op == lanes.OpAcross && t.Lanes == 1 && (in.N < t.width || in.N%t.width == 0):
		l.turns = min(in.N, t.width)
	}
	t.loops = append(t.loops, l)
}

func (t *translator) closeLoop() {
	l := t.loops[len(t.loops)-1]
	t.loops = t.loops[:l.depth]
	t.flush()
	t.forget()
	if counter, n := register(counters[l.depth]), t.code[l.line].N; n > l.turns {
		t.general(gWithWord, plus, counter, l.turns)
		t.general(gWithWord, compared, counter, n)
		t.jump(unlessEqual)(l.top)
	}
	if l.leave != nil {
		l.leave(len(t.bytes))
	}
	for _, carry := range t.carried(l.line) {
		if v := &t.values[carry]; v.pinned {
			v.pinned, v.home = false, operand{} // any copy in memory is of its first value
		}
	}
}

// count sets a register to the counter of the loop at a depth.
func (t *translator) count(r, depth int) {
	t.vector(vXor, 2, 0, 0, register(0))
	t.vector(vFromInteger, 2, 0, 0, register(counters[depth]))
	t.vector(vBroadcast, t.width, r, 0, register(0))
	if t.loops[depth].turns > 1 {
		t.vector(vAdd, t.width, r, r, t.frame(countingVector))
	}
}
