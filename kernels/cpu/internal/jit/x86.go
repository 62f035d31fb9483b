package jit

import "github.com/mote/mote/internal/ir"

// x86 is the encoder for AVX2 or, with EVEX prefixes, AVX-512.
type x86 struct {
	bytes []byte
	width int
	evex  bool
}

func (a *x86) describe() traits {
	t := traits{registers: 16, masks: 1, bases: []int{1, 2, 3, 12, 13}, broadcastOperands: a.evex, overwritesFactors: true}
	if a.evex {
		t.registers, t.masks = 32, 2
	}
	return t
}

func (a *x86) here() int      { return len(a.bytes) }
func (a *x86) enter(int)      {}
func (a *x86) leave()         { a.bytes = append(a.bytes, 0xc3) }
func (a *x86) finish() []byte { return a.bytes }

func (a *x86) load(r, n int, from operand) {
	op := vLoad
	if n == 1 {
		op = vLoadLow
	} else if from.broadcast {
		op = vBroadcast
	}
	from.broadcast = false
	a.vector(op, max(n, 2), r, 0, from)
}

func (a *x86) store(to operand, n, r int) { a.storeBy(vStore, to, n, r) }

func (a *x86) stream(to operand, n, r int) { a.storeBy(vStorePastCache, to, n, r) }

func (a *x86) storeBy(op vectorOp, to operand, n, r int) {
	to.broadcast = false
	if n == 1 {
		op = vStoreLow
	}
	a.vector(op, max(n, 2), r, 0, to)
}

func (a *x86) fence() { a.bytes = append(a.bytes, 0x0f, 0xae, 0xf8) }

func (a *x86) insert(r, i int, from operand) {
	if i == 0 {
		a.load(r, 2, from)
	} else {
		a.vector(vInsert, a.width, r, r, from, byte(i))
	}
}

func (a *x86) extract(to operand, r, i int) {
	if i == 0 {
		a.store(to, 2, r)
	} else {
		a.vector(vExtract, a.width, r, 0, to, byte(i))
	}
}

func (a *x86) gather(r, n int, word func(i int) operand) {
	for i := 0; i < n; i += 2 {
		pair := r
		if i > 0 {
			pair = 1
		}
		a.load(pair, 1, word(i))
		if i+1 < n {
			a.vector(vLoadHigh, 2, pair, pair, word(i+1))
		}
		if i > 0 {
			a.insert(r, i/2, register(pair))
		}
	}
}

func (a *x86) scatter(r, n int, word func(i int) operand) {
	for i := 0; i < n; i += 2 {
		pair := r
		if i > 0 {
			pair = 1
			a.extract(register(pair), r, i/2)
		}
		a.store(word(i), 1, pair)
		if i+1 < n {
			a.vector(vStoreHigh, 2, pair, 0, word(i+1))
		}
	}
}

var x86Ops = [...]vectorOp{
	ir.OpAdd: {1, 0x58, 0, 1}, ir.OpSub: {1, 0x5c, 0, 1}, ir.OpMul: {1, 0x59, 0, 1}, ir.OpDiv: {1, 0x5e, 0, 1},
	ir.OpMulAdd: {2, 0xb8, 1, 1}, ir.OpMulSub: {2, 0xbc, 1, 1}, ir.OpSqrt: {1, 0x51, 0, 1}, ir.OpFloor: {3, 0x09, 0, 1},
	ir.OpMin: {1, 0x5d, 0, 1}, ir.OpMax: {1, 0x5f, 0, 1},
	ir.OpAnd: {1, 0x54, 0, 1}, ir.OpOr: {1, 0x56, 0, 1}, ir.OpXor: {1, 0x57, 0, 1},
	ir.OpAddWords: {1, 0xd4, 0, 1}, ir.OpMulWords: {1, 0xf4, 0, 1}, opEvens: {1, 0x14, 0, 1}, opOdds: {1, 0x15, 0, 1},
}

func (a *x86) compute(op ir.Op, r, x int, y operand) {
	const downwards = 9
	a.vector(x86Ops[op], a.width, r, x, y)
	if op == ir.OpFloor {
		a.bytes = append(a.bytes, downwards)
	}
}

