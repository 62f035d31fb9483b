//go:build unix

package jit

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// translator turns a program into machine code. DI holds the frame, and SI the shared table.
type translator struct {
	allocator
	code      []lanes.Instruction
	models    int
	constants func(frame []float64)
	fills     []func(frame, table []float64)
	loops     []loop
	bases     []base // what baseRegisters hold, the least recently used first
	compared  [3]int // the arguments and kind of the comparison whose mask is at hand
	hasOnes   bool
	stops     []stop
}

// stop is where the code returns to Go, for a call or a scan.
type stop struct {
	call   *lanes.Instruction
	resume int
}

func translate(p *lanes.Program, l layout) *translator {
	t := &translator{code: schedule(p.Code, 4*l.Vector-temporaries), models: len(p.Tables)}
	t.layout, t.evex, t.holders = l, l.Vector == 8, slices.Repeat([]int{nowhere}, 4*l.Vector)
	t.findUses(t.code)
	t.placeConstants()
	t.general(gLoad, si, t.frame(tableWord))
	top := len(t.bytes)
	t.forget()
	for line := range t.code {
		t.begin(line, t.code[line].Inputs())
		t.line(line, &t.code[line])
		t.release(t.code[line].Inputs())
	}
	t.advance(p)
	ended := func(int) {}
	if p.Paced {
		t.countRow()
		ended = t.jump(unlessEqual)
	}
	t.general(gWithWord, minus, t.frame(stepsWord), 1)
	t.jump(unlessEqual)(top)
	if ended(len(t.bytes)); t.Streamed != 0 {
		t.fence()
	}
	t.ret()
	return t
}

func (t *translator) placeConstants() {
	first, width, constants := t.end, t.width, []float64(nil)
	for line, in := range t.code {
		if in.Op == lanes.OpConst {
			t.values[line].home, constants = t.frame(t.reserve(width)), append(constants, math.Float64frombits(in.Bits))
		}
	}
	t.constants = func(frame []float64) {
		for i := range len(constants) * width {
			frame[first+i] = constants[i/width]
		}
	}
}

// advance moves the cursors at the end of a step.
func (t *translator) advance(p *lanes.Program) {
	for slot, s := range p.Slots {
		if s.Dim == 0 {
			continue
		}
		if t.load(0, t.frame(t.advances+slot*line)); p.Paced {
			t.vector(vAnd, t.width, 0, 0, t.frame(movingVector))
		}
		t.vector(vAddWords, t.width, 0, 0, t.frame(t.cursors+slot*line))
		t.vector(vStore, t.width, 0, 0, t.frame(t.cursors+slot*line))
	}
}

// countRow sets the zero flag unless some lane has no rows left.
func (t *translator) countRow() {
	t.load(0, t.frame(movingVector))
	t.vector(vAnd, t.width, 0, 0, t.frame(oneVector))
	t.load(2, t.frame(leftVector))
	t.vector(vSub, t.width, 0, 2, register(0))
	t.vector(vStore, t.width, 0, 0, t.frame(leftVector))
	t.vector(vXor, t.width, 2, 2, register(2))
	t.compare(0, lanes.Equal, register(2))
	t.testMask(t.width)
}

// forget drops what is known of the general registers and the temporaries.
func (t *translator) forget() { t.bases, t.compared, t.hasOnes = nil, [3]int{nowhere}, false }

var binaryOps = map[lanes.Op]vectorOp{
	lanes.OpAdd: vAdd, lanes.OpSub: vSub, lanes.OpMul: vMul, lanes.OpDiv: vDiv,
	lanes.OpMin: vMin, lanes.OpMax: vMax, lanes.OpAnd: vAnd, lanes.OpOr: vOr,
	lanes.OpXor: vXor, lanes.OpAddWords: vAddWords, lanes.OpMulWords: vMulWords,
}

