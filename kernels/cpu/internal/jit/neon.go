package jit

import "github.com/mote/mote/internal/ir"

// neon is the encoder for arm64, whose vectors are two numbers.
type neon struct {
	bytes    []byte
	inverted [2]bool // by mask: it holds where the comparison fails
	far      int     // the bytes from the frame to what farRegister points at
	near     operand // what addressRegister points at, if it is known
}

// It keeps two vector registers for itself: one for an operand from memory, and the second mask.
const fetched = 30

var neonMasks = [2]int{1, 31}

func (a *neon) describe() traits {
	bases := []int{1, 2, 3, 4, 12, 13, 19, 20, 21, 22, 23, 24, 25}
	return traits{registers: fetched, masks: len(neonMasks), bases: bases, broadcastOperands: true, byElement: true}
}

// Instructions on two 64-bit numbers, with zeros for their registers.
const (
	nEqual, nGreater            = 0x4e60e400, 0x6ee0e400
	nSelect, nInsertIf          = 0x6e601c00, 0x6ea01c00 // BSL and BIT
	nInsertUnless               = 0x6ee01c00             // BIF
	nShiftLeft, nShiftRight     = 0x4f405400, 0x6f400400
	nNot, nZero, nNarrow        = 0x6e205800, 0x6f00e400, 0x0ea12800
	nPairwiseMax                = 0x6ea0a400
	nToGeneral, nFromGeneral    = 0x4e083c00, 0x4e080c00
	nToIntegers, nFromIntegers  = 0x4ee1b800, 0x4e61d800
	nFirstToInteger             = 0x9e780000
	nLoadAll, nLoadSecond       = 0x4d40cc00, 0x4d408400
	nStoreSecond                = 0x4d008400
	nLoadVector, nStoreVector   = 0x3dc00000, 0x3d800000
	nLoadFirst, nStoreFirst     = 0xfd400000, 0xfd000000
	nLoadGeneral, nStoreGeneral = 0xf9400000, 0xf9000000
)

var (
	neonOps = [...]uint32{
		ir.OpAdd: 0x4e60d400, ir.OpSub: 0x4ee0d400, ir.OpMul: 0x6e60dc00, ir.OpDiv: 0x6e60fc00,
		ir.OpMulAdd: 0x4e60cc00, ir.OpMulSub: 0x4ee0cc00, ir.OpSqrt: 0x6ee1f800, ir.OpFloor: 0x4e619800,
		ir.OpAnd: 0x4e201c00, ir.OpOr: 0x4ea01c00, ir.OpXor: 0x6e201c00,
		ir.OpAddWords: 0x4ee08400, ir.OpMulWords: 0x2ea0c000, opEvens: 0x4ec03800, opOdds: 0x4ec07800,
	}
	// neonByElement multiplies by the first number of a register.
	neonByElement = [len(neonOps)]uint32{ir.OpMul: 0x4fc09000, ir.OpMulAdd: 0x4fc01000, ir.OpMulSub: 0x4fc05000, ir.OpMulWords: 0x2f80a000}
)

func (a *neon) load(r, n int, from operand) {
	switch {
	case !from.memory:
		a.emit(neonOps[ir.OpOr], r, from.register, from.register)
	case n == 1:
		a.transfer(nLoadFirst, 8, r, from)
	case from.broadcast:
		a.emit(nLoadAll, r, a.pointAt(from), 0)
	default:
		a.transfer(nLoadVector, 16, r, from)
	}
}

func (a *neon) store(to operand, n, r int) {
	if n == 1 {
		a.transfer(nStoreFirst, 8, r, to)
	} else {
		a.transfer(nStoreVector, 16, r, to)
	}
}

// These processors notice a run of whole lines by themselves.
func (a *neon) stream(to operand, n, r int) { a.store(to, n, r) }
func (a *neon) fence()                      {}

func (a *neon) insert(r, _ int, from operand) { a.load(r, 2, from) }
func (a *neon) extract(to operand, r, _ int)  { a.store(to, 2, r) }

func (a *neon) gather(r, n int, word func(i int) operand) {
	a.load(r, 1, word(0))
	if n > 1 {
		a.emit(nLoadSecond, r, a.pointAt(word(1)), 0)
	}
}

