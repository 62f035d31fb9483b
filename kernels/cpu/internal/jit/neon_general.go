package jit

import (
	"encoding/binary"
	"math/bits"
)

// The general registers that the encoder keeps. The code never touches the system's X18, X26
// and above, of which Go's signal handlers read X28 to X30, or the stack.
const (
	farRegister     = 5 // at the constants and spills, which may be beyond an offset's reach of the frame
	addressRegister = 16
	numberRegister  = 17
	zeroRegister    = 31
)

// Instructions on 64-bit general registers.
const (
	nAdd, nCompare, nMulAdd        = 0x8b000000, 0xeb000000, 0x9b000000
	nAddNumber, nSubNumber         = 0x91000000, 0xd1000000
	nSubNumberAndTest              = 0xf1000000
	nSet, nSetInverse, nSetQuarter = 0xd2800000, 0x92800000, 0xf2800000
	nJump, nReturn                 = 0x14000000, 0xd65f03c0
	nIfEqual, nUnlessEqual         = 0x54000000, 0x54000001
	nIfZero, nUnlessZero           = 0xb4000000, 0xb5000000
)

const (
	smallNumber = 1 << 12 // an instruction holds one below this, or this times one
	nearJump    = 1 << 20 // bytes, of one with a condition
	farJump     = 1 << 27
)

// emit writes an instruction with its result's register, and those of its two arguments.
func (a *neon) emit(code uint32, r, x, y int) {
	a.bytes = binary.LittleEndian.AppendUint32(a.bytes, code|uint32(r|x<<5|y<<16))
}

// general is emit for an instruction that changes a general register.
func (a *neon) general(code uint32, g, x, y int) {
	a.emit(code, g, x, y)
	if g == a.near.register || g == addressRegister {
		a.near = operand{}
	}
}

func (a *neon) here() int {
	a.near = operand{}
	return len(a.bytes)
}

func (a *neon) enter(constants int) {
	a.far = 8 * constants
	a.addNumber(farRegister, frameRegister, a.far)
}

func (a *neon) leave() { a.emit(nReturn, 0, 0, 0) }

func (a *neon) finish() []byte {
	if len(a.bytes) >= farJump {
		return nil
	}
	return a.bytes
}

// reach returns a register and an offset that fits, which add up to an address.
func (a *neon) reach(at operand, fits func(offset int) bool) (base, offset int) {
	base, offset = at.register, at.displacement
	if base == frameRegister && offset >= a.far {
		base, offset = farRegister, offset-a.far
	}
	if at.indexed {
		a.general(nAdd|3<<10, addressRegister, base, indexRegister)
		base = addressRegister
	}
	if fits(offset) {
		return base, offset
	}
	if a.near.memory && a.near.register == base && fits(offset-a.near.displacement) {
		return addressRegister, offset - a.near.displacement
	}
	rest := offset & (smallNumber - 1)
	if !fits(rest) {
		rest = 0
	}
	a.addNumber(addressRegister, base, offset-rest)
	if base != addressRegister && base != indexRegister {
		a.near = memory(base, offset-rest)
	}
	return addressRegister, rest
}

// pointAt returns a register that holds an address.
func (a *neon) pointAt(at operand) int {
	base, _ := a.reach(at, func(offset int) bool { return offset == 0 })
	return base
}

// transfer loads or stores that many bytes. Its offset is a small multiple of the size, or any that is tiny.
func (a *neon) transfer(code uint32, size, r int, at operand) {
	const tiny, scaled = 256, 1 << 24
	multiple := func(offset int) bool { return offset >= 0 && offset&(size-1) == 0 && offset < smallNumber*size }
	base, offset := a.reach(at, func(offset int) bool { return multiple(offset) || -tiny <= offset && offset < tiny })
	if multiple(offset) {
		a.emit(code|uint32(offset/size)<<10, r, base, 0)
	} else {
		a.emit(code&^scaled|uint32(offset&(2*tiny-1))<<12, r, base, 0)
	}
}