func (t *translator) line(line int, in *lanes.Instruction) {
	a, b := int(in.Args[0]), int(in.Args[1])
	switch in.Op {
	case lanes.OpConst:
	case lanes.OpParam, lanes.OpLoad:
		t.read(line, in)
	case lanes.OpStore:
		t.write(t.inRegister(a), in)
	case lanes.OpCount:
		t.count(t.take(line), in.N)
	case lanes.OpAdvance:
		t.vector(vStore, t.width, t.inRegister(a), 0, t.frame(movingVector))
	case lanes.OpMember:
		t.values[line].home = t.frame(memberVector)
	case lanes.OpPeek:
		word := t.teamWords(in)
		t.gatherOne(t.take(line), t.width, word)
	case lanes.OpPoke:
		word := t.teamWords(in)
		t.scatterOne(t.inRegister(int(in.Args[2])), t.width, word)
	case lanes.OpCall, lanes.OpScan:
		t.stopFor(in)
	case lanes.OpFloor:
		const downwards = 9
		x := t.anywhere(a)
		t.vector(vRound, t.width, t.result(line, in), 0, x, downwards)
	case lanes.OpSqrt:
		x := t.anywhere(a)
		t.vector(vSqrt, t.width, t.result(line, in), 0, x)
	case lanes.OpShiftLeft, lanes.OpShiftRight:
		x, direction := t.inRegister(a), map[lanes.Op]int{lanes.OpShiftLeft: leftwards, lanes.OpShiftRight: rightwards}[in.Op]
		t.vector(vShift, t.width, direction, t.result(line, in), register(x), byte(in.N))
	case lanes.OpMulAdd, lanes.OpMulSub:
		t.multiplyAdd(line, in)
	case lanes.OpSelect:
		t.selectOne(line, in)
	case lanes.OpRead, lanes.OpWrite, lanes.OpLookup:
		t.moveRows(in)
		t.forget()
	case lanes.OpCarry:
		from := t.place(a)
		t.load(t.take(line), from)
	case lanes.OpNext:
		if v := t.values[a]; v.pinned {
			t.load(v.register, t.place(b))
		} else {
			t.vector(vStore, t.width, t.inRegister(b), 0, v.home)
		}
	case lanes.OpLoop, lanes.OpAcross, lanes.OpWhile:
		t.openLoop(line)
	case lanes.OpEnd:
		t.closeLoop()
	case lanes.OpAdd:
		if uses := t.values[line].uses; t.evex && len(uses) == 1 && t.code[uses[0]].Op == lanes.OpMax {
			t.addOnMultipliers(line, a, b)
			break
		}
		fallthrough
	default:
		if commutes := in.Op != lanes.OpSub && in.Op != lanes.OpDiv && in.Op != lanes.OpMin && in.Op != lanes.OpMax; commutes && t.place(a).memory {
			a, b = b, a
		}
		x, y := t.inRegister(a), t.anywhere(b)
		t.vector(binaryOps[in.Op], t.width, t.result(line, in), x, y)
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
	t.vector(op, t.width, t.values[line].register, x, y)
}

// addOnMultipliers finds a + b as a + 1·b. Sums and maxima share two of Zen's four vector
// units, and Viterbi's algebra has nothing else.
func (t *translator) addOnMultipliers(line, a, b int) {
	const ones = 2 // a temporary
	if !t.hasOnes {
		t.load(ones, t.frame(oneVector))
		t.hasOnes = true
	}
	if t.place(a).memory {
		a, b = b, a
	}
	x, y := t.inRegister(a), t.anywhere(b)
	t.load(t.take(line), register(x))
	t.vector(vMulAdd, t.width, t.values[line].register, ones, y)
}

// compare sets the mask, which without EVEX is the temporary of that number.
func (t *translator) compare(x int, how lanes.Compare, y operand) {
	t.vector(vCompare, t.width, maskRegister, x, y, [...]byte{lanes.Less: 0x11, lanes.Equal: 0x00, lanes.Unequal: 0x04}[how])
}

// stopFor returns to Go, which makes the call and comes back.
func (t *translator) stopFor(call *lanes.Instruction) {
	t.flush()
	for depth := range t.loops {
		t.general(gStore, counters[depth], t.frame(savedVector+depth))
	}
	t.general(gStoreWord, 0, t.frame(callWord), len(t.stops)+1)
	t.ret()
	t.stops = append(t.stops, stop{call, len(t.bytes)})
	t.general(gLoad, si, t.frame(tableWord))
	for depth := range t.loops {
		t.general(gLoad, counters[depth], t.frame(savedVector+depth))
	}
	t.forget()
}

func (t *translator) selectOne(line int, in *lanes.Instruction) {
	if test := [3]int{int(in.Args[0]), int(in.Args[1]), in.N}; test != t.compared {
		t.compare(t.inRegister(test[0]), lanes.Compare(in.N), t.anywhere(test[1]))
		t.compared = test
	}
	no, yes := t.inRegister(int(in.Args[3])), t.anywhere(int(in.Args[2]))
	if t.evex {
		t.vector(vBlendByMask, t.width, t.result(line, in), no, yes)
	} else {
		t.vector(vBlend, t.width, t.result(line, in), no, yes, maskRegister<<4)
	}
}
