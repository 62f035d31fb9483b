//go:build unix

package jit

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// translator turns a program into machine code. DI holds the frame, SI the shared
// table, and R8 to R11 the loops' counters.
type translator struct {
	allocator
	code      []lanes.Instruction
	constants []float64
	loops     []loop
	bases     []base // what baseRegisters hold, oldest first
}

type loop struct{ line, top int }

// base is the part of an address that depends on the counters.
type base struct {
	from     int
	strides  [lanes.MaxDepth]int
	register int
}

var baseRegisters = []int{cx, dx, bx, r12, r13}

func translate(p *lanes.Program, l layout) *translator {
	t := &translator{code: p.Code}
	t.layout, t.evex, t.holders = l, l.Vector == 8, slices.Repeat([]int{nowhere}, 4*l.Vector)
	t.findUses(p.Code)
	for line, in := range p.Code {
		if in.Op == lanes.OpConst {
			t.values[line].home, t.constants = t.frame(t.end), append(t.constants, math.Float64frombits(in.Bits))
			t.end++
		}
	}
	t.firstConstant = l.end
	t.general(gLoad, si, memory(di, 8*tableWord))
	top := len(t.bytes)
	for line := range p.Code {
		t.begin(line, p.Code[line].Inputs())
		t.line(line, &p.Code[line])
		t.release(p.Code[line].Inputs())
	}
	for slot := range p.Slots {
		t.load(0, t.frame(t.cursors+slot))
		t.vector(vAddWords, t.Lanes, 0, 0, t.frame(t.advances+slot))
		t.vector(vStore, t.Lanes, 0, 0, t.frame(t.cursors+slot))
	}
	t.general(gWithWord, minus, memory(di, 8*stepsWord), 1)
	t.jumpUnlessEqual(top)
	t.ret()
	return t
}

var binaryOps = map[lanes.Op]vectorOp{
	lanes.OpAdd: vAdd, lanes.OpSub: vSub, lanes.OpMul: vMul, lanes.OpDiv: vDiv,
	lanes.OpMin: vMin, lanes.OpMax: vMax, lanes.OpAnd: vAnd, lanes.OpOr: vOr,
}

func (t *translator) line(line int, in *lanes.Instruction) {
	a, b := int(in.Args[0]), int(in.Args[1])
	switch in.Op {
	case lanes.OpConst:
	case lanes.OpParam:
		if from := t.address(in); in.At.Fixed() {
			t.values[line].home = from
		} else {
			t.load(t.take(line), from)
		}
	case lanes.OpLoad:
		t.load(t.take(line), t.address(in))
	case lanes.OpStore:
		t.vector(vStore, t.Lanes, t.inRegister(a), 0, t.address(in))
	case lanes.OpSqrt:
		x := t.anywhere(a)
		t.vector(vSqrt, t.Lanes, t.result(line, in), 0, x)
	case lanes.OpShiftLeft, lanes.OpShiftRight:
		x, direction := t.inRegister(a), map[lanes.Op]int{lanes.OpShiftLeft: 6, lanes.OpShiftRight: 2}[in.Op]
		t.vector(vShift, t.Lanes, direction, t.result(line, in), register(x), byte(in.N))
	case lanes.OpMulAdd, lanes.OpMulSub:
		t.multiplyAdd(line, in)
	case lanes.OpSelect:
		t.selectOne(line, in)
	case lanes.OpRead, lanes.OpWrite, lanes.OpLookup:
		t.moveRows(in)
	case lanes.OpCarry:
		from := t.place(a)
		t.load(t.take(line), from)
	case lanes.OpNext:
		if v := t.values[a]; v.pinned {
			t.load(v.register, t.place(b))
		} else {
			t.vector(vStore, t.Lanes, t.inRegister(b), 0, v.home)
		}
	case lanes.OpLoop:
		t.openLoop(line)
	case lanes.OpEnd:
		t.closeLoop()
	default:
		if commutes := in.Op == lanes.OpAdd || in.Op == lanes.OpMul; commutes && t.place(a).memory {
			a, b = b, a
		}
		x, y := t.inRegister(a), t.anywhere(b)
		t.vector(binaryOps[in.Op], t.Lanes, t.result(line, in), x, y)
	}
}

// result returns a register for the line's value, which may be that of an argument that dies here.
func (t *translator) result(line int, in *lanes.Instruction) int {
	for _, arg := range in.Inputs() {
		if t.reusable(int(arg)) {
			t.hold(t.values[arg].register, line)
			return t.values[line].register
		}
	}
	return t.take(line)
}

