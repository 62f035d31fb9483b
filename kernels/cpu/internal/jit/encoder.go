package jit

import "github.com/mote/mote/internal/ir"

// General registers have the same numbers on every processor.
const (
	indexRegister = 0 // for use within one instruction's translation
	tableRegister = 6 // the shared table
	frameRegister = 7
)

// counters holds those of the outermost loops, by depth. A deeper loop keeps its counter in the frame.
var counters = [ir.Strided]int{8, 9, 10, 11, 14, 15}

// operand is a register, or memory at a general register plus a displacement.
type operand struct {
	register     int
	displacement int
	memory       bool
	indexed      bool // plus the index register's number of words
	broadcast    bool // its first number serves all lanes
}

func register(r int) operand { return operand{register: r} }
func memory(base, bytes int) operand {
	return operand{register: base, memory: true, displacement: bytes}
}
func frame(word int) operand { return memory(frameRegister, 8*word) }

func (o operand) plus(words int) operand {
	o.displacement += 8 * words
	return o
}

// These interleave the even numbers of two vectors, and the odd ones.
const opEvens, opOdds = ir.Ops, ir.Ops + 1

func unary(op ir.Op) bool { return op < ir.Ops && op.Arity() == 1 }

// traits is what the translator must know of an instruction set.
type traits struct {
	registers int   // vector registers that it may use
	masks     int   // comparisons that can be kept at once; the first may be in temporary 1
	bases     []int // general registers for addresses

	broadcastOperands bool // an operation is quick on a broadcast in memory
	overwritesFactors bool // if at most one of a multiplyAdd's arguments is in memory
	byElement         bool // a product's second factor may be a broadcast in a register
}

// An encoder writes one processor's instructions, on vectors of one width.
type encoder interface {
	describe() traits
	// here returns the place of the next instruction, which may be jumped to.
	here() int
	// enter begins a run of code, whose constants and spills start at a word of the frame.
	enter(constants int)
	leave()
	// finish returns the code, or nil if it is too long for its jumps.
	finish() []byte

	// load and store move the first n numbers of a register, where n is a power of two.
	load(r, n int, from operand)
	store(to operand, n, r int)
	// stream is a store that may pass the cache, until a fence.
	stream(to operand, n, r int)
	fence()
	// insert and extract move the i-th pair of numbers.
	insert(r, i int, from operand)
	extract(to operand, r, i int)
	// gather and scatter move the first n numbers singly, and may spoil temporary 1.
	gather(r, n int, word func(i int) operand)
	scatter(r, n int, word func(i int) operand)

	// compute sets r to op(x, y), or to op(y) if it has one argument. OpMin and OpMax may spoil temporary 0.
	compute(op ir.Op, r, x int, y operand)
	// multiplyAdd is OpMulAdd or OpMulSub. Only with overwritesFactors may r be x or y and not the addend.
	multiplyAdd(op ir.Op, r, x int, y, addend operand)
	shift(op ir.Op, r, x, bits int)
	zero(r int)
	// count sets every lane to the integer in a general register, and may spoil temporary 0.
	count(r, counter int)
	compare(mask, x int, how ir.Compare, y operand)
	blend(mask, r, no int, yes operand)
	// skip jumps forward if the first mask holds somewhere, or else nowhere, to the place of the call of land.
	skip(somewhere bool) (land func())

	set(g, n int)
	loadWord(g int, from operand)
	storeWord(to operand, g int)
	addWord(g int, from operand)
	addNumber(g, from, n int)
	// addProduct sets g to from + by·factor, and may spoil the index register.
	addProduct(g, from, by, factor int)
	scaleIndex(factor int)
	// truncate sets the index register to the first number of an operand.
	truncate(from operand)
	// truncateAll stores a vector as integers, through temporary 0, and index loads the i-th into the index register.
	truncateAll(to, from operand)
	index(all operand, i int)
	// repeat adds a step to a counter, and jumps back unless it has reached the end.
	repeat(counter, step, end, top int)
	// countDown takes one from a word, and jumps back unless it is then zero.
	countDown(word operand, top int)
}
