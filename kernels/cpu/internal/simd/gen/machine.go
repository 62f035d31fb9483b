package main

import "math"

// Int is an int constant, or a 64-bit variable that a Machine made.
type Int any

// Vec is a vector of float32 that a Machine made.
type Vec any

// Mem is the byte address Base + Index·Scale + Offset. Base and Index come from Var.
type Mem struct {
	Base, Index   Int
	Scale, Offset int
}

// Op is a lane-by-lane operation on two vectors.
type Op int

// Min and Max return a NaN that is their second operand.
const (
	Add Op = iota
	Sub
	Mul
	Div
	Min
	Max
	Ldexp // a·2^b, for a whole b and a result in the normal range

	// These take the lanes' bits for unsigned integers.
	WordAdd
	WordMul
	WordXor
	WordShiftRight // by a constant
)

// Machine emits the body of one function. An instruction set is one implementation.
type Machine interface {
	// Arg returns a field of the argument struct, as a variable. Strides are in bytes.
	Arg(name string) Int
	// Var returns a copy of x in a register, and Local one that may be in memory.
	Var(x Int) Int
	Local(x Int) Int
	Set(dst, x Int)
	Inc(dst, by Int)
	LoadInt32(Mem) Int
	// Stack returns the address of room for that many vectors.
	Stack(vectors int) Int

	If(x Int, above int, body func())
	While(x Int, above int, body func())
	// Repeat runs the body n times, and n must be at least 1.
	Repeat(n Int, body func())

	// Const and FloatArg return vectors that are only ever read.
	Const(float64) Vec
	FloatArg(name string) Vec
	Zero() Vec
	Copy(Vec) Vec
	Load(Mem) Vec
	Reload(dst Vec, from Mem)
	// Widen is Reload from 16-bit floats.
	Widen(dst Vec, from Mem, f floatType)
	// Broadcast returns a word in every lane, to be the first factor of AddProduct.
	Broadcast(Mem) Vec
	Store(to Mem, v Vec)
	// Limit makes StoreLimited write only the first n lanes, or all if there are fewer.
	Limit(n Int)
	StoreLimited(to Mem, v Vec)
	// Limited returns v with zeros in the lanes past the limit, and may overwrite it.
	Limited(v Vec) Vec
	Prefetch(Mem)

	Do(op Op, a, b Vec) Vec
	// Update is dst = op(dst, b).
	Update(op Op, dst, b Vec)
	// AddProduct is dst += a·b.
	AddProduct(dst, a, b Vec)
	// MulAdd returns a·b + c, and may overwrite a.
	MulAdd(a, b, c Vec) Vec
	Sqrt(Vec) Vec
	Round(Vec) Vec
	// Zip interleaves the lanes of a and b, and may overwrite them.
	Zip(a, b Vec) (low, high Vec)
}

// floatType is how a number is stored.
type floatType int

const (
	single floatType = iota
	float16
	bf16
)

// pairer is a Machine with dot products of bf16, which it holds in pairs.
type pairer interface {
	// Pair rounds two vectors to bf16, as the low and high halves of each word.
	Pair(low, high Vec) Vec
	// AddPairProducts is dst += a.low·b.low + a.high·b.high.
	AddPairProducts(dst, a, b Vec)
}

// laneMultiplier is a Machine that multiplies by any one lane of a register, so that one
// load brings several factors.
type laneMultiplier interface {
	// Factors is Broadcast for each of some neighbouring words: a power of two, up to a register's worth.
	Factors(from Mem, count int) []Vec
}

// Target is the facts about an instruction set that kernels are shaped by.
type Target struct {
	Name, Label string
	Lanes       int
	// BlockRows[v-1] is the height of the matrix product's block that is v vectors wide.
	BlockRows []int
	// Spare is how many vectors a transform may hold in registers between its passes.
	Spare int
	// Bundle is how many rows a loop down a column takes at once, up to 4; see [bundler].
	Bundle int
	// Pairs says that its Machine is a [pairer].
	Pairs bool
}

// gen is what a kernel's description is written against.
type gen struct {
	Machine
	Target
}

func (g gen) vectorBytes() int { return 4 * g.Lanes }

// word returns a constant whose bits are those of an integer.
func (g gen) word(bits uint32) Vec { return g.Const(float64(math.Float32frombits(bits))) }

// sum returns a register that holds a + b.
func (g gen) sum(a, b Int) Int {
	x := g.Var(a)
	g.Inc(x, b)
	return x
}

// eachVector runs the body for each vector of n words, with its byte offset and the
// store limit set.
func (g gen) eachVector(n Int, body func(offset Int)) {
	left, offset := g.Local(n), g.Var(0)
	g.While(left, 0, func() {
		g.Limit(left)
		body(offset)
		g.Inc(offset, g.vectorBytes())
		g.Inc(left, -g.Lanes)
	})
}

// at returns the address at an offset from an argument.
func (g gen) at(arg string, offset Int) Mem {
	return Mem{Base: g.Var(g.Arg(arg)), Index: offset, Scale: 1}
}