func (a *x86) multiplyAdd(op ir.Op, r, x int, y, addend operand) {
	const form213, form132 = 0x10, 0x20 // less than the opcode of the form that overwrites the addend
	code := x86Ops[op]
	if y == register(r) {
		x, y = r, register(x)
	}
	switch {
	case addend == register(r):
		a.vector(code, a.width, r, x, y)
	case x != r:
		a.load(r, a.width, addend)
		a.vector(code, a.width, r, x, y)
	case y.memory:
		code.opcode -= form132
		a.vector(code, a.width, r, addend.register, y)
	default:
		code.opcode -= form213
		a.vector(code, a.width, r, y.register, addend)
	}
}

func (a *x86) shift(op ir.Op, r, x, bits int) {
	direction := 2 // which takes the place of a register
	if op == ir.OpShiftLeft {
		direction = 6
	}
	a.vector(vShift, a.width, direction, r, register(x), byte(min(bits, 64)))
}

func (a *x86) zero(r int) { a.compute(ir.OpXor, r, r, register(r)) }

func (a *x86) count(r, counter int) {
	a.vector(x86Ops[ir.OpXor], 2, 0, 0, register(0))
	a.vector(vFromInteger, 2, 0, 0, register(counter))
	a.vector(vBroadcast, a.width, r, 0, register(0))
}

func (a *x86) compare(mask, x int, how ir.Compare, y operand) {
	a.vector(vCompare, a.width, x86Mask+mask, x, y, [...]byte{ir.Less: 0x11, ir.Equal: 0x00, ir.Unequal: 0x04}[how])
}

func (a *x86) blend(mask, r, no int, yes operand) {
	if a.evex {
		const field = 3 // the byte of the prefix that names the mask
		start := len(a.bytes)
		a.vector(vBlendByMask, a.width, r, no, yes)
		a.bytes[start+field] |= byte(x86Mask + mask)
	} else {
		a.vector(vBlend, a.width, r, no, yes, x86Mask<<4)
	}
}

func (a *x86) skip(somewhere bool) func() {
	if a.evex {
		a.bytes = append(a.bytes, 0xc5, 0xf8, 0x98, 0xc0|x86Mask<<3|x86Mask) // kortestw
	} else {
		a.vector(vSigns, a.width, indexRegister, 0, register(x86Mask))
		a.bytes = append(a.bytes, 0x85, 0xc0) // test eax, eax
	}
	condition := byte(ifEqual)
	if somewhere {
		condition = unlessEqual
	}
	aim := a.jump(condition)
	return func() { aim(a.here()) }
}

func (a *x86) set(g, n int) {
	if n == 0 {
		a.general(gZero, g, register(g))
	} else {
		a.general(gSet, 0, register(g), n)
	}
}

func (a *x86) loadWord(g int, from operand) { a.general(gLoad, g, from) }
func (a *x86) storeWord(to operand, g int)  { a.general(gStore, g, to) }
func (a *x86) addWord(g int, from operand)  { a.general(gAdd, g, from) }

func (a *x86) addNumber(g, from, n int) { a.general(gAddress, g, memory(from, n)) }

func (a *x86) addProduct(g, from, by, factor int) {
	if g != from {
		a.loadWord(g, register(from))
	}
	a.general(gTimes, indexRegister, register(by), factor)
	a.addWord(g, register(indexRegister))
}

func (a *x86) scaleIndex(factor int) {
	a.general(gTimes, indexRegister, register(indexRegister), factor)
}

func (a *x86) truncate(from operand) {
	from.broadcast = false
	a.vector(vToInteger, 2, indexRegister, 0, from)
}

func (a *x86) truncateAll(to, from operand) {
	a.load(0, a.width, from)
	a.vector(vToHalfWords, a.width, 0, 0, register(0))
	a.store(to, a.width/2, 0)
}

func (a *x86) index(all operand, i int) {
	a.general(gLoadHalf, indexRegister, memory(all.register, all.displacement+4*i))
}

func (a *x86) repeat(counter, step, end, top int) {
	a.general(gWithWord, plus, register(counter), step)
	a.general(gWithWord, compared, register(counter), end)
	a.jump(unlessEqual)(top)
}

func (a *x86) countDown(word operand, top int) {
	a.general(gWithWord, minus, word, 1)
	a.jump(unlessEqual)(top)
}
