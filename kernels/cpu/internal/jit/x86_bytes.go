package jit

import "encoding/binary"

// vectorOp is an instruction as Intel's manual lists it. All but the two conversions have the prefix 66.
type vectorOp struct {
	table, opcode byte // the table is 1 for 0F, 2 for 0F38 and 3 for 0F3A
	vexW, evexW   byte
}

var (
	vLoad, vStore              = vectorOp{1, 0x10, 0, 1}, vectorOp{1, 0x11, 0, 1}
	vLoadLow, vStoreLow        = vectorOp{1, 0x6e, 1, 1}, vectorOp{1, 0x13, 0, 1}
	vLoadHigh, vStoreHigh      = vectorOp{1, 0x16, 0, 1}, vectorOp{1, 0x17, 0, 1}
	vInsert, vExtract          = vectorOp{3, 0x18, 0, 0}, vectorOp{3, 0x19, 0, 0} // 128 bits
	vBroadcast, vShift         = vectorOp{2, 0x59, 0, 1}, vectorOp{1, 0x73, 0, 1}
	vCompare, vSigns           = vectorOp{1, 0xc2, 0, 1}, vectorOp{1, 0x50, 0, 0}
	vBlendByMask, vBlend       = vectorOp{2, 0x65, 1, 1}, vectorOp{3, 0x4b, 0, 0}
	vToWords, vToHalfWords     = vectorOp{1, 0x7a, 1, 1}, vectorOp{1, 0xe6, 0, 1}
	vStorePastCache, vThreeWay = vectorOp{1, 0x2b, 0, 1}, vectorOp{3, 0x25, 1, 1}
	vPermute, vPermuteTwo      = vectorOp{2, 0x16, 1, 1}, vectorOp{2, 0x7f, 1, 1}
	vToInteger, vFromInteger   = vectorOp{1, 0x2c, 1, 1}, vectorOp{1, 0x2a, 1, 1} // of one number
)

// x86Mask is the number of the mask register, or without EVEX of the temporary that stands for it.
const x86Mask = 1

// vector writes reg = op(first, rm) on that many numbers. An instruction that has no first takes 0.
func (a *x86) vector(op vectorOp, width, reg, first int, rm operand, immediate ...byte) {
	prefix := byte(1) // 66
	if op == vToInteger || op == vFromInteger {
		prefix = 3 // F2
	}
	not := func(r, bit int) byte { return byte(^r >> bit & 1) }
	length, extensions := byte(width/4), not(reg, 3)<<7|not(rm.register, 4)<<6|not(rm.register, 3)<<5
	source := byte(^first&15)<<3 | prefix
	if a.evex {
		last := length<<5 | not(first, 4)<<3
		if rm.broadcast {
			last |= 1 << 4
		}
		a.bytes = append(a.bytes, 0x62, extensions|not(reg, 4)<<4|op.table, op.evexW<<7|source|4, last, op.opcode)
	} else {
		a.bytes = append(a.bytes, 0xc4, extensions|op.table, op.vexW<<7|source|length<<2, op.opcode)
	}
	a.operands(reg, rm)
	a.bytes = append(a.bytes, immediate...)
}

func (a *x86) operands(reg int, rm operand) {
	fields := byte(reg&7<<3 | rm.register&7)
	if !rm.memory {
		a.bytes = append(a.bytes, 0xc0|fields)
		return
	}
	switch {
	case rm.indexed:
		a.bytes = append(a.bytes, 0x80|fields&^7|4, 0xc0|fields&7)
	case rm.register&7 == 4: // r12 can be a base only through an index byte
		a.bytes = append(a.bytes, 0x80|fields, 0x24)
	default:
		a.bytes = append(a.bytes, 0x80|fields)
	}
	a.word(rm.displacement)
}

func (a *x86) word(n int) { a.bytes = binary.LittleEndian.AppendUint32(a.bytes, uint32(n)) }

// Opcodes on 64-bit general registers.
const (
	gAdd, gZero, gLoad, gStore = 0x03, 0x33, 0x8b, 0x89
	gTimes                     = 0x69 // reg = rm·word
	gLoadHalf, gAddress        = 0x63, 0x8d
	gSet                       = 0xc7
	gWithWord                  = 0x81 // reg picks one of the three below
	plus, minus, compared      = 0, 5, 7
)

func (a *x86) general(opcode byte, reg int, rm operand, word ...int) {
	a.bytes = append(a.bytes, byte(0x48|reg>>3<<2|rm.register>>3), opcode)
	a.operands(reg, rm)
	for _, n := range word {
		a.word(n)
	}
}

// The conditions of a jump.
const ifEqual, unlessEqual = 0x84, 0x85

// jump returns what aims the jump at a place in the code.
func (a *x86) jump(condition byte) (aim func(to int)) {
	a.bytes = append(a.bytes, 0x0f, condition, 0, 0, 0, 0)
	from := len(a.bytes)
	return func(to int) { binary.LittleEndian.PutUint32(a.bytes[from-4:], uint32(to-from)) }
}