func (t *translator) reusable(v int) bool { return t.values[v].register != nowhere && t.diesHere(v) }

// multiplyAdd overwrites one of its operands, so it starts from a copy unless one dies here.
func (t *translator) multiplyAdd(line int, in *lanes.Instruction) {
	op, a, b, addend := vMulAdd, int(in.Args[0]), int(in.Args[1]), int(in.Args[2])
	if in.Op == lanes.OpMulSub {
		op = vMulSub
	}
	if t.place(a).memory {
		a, b = b, a
	}
	x, y, from := t.inRegister(a), t.anywhere(b), t.place(addend)
	if t.reusable(addend) {
		t.hold(from.register, line)
	} else {
		t.load(t.take(line), from)
	}
	t.vector(op, t.Lanes, t.values[line].register, x, y)
}

func (t *translator) selectOne(line int, in *lanes.Instruction) {
	predicate := [...]byte{lanes.Less: 0x11, lanes.Equal: 0x00, lanes.Unequal: 0x04}[in.N]
	x, y := t.inRegister(int(in.Args[0])), t.anywhere(int(in.Args[1]))
	no, yes := t.inRegister(int(in.Args[3])), t.anywhere(int(in.Args[2]))
	t.vector(vCompare, t.Lanes, maskRegister, x, y, predicate) // without EVEX, the temporary of that number
	if t.evex {
		t.vector(vBlendByMask, t.Lanes, t.result(line, in), no, yes)
	} else {
		t.vector(vBlend, t.Lanes, t.result(line, in), no, yes, maskRegister<<4)
	}
}

// address returns the word that a line names, in the lanes' memory or their tables.
func (t *translator) address(in *lanes.Instruction) operand {
	at, size := t.frame(t.memory+in.At.Offset), 8*t.Lanes
	if in.Op == lanes.OpParam {
		if at = t.frame(t.params + in.At.Offset); t.shared {
			at, size = operand{si, true, 8 * in.At.Offset, true}, 8
		}
	}
	if in.At.Fixed() {
		return at
	}
	want := base{from: at.register, strides: in.At.Times(size).Strides}
	i := slices.IndexFunc(t.bases, func(b base) bool { return b.from == want.from && b.strides == want.strides })
	if i >= 0 {
		at.register = t.bases[i].register
		return at
	}
	if len(t.bases) < len(baseRegisters) {
		want.register = baseRegisters[len(t.bases)]
	} else {
		want.register, t.bases = t.bases[0].register, t.bases[1:]
	}
	t.general(gLoad, want.register, register(want.from))
	for depth, stride := range want.strides {
		if stride != 0 {
			t.general(gTimes, ax, register(r8+depth), stride)
			t.general(gAdd, want.register, register(ax))
		}
	}
	t.bases, at.register = append(t.bases, want), want.register
	return at
}

// carried returns the lines of the values that the loop at a line carries.
func (t *translator) carried(line int) (carries []int) {
	for line--; line >= 0 && t.code[line].Op == lanes.OpCarry; line-- {
		carries = append(carries, line)
	}
	return carries
}

func (t *translator) openLoop(line int) {
	edge := slices.IndexFunc(t.code[line+1:], func(in lanes.Instruction) bool { return in.Op == lanes.OpLoop || in.Op == lanes.OpEnd })
	const working = 5 // registers that one instruction may need
	if carries := t.carried(line); t.code[line+1+edge].Op == lanes.OpEnd && len(carries) <= len(t.holders)-temporaries-working {
		for _, carry := range carries {
			t.inRegister(carry)
			t.values[carry].pinned = true
		}
	}
	t.flush()
	t.general(gZero, r8+len(t.loops), register(r8+len(t.loops)))
	t.loops, t.bases = append(t.loops, loop{line, len(t.bytes)}), nil
}

func (t *translator) closeLoop() {
	l := t.loops[len(t.loops)-1]
	t.loops, t.bases = t.loops[:len(t.loops)-1], nil
	t.flush()
	counter := register(r8 + len(t.loops))
	t.general(gWithWord, plus, counter, 1)
	t.general(gWithWord, compared, counter, t.code[l.line].N)
	t.jumpUnlessEqual(l.top)
	for _, carry := range t.carried(l.line) {
		if v := &t.values[carry]; v.pinned {
			v.pinned, v.home = false, operand{} // any copy in memory is of its first value
		}
	}
}