func (a *neon) scatter(r, n int, word func(i int) operand) {
	a.store(word(0), 1, r)
	if n > 1 {
		a.emit(nStoreSecond, r, a.pointAt(word(1)), 0)
	}
}

// fetch returns a register that has the first n numbers of an operand.
func (a *neon) fetch(n int, from operand) int {
	if !from.memory {
		return from.register
	}
	a.load(fetched, n, from)
	return fetched
}

func (a *neon) compute(op ir.Op, r, x int, y operand) {
	code, n := neonOps[op], 2
	if y.broadcast && neonByElement[op] != 0 {
		code, n = neonByElement[op], 1
	}
	switch second := a.fetch(n, y); op {
	case ir.OpMin:
		a.pickByGreater(r, second, x, x, second)
	case ir.OpMax:
		a.pickByGreater(r, x, second, x, second)
	case ir.OpMulWords: // it multiplies halves that lie side by side
		if n == 2 {
			a.emit(nNarrow, fetched, second, 0)
			second = fetched
		}
		narrow := r
		if r == second {
			narrow = fetched
		}
		a.emit(nNarrow, narrow, x, 0)
		a.emit(code, r, narrow, second)
	default:
		if unary(op) {
			x, second = second, 0
		}
		a.emit(code, r, x, second)
	}
}

func (a *neon) multiplyAdd(op ir.Op, r, x int, y, addend operand) {
	if addend != register(r) {
		a.load(r, 2, addend)
	}
	a.compute(op, r, x, y)
}

// pickByGreater stands in for FMIN and FMAX, whose rules for NaN and zeros are not those of lanes.
func (a *neon) pickByGreater(r, x, y, yes, no int) {
	mask := r
	if r == x || r == y {
		mask = 0
	}
	a.emit(nGreater, mask, x, y)
	a.pick(r, mask, yes, no)
}

// pick overwrites whichever of its operands r is, or else a copy of the mask.
func (a *neon) pick(r, mask, yes, no int) {
	switch r {
	case no:
		a.emit(nInsertIf, r, yes, mask)
	case yes:
		a.emit(nInsertUnless, r, no, mask)
	default:
		if r != mask {
			a.load(r, 2, register(mask))
		}
		a.emit(nSelect, r, yes, no)
	}
}

func (a *neon) shift(op ir.Op, r, x, bits int) {
	switch {
	case bits >= 64:
		a.zero(r)
	case op == ir.OpShiftLeft || bits == 0:
		a.emit(nShiftLeft, r, x, bits)
	default:
		a.emit(nShiftRight, r, x, 64-bits)
	}
}

func (a *neon) zero(r int) { a.emit(nZero, r, 0, 0) }

func (a *neon) count(r, counter int) {
	a.emit(nFromGeneral, r, counter, 0)
	a.emit(nFromIntegers, r, r, 0)
}

func (a *neon) compare(mask, x int, how ir.Compare, y operand) {
	code := uint32(nEqual)
	if how == ir.Less {
		code = nGreater
	}
	a.emit(code, neonMasks[mask], a.fetch(2, y), x)
	a.inverted[mask] = how == ir.Unequal
}

func (a *neon) blend(mask, r, no int, from operand) {
	yes := r
	if from.memory && r != no {
		a.load(r, 2, from)
	} else {
		yes = a.fetch(2, from)
	}
	if a.inverted[mask] {
		yes, no = no, yes
	}
	a.pick(r, neonMasks[mask], yes, no)
}

func (a *neon) skip(somewhere bool) func() {
	mask := neonMasks[0]
	if a.inverted[0] {
		a.emit(nNot, fetched, mask, 0)
		mask = fetched
	}
	a.emit(nPairwiseMax, fetched, mask, mask)
	a.emit(nToGeneral, numberRegister, fetched, 0)
	return a.skipByNumber(somewhere)
}

func (a *neon) truncate(from operand) { a.emit(nFirstToInteger, indexRegister, a.fetch(1, from), 0) }

func (a *neon) truncateAll(to, from operand) {
	a.emit(nToIntegers, 0, a.fetch(2, from), 0)
	a.store(to, 2, 0)
}

func (a *neon) index(all operand, i int) { a.loadWord(indexRegister, all.plus(i)) }