func (a *neon) set(g, n int) {
	if n < 0 {
		a.general(nSetInverse, g, ^n&0xffff, 0)
	} else {
		a.general(nSet, g, n&0xffff, 0)
	}
	for quarter := 1; quarter < 4; quarter++ {
		if bits := int64(n) >> (16 * quarter) & 0xffff; bits != int64(n)>>63&0xffff {
			a.general(nSetQuarter|uint32(quarter)<<21, g, int(bits), 0)
		}
	}
}

func (a *neon) addNumber(g, from, n int) {
	const timesSmall = 1 << 22
	code, size := uint32(nAddNumber), max(n, -n)
	if n < 0 {
		code = nSubNumber
	}
	if size >= smallNumber*smallNumber {
		a.set(numberRegister, n)
		a.general(nAdd, g, from, numberRegister)
		return
	}
	if size >= smallNumber {
		a.general(code|timesSmall|uint32(size/smallNumber)<<10, g, from, 0)
		from = g
	}
	if size%smallNumber != 0 || g != from {
		a.general(code|uint32(size%smallNumber)<<10, g, from, 0)
	}
}

func (a *neon) loadWord(g int, from operand) {
	a.transfer(nLoadGeneral, 8, g, from)
	if g == a.near.register {
		a.near = operand{}
	}
}

func (a *neon) storeWord(to operand, g int) { a.transfer(nStoreGeneral, 8, g, to) }

func (a *neon) addWord(g int, from operand) {
	if from.memory {
		a.loadWord(numberRegister, from)
		from = register(numberRegister)
	}
	a.general(nAdd, g, g, from.register)
}

func (a *neon) addProduct(g, from, by, factor int) {
	if factor > 0 && factor&(factor-1) == 0 {
		a.general(nAdd|uint32(bits.TrailingZeros(uint(factor)))<<10, g, from, by)
		return
	}
	a.set(numberRegister, factor)
	a.general(nMulAdd|uint32(from)<<10, g, by, numberRegister)
}

func (a *neon) scaleIndex(factor int) {
	a.addProduct(indexRegister, zeroRegister, indexRegister, factor)
}

func (a *neon) repeat(counter, step, end, top int) {
	a.addNumber(counter, counter, step)
	if end < smallNumber {
		a.emit(nSubNumberAndTest|uint32(end)<<10, zeroRegister, counter, 0)
	} else {
		a.set(numberRegister, end)
		a.emit(nCompare, zeroRegister, counter, numberRegister)
	}
	a.backUnlessEqual(top)
}

func (a *neon) countDown(word operand, top int) {
	a.loadWord(numberRegister, word)
	a.emit(nSubNumberAndTest|1<<10, numberRegister, numberRegister, 0)
	a.storeWord(word, numberRegister)
	a.backUnlessEqual(top)
}

func (a *neon) backUnlessEqual(top int) {
	if distance := top - len(a.bytes); distance >= -nearJump {
		a.emit(nUnlessEqual, 0, distance/4&(nearJump/2-1), 0)
	} else {
		a.farJumpUnless(nIfEqual)(top)
	}
}

// skipByNumber jumps forward if the number register is not zero, or else if it is.
func (a *neon) skipByNumber(notZero bool) func() {
	condition := uint32(nUnlessZero)
	if notZero {
		condition = nIfZero
	}
	aim := a.farJumpUnless(condition | numberRegister)
	return func() { aim(a.here()) }
}

// farJumpUnless returns what aims a jump, which another steps over if its condition holds.
func (a *neon) farJumpUnless(condition uint32) (aim func(to int)) {
	a.emit(condition, 0, 2, 0)
	from := len(a.bytes)
	a.emit(0, 0, 0, 0)
	return func(to int) { binary.LittleEndian.PutUint32(a.bytes[from:], nJump|uint32((to-from)/4)&(farJump/2-1)) }
}
