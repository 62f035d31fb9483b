package lanes

import (
	"math"
	"sync"
)

// Op is the kind of an instruction.
type Op uint8

// The instructions. a, b, c and d are the arguments.
const (
	OpConst Op = iota
	OpParam    // the model's table at At
	OpLoad     // the lane's memory at At
	OpAdd
	OpSub
	OpMul
	OpDiv
	OpMulAdd // a·b + c, rounded once
	OpMulSub // c - a·b, rounded once
	OpSqrt
	OpMin // a if a < b, else b
	OpMax // a if a > b, else b
	OpAnd // these four act on the bits
	OpOr
	OpShiftLeft // by N
	OpShiftRight
	OpSelect // c if a compares to b as Compare(N) says, else d
	OpCarry  // a at first, and then what OpNext gives it; it comes just before its loop

	// The rest have effects and no value.
	OpStore  // a to memory at At
	OpRead   // N words from the row of the stream Slot to memory at At
	OpWrite  // N words from memory at At to the row of the stream Slot
	OpLookup // N words from row a of the table that starts at Slot to memory at At
	OpLoop   // N times, to the matching OpEnd
	OpNext   // gives the carry a the value b; all of a loop's come just before its end
	OpEnd
)

// Compare is a comparison. All but Unequal are false for NaN.
type Compare int

// The comparisons.
const (
	Less Compare = iota
	Equal
	Unequal
)

// MaxDepth is how deep loops may nest.
const MaxDepth = 4

// Index is Offset plus each enclosing loop's counter times its stride.
type Index struct {
	Offset  int
	Strides [MaxDepth]int
}

// I returns a constant index.
func I(i int) Index { return Index{Offset: i} }

// Plus returns i + j.
func (i Index) Plus(j Index) Index {
	i.Offset += j.Offset
	for d, s := range j.Strides {
		i.Strides[d] += s
	}
	return i
}

// Times returns i·n.
func (i Index) Times(n int) Index {
	i.Offset *= n
	for d := range i.Strides {
		i.Strides[d] *= n
	}
	return i
}

// Fixed reports whether the index depends on no loop.
func (i Index) Fixed() bool { return i.Strides == [MaxDepth]int{} }

// Instruction is a line of a program. Its arguments are earlier lines.
type Instruction struct {
	Op      Op
	Args    [4]int32
	At      Index
	N, Slot int
	Bits    uint64 // of a constant
}

var arities = [OpEnd + 1]int{
	OpAdd: 2, OpSub: 2, OpMul: 2, OpDiv: 2, OpMulAdd: 3, OpMulSub: 3, OpSqrt: 1, OpMin: 2, OpMax: 2, OpAnd: 2, OpOr: 2,
	OpShiftLeft: 1, OpShiftRight: 1, OpSelect: 4, OpCarry: 1, OpStore: 1, OpLookup: 1, OpNext: 2,
}

// Inputs returns the arguments that the instruction has.
func (in *Instruction) Inputs() []int32 { return in.Args[:arities[in.Op]] }

// Evaluate defines the instructions that compute a value from their arguments.
func (in *Instruction) Evaluate(a, b, c, d float64) float64 {
	switch bits := math.Float64bits; in.Op {
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpMul:
		return a * b
	case OpDiv:
		return a / b
	case OpMulAdd:
		return math.FMA(a, b, c)
	case OpMulSub:
		return math.FMA(-a, b, c)
	case OpSqrt:
		return math.Sqrt(a)
	case OpMin:
		return choose(a < b, a, b)
	case OpMax:
		return choose(a > b, a, b)
	case OpAnd:
		return math.Float64frombits(bits(a) & bits(b))
	case OpOr:
		return math.Float64frombits(bits(a) | bits(b))
	case OpShiftLeft:
		return math.Float64frombits(bits(a) << in.N)
	case OpShiftRight:
		return math.Float64frombits(bits(a) >> in.N)
	case OpSelect:
		return choose([...]bool{Less: a < b, Equal: a == b, Unequal: a != b}[in.N], c, d)
	}
	return math.Float64frombits(in.Bits)
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// Slot is how a program uses a stream.
type Slot struct {
	Dim           int
	Read, Written bool
}

// Program is a finished step, with its models. It is safe for concurrent use.
type Program struct {
	Code   []Instruction
	Slots  []Slot
	Memory int // words for each lane
	// State lists the words of memory that last from step to step.
	State []int
	// Tables holds each model's parameters, and Initial each model's first state.
	Tables, Initial [][]float64

	// Compiled is where a device keeps what it makes of the program.
	Compiled sync.Map
}
